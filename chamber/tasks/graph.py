"""Keeps the board's lanes supplied with the nodes that the animal could reach soonest.

A node stands for one position of a lane: a state with its variables. Two paths share a node only
if they lead to the same position, so a board that walks on during a stall is never wrong. If it
runs off the graph it waits, and the entry is logged as late.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple, Protocol

from chamber.hardware.board import (
    CANCEL,
    ELAPSED,
    HOLD,
    NO_EFFECT,
    ROOM,
    Arc,
    Drop,
    Entered,
    Left,
    Node,
)
from chamber.stimulation import MAX_HOLD_US
from chamber.tasks.shapes import Exit, Layout, Shape, Shapes
from chamber.tasks.timeline import Timeline
from chamber.tuples import make
from chamber.units import MS

HORIZON_US = 250 * MS
"""Nodes are sent this far ahead of an animal that responds once in each shapes.RESPONSE_US."""
MAX_INSTANT_MOVES = 100
"""So many moves in a row that each take under 1 ms are taken for an endless loop."""


class Place(NamedTuple):
    """What the board is to do while a lane is at one position."""

    layout: Layout
    positions: Sequence[Hashable]
    """Where each exit leads, if it goes on."""
    visit: Any
    """Whatever the lane's source wants back, when the lane enters and leaves it."""


class LaneSource(Protocol):
    name: str
    position: Any
    trial_age_us: int
    """How long its trial had run when the board last halted."""
    largest_size: int
    """No node of this lane takes more of the board's room."""

    def place(self, position: Any, /) -> Place:
        """Raise ValueError if it cannot be worked out. That matters only if the lane gets there."""

    def enter(self, visit: Any) -> None:
        """Log the entry to `position`."""

    def leave(self, visit: Any, index: int) -> None:
        """The exit with this index has been taken. Move `position` on."""


_Key = tuple[Hashable, int, int, bool]
"""Two paths share a vertex if they agree in all of these:

- The position.
- The trains on the way there. So no loop on the board gives trains, and the caps can hold.
- How many of the last moves may each have taken no time.
- Whether a trial has begun within those moves, so that a wait that counts from it will take time.
"""


@dataclass(slots=True, eq=False)
class _Vertex:
    id: int
    key: _Key
    place: Place | None = None
    error: str | None = None
    node: Node | None = None
    shape: Shape = field(init=False)
    """With `node`."""
    targets: Sequence["_Vertex | None"] = ()
    """For each exit."""
    ahead: Sequence[tuple[int, "_Vertex"]] = ()
    """Each target, with the least time that it takes to get there."""


@dataclass(slots=True, eq=False)
class _Lane:
    index: int
    source: LaneSource
    room: int
    here: _Vertex = field(init=False)
    """Where it is, or where it is going."""
    inside: bool = False
    resuming: bool = False
    """Its next entry goes on with a visit that a pause cut, and is no new one."""
    since_us: int = 0
    """The time of its entry; or, until then, when that is due."""
    trial_us: int = 0
    number: int = 0
    """Until its first entry: the number of the command that starts it."""
    needs_nodes: bool = True
    known: dict[_Key, _Vertex] = field(default_factory=dict)
    sent: set[_Vertex] = field(default_factory=set)
    used: int = 0
    """Of its room, by the nodes that have been sent."""


def _trains_through(vertex: _Vertex, here: _Vertex) -> int:
    """How many trains a lane gives from here on, up to and including one in that vertex."""
    return vertex.key[1] + 1 - here.key[1]


def _what_is_left(way: Exit, ran_us: int, owed: int) -> Exit:
    """A hold that was complete as the pause began is met at the resume, held or not."""
    rule = way.rule.after_running(0 if way.since_trial else ran_us, owed)
    if rule.kind == HOLD and way.rule.amount and not owed:
        rule = rule._replace(kind=ELAPSED, inputs=())
    return way._replace(rule=rule)


class Graph:
    def __init__(self, timeline: Timeline, sources: Sequence[LaneSource], start_us: int) -> None:
        self.ended = False
        self.error: str | None = None
        self._timeline = timeline
        self._ids, self._shapes = count(), Shapes(timeline.compiler)
        largest = sum(source.largest_size for source in sources)
        self._lanes = [
            _Lane(index, source, ROOM * source.largest_size // largest)
            for index, source in enumerate(sources)
        ]
        self._halted = False
        for lane in self._lanes:
            lane.here = _Vertex(next(self._ids), (lane.source.position, 0, 0, False))
        self.resume(start_us)

    def resume(self, start_us: int) -> None:
        """Start each lane. Its first node is used once, so no other leads to it."""
        self._halted = False
        for lane in self._lanes if not self.ended else ():
            here = lane.here
            lane.here = _Vertex(next(self._ids), here.key, here.place if lane.resuming else None)
            lane.since_us = max(0, start_us + self._timeline.paused_us)
            lane.trial_us = lane.since_us - lane.source.trial_age_us
            lane.number, lane.needs_nodes = self._timeline.next_number(), True
        self.release()

    def _expand(self, lane: _Lane, vertex: _Vertex) -> None:
        position, trains, instant_moves, new_trial = vertex.key
        if instant_moves > MAX_INSTANT_MOVES:
            raise ValueError("the task goes round a loop of states that takes no time")
        vertex.place = place = vertex.place or lane.source.place(position)
        vertex.shape = shape = self._shapes.of(place.layout)
        if shape.size > lane.room:
            raise ValueError("a state has more rules, pulses or trains than the board can hold")
        new_trial = new_trial or shape.trial_us is not None
        arcs, known, positions = [], lane.known, iter(place.positions)
        targets: list[_Vertex | None] = []
        vertex.targets = targets
        vertex.ahead = ahead = []
        for arc, goes_on, more_trains, least_us, takes_time, waits_for_trial in shape.ways:
            position, target = next(positions), None
            if goes_on:
                if takes_time or (waits_for_trial and new_trial):
                    key = position, trains + more_trains, 0, False
                else:
                    key = position, trains + more_trains, instant_moves + 1, new_trial
                if not (target := known.get(key)):
                    target = known[key] = _Vertex(next(self._ids), key)
                ahead.append((least_us, target))
                kind, mask, wait_us, amount, effect, _, since_trial = arc
                arc = make(Arc, (kind, mask, wait_us, amount, effect, target.id, since_trial))
            targets.append(target)
            arcs.append(arc)
        opening, on, flash, trial_us = shape.opening, shape.on, shape.flash, shape.trial_us
        vertex.node = make(
            Node, (vertex.id, lane.index, 0, True, opening, tuple(arcs), on, flash, trial_us, 0)
        )

    def _first_node(self, lane: _Lane, node: Node) -> Node:
        fresh = node.trial_us is not None and not lane.resuming
        age_us = 0 if fresh else min(lane.source.trial_age_us, MAX_HOLD_US)
        if lane.resuming:
            node = node._replace(opening=NO_EFFECT)
        return node._replace(
            start_us=lane.since_us, follows=False, trial_us=age_us, number=lane.number
        )

    def _has_room_for_trains(self, lane: _Lane, vertex: _Vertex) -> bool:
        timeline, key = self._timeline, ("lane", lane.index)
        more = _trains_through(vertex, lane.here) - timeline.trains_ahead.get(key, 0)
        if more > 0 and timeline.has_room_for(more):
            timeline.trains_ahead[key] = timeline.trains_ahead.get(key, 0) + more
            return True
        return more <= 0

    def _send(self, lane: _Lane, vertex: _Vertex) -> bool:
        if not (vertex.node or vertex.error):
            try:
                self._expand(lane, vertex)
            except ValueError as error:
                vertex.error = str(error)
        if not (node := vertex.node) or lane.used + vertex.shape.size > lane.room:
            return False
        if vertex.shape.gives_train and not self._has_room_for_trains(lane, vertex):
            lane.needs_nodes = True
            return False
        lane.sent.add(vertex)
        lane.used += vertex.shape.size
        first = lane.number and vertex is lane.here
        self._timeline.board.send(self._first_node(lane, node) if first else node)
        return True

    def _drop_what_is_behind(self, lane: _Lane) -> None:
        here, sent, trains = lane.here, lane.sent, 0
        reachable, seen = [here], {here}
        for vertex in reachable:
            if vertex not in sent:
                # It may lead to vertices that are about to be forgotten.
                vertex.node = None
                continue
            if vertex.shape.gives_train:
                trains = max(trains, _trains_through(vertex, here))
            for _, target in vertex.ahead:
                if target not in seen:
                    seen.add(target)
                    reachable.append(target)
        self._timeline.trains_ahead["lane", lane.index] = trains
        if behind := sent - seen:
            ids = []
            for vertex in behind:
                sent.remove(vertex)
                lane.used -= vertex.shape.size
                ids.append(vertex.id)
            ids.sort()
            self._timeline.board.send(make(Drop, (tuple(ids),)))
        for vertex in [*lane.known.values()]:
            if vertex not in seen:
                del lane.known[vertex.key]

    def _supply(self, lane: _Lane) -> None:
        """Any exit of the present node may be taken at once, so those count as no time away."""
        lane.needs_nodes = False
        self._drop_what_is_behind(lane)
        here, sent, seen = lane.here, lane.sent, set()
        nearest = [(0, here.id, here)]
        while nearest:
            away_us, _, vertex = heappop(nearest)
            if vertex in seen:
                continue
            seen.add(vertex)
            if vertex in sent or self._send(lane, vertex):
                for least_us, target in vertex.ahead:
                    further_us = 0 if vertex is here else away_us + least_us + 1
                    if further_us <= HORIZON_US and target not in seen:
                        heappush(nearest, (further_us, target.id, target))
        if lane.room - lane.used < lane.room / 3 and not sent <= seen:
            # While new nodes lead back to old ones, the old ones can never be dropped.
            lane.known = {key: vertex for key, vertex in lane.known.items() if vertex not in sent}
        self.error = self.error or here.error

    def release(self) -> None:
        """Send what the last report has made room for."""
        for lane in self._lanes:
            if lane.needs_nodes and not (self.ended or self._halted):
                self._supply(lane)

    def _which(self, lane: _Lane) -> dict[str, int]:
        if lane.number:
            return {"command": lane.number}
        return {"lane": lane.index + 1, "move": self._timeline.moves[lane.index]}

    def entered(self, report: Entered) -> None:
        now_us, index, node_id, _ = report
        lane, recorder = self._lanes[index], self._timeline.recorder
        here = lane.here
        assert here.place and here.id == node_id
        if now_us > lane.since_us:
            self._timeline.log_if_late(lane.since_us, lane.source.name, **self._which(lane))
        if lane.number:
            lane.trial_us = now_us - lane.source.trial_age_us
        if not lane.resuming:
            lane.source.enter(here.place.visit)
            lane.trial_us = lane.trial_us if here.shape.trial_us is None else now_us
        lane.inside, lane.resuming, lane.since_us, lane.number = True, False, now_us, 0
        lane.needs_nodes = True
        recorder.outputs.keep(index, here.shape.on, here.shape.flash)
        recorder.show_outputs(now_us)

    def left(self, report: Left) -> None:
        now_us, index, _, arc, refused = report
        timeline, lane = self._timeline, self._lanes[index]
        here, recorder = lane.here, timeline.recorder
        assert here.place and here.node
        compiled = here.shape.compiled[arc]
        timeline.last_inputs = here.node.arcs[arc].inputs or timeline.last_inputs
        recorder.record(now_us, compiled, refused)
        lane.source.leave(here.place.visit, arc)
        lane.inside, lane.since_us = False, now_us
        if target := here.targets[arc]:
            lane.here, lane.needs_nodes = target, target not in lane.sent
        elif compiled.effect.flags & CANCEL:
            self.log_missed(now_us + 1, lane)
            self.ended = True
            self._forget_the_nodes()
            recorder.outputs.cancel()
            recorder.show_outputs(now_us)
        else:
            error = here.place.layout.exits[arc].error
            self.error = self.error or error
            lane.here = _Vertex(next(self._ids), here.key, error=error)

    def log_missed(self, before_us: int, ending: _Lane | None = None) -> None:
        for lane in self._lanes if not self.ended else ():
            if not (lane.inside or lane.here.error or lane is ending) and lane.since_us < before_us:
                self._timeline.log_missed(lane.source.name, **self._which(lane))

    def _forget_the_nodes(self) -> None:
        for lane in self._lanes:
            lane.known, lane.sent, lane.used = {}, set(), 0
            self._timeline.forget(("lane", lane.index))

    def suspend(self, owed: tuple[tuple[int, ...], ...]) -> None:
        """The board has halted. Keep each lane's visit as far as it had got."""
        now_us, self._halted = self._timeline.now_us, True
        for lane in self._lanes if not self.ended else ():
            if not lane.number:
                lane.source.trial_age_us = now_us - lane.trial_us
            if lane.inside and owed and (place := lane.here.place):
                ran_us = now_us - lane.since_us
                exits = tuple(
                    _what_is_left(way, ran_us, left)
                    for way, left in zip(place.layout.exits, owed[lane.index], strict=True)
                )
                place = place._replace(layout=replace(place.layout, exits=exits))
                lane.here = _Vertex(next(self._ids), lane.here.key, place)
                lane.resuming = True
            lane.inside = False
        self._forget_the_nodes()

"""Keeps the board's lanes supplied with the nodes that the animal could reach soonest.

A node stands for one position of a lane: a state with its variables. Two paths share a node only
if they lead to the same position, so a board that walks on during a stall is never wrong. If it
runs off the graph it waits, and the entry is logged as late.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from typing import Any, Protocol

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
from chamber.tasks.shapes import Exit, Layout, Shape, shape_of
from chamber.tasks.timeline import Timeline
from chamber.tuples import make
from chamber.units import MS, NEVER

HORIZON_US = 250 * MS
"""Nodes are sent this far ahead of an animal that responds once in each shapes.RESPONSE_US."""
MAX_INSTANT_MOVES = 100
"""So many moves in a row that each take under 1 ms are taken for an endless loop."""

Place = tuple[Layout, Sequence[Hashable], Any]
"""What the board is to do while a lane is at one position; where each exit leads, if it goes on;
and the visit, which the lane's source wants back when the lane enters and leaves it."""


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
    seen_in: int = 0
    """The lane's last round in which it could be reached. After that, it is never used again."""
    away_us: int = NEVER
    """In that round, the least time that it would take to get there."""
    place: Place | None = None
    error: str | None = None
    is_sent: bool = False
    shape: Shape = field(init=False)
    """This and the next two are set when its node is made."""
    targets: list["_Vertex | None"] = field(init=False)
    """For each exit."""
    ahead: list[tuple[int, "_Vertex"]] = field(init=False)
    """Each target, with the least time that it takes to get there."""


_Unsent = list[tuple[int, int, _Vertex]]
"""A heap of vertices, each after how far away it is and its id."""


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
    round: int = 0
    """How many times it has been supplied."""
    known: dict[_Key, _Vertex] = field(default_factory=dict)
    sent: list[_Vertex] = field(default_factory=list)
    used: int = 0
    """Of its room, by the nodes that have been sent."""


def _trains_through(vertex: _Vertex, lane: _Lane) -> int:
    """How many trains a lane gives from here on, up to and including one in that vertex."""
    return vertex.key[1] + 1 - lane.here.key[1]


def _spread(lane: _Lane, start: _Vertex, unsent: _Unsent) -> None:
    """Follow the nodes on the board from `start`, and note the least time to each vertex. Any exit
    of the present node may be taken at once, so those count as no time away."""
    reached = [start]
    for vertex in reached:
        for least_us, target in vertex.ahead:
            away_us = 0 if vertex is lane.here else vertex.away_us + least_us + 1
            if target.seen_in != lane.round or away_us < target.away_us:
                target.seen_in, target.away_us = lane.round, away_us
                if target.is_sent:
                    reached.append(target)
                elif away_us <= HORIZON_US:
                    heappush(unsent, (away_us, target.id, target))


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
        self._ids = count()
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
            place = here.place if lane.resuming else None
            lane.here = _Vertex(next(self._ids), here.key, place=place)
            lane.since_us = max(0, start_us + self._timeline.paused_us)
            lane.trial_us = lane.since_us - lane.source.trial_age_us
            lane.number, lane.needs_nodes = self._timeline.next_number(), True
        self.release()

    def _expand(self, lane: _Lane, vertex: _Vertex) -> Node:
        position, trains, instant_moves, new_trial = vertex.key
        if instant_moves > MAX_INSTANT_MOVES:
            raise ValueError("the task goes round a loop of states that takes no time")
        layout, positions, _ = vertex.place = vertex.place or lane.source.place(position)
        vertex.shape = shape = shape_of(layout, self._timeline.compiler)
        if shape.size > lane.room:
            raise ValueError("a state has more rules, pulses or trains than the board can hold")
        new_trial = new_trial or shape.trial_us is not None
        arcs: list[Arc] = []
        vertex.targets, vertex.ahead = [], []
        for way in shape.ways:
            arc, target = way.arc, None
            if way.goes_on:
                position = positions[len(arcs)]
                if way.takes_time or (way.waits_for_trial and new_trial):
                    key = position, trains + way.trains, 0, False
                else:
                    key = position, trains + way.trains, instant_moves + 1, new_trial
                if not (target := lane.known.get(key)) or target.seen_in != lane.round:
                    target = lane.known[key] = _Vertex(next(self._ids), key, lane.round)
                vertex.ahead.append((way.least_us, target))
                kind, mask, wait_us, amount, effect, _, since_trial = arc
                arc = make(Arc, (kind, mask, wait_us, amount, effect, target.id, since_trial))
            vertex.targets.append(target)
            arcs.append(arc)
        opening, on, flash, trial_us = shape.opening, shape.on, shape.flash, shape.trial_us
        return make(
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
        timeline, trains = self._timeline, _trains_through(vertex, lane)
        more = trains - timeline.trains_ahead[lane]
        if more > 0 and timeline.has_room_for(more):
            timeline.trains_ahead[lane] = trains
            return True
        return more <= 0

    def _send(self, lane: _Lane, vertex: _Vertex) -> bool:
        if vertex.error:
            return False
        try:
            node = self._expand(lane, vertex)
        except ValueError as error:
            vertex.error = str(error)
            return False
        if lane.used + vertex.shape.size > lane.room:
            return False
        if vertex.shape.gives_train and not self._has_room_for_trains(lane, vertex):
            lane.needs_nodes = True
            return False
        vertex.is_sent = True
        lane.sent.append(vertex)
        lane.used += vertex.shape.size
        first = lane.number and vertex is lane.here
        self._timeline.board.send(self._first_node(lane, node) if first else node)
        return True

    def _drop_what_is_behind(self, lane: _Lane) -> None:
        kept, behind, trains = [], [], 0
        for vertex in lane.sent:
            if vertex.seen_in == lane.round:
                kept.append(vertex)
                if vertex.shape.gives_train and (own := _trains_through(vertex, lane)) > trains:
                    trains = own
            else:
                behind.append(vertex.id)
                lane.used -= vertex.shape.size
        self._timeline.trains_ahead[lane] = trains
        if behind:
            lane.sent = kept
            behind.sort()
            self._timeline.board.send(make(Drop, (tuple(behind),)))
        if not lane.round % 16:  # only to free the memory
            lane.known = {key: v for key, v in lane.known.items() if v.seen_in == lane.round}

    def _supply(self, lane: _Lane) -> None:
        here, lane.needs_nodes = lane.here, False
        here.seen_in = lane.round = lane.round + 1
        here.away_us = 0
        unsent: _Unsent = []
        if here.is_sent:
            _spread(lane, here, unsent)
        else:
            unsent.append((0, here.id, here))
        self._drop_what_is_behind(lane)
        while unsent:
            away_us, _, vertex = heappop(unsent)
            if away_us == vertex.away_us and self._send(lane, vertex):
                _spread(lane, vertex, unsent)
        is_full = 3 * (lane.room - lane.used) < lane.room
        if is_full and any(vertex.away_us > HORIZON_US for vertex in lane.sent):
            # While new nodes lead back to old ones, the old ones can never be dropped.
            lane.known = {key: vertex for key, vertex in lane.known.items() if not vertex.is_sent}
        if here.error:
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
        _, _, visit = here.place
        if now_us > lane.since_us:
            self._timeline.log_if_late(lane.since_us, lane.source.name, **self._which(lane))
        if lane.number:
            lane.trial_us = now_us - lane.source.trial_age_us
        if not lane.resuming:
            lane.source.enter(visit)
            lane.trial_us = lane.trial_us if here.shape.trial_us is None else now_us
        lane.inside, lane.resuming, lane.since_us, lane.number = True, False, now_us, 0
        lane.needs_nodes = True
        recorder.outputs.keep(index, here.shape.on, here.shape.flash)
        recorder.show_outputs(now_us)

    def left(self, report: Left) -> None:
        now_us, index, _, arc, refused = report
        timeline, lane = self._timeline, self._lanes[index]
        here, recorder = lane.here, timeline.recorder
        assert here.place
        (layout, _, visit), way = here.place, here.shape.ways[arc]
        timeline.last_inputs = way.arc.inputs or timeline.last_inputs
        recorder.record(now_us, way.compiled, refused)
        lane.source.leave(visit, arc)
        lane.inside, lane.since_us = False, now_us
        if target := here.targets[arc]:
            lane.here, lane.needs_nodes = target, not target.is_sent
        elif way.compiled.effect.flags & CANCEL:
            self.log_missed(now_us + 1, lane)
            self.ended = True
            self._forget_the_nodes()
            recorder.outputs.cancel()
            recorder.show_outputs(now_us)
        else:
            error = layout.exits[arc].error
            self.error = self.error or error
            lane.here = _Vertex(next(self._ids), here.key, error=error)

    def log_missed(self, before_us: int, ending: _Lane | None = None) -> None:
        for lane in self._lanes if not self.ended else ():
            if not (lane.inside or lane.here.error or lane is ending) and lane.since_us < before_us:
                self._timeline.log_missed(lane.source.name, **self._which(lane))

    def _forget_the_nodes(self) -> None:
        for lane in self._lanes:
            lane.known, lane.sent, lane.used = {}, [], 0
            self._timeline.forget(lane)

    def suspend(self, owed: tuple[tuple[int, ...], ...]) -> None:
        """The board has halted. Keep each lane's visit as far as it had got."""
        now_us, self._halted = self._timeline.now_us, True
        for lane in self._lanes if not self.ended else ():
            if not lane.number:
                lane.source.trial_age_us = now_us - lane.trial_us
            if lane.inside and owed and lane.here.place:
                layout, positions, visit = lane.here.place
                ran_us = now_us - lane.since_us
                exits = tuple(
                    _what_is_left(way, ran_us, left)
                    for way, left in zip(layout.exits, owed[lane.index], strict=True)
                )
                place = replace(layout, exits=exits), positions, visit
                lane.here = _Vertex(next(self._ids), lane.here.key, place=place)
                lane.resuming = True
            lane.inside = False
        self._forget_the_nodes()

"""The board's engine in Python, with no clock of its own. The twin of firmware/core/engine.c.

Within one microsecond the order is: the changes of pulses, steps, each lane's entry and its arcs by
index, then edges. An edge is offered to each lane once, in order. A lane whose next node is there
enters it at once, before the next lane acts.
"""

from bisect import insort
from collections import defaultdict, deque
from collections.abc import Callable
from operator import attrgetter

from chamber.hardware.board import (
    ANSWER,
    ANSWERED,
    CANCEL,
    CUT,
    ELAPSED,
    HALT,
    HOLD,
    LANES,
    LEAD_US,
    NO_EFFECT,
    NOWHERE,
    PRESSES,
    RELEASES,
    REWARD_TRAIN,
    Arc,
    Command,
    Done,
    Drop,
    Edge,
    Effect,
    Entered,
    Left,
    Node,
    Report,
    TimedStep,
)
from chamber.hardware.outputs import Outputs
from chamber.stimulation import Train
from chamber.tuples import make
from chamber.units import NEVER

Show = Callable[[int, int, int, Train | None, int], None]
"""Takes the time, the outputs that are on, those that flash, a train that begins, and blips."""


class _ActiveArc:
    """An arc of the node that a lane is in."""

    __slots__ = ("amount", "due_us", "effect", "inputs", "kind", "next", "waiting")

    def __init__(self, arc: Arc, entry_us: int, trial_us: int) -> None:
        self.kind, self.inputs, wait_us, self.amount, self.effect, self.next, since_trial = arc
        self.due_us = (trial_us if since_trial else entry_us) + wait_us
        self.waiting = self.due_us > entry_us


class _Lane:
    __slots__ = ("arcs", "entry_us", "index", "left_us", "moves", "node", "target", "trial_us")

    def __init__(self, index: int) -> None:
        self.index = index
        self.node: Node | None = None
        self.arcs: list[_ActiveArc] = []
        self.target = NOWHERE
        self.entry_us = NEVER
        self.left_us = self.trial_us = self.moves = 0


class Model:
    """Its owner calls `tick` when `due_us` comes, and `pin` when an input moves, in time order."""

    def __init__(self, debounce_us: int, show: Show) -> None:
        self.reports: deque[Report] = deque()
        self.now_us = -LEAD_US
        self.due_us = NEVER
        self.train_end_us = -NEVER
        self.outputs = Outputs()
        self.delays_us: dict[tuple[int, int], int] = {}
        """For a replay: by lane and count of moves, the time before which it enters no node."""
        self._debounce_us = debounce_us
        self._show = show
        self._steps: list[TimedStep] = []
        self._nodes: dict[int, tuple[Node, int]] = {}
        """Each with the time at which it reaches the board."""
        self._lanes = [_Lane(0)]
        self._pins = self._on = 0
        self._deaf_until_us: dict[int, int] = defaultdict(lambda: -NEVER)
        self._reread_us = NEVER

    def send(self, command: Command, arrival_us: int | None = None) -> None:
        arrival_us = self.now_us + 1 if arrival_us is None else arrival_us
        if isinstance(command, Node):
            node_id, index = command.id, command.lane
            while len(self._lanes) <= index:
                self._lanes.append(_Lane(len(self._lanes)))
            self._nodes[node_id], lane = (command, arrival_us), self._lanes[index]
            if not command.follows:
                lane.target = node_id
            if lane.target != node_id:
                return
            self._aim(lane)
        elif isinstance(command, Drop):
            for node_id in command.ids:
                self._nodes.pop(node_id, None)
            return
        elif isinstance(command, TimedStep):
            step = command if command.at_us >= arrival_us else command._replace(at_us=arrival_us)
            insort(self._steps, step, key=attrgetter("at_us"))
        else:
            self.outputs.rewards_left = command.rewards
            self._retime_all(self.now_us)
        self._plan()

    def pin(self, now_us: int, input: int, on: bool) -> None:
        self.now_us = now_us
        bit = 1 << input
        if bool(self._pins & bit) == on:
            return
        self._pins ^= bit
        if not (self._pins ^ self._on) & bit:
            return
        if now_us < self._deaf_until_us[input]:
            self._reread_us = min(self._reread_us, self._deaf_until_us[input])
            self._plan()
        elif self._edge(now_us, input, on):
            self._plan()

    def tick(self) -> None:
        self.now_us = now_us = self.due_us
        if self.outputs.due_us == now_us:
            self.outputs.tick()
            self._show_outputs(now_us)
            self._retime_all(now_us)
        elif self._steps and self._steps[0].at_us == now_us:
            self._take(self._steps.pop(0), now_us)
        elif not self._tick_a_lane(now_us):
            self._reread(now_us)
        self._plan()

    def halt(self) -> None:
        """As after a fault, which also ends the pulses under way."""
        self.outputs.cut()
        self._halt()
        self._show_outputs(self.now_us)
        self._plan()

    def _plan(self) -> None:
        due_us = self._steps[0].at_us if self._steps else NEVER
        if self.outputs.due_us < due_us:
            due_us = self.outputs.due_us
        if self._reread_us < due_us:
            due_us = self._reread_us
        for lane in self._lanes:
            if lane.entry_us < due_us:
                due_us = lane.entry_us
            for active in lane.arcs:
                if active.due_us < due_us:
                    due_us = active.due_us
        self.due_us = due_us

    def _show_outputs(self, now_us: int) -> None:
        self._show(now_us, self.outputs.on, self.outputs.flash, None, 0)

    def _apply(self, effect: Effect, now_us: int) -> bool:
        """Return whether its train was refused."""
        outputs, train = self.outputs, effect.train
        if train:
            used_up = effect.flags & REWARD_TRAIN and not outputs.rewards_left
            if used_up or now_us < self.train_end_us:
                train = None
            else:
                self.train_end_us = now_us + train.occupies_us
        if outputs.apply(now_us, effect, train is not None) or not outputs.rewards_left:
            self._retime_all(now_us)
        self._show(now_us, outputs.on, outputs.flash, train, effect.blip)
        return train is not effect.train

    def _cancel(self) -> tuple[tuple[int, ...], ...]:
        owed: list[tuple[int, ...]] = [()] * LANES
        for lane in self._lanes:
            owed[lane.index] = tuple(self._owed(active, self.now_us) for active in lane.arcs)
            lane.node, lane.arcs, lane.target, lane.entry_us = None, [], NOWHERE, NEVER
        self._nodes.clear()
        self.outputs.cancel()
        return tuple(owed)

    @staticmethod
    def _owed(active: _ActiveArc, now_us: int) -> int:
        running = active.kind == HOLD and not active.waiting and active.due_us != NEVER
        return active.due_us - now_us if running else active.amount

    def _halt(self) -> None:
        self._steps.clear()
        self._cancel()
        self.outputs.halt()

    def _take(self, step: TimedStep, now_us: int) -> None:
        flags = step.effect.flags
        owed = self._cancel() if flags & (CANCEL | HALT) else ()
        if flags & CUT:
            self.train_end_us = min(self.train_end_us, now_us)
            self.outputs.cut(now_us)
            self._retime_all(now_us)
        if flags & HALT:
            self._halt()
        self.reports.append(Done(now_us, step.id, self._apply(step.effect, now_us), owed))
        for lane in self._lanes if flags & ANSWERED else ():
            for active in lane.arcs:
                if active.kind == ANSWER and not active.waiting and self._is_free(active):
                    self._leave(lane, active, now_us)
                    break

    def _aim(self, lane: _Lane) -> None:
        """Work out when the lane enters the node that it is going to, if that has been sent."""
        if found := self._nodes.get(lane.target):
            node, arrival_us = found
            start_us = lane.left_us + node.start_us if node.follows else node.start_us
            lane.entry_us = start_us if start_us > arrival_us else arrival_us
            if self.delays_us and not node.number:
                lane.entry_us = max(lane.entry_us, self.delays_us.get((lane.index, lane.moves), 0))

    def _enter(self, lane: _Lane, now_us: int) -> None:
        lane.node = self._nodes[lane.target][0]
        node_id, index, _, _, opening, arcs, on, flash, trial_us, _ = lane.node
        lane.target, lane.entry_us = NOWHERE, NEVER
        if trial_us is not None:
            lane.trial_us = now_us - trial_us
        outputs = self.outputs
        outputs.keep(index, on, flash)
        if opening is NO_EFFECT:
            refused = False
            self._show(now_us, outputs.on, outputs.flash, None, 0)
        else:
            refused = self._apply(opening, now_us)
        self.reports.append(make(Entered, (now_us, index, node_id, refused)))
        lane.arcs = []
        for arc in arcs:
            lane.arcs.append(active := _ActiveArc(arc, now_us, lane.trial_us))
            if not active.waiting:
                self._retime(active, now_us)

    def _is_free(self, active: _ActiveArc) -> bool:
        outputs = self.outputs
        might_block = outputs.busy_until_us or not outputs.rewards_left
        return not (might_block and outputs.blocks(active.effect))

    def _retime(self, active: _ActiveArc, now_us: int) -> None:
        """Work out when an arc whose wait is over will be met, if nothing changes."""
        if active.kind == HOLD:
            running = self._on & active.inputs and self._is_free(active)
            active.due_us = now_us + active.amount if running else NEVER
        else:
            active.due_us = now_us if active.kind == ELAPSED and self._is_free(active) else NEVER

    def _retime_all(self, now_us: int) -> None:
        for lane in self._lanes:
            for active in lane.arcs:
                if not active.waiting:
                    active.amount = self._owed(active, now_us)
                    self._retime(active, now_us)

    def _tick_a_lane(self, now_us: int) -> bool:
        for lane in self._lanes:
            if lane.entry_us == now_us:
                self._enter(lane, now_us)
                return True
            for active in lane.arcs:
                if active.due_us != now_us:
                    continue
                if active.waiting:
                    active.waiting = False
                    self._retime(active, now_us)
                if active.due_us == now_us:
                    self._leave(lane, active, now_us)
                return True
        return False

    def _leave(self, lane: _Lane, met: _ActiveArc, now_us: int) -> None:
        node, index, effect = lane.node, lane.arcs.index(met), met.effect
        assert node
        lane.node, lane.arcs, lane.target = None, [], met.next
        lane.left_us, lane.moves = now_us, lane.moves + 1
        if node.number:
            del self._nodes[node.id]
        refused = False
        if effect is not NO_EFFECT:
            if effect.flags & CANCEL:
                self._cancel()
            refused = self._apply(effect, now_us)
        self.reports.append(make(Left, (now_us, lane.index, node.id, index, refused)))
        self._aim(lane)
        if lane.entry_us == now_us:
            self._enter(lane, now_us)

    def _edge(self, now_us: int, input: int, on: bool) -> bool:
        """Return whether it mattered to any arc."""
        bit, counted, mattered = 1 << input, PRESSES if on else RELEASES, False
        self._on ^= bit
        self._deaf_until_us[input] = now_us + self._debounce_us
        self.reports.append(make(Edge, (now_us, input, on)))
        for lane in self._lanes:
            for active in lane.arcs:
                if active.waiting or not active.inputs & bit:
                    continue
                if active.kind == HOLD:
                    active.amount = self._owed(active, now_us)
                    self._retime(active, now_us)
                    met = active.due_us == now_us
                elif active.kind == counted and self._is_free(active):
                    active.amount -= 1
                    met = not active.amount
                else:
                    continue
                mattered = True
                if met:
                    self._leave(lane, active, now_us)
                    break
        return mattered

    def _reread(self, now_us: int) -> None:
        """An input moved during its lock-out, and that has now ended."""
        changed, deaf_until_us = self._pins ^ self._on, self._deaf_until_us
        moved = [input for input in range(changed.bit_length()) if changed >> input & 1]
        if ready := [input for input in moved if deaf_until_us[input] <= now_us]:
            self._edge(now_us, ready[0], bool(self._pins >> ready[0] & 1))
            moved.remove(ready[0])
        self._reread_us = min((deaf_until_us[input] for input in moved), default=NEVER)

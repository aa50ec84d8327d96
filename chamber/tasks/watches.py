"""The watches of a task in Python: a chain of nodes in the board's first lane."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from chamber.hardware.board import CANCEL, Entered, Left, Node
from chamber.tasks.actions import Actions, Mark, Rule, after
from chamber.tasks.compiler import CompiledActions
from chamber.tasks.timeline import Timeline
from chamber.tuples import make
from chamber.units import NEVER


class Outcome(NamedTuple):
    rule: int | None
    """Which rule was met, from 0; None if the watch was cancelled."""
    time_us: int
    elapsed_us: int
    """How long the watch ran."""
    owed: tuple[int, ...] = ()
    """If it was cancelled: the microseconds or presses that each rule still lacked."""


@dataclass(slots=True, eq=False)
class PlannedWatch:
    rules: tuple[Rule, ...]
    start_us: int
    follows: bool
    opening: Actions
    notes: list[tuple[int, Mark]]
    """Rows for when the watch has run this long, last first."""
    of_task: bool = True
    """If not, it only does the opening of the watch that follows it."""
    opened_us: int | None = None
    elapsed_us: int = 0
    outcome: Outcome | None = None
    number: int = 0
    compiled: list[CompiledActions] = field(init=False)
    """The actions of each rule, then those of the opening."""
    due_us: int = NEVER
    running_since_us: int | None = None


class Watches:
    def __init__(self, timeline: Timeline) -> None:
        self.queue: deque[PlannedWatch] = deque()
        self.last_end_us = 0
        self.next_note_us = NEVER
        self._timeline = timeline
        self._node_id = 0

    def add(self, watch: PlannedWatch) -> None:
        timeline, compiler = self._timeline, self._timeline.compiler
        watch.compiled = compiled = []
        arcs, rule_trains = [], False
        for rule in watch.rules:
            compiled.append(compiler.compile(rule.actions))
            effect = compiled[-1].effect
            arcs.append(compiler.arc(rule, effect, self._node_id + 1))
            rule_trains |= effect.train is not None
        opening = compiler.compile(watch.opening)
        may_split = opening.effect.train and rule_trains and timeline.splits_watches
        if may_split and timeline.would_hold_back(2, is_node=True):
            self._add_in_two_parts(watch)
            return
        compiled.append(opening)
        if watch.follows and not self.queue:
            watch.start_us, watch.follows = self.last_end_us + watch.start_us, False
        watch.number = timeline.next_number()
        watch.due_us = NEVER if watch.follows else max(0, watch.start_us + timeline.paused_us)
        self.queue.append(watch)
        start_us = watch.start_us if watch.follows else watch.due_us
        effect, number = opening.effect, watch.number
        node = Node(self._node_id, 0, start_us, watch.follows, effect, tuple(arcs), number=number)
        self._node_id += 1
        timeline.send(number, node, bool(effect.train) + rule_trains)

    def _add_in_two_parts(self, watch: PlannedWatch) -> None:
        """The opening's train may be the last that a cap allows, so the rules must wait for it."""
        start_us, follows, opening = watch.start_us, watch.follows, watch.opening
        self.add(PlannedWatch((after(0),), start_us, follows, opening, [], of_task=False))
        watch.start_us, watch.follows, watch.opening = 0, True, ()
        self.add(watch)

    def write_notes(self, now_us: int) -> None:
        self.next_note_us, recorder = NEVER, self._timeline.recorder
        watch = self.queue[0] if self.queue else None
        while watch and watch.notes and watch.running_since_us is not None:
            due_us = watch.running_since_us + watch.notes[-1][0] - watch.elapsed_us
            if due_us > now_us:
                self.next_note_us = due_us
                break
            recorder.follow_pulses(due_us)
            recorder.write(due_us, watch.notes.pop()[1])

    def entered(self, report: Entered) -> None:
        timeline, watch, now_us = self._timeline, self.queue[0], report.time_us
        if now_us > watch.due_us:
            timeline.log_if_late(watch.due_us, command=watch.number)
        watch.running_since_us = now_us
        if watch.opened_us is None:
            watch.opened_us = now_us - timeline.paused_us
        opening = watch.compiled[-1]
        if opening.effect.train:
            timeline.trains_ahead[watch.number] -= 1
        if opening.rows:
            timeline.recorder.record(now_us, opening, report.refused)
        if watch.notes:
            self.next_note_us = now_us

    def _stop_the_clock(self, watch: PlannedWatch) -> int:
        since_us, watch.running_since_us = watch.running_since_us, None
        ran_us = 0 if since_us is None else self._timeline.now_us - since_us
        watch.elapsed_us += ran_us
        self._timeline.forget(watch.number)
        return ran_us

    def left(self, report: Left) -> None:
        timeline, watch = self._timeline, self.queue.popleft()
        self._stop_the_clock(watch)
        self.last_end_us = timeline.now_us - timeline.paused_us
        watch.outcome = make(Outcome, (report.arc, self.last_end_us, watch.elapsed_us, ()))
        if inputs := watch.rules[report.arc].inputs:
            timeline.last_inputs = timeline.compiler.input_mask(inputs)
        compiled = watch.compiled[report.arc]
        timeline.recorder.record(timeline.now_us, compiled, report.refused)
        if compiled.effect.flags & CANCEL:
            self.cancel(())
        elif self.queue:
            successor = self.queue[0]
            successor.start_us, successor.follows = self.last_end_us + successor.start_us, False
            successor.due_us = successor.start_us + timeline.paused_us

    def release(self) -> None:
        """The timeline holds back and releases each watch as a whole."""

    def log_missed(self, before_us: int) -> None:
        head = self.queue[0] if self.queue else None
        if head and head.running_since_us is None and head.due_us < before_us:
            for watch in self.queue:
                self._timeline.log_missed(command=watch.number)

    def cancel(self, owed: tuple[int, ...]) -> None:
        self.last_end_us = self._timeline.task_us
        while self.queue:
            watch = self.queue.popleft()
            self._stop_the_clock(watch)
            watch.outcome, owed = Outcome(None, self.last_end_us, watch.elapsed_us, owed), ()

    def suspend(self, owed: tuple[tuple[int, ...], ...]) -> None:
        """The board has halted. Keep each watch as far as it had got."""
        for watch in self.queue:
            was_running, ran_us = watch.running_since_us is not None, self._stop_the_clock(watch)
            if was_running and owed:
                watch.start_us, watch.opening = self._timeline.task_us, ()
                watch.rules = tuple(
                    rule.after_running(ran_us, amount)
                    for rule, amount in zip(watch.rules, owed[0], strict=True)
                )

    def resume(self, stopped_us: int) -> None:
        watches = [*self.queue]
        self.queue.clear()
        for watch in watches:
            if not watch.follows:
                watch.start_us = max(watch.start_us, stopped_us)
            self.add(watch)

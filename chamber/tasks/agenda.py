"""The commands that the board has yet to carry out, and what its reports do to them.

A task moves only when a report lets it, and the next report waits until the task waits again.
So the log depends on the board's stamps alone, and never on when they reached the host.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from chamber.events import LEVERS, details
from chamber.hardware import board
from chamber.hardware.board import CANCEL, HALT, LEAD_US, Board, Done, Edge, Ended, Input, Report
from chamber.tasks.actions import Actions, Mark, Rule
from chamber.tasks.ledger import Deed, Ledger
from chamber.units import NEVER


class Interruption(BaseException):
    """Unwinds the task, which has lost its box whether or not it catches this."""


class Outcome(NamedTuple):
    rule: int | None
    """Which rule was met, from 0; None if the watch was cancelled."""
    time_us: int
    elapsed_us: int
    """How long the watch ran."""
    owed: tuple[int, ...] = ()
    """If it was cancelled: the microseconds or presses that each rule still lacked."""


@dataclass(slots=True, eq=False)
class Step:
    at_us: int
    actions: Actions
    then: Callable[[], None] | None = None
    """A step with this is the session's own: it keeps log time, and a pause drops it."""
    done_us: int | None = None
    deed: Deed = field(init=False)
    due_us: int = 0


@dataclass(slots=True, eq=False)
class Watch:
    rules: tuple[Rule, ...]
    start_us: int
    follows: bool
    opening: Actions
    notes: list[tuple[int, Mark]]
    """Rows for when the watch has run this long, last first."""
    opened_us: int | None = None
    elapsed_us: int = 0
    outcome: Outcome | None = None
    id: int = 0
    deeds: list[Deed] = field(init=False)
    """Those of the rules, then that of the opening."""
    due_us: int = NEVER
    running_since_us: int | None = None


class Agenda:
    """Its own times are those of the log. A task's times leave out pauses."""

    def __init__(self, board: Board, ledger: Ledger) -> None:
        self.board = board
        self.ledger = ledger
        self.now_us = -LEAD_US
        self.paused_us = 0
        self.suspended_us: int | None = None
        """Since when the task's commands have been off the board."""
        self.steps: dict[int, Step] = {}
        self.watches: deque[Watch] = deque()
        self.last_end_us = 0
        self.late = 0
        self.on_input: Callable[[Input], None] = lambda row: None
        self.interruption: Interruption | None = None
        """While this stands, the task's commands go nowhere, and it hears no report."""
        self._shelved: list[Step] = []
        self._undo: Actions = ()
        self._early: list[Mark] | None = []
        self._alarm_us = 0
        self._next_id = 1

    async def pump(self, finished: Callable[[], object]) -> None:
        next_report, take = self.board.next, self._take
        while self.interruption:
            await asyncio.sleep(0)
        try:
            while not finished():
                take(await next_report())
        except Interruption as interruption:
            self.interruption = interruption
            raise

    def log(self, row: Mark) -> None:
        if self._early is None:
            self.ledger.write(self.now_us, row)
        else:
            self._early.append(row)

    def add(self, step: Step) -> Step:
        step.deed = self.ledger.deed(step.actions)
        step.due_us = step.at_us if step.then else step.at_us + self.paused_us
        self.steps[self._next_id] = step
        self.board.send(board.Step(self._next_id, step.due_us, step.deed.effect))
        self._next_id += 1
        return step

    def add_watch(self, watch: Watch) -> None:
        if watch.follows and not self.watches:
            watch.start_us, watch.follows = self.last_end_us + watch.start_us, False
        deed = self.ledger.deed
        watch.deeds = deeds = [*[deed(rule.actions) for rule in watch.rules], deed(watch.opening)]
        watch.id = self._next_id
        self._next_id += 1
        watch.due_us = NEVER if watch.follows else watch.start_us + self.paused_us
        self.watches.append(watch)
        conditions = tuple(
            board.Condition(rule.kind, rule.lever, rule.wait_us, rule.amount, deed.effect)
            for rule, deed in zip(watch.rules, deeds, strict=False)
        )
        start_us = watch.start_us if watch.follows else watch.due_us
        self.board.send(
            board.Reflex(watch.id, start_us, watch.follows, deeds[-1].effect, conditions)
        )

    def _take(self, report: Report) -> None:
        now_us = report[0]
        if now_us >= self._alarm_us:
            self._ring(now_us)
        if now_us > self.now_us:
            self.now_us = now_us
        if type(report) is Edge:
            self.ledger.down[report.lever] = report.down
            if now_us >= 0:
                event = "lever_down" if report.down else "lever_up"
                self.ledger.sink(now_us, event, LEVERS[report.lever], "")
        elif type(report) is Ended:
            self._ended(report)
        elif type(report) is Done:
            if report.id in self.steps:
                self._stepped(report)
            else:
                self._opened(report)
        elif type(report) is Input:
            self.now_us = max(0, self.now_us)
            self._ring(self.now_us)
            self.ledger.sink(self.now_us, *report[1:])
            self.on_input(report)

    def _ring(self, now_us: int) -> None:
        """Writes the rows that wait for nothing but the time."""
        if self._early is not None:
            self.ledger.begin()
            for row in self._early:
                self.ledger.write(0, row)
            self._early = None
        self._alarm_us = NEVER
        watch = self.watches[0] if self.watches else None
        while watch and watch.notes and watch.running_since_us is not None:
            due_us = watch.running_since_us + watch.notes[-1][0] - watch.elapsed_us
            if due_us > now_us:
                self._alarm_us = due_us
                break
            self.ledger.write(due_us, watch.notes.pop()[1])

    def _on_time(self, number: int, due_us: int) -> None:
        if self.now_us > due_us:
            self.late += 1
            self.log(Mark("late", "", details(command=number, by_ms=(self.now_us - due_us) / 1000)))

    def _opened(self, report: Done) -> None:
        watch = self.watches[0]
        self._on_time(watch.id, watch.due_us)
        watch.running_since_us = self.now_us
        if watch.opened_us is None:
            watch.opened_us = self.now_us - self.paused_us
        self.ledger.record(self.now_us, watch.deeds[-1], report.refused)
        if watch.notes:
            self._alarm_us = self.now_us

    def _stop_the_clock(self, watch: Watch) -> int:
        since_us, watch.running_since_us = watch.running_since_us, None
        ran_us = 0 if since_us is None else self.now_us - since_us
        watch.elapsed_us += ran_us
        return ran_us

    def _ended(self, report: Ended) -> None:
        watch = self.watches.popleft()
        self._stop_the_clock(watch)
        self.last_end_us = self.now_us - self.paused_us
        watch.outcome = Outcome(report.condition, self.last_end_us, watch.elapsed_us)
        deed = watch.deeds[report.condition]
        self.ledger.record(self.now_us, deed, report.refused)
        if deed.effect.flags & CANCEL:
            self._cancel(())
        elif self.watches:
            successor = self.watches[0]
            successor.start_us, successor.follows = self.last_end_us + successor.start_us, False
            successor.due_us = successor.start_us + self.paused_us

    def _stepped(self, report: Done) -> None:
        step = self.steps.pop(report.id)
        self._on_time(report.id, step.due_us)
        flags = step.deed.effect.flags
        if flags & CANCEL:
            self._log_missed(self.now_us, steps_too=False)
            self._cancel(report.owed)
        self.ledger.record(self.now_us, step.deed, report.refused)
        if flags & HALT:
            self.suspend(report.owed, self.now_us)
        step.done_us = self.now_us - self.paused_us
        if step.then:
            step.then()

    def _log_missed(self, before_us: int, steps_too: bool) -> None:
        """Commands that should have begun by now, and that have been overtaken on their way."""
        missed = [n for n, step in self.steps.items() if steps_too and step.due_us < before_us]
        head = self.watches[0] if self.watches and self.suspended_us is None else None
        if head and head.running_since_us is None and head.due_us < before_us:
            missed += [watch.id for watch in self.watches]
        for number in missed:
            self.log(Mark("missed", "", details(command=number)))

    def _cancel(self, owed: tuple[int, ...]) -> None:
        self.last_end_us = self.now_us - self.paused_us
        while self.watches:
            watch = self.watches.popleft()
            self._stop_the_clock(watch)
            watch.outcome, owed = Outcome(None, self.last_end_us, watch.elapsed_us, owed), ()

    def suspend(self, owed: tuple[int, ...], missed_before_us: int) -> None:
        """The board has halted. The task's commands are kept, as far as they had got."""
        self._log_missed(missed_before_us, steps_too=True)
        self._shelved += [step for step in self.steps.values() if not step.then]
        self.steps.clear()
        undo = self.ledger.all_off(self.now_us)
        if self.suspended_us is not None:
            return
        self.suspended_us, self._undo = self.now_us, undo
        if self.watches and (watch := self.watches[0]).running_since_us is not None:
            ran_us = self._stop_the_clock(watch)
            watch.start_us, watch.opening = self.now_us - self.paused_us, ()
            watch.rules = tuple(
                rule._replace(wait_us=max(0, rule.wait_us - ran_us), amount=amount)
                for rule, amount in zip(watch.rules, owed, strict=False)
            )

    def resume(self, at_us: int, first: Mark) -> None:
        """Gives the task's commands back to the board, later by the length of the pause."""
        assert self.suspended_us is not None
        stopped_us = self.suspended_us - self.paused_us
        self.paused_us += at_us - self.suspended_us
        steps, watches = [Step(stopped_us, (first, *self._undo)), *self._shelved], [*self.watches]
        self.forget()
        for step in steps:
            step.at_us = max(step.at_us, stopped_us)
            self.add(step)
        for watch in watches:
            if not watch.follows:
                watch.start_us = max(watch.start_us, stopped_us)
            self.add_watch(watch)

    def abandon(self) -> None:
        """The board is lost, and the task's commands with it. A pause goes on."""
        if self.suspended_us is not None:
            self.paused_us += self.now_us - self.suspended_us
        self.suspend((), self.now_us + 1)
        self.forget()
        if self.ledger.paused:
            self.suspended_us = self.now_us

    def forget(self) -> None:
        """Drops what `suspend` kept."""
        self.suspended_us, self._shelved, self._undo = None, [], ()
        self.watches.clear()

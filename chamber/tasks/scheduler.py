"""The commands that the board has yet to carry out, and what its reports do to them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from chamber.hardware.board import CANCEL, HALT, Done, Edge, Entered, Input, Left, Report, TimedStep
from chamber.tasks.actions import Actions, Mark
from chamber.tasks.compiler import CompiledActions
from chamber.tasks.graph import Graph
from chamber.tasks.timeline import Timeline
from chamber.tasks.watches import Watches


@dataclass(slots=True, eq=False)
class PlannedStep:
    at_us: int
    actions: Actions
    then: Callable[[], None] | None = None
    of_task: bool = False
    """A task's step keeps the task's time, and a pause puts it off. Any other step keeps the
    log's time, and a pause drops it."""
    done_us: int | None = None
    compiled: CompiledActions = field(init=False)
    due_us: int = 0

    def is_done(self) -> bool:
        return self.done_us is not None


class Scheduler:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.steps: dict[int, PlannedStep] = {}
        self.watches = Watches(timeline)
        self.lanes: Watches | Graph = self.watches
        """Whichever has the board's lanes."""
        self._recorder = timeline.recorder
        self._begun = False
        self._suspended_us: int | None = None
        """Since when the task's commands have been off the board."""
        self._put_off: list[PlannedStep] = []
        self._undo: Actions = ()

    def add(self, step: PlannedStep) -> PlannedStep:
        """Nothing happens before time 0, where the log begins."""
        timeline = self.timeline
        step.compiled = timeline.compiler.compile(step.actions)
        step.due_us = max(0, step.at_us + timeline.paused_us * step.of_task)
        self.steps[number := timeline.next_number()] = step
        effect = step.compiled.effect
        timeline.send(number, TimedStep(number, step.due_us, effect), bool(effect.train))
        return step

    def take(self, report: Report) -> None:
        timeline, recorder, now_us = self.timeline, self._recorder, report.time_us
        if not self._begun and (now_us >= 0 or type(report) is Input):
            self._begun, now_us = True, max(0, now_us)
            timeline.begin_log()
        if now_us >= self.watches.next_note_us:
            self.watches.write_notes(now_us)
        if now_us >= recorder.outputs.due_us:
            recorder.follow_pulses(now_us)
        if now_us > timeline.now_us:
            timeline.now_us = now_us
        if type(report) is Edge:
            recorder.edge(now_us, report.input, report.on)
        elif type(report) is Left:
            timeline.moves[report.lane] += 1
            self.lanes.left(report)
        elif type(report) is Entered:
            self.lanes.entered(report)
        elif type(report) is Done:
            self._stepped(report)
        elif type(report) is Input:
            recorder.sink(timeline.now_us, *report[1:])

    def _stepped(self, report: Done) -> None:
        timeline, step = self.timeline, self.steps.pop(report.id)
        timeline.forget(report.id)
        timeline.log_if_late(step.due_us, command=report.id)
        flags = step.compiled.effect.flags
        if flags & CANCEL:
            self.watches.log_missed(timeline.now_us)
            self.watches.cancel(report.owed[0])
        self._recorder.record(timeline.now_us, step.compiled, report.refused)
        if flags & HALT:
            self._suspend(report.owed, timeline.now_us)
        step.done_us = timeline.task_us
        if step.then:
            step.then()

    def _suspend(self, owed: tuple[tuple[int, ...], ...], missed_before_us: int) -> None:
        """The board has halted. Keep the task's commands, as far as they had got."""
        timeline, was_running = self.timeline, self._suspended_us is None
        for number, step in self.steps.items():
            timeline.forget(number)
            if step.due_us < missed_before_us:
                timeline.log_missed(command=number)
        if was_running:
            self.lanes.log_missed(missed_before_us)
        self._put_off += [step for step in self.steps.values() if step.of_task]
        self.steps.clear()
        undo = self._recorder.halt(timeline.now_us)
        if was_running:
            self._suspended_us, self._undo = timeline.now_us, undo
            self.lanes.suspend(owed)

    def resume(self, at_us: int, first: Mark, then: Callable[[], None]) -> None:
        """Give the task's commands back to the board, later by the length of the pause."""
        assert self._suspended_us is not None
        stopped_us = self._suspended_us - self.timeline.paused_us
        self.timeline.paused_us += at_us - self._suspended_us
        undo = PlannedStep(stopped_us, (first, *self._undo), then, of_task=True)
        steps = [undo, *self._put_off]
        self._suspended_us, self._put_off, self._undo = None, [], ()
        for step in steps:
            step.at_us = max(step.at_us, stopped_us)
            self.add(step)
        self.lanes.resume(stopped_us)

    def abandon(self, still_paused: bool) -> None:
        """The board is lost, and the task's commands with it."""
        timeline = self.timeline
        if self._suspended_us is not None:
            timeline.paused_us += timeline.now_us - self._suspended_us
        self._suspend((), timeline.now_us + 1)
        self._recorder.cut_pulses(timeline.now_us)
        self.forget()
        if still_paused:
            self._suspended_us = timeline.now_us

    def forget(self) -> None:
        """Drop the task's commands that a halt has kept."""
        self._suspended_us, self._put_off, self._undo = None, [], ()
        self.watches.queue.clear()
        self.lanes = self.watches

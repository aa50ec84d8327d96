"""One session on one board, from its first row to its last. Running and replaying share this."""

import traceback
from collections.abc import Callable
from typing import NamedTuple

from chamber.errors import InputError
from chamber.events import Reason, Row, Sink, details
from chamber.hardware.board import HALT, Board, Clock, Edge, Input
from chamber.protocol.plan import Task, strength_of, trains_of
from chamber.record.header import Header, Segment
from chamber.session.caps import Caps
from chamber.session.limiter import TrainLimiter
from chamber.session.monitor import AlarmMonitor
from chamber.session.operator import OperatorControls
from chamber.session.state import BoardLost, SessionEnded, SessionState
from chamber.stimulation import Train
from chamber.tasks.actions import Flags, Mark, Stimulate
from chamber.tasks.box import Box
from chamber.tasks.compiler import ActionCompiler
from chamber.tasks.coroutine import run_interruptible
from chamber.tasks.recorder import Delivery, EventRecorder
from chamber.tasks.scheduler import PlannedStep, Scheduler
from chamber.tasks.timeline import Timeline
from chamber.units import MINUTE, MS, NEVER

LAST_STEP_LEAD_US = 10 * MS


class Ending(NamedTuple):
    reason: Reason
    time_us: int
    late: int
    faults: tuple[str, ...]
    error: str | None
    """The traceback, if the task raised an exception."""
    remarks: tuple[str, ...] = ()
    """What the task has to say of this run, such as the states that it never reached."""


class SessionRunner:
    def __init__(self, header: Header, board: Board, sink: Sink) -> None:
        settings, plans = header.settings, header.plans
        assert settings
        self._header, self._board = header, board
        self._limit_us = settings.limit_us or NEVER
        self._logs_last_set = settings.logs_last_set
        self._limiter = TrainLimiter(settings, strength_of(*plans) or settings.strength)
        self._caps = Caps(settings, trains_of(*plans))
        self.monitor = AlarmMonitor(sink, settings.alarms, settings.channels.inputs)
        needed = {"sync"}.union(*(plan.needed_channels for plan in plans))
        compiler = ActionCompiler(settings.channels, needed, settings.ttl, self._limit)
        self._recorder = EventRecorder(self.monitor.write, settings.channels, settings.debounce_us)
        self._recorder.outputs.rewards_left = settings.max_rewards or NEVER
        self.timeline = Timeline(
            board, compiler, self._recorder, self._caps.trains_allowed, settings.splits_watches
        )
        self.scheduler = Scheduler(self.timeline)
        self._tasks: list[Task] = []
        self._box = Box(self.scheduler, header.seed, self.monitor.follow)
        self.state = SessionState(self.scheduler, settings, self._box.random)
        self._operator = OperatorControls(
            self.state, self.scheduler, self._box, self._limiter, settings
        )
        self._error: str | None = None
        self._gave_up = False

    def _limit(self, wanted: Stimulate) -> Train:
        train = self._limiter.limit(wanted)
        self._caps.expect(train)
        return train

    async def _read_until(self, over: Callable[[], object]) -> None:
        """The one place where the board's reports are taken."""
        next_report, scheduler, timeline = self._board.next, self.scheduler, self.timeline
        deliveries, monitor = self._recorder.deliveries, self.monitor
        while not over():
            report = await next_report()
            scheduler.take(report)
            if type(report) is Edge:
                continue
            if type(report) is Clock:
                self._give_up_at_the_time_limit()
                continue
            if type(report) is Input:
                self._hear(report)
            while deliveries:
                self._count(deliveries.pop(0))
            if monitor.wants_pause:
                self._pause_for_a_still_lever()
            timeline.release()
            scheduler.lanes.release()

    def _give_up_at_the_time_limit(self) -> None:
        """A board that is lost cannot end the session. This goes by a row, so that it replays."""
        if self.timeline.now_us >= self._limit_us and self.state.lost and not self._gave_up:
            self._gave_up = True
            self._board.post("fault", details(cause="out_of_time"))

    def _hear(self, report: Input) -> None:
        values = Row(*report).values
        if report.event == "fault":
            self.state.fault(values.get("cause", ""))
        elif report.event == "recovered":
            self.state.recovered()
        elif report.event == "operator":
            self._operator.obey(values)

    def _count(self, delivery: Delivery) -> None:
        time_us, train, is_reward = delivery
        if is_reward:
            self.monitor.rewarded(time_us, self.timeline.last_inputs)
        pressed = self.monitor.take_press()
        cap = train and self._caps.count(time_us, train, pressed)
        if not self._recorder.outputs.rewards_left:
            self.state.end("complete", cut=False)
        elif train and cap == train.stimulus.cap:
            self.state.abort(cap)
        elif cap:
            self.state.rest(cap, time_us + MINUTE)

    def _pause_for_a_still_lever(self) -> None:
        self.monitor.wants_pause = False
        self.state.pause("lever_still")
        if self._header.origin == "simulated" and self._limit_us == NEVER:
            self._board.post("operator", details(action="stop", by="simulation"))  # none resumes

    async def run(self) -> Ending:
        """The board must have been started."""
        state = self.state
        try:
            state.begin()
            for segment in self._header.parts:
                if not (segment.merged or self._box.finishing):
                    await self._run_with_recovery(segment)
            reason = state.reason or ("stopped" if self._box.finishing else "complete")
        except SessionEnded as ended:
            reason = ended.reason
        self._cut_trial()
        for task in self._tasks:
            if self._logs_last_set:
                task.log_variables()
            task.close(self._box)
        reason = await self._let_the_dose_end(reason)
        self.timeline.log(Mark("session_end", "", details(reason=reason)))
        remarks = tuple(remark for task in self._tasks for remark in task.remarks())
        return Ending(
            reason,
            self.timeline.now_us,
            self.timeline.late,
            tuple(state.faults),
            self._error,
            remarks,
        )

    async def _run_with_recovery(self, segment: Segment) -> None:
        task, finished = segment.plan.start(segment.standing, segment.until_us), False
        self._tasks.append(task)
        self._begin_phase(segment)
        while True:
            try:
                await self._read_until(lambda: self.state.task_may_start)
                if not finished:
                    await self._run_task(task)
                    finished = True
                await self._clear_the_board()
                return
            except BoardLost:
                self._cut_trial()

    def _begin_phase(self, segment: Segment) -> None:
        limiter, before = self._limiter, self._limiter.strength
        self._operator.begin(segment.plan, self._tasks[-1])
        self.monitor.begin_phase(segment.plan, self.timeline.now_us)
        if planned := strength_of(segment.plan):
            limiter.begin_phase(planned)
            self.timeline.compiler.forget()
        if limiter.strength != before:
            self.timeline.log(limiter.row)

    async def _run_task(self, task: Task) -> None:
        try:
            await run_interruptible(task.run(self._box), self._box, self._read_until)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if not self._box.connected and self.state.reason:
                raise SessionEnded("fault" if self.state.lost else self.state.reason) from None
            self._error = str(error) if isinstance(error, InputError) else traceback.format_exc()
            self.timeline.log(Mark("task_error", "", details(type=type(error).__name__)))
            self.state.end("fault")
            await self._read_until(lambda: False)

    async def _clear_the_board(self) -> None:
        """Take off the board whatever a task that has returned left on it."""
        scheduler = self.scheduler
        steps = any(step.of_task for step in scheduler.steps.values()) or self._operator.is_giving
        switched = self._recorder.outputs.switched_on | self._recorder.outputs.switched_flash
        if steps or scheduler.watches.queue or switched or self.timeline.now_us < 0:
            halt = scheduler.add(PlannedStep(self._box.soon_us, (Flags(HALT),), of_task=True))
            await self._read_until(halt.is_done)
            self.state.cleared()

    def _cut_trial(self) -> None:
        for channel in [*self._recorder.open_trials]:
            self.timeline.log(Mark("trial_end", channel, details(complete=0)))

    async def _let_the_dose_end(self, reason: Reason) -> Reason:
        """The session stays with a dose, so that the log can say if something cuts it."""
        scheduler, recorder = self.scheduler, self._recorder
        while self.timeline.now_us < recorder.pulses_end_us:
            self.state.settle(reason)
            at_us = max(recorder.pulses_end_us, self.timeline.now_us + LAST_STEP_LEAD_US)
            try:
                await self._read_until(scheduler.add(PlannedStep(at_us, ())).is_done)
            except SessionEnded as ended:
                reason = ended.reason
        return reason

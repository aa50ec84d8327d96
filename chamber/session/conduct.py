"""One session on one board, from its first row to its last. Running and replaying share this."""

import traceback
import types
from collections.abc import Coroutine, Generator
from contextlib import closing
from typing import Any, NamedTuple, Protocol

from chamber.events import Reason, Row, Sink, details
from chamber.hardware.board import Board, Input
from chamber.protocol.plan import Concurrent, Part, Series, Triads, channels_of, trains_of
from chamber.record.header import Header
from chamber.session.caps import Caps
from chamber.session.guard import Guard
from chamber.session.operator import Operator
from chamber.session.supervisor import Cut, Over, Supervisor
from chamber.session.watchman import Watchman
from chamber.stimulation import Train
from chamber.tasks.actions import Mark
from chamber.tasks.agenda import Agenda
from chamber.tasks.box import Box
from chamber.tasks.concurrent import ConcurrentTask
from chamber.tasks.ledger import Ledger
from chamber.tasks.script import ScriptTask
from chamber.tasks.sequences import SeriesTask, TriadTask


class Task(Protocol):
    async def run(self, box: Box) -> None: ...


class Ending(NamedTuple):
    reason: Reason
    time_us: int
    late: int
    faults: tuple[str, ...]
    error: str | None
    """The traceback, if the task raised an exception."""


def _task(part: Part) -> Task:
    if isinstance(part.plan, Triads):
        return TriadTask(part.plan, part)
    if isinstance(part.plan, Series):
        return SeriesTask(part.plan, part)
    return ConcurrentTask(part.plan) if isinstance(part.plan, Concurrent) else ScriptTask(part.plan)


@types.coroutine
def _leashed(work: Coroutine[Any, Any, None], agenda: Agenda) -> Generator[Any, None, None]:
    """As `await work`, but a task that catches its interruption gets only to its next `await`."""
    with closing(work):
        for awaited in work.__await__():
            if agenda.interruption:
                break
            yield awaited
    if agenda.interruption:
        raise agenda.interruption


class Conductor:
    def __init__(self, header: Header, board: Board, sink: Sink) -> None:
        settings = header.settings
        assert settings
        self._parts = header.parts
        channels = {name for part in header.parts for name in channels_of(part.plan)} | {"sync"}
        self._guard = guard = Guard(settings)
        self.watchman = Watchman(sink, settings.alarms)
        ledger = Ledger(self.watchman.write, self._vet, channels, settings.ttl)
        self.agenda = Agenda(board, ledger)
        self._box = Box(self.agenda, header.seed)
        self.supervisor = Supervisor(self.agenda, self._box, settings)
        self._operator = Operator(self.supervisor, self.agenda, self._box, guard, settings)
        planned = trains_of(*(part.plan for part in header.parts))
        self._caps = Caps(self.supervisor, settings, planned)
        ledger.on_train = self._caps.count
        self.agenda.on_input = self._hear
        self._error: str | None = None

    def _vet(self, wanted: Train) -> Train:
        train = self._guard.vet(wanted)
        self._caps.expect(wanted)
        return train

    def _hear(self, report: Input) -> None:
        values = Row(*report).values
        if report.event == "fault":
            self.supervisor.fault(values.get("cause", ""))
        elif report.event == "recovered":
            self.supervisor.recovered()
        elif report.event == "operator":
            self._operator.obey(values)

    async def run(self) -> Ending:
        """The board must have been started."""
        agenda, supervisor = self.agenda, self.supervisor
        reason: Reason = "complete"
        try:
            supervisor.begin()
            for part in self._parts:
                if not (part.merged or self._box.finishing):
                    self._operator.plan = part.plan
                    await self._see_through(_task(part))
            if supervisor.ending or self._box.finishing:
                reason = supervisor.ending or "stopped"
        except Over as over:
            reason = over.reason
        supervisor.cut_trial()
        agenda.log(Mark("session_end", "", details(reason=reason)))
        return Ending(reason, agenda.now_us, agenda.late, tuple(supervisor.faults), self._error)

    async def _see_through(self, task: Task) -> None:
        supervisor, finished = self.supervisor, False
        while True:
            try:
                await supervisor.recover()
                if not finished:
                    await self._guarded(task)
                    finished = True
                await supervisor.clear()
                return
            except Cut:
                self.agenda.interruption = None
                supervisor.cut_trial()

    async def _guarded(self, task: Task) -> None:
        try:
            await _leashed(task.run(self._box), self.agenda)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if isinstance(over := self.agenda.interruption, Over):
                raise over from None
            self._error = traceback.format_exc()
            self.agenda.log(Mark("task_error", "", details(type=type(error).__name__)))
            self.supervisor.end("fault")
            await self.agenda.pump(lambda: False)

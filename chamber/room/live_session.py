"""One rat's live session, on a thread of its own so that no box can delay another."""

import asyncio
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Literal, NamedTuple

from chamber.config.pins import CHIPS
from chamber.errors import Fault, InputError
from chamber.events import EDGES, Row, Sink, details
from chamber.hardware.arduino.connection import PortCache
from chamber.hardware.board import Board
from chamber.protocol.plan import trains_of
from chamber.record.archive import Archive
from chamber.record.header import check_name
from chamber.record.log import LiveLog
from chamber.record.settings import Settings
from chamber.rig.apparatus import make_board, ports_of
from chamber.rig.clock import clock_factor
from chamber.room.alarms import alarm_text, is_notice
from chamber.room.claims import claim
from chamber.room.live_stats import LiveStats
from chamber.room.prompts import Prompts, StandIn
from chamber.room.requests import SessionRequest
from chamber.session.session import Result, Session
from chamber.sim.catalogue import load_rat
from chamber.sim.dosing import begin_day
from chamber.sim.virtual import PacedBoard
from chamber.study.prepare import weighed
from chamber.study.previous import Doubt, Previous
from chamber.units import MINUTE

NotificationKind = Literal["row", "figures", "message", "alarm", "end"]
_FREQUENT = {*EDGES, "lever_out", "lever_in", "output"}
"""These rows bring no notification."""


def reason(error: BaseException) -> str:
    """Return a one-line description of an error."""
    if isinstance(error, Fault | InputError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"


class Notification(NamedTuple):
    live: "LiveSession"
    kind: NotificationKind
    text: str = ""
    row: Row | None = None


class LiveSession:
    """A session that locks its box and its subject until it ends or `release` is called.

    Every method is safe from any thread, and none waits for the board or the disk.
    """

    def __init__(
        self,
        request: SessionRequest,
        seed: int,
        archive: Archive,
        notify: Callable[[Notification], None],
        ports: PortCache,
    ) -> None:
        self.request = request
        self.state: Literal["ready", "connecting", "running", "ended"] = "ready"
        self.dial_confirmed = False
        self.attended = True
        """Someone can answer its prompts."""
        self.result: Result | None = None
        self.problem: str | None = None
        """Why it ended with no result."""
        self.settled: list[Doubt] = []
        """What the operator has confirmed, or has been told."""
        self._data, self._notify, self._ports = archive.data, notify, ports
        self._session: Session | None = None
        self._stopped_by: str | None = None
        self._restorations = 0
        self._stand_in: StandIn | None = None
        self._dosing: Sink | None = None
        self._figures_due_us = MINUTE
        self._stats_failed = False
        self._claims = claim(request.rig_file, request.subject_id, archive.data)
        try:
            rig = request.rig_file.rig
            self.header = request.draft(seed, archive)
            self.previous = Previous(archive, self.header)
            self._rested_s = time.monotonic() + self.previous.rest_left_s()
            if request.weight_g:
                self.header = weighed(self.header, request.weight_g)
            check_name(self.header)
            self._simulated = self._simulated_board() if rig.board == "simulated" else None
        except BaseException:
            self.release()
            raise
        self.trains = trains_of(*self.header.plans)
        self.stats = LiveStats(self.header)

    def _simulated_board(self) -> Board:
        file, header = self.request.rig_file, self.header
        name = file.rig.rat or header.parts[0].plan.default_rat
        rat, described = load_rat(name, file.path.parent, file.where("rat"))
        rat.meet(self.settings.channels)
        self._dosing = begin_day(rat, header.subject_id, self.drug, header.seed, header.injects)
        rat.enter(header.seed)
        self.header = header.with_rat(described)
        return PacedBoard(rat, file.rig.debounce_us, file.rig.speed)

    @property
    def settings(self) -> Settings:
        assert self.header.settings
        return self.header.settings

    def weigh(self, weight_g: float | None) -> None:
        """Before the start. Raise InputError if the task cannot run with this weight, or none."""
        self.header = weighed(self.header, weight_g)
        self.request = replace(self.request, weight_g=weight_g)
        self.stats = LiveStats(self.header)

    @property
    def weight_doubt(self) -> Doubt | None:
        return self.previous.weight_doubt(self.request.weight_g)

    @property
    def changes_text(self) -> str:
        changes = ", ".join(map(str, self.previous.changes))
        return changes and f"changed since its last session: {changes}"

    @property
    def rest_left_s(self) -> int:
        """Until the animal may begin."""
        return max(0, ceil(self._rested_s - time.monotonic()))

    @property
    def drug(self) -> str:
        return str(self.header.extras.get("drug", ""))

    @property
    def needs_dial(self) -> bool:
        """Whether the operator must confirm the stimulator's dial before the start."""
        return self.settings.dial and self.header.origin == "real"

    @property
    def dial_may_turn(self) -> bool:
        """Whether it is paused until the operator resumes. A cap's pause ends by itself."""
        runner = self._session.runner if self._session else None
        return bool(runner and runner.state.waits_for_operator)

    @property
    def current_text(self) -> str:
        """The current or the power. Empty if the session has no trains."""
        return self.settings.stimulus.words(self.stats.strength) if self.trains else ""

    @property
    def prompts(self) -> Prompts:
        """Those that wait for the operator."""
        return self.stats.prompts if self.state == "running" and self.attended else {}

    @property
    def now_us(self) -> int:
        return self._session.now_us if self._session else 0

    @property
    def failed(self) -> bool:
        return bool(self.problem or (self.result and self.result.failed))

    @property
    def ending(self) -> Notification:
        stopped = not (self.result or self.problem)
        return Notification(self, "end", "was stopped before it began" * stopped)

    def notify(self, kind: NotificationKind, text: str = "", row: Row | None = None) -> None:
        self._notify(Notification(self, kind, text, row))

    def release(self) -> None:
        self._claims.close()

    def fail(self, problem: str) -> None:
        """Mark the session as failed, instead of starting it."""
        self.problem, self.state = problem, "ended"
        self.release()

    def start(self) -> None:
        if self.needs_dial and not self.dial_confirmed:
            raise InputError(f"{self.request.box}: the dial has not been confirmed")
        for doubt in *self.previous.doubts, self.weight_doubt:
            if doubt and doubt.value and doubt not in self.settled:
                raise InputError(f"{doubt.text} This has not been confirmed")
        weighed(self.header, self.request.weight_g)  # raises if it needs a weight, and has none
        self.state = "connecting"
        try:
            threading.Thread(target=self._thread_main, name=self.request.box).start()
        except RuntimeError as error:
            self._end(f"{self.request.box}: {error}")

    def _thread_main(self) -> None:
        problem = None
        try:
            self.result = asyncio.run(self._run())
        except (Fault, InputError, OSError) as error:
            problem = str(error)
        except BaseException:
            problem = traceback.format_exc()
        self._end(problem)

    def _end(self, problem: str | None) -> None:
        self.problem = problem
        try:
            self.release()
            if problem:
                self.notify("alarm", problem)
            # These files were restored after the log's last row.
            for row in self.result.restored[self._restorations :] if self.result else ():
                self.notify("alarm", alarm_text(row.values["cause"]))
            self._notify(self.ending)
        finally:
            self.state = "ended"

    @property
    def port(self) -> str | None:
        """The port where its board was last found."""
        rig = self.request.rig_file.rig
        if rig.board not in CHIPS:
            return None
        return self._ports.port_of(rig.name, ports_of(rig).candidates())

    def board(self, factor: float = 1) -> Board:
        rig = self.request.rig_file.rig
        return self._simulated or make_board(rig, self.settings, factor, port_cache=self._ports)

    async def try_board(self) -> None:
        board = self.board()
        await board.connect()
        await board.close()

    async def _connect(self) -> Session:
        request, rig = self.request, self.request.rig_file.rig
        ports = ports_of(rig.model_copy(update={"port": self.port or rig.port}))
        fitted = rig if self._simulated else rig.fitted(self.settings.channels)  # no pin may float
        rig_file = replace(request.rig_file, rig=fitted)
        factor = await clock_factor(rig_file, partial(self.notify, "message"), ports)
        if left_s := self.rest_left_s:
            if rig.stimulator.own_port:  # a crash leaves it armed, and a Firmata board's outputs on
                await self.try_board()
            self.notify("message", f"rests for {left_s} s, until its last train is a minute old")
            await asyncio.sleep(self._rested_s - time.monotonic())
        extras = {**self.header.extras, "clock_factor": factor}
        if self.settled:
            extras["questioned"] = [doubt.text for doubt in self.settled]
        header = replace(self.header, extras=extras)
        board = self.board(factor)
        if self.needs_dial:
            board.post("dial", details(**self.settings.stimulus.keyed(self.settings.strength)))
        if request.weight_g or request.note:
            board.post("note", details(weight_g=request.weight_g, text=request.note or None))
        session = Session(header, board, self._data, LiveLog, live=True, observer=self._dosing)
        await session.connect()
        return session

    async def _run(self) -> Result | None:
        connecting = asyncio.create_task(self._connect())
        while not (await asyncio.wait([connecting], timeout=0.1))[0]:
            if self._stopped_by and not connecting.cancelling():
                connecting.cancel()
        if connecting.cancelled():
            return None
        self._session = session = connecting.result()
        if not self.attended and self.header.origin != "real":
            self._stand_in = StandIn(session.board, self.drug)
        self.state = "running"
        if self._stopped_by:
            session.stop(self._stopped_by)
        return await session.run(self._observe)

    def _observe(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if self._stand_in:
            self._stand_in.write(time_us, event, channel, detail)
        row = Row(time_us, event, channel, detail)
        try:
            self.stats.write(*row)
            if time_us >= self._figures_due_us:
                self._give_figures(row)
        except Exception as error:
            if not self._stats_failed:
                self._stats_failed = True
                self.notify("message", f"the displayed values may be wrong: {reason(error)}")
        self._restorations += event == "log_restored"
        if event in ("alarm", "fault", "task_error", "log_restored"):
            cause = row.values.get("cause", event)
            kind: NotificationKind = "message" if is_notice(cause, channel) else "alarm"
            self.notify(kind, alarm_text(cause, channel), row)
        elif event not in _FREQUENT:
            self.notify("row", row=row)

    def _give_figures(self, row: Row) -> None:
        """Once a minute, for the plain lines."""
        self._figures_due_us, task = (row.time_us // MINUTE + 1) * MINUTE, self.stats.task
        doses = (f"{output} {given.total}" for output, given in self.stats.doses.given.items())
        if task and (figures := [*task.summary, *task.counts, *doses]):
            self.notify("figures", f"so far: {', '.join(figures)}", Row(row.time_us, ""))

    def post(self, event: str, **values: object) -> None:
        """Give the running session an input row."""
        if not self._session or self.state != "running":
            why = "no session is running" if self.state == "ended" else "the session has not begun"
            raise InputError(f"{self.request.box}: {why}")
        self._session.board.post(event, details(**values))

    def stop(self, by: str) -> None:
        self._stopped_by = by
        if self._session:
            self._session.stop(by)

"""A session with its folder: connect, store, conduct, make safe, close."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from chamber.errors import Fault
from chamber.events import EVENTS, Row, Sink, details, tee
from chamber.hardware.board import LEAD_US, Board
from chamber.record import folder
from chamber.record.header import Header, check_name, storable
from chamber.record.log import WALL_TIME_EVERY_S, Log
from chamber.record.seal import write_seal
from chamber.session.runner import Ending, SessionRunner
from chamber.units import SECOND

LogMaker = Callable[[Path, Callable[[], None], Callable[[str], None]], Log]


@dataclass(frozen=True)
class Result:
    folder: Path
    ending: Ending
    safe: bool
    """The board confirmed the safe state."""
    log_problem: str | None
    header: Header = field(repr=False)  # it is long, and asyncio.run takes the result's repr
    restored: tuple[Row, ...]
    """Each time that another program disturbed the folder, even after the last row."""
    spare: Path | None
    """Where the whole session is, if `folder` would not take it."""

    @property
    def stored_in(self) -> Path:
        return self.spare or self.folder

    @property
    def failed(self) -> bool:
        return self.ending.reason == "fault" or not self.safe or bool(self.log_problem)


class Session:
    def __init__(
        self,
        header: Header,
        board: Board,
        data: Path,
        make_log: LogMaker,
        live: bool = False,
        observer: Sink | None = None,
    ) -> None:
        check_name(header)
        self.header, self.board = header, board
        self.runner: SessionRunner | None = None
        self._data, self._make_log, self._live = data, make_log, live
        self._observer = observer
        self._connected = self._over = False
        self._restored: list[Row] = []

    @property
    def now_us(self) -> int:
        return max(0, self.runner.timeline.now_us) if self.runner else 0

    def stop(self, by: str) -> None:
        """Safe from any thread, and from a signal handler."""
        self.board.post("operator", details(action="stop", by=by))

    async def connect(self) -> None:
        if not self._connected:
            self.header = replace(self.header, firmware=await self.board.connect())
            self._connected = True

    def _open(self) -> tuple[Path, Log]:
        self.header = storable(self.header.begun_at(datetime.now().astimezone()))
        try:
            made = folder.create(self._data, self.header)
            return made, self._make_log(made / EVENTS, self._cannot_store, self._was_restored)
        except OSError as error:
            raise Fault(f"{error.filename or self._data}: cannot store: {error.strerror}") from None

    def _close(self, log: Log, made: Path) -> None:
        log.close()
        if not log.problem:
            with suppress(OSError):  # a session with no seal is whole all the same
                write_seal(made, self.header.subject_id)

    def _cannot_store(self) -> None:
        if not self._over:
            self.board.post("fault", details(cause="log"))

    def _was_restored(self, detail: str) -> None:
        self._restored.append(Row(self.now_us, "log_restored", "", detail))
        if not self._over:
            self.board.post("log_restored", detail)

    async def _log_wall_time(self) -> None:
        """Also whenever an alarm may be due, since it takes a row to bring one out."""
        await asyncio.sleep(2 * LEAD_US / SECOND)
        for second in count():
            alarm_due = self.runner and self.runner.monitor.due_us <= self.now_us
            if alarm_due or second % WALL_TIME_EVERY_S == 0:
                utc = datetime.now(UTC).isoformat(timespec="milliseconds")
                self.board.post("clock", details(utc=utc))
            await asyncio.sleep(1)

    async def run(self, observer: Sink | None = None) -> Result:
        log, timekeeper = None, None
        try:
            await self.connect()
            made, log = await asyncio.to_thread(self._open)
            await self.board.start()
            timekeeper = asyncio.create_task(self._log_wall_time()) if self._live else None
            sink = tee(tee(log.write, self._observer), observer)
            self.runner = SessionRunner(self.header, self.board, sink)
            ending = await self.runner.run()
        finally:
            self._over = True
            if timekeeper:
                timekeeper.cancel()
            try:
                safe = await self.board.close()
            finally:
                if log:
                    await asyncio.to_thread(self._close, log, made)
        return Result(made, ending, safe, log.problem, self.header, (*self._restored,), log.spare)

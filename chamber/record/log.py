"""Writing events.tsv."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from chamber.events import COLUMNS, line, time_text
from chamber.record.folder import sync_names
from chamber.record.keeper import Keeper

HEADING = "\t".join(COLUMNS) + "\n"
SYNC_S = 0.5
STALL_S = 10.0
LOOK_S = 0.2
"""How often a live log looks at its folder, when no row comes."""
BUFFER_ROWS = 2000
WALL_TIME_EVERY_S = 300
"""A live log has a `clock` row about so often."""


class Log(ABC):
    """Stores rows, and stores them again if another program moves, changes or deletes them.

    That calls `on_restored` with the detail of a row. What cannot be mended calls `on_problem`.
    """

    def __init__(
        self,
        path: Path,
        on_problem: Callable[[], None],
        on_restored: Callable[[str], None] = lambda detail: None,
    ) -> None:
        self.problem: str | None = None
        """Why events cannot be stored."""
        self.spare: Path | None = None
        """Where the session was stored instead, if its own folder could not be written."""
        self._on_problem = on_problem
        self._keeper = Keeper(path, on_restored)
        self._keeper.text.add(HEADING)
        self._swapping = threading.Lock()
        self._unsynced = False
        self._begin(path)

    @abstractmethod
    def _begin(self, path: Path) -> None: ...

    @abstractmethod
    def write(self, time_us: int, event: str, channel: str, detail: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def _fail(self, problem: str) -> None:
        if not self.problem:
            self.problem = problem
            self._on_problem()

    def _mend(self, thorough: bool) -> None:
        """Try for a while, since the other program may be in the middle of its work."""
        for tries_left in reversed(range(1 if self.problem else 10)):
            try:
                if cause := self._keeper.cause(thorough):
                    with self._swapping:
                        self._keeper.restore(cause)
                return
            except OSError:
                if not tries_left:
                    raise
                time.sleep(LOOK_S)

    def _store(self, rows: list[str], last: bool = False) -> None:
        """Write rows. Any that fail are tried again with the next row, so the log has no gaps."""
        keeper = self._keeper
        keeper.text.add("".join(rows))
        try:
            self._mend(thorough=last)
            while keeper.stored < len(keeper.text):
                keeper.wrote(os.write(keeper.file.fileno(), keeper.text.read(keeper.stored)))
                self._unsynced = True
            if last:
                keeper.retire_copies()
        except OSError as error:
            self._fail(error.strerror or str(error))
            if last:
                with suppress(OSError):
                    self.spare = keeper.spare_copy()


class BufferedLog(Log):
    """For virtual time, where a session can simply be run again."""

    def _begin(self, path: Path) -> None:
        self._rows: list[str] = []
        self._time_us, self._time = 0, time_text(0)

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if time_us != self._time_us:  # most rows have the time of the row before
            self._time_us, self._time = time_us, time_text(time_us)
            if len(self._rows) >= BUFFER_ROWS:
                self._store(self._rows)
                self._rows.clear()
        self._rows.append(f"{self._time}\t{event}\t{channel}\t{detail}\n")

    def close(self) -> None:
        self._store(self._rows, last=True)
        try:
            self._keeper.close()
        except OSError as error:
            self._fail(error.strerror or str(error))


class LiveLog(Log):
    """Each row goes to the system at once and to the disk within a second, from other threads, so
    that a slow disk cannot make a command late. One that fails or stalls calls `on_problem`."""

    def _begin(self, path: Path) -> None:
        sync_names(path.parent)
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._busy_since: dict[str, float] = {}
        self._written, self._closed = threading.Event(), threading.Event()
        for work in (self._write_all, self._sync_all, self._look_for_stalls):
            threading.Thread(target=work, daemon=True).start()

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        self._lines.put(line(time_us, event, channel, detail))

    def _attempt(self, name: str, work: Callable[[], object]) -> None:
        self._busy_since[name] = time.monotonic()
        try:
            work()
        except OSError as error:
            self._fail(error.strerror or str(error))
        del self._busy_since[name]

    def _write_all(self) -> None:
        last = False
        while not last:
            rows: list[str] = []
            with suppress(Empty):
                while (text := self._lines.get(not rows, LOOK_S)) is not None:
                    rows.append(text)
                last = True
            self._attempt("write", partial(self._store, rows, last))
        self._written.set()

    def _sync(self) -> None:
        with self._swapping:
            if not self._keeper.file.closed:
                os.fsync(self._keeper.file.fileno())

    def _sync_all(self) -> None:
        last = False
        while not last:
            last = self._written.wait(SYNC_S)
            if self._unsynced:
                self._unsynced = False
                self._attempt("sync", self._sync)
        self._attempt("close", self._keeper.close)
        self._closed.set()

    def _look_for_stalls(self) -> None:
        """Watch for a stalled disk. Count ticks, not seconds, so that a frozen computer is not
        mistaken for a slow disk."""
        stuck, ticks = dict[str, float](), 0
        while not self._closed.wait(STALL_S / 10):
            busy = dict(self._busy_since)
            ticks = ticks + 1 if busy.items() & stuck.items() else 0
            stuck = busy
            if ticks >= 9:
                self._fail(f"the disk has not answered for {STALL_S:g} s")

    def close(self) -> None:
        self._lines.put(None)
        if not self._closed.wait(3 * STALL_S):
            self.problem = self.problem or "the disk did not take the last rows"

"""Writing events.tsv."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from chamber.events import COLUMNS, line
from chamber.record.folder import sync_names

HEADING = "\t".join(COLUMNS) + "\n"
SYNC_S = 0.5
STALL_S = 10.0


class Log(Protocol):
    problem: str | None
    """Why events cannot be stored."""

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None: ...

    def close(self) -> None: ...


class BufferedLog:
    """For virtual time, where a session can simply be run again."""

    def __init__(self, path: Path, on_problem: Callable[[], None]) -> None:
        self.problem: str | None = None
        self._on_problem = on_problem
        self._file = path.open("x", encoding="utf-8", newline="\n")
        self._file.write(HEADING)

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        try:
            self._file.write(line(time_us, event, channel, detail))
        except OSError as error:
            if not self.problem:
                self.problem = error.strerror
                self._on_problem()

    def close(self) -> None:
        try:
            self._file.close()
        except OSError as error:
            self.problem = error.strerror


class LiveLog:
    """Each row goes to the system at once and to the disk within a second, from other threads, so
    that a slow disk cannot make a command late. One that fails or stalls calls `on_problem`."""

    def __init__(self, path: Path, on_problem: Callable[[], None]) -> None:
        self.problem: str | None = None
        self._on_problem = on_problem
        self._file = path.open("xb", buffering=0)
        sync_names(path.parent)
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._lines.put(HEADING)
        self._unsynced = False
        self._busy_since: dict[str, float] = {}
        self._written, self._closed = threading.Event(), threading.Event()
        for work in (self._write_all, self._sync_all, self._look_for_stalls):
            threading.Thread(target=work, daemon=True).start()

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        self._lines.put(line(time_us, event, channel, detail))

    def _fail(self, problem: str | None) -> None:
        if not self.problem:
            self.problem = problem
            self._on_problem()

    def _attempt(self, name: str, work: Callable[[], object]) -> None:
        self._busy_since[name] = time.monotonic()
        try:
            work()
        except OSError as error:
            self._fail(error.strerror or str(error))
        del self._busy_since[name]

    def _write_all(self) -> None:
        """What could not be written is tried again with the next row, so the log has no holes."""
        waiting, more = bytearray(), True

        def drain() -> None:
            while waiting:
                del waiting[: os.write(self._file.fileno(), waiting)]
                self._unsynced = True

        while more:
            text = self._lines.get()
            try:
                while text is not None:
                    waiting += text.encode()
                    text = self._lines.get_nowait()
                more = False
            except Empty:
                pass
            self._attempt("write", drain)
        self._written.set()

    def _sync_all(self) -> None:
        last = False
        while not last:
            last = self._written.wait(SYNC_S)
            if self._unsynced:
                self._unsynced = False
                self._attempt("sync", lambda: os.fsync(self._file.fileno()))
        self._attempt("close", self._file.close)
        self._closed.set()

    def _look_for_stalls(self) -> None:
        """Counts its own ticks, so that a computer that was frozen is not taken for a slow disk."""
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

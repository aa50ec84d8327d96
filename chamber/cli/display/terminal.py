"""A terminal that may be closed at any moment."""

import contextlib
import io
import os
import sys
from collections.abc import Callable
from typing import Self

STDOUT, STDERR = 1, 2


class Terminal(io.TextIOBase):
    """Stands in for `sys.__stderr__`, on which textual draws, and passes that to standard output.

    One failed write would kill textual's writing thread, and the rest would wait on it for ever.
    """

    def __init__(self, stop: Callable[[str], None]) -> None:
        self._stop = stop
        self._screen, self._stderr = sys.stdout, sys.__stderr__
        self._streams = [n for n in (STDOUT, STDERR) if os.isatty(n)]

    def __enter__(self) -> Self:
        sys.__stderr__ = self  # type: ignore[misc, assignment]
        return self

    def __exit__(self, *_: object) -> None:
        sys.__stderr__ = self._stderr  # type: ignore[misc]
        self.check()

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._screen.write(text)
            self._screen.flush()
        return len(text)

    def check(self) -> None:
        """Once it has been closed, stops the room and lets whatever is still printed vanish."""
        if self._streams and not os.isatty(STDOUT):
            self._stop("SIGHUP")
            nowhere = os.open(os.devnull, os.O_WRONLY)
            while self._streams:
                os.dup2(nowhere, self._streams.pop())
            os.close(nowhere)

"""Printing to the terminal, stop signals, and exit statuses."""

import contextlib
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

from chamber.errors import DamageWarning, Fault, InputError, RecordWarning
from chamber.progress import doing, make_room, shown_on

if TYPE_CHECKING:
    from rich.console import Console

    from chamber.cli.layout import TableText


def is_terminal(stream: TextIO) -> bool:
    if sys.platform == "win32":
        from chamber.cli.windows import is_other_device

        if is_other_device(stream):
            return False
    return stream.isatty()


@cache
def console() -> "Console":
    """Return the shared console. It never reads users' text as markup."""
    from rich.console import Console

    width = None if is_terminal(sys.stdout) else 160
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def say(text: str = "", style: str | None = None) -> None:
    make_room()
    if style:
        console().print(_printable(text), style=style, soft_wrap=True)
    else:
        print(_printable(text), flush=True)


def complain(text: str) -> None:
    make_room()
    print(_printable(text), file=sys.stderr)


@contextlib.contextmanager
def progress(first: str, every_s: float = 5) -> Iterator[Callable[[str], None]]:
    """Give a function that says what is being done: on the line for progress, or with no
    terminal, in a line now and then."""
    said_s = time.monotonic()

    def tell(text: str) -> None:
        nonlocal said_s
        if is_terminal(sys.stderr):
            job.text = _printable(text)
        elif time.monotonic() - said_s >= every_s:
            complain(f"{text}...")
            said_s = time.monotonic()

    with doing(first) as job:
        yield tell


class _SafeStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            with contextlib.suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        """Do nothing: every write is flushed."""


@contextlib.contextmanager
def ignore_closed_output() -> Iterator[None]:
    """Keep a closed pipe or terminal from ending a session or changing the exit status."""
    out, errors = (cast(TextIO, _SafeStream(stream)) for stream in (sys.stdout, sys.stderr))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        yield


def _columns(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> list[tuple[str, ...]]:
    cells = (["" if cell is None else _printable(str(cell)) for cell in row] for row in rows)
    return list(zip(headings, *cells, strict=True))


def _print(table: "TableText") -> None:
    say(table.heading, "bold")
    print(("-" if console().options.ascii_only else "─") * min(table.width, console().width))
    for row in table.rows:
        print(_printable(row))


def show(headings: Iterable[str], rows: Iterable[Iterable[object]], title: str = "") -> None:
    from chamber.cli.layout import fitted

    if title:
        say(f"\n{title}", "bold")
    for index, part in enumerate(fitted(_columns(headings, rows), console().width)):
        if index:
            say()
        _print(part)


def show_with_remarks(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table. If its last column does not fit, print that text under each row."""
    from rich.padding import Padding

    from chamber.cli.layout import fitted, full_width

    columns = _columns(headings, rows)
    *others, (label, *remarks) = columns
    if full_width(columns) <= console().width:
        _print(*fitted(columns, console().width))
        return
    (table,) = fitted(others, full_width(others))
    _print(table._replace(rows=[]))
    for line, remark in zip(table.rows, remarks, strict=True):
        say(line)
        if remark:
            console().print(Padding(f"{label}: {remark}", (0, 0, 0, 4), expand=False))


@contextlib.contextmanager
def stop_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, a kill signal, a closed terminal, a logoff or a shutdown."""
    names = [n for n in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, n)]
    # Under nohup, a closed terminal must be ignored.
    names = [n for n in names if n != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN]
    before = {
        number: signal.signal(number, lambda caught, _: stop(signal.Signals(caught).name))
        for number in (getattr(signal, name) for name in names)
    }
    try:
        if sys.platform == "win32":
            from chamber.cli.windows import stop_events

            with stop_events(stop):
                yield
        else:
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _showing_record_warnings() -> Iterator[None]:
    """Show each once, as a plain line. If a session was damaged, turn status 0 into 1."""
    shown: dict[str, type[Warning]] = {}
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, RecordWarning):
            show_other(message, category, *where, **more)
        elif str(message) not in shown:
            shown[str(message)] = category
            complain(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", RecordWarning)
        warnings.showwarning = show
        try:
            yield
        except SystemExit as ending:
            raise SystemExit(ending.code or int(DamageWarning in shown.values())) from None


def _keep_every_character(stream: TextIO) -> None:
    """A file or a pipe gets the same UTF-8 on every system. What a terminal cannot show is
    written as its code."""
    if hasattr(stream, "reconfigure"):
        redirected = {} if is_terminal(stream) else {"encoding": "utf-8", "newline": "\n"}
        stream.reconfigure(errors="backslashreplace", **redirected)


def run(app: Callable[[], object]) -> None:
    """Run a command. Exit with status 2 for bad input, and 1 for a fault."""
    for stream in (sys.stdout, sys.stderr):
        _keep_every_character(stream)
    try:
        with (
            _showing_record_warnings(),
            shown_on(sys.stderr if is_terminal(sys.stderr) else None),
        ):
            app()
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except Fault as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)

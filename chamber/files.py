"""Finding the file that a user names, and writing files whole or not at all."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from chamber.errors import Fault


def yaml_file(path: Path) -> Path:
    """`chamber new subject R1` writes R1.yaml, so R1 names that file. Typer passes None
    for an option that was left out."""
    if path and not os.path.isfile(path) and os.path.isfile(whole := f"{path}.yaml"):  # noqa: PTH113
        return Path(whole)
    return path


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.{ending}")


@contextmanager
def replacing(path: Path, ending: str = "") -> Iterator[Path]:
    """Yield a temporary path that then replaces this one. Some writers need a certain `ending`."""
    partial = _hidden(path, f"partial{ending}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)  # the user knows nothing of the other
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Report an error of the system as a failure to write this one of several files."""
    try:
        yield
    except OSError as error:
        raise Fault(
            f"{path}: cannot be written: {(error.strerror or str(error)).rstrip('.')}. If another "
            "program has it open, close it there, or choose another --out. "
            "Nothing has been changed."
        ) from None


@contextmanager
def replacing_all(
    paths: Sequence[Path], ending: str = "", deleting: Sequence[Path] = ()
) -> Iterator[list[Path]]:
    """Like `replacing`, but change all these files or none.

    Each old file is moved aside first. A lock refuses that too, and a move can be undone.
    """
    partials = {path: _hidden(path, f"partial{ending}") for path in paths}
    old = {path: _hidden(path, "old") for path in (*deleting, *paths)}
    with ExitStack() as undo:
        for partial in partials.values():
            undo.callback(_discard, partial)
        yield list(partials.values())
        for path, aside in old.items():
            with naming(path):
                if path.is_dir():
                    raise OSError(errno.EISDIR, "it is a folder")
                if path.exists():
                    undo.callback(path.replace(aside).replace, path)
                if path in partials:
                    undo.callback(partials[path].rename(path).unlink)
        undo.pop_all()
    for aside in old.values():
        _discard(aside)


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, text: str) -> None:
    """Write a file to the disk completely, or not at all."""
    with replacing(path) as partial:
        write_synced(partial, text.encode())

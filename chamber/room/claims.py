"""Locking a box and a subject for one live session, and checking the disk space."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from chamber.config.rig import RigFile
from chamber.errors import Fault

LEAST_FREE_MB = 100
"""A 9-hour session takes about 5 MB."""


@contextmanager
def _lock(kind: str, name: str, scope: object) -> Iterator[None]:
    """Hold a lock. The system releases it when the process ends, even in a crash."""
    key = hashlib.sha256(f"{kind} {name.casefold()} {scope}".encode()).hexdigest()[:24]
    path = Path(tempfile.gettempdir(), f"chamber-{key}.lock")
    try:
        held = FileLock(path, mode=0o666, thread_local=False).acquire(blocking=False)
    except Timeout:
        raise Fault(f"{name}: this {kind} is in another session, which is still running") from None
    with held:
        yield


def _check_space(data: Path) -> None:
    nearest = next(path for path in (data, *data.parents) if path.exists())
    if (free_mb := shutil.disk_usage(nearest).free // 10**6) < LEAST_FREE_MB:
        raise Fault(f"{data}: only {free_mb} MB is free, and a session needs {LEAST_FREE_MB} MB")


def claim(rig_file: RigFile, subject_id: str, data: Path) -> ExitStack:
    """Lock both. A real name is unique on the computer, and any other in its rig's folder."""
    _check_space(data.resolve())
    origin = rig_file.rig.origin
    room = "real" if origin == "real" else (origin, rig_file.path.resolve().parent)
    with ExitStack() as stack:
        stack.enter_context(_lock("box", rig_file.rig.name, room))
        stack.enter_context(_lock("subject", subject_id, room))
        stack.enter_context(_lock("subject", subject_id, (data.resolve(), origin, "data")))
        return stack.pop_all()

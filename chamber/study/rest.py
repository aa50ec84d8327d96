"""When a subject's last train is a minute old. The caps on a minute count one session's trains."""

import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from chamber.errors import InputError
from chamber.events import EVENTS
from chamber.protocol.plan import trains_of
from chamber.record.archive import StoredSession
from chamber.record.log import WALL_TIME_EVERY_S
from chamber.study.unlogged import BOARD_ALONE_S, UNLOGGED_US
from chamber.units import MINUTE, SECOND

_REST_S = MINUTE / SECOND
_CRASHED_WITHIN_S = WALL_TIME_EVERY_S + UNLOGGED_US / SECOND
"""After the last row. A rat that rests leaves no rows, and may then begin again unlogged."""


def _last_train_s(session: StoredSession) -> float | None:
    """The latest that it can have begun, from the log's last row. None if there was none."""
    with suppress(InputError):
        recording = session.recording()
        if not trains_of(*recording.header.plans):
            return None
        times_us = {row.event: row.time_us for row in recording.rows()}
        if (end_us := times_us.get("session_end")) is not None:
            return (times_us["train"] - end_us) / SECOND if "train" in times_us else None
    return _CRASHED_WITHIN_S


def disk_time_s(folder: Path) -> float:
    """Return a Unix time that is no later than that of a file written now. A network disk has a
    clock of its own."""
    with suppress(OSError), TemporaryFile(dir=folder) as file:
        return min(time.time(), os.fstat(file.fileno()).st_mtime)
    return time.time()


def rest_left_s(session: StoredSession, now_s: float) -> float:
    """The session's process must be gone by `now_s`, which is from `disk_time_s`."""
    try:
        written_s = (session.folder / EVENTS).stat().st_mtime
    except OSError:
        return 0
    if now_s > written_s + _CRASHED_WITHIN_S + _REST_S:
        return 0
    if (train_s := _last_train_s(session)) is None:
        return 0
    return max(0, _REST_S + min(written_s + train_s - now_s, BOARD_ALONE_S))

"""Reading many sessions, in little time and memory."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, chain
from typing import NamedTuple

from chamber.analysis.logs import read_columns
from chamber.analysis.session_rows import SessionRows
from chamber.errors import InputError
from chamber.events import EVENTS
from chamber.record.archive import damage_cause
from chamber.record.columns import Columns
from chamber.record.folder import Recording
from chamber.workers import Mapper, T

KEPT_BYTES = 80_000_000
"""Details are kept until the logs come to this, which is about two million rows. Those of later
sessions are read again if they are asked for, so that other analyses need little memory."""
BATCH = 20
BYTES_A_WORKER, _BYTES_A_SESSION = 150_000_000, 250_000
"""So much reading repays a worker's start and its memory. Even an empty log counts for some."""
_DAMAGE = InputError, ValueError, KeyError, OverflowError


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Parsing makes no cycles, and looking for them would take a quarter of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_garbage_collection()
def _read_batch(recordings: Sequence[Recording], details: bool) -> list[SessionRows | str]:
    """Read all the headers, and then all the logs. The processor's caches make that a seventh
    quicker than taking one session at a time."""
    logs, found = dict[int, Columns](), list[SessionRows | str]()
    for recording in recordings:
        with suppress(*_DAMAGE):
            _ = recording.header
    for place, recording in enumerate(recordings):
        with suppress(*_DAMAGE):
            logs[place] = read_columns(recording)
    for place, recording in enumerate(recordings):
        try:  # what failed above fails again here
            _ = recording.header
            found.append(
                SessionRows(recording, logs.get(place) or read_columns(recording), details)
            )
        except _DAMAGE as error:
            found.append(damage_cause(recording.folder, error))
    return found


def _bytes_in(recordings: Sequence[Recording]) -> int:
    size = 0
    for recording in recordings:
        with suppress(OSError):
            size += (recording.folder / EVENTS).stat().st_size
    return size


def workers_for(recordings: Sequence[Recording]) -> int:
    return (_bytes_in(recordings) + _BYTES_A_SESSION * len(recordings)) // BYTES_A_WORKER


def read_sessions(recordings: Sequence[Recording], mapper: Mapper) -> Iterator[SessionRows | str]:
    """Yield the rows of each, or the cause of its damage."""
    size = min(BATCH, -(-len(recordings) // 2)) or 1  # two processes can share even a few
    batches = [recordings[n : n + size] for n in range(0, len(recordings), size)]
    details = [before < KEPT_BYTES for before in accumulate(map(_bytes_in, batches), initial=0)]
    return chain.from_iterable(mapper(_read_batch, batches, details))


class LogAgain(NamedTuple):
    """A log that was read, in a form that is quick to send to another process."""

    recording: Recording
    size: int
    kept: Columns | None

    def columns(self) -> Columns:
        """If it is read again, it goes as far as it did at first: its session may still run."""
        log = self.kept or read_columns(self.recording)
        if len(log.time_us) < self.size:
            raise InputError(f"{self.recording.folder}: its log has changed since it was read")
        return log if len(log.time_us) == self.size else Columns.of(log.rows(slice(self.size)))

    def given_to(self, work: Callable[[Recording, Columns], T]) -> T:
        return work(self.recording, self.columns())

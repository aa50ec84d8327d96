"""Reading many sessions, in little time and memory."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain

from chamber.analysis.logs import read_columns
from chamber.analysis.session_rows import SessionRows
from chamber.errors import InputError
from chamber.record.archive import damage_cause
from chamber.record.columns import Columns
from chamber.record.folder import Recording
from chamber.workers import Team, workers

KEPT_ROWS = 2_000_000
"""Details are kept until the logs come to so many rows. Those of later sessions are read again if
they are asked for, so that other analyses need little memory."""
BATCH = 20
BATCHES_A_WORKER = 5
"""Starting a worker takes about as long as reading this many batches of long sessions."""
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
def _read_batch(recordings: Sequence[Recording], details: bool = False) -> list[SessionRows | str]:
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


def read_sessions(
    recordings: Sequence[Recording], with_workers: bool, team: Team
) -> Iterator[SessionRows | str]:
    """Yield the rows of each, or the cause of its damage."""
    size = min(BATCH, 1 + (len(recordings) - 1) // team.size) or 1
    batches = [recordings[n : n + size] for n in range(0, len(recordings), size)]
    kept_rows = 0
    while batches and kept_rows < KEPT_ROWS:
        some, batches = batches[: team.size], batches[team.size :]
        jobs = [partial(_read_batch, batch, details=True) for batch in some]
        yield from (found := [*chain(*team.share(jobs))])
        kept_rows += sum(each.sizes.rows for each in found if isinstance(each, SessionRows))
    with workers(with_workers * len(batches) // BATCHES_A_WORKER) as shared:
        for found in shared(_read_batch, batches):
            yield from found

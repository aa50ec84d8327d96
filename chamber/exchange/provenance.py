"""Who made a session's record, and who has corrected it since."""

from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from chamber.analysis.frames import frame, pack
from chamber.errors import InputError
from chamber.record.archive import StoredSession
from chamber.record.folder import Recording
from chamber.record.header import valid_text

AMENDMENT_COLUMNS = {
    "time": "When it was made",
    "by": "Who made it",
    "change": "What it changes",
    "why": "The reason that was given",
}


class Credits(NamedTuple):
    experimenters: Sequence[str] = ()
    """By default, whoever ran the session."""
    institution: str | None = None


def _subject(recording: Recording) -> str:
    try:
        return recording.header.subject_id
    except InputError:  # which may be why it was amended
        return recording.amended.subject or recording.folder.parent.name


def amendments_of(
    recordings: Sequence[Recording], damaged: Sequence[StoredSession] = ()
) -> DataFrame:
    kinds = dict.fromkeys(("subject", "session", *AMENDMENT_COLUMNS), str)
    sessions = [(_subject(r), r.name, r.amendments) for r in recordings if r.amendments]
    sessions += [(s.subject, s.folder.name, s.amendments) for s in damaged]
    rows = (
        (subject, name, *(getattr(a, c) for c in AMENDMENT_COLUMNS))
        for subject, name, amendments in sessions
        for a in amendments
    )
    return frame(kinds, pack(kinds, map(valid_text, rows)))

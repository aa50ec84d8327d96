"""What a report is made from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from chamber.record.archive import StoredSession, sessions_at, usable
from chamber.record.folder import Recording, files_and_sessions

FEW = 3
"""A report on so many subjects is full without being asked."""


def is_full(asked: bool | None, subjects: int) -> bool:
    return subjects <= FEW if asked is None else asked


class Sources(NamedTuple):
    tables: list[Path]
    folders: list[Path]
    stored: list[StoredSession]
    recordings: dict[str, list[Recording]]
    """Each subject's usable sessions."""

    @property
    def has_one_subject(self) -> bool:
        return len(self.recordings) == 1

    @classmethod
    def at(cls, paths: Sequence[Path]) -> Self:
        tables, folders = files_and_sessions(paths)
        stored = sessions_at(folders)
        found: dict[str, list[Recording]] = {session.subject: [] for session in stored}
        subjects = {session.folder: session.subject for session in stored}
        for recording in usable(stored, folders) if folders else ():
            found[subjects[recording.folder]].append(recording)
        return cls(tables, folders, stored, found)

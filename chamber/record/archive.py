"""The sessions in some folders: each counted once, with its amendments, wherever its copies lie."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from chamber.errors import DamageWarning, InputError, RecordWarning
from chamber.events import EVENTS
from chamber.injection import Spellings
from chamber.record.amendments import AMENDMENTS, Amendment, combined, in_order, read_amendments
from chamber.record.folder import Recording, subject_folder
from chamber.record.header import HEADER
from chamber.record.scan import Facts, Found, Scan
from chamber.record.seal import changed_files, digests

_NO_AMENDMENT = combined(())


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.min.replace(tzinfo=UTC)


@dataclass(eq=False)
class StoredSession:
    path: str
    facts: Facts
    notes: dict[str, Any]
    copies: list[str] = field(default_factory=list)
    amendments: tuple[Amendment, ...] = ()
    amended: Amendment = _NO_AMENDMENT
    damage: str = ""

    @cached_property
    def folder(self) -> Path:
        return Path(self.path)

    @property
    def subject(self) -> str:
        return self.amended.subject or self.facts.subject

    @property
    def drug(self) -> str:
        return self.facts.drug if self.amended.drug is None else self.amended.drug

    @property
    def excluded(self) -> bool:
        return bool(self.amended.excluded)

    def recording(self) -> Recording:
        return Recording(self.folder, self.amendments)

    def check_thoroughly(self) -> str:
        """Return any damage that a quick look at its files has not shown."""
        changed = changed_files(self.folder) if self.facts.sealed else []
        if changed and self.amended.accepts != accepted_digests(self.folder):
            return f"{changed[0]} has been changed since the session ended"
        return ""

    def complaint(self) -> str:
        return damage_message(self.folder, self.damage)


def damage_cause(folder: Path, error: Exception) -> str:
    """Put into words an error that came of reading a session's files."""
    if isinstance(error, InputError):
        return str(error).removeprefix(str(folder)).lstrip("/\\:").rstrip("?")
    return f"{EVENTS} has a damaged detail: {error}"


def damage_message(folder: Path, cause: str) -> str:
    return (
        f"{folder}: {cause}. Restore it from a backup, or set it aside with: "
        f'chamber amend "{folder}" --exclude --why "..."'
    )


def accepted_digests(folder: Path) -> str:
    return " ".join(digests(folder).values())


def _best_copy(copies: list[Found]) -> Found:
    """A whole one; else the one with the longest log; else the one in its subject's folder."""
    return max(
        copies,
        key=lambda found: (
            not found.facts.damage,
            found.facts.sealed,
            found.facts.sealed or found.facts.log_bytes,
            Path(found.folder).parent.name == found.facts.subject,
            -len(found.folder),
        ),
    )


def _stored(copies: list[Found]) -> StoredSession:
    best = copies[0] if len(copies) == 1 else _best_copy(copies)
    others = [found.folder for found in copies if found is not best]
    session = StoredSession(best.folder, best.facts, best.notes, others, damage=best.facts.damage)
    if amended := [Path(found.folder) for found in copies if found.is_amended]:
        try:
            session.amendments = in_order(a for folder in amended for a in read_amendments(folder))
            session.amended = combined(session.amendments)
            accepts = session.amended.accepts
            if session.damage and accepts and accepts == accepted_digests(session.folder):
                session.damage = ""
        except (ValueError, OSError) as error:
            session.damage = session.damage or str(error)
    return session


def merged(found: Iterable[Found]) -> list[StoredSession]:
    copies: dict[str, list[Found]] = defaultdict(list)
    for each in found:
        copies[each.facts.identity or str(Path(each.folder).resolve())].append(each)
    sessions = [_stored(group) for group in copies.values()]
    for session in sessions:
        if not session.facts.identity and session.facts.subject == session.folder.parent.name:
            _guess_subject(session, sessions)
    return sessions


def _guess_subject(session: StoredSession, sessions: list[StoredSession]) -> None:
    """It has only its folder's name to go by, and that may have been changed."""
    known = [other for other in sessions if other.facts.identity]
    if session.facts.origin and all(
        other.facts.subject != session.facts.subject for other in known
    ):
        beside = {s.facts.subject for s in known if s.folder.parent == session.folder.parent}
        if len(beside) == 1:
            session.facts = session.facts._replace(subject=beside.pop())


class Archive:
    """A data folder, as far as it can be known without reading every log."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self._scan = Scan(data, thorough=False) if data.is_dir() else None
        self.sessions = merged(self._scan.sessions) if self._scan else []
        self.moves = self._scan.moves if self._scan else []

    @cached_property
    def _by_subject(self) -> dict[str, list[StoredSession]]:
        found = defaultdict(list)
        for session in self.sessions:
            for subject in {session.subject, session.facts.subject}:
                found[subject].append(session)
        return found

    def of(self, subject: str) -> list[StoredSession]:
        """Return its sessions, with any that ran under its name and have been given to another."""
        return self._by_subject.get(subject, [])

    def check_id(self, subject: str) -> None:
        """Refuse one that differs only in letter case from a folder's name or a known id."""
        subject_folder(self.data, subject)
        for other, sessions in self._by_subject.items() if not self.of(subject) else ():
            if other.casefold() == subject.casefold():
                raise InputError(
                    f"{sessions[0].path}: the id {subject} differs from {other} only in letter case"
                )

    def save(self) -> None:
        """Keep what has been worked out, so that the next command is quick."""
        if self._scan:
            self._scan.save_index()


def _root(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return path.parent if path.name in (EVENTS, HEADER) else path


def scanned(paths: Iterable[Path]) -> list[Found]:
    """Each path is a session, one of its files, or a folder above sessions."""
    found: dict[Path, Found] = {}
    for path in paths:
        root = _root(path)
        if not (sessions := Scan(root, thorough=True).sessions if root.is_dir() else []):
            raise InputError(f"{path}: no session here: a session is a folder with a {HEADER}")
        found |= {Path(each.folder).resolve(): each for each in sessions}
    return [*found.values()]


def natural(name: str) -> list[str | int]:
    """A key that sorts R2 before R10."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def sessions_at(paths: list[Path]) -> list[StoredSession]:
    """A subject's folder stands for that subject, so it follows a session that changes hands."""
    found = scanned(paths)
    below = {(Path(each.folder).resolve().parent, each.facts.subject) for each in found}
    roots = {_root(path).resolve(): _root(path) for path in paths}
    own = [real for real in roots if (real, real.name) in below]
    wanted, asked_for = {real.name for real in own}, {each.folder for each in found}
    for real in own:
        beside = roots[real].parent if roots[real].name == real.name else real.parent
        for file in beside.glob(f"*/*/{AMENDMENTS}"):
            if not any(file.resolve().is_relative_to(root) for root in roots):
                found += Scan(file.parent, thorough=True).sessions
    same_as_asked = {each.facts.identity for each in found if each.folder in asked_for}
    return [
        session
        for session in sorted(merged(found), key=lambda session: natural(session.subject))
        if session.subject in wanted
        or (
            (session.path in asked_for or session.facts.identity in same_as_asked - {""})
            and not (session.amended.subject and session.folder.resolve().parent in own)
        )
    ]


def report_on(sessions: list[StoredSession]) -> None:
    """Warn of each session that is damaged, amended, copied, or in another subject's folder."""
    subjects = {session.subject for session in sessions}
    for session in sessions:
        if session.damage and not session.excluded:
            warnings.warn(session.complaint(), DamageWarning, stacklevel=2)
        for amendment in session.amendments:
            warnings.warn(f"{session.path}: amended: {amendment}", RecordWarning, stacklevel=2)
        holder = session.path.replace("\\", "/").rsplit("/", 2)[-2:][0]
        if holder in subjects and holder not in (session.subject, session.facts.subject):
            message = (
                f"{session.path}: this counts as a session of {session.subject}, whatever folder "
                f'it is in. To change that: chamber amend "{session.path}" --subject {holder} '
                '--why "..."'
            )
            warnings.warn(message, RecordWarning, stacklevel=2)
    if copied := [session for session in sessions if session.copies]:
        first, more = copied[0], f", and {len(copied) - 1} more" * (len(copied) > 1)
        message = f"{first.copies[0]} is a copy of {first.path}{more}: each session counts once"
        warnings.warn(message, RecordWarning, stacklevel=2)


def in_time_order(sessions: list[StoredSession]) -> list[StoredSession]:
    """One subject's sessions. Running numbers are trusted over the computer's clock, unless the
    sessions come from several folders or computers."""
    if has_one_numbering(session.path for session in sessions):
        return sorted(sessions, key=lambda session: session.path)
    return sorted(sessions, key=lambda session: (moment(session.facts.started), session.path))


def has_one_numbering(paths: Iterable[str]) -> bool:
    places = [path.replace("\\", "/").rpartition("/") for path in paths]
    numbers = {name[:6] for _, _, name in places if name[:5].isdigit()}
    return len(numbers) == len(places) and len({parent for parent, _, _ in places}) <= 1


def find(paths: Iterable[Path], with_excluded: bool = False) -> list[Recording]:
    """Return the sessions that can be used, by subject and time. Warn of the others."""
    return usable(sessions_at(given := list(paths)), given, with_excluded)


def usable(
    sessions: list[StoredSession], given: Sequence[Path], with_excluded: bool = False
) -> list[Recording]:
    report_on(sessions)
    by_subject: dict[str, list[StoredSession]] = defaultdict(list)
    for session in sessions:
        if not session.damage and (with_excluded or not session.excluded):
            by_subject[session.subject].append(session)
    if not by_subject:
        raise InputError(f"{given[0]}: no session here can be used")
    spellings = Spellings()
    names, recordings = Counter[tuple[str, str]](), []
    for session in (each for group in by_subject.values() for each in in_time_order(group)):
        drug = spellings.first(session.drug)
        name = session.subject, session.folder.name
        recordings.append(Recording(session.folder, session.amendments, drug, names[name]))
        names[name] += 1
    return recordings

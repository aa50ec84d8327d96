"""Looking through folders for sessions, quickly: a few facts from each, and whether it is whole."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from chamber.events import EVENTS
from chamber.files import replacing
from chamber.progress import tracked
from chamber.record.amendments import AMENDMENTS
from chamber.record.header import HEADER, MAX_BYTES, format_problem
from chamber.record.seal import SEAL, has_digest, read_seal

INDEX = ".index.json"
WORTH_AN_INDEX = 200
"""So many sessions. The index only saves time: it may be deleted, and is made again."""
_INDEX_VERSION = 2
"""Raise this when the same files would give other facts or notes, so that no old ones are used."""
_BYTES_A_SESSION = 100_000
"""A long log counts as several, since a correction has a subject's logs all read again."""
MOVE = re.compile(r"\d{5}_.*_moved.*\.json")

_NAME = re.compile(r"(\d{5})_(\d{4}-\d\d-\d\d)_(.*?)(?:_(simulated|emulated|imported))?")
_LONG_LINES = re.compile(rb'\n "(?:parts|given|rig|settings)": [^\n]*,(?=\r?\n)')
_OUR_ROW = re.compile(rb"\d+\.\d{3}\t")
_FILES = frozenset((HEADER, EVENTS, SEAL))


class Facts(NamedTuple):
    """As the header has them. Of a damaged session, as far as its folder's name tells."""

    subject: str
    origin: str
    protocol: str
    started: str
    drug: str = ""
    identity: str = ""
    """The same in every copy of a session; empty if that cannot be known."""
    damage: str = ""
    sealed: bool = False
    log_bytes: int = 0


class Found(NamedTuple):
    folder: str
    facts: Facts
    is_amended: bool
    notes: dict[str, Any]
    """What has been worked out from its log. It is kept in the index until the files change."""


def _read(folder: str, name: str, most: int = -1) -> bytes:
    with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123, for speed
        return file.read(most)


def _guess(folder: str) -> Facts:
    parent, name = os.path.split(os.path.abspath(folder))  # noqa: PTH100
    match = _NAME.fullmatch(name)
    origin, protocol, day = (match[4] or "real", match[3], match[2]) if match else ("", "", "")
    return Facts(os.path.basename(parent), origin, protocol, day)  # noqa: PTH119


def _from_header(content: bytes) -> Facts:
    try:
        header = json.loads(_LONG_LINES.sub(b"", content))
        if problem := format_problem(header):
            raise NotImplementedError(problem)
        subject, protocol = (
            str(header["subject"].get("id", "")),
            str(header["protocol"].get("name", "")),
        )
        origin, started, extras = header["origin"], header["started"], header.get("extras", {})
        identity = (
            f"{origin} {started} {subject} {protocol} {header['seed']} {extras.get('digest')}"
        )
        return Facts(
            subject, str(origin), protocol, str(started), extras.get("drug") or "", identity
        )
    except NotImplementedError as error:
        raise ValueError(f"{HEADER}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{HEADER} is {'damaged' if content.strip() else 'empty'}") from None


def _check_unsealed_log(folder: str) -> None:
    """A spreadsheet drops the three decimals, and a sort moves the first row."""
    rows = [row for row in _read(folder, EVENTS, 4096).splitlines()[1:-1] if row.strip()]
    rows = [row for row in rows if not row.startswith(b"-")]  # format 1 could begin before 0
    moved = any(row.split(b"\t")[1:2] == [b"session_start"] for row in rows[1:])
    if rows and (moved or not _OUR_ROW.match(rows[0])):
        raise ValueError(f"{EVENTS} has been saved again by another program")


def read_facts(folder: str, sizes: dict[str, int], thorough: bool) -> Facts:
    """Unless `thorough`, a log that has the size in its seal is taken to be whole."""
    facts, sealed_subject = None, None
    try:
        if SEAL in sizes:
            sealed_subject, log_bytes, hashes = read_seal(_read(folder, SEAL))
        if sizes.get(HEADER, MAX_BYTES + 1) > MAX_BYTES:
            raise ValueError(f"{HEADER} is {'too large' if HEADER in sizes else 'missing'}")
        content = _read(folder, HEADER)
        facts = _from_header(content)._replace(log_bytes=sizes.get(EVENTS, 0))
        if EVENTS not in sizes:
            raise ValueError(f"{EVENTS} is missing")
        if sealed_subject is None:
            if facts.origin != "imported":
                _check_unsealed_log(folder)
            return facts
        if not has_digest(content, hashes[HEADER]):
            facts = facts._replace(identity="")
            raise ValueError(f"{HEADER} has been changed since the session ended")
        must_read = thorough or sizes[EVENTS] != log_bytes
        if must_read and not has_digest(_read(folder, EVENTS), hashes[EVENTS]):
            raise ValueError(f"{EVENTS} has been changed since the session ended")
        return facts._replace(sealed=True)
    except (ValueError, OSError) as error:
        facts = facts or _guess(folder)
        cause = f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        return facts._replace(subject=sealed_subject or facts.subject, damage=cause)


class Scan:
    """Every session and every record of a move between phases, in or below one folder."""

    def __init__(self, root: Path, thorough: bool) -> None:
        self.sessions: list[Found] = []
        self.moves: list[Path] = []
        self._root, self._thorough = root, thorough
        self._known = {} if thorough else self._read_index()
        self._index: dict[str, list[Any]] = {}
        self._links = {os.path.realpath(root)}
        self.sessions = [*tracked(self._walk(str(root)), "Checking sessions")]
        self._noted = sum(len(found.notes) for found in self.sessions)

    def _read_index(self) -> dict[str, list[Any]]:
        try:
            index = json.loads((self._root / INDEX).read_bytes())
            is_current = (index["version"], index["fields"]) == (_INDEX_VERSION, [*Facts._fields])
            return dict(index["sessions"]) if is_current else {}
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return {}

    def save_index(self) -> None:
        noted = sum(len(found.notes) for found in self.sessions)
        same = noted == self._noted and self._index == self._known
        size = sum(1 + found.facts.log_bytes // _BYTES_A_SESSION for found in self.sessions)
        if size >= WORTH_AN_INDEX and not (same or self._thorough):
            text = json.dumps(
                {"version": _INDEX_VERSION, "fields": Facts._fields, "sessions": self._index}
            )
            with suppress(OSError), replacing(self._root / INDEX, f".{os.getpid()}") as partial:
                partial.write_text(text, "ascii")
            self._known, self._noted = self._index, noted

    def _session(self, folder: str, entries: list[os.DirEntry[str]]) -> Found:
        stats = {entry.name: entry.stat() for entry in entries if entry.name in _FILES}
        stamp = " ".join(sorted(f"{n} {s.st_size} {s.st_mtime_ns}" for n, s in stats.items()))
        key = folder[len(str(self._root)) :]
        match self._known.get(key):
            case [str(old), list(values), dict()] as kept if old == stamp and len(values) == len(
                Facts._fields
            ):
                pass
            case before:
                sizes = {name: stat.st_size for name, stat in stats.items()}
                facts = read_facts(folder, sizes, self._thorough or before is not None)
                kept = [stamp, list(facts), {}]
        if not kept[1][Facts._fields.index("damage")].startswith("it cannot be read"):
            self._index[key] = kept
        is_amended = any(entry.name == AMENDMENTS for entry in entries)
        return Found(folder, Facts(*kept[1]), is_amended, kept[2])

    def _is_new_folder(self, entry: os.DirEntry[str]) -> bool:
        if not entry.is_dir() or not entry.is_symlink():
            return entry.is_dir()
        size = len(self._links)
        self._links.add(os.path.realpath(entry))
        return len(self._links) > size

    def _walk(self, folder: str) -> Iterator[Found]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            names = {entry.name for entry in entries}
            # What is left of a folder that was moved in mid-session has been renamed.
            named_as_one = _NAME.fullmatch(os.path.basename(folder))  # noqa: PTH119
            if names & _FILES or (named_as_one and not any(".partial-" in n for n in names)):
                yield self._session(folder, entries)
        except OSError as error:
            facts = _guess(folder)._replace(damage=f"it cannot be read: {error.strerror}")
            if not facts.origin:
                facts = facts._replace(subject=Path(folder).name)
            yield Found(folder, facts, False, {})
            return
        for entry in entries:
            if entry.name in _FILES:
                continue
            if self._is_new_folder(entry):
                yield from self._walk(entry.path)
            elif MOVE.fullmatch(entry.name):
                self.moves.append(Path(entry.path))

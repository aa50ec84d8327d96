"""Session folders: making, finding and reading them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from chamber.errors import InputError
from chamber.events import COLUMNS, EDGES, EVENTS, Row, edge_input
from chamber.files import write_whole
from chamber.record.amendments import Amendment, combined
from chamber.record.header import HEADER, Header, read_header, valid_text
from chamber.tuples import make
from chamber.units import SECOND

EARLIEST_US = -SECOND
"""Format 1 let a task act just before time 0."""
_NUMBERED = re.compile(r"(\d{5})_")


def subject_folder(data: Path, subject_id: str) -> Path:
    others = data.iterdir() if data.is_dir() else ()
    for other in others:
        if other.name != subject_id and other.name.casefold() == subject_id.casefold():
            raise InputError(f"{other}: the id {subject_id} differs from this only in letter case")
    return data / subject_id


def entries(subject_folder: Path) -> list[Path]:
    """Return chamber's entries in a subject's folder, oldest first."""
    if not subject_folder.is_dir():
        return []
    return sorted(path for path in subject_folder.iterdir() if _NUMBERED.match(path.name))


def next_entry(subject_folder: Path, *words: str) -> Path:
    """Return the next entry's path. Its number comes first, so names sort in order even if the
    computer's clock is wrong."""
    earlier = entries(subject_folder)
    number = int(earlier[-1].name[:5]) + 1 if earlier else 1
    label = re.sub(r"[^\w-]+", "-", "_".join(words))[:100]
    return subject_folder / f"{number:05}_{label}"


def sync_names(folder: Path) -> None:
    """Sync the folders, so that a new file survives a power cut. Windows cannot open a folder, and
    some network disks refuse to sync one."""
    for parent in (folder, *folder.resolve().parents[:2]):
        with suppress(OSError):
            descriptor = os.open(parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def create(data: Path, header: Header) -> Path:
    marks = [] if header.origin == "real" else [header.origin]
    folder = next_entry(data / header.subject_id, header.started[:10], header.protocol_name, *marks)
    folder.mkdir(parents=True)
    write_whole(folder / HEADER, header.text())
    return folder


def _pass_over(text: str, where: str) -> None:
    """Skip a blank line or the heading. Raise InputError for any other line that is not a row."""
    cells = [cell.strip() for cell in text.split("\t")]
    if not any(cells) or tuple(cell.lower() for cell in cells) == COLUMNS:
        return
    if len(cells) == len(COLUMNS) and not where.endswith(":1"):
        raise InputError(f"{where}: time_ms: '{cells[0][:40]}' is not a number")
    raise InputError(
        f"{where}: a log has just the columns {', '.join(COLUMNS)}, in that order, with tabs "
        "between them and no quotes: has another program saved it?"
    )


def read_rows(path: Path) -> Iterator[Row]:
    """Read a log. If it ends in the middle of a row, stop at the last whole row."""
    previous_us = EARLIEST_US
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, 1):
                if text[-1] != "\n":
                    continue
                try:
                    time_ms, event, channel, detail = text[:-1].split("\t")
                    time_us = round(float(time_ms) * 1000)
                except (ValueError, OverflowError):
                    _pass_over(text, f"{path}:{number}")
                    continue
                if time_us < previous_us:
                    raise InputError(f"{path}:{number}: {time_ms} ms is before the row above")
                previous_us = time_us
                yield make(Row, (time_us, event, channel, detail))
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


@dataclass(frozen=True)
class Recording:
    folder: Path
    amendments: tuple[Amendment, ...] = ()
    drug: str | None = None
    """The spelling of its label that is used for all the sessions that are read together."""
    namesakes: int = 0
    """How many of the subject's earlier sessions have a folder of the same name."""

    @cached_property
    def name(self) -> str:
        return self.folder.resolve().name + f"_{self.namesakes + 1}" * bool(self.namesakes)

    @cached_property
    def amended(self) -> Amendment:
        return combined(self.amendments)

    @cached_property
    def header(self) -> Header:
        """With the subject and the drug as they have been amended."""
        header, amended = read_header(self.folder / HEADER), self.amended
        if amended.subject:
            header = replace(header, subject=header.subject | {"id": amended.subject})
        if (drug := self.drug or amended.drug) is not None:
            extras = {key: value for key, value in header.extras.items() if key != "drug"}
            header = replace(header, extras=extras | ({"drug": valid_text(drug)} if drug else {}))
        return header

    @property
    def excluded(self) -> str | None:
        """The reason, if it has been excluded."""
        return self.amended.why if self.amended.excluded else None

    @property
    def included(self) -> bool:
        """Whether the lab has said that no analysis is to leave it out."""
        return self.amended.excluded is False

    @cached_property
    def imported_events(self) -> frozenset[tuple[str, str]]:
        """Each event and channel that an imported log has. Other sessions have a plan to ask."""
        imported = self.header.origin == "imported"
        return frozenset((row.event, row.channel) for row in (self.rows() if imported else ()))

    @cached_property
    def instants(self) -> frozenset[str]:
        """The inputs, such as `lever_left`, whose responses have no known length, because the
        other system logged no release. In our own logs, no release means an unbroken hold."""
        edges = [Row(0, *pair) for pair in self.imported_events if pair[0] in EDGES]
        released = {edge_input(row) for row in edges if not EDGES[row.event]}
        return frozenset(map(edge_input, edges)) - released

    def rows(self) -> Iterator[Row]:
        return read_rows(self.folder / EVENTS)


def files_and_sessions(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Sort paths into plain files and sessions. A session's own files stand for the session."""
    files = [path for path in paths if path.is_file() and path.name not in (EVENTS, HEADER)]
    return files, [path for path in paths if path not in files]

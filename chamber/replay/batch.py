"""Replays many sessions. Whatever goes wrong with one, the rest are checked."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from chamber.errors import InputError
from chamber.events import EVENTS
from chamber.progress import tracked
from chamber.record.folder import Recording
from chamber.record.seal import changed_files
from chamber.replay.compare import Verdict, replay
from chamber.replay.edited import Edit, replanned
from chamber.workers import workers

WORTH_PROCESSES_BYTES = 4 << 20
"""Below this size, replaying is quicker than starting more processes."""


@dataclass(frozen=True)
class Checked:
    folder: Path
    subject: str | None
    verdict: Verdict | None = None
    error: str | None = None
    changed: tuple[str, ...] = ()
    """The files that are no longer as they were sealed."""

    @property
    def result(self) -> Literal["same", "different", "error", "skipped"]:
        if self.changed:
            return "different"
        if self.verdict:
            return "same" if self.verdict.same else "different"
        return "error" if self.error else "skipped"

    @property
    def line(self) -> int:
        """The line number of the first row that differs, counting the heading."""
        assert self.verdict
        return self.verdict.rows + 2


def _replayed(folder: Path, edit: Edit | None, trust: bool) -> Checked:
    recording, subject = Recording(folder), None
    try:
        subject = recording.header.subject_id
        if recording.header.origin == "imported":
            return Checked(folder, subject)
        header = replanned(recording, edit) if edit else None
        with redirect_stdout(sys.stderr):  # what a Python task prints is no part of the report
            # An edit's script is the one that the user has just named, not the stored one.
            return Checked(folder, subject, replay(recording, header, trust or bool(edit)))
    except InputError as error:
        return Checked(folder, subject, error=str(error))
    except Exception as error:  # a stored plan can be well formed, and yet make no sense
        cause = f"{type(error).__name__}: {error}"
        return Checked(folder, subject, error=f"{folder}: its plan and log cannot be run ({cause})")


def check(folder: Path, edit: Edit | None, trust: bool) -> Checked:
    checked = _replayed(folder, edit, trust)
    try:
        changed = tuple(changed_files(folder))
    except OSError:
        return checked
    return replace(checked, changed=changed, error=None) if changed else checked


def check_all(folders: list[Path], edit: Edit | None, trust: bool) -> Iterator[Checked]:
    """Replay each session, and give the results in the same order."""
    one = partial(check, edit=edit, trust=trust)
    logs = (folder / EVENTS for folder in folders)
    sizes = sorted(log.stat().st_size for log in logs if log.is_file())
    with workers(len(folders) * (sum(sizes[:-1]) >= WORTH_PROCESSES_BYTES)) as each:
        yield from tracked(each(one, folders), "Replaying", len(folders))

"""Making sure that `data` in the working folder is where a subject's sessions really are."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from chamber.errors import InputError
from chamber.record.archive import Archive, moment
from chamber.study.prepare import Inputs

DEFAULT = Path("data")
USED = ".chamber-data"
"""Beside the subject files: the folders that their sessions have gone to, one on each line."""


def _used(subject_file: Path) -> list[Path]:
    try:
        lines = subject_file.with_name(USED).read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        return []
    return [(subject_file.parent / line).resolve() for line in lines if line]


def note_use(data: Path, inputs: Inputs) -> None:
    """The path is relative where it can be, so that the lab's folder may move."""
    if (path := inputs.subject_file.path) and data.resolve() not in _used(path):
        line = str(data.resolve())
        with suppress(ValueError):  # on another drive
            line = os.path.relpath(line, path.parent.resolve())
        with (
            suppress(OSError, ValueError),
            path.with_name(USED).open("a", encoding="utf-8") as file,
        ):
            file.write(line + "\n")


def _places(inputs: Inputs, subject_file: Path) -> Iterator[Path]:
    yield from _used(subject_file)
    rig_file = inputs.rig_file.path if inputs.rig_file else subject_file
    for file in subject_file, rig_file, DEFAULT:
        for folder in file.resolve().parents[:3]:
            if (folder / DEFAULT / inputs.subject_file.subject.id).is_dir():
                yield (folder / DEFAULT).resolve()


def _latest(archive: Archive, subject: str, origin: str) -> str | None:
    own = (s for s in archive.of(subject) if s.subject == subject and s.facts.origin == origin)
    return max((s.facts.started for s in own if not s.excluded), key=moment, default=None)


def data_folder(named: Path | None, subjects: Sequence[tuple[Inputs, str]]) -> Path:
    """Return the folder for these subjects' sessions, each with its origin. If none was named, and
    a subject's latest session is in another, raise InputError."""
    if named:
        return named
    here, archives, problems = DEFAULT.resolve(), {}, []
    for inputs, origin in subjects:
        subject, path = inputs.subject_file.subject.id, inputs.subject_file.path
        others = (
            [place for place in dict.fromkeys(_places(inputs, path)) if place != here]
            if path
            else []
        )
        latest = {}
        for place in [here, *others] if others else ():
            if place not in archives:
                archives[place] = Archive(place)
            if started := _latest(archives[place], subject, origin):
                latest[place] = started
        if (found := max(latest, key=lambda place: moment(latest[place]), default=here)) != here:
            problems.append(
                f"{subject}'s latest session ({latest[found][:10]}) is in {found}, and this "
                f'command uses {here}. To go on from it, add --data "{found}". To use this folder '
                "all the same, add --data data."
            )
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return DEFAULT

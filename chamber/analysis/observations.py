"""The test trials to which a mountain is fitted, from sessions or from a table."""

from collections.abc import Sequence
from contextlib import nullcontext
from math import nan
from pathlib import Path

import pandas as pd
from pandas import DataFrame

from chamber.analysis.dataset import Dataset, with_workers
from chamber.analysis.frames import frame, pack
from chamber.analysis.labels import STRENGTHS
from chamber.errors import InputError, suggest
from chamber.events import Row
from chamber.injection import Spellings
from chamber.record.archive import find
from chamber.record.delimited import TableRow, read_table
from chamber.record.folder import files_and_sessions
from chamber.stimulation import STIMULI

MEASURES = ("frequency_hz", "price_s", "probability", "time_allocation")
KINDS: dict[str, type] = {
    **dict.fromkeys(("subject", "origin", "protocol", "drug", "session"), str),
    **{"phase": int, **dict.fromkeys(STRENGTHS, float)},
    **dict.fromkeys(MEASURES, float),
}
_ALSO_CALLED = {
    "subject": ("subject", "subject_id", "rat", "rat_id", "animal", "animal_id"),
    "current_ua": ("current_ua", "current"),
    "power_mw": ("power_mw", "power"),
    "session": ("session", "session_id", "day", "date"),
}
_LABELS = ("origin", "protocol", "drug", "session")
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), True),
    **dict.fromkeys(("0", "0.0", "false", "no"), False),
}
_KINDS_OF_TRIAL = ("test", "leading", "trailing", "series", "free")


def usable(trials: DataFrame) -> DataFrame:
    """Return the complete trials that have a price, a frequency, and one strength throughout."""
    known = trials[[*MEASURES]].notna().all(axis=1) & trials[[*STRENGTHS]].notna().any(axis=1)
    positive = (trials["frequency_hz"] > 0) & (trials["price_s"] > 0)
    return trials[trials["complete"] & known & positive]


def tested(trials: DataFrame) -> DataFrame:
    return usable(trials[trials["kind"] == "test"])


def _column(record: TableRow, name: str) -> str | None:
    return next((n for n in _ALSO_CALLED.get(name, (name,)) if n in record.cells), None)


def _is_wanted(record: TableRow) -> bool:
    """Keep only complete test trials, so that the output of `analyze trials --csv` can be read."""
    kind, complete = (
        record.cells.get(n, d).lower() for n, d in (("kind", "test"), ("complete", "1"))
    )
    if kind not in _KINDS_OF_TRIAL:
        raise InputError(f"{record.where}: kind: '{kind[:40]}': {suggest(kind, _KINDS_OF_TRIAL)}")
    if complete not in _TRUTH:
        raise InputError(f"{record.where}: complete: '{complete[:40]}' must be 1 or 0")
    return kind == "test" and _TRUTH[complete]


def _observation(record: TableRow, path: Path, spellings: Spellings) -> tuple[object, ...]:
    def label(name: str, otherwise: str) -> str:
        if not (column := _column(record, name)):
            return otherwise
        if not (text := record.cells[column]) and name in ("subject", "session"):
            raise InputError(f"{record.where}: {column} is empty")
        return spellings.first(text)

    frequency_hz, price_s, probability, allocation = map(record.number, MEASURES)
    for name, fits, wanted in (
        ("frequency_hz", 1e-3 <= frequency_hz <= 1e5, "from 0.001 to 100000"),
        ("price_s", 1e-6 <= price_s <= 1e6, "more than 0, and at most a million"),
        ("probability", 0 < probability <= 1, "more than 0 and at most 1, not a percentage"),
        ("time_allocation", 0 <= allocation <= 1, "from 0 to 1, not a percentage"),
    ):
        if not fits:
            raise InputError(f"{record.where}: {name}: {record.cells[name]} must be {wanted}")
    phase = record.number("phase") if "phase" in record.cells else 1
    if phase % 1 or not 0 <= phase < 1e6:
        raise InputError(f"{record.where}: phase: {record.cells['phase']} is not a phase's number")
    columns = [_column(record, name) for name in STRENGTHS]
    return (
        *(label("subject", path.stem), *(label(n, "") for n in _LABELS)),
        phase,
        *(record.number(column) if column and record.cells[column] else nan for column in columns),
        *(frequency_hz, price_s, probability, allocation),
    )


def _reached_a_cap(remarks: list[Row]) -> bool:
    """That ends a session as a fault, but shows a keen rat and a sound apparatus."""
    causes = (row.values.get("cause") for row in remarks if row.event == "alarm")
    return not {stimulus.cap for stimulus in STIMULI.values()}.isdisjoint(causes)


def _logged(data: Dataset, spellings: Spellings) -> DataFrame:
    trials, sessions = tested(data.trials), data.sessions
    namesakes = sessions.duplicated(["subject", "session"], keep=False)
    columns = {
        "session": sessions["session"].mask(namesakes, sessions["path"]),
        "drug": [spellings.first(label) for label in sessions["drug"]],
        "fault": [
            faults > 0 or (ending == "fault" and not _reached_a_cap(remarks))
            for faults, ending, remarks in zip(
                sessions["faults"], sessions["ending"], data.remarks, strict=True
            )
        ],
        "included": [recording.included for recording in data.recordings],
    }
    own = DataFrame(columns).take(trials["session_row"].to_numpy()).set_axis(trials.index)
    return trials[[name for name in KINDS if name not in columns]].join(own)


def observations(files: Sequence[Path], data: Dataset | None) -> DataFrame:
    """Join the test trials of tables and of sessions.

    A session's trial keeps its index in `data.trials`, and a table's row has a negative index.
    `fault` marks a session in which the apparatus failed, and `included` one that the user keeps.
    """
    spellings = Spellings()
    rows = [
        _observation(record, path, spellings)
        for path in dict.fromkeys(files)
        for record in read_table(path, MEASURES)
        if _is_wanted(record)
    ]
    given = frame(KINDS, pack(KINDS, rows)).set_axis(range(-len(rows), 0))
    given = given.assign(fault=False, included=False)
    return pd.concat([given, _logged(data, spellings)]) if data else given


def read_observations(paths: Sequence[Path]) -> DataFrame:
    files, folders = files_and_sessions(paths)
    with with_workers(find(folders)) if folders else nullcontext() as data:
        table = observations(files, data)
    if table.empty:
        raise InputError(f"{', '.join(map(str, paths))}: there are no complete test trials to fit")
    return table

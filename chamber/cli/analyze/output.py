"""The forms in which an analysis is printed."""

import dataclasses
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chamber.cli import console
from chamber.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from chamber.analysis.cohort import Cohort
    from chamber.analysis.dataset import Dataset
    from chamber.analysis.prose import Prose

Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")]
ReferenceDrug = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="The drug label that the others are compared with."),
]
_ROWS_AT_ONCE = 5000
FIGURES = ".4g"
"""The format of a task's own values. A larger number keeps all its digits."""


def loaded(paths: Sequence[Path], with_excluded: bool = False) -> "AbstractContextManager[Dataset]":
    from chamber.analysis.dataset import with_workers
    from chamber.record.archive import find

    return with_workers(find(paths, with_excluded))


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if dataclasses.is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return _plain(value.tolist()) if hasattr(value, "tolist") else [*map(_plain, value)]


def print_json(value: object) -> None:
    """Dataclasses and arrays are taken apart, and a number that is not finite is null."""
    print(json.dumps(_plain(value), allow_nan=False))


def print_prose(title: str, blocks: "Iterable[Prose]") -> None:
    from chamber.analysis.prose import Caution, Grid

    console.say(f"\n{title}", "bold underline")
    gap = ""
    for block in blocks:
        if not isinstance(block, Grid):
            text, style = (block.text, "yellow") if isinstance(block, Caution) else (block, None)
            console.say(gap + text, style)
            gap = ""
        elif block.rows:
            console.show(block.headings, block.rows, block.caption)
            gap = "\n"


def print_cohorts(cohorts: "Iterable[Cohort]") -> None:
    from chamber.analysis.cohort import of_cohort

    for cohort in cohorts:
        print_prose(cohort.title("Results"), of_cohort(cohort))


def require(results: Sized, paths: Sequence[Path], if_empty: str) -> None:
    if not len(results):
        raise InputError(f"{', '.join(map(str, paths))}: {if_empty}")


def _cell(value: object, form: str) -> str:
    if isinstance(value, int | float) and form == FIGURES and abs(value) >= 1000:
        form = ".0f"
    return value if isinstance(value, str) else "" if value is None else f"{value:{form}}"


def print_table(table: "DataFrame", as_json: bool, as_csv: bool, shown: Mapping[str, str]) -> None:
    """`shown` has the columns for people, each with its format."""
    from chamber.analysis.frames import records, write_csv

    if as_json:
        print(end="[")
        for n in range(0, len(table), _ROWS_AT_ONCE):
            print(end=", " * (n > 0) + json.dumps(records(table[n : n + _ROWS_AT_ONCE]))[1:-1])
        print("]")
    elif as_csv:
        write_csv(table, sys.stdout)
    else:
        rows = (
            [_cell(record[name], form) for name, form in shown.items()]
            for record in records(table[list(shown)])
        )
        console.show((name.replace("_", " ") for name in shown), rows)

"""A tidy table: named NumPy columns of one length."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Floats = NDArray[np.float64]


def plain(value: Any) -> Any:
    """As JSON has it: a missing number, or empty text, is None."""
    return None if value != value or value == "" else value


class Table(dict[str, Column]):
    """`pandas.DataFrame(table)` takes it as it is. A missing number is NaN, and missing text ''."""

    @classmethod
    def of(cls, kinds: Mapping[str, type], rows: Sequence[Sequence[Any]]) -> "Table":
        """Text is kept as objects, so that a column costs a pointer a row."""
        columns = zip(*rows, strict=True) if rows else [()] * len(kinds)
        return cls(
            (name, np.array(column, object if kind is str else kind))
            for (name, kind), column in zip(kinds.items(), columns, strict=True)
        )

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        return cls((name, np.concatenate([t[name] for t in tables])) for name in tables[0])

    @property
    def size(self) -> int:
        return len(next(iter(self.values())))

    def take(self, rows: Column | slice) -> "Table":
        """By a mask, or by row numbers."""
        return Table((name, column[rows]) for name, column in self.items())

    def groups(self, *names: str) -> Iterator[tuple[dict[str, Any], Column]]:
        """The values of these columns and the rows that have them, in order of first appearance."""
        rows: dict[tuple[Any, ...], list[int]] = {}
        columns = [map(plain, self[name].tolist()) for name in names]
        for row, key in enumerate(zip(*columns, strict=True) if names else [()] * self.size):
            rows.setdefault(key, []).append(row)
        for key, members in rows.items():
            yield dict(zip(names, key, strict=True)), np.array(members)

    def records(self) -> list[dict[str, Any]]:
        columns = [map(plain, column.tolist()) for column in self.values()]
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]

    def write_csv(self, file: TextIO) -> None:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(self)
        for at in range(0, self.size, 10_000):
            columns = [_cells(column[at : at + 10_000]) for column in self.values()]
            writer.writerows(zip(*columns, strict=True))


def _cells(column: Column) -> list[Any]:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    cells: list[Any] = (column.astype(int) if column.dtype == bool else column).tolist()
    if column.dtype == float:
        return [*map(plain, cells)] if np.isnan(column).any() else cells
    texts = set(cells) if column.dtype.kind in "OU" else ()
    unsafe = {text for text in texts if str(text).lstrip().startswith(("=", "+", "-", "@"))}
    return [f"'{cell}" if cell in unsafe else cell for cell in cells] if unsafe else cells


def or_nan(value: float | None) -> float:
    return nan if value is None else value

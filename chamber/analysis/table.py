"""A tidy table: named NumPy columns of one length."""

from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import Any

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

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for at in range(0, self.size, 10_000):
            columns = [map(plain, column[at : at + 10_000].tolist()) for column in self.values()]
            yield from zip(*columns, strict=True)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self, row, strict=True)) for row in self.rows()]


def or_nan(value: float | None) -> float:
    return nan if value is None else value

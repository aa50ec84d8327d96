"""The project's conventions for DataFrames. A missing number is NaN, and missing text is ''."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

import numpy as np
from pandas import DataFrame, Series, factorize

from chamber.analysis.arrays import Column
from chamber.units import SECOND

Kinds = Mapping[str, type]
"""The name and the type of each column."""
_FORMULA = tuple("=+-@")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_ROWS_AT_ONCE = 25_000


def pack(kinds: Kinds, rows: Iterable[tuple[Any, ...]]) -> Column:
    """Return the rows as a structured array, which is small and quick to make. None becomes NaN."""
    return np.fromiter(rows, [(name, object if k is str else k) for name, k in kinds.items()])


def frame(
    kinds: Kinds, *packed: Column | Mapping[str, Column], in_us: Iterable[str] = ()
) -> DataFrame:
    """Join these parts into one table. Its columns have their types even with no rows. Those that
    are still `in_us` become seconds."""
    parts = packed or [pack(kinds, ())]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in kinds}
    for name in in_us:
        columns[name] /= SECOND
    return DataFrame(
        {n: Series(c, dtype=kinds[n], copy=False) for n, c in columns.items()}, copy=False
    )


def arrays(table: DataFrame, *names: str) -> list[Column]:
    return [np.asarray(table[name]) for name in names]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if value != value or value == "" else value


def groups(table: DataFrame, *names: str) -> Iterator[tuple[dict[str, Any], DataFrame]]:
    """Yield each group with its labels, in order of first appearance. A missing label is None."""
    for key, rows in table.groupby(list(names), sort=False, dropna=False):
        yield dict(zip(names, map(_plain, key), strict=True)), rows


def records(table: DataFrame) -> list[dict[str, Any]]:
    """Return the rows as JSON has them: a missing value is None."""
    names, rows = [*map(str, table)], table.to_numpy(object, copy=True, na_value="").tolist()
    return [{n: None if v == "" else v for n, v in zip(names, row, strict=True)} for row in rows]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: "Series[Any]") -> list[str]:
    """Each distinct value is put into words once, which makes this much quicker than `to_csv`."""
    values = np.asarray(column)
    if column.dtype == "str":
        cells = values.tolist()
        guarded = {
            text: _quoted("'" * text.lstrip().startswith(_FORMULA) + text) if text == text else ""
            for text in set(cells)
        }
        return [*map(guarded.__getitem__, cells)]
    if column.dtype == bool:
        values = values.astype(np.int64)
    elif column.dtype not in (np.int64, np.float64):
        return [*map(_quoted, column.astype("str").fillna(""))]
    codes, bits = factorize(values.view(np.int64))
    texts = np.array([*map(repr, (distinct := bits.view(values.dtype)).tolist())], object)
    texts[np.isnan(distinct)] = ""
    return [*texts.take(codes).tolist()]


def write_csv(table: DataFrame, file: TextIO, heading: bool = True) -> None:
    """Write booleans as 1 and 0. Text that a spreadsheet would run gets an apostrophe."""
    if heading:
        table.iloc[:0].to_csv(file, index=False, lineterminator="\n")
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = [_cells(cells) for _, cells in table.iloc[start : start + _ROWS_AT_ONCE].items()]
        file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")

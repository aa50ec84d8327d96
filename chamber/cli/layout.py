"""Fitting a table to the terminal's width, with no word or number broken."""

from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.table import Table

GAP = 2
PROSE = 24
"""A cell longer than this may wrap at its spaces."""

Column = Sequence[str]
"""A heading, then the cells."""


class Sized(NamedTuple):
    column: Column
    width: int


def _widest(texts: Sequence[str]) -> int:
    return max(map(cell_len, texts), default=0)


def _narrowest(column: Column) -> int:
    return max(_widest(" ".join(column).split()), min(_widest(column[1:]), PROSE))


def full_width(columns: Sequence[Column]) -> int:
    return sum(_widest(column) + GAP for column in columns) - GAP


def _spare(part: Sequence[Sized], width: int) -> int:
    return width + GAP - sum(sized.width + GAP for sized in part)


def _table(part: Sequence[Sized], spare: int) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    widths = [sized.width for sized in part]
    # Room goes to the cells first, and then to the headings.
    for first_row in (1, 0):
        for index, (column, _) in enumerate(part):
            more = max(0, min(spare, _widest(column[first_row:]) - widths[index]))
            widths[index] += more
            spare -= more
    for ((heading, *cells), _), width in zip(part, widths, strict=True):
        numeric = all(cell[:1] in "-+0123456789" and len(cell) < 16 for cell in cells)
        made.add_column(
            heading, justify="right" if numeric else "left", overflow="fold", max_width=width or 1
        )
    for row in zip(*(sized.column[1:] for sized in part), strict=True):
        made.add_row(*row)
    return made


def fitted(columns: Sequence[Column], width: int) -> list[Table]:
    """Columns that do not fit go on in a further table, which repeats those that name a row."""
    every, names = [Sized(column, _narrowest(column)) for column in columns], columns[0][1:]
    keys = every[: 1 if all(names) and len(set(names)) == len(names) else 2]
    parts = [[*keys]]
    for sized in every[len(keys) :]:
        if len(parts[-1]) > len(keys) and _spare([*parts[-1], sized], width) < 0:
            parts.append([*keys])
        parts[-1].append(sized)
    return [_table(part, _spare(part, width)) for part in parts]

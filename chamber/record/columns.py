"""A log as columns of arrays, so that many rows can be worked on at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from chamber.events import Row
from chamber.tuples import make

Array = NDArray[Any]
_FEW = 8
"""Comparing the codes so many times is quicker than looking each one up."""
_row = partial(make, Row)


class Texts(NamedTuple):
    """A column of text. Each row holds the place of its text among the distinct ones."""

    distinct: list[str]
    codes: Array

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        places: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
        return cls([*places], codes.astype(np.min_scalar_type(-len(places) - 1)))

    def take(self, places: Array) -> Self:
        return self._replace(codes=self.codes.take(places))

    def are(self, text: str) -> Array:
        return np.equal(self.codes, self.distinct.index(text) if text in self.distinct else -1)

    def among(self, texts: Iterable[str]) -> Array:
        found = np.zeros(len(self.codes), bool)
        if len(wanted := set(texts).intersection(self.distinct)) > _FEW:
            return np.array([text in wanted for text in self.distinct], bool).take(self.codes)
        for text in wanted:
            found |= self.are(text)
        return found

    def containing(self, part: str) -> Array:
        if part not in "\t".join(self.distinct):
            return np.zeros(len(self.codes), bool)
        return self.among(text for text in self.distinct if part in text)

    def cells(self, places: Array | slice = slice(None)) -> Array:
        return np.array(self.distinct, object).take(self.codes[places])


class Columns(NamedTuple):
    time_us: Array
    """Whole numbers, as floats."""
    event: Texts
    channel: Texts
    detail: Texts

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        time_us, *texts = [*zip(*rows, strict=True)] or [(), (), (), ()]
        return cls(np.array(time_us, float), *map(Texts.of, texts))

    @property
    def end_us(self) -> int:
        return int(self.time_us[-1]) if len(self.time_us) else 0

    def cells(self, places: Array | slice) -> tuple[Iterable[int], list[str], list[str], list[str]]:
        event, channel, detail = (column.cells(places).tolist() for column in self[1:])
        return map(int, self.time_us[places].tolist()), event, channel, detail

    def rows(self, places: Array | slice = slice(None)) -> list[Row]:
        return [*map(_row, zip(*self.cells(places), strict=True))]

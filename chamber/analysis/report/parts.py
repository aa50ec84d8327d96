"""What a report's sections are made from, and what they are made of. All text is plain text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure

from chamber.analysis.dataset import Dataset
from chamber.analysis.mountain import Fit, described, fit_mountains
from chamber.analysis.observations import KINDS, read_observations, tested
from chamber.analysis.table import Column, Table
from chamber.record.folder import files_and_sessions, find


@dataclass(frozen=True)
class Plot:
    """A figure from `style.sheet`. The page numbers it, marks it if simulated, and saves it."""

    name: str
    """For its file."""
    figure: Figure
    caption: str
    origins: Collection[str] = ()
    """Of its data. By default, those of the whole report."""


@dataclass(frozen=True)
class Grid:
    """A table of numbers. A float is given to four figures, and None or NaN is left blank."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Caution:
    text: str


Block = str | Caution | Grid | Plot


@dataclass(frozen=True)
class Section:
    """Left out if it has no blocks. If they come from a generator, each figure is freed in turn."""

    title: str
    blocks: Iterable[Block]


@dataclass(frozen=True)
class Options:
    by: Sequence[str] = ()
    pool: Sequence[str] = ()
    resamples: int = 1000
    subjective: bool = False


@dataclass(frozen=True)
class Subject:
    """A rehearsal under a rat's id is a subject of its own."""

    name: str
    origins: Collection[str]
    session_rows: Column
    trials: Table


@dataclass(frozen=True)
class Context:
    data: Dataset | None
    """None if only tables of observations were given."""
    observations: Table
    """The test trials, from sessions and tables both."""
    options: Options = field(default_factory=Options)

    @classmethod
    def read(cls, paths: Sequence[Path], options: Options) -> "Context":
        files, folders = files_and_sessions(paths)
        data = Dataset(find(folders)) if folders else None
        tables = [read_observations(files) if files else Table.of(KINDS, [])]
        return cls(data, Table.joined(tables + ([tested(data.trials)] if data else [])), options)

    @cached_property
    def origins(self) -> set[str]:
        return {*self.observations["origin"], *(self.data.sessions["origin"] if self.data else ())}

    @cached_property
    def fits(self) -> list[Fit]:
        """The subjective-price protocol is always fitted with the form that it exists to test."""
        trials, asked = self.observations, self.options
        felt = trials["protocol"] == "subjective-price"
        parts = [(trials.take(~felt), asked.subjective), (trials.take(felt), True)]
        if "protocol" in (*asked.by, *asked.pool):
            parts = [(trials, asked.subjective or bool(felt.any()))]
        return [
            fit
            for part, subjective in parts
            for fit in fit_mountains(part, asked.by, asked.pool, asked.resamples, 0, subjective)
        ]

    def subjects(self) -> Iterator[Subject]:
        """Those that have sessions."""
        if not self.data:
            return
        sessions, trials = self.data.sessions, self.data.trials
        own = {(*key.values(),): rows for key, rows in trials.groups("subject", "origin")}
        for labels, rows in sessions.groups("subject", "origin"):
            found = trials.take(own.get((*labels.values(),), slice(0)))
            yield Subject(described(labels), [labels["origin"]], rows, found)

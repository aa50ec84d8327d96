"""What a report's sections are made from, and what they are made of. All text is plain text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from matplotlib.figure import Figure

from chamber.analysis.dataset import Dataset
from chamber.analysis.labels import Labelled, described
from chamber.analysis.mountain.fit import Fit, fit_by_protocol
from chamber.analysis.observations import KINDS, read_observations, tested, with_rows
from chamber.analysis.prose import Prose
from chamber.analysis.table import Column, Table
from chamber.record.folder import files_and_sessions, find


@dataclass(frozen=True)
class Plot:
    """A figure from `style.sheet`. The page numbers it, marks it if simulated, and saves it."""

    name: str
    """For its file."""
    figure: Figure
    caption: str
    origins: Collection[str | None]
    """Of its data."""


Block = Prose | Plot
MOST_DRAWN = 12
R = TypeVar("R", bound=Labelled)


def marked(results: Sequence[R]) -> Iterator[tuple[R, bool]]:
    """Each with whether it has figures: past `MOST_DRAWN`, only each subject's latest has."""
    latest = {(r.labels.get("subject"), r.labels["origin"]): r for r in results}
    for result in results:
        yield result, len(results) <= MOST_DRAWN or any(result is r for r in latest.values())


class Job(partial[Iterator[Block]]):
    """Blocks that another process can make, since they need only these arguments."""

    def __iter__(self) -> Iterator[Block]:
        return self()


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
    """The test trials, from sessions and tables both. Those from a table have a `row` of -1."""
    options: Options = field(default_factory=Options)

    @classmethod
    def read(cls, paths: Sequence[Path], options: Options) -> "Context":
        files, folders = files_and_sessions(paths)
        data = Dataset(find(folders)) if folders else None
        given = read_observations(files) if files else Table.of(KINDS, [])
        given["row"] = np.full(given.size, -1)
        logged = [tested(with_rows(data.trials))] if data else []
        return cls(data, Table.joined([given, *logged]), options)

    @cached_property
    def origins(self) -> set[str]:
        return {*self.observations["origin"], *(self.data.sessions["origin"] if self.data else ())}

    @cached_property
    def fits(self) -> list[Fit]:
        return self._fitted(self.observations, self.options.by)

    @cached_property
    def session_fits(self) -> list[Fit]:
        """Of sessions alone, with probabilities as the only conditions: mostly, the same fits."""
        logged = self.observations["row"] >= 0
        if logged.all() and not self.options.by:
            return self.fits
        return self._fitted(self.observations.take(logged), ())

    def _fitted(self, trials: Table, by: Sequence[str]) -> list[Fit]:
        asked = self.options
        return fit_by_protocol(trials, by, asked.pool, asked.resamples, asked.subjective)

    def subjects(self) -> Iterator[Subject]:
        """Those that have sessions."""
        if not self.data:
            return
        sessions, trials = self.data.sessions, self.data.trials
        own = {(*key.values(),): rows for key, rows in trials.groups("subject", "origin")}
        for labels, rows in sessions.groups("subject", "origin"):
            found = trials.take(own.get((*labels.values(),), slice(0)))
            yield Subject(described(labels), [labels["origin"]], rows, found)

"""The input of a report's sections, and the blocks that they return. All text is plain text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from pandas import DataFrame, Series

from chamber.analysis.cohort import Measured
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import groups
from chamber.analysis.labels import Labelled, described
from chamber.analysis.mountain.fit import Fit, fit_by_protocol
from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.study import screen
from chamber.analysis.observations import observations
from chamber.analysis.prose import Prose
from chamber.analysis.thresholds.series import may_have_series
from chamber.analysis.thresholds.table import Thresholds, thresholds
from chamber.record.folder import Recording
from chamber.report.conditions import phase_labels
from chamber.report.sheet import Sheet
from chamber.workers import ALONE, Team


@dataclass(frozen=True)
class Plot:
    """The page numbers it, marks it if simulated, and saves it."""

    name: str
    """Used in the name of its file."""
    figure: Sheet
    caption: str
    origins: Collection[str | None]
    """The origins of its data."""


@dataclass(frozen=True)
class Finding:
    """A sentence that gives a main result."""

    text: str


class RatValues(NamedTuple):
    """What one of a subject's results gives to the results across rats."""

    what: str
    labels: dict[str, Any]
    measured: Measured


Block = Prose | Finding | Plot
MOST_DRAWN = 12
R = TypeVar("R", bound=Labelled)


def choose_drawn(results: Sequence[R]) -> Iterator[tuple[R, bool]]:
    """Yield each result, and whether to draw it. With many, draw only each subject's latest."""
    latest = {(r.labels.get("subject"), r.labels["origin"]): r for r in results}
    for result in results:
        yield result, len(results) <= MOST_DRAWN or any(result is r for r in latest.values())


class Job(partial[Iterator[Block]]):
    """Blocks that another process can make, since they need only these arguments."""

    def __iter__(self) -> Iterator[Block]:
        return self()


@dataclass(frozen=True)
class ReportSection:
    """A section with no blocks is left out. Use a generator, so that each figure is freed in
    turn."""

    title: str
    blocks: Iterable[Block]
    folded: bool = False


@dataclass(frozen=True)
class ReportSubject:
    """One subject's sessions of one origin. Simulated sessions are kept apart from real ones."""

    name: str
    origins: Collection[str]
    sessions: DataFrame
    trials: DataFrame


@dataclass(frozen=True)
class Context:
    """One subject's sessions. In their trials, `phase` is a label, with the phase's name."""

    data: Dataset
    options: Options = field(default_factory=Options)
    full: bool = True
    team: Team = ALONE
    values: list[RatValues] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        recordings: Sequence[Recording],
        options: Options,
        full: bool = True,
        team: Team = ALONE,
    ) -> "Context":
        data = Dataset(recordings, team.together)
        data.trials["phase"] = Series(phase_labels(data), dtype="str")
        return cls(data, options, full, team)

    @cached_property
    def observations(self) -> DataFrame:
        """The test trials."""
        return observations((), self.data)

    @cached_property
    def thresholds(self) -> Thresholds | None:
        return thresholds(self.data) if may_have_series(self.data.trials) else None

    @cached_property
    def session_fits(self) -> list[Fit]:
        """Fits with probabilities as the only conditions."""
        trials, asked = screen(self.observations)[0], self.options
        return fit_by_protocol(trials, (), asked.pool, asked.resamples, asked.subjective)

    @cached_property
    def subjects(self) -> list[ReportSubject]:
        trials, found = self.data.trials, []
        for labels, sessions in groups(self.data.sessions, "subject", "origin"):
            own = trials[trials["session_row"].isin(sessions.index)]
            found.append(ReportSubject(described(labels), [labels["origin"]], sessions, own))
        return found

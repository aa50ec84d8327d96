"""Changes of rate in sessions, and in files of intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from statistics import median_high

import numpy as np

from chamber.analysis.concurrent.bayes import ChangeTime
from chamber.analysis.concurrent.groups import Member, SessionGroup, session_groups, transitions
from chamber.analysis.concurrent.intervals import read_intervals
from chamber.analysis.concurrent.reversions import Reversion, reversions
from chamber.analysis.concurrent.series import FEWEST_EVENTS, EventSeries
from chamber.analysis.concurrent.stays import Span
from chamber.analysis.concurrent.transitions import Lags, Transition, summarise
from chamber.analysis.dataset import Dataset
from chamber.events import LEVERS
from chamber.models.changes import CRITERION, find_changes
from chamber.progress import tracked

STABLE_EVENTS = 40_000
"""How many are simulated to find the rate of false changes."""


@dataclass(frozen=True)
class ChangePoint:
    event: int
    """The number of the last event at the old rate."""
    time: float
    logit: float
    noticed: int
    """The event at which the evidence sufficed."""
    rate_before: float
    rate_after: float


@dataclass(frozen=True)
class SeriesChanges(SessionGroup):
    """Times are seconds of the schedule clock, or in a file's own unit."""

    session: str
    """The name of the session, or of the file."""
    lever: str | None
    kind: str
    """`rewards`, `stays` or `intervals`."""
    events: int
    change_points: list[int]
    changes: list[ChangePoint]
    change_time: ChangeTime | None
    ideal_logit: float | None
    """log10 of the ideal detector's odds of a change, at the end of the series."""
    note: str
    """Why there is no `change_time`, or why it means nothing."""


@dataclass(frozen=True)
class GroupLags(SessionGroup):
    transitions: list[Transition]
    lags: Lags
    reversions: list[Reversion]


@dataclass(frozen=True)
class FalseChanges:
    """What the criterion finds in simulated series whose rate is constant."""

    series_length: int
    events: int
    changes: int
    one_in: float | None


@dataclass(frozen=True)
class Changes:
    criterion: float
    change_points: list[int]
    """The numbers of the events at which a rate changed. In sessions, these are the rewards on both
    levers, numbered in the order of the log. The numbering continues through the sessions, or the
    files, of `series`."""
    series: list[SeriesChanges]
    subjects: list[GroupLags]
    false_changes: FalseChanges


def false_changes(criterion: float, length: int) -> FalseChanges:
    """Count the changes found in simulated series of constant rate. Longer series give fewer."""
    length = min(max(length, FEWEST_EVENTS), STABLE_EVENTS)
    stable = np.random.default_rng(0).exponential(size=(STABLE_EVENTS // length, length))
    count = sum(len(find_changes(intervals, criterion)) for intervals in stable.tolist())
    return FalseChanges(length, stable.size, count, stable.size / count if count else None)


def _points(series: EventSeries, criterion: float) -> list[ChangePoint]:
    found = find_changes(np.diff(series.times, prepend=0).tolist(), criterion)
    events = [change.event for change in found]
    counts = np.diff([0, *events, len(series.times)]).tolist()
    spans = np.diff([0, *(series.times[event - 1] for event in events), series.duration]).tolist()
    rates = [count / span if span else inf for count, span in zip(counts, spans, strict=True)]
    return [
        ChangePoint(
            c.event, float(series.shown[c.event - 1]), c.logit, c.noticed, *rates[n : n + 2]
        )
        for n, c in enumerate(found)
    ]


def _note(series: EventSeries) -> str:
    if not series.change_time:
        return "too few separate events to place a change"
    return "" if series.changed else "no change is evident"


def _search(
    labels: SessionGroup, source: tuple[str, str | None, str], series: EventSeries, criterion: float
) -> SeriesChanges:
    points = _points(series, criterion)
    return SeriesChanges(
        *(labels.subject, labels.origin, labels.drug, labels.currents_ua, labels.powers_mw),
        *source,
        events=len(series.times),
        change_points=[point.event for point in points],
        changes=points,
        change_time=series.change_time,
        ideal_logit=series.logit,
        note=_note(series),
    )


def _series_of(member: Member) -> Iterator[tuple[str, str, EventSeries]]:
    """Yield the series of rewards and of stays on each lever, unless it is empty."""
    whole = Span(0.0, member.timeline.clock_s, None)
    for kind, make in (("rewards", EventSeries.of_rewards), ("stays", EventSeries.of_departures)):
        for lever in LEVERS:
            if (series := make(member.timeline, lever, whole)).times.size:
                yield lever, kind, series


def _gathered(
    criterion: float, points: list[int], series: list[SeriesChanges], subjects: list[GroupLags]
) -> Changes:
    length = median_high([own.events for own in series] or [0])
    return Changes(criterion, sorted(points), series, subjects, false_changes(criterion, length))


def _of_group(
    criterion: float, labels: SessionGroup, members: list[Member]
) -> tuple[list[int], list[SeriesChanges], GroupLags]:
    """Its change points count the rewards from its own first."""
    points, searched, counted = list[int](), [], 0
    for member in members:
        levers = member.timeline.reward_levers
        for lever, kind, series in _series_of(member):
            searched.append(_search(labels, (member.session, lever, kind), series, criterion))
            if kind == "rewards":
                before = np.flatnonzero(levers == lever) + counted
                points += [int(before[event - 1]) + 1 for event in searched[-1].change_points]
        counted += len(levers)
    found = transitions(members)
    lags, back = summarise(found), reversions(members)
    return (
        points,
        searched,
        GroupLags(**vars(labels), transitions=found, lags=lags, reversions=back),
    )


def analyse_changes(data: Dataset, criterion: float = CRITERION) -> Changes:
    groups = session_groups(data, range(len(data.recordings)))
    found = data.mapper(partial(_of_group, criterion), groups, groups.values())
    points, searched, subjects, counted = list[int](), list[SeriesChanges](), [], 0
    for members in tracked(groups.values(), "Groups of sessions"):
        own_points, own_series, lags = next(found)
        points += (counted + point for point in own_points)
        searched += own_series
        subjects.append(lags)
        counted += sum(len(member.timeline.reward_levers) for member in members)
    return _gathered(criterion, points, searched, subjects)


def analyse_interval_files(paths: Sequence[Path], criterion: float = CRITERION) -> Changes:
    points: list[int] = []
    searched, counted, unlabelled = [], 0, SessionGroup(None, None, None, (), ())
    for path in paths:
        series = EventSeries.of_intervals(read_intervals(path))
        searched.append(_search(unlabelled, (str(path), None, "intervals"), series, criterion))
        points += [counted + event for event in searched[-1].change_points]
        counted += len(series.times)
    return _gathered(criterion, points, searched, [])

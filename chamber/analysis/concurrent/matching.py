"""Stays against incomes: equations 1 and 2 of Gallistel et al. (2001)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis.arrays import Floats
from chamber.analysis.concurrent import preceding
from chamber.analysis.concurrent.groups import Member, SessionGroup, session_groups, transitions
from chamber.analysis.concurrent.lines import LineFit, fit_line
from chamber.analysis.concurrent.reversions import Reversion, reversions
from chamber.analysis.concurrent.stays import ZERO_STAY_S, Span, may_have_two_levers
from chamber.analysis.concurrent.transitions import Lags, Transition, summarise
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays
from chamber.events import LEVERS
from chamber.progress import tracked

FEWEST = 5
"""The fewest rewards and departures on each lever with which a condition enters a fit."""
RATIO_SPREAD, INCOME_SPREAD = 2, 1.5
"""The factors by which rates of reward must differ between conditions before a line is fitted."""


@dataclass(frozen=True)
class Side:
    """One lever, over a session or a part of one."""

    responses: int
    rewards: int
    stays: int
    departures: int
    """The stays that are not censored."""
    stay_total_s: float
    mean_stay_s: float
    """The total over the departures, which allows for censoring. NaN if there were none."""
    leaving_hz: float
    income_hz: float
    """Rewards a second of the schedule clock."""
    mean_travel_s: float
    """The mean time to travel from this lever to the other."""
    return_hz: float
    """Rewards a second of stay on this lever. Matching makes the two returns equal."""


@dataclass(frozen=True)
class MatchingCondition:
    """A session, or the part of one that had one pair of schedules."""

    session: str
    start_s: float
    end_s: float
    vi_s: tuple[float, float] | None
    left: Side
    right: Side

    @property
    def usable(self) -> bool:
        return all(min(s.rewards, s.departures) >= FEWEST for s in (self.left, self.right))


@dataclass(frozen=True)
class PooledStays:
    """The stays on one side of a pair of schedules and of its mirror image."""

    vi_s: float | None
    other_vi_s: float | None
    side: str
    """`richer`, `leaner` or `either`; the lever, if the schedules are unknown."""
    stays: int
    mean_stay_s: float
    variation: float
    """The SD over the mean, which is 1 for exponential stays."""
    mean_travel_s: float
    shortest_travel_s: float


@dataclass(frozen=True)
class Matching(SessionGroup):
    sessions: list[MatchingCondition]
    conditions: list[MatchingCondition]
    schedules: list[PooledStays]
    equation_1: LineFit | None
    """log10 of the ratio of mean stays on log10 of the ratio of incomes, left over right."""
    equation_2: LineFit | None
    """Summed leaving rates on summed incomes, both per second: the slope is a, the intercept b."""
    equation_2_lower: LineFit | None
    """Equation 2 without the highest overall rate, at which the paper's rats saturated."""
    preceding: preceding.Preceding | None
    transitions: list[Transition]
    lags: Lags
    reversions: list[Reversion]
    messages: list[str]


def _ratio(total: float, count: float) -> float:
    return float(total / count) if count else nan


def _side(member: Member, span: Span, lever: str) -> Side:
    stays = member.timeline.stays_in(span, lever)
    lengths_s, censored, responses, travel_s = arrays(
        stays, "duration_s", "censored", "responses", "travel_s"
    )
    rewards = len(member.timeline.rewards_in(span, lever))
    total_s, departures = float(lengths_s.sum()), int((~censored).sum())
    return Side(
        *(int(responses.sum()), rewards, len(stays), departures, total_s),
        *(_ratio(total_s, departures), _ratio(departures, total_s)),
        _ratio(rewards, span.end_s - span.start_s),
        _ratio(np.nansum(travel_s), departures),
        _ratio(rewards, total_s),
    )


def _condition(member: Member, span: Span) -> MatchingCondition:
    left, right = (_side(member, span, lever) for lever in LEVERS)
    return MatchingCondition(member.session, span.start_s, span.end_s, span.vi_s, left, right)


def _whole(member: Member) -> MatchingCondition:
    first, *others = member.timeline.spans
    return _condition(member, Span(0.0, member.timeline.clock_s, None if others else first.vi_s))


def pooled_stays(members: list[Member]) -> Iterator[tuple[PooledStays, DataFrame]]:
    """Yield the stays on each schedule with their summary, from the richest to the leanest."""
    pools: dict[tuple[float, float, str], list[DataFrame]] = {}
    for timeline in (member.timeline for member in members):
        for span in timeline.spans:
            vi_s = span.vi_s or (0, 0)
            for lever, here, there in zip(LEVERS, vi_s, vi_s[::-1], strict=True):
                side = "richer" if here < there else "leaner" if here > there else "either"
                own = timeline.stays_in(span, lever)
                pools.setdefault((here, there, side if here else lever), []).append(own)
    for (here, there, side), parts in sorted(pools.items()):
        stays = pd.concat(parts, ignore_index=True)
        if len(ended := stays[~stays["censored"]]):
            lengths_s, travel_s = ended["duration_s"], ended["travel_s"]
            mean_s = _ratio(stays["duration_s"].sum(), len(ended))
            variation = float(lengths_s.std() / lengths_s.mean())
            figures = mean_s, variation, float(travel_s.mean()), float(travel_s.min())
            yield PooledStays(here or None, there or None, side, len(stays), *figures), stays


def rates(conditions: list[MatchingCondition]) -> tuple[Floats, Floats]:
    """Return the incomes and leaving rates of the usable conditions, with a row for each lever."""
    rows = [
        [(s.income_hz, s.leaving_hz) for s in (c.left, c.right)] for c in conditions if c.usable
    ]
    income_hz, leaving_hz = np.reshape(rows, (-1, 2, 2)).T
    return income_hz, leaving_hz


def _offered_hz(conditions: list[MatchingCondition]) -> Floats:
    """Return the scheduled rates of reward, or the incomes if those are unknown.

    On one pair of schedules, incomes vary only because stays do. A line through them would mistake
    the effect for the cause.
    """
    rows = [
        1 / np.array(c.vi_s) if c.vi_s else (c.left.income_hz, c.right.income_hz)
        for c in conditions
        if c.usable
    ]
    return np.array(rows, float).reshape(-1, 2).T


def _varied(values: Floats, factor: float) -> bool:
    return len(values) >= 3 and bool(values.max() >= factor * values.min())


def _fit(x: Floats, y: Floats) -> LineFit | None:
    return fit_line(x, y) if np.ptp(x) else None


def _equation_1(conditions: list[MatchingCondition]) -> LineFit | None:
    if not _varied(np.divide(*_offered_hz(conditions)), RATIO_SPREAD):
        return None
    income_hz, leaving_hz = rates(conditions)
    return _fit(np.log10(income_hz[0] / income_hz[1]), np.log10(leaving_hz[1] / leaving_hz[0]))


def _equation_2(conditions: list[MatchingCondition]) -> LineFit | None:
    if not _varied(_offered_hz(conditions).sum(axis=0), INCOME_SPREAD):
        return None
    income_hz, leaving_hz = rates(conditions)
    return _fit(income_hz.sum(axis=0), leaving_hz.sum(axis=0))


def _overall_hz(condition: MatchingCondition) -> float:
    return sum(1 / vi_s for vi_s in condition.vi_s) if condition.vi_s else nan


def _lower(conditions: list[MatchingCondition]) -> list[MatchingCondition]:
    highest_hz = max((_overall_hz(c) for c in conditions if c.vi_s and c.usable), default=nan)
    return [c for c in conditions if _overall_hz(c) < 0.95 * highest_hz]


def _messages(found: Matching, members: list[Member]) -> Iterator[str]:
    if not found.schedules:
        yield "the rat never went from one lever to the other, so no stay was seen to end"
    if len(found.currents_ua + found.powers_mw) > 1:
        name = "power" if found.powers_mw else "current"
        yield f"the {name} was changed during these sessions, so their rewards are not all alike"
    if few := sum(not condition.usable for condition in found.conditions):
        yield (
            f"{few} of {len(found.conditions)} conditions had fewer than {FEWEST} rewards or "
            "departures on a lever, and enter no fit"
        )
    if not found.equation_1:
        yield f"equation 1 needs 3 conditions whose ratios of rates span {RATIO_SPREAD}-fold"
    if not found.equation_2:
        yield f"equation 2 needs 3 conditions whose overall rates span {INCOME_SPREAD}-fold"
    if not found.preceding:
        yield (
            f"the check on the preceding intervals needs {preceding.FEWEST_STAYS} unrewarded stays "
            "of varied length, after varied intervals"
        )
    if not found.transitions:
        yield "there is no lag to measure: no session has a change in its rates of reward"
    if not all(member.timeline.releases for member in members):
        yield "where a log has no releases, a stay ends at its last press, and so is too short"
    if zero := sum(int(member.timeline.stays["zero_length"].sum()) for member in members):
        yield f"{zero} stays took no time on the schedule clock, and count as {ZERO_STAY_S} s each"


def matching_of(labels: SessionGroup, members: list[Member]) -> Matching | None:
    """Analyse one group of sessions. Return None if it has no stays."""
    given, members = len(members), [member for member in members if len(member.timeline.stays)]
    if not members:
        return None
    conditions = [_condition(member, span) for member in members for span in member.timeline.spans]
    changes = transitions(members)
    found = Matching(
        **vars(labels),
        sessions=[*map(_whole, members)],
        conditions=conditions,
        schedules=[pool for pool, _ in pooled_stays(members)],
        equation_1=_equation_1(conditions),
        equation_2=_equation_2(conditions),
        equation_2_lower=_equation_2(_lower(conditions)),
        preceding=preceding.check_preceding(m.timeline for m in members),
        transitions=changes,
        lags=summarise(changes),
        reversions=reversions(members),
        messages=[],
    )
    if given > len(members):
        found.messages.append(f"{given - len(members)} sessions have no stays, and are left out")
    found.messages.extend(_messages(found, members))
    return found


def two_lever_groups(data: Dataset) -> dict[SessionGroup, list[Member]]:
    rows = [row for row, each in enumerate(data.recordings) if may_have_two_levers(each)]
    return session_groups(data, rows)


def analyse_matching(data: Dataset) -> list[Matching]:
    """Return a result for each group of sessions that has stays."""
    groups = two_lever_groups(data)
    found = data.mapper(matching_of, groups, groups.values())
    return [*filter(None, tracked(found, "Groups of sessions", len(groups)))]

"""Do stays follow the last interval between rewards on each lever? (The paper's Figure 12.)"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from chamber.analysis.concurrent.lines import interval
from chamber.analysis.concurrent.stays import Course, Span
from chamber.analysis.table import Table
from chamber.events import LEVERS

FEWEST_STAYS = 100
_FEWEST_IN_A_SPAN = 10


@dataclass(frozen=True)
class Preceding:
    stays: int
    slope: float
    """Of log stay on log(the other lever's last interval / this one's), within schedules. It is 0
    if those intervals do not matter, and 0.5 if they alone set the incomes of equation 1; or
    rather less, since long stays are more often rewarded, and so left out."""
    slope_interval: tuple[float, float]
    r_squared: float


def _unrewarded(course: Course, span: Span) -> Iterator[Table]:
    stays, last_s = course.stays_in(span), {}
    for lever in LEVERS:
        times_s = course.reward_times(lever)
        times_s = times_s[course.within(times_s, span)]
        intervals_s = np.r_[0, 0, np.diff(times_s)]
        last_s[lever] = intervals_s[times_s.searchsorted(stays["start_s"], "right")]
    usable = ~stays["censored"] & (stays["rewards"] == 0) & (np.minimum(*last_s.values()) > 0)
    for here, there in (LEVERS, LEVERS[::-1]):
        own = usable & (stays["lever"] == here)
        if own.sum() >= _FEWEST_IN_A_SPAN:
            ratio = np.log10(last_s[there][own] / last_s[here][own])
            stay = np.log10(stays["duration_s"][own])
            yield Table(log_ratio=ratio - ratio.mean(), log_stay=stay - stay.mean())


def unrewarded_stays(courses: Iterable[Course]) -> list[Table]:
    """For each lever and span, the logs of the stays and of their ratios, less their means."""
    return [own for course in courses for span in course.spans for own in _unrewarded(course, span)]


def check_preceding(parts: list[Table]) -> Preceding | None:
    if sum(part.size for part in parts) < FEWEST_STAYS:
        return None
    table = Table.joined(parts)
    x, y = table["log_ratio"], table["log_stay"]
    if min(np.ptp(x), np.ptp(y)) < 1e-6:
        return None
    slope = float(x @ y / (x @ x))
    # Successive stays share their intervals, so each run of them counts as one observation.
    runs = np.flatnonzero(np.r_[True, np.diff(x) != 0])
    scores = np.add.reduceat(x * (y - slope * x), runs)
    error = float(np.sqrt(scores @ scores) / (x @ x))
    bounds = interval(slope, error, len(runs) - 1)
    return Preceding(table.size, slope, bounds, float(slope * (x @ y) / (y @ y)))

"""What Breton judged by eye (2013, section 2.2.2): the reach of each sweep, and stability."""

from dataclasses import dataclass, field
from math import log

import numpy as np
from scipy.special import ndtri

from chamber.analysis.aim.locate import Location
from chamber.analysis.aim.recent import Recent, planned
from chamber.analysis.mountain.surface import CEILING, FLOOR, SHARED
from chamber.analysis.table import Floats, Table

NEAR = 0.25
"""An end of a sweep is at the ceiling or the floor if it is within this share of the height."""
DRIFT = 0.05
"""In log10 units. A smaller difference does not matter, however certain it is."""
WORST_ERROR = 0.15
"""A survey with a greater standard error, in log10 units, has no location."""


@dataclass(frozen=True)
class Reach:
    protocol: str
    sweep: str
    trials: int
    frequency_hz: tuple[float, float]
    """At the best payoff and at the worst, as are `price_s` and `time_allocation`."""
    price_s: tuple[float, float]
    time_allocation: tuple[float, float]
    reaches_ceiling: bool
    reaches_floor: bool
    spans: bool


@dataclass(frozen=True)
class Survey:
    protocol: str
    phase: int
    survey: int
    trials: int
    fhm_hz: float
    pe_s: float
    log10_from_others: tuple[float, float] | None
    """Of Fhm and of Pe."""
    stands_out: bool


@dataclass
class Stability:
    surveys: list[Survey] = field(default_factory=list)
    log10_trend: tuple[float, float] | None = None
    """Of Fhm and of Pe, for each survey."""
    log10_trend_margin: tuple[float, float] | None = None
    """At 99 %."""
    drifting: bool = False
    stable: bool | None = None
    """None with fewer than three surveys."""


def _pair(values: Floats) -> tuple[float, float]:
    return float(values[0]), float(values[-1])


def _reach(protocol: str, sweep: str, trials: Table, floor: float, ceiling: float) -> Reach:
    trials = trials.take(np.lexsort([trials["price_s"], -trials["frequency_hz"]]))
    points = [rows for _, rows in trials.groups("frequency_hz", "price_s")]
    # One trial is too noisy to judge an end by, so its neighbour joins it.
    ends = (np.concatenate(p[: 1 if len(p[0]) > 1 else 2]) for p in (points, points[::-1]))
    top, bottom = (float(trials["time_allocation"][rows].mean()) for rows in ends)
    margin = NEAR * (ceiling - floor)
    high, low = top >= ceiling - margin, bottom <= floor + margin
    hz, price_s = _pair(trials["frequency_hz"]), _pair(trials["price_s"])
    return Reach(protocol, sweep, trials.size, hz, price_s, (top, bottom), high, low, high and low)


def reaches(found: Recent, levels: Floats) -> list[Reach]:
    """Each protocol's sweeps, as they were last aimed."""
    lists, result = [planned(recording) for recording in found.recordings], []
    for labels, rows in found.trials.groups("protocol"):
        own = found.trials.take(rows)
        alike = [row for row, trials in enumerate(lists) if trials == lists[own["session_row"][-1]]]
        own = own.take(np.isin(own["session_row"], alike))
        own["at_s"] = np.where(own["sweep"] == "frequency", own["price_s"], 0)
        result += [
            _reach(
                labels["protocol"], key["sweep"], own.take(at), *levels[[FLOOR, CEILING]].tolist()
            )
            for key, at in sorted(own.groups("sweep", "at_s"), key=lambda g: str(g[0]))
            if key["sweep"]
        ]
    return result


def stability(trials: Table, whole: Location) -> Stability:
    """Each survey is located with the shape of the whole."""
    tests, located = trials.take(trials["kind"] == "test"), []
    for labels, rows in tests.groups("protocol", "phase", "survey"):
        part = Location(tests.take(rows), whole.best[SHARED:], whole)
        if labels["survey"] and part.errors.max() < WORST_ERROR * log(10):
            name = labels["protocol"], labels["phase"], int(labels["survey"]), len(rows)
            located.append((name, part))
    result, count = Stability(), len(located)
    places = np.array([part.best[SHARED:] for _, part in located]) / log(10)
    weights = (np.array([part.errors for _, part in located]) / log(10)) ** -2
    for row, (name, _) in enumerate(located):
        apart, odd = None, False
        if count > 1:
            others, theirs = np.delete(places, row, 0), np.delete(weights, row, 0)
            gap = places[row] - np.average(others, 0, theirs)
            # Bonferroni: 1 % over all the surveys.
            margin = ndtri(1 - 0.005 / count) * np.sqrt(1 / weights[row] + 1 / theirs.sum(0))
            apart, odd = _pair(gap), bool((abs(gap) > np.maximum(margin, DRIFT)).any())
        result.surveys.append(Survey(*name, *_pair(10 ** places[row]), apart, odd))
    if count > 2:
        order = np.tile(np.arange(count, dtype=float), (2, 1)).T
        order -= np.average(order, 0, weights)
        spread = (weights * order**2).sum(0)
        trend, margin = (weights * order * places).sum(0) / spread, 2.58 / np.sqrt(spread)
        result.log10_trend, result.log10_trend_margin = _pair(trend), _pair(margin)
        result.drifting = bool((abs(trend) > np.maximum(margin, DRIFT / (count - 1))).any())
        result.stable = not result.drifting and not any(s.stands_out for s in result.surveys)
    return result

"""Dwell times, and the bins that keep a fit's cost from growing with their number."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from chamber.analysis.arrays import Column, Floats, averages, numbered
from chamber.analysis.frames import arrays
from chamber.analysis.states.model import ANY, TAP_S, Window

PAYOFF_STEP = 0.05
"""The width of a bin, in log10 payoff."""
TIME_STEP = 0.1
"""The width of a bin, in ln duration."""
INSTANT_S = 0.001
"""A pause of this length or less counts as no pause."""
LEAST_HOLD_S = 0.05
"""Shorter holds are not fitted. They show the limits of the paw, the switch and the debounce, and
pile up there like a state of their own."""


@dataclass(frozen=True)
class Sample:
    log_payoff: Floats
    duration_s: Floats
    censored: Column
    window_s: Window = ANY
    skipped: Column | None = None
    """Which pauses or leisure bouts the rat skipped, by pressing at once or by tapping. It is None
    for holds and taps, which cannot be skipped."""

    @property
    def entered(self) -> Column:
        return np.ones_like(self.censored) if self.skipped is None else ~self.skipped

    @property
    def ended(self) -> Column:
        found: Column = self.entered & ~self.censored
        return found


def of_kind(activities: DataFrame, *names: str) -> Column:
    return np.asarray(np.any([activities["activity"] == name for name in names], axis=0))


def samples(activities: DataFrame) -> dict[str, Sample]:
    """Return each activity's dwells. A release censored within 1 s has no kind, and is left out."""
    duration_s, censored = arrays(activities, "duration_s", "censored")
    first, log_payoff = arrays(activities, "first", "log_payoff")
    instant = duration_s <= INSTANT_S
    tap = of_kind(activities, "tap") & ~censored
    away = ~first & of_kind(activities, "leisure", "censored_bout")

    def sample(rows: Column, window_s: Window = ANY, skipped: Column | None = None) -> Sample:
        rows = np.flatnonzero(rows)
        time_s = np.maximum(duration_s[rows], INSTANT_S)
        skips = None if skipped is None else skipped[rows]
        return Sample(log_payoff[rows], time_s, censored[rows], window_s, skips)

    return {
        "pause": sample(first & ~(instant & censored), ANY, instant),
        "hold": sample(
            of_kind(activities, "hold") & (duration_s >= LEAST_HOLD_S), (LEAST_HOLD_S, inf)
        ),
        "tap": sample(tap, (0, TAP_S)),
        "leisure": sample(tap | away, (TAP_S, inf), tap),
    }


def levels(log_payoff: Floats) -> Column:
    return numbered(np.round(log_payoff / PAYOFF_STEP))


class Bins(NamedTuple):
    """The means of t and of ln t are all that a gamma's likelihood needs."""

    level: Column
    dwells: Floats
    time_s: Floats
    log_time: Floats

    @classmethod
    def of(cls, level: Column, time_s: Floats) -> "Bins":
        log_time = np.log(time_s)
        group = numbered(level * 1e4 + np.floor(log_time / TIME_STEP))
        count, own, *means = averages(group, level, time_s, log_time)
        return cls(own.round().astype(int), count, *means)

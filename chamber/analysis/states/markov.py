"""Does a pause depend on the work just before it? (Breton 2013, sections 5.4.2.1 and 5.4.2.2)"""

from dataclasses import dataclass

import numpy as np
from pandas import DataFrame
from scipy.special import fdtrc

from chamber.analysis.arrays import Column, Floats, averages, numbered
from chamber.analysis.frames import arrays
from chamber.analysis.states.samples import INSTANT_S, of_kind

LEAST_PAIRS = 20
SIGNIFICANT = 0.01
LEAST_SHARE = 0.01


@dataclass(frozen=True)
class MarkovCheck:
    """Shares of the variance in the logarithm of the pause."""

    pairs: int
    work_alone: float
    work_beyond_payoff: float
    payoff_beyond_work: float
    work_within_cells: float
    """The share among trials of one price, frequency and probability. The verdict uses this one,
    since pauses are not linear in log payoff, and the work bout would explain the rest of that
    curve."""
    p_value: float
    holds: bool


def _explained(y: Floats, *predictors: Floats) -> float:
    design = np.column_stack([np.ones(len(y)), *predictors])
    return float(1 - np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y))


def check(pause_s: Floats, work_s: Floats, log_payoff: Floats, cell: Column) -> MarkovCheck | None:
    """Return the check, or None if there are too few pairs or they do not vary."""
    cell, y, work = numbered(cell), np.log(pause_s), np.log(work_s)
    if (freedom := len(y) - len(np.bincount(cell)) - 1) < LEAST_PAIRS:
        return None
    _, mean_y, mean_work = averages(cell, y, work)
    own_y, own_work = y - mean_y[cell], work - mean_work[cell]
    if min(own_y.std(), own_work.std()) < 1e-9:
        return None
    within = float(np.clip(_explained(own_y, own_work), 0, 1 - 1e-12))
    p_value = float(fdtrc(1, freedom, freedom * within / (1 - within)))
    both, alone = _explained(y, log_payoff, work), _explained(y, work)
    return MarkovCheck(
        *(len(y), alone, both - _explained(y, log_payoff), both - alone, within, p_value),
        holds=p_value >= SIGNIFICANT or within < LEAST_SHARE,
    )


def markov_checks(activities: DataFrame) -> dict[str, MarkovCheck | None]:
    """A work bout is an unbroken run of holds and taps. As in the paper, a pause is left out if it
    is zero, or if it follows a single hold of the whole price."""
    duration_s, trial = arrays(activities, "duration_s", "trial_row")
    censored, first, log_payoff, cell = arrays(
        activities, "censored", "first", "log_payoff", "cell"
    )
    breaks = np.flatnonzero(~of_kind(activities, "hold", "tap"))
    rows, before = breaks[1:], breaks[:-1]
    elapsed_s = np.cumsum(duration_s)
    work_s = elapsed_s[rows - 1] - elapsed_s[before]
    seen = (trial[rows] == trial[before]) & ~censored[rows]
    seen &= (duration_s[rows] > INSTANT_S) & (work_s > INSTANT_S)
    single = (rows - before == 2) & first[before]
    checks = {}
    for name, wanted in (("pause", seen & ~single), ("leisure", seen)):
        own = wanted & of_kind(activities, name)[rows]
        where = log_payoff[rows[own]], cell[rows[own]]
        checks[name] = check(duration_s[rows[own]], work_s[own], *where)
    return checks

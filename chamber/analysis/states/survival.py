"""Observed and fitted survivor functions, for drawing one on the other."""

import numpy as np

from chamber.analysis.arrays import Column, Floats, averages, kaplan_meier
from chamber.analysis.states.activity import Activity, giving_up
from chamber.analysis.states.samples import Sample, levels


def observed(sample: Sample, rows: Column, time_s: Floats) -> Floats:
    """Kaplan and Meier's estimate at these times."""
    return kaplan_meier(sample.duration_s[rows], sample.censored[rows], time_s)


def fitted(activity: Activity, sample: Sample, rows: Column, time_s: Floats) -> Floats:
    """Return the fit's prediction of `observed`, with the bouts in which the rat gave up.

    Dwells differ in payoff, and so in how soon they are censored. Each step therefore averages over
    the dwells that were still under way.
    """
    x, duration_s = sample.log_payoff[rows], sample.duration_s[rows]
    counts, log_payoff = averages(level := levels(x), x)
    gives_up = giving_up(activity.chances, log_payoff)
    surviving = gives_up + (1 - gives_up) * activity.mixture.survivor(log_payoff, time_s[:, None])
    by_level = (np.sort(duration_s.compress(level == n)) for n in range(len(counts)))
    at_risk = counts - np.column_stack([own.searchsorted(time_s[:-1]) for own in by_level])
    kept = surviving[1:] / np.maximum(surviving[:-1], 1e-200)
    steps = (kept * at_risk).sum(1) / np.maximum(at_risk.sum(1), 1)
    return np.cumprod(np.append(surviving[0] @ counts / counts.sum(), steps))

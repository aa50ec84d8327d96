"""The measures of one curve of rate against frequency, or against another value of the train."""

from math import nan

import numpy as np
from scipy.special import xlogy

from chamber.analysis.arrays import Floats

THETA_SHARES = (0.2, 0.3, 0.4, 0.5, 0.6)
LEAST_EVIDENCE = 20
"""Of `evidence_of_a_curve`. Presses at a steady rate reach it in under one series in a thousand."""


def crossing(values: Floats, rates: Floats, share: float) -> float:
    """Return the value, below that of the peak, at which the rate falls to this share of the peak.

    The rate must stay below that for the next trial too. Between two trials, it is taken to be
    linear in the logarithm of the value.
    """
    order = np.argsort(-values, kind="stable")
    logs, rates = np.log(values[order]), rates[order]
    level = share * rates.max()
    for at in range(int(rates.argmax()) + 1, len(rates)):
        if (rates[at : at + 2] < level).all():
            pair = [at, at - 1]
            return float(np.exp(np.interp(level, rates[pair], logs[pair])))
    return nan


def theta_zero(values: Floats, rates: Floats) -> float:
    """Return the value at which a line through the crossings of 20 to 60 % has a rate of zero."""
    logs = np.log([crossing(values, rates, share) for share in THETA_SHARES])
    if np.isnan(logs).any():
        return nan
    if not np.ptp(logs):  # between two trials at one value
        return float(np.exp(logs[0]))
    slope, intercept = np.polyfit(logs - logs.mean(), THETA_SHARES, 1)
    return float(np.exp(logs.mean() - intercept / slope))


def evidence_of_a_curve(values: Floats, presses: Floats, clock_s: Floats) -> float:
    """How much better a rate that rises with the value explains the counts than a steady one.

    It is twice the log of the ratio of their Poisson likelihoods. Real rats press in bursts, so it
    is divided by the scatter about the rising rate, where that is more than Poisson's.
    """
    from scipy.optimize import isotonic_regression  # slow to import, and most reports have no curve

    order = np.argsort(values, kind="stable")
    presses, clock_s = presses[order], clock_s[order]
    if not presses.any():
        return 0
    fit = isotonic_regression(presses / clock_s, weights=clock_s)
    rising, steady = fit.x * clock_s, presses.sum() / clock_s.sum() * clock_s
    gain = 2 * xlogy(presses, rising / steady).sum()
    pearson = ((presses - rising)[rising > 0] ** 2 / rising[rising > 0]).sum()
    freedom = np.count_nonzero(rising) - len(np.unique(fit.x[fit.x > 0]))
    return float(gain / max(1, pearson / max(1, freedom)))

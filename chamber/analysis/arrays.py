"""Array types, and small statistics on arrays that several analyses share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas import factorize

Column = NDArray[Any]
Floats = NDArray[np.float64]


def numbered(values: Floats) -> Column:
    """Return each value's rank among the distinct values."""
    return factorize(values, sort=True, use_na_sentinel=False)[0]  # it sorts only the distinct


def averages(group: Column, *columns: Column) -> list[Floats]:
    """Return the size of each group (numbered from 0), and then its mean of each column."""
    counts = np.bincount(group).astype(float)
    return [counts, *(np.bincount(group, column) / counts for column in columns)]


def r_squared(observed: Floats, predicted: Floats, counts: Floats) -> float | None:
    """Return R², with each point weighted by its count. It needs three points that vary."""
    known = counts > 0
    observed, predicted, counts = observed[known], predicted[known], counts[known]
    if len(observed) < 3 or not np.ptp(observed):
        return None
    total = (observed - np.average(observed, weights=counts)) ** 2 @ counts
    return float(1 - (observed - predicted) ** 2 @ counts / total)


def kaplan_meier(durations: Floats, censored: Column, times: Floats) -> Floats:
    """Return the estimated share of the durations that last longer than each of these times."""
    # SciPy has this too, but importing its statistics takes longer than most analyses.
    ends, counts = np.unique(durations[~censored.astype(bool)], return_counts=True)
    at_risk = len(durations) - np.sort(durations).searchsorted(ends)
    steps = np.append(1.0, np.cumprod(1 - counts / at_risk))
    return np.asarray(steps[ends.searchsorted(times, "right")], float)

"""Small statistics that several analyses share."""

import numpy as np

from chamber.analysis.table import Column, Floats


def numbered(values: Floats) -> Column:
    """Each value's rank among the distinct ones."""
    return np.unique(values, return_inverse=True)[1]


def averages(group: Column, *columns: Column) -> list[Floats]:
    """The size of each group, numbered from 0, and then its mean of each column."""
    counts = np.bincount(group).astype(float)
    return [counts, *(np.bincount(group, column) / counts for column in columns)]


def r_squared(observed: Floats, predicted: Floats, counts: Floats) -> float | None:
    """With each point weighted by its count. None unless three count, and they vary."""
    known = counts > 0
    observed, predicted, counts = observed[known], predicted[known], counts[known]
    if len(observed) < 3 or not np.ptp(observed):
        return None
    total = (observed - np.average(observed, weights=counts)) ** 2 @ counts
    return float(1 - (observed - predicted) ** 2 @ counts / total)


def kaplan_meier(durations: Floats, censored: Column) -> tuple[Floats, Floats]:
    """0 and then the durations in order, each with the share that last longer."""
    order = np.lexsort((censored, durations))
    shares = np.cumprod(1 - ~censored[order] / np.arange(len(order), 0, -1))
    return np.append(0, durations[order]), np.append(1, shares)

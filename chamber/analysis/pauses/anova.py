"""Breton's robust one-way ANOVA (2013, section 3.2.2.1), and a rank test to set beside it.

The ANOVA discards a group's tails and then takes the rest for a whole sample, so its p values are
too small. Its means and eta squared describe; the rank test decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, nan

import numpy as np
from scipy.special import chdtrc, fdtrc

from chamber.analysis.arrays import Floats

TUNING = 4.685
"""In standard deviations."""
MAD_OF_NORMAL = 0.6745
"""The median absolute deviation of a normal distribution, in standard deviations."""
SHUFFLES = 1999
LARGE_GROUP = 100
"""With so many values in each group, not counting the largest tie, shuffling adds only time."""
_NEVER = 1e-4
"""With less chance than this that any shuffle matters, none is made."""
_SHUFFLED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Anova:
    f: float
    """Infinite if the groups differ and nothing varies within them; NaN if nothing varies."""
    df_between: int
    df_within: float
    p: float
    eta_squared: float


def bisquare(values: Floats) -> Floats:
    """Return Tukey's bisquare weights. If over half the values are equal, only those count."""
    away = np.abs(values - np.median(values))
    if not (reach := TUNING * np.median(away) / MAD_OF_NORMAL):
        return np.where(away == 0, 1.0, 0.0)
    weights: Floats = (1 - (np.minimum(away, reach) / reach) ** 2) ** 2
    return weights


def weighted(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the weighted mean, the sum of squares about it, and its degrees of freedom."""
    centre, total = np.median(values), weights.sum()
    mean = centre + (values - centre) @ weights / total  # exact when all that count are equal
    return float(mean), float((values - mean) ** 2 @ weights), total - weights @ weights / total


def anova(groups: Sequence[Floats], weights: Sequence[Floats]) -> Anova:
    means, squares, dfs = np.array([*map(weighted, groups, weights)]).T
    between = weighted(means, np.array([w.sum() for w in weights]))[1]
    within, df_between, df_within = float(squares.sum()), len(groups) - 1, float(dfs.sum())
    if not df_within or not between + within:
        return Anova(nan, df_between, df_within, nan, nan)
    f = between / df_between / (within / df_within) if within else inf
    p = float(fdtrc(df_between, df_within, f))
    return Anova(f, df_between, df_within, p, between / (between + within))


def rank_test(groups: Sequence[Floats], shuffles: int = SHUFFLES, tests: int = 1) -> float:
    """Return the Kruskal-Wallis p by shuffling, with Bonferroni's correction for so many tests.

    The chi-squared form needs large groups.
    """
    _, places, counts = np.unique(np.concatenate(groups), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(places) / 2
    sizes = np.array([len(group) for group in groups])

    def spread(sums: Floats) -> Floats:
        return np.asarray(sums**2 @ (1 / sizes), float)

    seen = spread(np.add.reduceat(ranks, np.cumsum(sizes) - sizes)) * (1 - 1e-12)
    if sizes.min() * (1 - counts.max() / len(ranks)) >= LARGE_GROUP:
        p = chdtrc(len(sizes) - 1, seen / ranks.var(ddof=1))
        return min(1.0, tests * max(float(p), 1 / (shuffles + 1)))
    # To spread as far, one group must have its share of the spread. Hoeffding bounds that chance.
    share = seen / len(sizes) / (np.ptp(ranks) or 1) ** 2
    if shuffles * 2 * len(sizes) * exp(-2 * share) < _NEVER:
        return min(1.0, tests * (1 / (shuffles + 1)))
    # Most pauses may be tied at the limit. Only the others need be dealt out among the groups.
    is_tied = places == counts.argmax()
    tied = ranks[is_tied][0]
    others, random, as_large = ranks[~is_tied] - tied, np.random.default_rng(0), 1
    batch = max(1, _SHUFFLED_AT_ONCE // (len(others) + 1))
    for done in range(0, shuffles, batch):
        rows = np.tile(np.append(0, others), (min(batch, shuffles - done), 1))
        random.permuted(rows[:, 1:], axis=1, out=rows[:, 1:])
        ends = random.multivariate_hypergeometric(sizes, len(others), len(rows)).cumsum(1)
        sums = np.diff(np.take_along_axis(rows.cumsum(1), ends, 1), prepend=0) + sizes * tied
        as_large += int((spread(sums) >= seen).sum())
        if tests * as_large > shuffles:
            return 1.0
    return tests * (as_large / (shuffles + 1))

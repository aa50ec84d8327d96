"""Do a trial's pauses change in a step, or gradually (Breton 2013, section 4.2.2.1)?

Both comparisons need only each cell's `Sums`, so their cost does not grow with the data.
"""

from dataclasses import dataclass
from math import log
from typing import Literal

import numpy as np
from scipy.special import digamma, gammaln, zeta

from chamber.analysis.arrays import Column, Floats

Sums = Floats
"""An array with three axes: the statistic (count, sum, sum of logs), the cell, and the reward."""
Verdict = Literal["step", "gradual", "no change", "undecided"]

LEAST_PAUSES = 3
"""The fewest pauses to which a gamma distribution is fitted."""
LEAST_POOLED = 30
LEAST_SPREAD = 5e-5
"""Keeps the shape under 10 000, and the likelihood finite, when pauses are all alike."""
SLOWEST = 12
"""The most rewards that the pooled models take to settle."""
STRONG = 1
"""Strong evidence, as a log10 Bayes factor: Jeffreys's 10 to 1."""


@dataclass(frozen=True)
class PooledVerdict:
    verdict: Verdict
    log10_bayes_factor: float
    """Above 0, it favours a step over gradual change."""
    rewards_to_settle: int | None
    """None unless the verdict is a step or gradual change."""
    log10_change: float
    """The log10 Bayes factor, by BIC, that the first pause differs from the rest."""
    pauses: int


def sums(cells: Column, rewards: Column, pauses_s: Floats, size: tuple[int, int]) -> Sums:
    places = np.ravel_multi_index((cells, rewards), size)
    terms = np.ones_like(pauses_s), pauses_s, np.log(pauses_s)
    return np.array([np.bincount(places, t, size[0] * size[1]).reshape(size) for t in terms], float)


def _shape(spread: Floats) -> Floats:
    """Solves ln k - digamma(k) = spread, by Minka's iteration. zeta(2, k) is the trigamma."""
    spread = np.maximum(spread, LEAST_SPREAD)
    k: Floats = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    for _ in range(3):
        k = 1 / (1 / k + (np.log(k) - digamma(k) - spread) / (k - k**2 * zeta(2, k)))
    return k


def _fitted(given: Sums) -> Floats:
    """Return the maximum-likelihood mean and standard deviation."""
    count, total, logs = given
    mean = total / count
    return np.array([mean, mean / np.sqrt(_shape(np.log(mean) - logs / count))])


def _log_likelihood(given: Sums, fitted: Floats) -> Floats:
    (count, total, logs), (mean, deviation) = given, fitted
    k, rate = (mean / deviation) ** 2, mean / deviation**2
    found: Floats = count * (k * np.log(rate) - gammaln(k)) + (k - 1) * logs - rate * total
    return found


def _best(given: Sums) -> Floats:
    return _log_likelihood(given, _fitted(given))


def _log10_odds(step: Floats, gradual: Floats) -> float:
    return float(np.logaddexp.reduce(step) - np.logaddexp.reduce(gradual)) / log(10)


def as_published(cell: Sums) -> tuple[float, int] | None:
    """One cell's log10 Bayes factor for a step, and the rewards before its pauses settle."""
    early, late = cell.cumsum(axis=1), cell[:, ::-1].cumsum(axis=1)[:, ::-1]
    lengths = np.flatnonzero(late[0, 2:] >= LEAST_PAUSES) + 1
    if cell[0, 0] < LEAST_PAUSES or not lengths.size:
        return None
    step = _best(early[:, lengths - 1]) + _best(late[:, lengths])
    start, end = _fitted(cell[:, :1])[..., None], _fitted(late[:, lengths + 1])[..., None]
    progress = np.minimum(1, np.arange(cell.shape[1]) / (lengths[:, None] + 1))
    gradual = _log_likelihood(cell, start + (end - start) * progress).sum(axis=1)
    odds = _log10_odds(step, gradual)
    return odds, int(lengths[step.argmax()] if odds >= 0 else lengths[gradual.argmax()] + 1)


def _evidence(later: Sums, left: Floats, starts: Floats) -> float:
    """Return the log likelihood, summed over `starts`.

    Each cell's log mean moves from the start to a final value of its own. `left` gives the share of
    that distance that remains at each reward. All cells have the same shape.
    """
    count, total, logs = later
    begun, moved = starts[:, None, None] * left, 1 - left
    final = np.log(total.sum(axis=1) / count.sum(axis=1))[:, None]
    for _ in range(12):
        ratio = total * np.exp(-begun - moved * final)
        move = (ratio - count) @ moved / (ratio @ moved**2 + 1e-12)
        final = final + move.clip(-1, 1)[..., None]
        if abs(move).max() < 1e-6:  # the next would be about the square of this
            break
    log_mean, n = begun + moved * final, count.sum()
    spread = (total * np.exp(-log_mean) + count * log_mean - logs).sum(axis=(1, 2)) / n - 1
    k = _shape(spread)
    return float(np.logaddexp.reduce(n * (k * np.log(k) - gammaln(k) - k * (1 + spread))))


def _log10_change(first: Sums, rest: Sums) -> float:
    """Compare two models: first pauses share one distribution, or each follows its cell's."""
    first, rest = (part[:, rest[0] >= LEAST_PAUSES] for part in (first, rest))
    if first[0].sum() < LEAST_PAUSES:
        return 0.0
    gain = _best(first.sum(axis=1)) + (_best(rest) - _best(first + rest)).sum()
    return (float(gain) - log((first + rest)[0].sum())) / log(10)


def pooled(cells: Sums) -> PooledVerdict | None:
    """Compare a step with gradual change, over all cells together.

    The published ramp starts at the pause after priming. Learning need not start there, so a
    gradual learner can look like a step. Here that pause is left out. All cells start from one
    unknown mean, since the rat cannot yet know which cell it is in.
    """
    later = np.concatenate([cells[..., 1:SLOWEST], cells[..., SLOWEST:].sum(2, keepdims=True)], 2)
    first, later = (part[:, later[0].sum(axis=1) > 0] for part in (cells[..., 0], later))
    by_reward = later[0].sum(axis=0)
    if by_reward[2:].sum() < LEAST_POOLED:
        return None
    rewards, rest = np.arange(1, len(by_reward) + 1), later.sum(axis=2)
    means = np.log(rest[1] / rest[0])
    starts = np.linspace(means.min() - 1.5, means.max() + 1.5, 31)
    lengths = range(1, int(rewards[by_reward > 0].max()))
    step = np.array([_evidence(later, (rewards < n).astype(float), starts) for n in lengths])
    ramps = (np.maximum(0, 1 - rewards / (n + 1)) for n in lengths)
    gradual = np.array([_evidence(later, left, starts) for left in ramps])
    odds = _log10_odds(step, gradual)
    settled = int(step.argmax() + 1 if odds >= 0 else gradual.argmax() + 2)
    change = _log10_change(first, rest)
    verdict: Verdict = "undecided" if abs(odds) < STRONG else "step" if odds > 0 else "gradual"
    if change < STRONG and (settled == 1 or verdict == "undecided"):
        verdict = "no change" if change < -STRONG else "undecided"
    decided = verdict in ("step", "gradual")
    return PooledVerdict(verdict, odds, settled if decided else None, change, int(by_reward.sum()))

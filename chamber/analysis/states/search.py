"""Fitting ever larger mixtures, and choosing among them by AIC (Breton 2013, section 5.4.2.3)."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from chamber.analysis.arrays import Column, Floats
from chamber.analysis.states.likelihood import LEAST, MOST, SHAPE, SLOPE, WEIGHT, Likelihood
from chamber.analysis.states.model import HiddenState, Mixture

MOST_STATES = 5
LEAST_WEIGHT = 0.1
MOST_SHAPE = 100
STEEPEST = 50
CLEAR_GAIN = 10
"""The fall in AIC that counts as clear. Chance often gives a rare state a smaller one."""
ODDS_SPREAD = 10
"""The SD of a normal prior on intercepts and slopes. It keeps them finite."""
EXPONENTIAL, GAMMA, FOLLOWING = 1, 2, 5
"""The kinds of state, by their numbers of parameters."""


@dataclass(frozen=True)
class Attempt:
    kinds: Column
    states: Floats
    odds: Floats
    log_likelihood: float

    @property
    def aic(self) -> float:
        return float(2 * (self.kinds.sum() + len(self.kinds) - 1) - 2 * self.log_likelihood)

    @property
    def weights(self) -> Floats:
        weights: Floats = np.exp(self.states[:, WEIGHT])
        return weights / float(weights.sum())

    @property
    def score(self) -> float:
        return self.aic + CLEAR_GAIN * bool(self.weights.min() < LEAST_WEIGHT)

    def mixture(self, likelihood: Likelihood) -> Mixture:
        states = []
        for kind, weight, row in zip(self.kinds, self.weights, self.states.tolist(), strict=True):
            _, log_shape, least, most, slope, middle = row
            if least > most:
                least, most, slope = most, least, -slope
            curve = (exp(most), slope, middle) if kind == FOLLOWING else ()
            states.append(HiddenState(float(weight), exp(log_shape), exp(least), *curve))
        return Mixture(sorted(states, key=lambda s: -s.weight), likelihood.sample.window_s)


class _Problem:
    """One choice of kinds, as a function of its free parameters alone."""

    def __init__(self, likelihood: Likelihood, kinds: Column, limits: Floats) -> None:
        self._likelihood, self._flat = likelihood, kinds != FOLLOWING
        free = np.ones((len(kinds), 6), bool)
        free[0, WEIGHT] = free[kinds == EXPONENTIAL, SHAPE] = free[self._flat, MOST:] = False
        self._free = np.append(free, [likelihood.gated] * 4)
        self.low, self.high = (
            self.pack(np.tile(row, (len(kinds), 1)), np.full(4, sign * 100.0))
            for row, sign in zip(limits, (-1, 1), strict=True)
        )

    def pack(self, states: Floats, odds: Floats) -> Floats:
        packed: Floats = np.append(states, odds)[self._free]
        return packed

    def unpack(self, point: Floats) -> tuple[Floats, Floats]:
        full = np.zeros(len(self._free))
        full[self._free] = point
        states = full[:-4].reshape(-1, 6)
        states[self._flat, MOST] = states[self._flat, LEAST]
        return states, full[-4:]

    def cost(self, point: Floats) -> tuple[float, Floats]:
        states, odds = self.unpack(point)
        by_level, gradient, by_odds, _ = self._likelihood(states, odds)
        gradient[self._flat, LEAST] += gradient[self._flat, MOST]
        pull = odds / ODDS_SPREAD**2
        return float(odds @ pull / 2 - by_level.sum()), -self.pack(gradient, by_odds - pull)


class Search:
    def __init__(self, likelihood: Likelihood) -> None:
        sample, x = likelihood.sample, likelihood.log_payoff
        self._likelihood, self._log_times = likelihood, np.log(sample.duration_s[sample.ended])
        shortest, longest = self._log_times.min(), log(sample.duration_s[sample.entered].max())
        self._percentiles = np.percentile(self._log_times, [15, 60, 95])
        self._middle = float(np.median(np.unique(x)))
        self._limits = np.array(
            [
                [-8, 0, shortest, shortest, -STEEPEST, x.min()],
                [8, log(MOST_SHAPE), longest, longest, STEEPEST, x.max()],
            ]
        )

    def _fit(self, kinds: Column, states: Floats, odds: Floats) -> Attempt:
        # It is slow to import, so a report leaves it to a helper.
        from scipy.optimize import Bounds, minimize

        problem = _Problem(self._likelihood, kinds, self._limits)
        states = states.copy()
        states[:, WEIGHT] -= states[0, WEIGHT]
        start = np.clip(problem.pack(states, odds), problem.low, problem.high)
        # The solver's first guess at the curvature is 1, so each parameter is scaled to suit it.
        dwells, rows = len(self._log_times), np.ones_like(states) * [4, 2, 1, 1, 100, 1]
        unit = np.sqrt(problem.pack(rows * len(kinds), np.full(4, 50.0)) / dwells)

        def cost(scaled: Floats) -> tuple[float, Floats]:
            value, gradient = problem.cost(scaled * unit)
            return value, gradient * unit

        bounds = Bounds(problem.low / unit, problem.high / unit)
        found = minimize(cost, start / unit, jac=True, method="SLSQP", bounds=bounds, tol=0.001)
        states, odds = problem.unpack(found.x * unit)
        return Attempt(kinds, states, odds, float(self._likelihood(states, odds).by_level.sum()))

    def _starts(self, before: Attempt | None, kind: int) -> list[Floats]:
        """Return starting values: one state, or those found so far and a new short or long one."""
        (short, usual, long), middle = self._percentiles, self._middle
        if before:
            weight = before.states[:, WEIGHT].max() - 1
            rows = ([weight, 1, mean, mean + 0.1, -3, middle] for mean in (short, long))
            return [np.vstack([before.states, row]) for row in rows]
        if kind == GAMMA:
            return [np.array([[0, 0, usual, usual, 0, 0]])]
        return [np.array([[0, 0, short, long, slope, middle]]) for slope in (-3, 3)]

    def _simplified(self, attempt: Attempt) -> Attempt:
        """Turns states into exponentials, the most like one first, for as long as AIC falls."""
        while (others := np.flatnonzero(attempt.kinds != EXPONENTIAL)).size:
            if (attempt.kinds == FOLLOWING).sum() == 1:
                break
            states, kinds = attempt.states.copy(), attempt.kinds.copy()
            unlike = states[:, SHAPE] + abs(states[:, MOST] - states[:, LEAST])
            chosen = others[unlike[others].argmin()]
            kinds[chosen], states[chosen, LEAST] = EXPONENTIAL, states[chosen, LEAST:SLOPE].mean()
            if (simpler := self._fit(kinds, states, attempt.odds)).score > attempt.score:
                break
            attempt = simpler
        return attempt

    def best(self, kind: int, most: int = MOST_STATES) -> Attempt:
        """Return the best mixture of exponentials and states of this kind."""
        best: Attempt | None = None
        for size in range(1, min(most, MOST_STATES) + 1):
            odds = best.odds if best else np.array([-3.0, 0, 0, 0])
            tried = [self._fit(np.full(size, kind), s, odds) for s in self._starts(best, kind)]
            found = self._simplified(min(tried, key=lambda attempt: attempt.score))
            if best and found.score >= best.score:
                break
            best = found
            if best.weights.min() < LEAST_WEIGHT or len(self._log_times) < 15 * (size + 1):
                break
        assert best
        return best

    def one_exponential(self, odds: Floats) -> Attempt:
        """Return Breton's null model: one exponential state, whatever the payoff."""
        return self._fit(np.array([EXPONENTIAL]), self._starts(None, GAMMA)[0], odds)

    def slope_errors(self, attempt: Attempt) -> list[float]:
        """Return the standard errors of the two slopes, from the curvature of the likelihood."""
        problem = _Problem(self._likelihood, attempt.kinds, self._limits)
        point, step = problem.pack(attempt.states, attempt.odds), 1e-3
        inside = np.flatnonzero((point > problem.low + step) & (point < problem.high - step))
        moves = step * np.eye(len(point))[inside]
        rows = [problem.cost(point + move)[1] - problem.cost(point - move)[1] for move in moves]
        values, vectors = np.linalg.eigh(np.array(rows)[:, inside] / (2 * step))
        variances = vectors**2 @ (1 / np.maximum(abs(values), ODDS_SPREAD**-2))
        return [float(variances[place]) ** 0.5 for place in (-3, -1)]

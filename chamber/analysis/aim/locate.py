"""Estimate Fhm and Pe, even if the sweeps show only a part of the mountain.

This is least squares with weak priors: a usual shape, and the present Fhm and Pe. Good sweeps
outweigh the priors. Poor sweeps still show in which direction to move.
"""

from itertools import product
from math import log

import numpy as np
from pandas import DataFrame

from chamber.analysis.arrays import Floats
from chamber.analysis.mountain.cells import Cells
from chamber.analysis.mountain.solver import solve
from chamber.analysis.mountain.surface import SHARED

USUAL_SHAPE = (0.1, 0.85, log(3.5), log(4))
PRIOR_SDS = (0.1, 0.12, 0.6, 0.5, 1, 1)
"""Standard deviations of floor, ceiling, ln A, ln G, ln Fhm and ln Pe."""
USUAL_NOISE = 0.1
"""The usual standard deviation of repeated trials. It has the weight of two trials."""
MISFIT = 0.03
"""The error that remains however many trials a point has, since no rat follows the model
exactly."""


class Location:
    def __init__(self, trials: DataFrame, near: Floats, whole: "Location | None" = None) -> None:
        """`near` is the prior ln Fhm and ln Pe. With `whole`, use that fit's shape and noise."""
        cells = Cells([trials])
        self._surface, self._means = cells.surface(), cells.means
        spare = len(trials) - len(cells.means)
        self.noise: float = (
            whole.noise if whole else ((cells.within + 2 * USUAL_NOISE**2) / (spare + 2)) ** 0.5
        )
        self._weights = 1 / (self.noise**2 / cells.counts + MISFIT**2)
        self._usual = np.array([*USUAL_SHAPE, *near])
        self._prior_weights = np.array(PRIOR_SDS) ** -2.0
        held = dict(enumerate(whole.best[:SHARED])) if whole else {}
        self.best: Floats
        self.best, self._cost = self._solve(held)
        (values,), (slopes,) = self._surface(self.best[None])
        misfit = (self._means - values) ** 2 @ self._weights
        self._scale = max(1, misfit / max(1, len(values) - 2))
        flat = (self._means - np.average(self._means, weights=self._weights)) ** 2 @ self._weights
        self.gain = float((flat - misfit) / self._scale)
        """How much better than a flat surface it fits, as a chi-square."""
        # The prior at the present aim is no evidence, so it is left out of the errors.
        priors = np.diag([*self._prior_weights[:SHARED], 1e-6, 1e-6])
        curvature = (slopes * self._weights / self._scale) @ slopes.T + priors
        free = slice(len(held), None)
        self.errors: Floats = np.sqrt(np.diag(np.linalg.inv(curvature[free, free])))[-2:]
        """The standard errors of ln Fhm and ln Pe."""

    def _model(self, parameters: Floats) -> tuple[Floats, Floats]:
        values, slopes = self._surface(parameters)
        own = np.tile(np.eye(len(PRIOR_SDS)), (len(parameters), 1, 1))
        return np.hstack([values, parameters]), np.dstack([slopes, own])

    def _solve(self, held: dict[int, float]) -> tuple[Floats, float]:
        low, high = (bound.copy() for bound in self._surface.bounds)
        low[SHARED:], high[SHARED:] = -np.inf, np.inf
        for place, value in held.items():
            low[place] = high[place] = value
        starts = self._usual + np.pad([*product((-1, 0, 1), repeat=2)], ((0, 0), (SHARED, 0)))
        targets = np.tile([*self._means, *self._usual], (len(starts), 1))
        weights = np.concatenate([self._weights, self._prior_weights])
        found, costs = solve(self._model, starts, targets, weights, (low, high))
        return found[costs.argmin()], float(costs.min())

    def fits_worse(self, axis: int, value: float) -> bool:
        """Return whether this value fits worse than the best by more than one standard error.

        The bar is low, since a needless step costs less than a missed one. Axis 0 is Fhm, and 1 is
        Pe.
        """
        return bool(self._solve({SHARED + axis: log(value)})[1] - self._cost > self._scale)

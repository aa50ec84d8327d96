"""Straight lines by least squares, with 95 % intervals."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from chamber.analysis.table import Floats


@dataclass(frozen=True)
class Line:
    points: int
    slope: float
    slope_interval: tuple[float, float]
    intercept: float
    intercept_interval: tuple[float, float]
    r_squared: float


def interval(value: float, error: float, freedom: int) -> tuple[float, float]:
    reach = float(special.stdtrit(freedom, 0.975) * error)
    return value - reach, value + reach


def fit_line(x: Floats, y: Floats) -> Line:
    """There must be three points, and some spread in x."""
    dx, dy, freedom = x - x.mean(), y - y.mean(), len(x) - 2
    slope = float(dx @ dy / (dx @ dx))
    intercept, residual = float(y.mean() - slope * x.mean()), float(np.sum((dy - slope * dx) ** 2))
    error = float(np.sqrt(residual / freedom / (dx @ dx)))
    return Line(
        len(x),
        *(slope, interval(slope, error, freedom)),
        *(intercept, interval(intercept, error * float(np.sqrt(np.mean(x**2))), freedom)),
        1 - residual / float(dy @ dy) if dy.any() else np.nan,
    )

"""Time allocation along each sweep, with the fitted curves.

Sweeps are recognised by where their points lie, so a table of observations needs no labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from chamber.analysis.arrays import Floats
from chamber.analysis.frames import arrays
from chamber.analysis.mountain.fit import Fit, MountainCondition
from chamber.models.mountain import Mountain
from chamber.report import style
from chamber.report.sheet import Sheet, sheet

LEAST_POINTS = 4
_PANELS = {
    "frequency": ("Frequency sweep", "frequency_hz", style.FREQUENCY),
    "price": ("Price sweep", "price_s", style.PRICE),
    "radial": ("Radial sweep", "price_s", style.PRICE),
    "other": ("Other trials", "price_s", style.PRICE),
}


def located(condition: MountainCondition) -> Mountain | None:
    """Return the condition's mountain, if its Fhm and Pe are pinned down."""
    return condition.mountain if condition.fhm_hz and condition.pe_s else None


def shape_is_known(fit: Fit) -> bool:
    return all(fit.shared.get(name) for name in ("a", "g", "floor", "ceiling"))


def height(mountain: Mountain, frequency_hz: Floats, price_s: Floats) -> Floats:
    payoff = mountain.payoff(mountain.intensity(frequency_hz, np), price_s, 1, np)
    return np.asarray(mountain.allocation(payoff, np))


def means(trials: DataFrame, measure: str, *names: str) -> DataFrame:
    """Return the `mean` and its standard `error` for each combination of the named columns."""
    return trials.groupby(list(names))[measure].agg(mean="mean", error="sem").reset_index()


def draw_means(axes: Axes, cells: DataFrame, along: str, **look: Any) -> None:
    x, mean, error = arrays(cells, along, "mean", "error")
    style.error_bars(axes, x, mean, mean - error, mean + error, **look)


def cell_means(condition: MountainCondition) -> DataFrame:
    return means(condition.trials, "time_allocation", "frequency_hz", "price_s")


@dataclass(frozen=True)
class SweepCells:
    kind: str
    cells: DataFrame


def sweeps(cells: DataFrame) -> Iterator[SweepCells]:
    left = np.ones(len(cells), bool)
    for kind, fixed in (("frequency", "price_s"), ("price", "frequency_hz")):
        for _, rows in cells.groupby(fixed):
            # The tops of many frequency sweeps are in line, but are no price sweep of their own.
            if len(rows) >= LEAST_POINTS and left[rows.index].any():
                left[rows.index] = False
                yield SweepCells(kind, rows)
    if left.any():
        rest = cells[left]
        logs = np.log([rest["price_s"], rest["frequency_hz"]])
        varied = len(rest) > 2 and np.ptp(logs, axis=1).all()
        yield SweepCells(
            "radial" if varied and abs(np.corrcoef(logs)[0, 1]) > 0.9995 else "other", rest
        )


def _curve(axes: Axes, sweep: SweepCells, mountain: Mountain, sure: bool, colour: Any) -> None:
    cells, along = sweep.cells, _PANELS[sweep.kind][1]
    if sweep.kind == "other":
        fitted = height(mountain, *arrays(cells, "frequency_hz", "price_s"))
        axes.plot(cells[along], fitted, "_", color=colour, ms=7, alpha=1 if sure else 0.3)
        return
    first, last = cells.iloc[cells[along].argmin()], cells.iloc[cells[along].argmax()]
    path = {n: np.geomspace(first[n], last[n], 80) for n in ("frequency_hz", "price_s")}
    axes.plot(path[along], height(mountain, **path), "-" if sure else ":", color=colour)


def draw_sweeps(fit: Fit) -> Sheet:
    found = [[*sweeps(cell_means(condition))] for condition in fit.conditions]
    kinds = [kind for kind in _PANELS if any(s.kind == kind for own in found for s in own)]
    figure, panels = sheet(fit.name, len(kinds), 4, sharey=True)
    key: dict[str, dict[str, Any]] = {}
    for kind, axes in zip(kinds, panels, strict=True):
        title, along, label = _PANELS[kind]
        drawn = [(n, s) for n, own in enumerate(found) for s in own if s.kind == kind]
        by_price = len(found) == 1 and kind == "frequency" and len(drawn) > 1
        for place, (number, sweep) in enumerate(drawn):
            condition, cells = fit.conditions[number], sweep.cells
            look, name = style.look(number), condition.name
            if by_price:
                look = style.look(place) | {"color": style.shade(place, len(drawn))}
                name = f"{cells['price_s'].iloc[0]:.3g} s"
            draw_means(axes, cells, along, ls="", lw=0.6, **look)
            if by_price or len(found) > 1:
                key[name] = look | {"ls": ""}
            if mountain := located(condition):
                _curve(axes, sweep, mountain, shape_is_known(fit), look["color"])
        style.log_axis(axes, "x", label, np.concatenate([s.cells[along] for _, s in drawn]))
        axes.set(title=title, ylim=style.SHARE)
    panels[0].set_ylabel(style.ALLOCATION)
    figure.key += key.items()
    return figure

"""Each fit of the reward mountain: its numbers, its sweeps, its surface and its contours."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from chamber.analysis.arrays import Floats
from chamber.analysis.mountain import text
from chamber.analysis.mountain.fit import Fit, MountainCondition
from chamber.report import style
from chamber.report.parts import Block, Job, Plot, ReportSection, choose_drawn
from chamber.report.sheet import INCH, PAGE, Sheet
from chamber.report.sweeps import cell_means, draw_sweeps, height, located, shape_is_known


def _mesh(fit: Fit, steps: int) -> tuple[Floats, Floats]:
    tried = (
        np.concatenate([c.trials[name] for c in fit.conditions])
        for name in ("frequency_hz", "price_s")
    )
    hz, s = np.meshgrid(*(np.geomspace(x.min(), x.max(), steps) for x in tried))
    return hz, s


def _surface(axes: Any, fit: Fit, condition: MountainCondition) -> None:
    """Matplotlib's axes in three dimensions have no log scale, so logarithms are drawn."""
    assert condition.mountain
    (hz, s), cells = _mesh(fit, 22), cell_means(condition)
    look = {"cmap": "viridis", "vmin": 0, "vmax": 1, "alpha": 0.8, "lw": 0.15, "edgecolor": "w"}
    axes.plot_surface(np.log10(s), np.log10(hz), height(condition.mountain, hz, s), **look)
    places = np.log10([cells["price_s"], cells["frequency_hz"]])
    axes.plot(*places, cells["mean"], "o", color="k", mec="w", mew=0.3, ms=2.8, zorder=9)
    for axis, values, label in ((axes.xaxis, s, style.PRICE), (axes.yaxis, hz, style.FREQUENCY)):
        ticks = style.log_ticks(values.min(), values.max())
        axis.set_ticks(np.log10(ticks), [f"{tick:g}" for tick in ticks])
        axis.set_label_text(label)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("w")
        axis.labelpad = -3
    axes.tick_params(pad=-1)
    axes.set(zlim=(0, 1), zticks=[0, 0.5, 1], zlabel=style.ALLOCATION)
    axes.set_title(style.short(condition.name, 45))
    axes.view_init(24, -48)
    axes.set_box_aspect((1, 1, 0.7), zoom=1.05)


def _contours(axes: Axes, fit: Fit, shown: dict[int, MountainCondition]) -> None:
    hz, s = _mesh(fit, 60)
    for number, condition in shown.items():
        mountain, look = condition.mountain, style.look(number)
        assert mountain and condition.fhm_hz and condition.pe_s
        shares = (height(mountain, hz, s) - mountain.floor) / (mountain.ceiling - mountain.floor)
        levels, widths = [0.1, 0.3, 0.5, 0.7, 0.9], [0.4, 0.4, 1.5, 0.4, 0.4]
        axes.contour(s, hz, shares, levels, colors=look["color"], linewidths=widths)
        cells = cell_means(condition)
        axes.plot(cells["price_s"], cells["frequency_hz"], ls="", ms=2, clip_on=False, **look)
        for line, band, estimate in (
            (axes.axhline, axes.axhspan, condition.fhm_hz),
            (axes.axvline, axes.axvspan, condition.pe_s),
        ):
            line(estimate.value, color=look["color"], ls="--", lw=0.6)
            band(estimate.interval[0], estimate.interval[2], color=look["color"], alpha=0.15, lw=0)
    style.log_axis(axes, "x", style.PRICE, s)
    style.log_axis(axes, "y", style.FREQUENCY, hz)
    axes.set_title("Contours")


def _draw_mountain(fit: Fit, shown: dict[int, MountainCondition]) -> Sheet:
    figure = Sheet(fit.name, PAGE, 2, 2.6 * INCH)
    _surface(figure.add_panel(projection="3d"), fit, next(iter(shown.values())))
    _contours(figure.add_panel(), fit, shown)
    if len(fit.conditions) > 1:
        figure.key += ((condition.name, style.look(n)) for n, condition in shown.items())
    return figure


def _blocks(fit: Fit, drawn: bool, resamples: int, full: bool) -> Iterator[Block]:
    yield from text.estimates(fit, resamples)
    if not drawn:
        yield "To see this fit's figures, make a report on its subject, or its sessions, alone."
        return
    origins = [fit.labels["origin"]]
    shown = {n: condition for n, condition in enumerate(fit.conditions) if located(condition)}
    caption = "Time allocation in test trials: means, with standard errors where trials repeat. "
    if shown and shape_is_known(fit):
        caption += "Lines and level strokes are the fitted mountain. "
    elif shown:
        caption += "Dotted lines are only a guide, since the mountain's shape is not pinned down. "
    if len(shown) < len(fit.conditions):
        caption += "There is no curve where Fhm or Pe is not pinned down."
    yield Plot(f"sweeps {fit.name}", draw_sweeps(fit), caption, origins)
    if full and shown and shape_is_known(fit):
        caption = (
            "Left: the fitted surface, and the observed means. Right: contours at 10, 30, 50 "
            "(bold), 70 and 90 % of the way from floor to ceiling, and the points tested. "
            "Dashed lines are Fhm (across) and Pe (upright), with their 95 % intervals."
        )
        yield Plot(f"mountain {fit.name}", _draw_mountain(fit, shown), caption, origins)


def mountains(fits: Sequence[Fit], resamples: int, full: bool) -> Iterator[ReportSection]:
    for fit, drawn in choose_drawn(fits):
        yield ReportSection(f"Mountain: {fit.name}", Job(_blocks, fit, drawn, resamples, full))

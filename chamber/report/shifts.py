"""How far each condition moves the mountain, in every fit and across rats."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from math import log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from chamber.analysis.across import Interval, mean_of
from chamber.analysis.labels import described
from chamber.analysis.mountain import text
from chamber.analysis.mountain.fit import Fit, MountainCondition
from chamber.analysis.mountain.groups import Group, Risk
from chamber.analysis.mountain.study import MountainStudy
from chamber.report import style
from chamber.report.parts import MOST_DRAWN, Block, Plot, ReportSection
from chamber.report.sheet import Sheet, sheet

ROWS_A_FIGURE = 24
MOST_TOLD = 4
"""So many comparisons are told and drawn on the first screen."""
_KEY = (
    "Open marks are rats. A box has their median, quartiles and range. "
    "A black square is their mean, with its 95 % interval."
)


def _draw(rows: Sequence[tuple[Fit, MountainCondition]]) -> Sheet:
    height_in = 0.55 + 0.3 * len(rows)
    figure, panels = sheet("Shifts", 2, height_in=height_in, sharex=True, sharey=True)
    differing = [n for n in rows[0][0].labels if len({f.labels[n] for f, _ in rows}) > 1]
    shown = ("subject", *differing)
    fits = (described({n: v for n, v in f.labels.items() if n in shown}) for f, _ in rows)
    parts = zip(
        style.short_apart(fits, 40),
        style.short_apart((condition.name for _, condition in rows), 24),
        style.short_apart((fit.conditions[0].name for fit, _ in rows), 20),
        strict=True,
    )
    names = [f"{fit}\n{condition} from {reference}" for fit, condition, reference in parts]
    for place, (fit, condition) in enumerate(rows):
        found = condition.log10_fhm_shift, condition.log10_pe_shift
        for axes, interval in zip(panels, found, strict=True):
            if interval:
                axes.plot(interval[::2], [place, place], color=style.COLOURS[0], lw=1.4)
                axes.plot(interval[1], place, ms=4, **style.look(0))
            else:
                where = axes.get_yaxis_transform()
                axes.text(0.02, place, "not pinned down", transform=where, va="center", size=7)
        if (odds := condition.labels["probability"] / fit.conditions[0].labels["probability"]) != 1:
            panels[1].plot(log10(odds), place, "|", color=style.COLOURS[1], ms=11, mew=1.2)
    for axes, name in zip(panels, ("Fhm", "Pe"), strict=True):
        axes.axvline(0, color=style.GREY, lw=0.6, zorder=0)
        axes.set_xlabel(f"Shift in {name} (log10 units)")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    style.named_ticks(panels[0].yaxis, names)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


def _blocks(fits: Sequence[Fit]) -> Iterator[Block]:
    rows = [(f, c) for f in fits for c in f.conditions if c.log10_fhm_shift or c.log10_pe_shift]
    caption = (
        "Shifts from the reference, with 95 % intervals. Where the "
        "probability differs, a stroke marks the normative shift in Pe, log10 of its ratio."
    )
    for at in range(0, len(rows), ROWS_A_FIGURE):
        part = rows[at : at + ROWS_A_FIGURE]
        yield Plot("shifts", _draw(part), caption, [f.labels["origin"] for f, _ in part])
    yield text.all_shifts(fits)


def _spread(axes: Axes, place: float, values: Collection[float], look: int) -> None:
    """Each rat as a point, over a box of the quartiles and the whole range."""
    if len(values) > 2:
        lines = {f"{part}props": {"color": style.GREY} for part in ("box", "whisker", "median")}
        options: dict[str, Any] = {"showcaps": False, "manage_ticks": False, **lines}
        axes.boxplot([*values], positions=[place], widths=0.3, whis=(0, 100), **options)
    offsets = np.linspace(-0.1, 0.1, len(values) + 2)[1:-1]
    axes.plot(place + offsets, [*values], mfc="none", mew=0.7, **style.points(look))
    _mean(axes, place + 0.27, mean_of(values).interval)


def _mean(axes: Axes, place: float, interval: Interval) -> None:
    axes.plot([place, place], interval[::2], color="k")
    axes.plot(place, interval[1], "ks")


def _draw_group(group: Group) -> Sheet:
    figure, panels = sheet(group.title, 2, sharey=group.design == "within")
    for axes, (name, found) in zip(panels, group.differences.items(), strict=True):
        if found.design == "between":
            names = group.sides[::-1]
            for place, values in enumerate((found.reference_values, found.values)):
                _spread(axes, place, values.values(), place)
            axes.set_ylabel(text.NAMES[name])
        else:
            names = [f"{found.subjects} rats"]
            _spread(axes, 0, found.values.values(), 0)
            axes.axhline(0, color=style.GREY, lw=0.6, zorder=0)
            axes.set_ylabel(f"Shift in {text.NAMES[name]}")
        style.categories(axes, style.short_apart(names, 30))
    return figure


def _draw_risks(risks: Sequence[Risk]) -> Sheet:
    figure, (*panels, weights) = sheet(f"Risk across rats {risks[0].name}", 3)
    panels[0].sharey(panels[1])
    for axes, (name, title) in zip(panels, text.NAMES.items(), strict=True):
        for place, risk in enumerate(risks):
            _spread(axes, place, risk.shifts[name].values(), place)
        axes.axhline(0, color=style.GREY, lw=0.6, zorder=0)
        style.categories(axes, [f"{risk.probability:g}" for risk in risks])
        axes.set(xlabel="Probability", ylabel=f"Shift in {title}")
    for place, risk in enumerate(risks):
        own = [*risk.subjective.values()]
        weights.plot([risk.probability] * len(own), own, mfc="none", **style.points(place))
        _mean(weights, risk.probability, risk.mean.interval)
    weights.plot([0, 1], [0, 1], ":", color=style.GREY)
    weights.set(xlabel="Probability", ylabel="Subjective probability")
    return figure


def group_plot(group: Group) -> Plot:
    caption = (
        f"{_KEY} Fhm is the pulse frequency for half the greatest reward, and Pe the price at "
        "which the rat works half the time for that greatest reward."
    )
    return Plot(f"across {group.title}", _draw_group(group), caption, [group.labels["origin"]])


def _across(study: MountainStudy) -> Iterator[Block]:
    yield from text.across_rats(study)
    yield from map(group_plot, study.groups[MOST_TOLD:MOST_DRAWN])
    caption = f"{_KEY} Subjective probability is Pe under risk, divided by Pe under certainty."
    for name in dict.fromkeys(risk.name for risk in study.risks):
        risks = [risk for risk in study.risks if risk.name == name]
        if sum(len(risk.subjective) for risk in risks) > 1:
            yield Plot(f"risk {name}", _draw_risks(risks), caption, [risks[0].labels["origin"]])


def shifts(study: MountainStudy) -> Iterator[ReportSection]:
    blocks = chain(_across(study), _blocks(study.fits))
    yield ReportSection(
        "Shifts", blocks, folded=len({f.labels.get("subject") for f in study.fits}) > 1
    )

"""Stays on two levers: Figures 1, 6, 12 and 16 of Gallistel et al. (2001)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from chamber.analysis.arrays import Column, Floats, kaplan_meier
from chamber.analysis.concurrent import text
from chamber.analysis.concurrent.groups import Member
from chamber.analysis.concurrent.matching import (
    Matching,
    matching_of,
    pooled_stays,
    rates,
    two_lever_groups,
)
from chamber.analysis.concurrent.measures import matching_measures
from chamber.analysis.concurrent.preceding import unrewarded_stays
from chamber.analysis.concurrent.stays import Timeline
from chamber.analysis.frames import arrays
from chamber.events import LEVERS
from chamber.report import style
from chamber.report.changes import changes_in, latest, minutes_on_levers
from chamber.report.cohort import keep_for_cohort
from chamber.report.parts import Block, Context, Plot, ReportSection
from chamber.report.sheet import sheet

MOST_PANELS = 12
_THIN: dict[str, Any] = {"color": style.GREY, "lw": 0.7, "ls": "--"}


def _survivor(axes: Axes, lengths: Floats, censored: Column, **look: Any) -> None:
    """Draw the Kaplan-Meier estimate, on a log axis that ends where few stays are left."""
    x = np.append(0, np.sort(lengths))
    y = kaplan_meier(lengths, censored, x)
    shown = np.unique(np.geomspace(1, len(x), 400).round().astype(int))
    shown = np.unique(np.r_[np.linspace(0, len(x) - 1, 200).astype(int), len(x) - shown])
    shown = shown[y[shown] >= 0.004]
    axes.step(x[shown], y[shown], where="post", **look)
    style.log_axis(axes, "y", "Fraction surviving", [0.006, 1])


def _survivors(found: Matching, members: list[Member]) -> Iterator[Plot]:
    pools = sorted(pooled_stays(members), key=lambda pool: -pool[0].stays)[:MOST_PANELS]
    pools.sort(key=lambda pool: (pool[0].vi_s or 0, pool[0].side))
    if not pools:
        return
    figure, panels = sheet(found.name, len(pools), 3, 1.8)
    for axes, (pool, stays) in zip(panels, pools, strict=True):
        lengths_s, censored = arrays(stays, "duration_s", "censored")
        _survivor(axes, lengths_s, censored)
        axes.plot([0, 5 * pool.mean_stay_s], [1, np.exp(-5)], **_THIN)
        title = f"{text.schedule(pool)}\n{pool.stays} stays, mean {pool.mean_stay_s:.3g} s"
        axes.set(title=title, xlabel="Stay (s)", xlim=(0, None))
    caption = (
        "Log survivor plots of the stays on each schedule. The dashed line is an exponential "
        "distribution with the same mean, and its slope is the leaving rate."
    )
    yield Plot(f"stays {found.name}", figure, caption, [found.origin])


def _cum_cum(axes: Axes, timeline: Timeline) -> None:
    stays = timeline.stays
    y, x = minutes_on_levers(stays)
    for span in timeline.spans:
        first, last = stays["start_s"].searchsorted([span.start_s, span.end_s])
        paid = [len(timeline.rewards_in(span, lever)) for lever in LEVERS]
        left, right = span.vi_s[::-1] if span.vi_s else paid
        if left + right:
            reach = (x[last] - x[first] + y[last] - y[first]) / (left + right)
            axes.plot(
                [x[first], x[first] + reach * right], [y[first], y[first] + reach * left], **_THIN
            )
        if span.start_s:
            axes.plot(x[first], y[first], "o", color=style.COLOURS[1], ms=4, zorder=3)
    axes.plot(x, y, color=style.COLOURS[0])
    axes.set(
        xlabel="On the right (min)", ylabel="On the left (min)", xlim=(0, None), ylim=(0, None)
    )


def _cum_cums(found: Matching, members: list[Member]) -> Plot:
    shown, which = latest(members, MOST_PANELS)
    figure, panels = sheet(found.name, len(shown), 4, 1.7)
    for axes, member in zip(panels, shown, strict=True):
        _cum_cum(axes, member.timeline)
        axes.set_title(style.short(member.session[:16]))
    caption = (
        f"Cumulative time on one lever against that on the other{which}. A rat that matches runs "
        "parallel to the dashed line, whose slope is the ratio of the scheduled rates, or of the "
        "rewards if those are unknown. A dot marks a scheduled change."
    )
    return Plot(f"cum-cum {found.name}", figure, caption, [found.origin])


def _incomes(found: Matching) -> Iterator[Plot]:
    income, leaving = (60 * each for each in rates(found.conditions))
    if not income.size:
        return
    figure, (own, ratios, sums) = sheet(found.name, 3)
    for number in range(2):
        own.plot(income[1 - number], leaving[number], mew=0, **style.points(number))
    style.log_axis(own, "x", "Income on the other lever (/min)", income)
    style.log_axis(own, "y", "Leaving rate (/min)", leaving)
    x, y = income[0] / income[1], leaving[1] / leaving[0]
    reach = np.array([min(*x, *y, 0.5), max(*x, *y, 2)])
    ratios.plot(reach, reach, **_THIN)
    ratios.plot(x, y, "ko", mew=0)
    if line := found.equation_1:
        ends = np.array([x.min(), x.max()])
        ratios.plot(ends, 10**line.intercept * ends**line.slope, color=style.COLOURS[2])
    style.log_axis(ratios, "x", "Income, left / right", reach)
    style.log_axis(ratios, "y", "Mean stay, left / right", reach)
    x, y = income.sum(axis=0), leaving.sum(axis=0)
    sums.plot(x, y, "ko", mew=0)
    for line, dashes in ((found.equation_2, "-"), (found.equation_2_lower, ":")):
        if line:
            ends = np.array([0, x.max()])
            sums.plot(ends, 60 * line.intercept + line.slope * ends, dashes, color=style.COLOURS[2])
    sums.set(xlabel="Summed income (/min)", ylabel="Summed leaving rates (/min)")
    sums.set(xlim=(0, 1.08 * x.max()), ylim=(0, 1.08 * y.max()), title="Equation 2")
    ratios.set_title("Equation 1")
    own.set_title("Each lever")
    figure.key += style.key((f"Leaving the {lever}" for lever in LEVERS), style.points)
    caption = (
        "Leaving rates against obtained incomes, with a point for each part of a session that had "
        "one pair of schedules. The dashed line is matching, and green lines are fits: a dotted "
        "one leaves out the highest overall rate."
    )
    yield Plot(f"leaving rates {found.name}", figure, caption, [found.origin])


def _preceding(found: Matching, members: list[Member]) -> Plot:
    log_ratio, log_stay = unrewarded_stays(member.timeline for member in members)
    figure, (axes,) = sheet(found.name)
    thirds = np.array_split(np.argsort(log_ratio, kind="stable"), 3)
    for name, rows, colour in zip(("Least", "Middle", "Most"), thirds, style.COLOURS, strict=False):
        lengths = 10 ** log_stay[rows]
        _survivor(axes, lengths, np.zeros(len(rows), bool), color=colour)
        figure.key.append((name, {"color": colour}))
    axes.set(xlabel="Stay, over the geometric mean of its condition", xlim=(0, None))
    caption = (
        "Unrewarded stays, in thirds by how far the last interval between rewards on each lever "
        "favoured the lever that the rat was on. The curves coincide if those intervals do not "
        "matter."
    )
    return Plot(f"preceding intervals {found.name}", figure, caption, [found.origin])


def _blocks(found: Matching, members: list[Member]) -> Iterator[Block]:
    yield text.MATCHING_KEY
    yield text.schedules(found)
    yield from _survivors(found, members)
    yield _cum_cums(found, members)
    yield from _incomes(found)
    if found.preceding:
        yield _preceding(found, members)
    yield from text.fits(found)
    yield text.sessions(found)


def matching(context: Context) -> Iterator[ReportSection]:
    groups = two_lever_groups(context.data).items()
    results = [(found, own) for labels, own in groups if (found := matching_of(labels, own))]
    keep_for_cohort(context, "Matching", [found for found, _ in results], matching_measures)
    for found, members in results:
        members = [member for member in members if len(member.timeline.stays)]
        yield ReportSection(f"Matching: {found.name}", _blocks(found, members))
        yield ReportSection(f"Changes of rate: {found.name}", changes_in(found, members))

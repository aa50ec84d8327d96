"""How stays follow a change: Figures 3 to 8, 10, 14, 15, 17 and 18 of Gallistel et al. (2001)."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from chamber.analysis.arrays import Floats
from chamber.analysis.concurrent import text
from chamber.analysis.concurrent.adjustment import Cycles
from chamber.analysis.concurrent.groups import Member
from chamber.analysis.concurrent.matching import Matching
from chamber.analysis.concurrent.reversions import WINDOW_S
from chamber.analysis.concurrent.series import EventSeries
from chamber.analysis.concurrent.stays import Timeline
from chamber.analysis.concurrent.transitions import Transition
from chamber.analysis.frames import arrays
from chamber.events import LEVERS
from chamber.models.changes import CRITERION, find_changes
from chamber.report import style
from chamber.report.parts import Block, Plot
from chamber.report.sheet import sheet

MOST_TRANSITIONS = 2
MOST_PANELS = 6
_AROUND = 25
"""The visit cycles that are drawn on each side of a transition."""
_INSTANTS = 60
"""The number of times at which the ideal detector is drawn."""
_LOGITS = (-3, 10)
_WIDEST_LAG = 10
T = TypeVar("T")


def latest(items: Sequence[T], most: int) -> tuple[Sequence[T], str]:
    """Return the last items, and words for the caption if some were left out."""
    return items[-most:], f" (the last {most} of {len(items)})" if len(items) > most else ""


def minutes_on_levers(stays: DataFrame) -> list[Floats]:
    """Return, for each lever, the time spent on it before each stay and after the last."""
    lengths_s, levers = arrays(stays, "duration_s", "lever")
    return [np.r_[0, np.cumsum(lengths_s * (levers == lever))] / 60 for lever in LEVERS]


def _look(kind: str, lever: str) -> dict[str, Any]:
    return {"color": style.COLOURS[kind == "stays"], "ls": "-" if lever == "left" else "--"}


def _evidence(series: EventSeries, panels: Sequence[Axes], look: dict[str, Any]) -> None:
    counts, binomial, ideal = panels
    minutes, logits = series.shown / 60, series.running_evidence()
    counts.plot(minutes, np.arange(len(minutes)) + 1, **look)
    found = find_changes(np.diff(series.times, prepend=0).tolist())
    events = np.array([change.event for change in found], int)
    counts.plot(minutes[events - 1], events, "o", color=look["color"], ms=2.6, mew=0)
    binomial.plot(minutes, np.minimum(logits, 2 * _LOGITS[1]), lw=0.8, **look)
    # Each instant costs a pass over the series, so they are close only where the odds climb.
    climb = np.argmax(logits > _LOGITS[1]) - np.arange(0, _INSTANTS, 2)
    drawn = np.unique(np.r_[np.linspace(0, len(minutes) - 1, _INSTANTS).astype(int), climb.clip(0)])
    odds = [series.detector.logit(time) for time in series.times[drawn]]
    ideal.plot(minutes[drawn], odds, lw=0.8, **look)


def _transition(found: Matching, change: Transition, timeline: Timeline, which: str) -> Plot:
    figure, panels = sheet(f"{found.name}: {change.session}", 4, height_in=1.8)
    counts, binomial, ideal, density = panels
    for kind, make, times in (
        ("rewards", EventSeries.of_rewards, change.rewards),
        ("stays", EventSeries.of_departures, change.stays),
    ):
        for lever in LEVERS:
            look = _look(kind, lever)
            figure.key.append((f"{kind.capitalize()}, {lever}", look))
            if (series := make(timeline, lever, change.span)).usable:
                _evidence(series, panels[:3], look)
            if time := times.get(lever):
                density.plot((time.edges[1:] + time.edges[:-1]) / 120, 60 * time.density, **look)
    if bounds := [t.interval for t in (*change.rewards.values(), *change.stays.values())]:
        marks = np.r_[np.ravel(bounds), change.scheduled_s or bounds[0][0]] / 60
        margin = 0.1 * np.ptp(marks) + 0.1
        density.set_xlim(marks.min() - margin, marks.max() + margin)
    for axes in panels:
        axes.set_xlabel("Schedule clock (min)")
        if change.scheduled_s:
            axes.axvline(change.scheduled_s / 60, color=style.GREY, lw=0.7, zorder=0)
    for axes in binomial, ideal:
        axes.axhline(CRITERION, color=style.GREY, lw=0.7, ls=":", zorder=0)
    counts.set(title="Cumulative records", ylabel="Events")
    binomial.set(title="Binomial logit", ylabel="Size of the logit", ylim=(0, _LOGITS[1]))
    ideal.set(title="Ideal detector (A13)", ylabel="log10 odds of a change", ylim=_LOGITS)
    ideal.set_yticks(range(-2, _LOGITS[1] + 1, 2))
    density.set(title="Time of the change (A4)", ylabel="Density (/min)", ylim=(0, None))
    caption = (
        f"The evidence for a change{which}. The upright line is the scheduled change, and dots are "
        f"change points at a criterion of {CRITERION:g}. Both logits weigh all that went before, "
        "without starting again at a change point. Only series that show a change have a density."
    )
    return Plot(f"change {found.name} {change.session}", figure, caption, [found.origin])


def _histograms(found: Matching) -> Plot:
    rows = [(t.lag, t.probability) for t in found.transitions if t.lag is not None]
    lags, probabilities = np.array(rows, float).T
    figure, (left, right) = sheet(found.name, 2, 2, 1.8)
    edges = np.arange(-_WIDEST_LAG, _WIDEST_LAG + 1)
    left.hist(lags.clip(edges[0], edges[-1]), edges.tolist(), ec="w", lw=0.4)
    left.axvline(0, color=style.GREY, lw=0.7)
    left.set(xlabel="Lag of stays behind rewards (t)", xticks=edges[::5])
    right.hist(probabilities, 10, range=(0, 1), ec="w", lw=0.4)
    right.set_xlabel("Probability of a change, when the rat changed")
    for axes in left, right:
        axes.set_ylabel("Changes")
        axes.yaxis.set_major_locator(style.counting())
    caption = (
        f"The lag measure, with lags beyond ±{_WIDEST_LAG} in the end bins, and the ideal "
        "detector's probability that the rewards had changed at the moment that the stays did."
    )
    return Plot(f"lags {found.name}", figure, caption, [found.origin])


def _returns(found: Matching, change: Transition, timeline: Timeline) -> Plot:
    figure, panels = sheet(f"{found.name}: {change.session}", 4, height_in=1.8)
    rewards, momentary, departures, logits = panels
    at_s = change.scheduled_s or min(time.median for time in change.rewards.values())
    for lever in LEVERS:
        paid = EventSeries.of_returns(timeline, lever, change.span)
        left = EventSeries.of_departures(timeline, lever, change.span)
        for kind, series, axes in ("returns", paid, rewards), ("stays", left, departures):
            look = _look(kind, lever)
            axes.plot(series.times / 60, np.arange(len(series.times)) + 1, **look)
            before = int(series.shown.searchsorted(at_s))
            axes.plot(np.interp(at_s, series.shown, series.times) / 60, before, "ko", zorder=3)
            sizes = np.minimum(series.running_evidence(), 2 * _LOGITS[1])
            logits.plot(series.shown / 60, sizes, lw=0.8, **look)
            figure.key.append((f"{kind.capitalize()}, {lever}", look))
        gaps_s = np.diff(paid.times, prepend=0)
        look = style.points(0) | {"marker": "o" if lever == "left" else "x", "ms": 1.6, "mew": 0.3}
        momentary.plot(paid.shown[gaps_s > 0] / 60, 60 / gaps_s[gaps_s > 0], **look)
    rates = np.concatenate([line.get_ydata() for line in momentary.lines])
    style.log_axis(momentary, "y", "Rewards a minute of stay", rates if len(rates) else [1])
    for axes in momentary, logits:
        axes.axvline(at_s / 60, color=style.GREY, lw=0.7, zorder=0)
        axes.set_xlabel("Schedule clock (min)")
    logits.axhline(CRITERION, color=style.GREY, lw=0.7, ls=":", zorder=0)
    on_lever = "Time on the lever (min)"
    rewards.set(title="Returns", xlabel=on_lever, ylabel="Rewards")
    momentary.set_title("Momentary returns")
    departures.set(title="Leaving rates", xlabel=on_lever, ylabel="Departures")
    logits.set(title="Evidence of a change", ylabel="Size of the logit", ylim=(0, _LOGITS[1]))
    caption = (
        "Returns against stays, at the latest change, which the black dots and upright lines mark. "
        "The slopes on the left are returns and leaving rates. If the stays change while the "
        "returns do not, the rat is not following its returns, as melioration would have it."
    )
    return Plot(f"returns {found.name}", figure, caption, [found.origin])


def _adjustments(found: Matching, timelines: dict[int, Timeline]) -> Plot:
    shifts = [(change, change.adjustment) for change in found.transitions if change.adjustment]
    shown, which = latest(shifts, MOST_PANELS - 2)
    figure, (lengths, gains, *panels) = sheet(found.name, 2 + len(shown), 3, 1.8)
    numbers = np.arange(len(shifts)) + 1
    cycles = np.array([(s.cycles_interval[0], s.cycles, s.cycles_interval[1]) for _, s in shifts])
    for axes, values in (lengths, cycles), (gains, np.array([s.gain for _, s in shifts])):
        low, middle, high = values.T
        style.error_bars(axes, numbers, middle, low, high, lw=0.5, **style.points(0))
        style.whole_numbers(axes, "Transition", len(shifts))
    style.log_axis(lengths, "y", "Length (visit cycles)", [1, 10, cycles.max()])
    gains.axhline(1, color=style.GREY, lw=0.7, ls="--")
    gains.set_ylabel("Gain")
    for axes, (change, shift) in zip(panels, shown, strict=True):
        start_s, ratios = Cycles.of(timelines[change.session_row], change.span)
        began, done = start_s.searchsorted([shift.began_s, shift.done_s])
        zero = done - shift.cycles_to_done
        near = np.arange(max(0, min(zero, began) - _AROUND), min(len(ratios), done + _AROUND))
        axes.plot(near - zero, ratios[near], "o", color=style.GREY, ms=2, mew=0)
        axes.plot(near - zero, np.interp(near, [began, done], shift.log10_levels))
        axes.axhline(shift.log10_levels[0] + shift.log10_reward_shift, color="k", lw=0.5, ls="--")
        axes.set(xlabel="Visit cycles from the change", ylabel="log10 stay, left / right")
        axes.set_title(style.short(change.session[:16]))
    caption = (
        "The length of each transition, and its gain, with 95 % intervals: a gain above 1 is an "
        f"overadjustment. Then the visit cycles round each transition{which}, with the fitted "
        "ramp. The dashed lines are a gain of 1."
    )
    return Plot(f"transitions {found.name}", figure, caption, [found.origin])


def _reversions(found: Matching, timelines: dict[int, Timeline]) -> Plot:
    shown, which = latest(found.reversions, MOST_PANELS)
    figure, panels = sheet(found.name, len(shown), 3, 1.8)
    for axes, reversion in zip(panels, shown, strict=True):
        stays = timelines[reversion.session_row].stays
        y, x = minutes_on_levers(stays[stays["start_s"] < WINDOW_S])
        for vi_s, dashes in (reversion.old_vi_s, ":"), (reversion.vi_s, "--"):
            right, left = (x[-1] + y[-1]) * np.array(vi_s) / sum(vi_s)
            axes.plot([0, right], [0, left], dashes, color=style.GREY, lw=0.7)
        axes.plot(x, y)
        axes.set(xlabel="On the right (min)", ylabel="On the left (min)")
        axes.set_title(f"{style.short(reversion.session[:16])}: {reversion.share:.2f}")
    caption = (
        f"The opening of the sessions after a change{which}, each with its reversion. A rat that "
        "reverts runs along the dotted line of the old schedules, and not the dashed line of the "
        "present ones."
    )
    return Plot(f"reversions {found.name}", figure, caption, [found.origin])


def changes_in(found: Matching, members: list[Member]) -> Iterator[Block]:
    timelines = {member.row: member.timeline for member in members}
    shown, which = latest(found.transitions, MOST_TRANSITIONS)
    for change in shown:
        yield _transition(found, change, timelines[change.session_row], which)
    for change in [change for change in found.transitions if change.returns][-1:]:
        yield _returns(found, change, timelines[change.session_row])
    if found.lags.measured > 1:
        yield _histograms(found)
    if found.lags.adjusted:
        yield _adjustments(found, timelines)
    if found.reversions:
        yield _reversions(found, timelines)
    yield from text.responses(found)

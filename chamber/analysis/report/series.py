"""Repeating series of trials: training sweeps, and rate-frequency curves with their thresholds."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from matplotlib.lines import Line2D

from chamber.analysis.labels import described
from chamber.analysis.observations import usable
from chamber.analysis.prose import Grid
from chamber.analysis.report import style
from chamber.analysis.report.parts import Block, Context, Plot, Section, Subject
from chamber.analysis.report.sweeps import means
from chamber.analysis.table import Table
from chamber.analysis.thresholds import thresholds

LATEST = 5
"""How many of a subject's sessions are drawn in a panel."""


def _training(subject: Subject) -> Iterator[Block]:
    trials = usable(subject.trials)
    trials = trials.take(np.isfinite(trials["series"]) & (trials["schedule"] == "hold"))
    if not (sweeps := [*trials.groups("sweep")]):
        return
    figure, panels = style.sheet(subject.name, len(sweeps), height_in=2.4, sharey=True)
    for axes, (labels, rows) in zip(panels, sweeps, strict=True):
        own = trials.take(rows)
        by_price = np.ptp(own["price_s"]) > 0 and labels["sweep"] != "frequency"
        along, label = ("price_s", style.PRICE) if by_price else ("frequency_hz", style.FREQUENCY)
        parts = own.groups("session_row", "current_ua")
        sessions = [own.take(members) for _, members in parts][-LATEST:]
        differing = [n for n in ("current_ua", "drug") if len({s[n][0] for s in sessions}) > 1]
        for number, session in enumerate(sessions):
            cells = means(session, session["time_allocation"], along)
            look = style.look(number) | {"color": style.shade(-1 - number, len(sessions))}
            name = f"Session {style.short(session['session'][0].split('_')[0].lstrip('0'), 12)}"
            for column in differing:
                if value := session[column][0]:
                    name += f", {style.short(described({column: value}), 20)}"
            axes.errorbar(cells[along], cells["mean"], cells["error"], lw=0.8, label=name, **look)
        style.log_axis(axes, "x", label, Table.joined(sessions)[along])
        axes.set(title=f"{(labels['sweep'] or 'other').capitalize()} sweep", ylim=style.SHARE)
        axes.legend(loc="best", fontsize=6)
    panels[0].set_ylabel(style.ALLOCATION)
    caption = f"Time allocation in the latest sessions, up to {LATEST}: means and standard errors."
    yield Plot(f"training {subject.name}", figure, caption, subject.origins)


def _rates(subject: Subject) -> Iterator[Block]:
    if not (found := thresholds(subject.trials)).size:
        return
    sessions = [*found.groups("session_row")]
    figure, (curves, trend) = style.sheet(subject.name, 2)
    trials = subject.trials.take(subject.trials["complete"])
    trials = trials.take(trials["session_row"] == sessions[-1][0]["session_row"])
    latest = found.take(sessions[-1][1])
    trials = trials.take(np.isin(trials["series"], latest["series"]) & (trials["frequency_hz"] > 0))
    trials = trials.take(trials["clock_s"] > 0)
    for number, series in enumerate(latest.records()):
        own, colour = (
            trials.take(trials["series"] == series["series"]),
            style.shade(number, latest.size),
        )
        cells = means(own, 60 * own["presses"] / own["clock_s"], "frequency_hz")
        curves.plot(cells["frequency_hz"], cells["mean"], ".-", color=colour, lw=0.7)
        if threshold_hz := series["half_max_hz"]:
            half = series["max_rate_per_min"] / 2
            curves.plot(threshold_hz, half, "D", color=colour, mec="k", mew=0.5, zorder=3)
    style.log_axis(curves, "x", style.FREQUENCY, trials["frequency_hz"])
    curves.set(title="Latest session", ylabel="Presses a minute", ylim=(0, None))
    drugs, places = [*found.groups("drug", "current_ua")], np.arange(found.size) + 1
    for number, (_, rows) in enumerate(drugs):
        trend.plot(places[rows], found["half_max_hz"][rows], ls="", **style.look(number))
    known_hz = found["half_max_hz"][np.isfinite(found["half_max_hz"])]
    span_hz = (
        [known_hz.min() / 1.2, known_hz.max() * 1.2] if len(known_hz) else trials["frequency_hz"]
    )
    style.log_axis(trend, "y", "Half-maximal frequency (Hz)", span_hz)
    style.whole_numbers(trend, "Series, in order", found.size)
    trend.set_title("All sessions" if len(known_hz) else "No series has a threshold")
    if len(drugs) > 1:
        handles = [Line2D([], [], ls="", **style.look(number)) for number in range(len(drugs))]
        style.legend(figure, handles, [described(labels) for labels, _ in drugs])
    caption = (
        "Left: each series of the latest session, from dark (first) to light (last); a diamond "
        "marks its threshold. Right: the threshold of every series that has one."
    )
    yield Plot(f"rate-frequency {subject.name}", figure, caption, subject.origins)
    shown = {
        **{"session": "session", "drug": "drug", "series": "series", "current_ua": "current, µA"},
        **{"half_max_hz": "threshold, Hz", "max_rate_per_min": "most presses a minute"},
        "note": "note",
    }
    cells_shown = [[record[name] for name in shown] for record in found.records()]
    yield Grid(f"Thresholds of {subject.name}", [*shown.values()], cells_shown)


def series(context: Context) -> Iterator[Section]:
    for title, blocks in (("Training sweeps", _training), ("Rate-frequency curves", _rates)):
        yield Section(title, chain.from_iterable(map(blocks, context.subjects())))

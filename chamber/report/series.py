"""Repeating series of trials: training sweeps, and rate-frequency curves with their thresholds."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from chamber.analysis.frames import groups
from chamber.analysis.labels import STRENGTHS, described
from chamber.analysis.observations import usable
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection, ReportSubject
from chamber.report.sheet import sheet
from chamber.report.sweeps import draw_means, means
from chamber.report.thresholds import of_subjects

LATEST = 5
"""How many of a subject's sessions are drawn in a panel."""


def _training(subject: ReportSubject) -> Iterator[Block]:
    trials = subject.trials
    trials = usable(trials[trials["series"].notna() & (trials["schedule"] == "hold")])
    if not (sweeps := [*groups(trials, "sweep")]):
        return
    figure, panels = sheet(subject.name, len(sweeps), height_in=2.4, sharey=True)
    for axes, (labels, own) in zip(panels, sweeps, strict=True):
        by_price = own["price_s"].nunique() > 1 and labels["sweep"] != "frequency"
        along, label = ("price_s", style.PRICE) if by_price else ("frequency_hz", style.FREQUENCY)
        title = f"{(labels['sweep'] or 'other').capitalize()} sweep"
        sessions = [rows for _, rows in groups(own, "session_row", *STRENGTHS)][-LATEST:]
        drawn = pd.concat(sessions)
        differing = [name for name in (*STRENGTHS, "drug") if drawn[name].nunique() > 1]
        for number, session in enumerate(sessions):
            cells = means(session, "time_allocation", along)
            first = session.iloc[0]
            colour = style.shade(-1 - number, len(sessions))
            look = style.look(len(figure.key)) | {"color": colour, "lw": 0.8}
            name = f"Session {style.short(first['session'].split('_')[0].lstrip('0'), 12)}"
            for column in differing:
                if (value := first[column]) and pd.notna(value):
                    name += f", {style.short(described({column: value}), 20)}"
            draw_means(axes, cells, along, **look)
            figure.key.append((f"{title}: {name}" if len(sweeps) > 1 else name, look))
        style.log_axis(axes, "x", label, drawn[along])
        axes.set(title=title, ylim=style.SHARE)
    panels[0].set_ylabel(style.ALLOCATION)
    caption = f"Time allocation in the latest sessions, up to {LATEST}: means and standard errors."
    yield Plot(f"training {subject.name}", figure, caption, subject.origins)


def series(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("Training sweeps", chain.from_iterable(map(_training, context.subjects)))
    for title, has_runs in (("Rate-frequency curves", False), ("Discrete-trial thresholds", True)):
        if context.thresholds:
            yield ReportSection(title, of_subjects(context.data, context.thresholds, has_runs))

"""Leading and trailing trials over time: has the rat's ceiling or floor moved?"""

from collections.abc import Iterator

import numpy as np

from chamber.analysis.frames import groups
from chamber.analysis.labels import APART, described
from chamber.analysis.prose import Grid
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection
from chamber.report.sheet import sheet

_KINDS = ("leading", "trailing")


def _blocks(context: Context) -> Iterator[Block]:
    rows = []
    for subject in context.subjects:
        trials = subject.trials.dropna(subset="time_allocation")
        trials = trials[trials["complete"] & trials["kind"].isin(_KINDS)]
        if trials.empty:
            continue
        sessions = np.unique(trials["session_row"])
        figure, (axes,) = sheet(subject.name, 1, 1, 1.7)
        for number, kind in enumerate(_KINDS):
            own, look = trials[trials["kind"] == kind], style.look(number)
            places = own["start_s"] / 3600
            if len(sessions) > 1:
                by_session = own.groupby("session_row")["time_allocation"]
                progress = by_session.cumcount() / (by_session.transform("size") - 1).clip(1)
                places = sessions.searchsorted(own["session_row"]) + 0.6 + 0.8 * progress
                medians = by_session.median().reindex(sessions)
                axes.plot(np.arange(len(sessions)) + 1, medians, mec="w", mew=0.4, zorder=3, **look)
                look |= {"ms": 1.8, "alpha": 0.4, "rasterized": True}
            axes.plot(places, own["time_allocation"], ls="", mew=0, **look)
            for labels, alike in groups(own, *APART):
                quartiles = np.percentile(alike["time_allocation"], [50, 25, 75]).round(3).tolist()
                rows.append((described(labels), kind, len(alike), *quartiles))
        axes.set(xlabel="Time in session (h)", ylabel=style.ALLOCATION, ylim=style.SHARE)
        caption = (
            "Time allocation in each complete bracket trial. Leading trials should stay near the "
            "ceiling, and trailing trials near the floor."
        )
        if len(sessions) > 1:
            style.whole_numbers(axes, "Session with triads", len(sessions))
            caption += " Lines join the sessions' medians."
        figure.key += style.key(map(str.capitalize, _KINDS), style.points)
        yield Plot(f"brackets {subject.name}", figure, caption, subject.origins)
    headings = ("condition", "kind", "trials", "median", "lower quartile", "upper quartile")
    yield Grid("Time allocation in bracket trials", headings, rows)


def brackets(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("Bracket trials", _blocks(context))

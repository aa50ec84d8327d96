"""Leading and trailing trials over time: has the rat's ceiling or floor moved?"""

from collections.abc import Iterator

import numpy as np
from matplotlib.lines import Line2D

from chamber.analysis.labels import APART, described
from chamber.analysis.prose import Grid
from chamber.analysis.report import style
from chamber.analysis.report.parts import Block, Context, Plot, Section

_KINDS = ("leading", "trailing")


def _blocks(context: Context) -> Iterator[Block]:
    rows = []
    for subject in context.subjects():
        trials = subject.trials
        trials = trials.take(trials["complete"] & np.isfinite(trials["time_allocation"]))
        kinds = [trials.take(trials["kind"] == kind) for kind in _KINDS]
        if not any(own.size for own in kinds):
            continue
        sessions = np.unique(np.concatenate([own["session_row"] for own in kinds]))
        figure, (axes,) = style.sheet(subject.name, 1, 1, 1.7)
        for number, own in enumerate(kinds):
            values, look = own["time_allocation"], style.look(number)
            members = [own["session_row"] == session for session in sessions]
            places = own["start_s"] / 3600
            if len(sessions) > 1:
                for place, found in enumerate(members, 1):
                    places[found] = np.linspace(place - 0.4, place + 0.4, found.sum())
                medians = [np.median(values[m]) if m.any() else np.nan for m in members]
                axes.plot(np.arange(len(sessions)) + 1, medians, mec="w", mew=0.4, zorder=3, **look)
                look |= {"ms": 1.8, "alpha": 0.4, "rasterized": True}
            axes.plot(places, values, ls="", mew=0, **look)
            for labels, alike in own.groups(*APART):
                quartiles = np.percentile(values[alike], [50, 25, 75]).round(3).tolist()
                rows.append((described(labels), _KINDS[number], len(alike), *quartiles))
        axes.set(xlabel="Time in session (h)", ylabel=style.ALLOCATION, ylim=style.SHARE)
        caption = (
            "Time allocation in each complete bracket trial. Leading trials should stay near the "
            "ceiling, and trailing trials near the floor."
        )
        if len(sessions) > 1:
            style.whole_numbers(axes, "Session with triads", len(sessions))
            caption += " Lines join the sessions' medians."
        handles = [Line2D([], [], ls="", **style.look(number)) for number in range(2)]
        style.legend(figure, handles, [kind.capitalize() for kind in _KINDS])
        yield Plot(f"brackets {subject.name}", figure, caption, subject.origins)
    headings = ("condition", "kind", "trials", "median", "lower quartile", "upper quartile")
    yield Grid("Time allocation in bracket trials", headings, rows)


def brackets(context: Context) -> Iterator[Section]:
    yield Section("Bracket trials", _blocks(context))

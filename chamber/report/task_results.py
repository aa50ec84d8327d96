"""A state task's summary across sessions, and its outcomes and latencies by trial."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import groups, records
from chamber.analysis.prose import Grid
from chamber.analysis.state_task import MOST_BINS, OwnColumn, state_plan
from chamber.protocol.kinds.states.plan import States
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection, ReportSubject
from chamber.report.sheet import sheet
from chamber.units import SECOND

MOST_PANELS = 12


def _title(name: str) -> str:
    return style.short(name.replace("_", " "), 32)


def _from_zero(axes: Axes) -> None:
    low, high = min(axes.dataLim.ymin, 0), max(axes.dataLim.ymax, 0)
    high += low == high
    axes.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _summary(data: Dataset, subject: ReportSubject, name: str, rows: DataFrame) -> Iterator[Block]:
    own = {k: c for row in rows.index for k, c in data.own_columns["sessions"][row].items()}
    main = [key for key, column in own.items() if column.role in ("summary", "dose")]
    drawn = [key for key in main or [*own, "rewards"] if rows[key].notna().any()][:MOST_PANELS]
    if len(rows) > 1 and drawn:
        figure, panels = sheet(name, len(drawn), 3, 1.8)
        for axes, key in zip(panels, drawn, strict=True):
            axes.plot(np.arange(len(rows)) + 1, rows[key], "o-")
            axes.set_title(_title(key))
            style.whole_numbers(axes, "Session, in order", len(rows))
            _from_zero(axes)
        caption = "The task's results in each session. A missing value leaves a gap."
        yield Plot(f"summary {name}", figure, caption, subject.origins)
    shown = ["session", *["drug"] * bool(rows["drug"].any()), *(own or ["presses", "rewards"])]
    cells = [[*record.values()] for record in records(rows[shown])]
    yield Grid(f"Summary of {name}", [key.replace("_", " ") for key in shown], cells)


def _by_trial(
    title: str, trials: DataFrame, own: dict[str, OwnColumn], subject: ReportSubject, plan: States
) -> Iterator[Plot]:
    def having(*roles: str) -> list[str]:
        return [k for k, c in own.items() if c.role in roles and trials[k].notna().any()]

    word = next((key for key in having("outcome") if trials[key].dtype == "str"), None)
    outcomes = [*dict.fromkeys(filter(None, trials[word]))] if word else []
    known = [own[key].source for key in having("outcome") if key != word]
    outcomes.sort(key=[*known, *outcomes].index)
    keys = having("summary", "latency", "count")[:MOST_PANELS]
    binned = [*dict.fromkeys(own[key].source for key in having("bin"))]
    if not (count := bool(outcomes) + len(keys) + len(binned)):
        return
    figure, panels = sheet(title, count, 3, 1.8)
    places = np.arange(len(trials)) + 1
    caption = "The latest session with trials. A latency is from the trial's start, without pauses."
    if word and outcomes:
        axes = panels.pop(0)
        for place, outcome in enumerate(outcomes):
            seen = places[trials[word] == outcome]
            axes.plot(seen, np.full(len(seen), place), **style.points(place))
        labels = (f"{_title(name)} ({(trials[word] == name).sum()})" for name in outcomes)
        style.named_ticks(axes.yaxis, labels)
        axes.set(title="outcome", ylim=(len(outcomes) - 0.5, -0.5))
        style.whole_numbers(axes, "Trial", len(trials))
        caption += " Each trial has the marker of its outcome in every panel."
    kinds = [(np.asarray(trials[word] == o), style.look(n)) for n, o in enumerate(outcomes) if word]
    without = np.asarray(trials[word] == "") if word else places > 0
    kinds.append((without, {"color": style.GREY, "marker": "o"}))
    for axes, key in zip(panels, keys, strict=False):
        for seen, look in kinds:
            axes.plot(places[seen], trials[key][seen], ls="", ms=2.4, **look)
        is_latency = own[key].role == "latency"
        axes.set_title(_title(own[key].source) + ": latency (s)" * is_latency)
        if own[key].role == "count":
            axes.yaxis.set_major_locator(style.counting())
        style.whole_numbers(axes, "Trial", len(trials))
        _from_zero(axes)
    for axes, name in zip(panels[len(keys) :], binned, strict=True):
        bins = trials[[key for key in having("bin") if own[key].source == name][:MOST_BINS]]
        bin_s = (plan.program.counts[name].bin_us or 0) / SECOND
        edges_s = np.arange(bins.shape[1] + 1) * bin_s
        for seen, look in kinds:
            axes.stairs(bins[seen].mean(), edges_s, baseline=None, color=look["color"])
        axes.set(title=_title(name), xlabel="Time in trial (s)", ylabel="Mean in a bin")
    caption += " A bin's mean is over the trials of one outcome that reached it." * bool(binned)
    yield Plot(f"trials {title}", figure, caption, subject.origins)


def _blocks(data: Dataset, subject: ReportSubject, name: str, rows: DataFrame) -> Iterator[Block]:
    yield from _summary(data, subject, name, rows)
    for row in [row for row in rows.index if data.own_columns["trials"][row]][-1:]:
        own = data.own_columns["trials"][row]
        trials = subject.trials[subject.trials["session_row"] == row]
        title = f"{subject.name}, {rows['session'][row]}"
        plan = state_plan(data.recordings[row])
        assert plan
        lanes = [*groups(trials, "lane")] if len(plan.lanes) > 1 else [({}, trials)]
        for labels, of_lane in lanes:
            yield from _by_trial(
                ", ".join([title, *map(str, labels.values())]), of_lane, own, subject, plan
            )


def task_results(context: Context) -> Iterator[ReportSection]:
    data = context.data
    for subject in context.subjects:
        rows = [row for row in subject.sessions.index if state_plan(data.recordings[row])]
        for labels, sessions in groups(subject.sessions.loc[rows], "protocol"):
            name = f"{subject.name}, {labels['protocol']}"
            yield ReportSection(f"Results: {name}", _blocks(data, subject, name, sessions))

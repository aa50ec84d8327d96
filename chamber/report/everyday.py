"""For any task: the latest session's responses and rewards, and the same across days."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from chamber.analysis.arrays import Floats
from chamber.analysis.cohort import Count, Measure, Measured
from chamber.analysis.dataset import Dataset
from chamber.analysis.everyday import Responding
from chamber.analysis.frames import records
from chamber.analysis.prose import Grid
from chamber.events import LEVER_INPUTS
from chamber.record.header import Header
from chamber.report import style
from chamber.report.cohort import keep_for_cohort
from chamber.report.parts import Block, Context, Plot, ReportSection, ReportSubject
from chamber.report.sheet import sheet

TITLE = "Responses and rewards"
MOST_CHANNELS = 6
MOST_RECORDS = 12
"""So many cumulative records, evenly spread, stand for all the sessions."""
_STEPS = 300
"""A line has no more points than a panel can show."""
_INTERVAL, _PAUSE = "Inter-response time (s)", "Pause after reward (s)"


class Day(NamedTuple):
    labels: dict[str, Any]
    """Its row of the table of sessions, with its phase."""
    found: Responding
    own: Sequence[str]
    """The columns of a state task's summary."""
    inputs: Sequence[str]
    """Those that its protocol has, or that the rat has used in that protocol on any day."""


def _channels(days: Sequence[Day]) -> list[str]:
    """Return those that are drawn, the busiest first."""
    totals = Counter[str]()
    for day in days:
        totals.update({name: len(own) for name, own in day.found.responses_s.items()})
    return [name for name, _ in totals.most_common(MOST_CHANNELS)]


def _from_zero(axes: Axes, label: str, whole: bool = False) -> None:
    axes.set(ylabel=label, ylim=(0, 1.08 * axes.dataLim.ymax if axes.dataLim.ymax > 0 else 1))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=whole, steps=[1, 2, 5, 10]))


def _minutes(axes: Axes, duration_s: float) -> None:
    axes.set(xlabel="Time in session (min)", xlim=(0, max(duration_s, 1) / 60))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 5, 6, 10]))


def _cumulative(axes: Axes, times_s: Floats, end_s: float, **look: Any) -> None:
    at_s = np.r_[0, times_s, end_s] if len(times_s) < _STEPS else np.linspace(0, end_s, _STEPS)
    steps = "steps-post" if len(times_s) < _STEPS else "default"
    axes.plot(at_s / 60, times_s.searchsorted(at_s, "right"), drawstyle=steps, **look)


def _histograms(axes: Axes, label: str, lengths_s: Sequence[Floats]) -> None:
    every = np.concatenate(lengths_s).clip(0.001)
    low, high = np.floor(8 * np.log10([every.min(), every.max()]))
    edges = 10 ** (np.arange(low - 1, high + 3) / 8)
    for colour, own in zip(style.COLOURS, lengths_s, strict=False):
        if len(own):
            axes.stairs(np.histogram(own.clip(0.001), edges)[0], edges, color=colour, lw=1)
    style.log_axis(axes, "x", label, edges)
    _from_zero(axes, "Count", whole=True)


def _latest(subject: ReportSubject, day: Day, channels: Sequence[str]) -> Plot:
    found, colours = day.found, dict(zip(channels, style.COLOURS, strict=False))
    lengths = {
        label: own
        for label, measure in ((_INTERVAL, found.intervals_s), (_PAUSE, found.pauses_s))
        if any(map(len, own := [measure(name) for name in channels]))
    }
    responses = {name: found.responses_s[name] for name in channels if name in found.responses_s}
    binned = {k: v for k, v in (("Responses", responses), ("Rewards", found.rewards_s)) if v}
    count = bool(responses) + len(binned) + len(lengths)
    title = f"{subject.name}, {day.labels['session']}"
    figure, panels = sheet(title, count, 3, 1.8)
    if responses:
        axes = panels.pop(0)
        for name, times_s in responses.items():
            _cumulative(axes, times_s, found.duration_s, color=colours[name])
            at_s = found.earned_s[name]
            at_s = at_s[:: 1 + len(at_s) // _STEPS]
            axes.plot(at_s / 60, times_s.searchsorted(at_s, "right"), "k", ls="", marker=3, mew=0.4)
        _minutes(axes, found.duration_s)
        _from_zero(axes, "Cumulative responses", whole=True)
    edges_min = found.bin_edges_s / 60
    for axes, (label, by_channel) in zip(panels, binned.items(), strict=False):
        for name, times_s in by_channel.items():
            axes.stairs(found.binned(times_s), edges_min, color=colours.get(name, "k"), lw=1)
        _minutes(axes, found.duration_s)
        _from_zero(axes, f"{label} in {_width(found)}", whole=True)
    for axes, (label, own) in zip(panels[len(binned) :], lengths.items(), strict=True):
        _histograms(axes, label, own)
    figure.key += ((name, {"color": colours[name]}) for name in responses)
    caption = "The latest session. The last bin may be shorter than the others."
    if found.rewards_s and responses:
        caption += " Strokes under the cumulative record are rewards; where they crowd, some only."
    if _PAUSE in lengths:
        caption += (
            " A pause lasts from a reward to the next response on the input that earned it, "
            "and includes any time-out."
        )
    return Plot(f"responding {subject.name}", figure, caption, subject.origins)


def _width(found: Responding) -> str:
    width_s = found.bin_edges_s[1]
    return f"{width_s:g} s" if width_s < 60 else f"{width_s / 60:g} min"


def _bins(day: Day) -> Grid:
    found = day.found
    times = {f"{name} responses": own for name, own in found.responses_s.items()}
    times |= {f"{name} rewards".strip(): own for name, own in found.rewards_s.items()}
    edges_min = found.bin_edges_s / 60
    columns = edges_min[:-1], edges_min[1:], *map(found.binned, times.values())
    rows = [*zip(*(column.tolist() for column in columns), strict=True)]
    return Grid(f"{day.labels['session']}, in bins", ("from, min", "to, min", *times), rows)


def _by_channel(day: Day, name: str) -> dict[str, float]:
    found = day.found
    interval_s, pause_s = found.medians_s.get(name, (nan, nan))
    return {
        "Responses": len(found.responses_s.get(name, ())),
        "Responses a minute": found.per_minute(name) if name in day.inputs else nan,
        "Median inter-response time (s)": interval_s,
        "Median pause after reward (s)": pause_s,
    }


def _across_days(subject: ReportSubject, days: Sequence[Day], channels: Sequence[str]) -> Plot:
    values = [[_by_channel(day, name) for day in days] for name in channels]
    series: dict[str, list[list[float]]] = {}
    for label in [*values[0][0]][1:] if values else ():
        series[label] = [[each[label] for each in own] for own in values]
    whole = {"Rewards": "rewards", "Breakpoint": "breakpoint", "Weight (g)": "weight_g"}
    series |= {
        label: [[nan if (v := d.labels[key]) is None else v for d in days]]
        for label, key in whole.items()
    }
    series = {label: own for label, own in series.items() if np.nan_to_num(own).any()}
    count = len(series) + bool(channels)
    figure, panels = sheet(subject.name, count, 3, 1.8)
    caption = "Each session, in order. A grey line marks a change of protocol or phase."
    if channels:
        axes, busiest = panels.pop(0), _channels(days)[0]
        for place in np.unique(np.linspace(0, len(days) - 1, MOST_RECORDS).round()).astype(int):
            found, colour = days[place].found, style.shade(len(days) - 1 - place, len(days))
            times_s = found.responses_s.get(busiest, np.empty(0))
            _cumulative(axes, times_s, found.duration_s, color=colour, lw=0.8)
        _minutes(axes, 60 * axes.dataLim.xmax)
        _from_zero(axes, f"Cumulative, {style.short(busiest, 16)}", whole=True)
        caption += f" Cumulative records (up to {MOST_RECORDS}) go from light, first, to dark."
    places, drugs = np.arange(len(days)) + 1, np.array([d.labels["drug"] or "" for d in days])
    markers = {drug: style.look(n)["marker"] for n, drug in enumerate(sorted({*drugs.tolist()}))}
    stages = [(day.labels["protocol"], day.labels["phase"]) for day in days]
    changes = [n + 0.5 for n in range(1, len(days)) if stages[n] != stages[n - 1]]
    for axes, (label, lines) in zip(panels, series.items(), strict=True):
        for colour, line in zip(
            "k" if label in whole else style.COLOURS, np.array(lines), strict=False
        ):
            known = np.isfinite(line)
            axes.plot(places[known], line[known], color=colour, lw=0.6)
            for drug, marker in markers.items():
                if drug or len(days) <= 50 or known.sum() == 1:  # more marks would hide the line
                    own = drugs == drug
                    face = "w" if marker != "o" else colour
                    axes.plot(places[own], line[own], marker, color=colour, mfc=face, mew=0.7)
        if changes:
            where = axes.get_xaxis_transform()
            style.upright(axes, changes, 0, 1, color="#CCCCCC", lw=0.6, transform=where)
        style.whole_numbers(axes, "Session", len(days))
        if label == "Weight (g)":
            axes.set_ylabel(label)
        else:
            _from_zero(
                axes,
                label.replace("inter-response time", "IRT").replace(" after reward", ""),
                label in whole,
            )
    figure.key += ((n, {"color": c}) for n, c in zip(channels, style.COLOURS, strict=False))
    for drug, marker in markers.items() if any(markers) else ():
        look = {"ls": "", "marker": marker, "color": "k", "mfc": "w" if marker != "o" else "k"}
        figure.key.append((drug or "no drug", look))
    return Plot(f"days {subject.name}", figure, caption, subject.origins)


def _table(days: Sequence[Day]) -> Grid:
    rows = [
        (day.labels["session"], name, *_by_channel(day, name).values())
        for day in days
        for name in day.found.responses_s
    ]
    measures = (label.lower() for label in _by_channel(days[0], ""))
    return Grid("Each session, by channel", ("session", "channel", *measures), rows)


def _blocks(subject: ReportSubject, days: Sequence[Day]) -> Iterator[Block]:
    active = [day for day in days if day.found.responses_s or day.found.rewards_s]
    # A channel has the same colour in both figures, unless that would leave it out of the first.
    channels = sorted(_channels(days))
    for day in active[-1:]:
        own = channels if {*day.found.responses_s} <= {*channels} else sorted(_channels([day]))
        yield _latest(subject, day, own)
        yield _bins(day)
    if len(days) > 1 and (active or any(day.labels["weight_g"] for day in days)):
        yield _across_days(subject, days, channels)
    yield _table(days)


def _inputs(header: Header) -> list[str]:
    """Return their names as the log has them. An imported session does not list them."""
    known = header.settings.channels.inputs if header.settings else ()
    needed = set(known) & set[str]().union(*(plan.needed_channels for plan in header.plans))
    return [name.removeprefix("lever_") if name in LEVER_INPUTS else name for name in needed]


def _days(data: Dataset, subject: ReportSubject) -> list[Day]:
    phases, days = subject.trials.groupby("session_row")["phase"].last(), []
    used = defaultdict[str, set[str]](set)
    for row, protocol in zip(subject.sessions.index, subject.sessions["protocol"], strict=True):
        used[protocol].update(data.responding[row].responses_s)
    for row, labels in zip(subject.sessions.index, records(subject.sessions), strict=True):
        own = [k for k, c in data.own_columns["sessions"][row].items() if c.role == "summary"]
        labels["phase"] = phases.get(row) or None
        inputs = sorted({*used[labels["protocol"] or ""], *_inputs(data.recordings[row].header)})
        days.append(Day(labels, data.responding[row], own, inputs))
    return days


def _measures(day: Day) -> Measured:
    """Each input counts, if only with 0. Imported rats of one protocol have the same channels."""
    for key in dict.fromkeys((*day.own, "breakpoint", "rewards")):
        if isinstance(value := day.labels[key], int | float):
            yield Measure(key, key.replace("_", " ").capitalize()), value
    kind = Count if day.labels["origin"] == "imported" else Measure
    for name in day.inputs:
        yield kind(f"rate of {name}", f"Responses a minute, {name}"), day.found.per_minute(name)


def everyday(context: Context) -> Iterator[ReportSection]:
    for subject in context.subjects:
        days = _days(context.data, subject)
        keep_for_cohort(context, TITLE, days, _measures)
        yield ReportSection(f"{TITLE}: {subject.name}", _blocks(subject, days))

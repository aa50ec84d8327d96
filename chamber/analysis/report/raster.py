"""Holds and rewards in each subject's latest session."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from chamber.analysis.dataset import Dataset
from chamber.analysis.report import style
from chamber.analysis.report.parts import Block, Context, Plot, Section
from chamber.analysis.table import Column, Floats
from chamber.events import LEVERS
from chamber.record.folder import Recording
from chamber.units import SECOND

WINDOW_S = 120
LEAST_TRIALS = 3
_LEVER_COLOURS: dict[str, str] = dict(zip(LEVERS, ("#56B4E9", "#E69F00"), strict=True))
_KINDS = ("leading", "test", "trailing")


def _bars(axes: Axes, rows: Column, starts: Floats, ends: Floats, colour: str) -> None:
    """One path for them all, as pixels: thousands of shapes would be slow to draw and to open."""
    corners = [(starts, rows - 0.4), (ends, rows - 0.4), (ends, rows + 0.4), (starts, rows + 0.4)]
    path = Path.make_compound_path_from_polys(np.array(corners).transpose(2, 0, 1))
    axes.add_artist(PathPatch(path, fc=colour, lw=0, rasterized=True, snap=False, in_layout=False))


def _strokes(axes: Axes, rows: Column, times_s: Floats) -> None:
    ys = np.column_stack([rows - 0.45, rows + 0.45, rows * np.nan]).ravel()
    axes.plot(times_s.repeat(3), ys, "k", lw=0.6, solid_capstyle="butt", rasterized=True)


def _key(figure: Figure, levers: list[str], ends: bool) -> None:
    key = {f"{name.capitalize()} lever held": Patch(fc=_LEVER_COLOURS[name]) for name in levers}
    more = {"Trial over": Patch(fc="#E8E8E8")} if ends else {}
    stroke = Line2D([], [], color="k", marker="|", ls="", ms=7)
    style.legend(figure, [*key.values(), stroke, *more.values()], [*key, "Reward", *more])


def _by_trial(data: Dataset, own: Column, title: str) -> Figure:
    trials = data.trials
    holds, met = (
        table.take(slice(*table["trial_row"].searchsorted([own[0], own[-1] + 1])))
        for table in (data.activities, data.encounters)
    )
    ends_s = trials["start_s"].copy()
    np.maximum.at(ends_s, met["trial_row"], met["end_s"])
    lengths_s = ends_s - trials["start_s"]
    holds, paid = holds.take(holds["activity"] == "hold"), met.take(met["outcome"] == "reward")
    groups = {f"{k.capitalize()} trials": own[trials["kind"][own] == k] for k in _KINDS}
    groups = {name: rows for name, rows in groups.items() if len(rows)}
    if sum(map(len, groups.values())) < len(own):
        groups = {"": own}
    most = max(map(len, groups.values()))
    height_in = float(np.clip(0.04 * most + 0.6, 2, 5))
    figure, panels = style.sheet(title, len(groups), len(groups), height_in, sharey=True)
    for axes, (name, rows) in zip(panels, groups.items(), strict=True):
        places = np.zeros(trials.size, int)
        places[rows] = np.arange(len(rows)) + 1
        width_s = min(WINDOW_S, max(1, lengths_s[rows].max()))
        _bars(axes, places[rows], lengths_s[rows], lengths_s[rows].clip(width_s), "#E8E8E8")
        for lever, colour in _LEVER_COLOURS.items():
            row = holds["trial_row"]
            starts_s = holds["start_s"] - trials["start_s"][row]
            seen = (places[row] > 0) & (trials["lever"][row] == lever) & (starts_s < width_s)
            stops_s = starts_s + holds["duration_s"]
            _bars(axes, places[row][seen], starts_s[seen], stops_s[seen], colour)
        row = paid["trial_row"]
        seen = places[row] > 0
        _strokes(axes, places[row][seen], (paid["end_s"] - trials["start_s"][row])[seen])
        axes.set(title=name, xlabel="Time in trial (s)", xlim=(0, width_s))
    panels[0].set_ylim(most + 0.5, 0.5)
    panels[0].yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 5, 10]))
    panels[0].set_ylabel("Trial, in order" if "" in groups else "Triad")
    _key(figure, [name for name in LEVERS if name in trials["lever"][own]], ends=True)
    return figure


def _wrapped(recording: Recording, duration_s: float, title: str) -> Figure:
    """From the log itself, since a session with two levers out has no trial's lever."""
    width_s = 60 * max(1, int(np.ceil(duration_s / 3600)))
    edges: dict[str, list[float]] = {lever: [] for lever in LEVERS}
    rewards_s = []
    for time_us, event, lever, _ in recording.rows():
        if event == "reward":
            rewards_s.append(time_us / SECOND)
        elif lever in edges and event == ("lever_up" if len(edges[lever]) % 2 else "lever_down"):
            edges[lever].append(time_us / SECOND)
    count = max(1, int(np.ceil(duration_s / width_s)))
    figure, (axes,) = style.sheet(title, 1, 1, max(1.2, 0.6 + 0.05 * count))
    for lever, times in edges.items():
        pieces = [
            (row, start_s - row * width_s, end_s - row * width_s)
            for start_s, end_s in zip(times[::2], [*times[1::2], duration_s], strict=False)
            for row in range(int(start_s // width_s), int(end_s // width_s) + 1)
        ]
        rows, starts_s, ends_s = np.reshape(pieces, (-1, 3)).T
        _bars(axes, rows, starts_s, ends_s, _LEVER_COLOURS[lever])
    _strokes(axes, *np.divmod(np.array(rewards_s), width_s))
    axes.set(xlabel="Time in row (s)", xlim=(0, width_s), ylim=(count - 0.5, -0.5))
    ticks = range(0, count, 10 if count > 20 else 5 if count > 6 else 1)
    axes.set_yticks(ticks, [f"{row * width_s // 60}" for row in ticks])
    axes.set_ylabel("Start of row (min)")
    _key(figure, [lever for lever in LEVERS if edges[lever]], ends=False)
    return figure


def _blocks(context: Context, data: Dataset) -> Iterator[Block]:
    sessions = data.sessions
    for subject in context.subjects():
        for row in subject.session_rows[sessions["presses"][subject.session_rows] > 0][-1:]:
            title = f"{subject.name}, {sessions['session'][row]}"
            own = np.flatnonzero(data.trials["session_row"] == row)
            if len(own) >= LEAST_TRIALS and set(data.trials["lever"][own]) <= {*LEVERS}:
                figure = _by_trial(data, own, title)
                layout = f"A row is a trial, up to its first {WINDOW_S} s, blackouts included."
            else:
                figure = _wrapped(data.recordings[row], sessions["duration_s"][row], title)
                layout = "Time runs along each row, and on into the next."
            caption = f"Holds and rewards in the latest session that had a press. {layout}"
            yield Plot(f"raster {subject.name}", figure, caption, subject.origins)


def raster(context: Context) -> Iterator[Section]:
    if context.data:
        yield Section("Holds and rewards", _blocks(context, context.data))

"""Holds and rewards in each subject's latest session."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from pandas import DataFrame

from chamber.analysis.arrays import Column, Floats
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays
from chamber.analysis.state_task import state_plan
from chamber.events import LEVERS, Row
from chamber.record.folder import Recording
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection
from chamber.report.sheet import Sheet, sheet
from chamber.units import SECOND

WINDOW_S = 120
LEAST_TRIALS = 3
MOST_SHAPES = 8000
"""A session with more holds is saved as pixels, or the file would be large."""
_LEVER_COLOURS: dict[str, str] = dict(zip(LEVERS, ("#56B4E9", "#E69F00"), strict=True))
_KINDS = ("leading", "test", "trailing")


def bars(
    axes: Axes, rows: Column, starts: Floats, ends: Floats, colour: str, as_pixels: bool = True
) -> None:
    """Draw all bars as one path. Thousands of shapes are slow to draw and to open."""
    corners = [(starts, rows - 0.4), (ends, rows - 0.4), (ends, rows + 0.4), (starts, rows + 0.4)]
    path = Path.make_compound_path_from_polys(np.array(corners).transpose(2, 0, 1))
    axes.add_artist(
        PathPatch(path, fc=colour, lw=0, rasterized=as_pixels, snap=False, in_layout=False)
    )


def strokes(axes: Axes, rows: Column, times_s: Floats, as_pixels: bool = True) -> None:
    style.upright(axes, times_s, rows - 0.45, rows + 0.45, color="k", lw=0.6, rasterized=as_pixels)


def _press_mark(lever: str) -> dict[str, Any]:
    return {"color": _LEVER_COLOURS[lever], "marker": "o", "ms": 3, "mew": 0, "ls": ""}


def _key(figure: Sheet, levers: list[str], ends: bool, instants: Collection[str] = ()) -> None:
    for name in levers:
        pressed, held = _press_mark(name), style.patch(_LEVER_COLOURS[name])
        verb, look = ("pressed", pressed) if name in instants else ("held", held)
        figure.key.append((f"{name.capitalize()} lever {verb}", look))
    figure.key.append(("Reward", {"color": "k", "marker": "|", "ls": "", "ms": 7}))
    figure.key += [("Trial over", style.patch("#E8E8E8"))] * ends


def _by_trial(data: Dataset, trials: DataFrame, title: str) -> Sheet:
    met, holds = data.work_in(trials)
    ends_s = met.groupby("trial_row")["end_s"].max()
    trials = trials.assign(
        length_s=(ends_s - trials["start_s"]).fillna(0), zero_s=trials["start_s"]
    )
    holds, paid = holds[holds["activity"] == "hold"], met[met["outcome"] == "reward"]
    kinds = {f"{kind.capitalize()} trials": trials[trials["kind"] == kind] for kind in _KINDS}
    kinds = {name: rows for name, rows in kinds.items() if len(rows)}
    if not trials["kind"].isin(_KINDS).all():
        kinds = {"": trials}
    most, as_pixels = max(map(len, kinds.values())), len(holds) > MOST_SHAPES
    height_in = float(np.clip(0.04 * most + 0.6, 2, 5))
    figure, panels = sheet(title, len(kinds), len(kinds), height_in, sharey=True)
    for axes, (name, rows) in zip(panels, kinds.items(), strict=True):
        rows = rows[["lever", "zero_s", "length_s"]].assign(place=np.arange(len(rows)) + 1)
        places, lengths_s = arrays(rows, "place", "length_s")
        width_s = min(WINDOW_S, max(1, lengths_s.max()))
        bars(axes, places, lengths_s, lengths_s.clip(width_s), "#E8E8E8", as_pixels)
        held, rewards = (table.join(rows, on="trial_row", how="inner") for table in (holds, paid))
        held["start_s"] -= held["zero_s"]
        for lever, colour in _LEVER_COLOURS.items():
            seen = held[(held["lever"] == lever) & (held["start_s"] < width_s)]
            places, starts_s, durations_s = arrays(seen, "place", "start_s", "duration_s")
            bars(axes, places, starts_s, starts_s + durations_s, colour, as_pixels)
        places, end_s, zero_s = arrays(rewards, "place", "end_s", "zero_s")
        strokes(axes, places, end_s - zero_s, as_pixels)
        axes.set(title=name, xlabel="Time in trial (s)", xlim=(0, width_s))
    panels[0].set_ylim(most + 0.5, 0.5)
    panels[0].yaxis.set_major_locator(style.counting())
    panels[0].set_ylabel("Trial, in order" if "" in kinds else "Triad")
    _key(figure, [name for name in LEVERS if name in set(trials["lever"])], ends=True)
    return figure


def _in_rows(times_s: list[float], width_s: int, count: int) -> tuple[Floats, Floats]:
    """Return each time's row and its place in it. The last instant stays in the last row."""
    rows = np.minimum(np.array(times_s) // width_s, count - 1)
    return rows, np.array(times_s) - rows * width_s


def _wrapped(recording: Recording, log: list[Row], duration_s: float, title: str) -> Sheet:
    """Draw a session as rows of equal length. It goes by the log, and so needs no trials."""
    width_s = 60 * max(1, int(np.ceil(duration_s / 3600)))
    edges: dict[str, list[float]] = {lever: [] for lever in LEVERS}
    instants = [lever for lever in LEVERS if f"lever_{lever}" in recording.instants]
    rewards_s = []
    for time_us, event, lever, _ in log:
        if event == "reward":
            rewards_s.append(time_us / SECOND)
        elif lever in edges:
            is_held = len(edges[lever]) % 2 and lever not in instants
            if event == ("lever_up" if is_held else "lever_down"):
                edges[lever].append(time_us / SECOND)
    count = max(1, int(np.ceil(duration_s / width_s)))
    figure, (axes,) = sheet(title, 1, 1, max(1.2, 0.6 + 0.05 * count))
    for lever, times in edges.items():
        if lever in instants:
            rows, times_s = _in_rows(times, width_s, count)
            axes.plot(times_s, rows, **_press_mark(lever), clip_on=False, rasterized=True)
            continue
        pieces = [
            (row, start_s - row * width_s, end_s - row * width_s)
            for start_s, end_s in zip(times[::2], [*times[1::2], duration_s], strict=False)
            for row in range(int(start_s // width_s), int(end_s // width_s) + 1)
        ]
        rows, starts_s, ends_s = np.reshape(pieces, (-1, 3)).T
        bars(axes, rows, starts_s, ends_s, _LEVER_COLOURS[lever])
    strokes(axes, *_in_rows(rewards_s, width_s, count))
    axes.set(xlabel="Time in row (s)", xlim=(0, width_s), ylim=(count - 0.5, -0.5))
    ticks = range(0, count, 10 if count > 20 else 5 if count > 6 else 1)
    style.named_ticks(axes.yaxis, [f"{row * width_s // 60}" for row in ticks], ticks)
    axes.set_ylabel("Start of row (min)")
    _key(figure, [lever for lever in LEVERS if edges[lever]], ends=False, instants=instants)
    return figure


def uses_named_channels(recording: Recording) -> bool:
    """Such a session is drawn channel by channel, in task_raster.py."""
    settings = recording.header.settings
    named = set(settings.channels.more_inputs if settings else ())
    plans = recording.header.plans
    if any(event in ("state", "input_on", "output") for event, _ in recording.imported_events):
        return True
    return bool(state_plan(recording)) or any(named & plan.needed_channels for plan in plans)


def _blocks(context: Context) -> Iterator[Block]:
    data, sessions = context.data, context.data.sessions
    for subject in context.subjects:
        pressed = subject.sessions.index[subject.sessions["presses"] > 0]
        for row in [row for row in pressed if not uses_named_channels(data.recordings[row])][-1:]:
            title = f"{subject.name}, {sessions['session'][row]}"
            own = subject.trials[subject.trials["session_row"] == row]
            instants = data.recordings[row].instants
            if not instants and len(own) >= LEAST_TRIALS and own["lever"].isin(LEVERS).all():
                figure = _by_trial(data, own, title)
                layout = f"A row is a trial, up to its first {WINDOW_S} s, blackouts included."
            else:
                figure = _wrapped(
                    data.recordings[row], data.rows(row), sessions["duration_s"][row], title
                )
                layout = "Time runs along each row, and on into the next."
            layout += " A dot is a press whose release was not recorded." * bool(instants)
            caption = f"Holds and rewards in the latest session that had a press. {layout}"
            yield Plot(f"raster {subject.name}", figure, caption, subject.origins)


def raster(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("Holds and rewards", _blocks(context))

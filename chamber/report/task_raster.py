"""Every state, input and output of a subject's latest session of each task with named channels."""

from collections.abc import Iterator

import numpy as np

from chamber.analysis.frames import groups
from chamber.analysis.state_task import state_plan, visits
from chamber.events import EDGES, Row, edge_input, quantity
from chamber.record.folder import Recording
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection
from chamber.report.raster import bars, uses_named_channels
from chamber.report.sheet import Sheet, sheet
from chamber.units import SECOND

WINDOW_S = 120
_COLOURS = {"State": "#999999", "Input": style.COLOURS[0], "Output": style.COLOURS[1]}
_COLOURS |= {"Reward or shock": style.COLOURS[2]}
Lines = dict[tuple[str, str], list[tuple[float, float]]]
"""By its kind and name, when each thing began and ended, in seconds."""


def _switch(row: Row) -> tuple[tuple[str, str], bool] | None:
    if row.event in EDGES:
        return ("Input", edge_input(row)), EDGES[row.event]
    if row.event in ("output", "light"):
        return ("Output", row.channel), row.values.get("state") != "off"
    if row.event in ("lever_out", "lever_in"):
        return ("Output", f"extend_{row.channel}"), row.event == "lever_out"
    return None


def _never_off(rows: list[Row]) -> set[tuple[str, str]]:
    """Another system may log only that an input or an output came on."""
    switches = {*filter(None, (_switch(row) for row in rows if row.event != "lever_out"))}
    return {key for key, on in switches if on and (key, False) not in switches}


def lines_of(recording: Recording, rows: list[Row]) -> Lines:
    """A state or a channel that the task names has a line even if it was never used."""
    lines = Lines()
    if plan := state_plan(recording):
        states = [(lane, name) for lane, own in plan.lanes.items() for name in own]
        lines |= {("State", f"{lane}.{name}".lstrip(".")): [] for lane, name in states}
        lines |= {("Input", name): [] for name in plan.inputs}
        lines |= {("Output", name): [] for name in plan.outputs}
    imported = bool(recording.imported_events)
    for lane, name, start_us, end_us, _ in visits(rows, imported) if plan or imported else ():
        key = "State", f"{lane}.{name}".lstrip(".")
        lines.setdefault(key, []).append((start_us / SECOND, end_us / SECOND))
    instants = _never_off(rows) if imported else set()
    since_s: dict[tuple[str, str], float] = {}
    for row in rows:
        time_s = row.time_us / SECOND
        if switch := _switch(row):
            key, on = switch
            if key in instants:
                lines.setdefault(key, []).append((time_s, time_s))
            elif on:
                since_s.setdefault(key, time_s)
            elif key in since_s:
                lines.setdefault(key, []).append((since_s.pop(key), time_s))
        elif row.event in ("train", "feeder"):
            end_s = time_s + np.nan_to_num(quantity(row.values.get("duration_ms", ""))) / 1000
            lines.setdefault(("Output", row.event), []).append((time_s, end_s))
        elif row.event in ("reward", "shock"):
            lines.setdefault(("Reward or shock", row.event), []).append((time_s, time_s))
    for key, start_s in since_s.items():
        lines.setdefault(key, []).append((start_s, rows[-1].time_us / SECOND))
    return dict(sorted(lines.items(), key=lambda item: [*_COLOURS].index(item[0][0])))


def _figure(lines: Lines, duration_s: float, title: str) -> Sheet:
    views = [("", 0.0, max(duration_s, 1), 1, "s")]
    if duration_s > 2 * WINDOW_S:
        rewards = lines.get(("Reward or shock", "reward")) or [(duration_s / 2, 0)]
        start_s = float(
            np.clip(rewards[len(rewards) // 2][0] - WINDOW_S / 2, 0, duration_s - WINDOW_S)
        )
        views = [
            ("The whole session", 0.0, duration_s, 60, "min"),
            (f"{WINDOW_S} s of it", start_s, start_s + WINDOW_S, 1, "s"),
        ]
    figure, panels = sheet(title, len(views), 1, 0.6 + 0.125 * len(lines))
    for axes, (name, from_s, to_s, unit_s, unit) in zip(panels, views, strict=True):
        for place, ((kind, _), spans) in enumerate(lines.items()):
            starts, ends = np.reshape(spans, (-1, 2)).T
            seen = (ends >= from_s) & (starts <= to_s)
            ends = np.maximum(ends, starts + (to_s - from_s) / 1000)
            rows = np.full(seen.sum(), place)
            bars(axes, rows, starts[seen] / unit_s, ends[seen] / unit_s, _COLOURS[kind])
        style.named_ticks(axes.yaxis, style.short_apart((label for _, label in lines), 28))
        axes.set(title=name, xlabel=f"Time in session ({unit})", ylim=(len(lines) - 0.4, -0.6))
        axes.set_xlim(from_s / unit_s, (to_s + (to_s - from_s) / 200) / unit_s)
    figure.key += {kind: style.patch(_COLOURS[kind]) for kind, _ in lines}.items()
    return figure


def _blocks(context: Context) -> Iterator[Block]:
    data = context.data
    for subject in context.subjects:
        for labels, sessions in groups(subject.sessions, "protocol"):
            for row in [n for n in sessions.index if uses_named_channels(data.recordings[n])][-1:]:
                if not (lines := lines_of(data.recordings[row], data.rows(row))):
                    continue
                title = f"{subject.name}, {sessions['session'][row]}"
                figure = _figure(lines, sessions["duration_s"][row], title)
                caption = (
                    "The latest session. A long one also has a detail, around its middle reward. "
                    "A very short bar is widened so that it can be seen."
                )
                name = f"channels {subject.name} {labels['protocol']}"
                yield Plot(name, figure, caption, subject.origins)


def task_raster(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("States and channels", _blocks(context))

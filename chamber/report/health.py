"""The list of sessions, and the health of the apparatus and the rat in each."""

from collections import Counter
from collections.abc import Iterator
from math import nan

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from chamber.analysis.arrays import Floats
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays, frame, pack, records
from chamber.analysis.prose import Caution, Grid
from chamber.errors import InputError
from chamber.events import EDGES, EVENTS
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, ReportSection, ReportSubject
from chamber.report.sheet import sheet
from chamber.units import SECOND, clock

COUNTS = {"faults": "Faults", "alarms": "Alarms", "late": "Late commands", "retries": "Retries"}
COUNTS |= {"pauses": "Pauses", "paused_trials": "Trials with a pause"}
COUNTS |= {"brief_presses": "Brief presses", "brief_releases": "Brief releases"}
COUNTS |= {"trains_refused": "Trains refused"}
COUNTS |= {"doses_cut": "Doses cut short", "doses_refused": "Doses refused"}
COUNTS |= {"logs_restored": "Logs restored"}
_INCIDENTS = ("fault", "alarm", "pause", "note", "current", "power", "parameter", "log_restored")


def _numbers(data: Dataset, row: int, event: str, *keys: str) -> Floats:
    """Return a row of values for each key, with NaN where the key is missing."""
    details = (remark.values for remark in data.remarks[row] if remark.event == event)
    try:
        found = [[float(values.get(key, nan)) for key in keys] for values in details]
    except ValueError as error:
        log = data.recordings[row].folder / EVENTS
        raise InputError(f"{log}: a detail of a {event} row is damaged: {error}") from None
    return np.reshape(found, (-1, len(keys))).T


def _measures(data: Dataset) -> DataFrame:
    rows = []
    for row in range(len(data.recordings)):
        (late_ms,) = _numbers(data, row, "late", "by_ms")
        set_ua, measured_ua = _numbers(data, row, "readback", "set_ua", "measured_ua")
        known = np.isfinite(measured_ua) & (set_ua > 0)
        shares = 100 * measured_ua[known] / set_ua[known]
        currents = (
            [np.median(measured_ua[known]), *np.percentile(shares, [0, 50, 100])]
            if known.any()
            else [nan] * 4
        )
        rows.append((max(late_ms, default=nan), known.sum(), (~known).sum(), *currents))
    kinds = {"worst_ms": float, "measured": int, "unmeasured": int}
    kinds |= dict.fromkeys(("median_ua", "least", "median", "most"), float)
    return data.sessions.assign(**dict(frame(kinds, pack(kinds, rows))))


def _grid(caption: str, table: DataFrame, shown: dict[str, str]) -> Grid:
    shown = {"subject": "subject", "session": "session"} | shown
    return Grid(caption, [*shown.values()], [[*r.values()] for r in records(table[list(shown)])])


def _current(axes: Axes, data: Dataset, own: DataFrame) -> None:
    if len(own) == 1:
        set_ua, measured_ua = _numbers(data, own.index[0], "readback", "set_ua", "measured_ua")
        trains = np.arange(len(set_ua)) + 1
        axes.plot(trains, measured_ua, ".", ms=2, rasterized=True)
        axes.plot(trains, set_ua, "--", color=style.GREY, lw=0.7, drawstyle="steps-mid")
        style.whole_numbers(axes, "Train", len(trains))
        axes.set_ylabel("Measured current (µA)")
    else:
        spread = arrays(own, "median", "least", "most")
        style.error_bars(axes, np.arange(len(own)) + 1, *spread, lw=0.6, **style.points(0))
        axes.axhline(100, ls="--", color=style.GREY, lw=0.7)
        axes.set_ylabel("Measured current (% of set)")
    low, high = axes.get_ylim()
    axes.set_ylim(min(0, low), high * 1.1)


def _plots(data: Dataset, subject: ReportSubject, own: DataFrame) -> Iterator[Plot]:
    """Plot counts and current by session. For a single session, plot only the current."""
    names = [name for name in COUNTS if own[name].any()]
    names = names * (len(own) > 1) + ["measured"] * bool(own["measured"].any())
    if not names:
        return
    figure, panels = sheet(subject.name, len(names), 3, 1.9)
    places = np.arange(len(own)) + 1
    caption = "The sessions' health. A count of 0 throughout has no panel."
    for axes, name in zip(panels, names, strict=True):
        style.whole_numbers(axes, "Session, in order", len(own))
        if name == "measured":
            _current(axes, data, own)
            caption += " The dashed line is the current that was set."
            caption += " Bars go from a session's least to its most." * (len(own) > 1)
        else:
            some = own[name] > 0
            axes.bar(places[some], own[name][some], color=style.COLOURS[1])
            axes.set_ylabel(COUNTS[name])
            axes.yaxis.set_major_locator(style.counting())
    yield Plot(f"health {subject.name}", figure, caption, subject.origins)


def _incidents(data: Dataset) -> Iterator[tuple[object, ...]]:
    for session, remarks in zip(records(data.sessions), data.remarks, strict=True):
        found = [
            ((row.event, " ".join([words, row.channel]).strip()), row.time_us)
            for row in remarks
            if row.event in _INCIDENTS
            and (words := " ".join(v for k, v in row.values.items() if k != "weight_g"))
        ]
        firsts = dict(reversed(found))
        for (event, words), count in Counter(key for key, _ in found).items():
            unit = {"current": "µA", "power": "mW"}.get(event)
            said = f"changed to {words} {unit}" if unit else words
            first = clock(firsts[event, words])
            yield session["subject"], session["session"], first, event, said, count


def _by_channel(data: Dataset) -> Iterator[tuple[object, ...]]:
    words = {"output_cut": "cut short", "output_refused": "refused"}
    words |= {event: "brief release" if on else "brief press" for event, on in EDGES.items()}
    for session, remarks in zip(records(data.sessions), data.remarks, strict=True):
        found = Counter((row.channel, words[row.event]) for row in remarks if row.event in words)
        for key, count in sorted(found.items()):
            yield session["subject"], session["session"], *key, count


def _health(context: Context) -> Iterator[Block]:
    data = context.data
    table = _measures(data)
    totals = [f"{label.lower()}: {n}" for name, label in COUNTS.items() if (n := table[name].sum())]
    yield f"In all, {'; '.join(totals)}." if totals else "The logs show no trouble."
    if table["trains"].any() and not table["measured"].any():
        name = " or ".join(sorted({each.header.stimulus.name for each in data.recordings}))
        yield f"No {name} was measured: the logs give only the {name} that was intended."
    if table["brief_presses"].any() or table["brief_releases"].any():
        yield Caution(
            "A brief press or release lasted no longer than the lock-out. It may have been an "
            "electrical spike: check that input's wiring. The analyses count it like any other."
        )
    for subject in context.subjects:
        yield from _plots(data, subject, table.loc[subject.sessions.index])
    troubled = table[table[list(COUNTS)].any(axis=1)]
    shown = {name: label.lower() for name, label in COUNTS.items() if table[name].any()}
    shown |= {"worst_ms": "latest by, ms"} if "late" in shown else {}
    yield _grid("Sessions that had trouble", troubled, shown)
    headings: tuple[str, ...] = ("subject", "session", "channel", "trouble", "times")
    yield Grid("Trouble by channel", headings, [*_by_channel(data)])
    paused = data.trials[data.trials["paused_by"] != ""]
    shown = {"trial": "trial", "kind": "kind", "paused_s": "paused for, s", "paused_by": "cause"}
    yield _grid("Trials with a pause", paused, shown)
    shown = {"measured": "trains measured", "unmeasured": "not measured", "median_ua": "median, µA"}
    shown |= {name: f"{name}, % of set" for name in ("least", "median", "most")}
    yield _grid("Measured current", table[table["measured"] + table["unmeasured"] > 0], shown)
    headings = ("subject", "session", "first at", "event", "cause or text", "times")
    yield Grid("Faults, alarms, pauses, notes and changes", headings, [*_incidents(data)])


def _overview(data: Dataset) -> Iterator[Block]:
    table = data.sessions.copy()
    if cut := int(table["ending"].isin(("unfinished", "fault")).sum()):
        yield Caution(
            f"Sessions that ended in a fault, or whose log has no end: {cut} of {len(table)}."
        )
    table["length"] = [clock(round(s * SECOND)) for s in table["duration_s"]]
    done = data.trials["session_row"][data.trials["complete"]]
    table["trials"] = np.bincount(done, minlength=len(table))
    shown = {"drug": "drug"} if (table["drug"] != "").any() else {}
    shown |= {"length": "length", "ending": "ending", "trials": "complete trials"}
    shown |= {"presses": "presses", "rewards": "rewards"}
    shown |= {"breakpoint": "breakpoint"} if table["breakpoint"].notna().any() else {}
    for own in data.own_columns["sessions"]:
        shown |= {name: name for name, column in own.items() if column.role == "dose"}
    shown |= {"weight_g": "weight, g"} if table["weight_g"].notna().any() else {}
    yield _grid("The sessions in this report", table, shown)


def overview(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("Sessions", _overview(context.data))


def health(context: Context) -> Iterator[ReportSection]:
    yield ReportSection("Health", _health(context))

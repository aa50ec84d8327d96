"""A state task's own columns in the tables of sessions and trials, and its visits to states."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import nan
from typing import Literal, NamedTuple

from chamber.events import Row, has_halted
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.tally import Tally, Trial
from chamber.protocol.kinds.states.written import END
from chamber.record.folder import Recording
from chamber.units import SECOND, number

OWN = "task_"
"""The start of a column's name, if the task's own name for it could be mistaken for another."""
MOST_BINS = 300
"""One more column holds all the later onsets."""

Role = Literal["value", "outcome", "count", "latency", "bin", "summary", "dose"]


class OwnColumn(NamedTuple):
    role: Role
    source: str
    """The task's name for the value, count or summary."""
    description: str


@dataclass
class OwnTable:
    """The columns that one session adds to a table."""

    columns: dict[str, OwnColumn]
    cells: dict[str, list[object]]
    taken: Collection[str]

    def add(self, name: str, column: OwnColumn, cells: Iterable[object]) -> None:
        while name in self.taken or name in self.columns:
            name = OWN + name
        self.columns[name] = column
        self.cells[name] = [nan if cell is None else cell for cell in cells]


def state_plan(recording: Recording) -> States | None:
    return next((plan for plan in recording.header.plans if isinstance(plan, States)), None)


def summarised_later(recordings: Sequence[Recording]) -> list[int]:
    """Return the places of the crashed parts that a later part's summary includes."""
    earlier = [
        (each.header.extras.get("turn"), each.header.extras.get("continues", {}).get("session"))
        for each in recordings
        if (plan := state_plan(each)) and plan.stood and not each.excluded
    ]
    return [
        place
        for place, each in enumerate(recordings if earlier else ())
        if (each.header.extras.get("turn"), each.folder.name) in earlier
    ]


def tally_of(plan: States, rows: Sequence[Row]) -> Tally:
    tally = Tally(plan)
    for row in rows:
        tally.write(*row)
    tally.write(rows[-1].time_us if rows else 0, "session_end", "", "")  # the log may have none
    return tally


def _number(text: str | None) -> object:
    """A list stays text."""
    for kind in (int, float):
        with suppress(ValueError):
            return text and kind(text)
    return text


def _add_bins(table: OwnTable, name: str, bin_us: int, trials: list[Trial]) -> None:
    """A bin that began after its trial's end is missing, and not 0."""
    bins = [trial.bins.get(name, {}) for trial in trials]
    begun = [
        max(-(-trial.elapsed_us(trial.end_us or 0) // bin_us), max(own, default=0) + 1)
        for trial, own in zip(trials, bins, strict=True)
    ]
    pairs = list(zip(bins, begun, strict=True))
    for place in range(min(max(begun), MOST_BINS)):
        start, end = (number(edge * bin_us / SECOND) for edge in (place, place + 1))
        column = OwnColumn("bin", name, f"Of {name}, those from {start} s to {end} s in the trial")
        cells = (own.get(place, 0) if place < count else None for own, count in pairs)
        table.add(f"{name}_bin{place + 1}", column, cells)
    if max(begun) > MOST_BINS:
        later = (sum(n for place, n in own.items() if place >= MOST_BINS) for own in bins)
        table.add(f"{name}_later", OwnColumn("bin", name, f"Of {name}, all later ones"), later)


def add_trials(table: OwnTable, plan: States, trials: list[Trial]) -> None:
    if not trials:
        return
    if len(plan.lanes) > 1:
        table.add("lane", OwnColumn("value", "lane", "The trial's lane"), (t.lane for t in trials))
    for name in dict.fromkeys(key for trial in trials for key in trial.columns if key != "trial"):
        column = OwnColumn("value", name, f"The task's {name}, when the trial began")
        taken = plan.outcomes and name in ("outcome", "outcome_latency_s")
        table.add(
            OWN * bool(taken) + name, column, (_number(trial.columns.get(name)) for trial in trials)
        )
    if plan.outcomes:
        column = OwnColumn("outcome", "outcome", "The last outcome in the trial's lane")
        table.add("outcome", column, (trial.outcome or "" for trial in trials))
        column = OwnColumn("latency", "outcome", "From the trial's start to that, in seconds")
        table.add("outcome_latency_s", column, (trial.outcome_latency_s for trial in trials))
    for name, formula in plan.trial_summary.items():
        column = OwnColumn("summary", name, f"At the trial's end: {formula.text}")
        table.add(name, column, (trial.summary.get(name) for trial in trials))
    for name in plan.outcomes:
        column = OwnColumn("outcome", name, f"How often the outcome {name} came in the trial")
        table.add(name, column, (trial.counts[name] for trial in trials))
    for name, count in plan.program.counts.items():
        column = OwnColumn("count", name, f"The onsets that the task counts as {name}")
        table.add(name, column, (trial.counts[name] for trial in trials))
        column = OwnColumn("latency", name, f"To the first of {name} in the trial, in seconds")
        table.add(f"{name}_latency_s", column, (trial.latencies_s.get(name) for trial in trials))
        if count.bin_us:
            _add_bins(table, name, count.bin_us, trials)


def add_session(table: OwnTable, plan: States, tally: Tally) -> None:
    for name, value in tally.summary().items():
        unit = plan.program.summary[name].expression.kind.unit
        words = f"{plan.summary[name].text}{f', in {unit}' * bool(unit)}"
        words += ". It includes the parts before the crash." * bool(plan.stood)
        table.add(name, OwnColumn("summary", name, f"The task's summary: {words}"), [value])
    for name, count in tally.counts.items():
        if name not in plan.summary or plan.summary[name].text != name:
            role: Role = "count" if name in plan.counts else "outcome"
            table.add(name, OwnColumn(role, name, f"How often {name} came"), [count])


def visits(
    rows: Iterable[Row], imported: bool = False
) -> Iterator[tuple[str, str, int, int, bool]]:
    """Yield each visit as it ends: its lane, state, start and end, and whether it was cut short.

    In another system's task, `end` is a state like any other.
    """
    current: dict[str, tuple[str, int]] = {}
    time_us = 0

    def cut() -> Iterator[tuple[str, str, int, int, bool]]:
        yield from ((lane, *visit, time_us, True) for lane, visit in current.items())
        current.clear()

    for row in rows:
        time_us = row.time_us
        if row.event == "state":
            if row.channel in current:
                yield row.channel, *current.pop(row.channel), time_us, False
            if (name := row.values.get("name", "")) == END and not imported:
                yield from cut()
            else:
                current[row.channel] = name, time_us
        elif has_halted(row):
            yield from cut()
    yield from cut()

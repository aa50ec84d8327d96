"""A state task's counts, variables and trials, from the rows of its log alone."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from chamber.events import Row, note_halt
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import summarised
from chamber.protocol.kinds.states.written import END
from chamber.units import SECOND


@dataclass
class Trial:
    """Its latencies, bins and duration leave out the time in pauses and faults."""

    number: int
    """From 1, in its own lane."""
    lane: str
    start_us: int
    columns: dict[str, str]
    """The values of its `trial_start` row."""
    counts: dict[str, int]
    """Of each count and each outcome."""
    end_us: int | None = None
    complete: bool = False
    outcome: str | None = None
    """The last, if it had several."""
    outcome_latency_s: float | None = None
    latencies_s: dict[str, float] = field(default_factory=dict)
    """Of the first onset, for each count that had one."""
    bins: dict[str, dict[int, int]] = field(default_factory=dict)
    """For each count with `bin`, the onsets in each bin that had any. The first is bin 0."""
    summary: dict[str, float | None] = field(default_factory=dict)
    """Its `trial_summary`, once it has ended."""
    halted_us: int = 0
    own: dict[str, Any] = field(default_factory=dict)
    """Its values of the columns that the rule which ended it set for the next trial."""

    def elapsed_us(self, time_us: int) -> int:
        return time_us - self.start_us - self.halted_us


class Tally:
    def __init__(self, plan: States) -> None:
        self.plan, self._program = plan, plan.program
        self.counts = dict.fromkeys((*plan.counts, *plan.outcomes), 0)
        """Of each count and each outcome."""
        self.states = {lane.name: lane.first for lane in self._program.lanes}
        self.trials: list[Trial] = []
        """In the order in which they began, with those that are under way."""
        self._values = dict(self._program.starting)
        self._columns = {
            (lane.name, state.name): tuple(state.trial)
            for lane in self._program.lanes
            for state in lane.states.values()
            if state.trial
        }
        self._read_state = lru_cache(maxsize=256)(self._name_and_changes)
        self._open: dict[str, Trial] = {}
        self._numbers: dict[str, int] = {}
        self._halts: set[str] = set()
        self._halted_at_us = 0
        self._has_ended = False

    @property
    def variables(self) -> dict[str, object]:
        """As the log shows them."""
        return {name: self._program.kinds[name].logged(v) for name, v in self._values.items()}

    @property
    def whole_counts(self) -> dict[str, int]:
        """With those from before a crash."""
        return {name: n + self.plan.counted.get(name, 0) for name, n in self.counts.items()}

    def summary(self) -> dict[str, float | None]:
        return summarised(self._program.summary, self._named(self.whole_counts))

    def _named(self, counts: dict[str, int]) -> dict[str, Any]:
        return {name: float(count) for name, count in counts.items()} | self._values

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if event == "input_on" or event == "lever_down":
            if not self._halts and "already=1" not in detail:
                self._onset(time_us, channel if event == "input_on" else f"lever_{channel}")
        elif follow := _FOLLOWERS.get(event):
            follow(self, Row(time_us, event, channel, detail))

    def _onset(self, time_us: int, channel: str) -> None:
        for name, count in self._program.counts.items():
            if self._has_ended or (count.states and count.states.isdisjoint(self.states.items())):
                continue
            try:
                if channel not in count.inputs.work_out(self._values):
                    continue
            except ValueError:
                continue  # A variable that points outside its group names no channel.
            self.counts[name] += 1
            for trial in self._open.values():
                elapsed_us = trial.elapsed_us(time_us)
                trial.counts[name] += 1
                trial.latencies_s.setdefault(name, elapsed_us / SECOND)
                if count.bin_us:
                    bins, place = trial.bins.setdefault(name, {}), elapsed_us // count.bin_us
                    bins[place] = bins.get(place, 0) + 1

    def _state(self, row: Row) -> None:
        name, changed = self._read_state(row.detail)
        self.states[row.channel] = name
        self._has_ended |= name == END
        columns = self._columns.get((row.channel, name), ())
        if columns and (ending := self._open.get(row.channel)):
            ending.own = {key: self._values[key] for key in columns if key in changed}
        self._values.update(changed)

    def _name_and_changes(self, detail: str) -> tuple[str, dict[str, Any]]:
        values, changed = Row(0, "state", "", detail).values, {}
        for variable, text in values.items():
            if variable in self._values:
                with suppress(ValueError):
                    changed[variable] = self._program.kinds[variable].from_log(text)
        return values.get("name", ""), changed

    def _outcome(self, row: Row) -> None:
        name = row.values.get("name", "")
        self.counts[name] = self.counts.get(name, 0) + 1
        for trial in self._open.values():
            trial.counts[name] = trial.counts.get(name, 0) + 1
        if own := self._open.get(row.channel):
            own.outcome, own.outcome_latency_s = name, own.elapsed_us(row.time_us) / SECOND

    def _trial_start(self, row: Row) -> None:
        lane = row.channel
        self._close(lane, row.time_us, True)
        number = self._numbers[lane] = self._numbers.get(lane, 0) + 1
        trial = Trial(number, lane, row.time_us, row.values, dict.fromkeys(self.counts, 0))
        self._open[lane] = trial
        self.trials.append(trial)

    def _trial_end(self, row: Row) -> None:
        self._close(row.channel, row.time_us, row.values.get("complete") != "0")

    def _summary(self, row: Row) -> None:
        """The task is over, though the session may yet wait for a dose to end."""
        self._has_ended = True

    def _session_end(self, row: Row) -> None:
        for lane in list(self._open):
            self._close(lane, row.time_us, False)

    def _close(self, lane: str, time_us: int, complete: bool) -> None:
        if trial := self._open.pop(lane, None):
            trial.end_us, trial.complete = time_us, complete
            if summary := self._program.trial_summary:
                trial.summary = summarised(summary, self._named(trial.counts) | trial.own)

    def _follow_halts(self, row: Row) -> None:
        was_halted = bool(self._halts)
        note_halt(self._halts, row)
        if self._halts and not was_halted:
            self._halted_at_us = row.time_us
        elif was_halted and not self._halts:
            for trial in self._open.values():
                trial.halted_us += row.time_us - max(self._halted_at_us, trial.start_us)

    def _parameter(self, row: Row) -> None:
        values = row.values
        with suppress(ValueError):
            self.plan = self.plan.with_parameter(values.get("name", ""), values.get("value", ""))
            self._program = self.plan.program


_FOLLOWERS = {
    "state": Tally._state,
    "outcome": Tally._outcome,
    "trial_start": Tally._trial_start,
    "trial_end": Tally._trial_end,
    "summary": Tally._summary,
    "session_end": Tally._session_end,
    "pause": Tally._follow_halts,
    "fault": Tally._follow_halts,
    "resume": Tally._follow_halts,
    "recovered": Tally._follow_halts,
    "parameter": Tally._parameter,
}

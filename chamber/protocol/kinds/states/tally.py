"""A state task's trials, beside its totals, from the rows of its log alone."""

from dataclasses import dataclass, field
from typing import Any

from chamber.events import Row
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import summarised
from chamber.protocol.kinds.states.totals import Totals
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


class Tally(Totals):
    def __init__(self, plan: States) -> None:
        super().__init__(plan)
        self.trials: list[Trial] = []
        """In the order in which they began, with those that are under way."""
        self._columns = {
            (lane.name, state.name): tuple(state.trial)
            for lane in self._program.lanes
            for state in lane.states.values()
            if state.trial
        }
        self._open: dict[str, Trial] = {}
        self._numbers: dict[str, int] = {}
        self._halted_at_us = 0
        self.followers |= {
            "trial_start": self._trial_start,
            "trial_end": self._trial_end,
            "session_end": self._session_end,
        }

    def _count_onset(self, time_us: int, name: str) -> None:
        super()._count_onset(time_us, name)
        for trial in self._open.values():
            elapsed_us = trial.elapsed_us(time_us)
            trial.counts[name] += 1
            trial.latencies_s.setdefault(name, elapsed_us / SECOND)
            if bin_us := self._program.counts[name].bin_us:
                bins, place = trial.bins.setdefault(name, {}), elapsed_us // bin_us
                bins[place] = bins.get(place, 0) + 1

    def _state(self, time_us: int, event: str, lane: str, detail: str) -> None:
        name, changed = self._read_state(detail)
        columns = self._columns.get((lane, name), ())
        if columns and (ending := self._open.get(lane)):
            ending.own = {key: self._values[key] for key in columns if key in changed}
        super()._state(time_us, event, lane, detail)

    def _count_outcome(self, time_us: int, lane: str, name: str) -> None:
        super()._count_outcome(time_us, lane, name)
        for trial in self._open.values():
            trial.counts[name] = trial.counts.get(name, 0) + 1
        if own := self._open.get(lane):
            own.outcome, own.outcome_latency_s = name, own.elapsed_us(time_us) / SECOND

    def _trial_start(self, time_us: int, event: str, lane: str, detail: str) -> None:
        self._close(lane, time_us, True)
        number = self._numbers[lane] = self._numbers.get(lane, 0) + 1
        columns = Row(time_us, event, lane, detail).values
        self._open[lane] = Trial(number, lane, time_us, columns, dict.fromkeys(self.counts, 0))
        self.trials.append(self._open[lane])

    def _trial_end(self, time_us: int, event: str, lane: str, detail: str) -> None:
        self._close(lane, time_us, Row(time_us, event, lane, detail).values.get("complete") != "0")

    def _session_end(self, time_us: int, *_: str) -> None:
        for lane in list(self._open):
            self._close(lane, time_us, False)

    def _close(self, lane: str, time_us: int, complete: bool) -> None:
        if trial := self._open.pop(lane, None):
            trial.end_us, trial.complete = time_us, complete
            if summary := self._program.trial_summary:
                trial.summary = summarised(summary, self._named(trial.counts) | trial.own)

    def _follow_halts(self, *row: Any) -> None:
        was_halted, time_us = bool(self._halts), row[0]
        super()._follow_halts(*row)
        if self._halts and not was_halted:
            self._halted_at_us = time_us
        elif was_halted and not self._halts:
            for trial in self._open.values():
                trial.halted_us += time_us - max(self._halted_at_us, trial.start_us)

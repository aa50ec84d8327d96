"""From a log's rows to its trials."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from chamber.events import Row
from chamber.units import SECOND

TAP_US = SECOND
"""A release shorter than this, if it ends in a press, counts as work."""


@dataclass
class Trial:
    lever: str
    values: dict[str, str]
    complete: bool = False
    rewards: int = 0
    clock_us: int = 0
    work_us: int = 0

    @property
    def time_allocation(self) -> float | None:
        return self.work_us / self.clock_us if self.clock_us else None


@dataclass
class _Reader:
    trials: list[Trial] = field(default_factory=list)
    trial: Trial | None = None
    down: set[str] = field(default_factory=set)
    since_us: int | None = None
    """While the trial's lever is out: when it came out or last moved."""

    def count(self, time_us: int, pressed: bool) -> None:
        if self.trial and self.since_us is not None:
            spent_us = time_us - self.since_us
            self.trial.clock_us += spent_us
            if self.trial.lever in self.down or (pressed and spent_us < TAP_US):
                self.trial.work_us += spent_us
            self.since_us = time_us

    def take(self, row: Row) -> None:
        time_us, event, channel, _ = row
        if event == "trial_start":
            self.trial = Trial(channel, row.values)
            self.trials.append(self.trial)
        elif self.trial and channel == self.trial.lever:
            if event == "reward":
                self.trial.rewards += 1
            elif event.startswith(("lever_", "trial_end")):
                self.count(time_us, event == "lever_down")
            if event in ("lever_out", "lever_in", "trial_end"):
                self.since_us = time_us if event == "lever_out" else None
            if event == "trial_end":
                self.trial.complete = row.values.get("complete") == "1"
                self.trial = None
        if event == "lever_down":
            self.down.add(channel)
        elif event == "lever_up":
            self.down.discard(channel)


def trials_in(rows: Iterable[Row]) -> list[Trial]:
    reader = _Reader()
    for row in rows:
        reader.take(row)
    return reader.trials


def allocation_of(rows: Iterable[Row]) -> float | None:
    """Of the last trial among these rows."""
    trials = trials_in(rows)
    return trials[-1].time_allocation if trials else None

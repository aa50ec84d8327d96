"""The one parser from a log's rows to its trials, reward encounters and activities.

Only the time for which a trial's lever is out counts: that is the trial clock.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Literal, NamedTuple

from chamber.events import Row
from chamber.models.dwell import TAP_US

Kind = Literal["pause", "hold", "tap", "leisure", "censored_bout"]


@dataclass(slots=True)
class Encounter:
    """From the lever's coming out to the paying of the price, or to the trial's end."""

    trial_row: int
    number: int
    rewards_before: int
    start_us: int
    clock_us: int = 0
    work_us: int = 0
    held_us: int = 0
    pause_us: int | None = None
    """Until the first press."""
    pause_censored: bool = False
    outcome: Literal["reward", "omission", "censored"] = "censored"
    end_us: int = 0


class Activity(NamedTuple):
    encounter_row: int
    kind: Kind
    start_us: int
    duration_us: int
    censored: bool
    """The lever went in, or the log ended, before the rat ended it."""
    first: bool
    """It is the wait for the encounter's first press."""


_make: Callable[[tuple[int, Kind, int, int, bool, bool]], Activity] = partial(
    tuple.__new__, Activity
)
"""Twice as quick as Activity(), which matters for a million of them."""


@dataclass(slots=True)
class Trial:
    lever: str
    values: dict[str, str]
    start_us: int
    current_ua: float
    """NaN if the operator changed it during the trial."""
    end_us: int = 0
    complete: bool = False
    rewards: int = 0
    omissions: int = 0
    presses: int = 0
    clock_us: int = 0
    work_us: int = 0
    first: Encounter | None = None

    def allocation(self, later: bool = False) -> float | None:
        """Work over trial-clock time; if `later`, without the first encounter."""
        work_us, clock_us = self.work_us, self.clock_us
        if later and self.first:
            work_us, clock_us = work_us - self.first.work_us, clock_us - self.first.clock_us
        return work_us / clock_us if clock_us else None


class Parsed:
    def __init__(self, rows: Iterable[Row], current_ua: float = nan, brief: bool = False) -> None:
        """If `brief`, encounters and activities are not kept."""
        self.trials: list[Trial] = []
        self.encounters: deque[Encounter] = deque(maxlen=1 if brief else None)
        self.activities: deque[Activity] = deque(maxlen=1 if brief else None)
        self._opened = 0
        self.counts: Counter[str] = Counter()
        """Of every kind of row."""
        self.remarks: list[Row] = []
        """The rows that say how the session went: faults, alarms, notes, readbacks and so on."""
        self.end_us = 0
        self._current_ua = current_ua
        self._last_train = ""
        self._down: set[str] = set()
        self._trial: Trial | None = None
        self._lever: str | None = None
        self._encounter: Encounter | None = None
        self._out = False
        self._counted_us = 0
        self._began_us = self._began_in = 0
        """When, and in which encounter, the activity under way began."""
        self._read(rows)

    def _read(self, rows: Iterable[Row]) -> None:
        counts: dict[str, int] = {}
        time_us = 0
        for row in rows:
            time_us, event, channel, _ = row
            counts[event] = counts.get(event, 0) + 1
            if event == "lever_down" or event == "lever_up":
                self._edge(time_us, channel, event == "lever_down")
            elif event == "train":
                self._train(row)
            elif event == "trial_start":
                self._begin_trial(row)
            elif event in _REMARKS:
                self._remark(row)
            elif channel != self._lever:
                continue
            elif event == "lever_out":
                self._come_out(time_us)
            elif event == "lever_in":
                self._go_in(time_us)
            elif event == "reward" or event == "omission":
                self._paid(time_us, event == "reward")
            elif event == "trial_end":
                self._end_trial(time_us, row.values.get("complete") == "1")
        self._end_trial(time_us, complete=False)
        self.end_us = time_us
        self.counts.update(counts)

    def _train(self, row: Row) -> None:
        """A protocol may give its trains a current of their own."""
        if row.detail != self._last_train:
            self._last_train = row.detail
            self._current_ua = float(row.values.get("current_ua", self._current_ua))
            if self._trial and self._trial.current_ua > 0 and "role=reward" in row.detail:
                self._trial.current_ua = self._current_ua

    def _remark(self, row: Row) -> None:
        self.remarks.append(row)
        if row.event == "current":
            self._current_ua = float(row.values["current_ua"])
            if self._trial:
                self._trial.current_ua = nan

    def _begin_trial(self, row: Row) -> None:
        self._end_trial(row.time_us, complete=False)
        self._trial = Trial(row.channel, row.values, row.time_us, self._current_ua)
        self._lever = row.channel
        self.trials.append(self._trial)

    def _end_trial(self, time_us: int, complete: bool) -> None:
        if not (trial := self._trial):
            return
        self._go_in(time_us)
        trial.complete, trial.end_us = complete, time_us
        if (encounter := self._encounter) and not encounter.clock_us and encounter.number > 1:
            self._drop_last_encounter()
        elif encounter:
            self._settle(encounter, time_us)
            last = self.activities[-1]
            if last.kind != "hold" and last.censored and last.duration_us >= TAP_US:
                self.activities[-1] = last._replace(kind="censored_bout")
        self._trial = self._lever = self._encounter = None

    def _drop_last_encounter(self) -> None:
        self.encounters.pop()
        self._opened -= 1
        while self.activities and self.activities[-1].encounter_row == self._opened:
            self.activities.pop()

    def _open(self, time_us: int) -> Encounter:
        trial = self._trial
        assert trial
        number = trial.rewards + trial.omissions + 1
        self._encounter = Encounter(len(self.trials) - 1, number, trial.rewards, time_us)
        trial.first = trial.first or self._encounter
        self._opened += 1
        self.encounters.append(self._encounter)
        return self._encounter

    def _come_out(self, time_us: int) -> None:
        if self._out:
            return
        encounter = self._encounter or self._open(time_us)
        self._out, self._counted_us = True, time_us
        self._began_us, self._began_in = time_us, self._opened - 1
        if self._lever in self._down and encounter.pause_us is None:
            encounter.pause_us = 0
            self.activities.append(Activity(self._began_in, "pause", time_us, 0, False, True))

    def _go_in(self, time_us: int) -> None:
        if self._out:
            self._close(time_us, censored=True)
            self._out = False

    def _paid(self, time_us: int, rewarded: bool) -> None:
        assert self._trial
        if rewarded:
            self._trial.rewards += 1
        else:
            self._trial.omissions += 1
        if encounter := self._encounter:
            if self._out and self._lever in self._down:
                self._count_hold(encounter, time_us)
            encounter.outcome = "reward" if rewarded else "omission"
            self._settle(encounter, time_us)

    def _settle(self, encounter: Encounter, time_us: int) -> None:
        trial = self.trials[-1]
        trial.clock_us += encounter.clock_us
        trial.work_us += encounter.work_us
        encounter.end_us, self._encounter = time_us, None

    def _count_hold(self, encounter: Encounter, time_us: int) -> None:
        held_us, self._counted_us = time_us - self._counted_us, time_us
        encounter.clock_us += held_us
        encounter.work_us += held_us
        encounter.held_us += held_us

    def _close(self, time_us: int, censored: bool) -> None:
        """Ends the activity under way. With no blackout, a reward has opened the next encounter."""
        encounter, began_us = self._encounter, self._began_us
        if not encounter and (time_us > self._counted_us or not censored):
            encounter = self._open(self._counted_us)
        spent_us, first = time_us - began_us, False
        kind: Kind = "hold"
        if self._lever in self._down:
            if encounter:
                self._count_hold(encounter, time_us)
        elif encounter:
            first = encounter.pause_us is None
            kind = "pause" if first else "tap" if spent_us < TAP_US else "leisure"
            encounter.clock_us += spent_us
            if spent_us < TAP_US and not censored:
                encounter.work_us += spent_us
            if first:
                encounter.pause_us, encounter.pause_censored = spent_us, censored
        else:
            return
        self.activities.append(_make((self._began_in, kind, began_us, spent_us, censored, first)))
        self._began_us = self._counted_us = time_us
        self._began_in = self._opened - 1

    def _edge(self, time_us: int, lever: str, down: bool) -> None:
        if down == (lever in self._down):
            return
        if lever == self._lever and self._out and self._trial:
            self._close(time_us, censored=False)
            self._trial.presses += down
        if down:
            self._down.add(lever)
        else:
            self._down.remove(lever)


_REMARKS = frozenset(
    {"fault", "recovered", "alarm", "late", "link", "readback", "note", "current", "session_end"}
)


def allocation_of(rows: Iterable[Row]) -> float | None:
    """Of the last trial among these rows."""
    trials = Parsed(rows, brief=True).trials
    return trials[-1].allocation() if trials else None

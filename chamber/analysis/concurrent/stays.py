"""Parse a log's rows into stays, rewards and schedules, on the schedule clock.

That clock runs while a lever is out, and stops for each train or pellet. So it leaves out pauses
and faults, which take the levers in. If no lever ever comes out, as in an imported log, those that
it names are out from time 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis.arrays import Column, Floats
from chamber.analysis.frames import arrays, pack
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.state_task import state_plan
from chamber.errors import InputError
from chamber.events import EVENTS, LEVERS, Row, quantity
from chamber.protocol.trials.plan import TrialPlan
from chamber.record.columns import Columns
from chamber.record.folder import Recording
from chamber.record.trials import is_free
from chamber.units import SECOND

ZERO_STAY_S = 0.5
"""The length that the paper gives to a stay that took no time on the schedule clock."""
_STAYS = {"lever": str, "start_us": float, "end_us": float, "responses": int, "censored": bool}


class Span(NamedTuple):
    """A part of a session with one pair of schedules, which are None if the log has none."""

    start_s: float
    end_s: float
    vi_s: tuple[float, float] | None


@dataclass(frozen=True)
class Timeline:
    """One session, on the schedule clock."""

    clock_s: float
    reward_s: Floats
    reward_levers: Column
    stays: DataFrame
    """Empty unless both levers were out together."""
    spans: list[Span]
    releases: bool
    """The log has releases of every lever that was pressed."""
    strengths: frozenset[float]
    """The currents or powers of its trains. With no trains, any that was set."""

    def rewards_in(self, span: Span, lever: str) -> Floats:
        """Return the times of this lever's rewards in the span."""
        return self.reward_s.compress(
            self._within(self.reward_s, span) & (self.reward_levers == lever)
        )

    def stays_in(self, span: Span, lever: str) -> DataFrame:
        """Return the stays on this lever that began in the span."""
        start_s, levers = arrays(self.stays, "start_s", "lever")
        return self.stays.take(np.flatnonzero(self._within(start_s, span) & (levers == lever)))

    def _within(self, times_s: Floats, span: Span) -> Column:
        """Return which times are in the span. The session's last instant is in its last span."""
        return (times_s >= span.start_s) & ((times_s < span.end_s) | (span.end_s == self.clock_s))


@dataclass(slots=True)
class _Stay:
    lever: str
    start_us: int
    end_us: int
    responses: int = 0
    censored: bool = True
    held: bool = False


class _Parser:
    def __init__(self, rows: Sequence[Row], recording: Recording) -> None:
        seen = {row[1:3] for row in rows}
        retracts = any(("lever_out", lever) in seen for lever in LEVERS)
        self.released = {lever for lever in LEVERS if f"lever_{lever}" not in recording.instants}
        self.stays: list[_Stay] = []
        self.rewards: list[tuple[int, str]] = []
        self.schedules: dict[int, dict[str, float]] = {}
        self.stops: list[tuple[int, int]] = []
        self.strengths: set[float] = set()
        has_both = {channel for _, channel in seen} >= {*LEVERS}
        self.concurrent = not retracts and (has_both or recording.header.origin != "imported")
        self.end_us = rows[-1].time_us if rows else 0
        self._out: set[str] = set() if retracts else set(LEVERS)
        self._down: set[str] = set()
        self._stay: _Stay | None = None
        self._in_since_us = 0
        self._read(rows)

    def _read(self, rows: Sequence[Row]) -> None:
        lengths_us: dict[str, int] = {}
        deliveries: list[tuple[int, int]] = []
        owed_us = 0
        for row in rows:
            time_us, event, channel, detail = row
            if event == "train" or event == "feeder":
                if detail not in lengths_us:
                    length_ms = quantity(row.values.get("duration_ms", ""))
                    lengths_us[detail] = round(length_ms * 1000) if length_ms > 0 else 0
                    if event == "train":
                        values = row.values
                        self.strengths.update(float(values[k]) for k in STRENGTHS if k in values)
                deliveries.append((time_us, time_us + lengths_us[detail]))
            elif event in ("train_cut", "feeder_cut") and deliveries:
                deliveries[-1] = deliveries[-1][0], min(deliveries[-1][1], time_us)
            elif event == "pause" and deliveries:
                owed_us = max(0, deliveries[-1][1] - time_us)
            elif event == "resume":
                # A pause freezes the task, which afterwards waits out the rest of its train.
                deliveries.append((time_us, time_us + owed_us))
            elif channel in LEVERS:
                self._of_lever(row)
            elif event == "reward" and self.stays and not is_free(row):
                self.rewards.append((time_us, self.stays[-1].lever))
        self._let_go(self.end_us)
        self.stops += deliveries if self._out else [*deliveries, (self._in_since_us, self.end_us)]

    def _of_lever(self, row: Row) -> None:
        time_us, event, lever, _ = row
        here = self._stay is not None and self._stay.lever == lever
        if event == "lever_down":
            self._down.add(lever)
            if lever in self._out:
                self._press(time_us, lever).responses += 1
        elif event == "lever_up":
            self._down.discard(lever)
            if here:
                self._let_go(time_us)
        elif event == "reward":
            self.rewards.append((time_us, lever))
        elif event == "schedule" and (vi_s := quantity(row.values.get("vi_s", ""))) > 0:
            self.schedules.setdefault(time_us, {})[lever] = vi_s
        elif event == "lever_out" and lever not in self._out:
            if not self._out:
                self.stops.append((self._in_since_us, time_us))
            self._out.add(lever)
            self.concurrent |= len(self._out) == len(LEVERS)
            if lever in self._down and lever in self.released:
                self._press(time_us, lever)
        elif event == "lever_in" and lever in self._out:
            self._out.remove(lever)
            self._in_since_us = time_us
            if here:
                self._let_go(time_us)
                self._stay = None

    def _press(self, time_us: int, lever: str) -> _Stay:
        stay = self._stay
        if stay is None or stay.lever != lever:
            if stay:
                self._let_go(time_us)
                stay.censored = False
            stay = self._stay = _Stay(lever, time_us, time_us)
            self.stays.append(stay)
        stay.end_us, stay.held = time_us, lever in self.released
        return stay

    def _let_go(self, time_us: int) -> None:
        if self._stay and self._stay.held:
            self._stay.end_us, self._stay.held = time_us, False


class _Clock:
    def __init__(self, stops: list[tuple[int, int]]) -> None:
        starts, ends = np.array(sorted([(0, 0), *stops]), float).T
        ends = np.maximum.accumulate(ends)
        self._starts = np.maximum(starts, np.r_[0, ends[:-1]])
        self._lengths = ends - self._starts
        self._before = np.cumsum(self._lengths) - self._lengths

    def seconds(self, times_us: Column) -> Floats:
        last = np.searchsorted(self._starts, times_us, "right") - 1
        stopped = self._before[last] + np.minimum(
            times_us - self._starts[last], self._lengths[last]
        )
        return np.asarray((times_us - stopped) / SECOND)


def _stays(parser: _Parser, clock: _Clock, rewards: Column) -> DataFrame:
    found = parser.stays if parser.concurrent else []
    stays = pack(_STAYS, map(attrgetter(*_STAYS), found))
    counts = np.zeros(len(stays), int)
    for lever in LEVERS:
        # By time, not by row, since other systems log a reward before its press or after release.
        own = np.flatnonzero(stays["lever"] == lever)
        rewards_us = rewards["time_us"][rewards["lever"] == lever]
        begun = stays["start_us"][own].searchsorted(rewards_us, "right")
        counts[own] = np.bincount(begun, minlength=len(own) + 1)[1:]
    start_s, end_s = clock.seconds(stays["start_us"]), clock.seconds(stays["end_us"])
    return DataFrame(
        {
            "lever": pd.array(stays["lever"], "str"),
            "start_s": start_s,
            "end_s": end_s,
            "responses": stays["responses"],
            "censored": stays["censored"],
            "rewards": counts,
            "zero_length": end_s == start_s,
            "duration_s": np.where(end_s == start_s, ZERO_STAY_S, end_s - start_s),
            "travel_s": np.where(stays["censored"], nan, np.roll(start_s, -1) - end_s),
            "logged_start_s": stays["start_us"] / SECOND,
        }
    )


def _spans(parser: _Parser, clock: _Clock, clock_s: float) -> list[Span]:
    """Split the session where its schedules change. After a fault, they are only repeated."""
    starts: dict[float, tuple[float, float] | None] = {0.0: None}
    current: dict[str, float] = {}
    times_s = clock.seconds(np.array([*parser.schedules], float)).tolist()
    for time_s, announced in zip(times_s, parser.schedules.values(), strict=True):
        before, current = current, current | announced
        if current != before and len(current) == len(LEVERS) and time_s < clock_s:
            starts[time_s] = current["left"], current["right"]
    return [*map(Span, starts, [*starts, clock_s][1:], starts.values())]


def read_timeline(recording: Recording, rows: Sequence[Row]) -> Timeline:
    try:
        parser = _Parser(rows, recording)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{recording.folder / EVENTS}: a detail is damaged: {error}") from None
    clock = _Clock(parser.stops)
    clock_s = float(clock.seconds(np.array([parser.end_us]))[0])
    rewards = pack({"time_us": float, "lever": str}, parser.rewards)
    stays = _stays(parser, clock, rewards)
    reward_s = clock.seconds(rewards["time_us"])
    releases = all(stay.lever in parser.released for stay in parser.stays)
    spans = _spans(parser, clock, clock_s)
    settings = recording.header.settings
    strengths = frozenset(
        parser.strengths or ([settings.strength] if settings and settings.strength else [])
    )
    return Timeline(clock_s, reward_s, rewards["lever"], stays, spans, releases, strengths)


def timeline_of(recording: Recording, log: Columns) -> Timeline:
    """A state task's is empty, since its levers may mean anything."""
    return read_timeline(recording, [] if state_plan(recording) else log.rows())


def may_have_two_levers(recording: Recording) -> bool:
    """A plan of trials never has both out together."""
    plans = recording.header.plans
    return not plans or not all(isinstance(plan, TrialPlan) for plan in plans)

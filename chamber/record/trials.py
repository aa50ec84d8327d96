"""The trials of a log: where each begins and ends, its values, its strength and its pauses."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from math import inf, nan
from urllib.parse import unquote

import numpy as np

from chamber.events import LEVERS, Row, quantity
from chamber.record.columns import Array, Columns
from chamber.stimulation import Stimulus

COUNTERS = ("trial", "phase", "survey", "series", "point")
MEASURES = ("price_s", "frequency_hz", "probability", "duration_s")
WORDS = ("kind", "sweep", "schedule")
"""With `COUNTERS` and `MEASURES`, the keys of `trial_start` that the analyses understand."""
SWEPT = ("pulse_us", "train_ms")
_OF_SWEEPS = ("part", "current_ua", "power_mw", *SWEPT)
"""Standard only in the trials of a sweep, so that a task in Python may use these words."""
FREE = "by=operator"
REMARKS = frozenset(
    {"fault", "recovered", "alarm", "late", "link", "readback", "note", "current", "session_end"}
    | {"pause", "resume", "train_refused", "feeder_cut", "feeder_refused", "log_restored"}
    | {"output_cut", "output_refused", "parameter", "power", "injection"}
)


def is_free(row: Row) -> bool:
    """Whether the operator gave this reward or shock."""
    return FREE in row.detail


def _is_standard(key: str, text: str) -> bool:
    if key in COUNTERS:
        return text.isascii() and text.isdigit() and quantity(text) >= 0
    if key == "probability":
        return quantity(text) <= 1
    if key in WORDS or key == "part":
        return True
    return key in (*MEASURES, *_OF_SWEEPS) and quantity(text) >= 0


@lru_cache(maxsize=1024)
def _standard(pair: str) -> tuple[str, str] | None:
    """Return the key and the value in `key=value`, if they are standard in any kind of trial."""
    key, _, text = pair.partition("=")
    text = unquote(text)
    return (key, text) if key not in _OF_SWEEPS and _is_standard(key, text) else None


@lru_cache(maxsize=512)
def _all_standard(detail: str) -> dict[str, str] | None:
    pairs = [*map(_standard, detail.split())]
    return dict(filter(None, pairs)) if all(pairs) else None


@lru_cache(maxsize=1024)
def _value(detail: str, key: str) -> str | None:
    return Row(0, "", "", detail).values.get(key)


@lru_cache(maxsize=64)
def _is_complete(detail: str) -> bool:
    return (_value(detail, "complete") or "").lower() not in ("0", "no", "false")


@dataclass(slots=True)
class LoggedTrial:
    lever: str
    """The channel of `trial_start`. A Python task may give another word, or none."""
    values: dict[str, str]
    """The values of `trial_start` that have a standard key and a value that suits it."""
    own_values: dict[str, str]
    """Its other values, such as a Python task's `phase=acquisition`."""
    start_us: int
    strength: float
    """Its current or power. NaN if the operator changed it during the trial."""
    first_row: int
    """The place in the log of the row that began it."""
    lane: str | None
    """In a state task. Such a trial has no lever, and no standard value but its number."""
    last_row: int = 0
    end_us: int = 0
    complete: bool = False
    paused_us: int = 0
    """For how long the session was paused during the trial."""
    paused_by: tuple[str, ...] = ()


class Trials:
    """Follows the few rows that begin, end or change a trial."""

    def __init__(self, strength: float, lanes: Collection[str], stimulus: Stimulus) -> None:
        self.all: list[LoggedTrial] = []
        self._strength, self._lanes, self._stimulus = strength, lanes, stimulus
        self._open: dict[str | None, LoggedTrial] = {}
        """The trials that are under way, by lane."""
        self._session_strength = inf
        """The latest that was logged as a change. No swept train is above it."""
        self._pause: Row | None = None

    def read(self, log: Columns) -> None:
        followed = log.event.among(("trial_start", "trial_end", "pause", "resume"))
        changes = log.event.are(self._stimulus.name)
        places = np.flatnonzero(followed | changes | self._telling_trains(log, changes))
        for place, time_us, event, channel, detail in zip(
            places.tolist(), *log.cells(places), strict=True
        ):
            if event == "trial_start":
                self._begin(place, time_us, channel, detail)
            elif event == "trial_end":
                lane = channel if channel in self._lanes else None
                trial = self._open.get(lane)
                if trial and (trial.lever == channel or {trial.lever, channel} != {*LEVERS}):
                    trial.complete = _is_complete(detail)
                    self._end(lane, place, time_us)
            elif event == "train":
                self._train(detail)
            elif event == "pause" or event == "resume":
                for trial in self._open.values():
                    self._count_pause(trial, time_us)
                self._pause = Row(time_us, event, channel, detail) if event == "pause" else None
            elif (text := _value(detail, self._stimulus.key)) is not None:
                self._strength = self._session_strength = float(text)
                for trial in self._open.values():
                    trial.strength = nan
        for lane in [*self._open]:
            self._end(lane, len(log.time_us), log.end_us)

    def _telling_trains(self, log: Columns, changes: Array) -> Array:
        """Return the trains that may show a new strength. In most sessions there is none."""
        trains = np.flatnonzero(log.event.are("train"))
        codes, telling = log.detail.codes[trains], np.zeros(len(log.time_us), bool)
        distinct = (log.detail.distinct[n] for n in np.flatnonzero(np.bincount(codes)).tolist())
        texts = {_value(detail, self._stimulus.key) for detail in distinct}
        if changes.any() or any(text is None or float(text) != self._strength for text in texts):
            telling[trains[np.diff(codes, prepend=-1) != 0]] = True
        return telling

    def _train(self, detail: str) -> None:
        """Follow the strength, since a protocol may give its trains one of their own."""
        if (text := _value(detail, self._stimulus.key)) is not None:
            self._strength = float(text)
        for trial in self._open.values():
            if trial.strength > 0 and "role=reward" in detail:
                trial.strength = self._strength

    def _count_pause(self, trial: LoggedTrial, until_us: int) -> None:
        if pause := self._pause:
            trial.paused_us += until_us - max(pause.time_us, trial.start_us)
            if (cause := pause.values.get("cause", "unknown")) not in trial.paused_by:
                trial.paused_by += (cause,)

    def _begin(self, place: int, time_us: int, channel: str, detail: str) -> None:
        lane, lever = (channel, "") if channel in self._lanes else (None, channel)
        if lane in self._open:
            self._end(lane, place, time_us)
        trial = LoggedTrial(lever, {}, {}, time_us, self._strength, place, lane)
        first, _, rest = detail.partition(" ")  # many trials differ only in their number
        if lane is None and (number := _standard(first)) and (others := _all_standard(rest)):
            trial.values = {number[0]: number[1], **others}
        else:
            values = Row(time_us, "", "", detail).values
            of_sweep = values.get("kind") in ("series", "test")
            for key, text in values.items():
                is_standard = (lane is None or key == "trial") and _is_standard(key, text)
                is_standard &= of_sweep or key not in _OF_SWEEPS
                (trial.values if is_standard else trial.own_values)[key] = text
            if swept := trial.values.get(self._stimulus.key):
                trial.strength = min(float(swept), self._session_strength)
        self.all.append(trial)
        self._open[lane] = trial

    def _end(self, lane: str | None, place: int, time_us: int) -> None:
        trial = self._open.pop(lane)
        self._count_pause(trial, time_us)
        trial.last_row, trial.end_us = place, time_us

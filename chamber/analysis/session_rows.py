"""What one session adds to each table of a Dataset. docs/analyses.md lists the columns."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from math import nan
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from chamber.analysis import breakpoints, doses, state_task
from chamber.analysis.arrays import Column
from chamber.analysis.everyday import Responding
from chamber.analysis.frames import pack
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.state_task import OWN, OwnColumn, OwnTable, state_plan
from chamber.events import LEVERS, Row
from chamber.injection import Injection, drug_given
from chamber.protocol.kinds.script import Script
from chamber.protocol.kinds.states.plan import States
from chamber.record.columns import Columns
from chamber.record.encounters import Table
from chamber.record.folder import Recording
from chamber.record.header import valid_text
from chamber.record.parsed import Parsed
from chamber.record.trials import COUNTERS, MEASURES, SWEPT, WORDS, LoggedTrial
from chamber.units import SECOND

LABELS = ("subject", "session", "protocol", "origin", "drug")
SESSIONS = {
    **dict.fromkeys((*LABELS, "path", "started", "ending"), str),
    **dict.fromkeys(("duration_s", "weight_g"), float),
    **dict.fromkeys(("presses", "rewards", "trains", "faults", "alarms", "late", "retries"), int),
    **dict.fromkeys(("pauses", "paused_trials", "brief_presses", "brief_releases"), int),
    **dict.fromkeys(("trains_refused", "doses_cut", "doses_refused"), int),
    **dict.fromkeys(("logs_restored", "shocks", "free_doses"), int),
    **{"breakpoint": float, "excluded": str, "amended": str, "injection_s": float},
}
_PARAMETERS = (*MEASURES, "survey", "series", "point", *SWEPT)
TRIALS = {
    **{"session_row": int, "trial": int, "phase": int},
    **dict.fromkeys(("kind", "sweep", "lever", "schedule"), str),
    **dict.fromkeys((*_PARAMETERS, *STRENGTHS, "start_s", "end_s"), float),
    **{"complete": bool, "rewards": int, "omissions": int, "presses": int, "clock_s": float},
    **dict.fromkeys(("time_allocation", "time_allocation_later", "first_pause_s"), float),
    **{"first_pause_censored": bool, "paused_s": float, "paused_by": str, "part": str},
}


def _script(recording: Recording) -> Script | None:
    return next((p.plan for p in recording.header.parts if isinstance(p.plan, Script)), None)


def parse(recording: Recording, log: Columns) -> Parsed:
    """Only a Python task or a state task may put values of its own under the standard keys."""
    settings, states = recording.header.settings, state_plan(recording)
    own = _script(recording) or states
    fixed = [lever for lever in LEVERS if own and f"extend_{lever}" not in own.needed_channels]
    strength = (settings and settings.strength) or nan
    lanes = states.lanes if states else ()
    parsed = Parsed(log, strength, fixed, lanes, recording.instants, recording.header.stimulus)
    for trial in () if own else parsed.trials:
        for key in trial.own_values and trial.own_values.keys() & {*COUNTERS, *MEASURES}:
            raise ValueError(f"{key} cannot be '{trial.own_values[key][:40]}'")
    return parsed


def _drug(recording: Recording, parsed: Parsed) -> str:
    label = str(recording.header.extras.get("drug", ""))
    given = (Injection.from_row(row.values) for row in parsed.remarks if row.event == "injection")
    return drug_given(label, given) if recording.amended.drug is None else label


def _session(recording: Recording, parsed: Parsed, ratio: float | None) -> tuple[object, ...]:
    header, counts = recording.header, parsed.counts

    def values(event: str, key: str) -> list[str]:
        found = (row.values.get(key) for row in parsed.remarks if row.event == event)
        return [value for value in found if value]

    return (
        *(header.subject_id, valid_text(recording.name), header.protocol_name),
        *(
            header.origin,
            _drug(recording, parsed),
            valid_text(str(recording.folder)),
            header.started,
        ),
        ["unfinished", *values("session_end", "reason")][-1],
        parsed.end_us / SECOND,
        recording.amended.weight_g or [nan, *map(float, values("note", "weight_g"))][-1],
        parsed.presses,
        *(counts[event] for event in ("reward", "train", "fault", "alarm", "late")),
        sum(map(int, values("link", "retries"))),
        *(counts["pause"], sum(bool(trial.paused_by) for trial in parsed.trials)),
        len(values("lever_up", "brief") + values("input_off", "brief")),
        len(values("lever_down", "brief") + values("input_on", "brief")),
        counts["train_refused"],
        *(counts[f"feeder_{word}"] + counts[f"output_{word}"] for word in ("cut", "refused")),
        *(counts["log_restored"], counts["shock"], parsed.free_doses, ratio),
        *(recording.excluded or "", "; ".join(map(str, recording.amendments))),
        next((row.time_us / SECOND for row in parsed.remarks if row.event == "injection"), nan),
    )


def _phases(recording: Recording, trials: list[LoggedTrial]) -> list[int]:
    """A leading or trailing trial is in the phase of its test trial."""
    parts = recording.header.parts
    phase, phases = parts[0].standing.phase if parts else 1, list[int]()
    if _script(recording):
        return [int(trial.values.get("phase", phase)) for trial in trials]
    for before, trial in zip([None, *trials], trials, strict=False):
        phase = int(trial.values.get("phase", phase))
        if before and before.values.get("kind") == "leading":
            phases[-1] = phase
        phases.append(phase)
    return phases


def _trials(recording: Recording, parsed: Parsed) -> Table:
    """Times are still in µs."""
    trials, size = parsed.trials, len(parsed.trials)
    values = [trial.values for trial in trials]
    keys, missing = set[str]().union(*values), np.full(size, nan)

    def field(name: str, kind: type = float) -> Column:
        return np.fromiter(map(attrgetter(name), trials), kind, size)

    def cells(key: str, default: object) -> Iterator[Any]:
        if key not in keys:
            return repeat(default, size)
        return map(dict.get, values, repeat(key), repeat(default))

    def numbers(key: str) -> Column:
        return np.fromiter(map(float, cells(key, nan)), float, size) if key in keys else missing

    table = {key: numbers(key) for key in (*_PARAMETERS, "trial")}
    table["trial"] = np.where(np.isnan(table["trial"]), range(1, size + 1), table["trial"])
    texts = {key: np.fromiter(cells(key, ""), object, size) for key in (*WORDS, "part")}
    texts["schedule"][~np.isnan(table["price_s"]) & (texts["schedule"] == "")] = "hold"
    return {
        **table,
        **texts,
        **parsed.scores,
        **dict.fromkeys(STRENGTHS, missing),
        recording.header.stimulus.key: field("strength"),
        "phase": np.array(_phases(recording, trials), int),
        "lever": field("lever", object),
        "complete": field("complete", bool),
        "paused_by": np.fromiter(map(" ".join, map(attrgetter("paused_by"), trials)), object, size),
        **{f"{name}_s": field(f"{name}_us") for name in ("start", "end", "paused")},
    }


class Details(NamedTuple):
    """The parts that grow with the log. Their rows are counted from the session's first."""

    encounters: Table
    activities: Table
    responding: Responding

    @classmethod
    def of(cls, parsed: Parsed) -> "Details":
        return cls(parsed.encounters, parsed.activities, Responding.of(parsed))

    @classmethod
    def in_log(cls, recording: Recording, log: Columns) -> "Details":
        return cls.of(parse(recording, log))


class Sizes(NamedTuple):
    rows: int
    trials: int
    encounters: int


class SessionRows:
    def __init__(self, recording: Recording, log: Columns, with_details: bool) -> None:
        parsed = parse(recording, log)
        self.kept = (log, Details.of(parsed)) if with_details else None
        self.sizes = Sizes(
            len(log.time_us), len(parsed.trials), len(parsed.encounters["trial_row"])
        )
        self.remarks = parsed.remarks
        settings, plan = recording.header.settings, state_plan(recording)
        calibrations = settings.channels.calibrations if settings else {}
        rows = log.rows() if plan or calibrations else []
        self.own_session = OwnTable({}, {}, {*SESSIONS, "summary"} - {"breakpoint"})
        self.own_trials = OwnTable({}, {}, {*LABELS, *TRIALS})
        self.own_places: Sequence[int] = range(len(parsed.trials))
        """The trials that have a row in `own_trials`."""
        ratio: float | None = breakpoints.of_trials(recording.header, parsed)
        if plan:
            ratio = self._add_state_task(plan, rows, parsed.trials)
        elif _script(recording):
            self._add_own_values(parsed.trials)
        for name, amount in doses.amounts(rows, calibrations).items():
            column = OwnColumn("dose", name, "How much this output gave")
            self.own_session.add(name, column, [amount])
        self.session = pack(SESSIONS, [_session(recording, parsed, ratio)])
        self.trials = _trials(recording, parsed)
        came_out = log.event.are("lever_out")
        self.has_one_lever = sum((came_out & log.channel.are(n)).any() for n in LEVERS) == 1

    def _add_state_task(
        self, plan: States, rows: list[Row], trials: list[LoggedTrial]
    ) -> float | None:
        """Return the breakpoint."""
        tally = state_task.tally_of(plan, rows)
        self.own_places = [n for n, trial in enumerate(trials) if trial.lane is not None]
        state_task.add_session(self.own_session, plan, tally)
        state_task.add_trials(self.own_trials, plan, [tally.trials[n] for n in self.own_places])
        self.own_session.cells.pop("breakpoint", None)
        named = tally.counts | tally.summary()
        return named["breakpoint"] if "breakpoint" in named else breakpoints.of_states(plan, rows)

    def _add_own_values(self, trials: list[LoggedTrial]) -> None:
        for key in dict.fromkeys(key for trial in trials for key in trial.own_values):
            column = OwnColumn("value", key, "A value of the task's own")
            self.own_trials.add(OWN + key, column, (t.own_values.get(key, "") for t in trials))

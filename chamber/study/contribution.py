"""What one session adds to its subject's progress, read from its log."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from math import inf, isfinite
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from chamber.errors import InputError
from chamber.events import Row, note_halt
from chamber.protocol.study_progress import StudyProgress
from chamber.record.archive import StoredSession, damage_cause, damage_message
from chamber.record.folder import Recording
from chamber.record.header import Header
from chamber.stimulation import STIMULI

if TYPE_CHECKING:
    from chamber.protocol.kinds.states.tally import Tally

_STRENGTH_KEYS = {stimulus.name: stimulus.key for stimulus in STIMULI.values()}


@dataclass
class Contribution:
    """Of as much of a session as lay in one phase."""

    before: StudyProgress
    tests: list[int] = field(default_factory=list)
    sessions: float = 0
    kept: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, float] | None = None
    """With no `sessions`, this is the rest of a session that has counted, and has its summary."""


@dataclass
class SessionOutcome:
    format: int
    course: list[dict[str, Any]]
    contributions: list[Contribution]
    ending: str = "unfinished"
    weight_g: float | None = None
    strength: float | None = None
    """The last that the operator set."""
    lasted_us: int = 0

    @property
    def phase_names(self) -> list[str]:
        return [str(stage["name"]) for stage in self.course]


def summary_values(row: Row) -> dict[str, float]:
    """Return the numbers in a `summary` row."""
    found = {}
    for name, text in row.values.items():
        with suppress(ValueError):
            if isfinite(value := float(text)):
                found[name] = value
    return found


def _counts(recording: Recording, reason: str, lasted_us: int, stood_us: int) -> bool:
    """Return whether a session counts. One that ended early does if half of its task ran."""
    header = recording.header
    limit_us = header.settings.limit_us if header.settings else None
    planned_us = min(header.parts[0].plan.length_us()[0], limit_us or inf)
    planned_us = planned_us or (lasted_us if reason == "time_limit" else limit_us or 0)
    return reason == "complete" or 0 < planned_us <= 2 * (lasted_us - stood_us)


def whole_tally(header: Header, rows: Iterable[Row]) -> "Tally | None":
    """Follow its state task to the last row, if it has one and came as far as that."""
    if not (header.parts and (tally := header.parts[-1].plan.tally())):
        return None
    has_begun = False
    for row in rows:
        if has_begun := has_begun or row.event == "state":
            tally.write(*row)
    return tally if has_begun else None


def read_outcome(recording: Recording) -> SessionOutcome:
    header = recording.header
    segments = header.parts
    added = [Contribution(segment.standing) for segment in segments]
    outcome = SessionOutcome(header.format, header.protocol.get("course", []), added)
    tally = segments[-1].plan.tally() if segments else None
    place, last = 0, len(segments) - 1
    trial: dict[str, str] = {}
    summary: dict[str, float] = {}
    halts: set[str] = set()
    lasted_us = stood_us = 0
    for row in recording.rows():
        if halts:
            stood_us += row.time_us - lasted_us
        lasted_us, event = row[0], row[1]
        if event.startswith(("lever_", "input_")):
            continue
        if event == "trial_start" and segments:
            trial = row.values
            place = last if trial.get("phase") == str(segments[last].standing.phase) else place
        elif event == "trial_end" and segments and row.detail == "complete=1":
            before = added[place].before
            if segments[place].plan.after_trial(before, trial) is not before:
                added[place].tests.append(range(before.survey_size)[int(trial["point"]) - 1])
        elif tally and event == "state":
            tally.write(*row)
            place = last
        elif tally and event == "variables" and place == last:
            tally.write(*row)
        elif event == "summary":
            summary = summary_values(row)
        elif event == "note" and "weight_g" in row.values:
            outcome.weight_g = float(row.values["weight_g"])
        elif event in _STRENGTH_KEYS and (text := row.values.get(_STRENGTH_KEYS[event])):
            outcome.strength = float(text)
        elif event == "session_end":
            outcome.ending = row.values.get("reason", "")
        elif header.format > 1:  # in format 1, a pause counted as time run
            note_halt(halts, row)
    outcome.lasted_us = lasted_us
    if segments:
        counts = _counts(recording, outcome.ending, lasted_us, stood_us)
        place = last if counts and segments[0].until_us else place
        del added[place + 1 :]
        added[place].sessions = counts * segments[place].share
        if tally and place == last:
            added[place].kept = tally.variables
            if outcome.ending == "unfinished" and (whole := whole_tally(header, recording.rows())):
                summary = {name: v for name, v in whole.summary().items() if v is not None}
            is_whole = summary and tally.plan.stood  # an older release began its counts at zero
            if added[place].sessions or (is_whole and not segments[place].share):
                added[place].summary = summary
    return outcome


@cache
def _adapter() -> TypeAdapter[SessionOutcome]:
    return TypeAdapter(SessionOutcome)


def outcome_of(session: StoredSession) -> SessionOutcome:
    """Read its log, unless the index has the answer. Raise InputError if it is damaged."""
    if session.damage:
        raise InputError(session.complaint())
    with suppress(KeyError, ValidationError):
        return _adapter().validate_python(session.notes["outcome"])
    if damage := session.check_thoroughly():
        raise InputError(damage_message(session.folder, damage))
    try:
        outcome = read_outcome(Recording(session.folder))
    except (InputError, ValueError, LookupError) as error:
        cause = damage_cause(session.folder, error)
        raise InputError(damage_message(session.folder, cause)) from None
    session.notes["outcome"] = _adapter().dump_python(outcome, mode="json")
    return outcome

"""What each subject has run, and what comes next, from its session folders alone."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from chamber.errors import DamageWarning, InputError, suggest
from chamber.injection import label_key
from chamber.progress import tracked
from chamber.protocol.phases import Stage
from chamber.record.archive import Archive, StoredSession, in_time_order, natural, report_on
from chamber.study.contribution import outcome_of
from chamber.study.history import History, protocol_key
from chamber.study.moves import Move
from chamber.study.segments import advanced, describe, survey_words

NOT_KNOWN = "not known until the damaged record is restored or excluded"


@dataclass(frozen=True)
class Status:
    """One subject on one protocol. Rehearsals are kept apart from real sessions."""

    subject: str
    protocol: str
    origin: str
    sessions: int
    last_started: str
    last_ending: str
    """A `session_end` reason; `unfinished`, if still running or cut short; or `damaged`."""
    weight_g: float | None
    next: str


def _next(history: History, course: list[Stage], sessions: list[StoredSession]) -> str:
    """With drug labels, each has a survey of its own."""
    if isinstance(move := history.entries[-1], Move) and move.course:
        names = move.course
        if names != [stage.name for stage in course] and 0 < move.phase <= len(names):
            return f"the start of phase {move.phase} of {len(names)} ({names[move.phase - 1]})"
    labels = {label_key(session.drug): session.drug for session in reversed(sessions)}
    if not any(labels):
        return describe(course, history.progress(course))
    each = {drug: advanced(course, history.progress(course, drug)) for drug in labels.values()}
    surveys = [f"{drug or 'no drug'}: {survey_words(p)}" for drug, p in each.items() if p.owed]
    return "; ".join([describe(course, next(iter(each.values())), with_survey=False), *surveys])


def _status(history: History, sessions: list[StoredSession]) -> Status:
    last = sessions[-1]
    ending, weight_g, upcoming = "damaged", None, ""
    try:
        outcome = outcome_of(last)
        ending, weight_g = outcome.ending, last.amended.weight_g or outcome.weight_g
        if outcome.contributions:
            course = [Stage.model_validate(stage) for stage in outcome.course]
            upcoming = _next(history, course, sessions)
    except InputError as error:
        warnings.warn(str(error), DamageWarning, stacklevel=2)
        upcoming = NOT_KNOWN
    facts = last.facts
    counted = last.subject, facts.protocol, facts.origin, len(sessions), facts.started
    return Status(*counted, ending, weight_g, upcoming)


def _statuses(archive: Archive, subject: str) -> Iterator[Status]:
    """The latest protocol first. One that another has continued is a part of that."""
    own = [s for s in archive.of(subject) if s.subject == subject and not s.excluded]
    shown: set[tuple[str, str]] = set()
    for origin, protocol in dict.fromkeys(s.facts[1:3] for s in reversed(in_time_order(own))):
        if (origin, protocol_key(protocol)) in shown:
            continue
        try:
            history = History(archive, subject, protocol, origin)
        except InputError as error:
            warnings.warn(str(error), DamageWarning, stacklevel=2)
            return
        shown |= {(origin, name) for name in history.names}
        sessions = [s for s in history.sessions if s.subject == subject and not s.excluded]
        yield _status(history, sessions)


def statuses(data: Path, subjects: list[str]) -> list[Status]:
    """Return a status for each subject and protocol, with a subject's latest protocol last."""
    archive = Archive(data)
    if not (known := sorted(dict.fromkeys(s.subject for s in archive.sessions), key=natural)):
        raise InputError(f"{data}: no subject has a session here; --data names another folder")
    by_case = {name.casefold(): name for name in known}
    if unknown := [name for name in subjects if name.casefold() not in by_case]:
        raise InputError(
            *(f"{data}: {name} has no sessions: {suggest(name, known)}" for name in unknown)
        )
    chosen = [by_case[name.casefold()] for name in subjects] or known
    about = {session for name in chosen for session in archive.of(name)} if subjects else None
    report_on([session for session in archive.sessions if about is None or session in about])
    found = [
        status
        for name in tracked(chosen, "Subjects")
        for status in reversed([*_statuses(archive, name)])
    ]
    archive.save()
    return found

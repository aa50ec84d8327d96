"""Choose the recent trials from which `chamber aim` works."""

import warnings
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis.dataset import Dataset
from chamber.analysis.observations import usable
from chamber.config.subject import Subject
from chamber.errors import DamageWarning, InputError
from chamber.injection import is_control
from chamber.protocol.plan import trains_of
from chamber.protocol.trials.plan import Trial, TrialPlan
from chamber.record.archive import Archive, in_time_order, report_on
from chamber.record.folder import Recording, subject_folder
from chamber.record.header import HEADER
from chamber.stimulation import ELECTRICAL
from chamber.study.contribution import outcome_of

RECENT = timedelta(days=30)
OF_A_RAT = ("real", "imported")


@dataclass
class RecentTrials:
    origin: str
    recordings: list[Recording]
    """Oldest first."""
    trials: DataFrame
    """The sweeps' trials. `session_row` is an index into `recordings`."""
    brackets: DataFrame
    messages: list[str]


def planned(recording: Recording) -> list[Trial]:
    return [t for plan in recording.header.plans if isinstance(plan, TrialPlan) for t in plan.cycle]


def _day(recording: Recording) -> datetime:
    try:
        return datetime.fromisoformat(recording.header.started).astimezone()
    except ValueError:
        raise InputError(f"{recording.folder / HEADER}: started: this is not a date") from None


def _shapes(recording: Recording) -> set[tuple[int, int, bool]]:
    trains = trains_of(*recording.header.plans)
    return {(train.pulse_us, train.duration_us, train.biphasic) for train in trains}


def _swept(trials: DataFrame) -> DataFrame:
    return trials[trials["kind"].isin(("test", "series"))]


def _wanted(recording: Recording, subject: Subject, newest: Recording | None) -> DataFrame | str:
    """Return the session's usable trials, or the reason why it has none."""
    if newest and _day(newest) - _day(recording) > RECENT:
        return f"over {RECENT.days} days before the newest"
    if not is_control((data := Dataset([recording])).sessions["drug"][0]):
        return "with a drug label"
    trials = usable(data.trials)
    trials = trials[(trials["schedule"] == "hold") & (trials["probability"] == 1)]
    if _swept(trials).empty:
        return "with no complete sweep trial for a certain reward on the hold schedule"
    stimulus = subject.stimulus or ELECTRICAL
    trials = trials[np.isclose(trials[stimulus.key], subject.strength)]
    if _swept(trials).empty:
        return f"at a {stimulus.name} other than {stimulus.words(subject.strength)}"
    if newest and _shapes(recording) != _shapes(newest):
        return "with other pulses or trains than the newest"
    return trials


def recent(data: Path, subject: Subject, origin: str | None, last: int) -> RecentTrials:
    folder = subject_folder(data, subject.id)
    own = [stored for stored in Archive(data).of(subject.id) if stored.subject == subject.id]
    report_on(own)
    every = [s for s in in_time_order(own) if not (s.damage or s.excluded)]
    origins = [stored.facts.origin for stored in every]
    origin = origin or next((o for o in (*OF_A_RAT, *origins[-1:]) if o in origins), None)
    if not origin or origin not in origins:
        kind = f"{origin} " if origin else ""
        raise InputError(f"{folder}: there are no {kind}sessions: run frequency-sweep first")
    used, tables, left = list[Recording](), list[DataFrame](), Counter[str]()
    for stored in (s for s in reversed(every) if s.facts.origin == origin):
        try:
            outcome_of(stored)
        except InputError as error:
            warnings.warn(str(error), DamageWarning, stacklevel=2)
            continue
        recording = stored.recording()
        found = _wanted(recording, subject, used[-1] if used else None)
        if isinstance(found, str):
            left[found] += 1
            continue
        used.insert(0, recording)
        tables.insert(0, found)
        if len(used) == last:
            break
    reasons = "; ".join(f"{count} {reason}" for reason, count in left.items())
    if not used:
        raise InputError(f"{folder}: no {origin} session can aim the sweeps: {reasons}")
    messages = [f"sessions left out: {reasons}"] if left else []
    if origin not in OF_A_RAT:
        also = any(o in origins for o in OF_A_RAT)
        messages.insert(
            0,
            f"these sessions are {origin}, and say nothing about a real rat"
            + (f", though {subject.id} has real sessions" if also else ""),
        )
    if (age := datetime.now().astimezone() - _day(used[-1])) > RECENT:
        messages.append(f"the newest session is {age.days} days old, and Fhm and Pe drift")
    trials = pd.concat([t.assign(session_row=n) for n, t in enumerate(tables)], ignore_index=True)
    brackets = trials[trials["kind"].isin(("leading", "trailing"))]
    return RecentTrials(origin, used, _swept(trials), brackets, messages)

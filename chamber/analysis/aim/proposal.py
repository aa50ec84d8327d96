"""Propose a subject's next fhm and pe from its recent sweeps."""

from dataclasses import dataclass, field, replace
from math import exp, log
from pathlib import Path
from typing import Literal

import numpy as np

from chamber.analysis.aim.checks import Reach, Stability, reaches, stability
from chamber.analysis.aim.locate import USUAL_SHAPE, Location
from chamber.analysis.aim.recent import RecentTrials, recent
from chamber.analysis.mountain.surface import SHARED
from chamber.config.document import Text
from chamber.config.subject import SubjectFile
from chamber.errors import InputError
from chamber.protocol.loader import SHIPPED, load_study
from chamber.protocol.parameters import USUAL_FHM, USUAL_PE_S
from chamber.units import DURATION, FREQUENCY, SECOND, number

AXES = (("fhm", "Hz", "frequency_hz"), ("pe", "s", "price_s"))
HIGHEST_FHM = 0.9
"""A share of the subject's highest frequency."""
STEP = 2
"""The greatest factor by which a step moves, and the widest 95 % interval of an estimate."""
CLOSE = 1.03
"""A smaller change is not worth a new survey."""
LEAST_GAIN = 20
LEAST_POINTS = 5


@dataclass(frozen=True)
class Value:
    present: float | None
    proposed: float | None
    basis: Literal["estimate", "step", "none"] = "none"
    interval: tuple[float, float] | None = None
    """The 95 % interval. Only an estimate has one."""


@dataclass
class Aim:
    subject: str
    origin: str
    sessions: list[str]
    trials: int
    fhm_hz: Value
    pe_s: Value
    sweeps: list[Reach] = field(default_factory=list)
    stability: Stability = field(default_factory=Stability)
    messages: list[str] = field(default_factory=list)

    @property
    def changes(self) -> dict[str, str]:
        """The changed values, as text for the subject file."""
        return {
            key: f"{number(value.proposed)} {unit}"
            for (key, unit, _), value in zip(AXES, (self.fhm_hz, self.pe_s), strict=True)
            if value.proposed and value.proposed != value.present
        }


def _shows_nothing(found: RecentTrials, location: Location) -> str | None:
    """Return why the sweeps cannot be used, or None.

    Flat sweeps can be used only if they lie clearly at the ceiling or at the floor.
    """
    if found.trials.groupby(["frequency_hz", "price_s"]).ngroups < LEAST_POINTS:
        return f"fewer than {LEAST_POINTS} points of the sweeps have been run"
    if location.gain > LEAST_GAIN:
        return None
    level = found.trials["time_allocation"].mean()
    brackets = found.brackets.groupby("kind")["time_allocation"].mean().to_dict()
    if 0.65 < level < 0.99 and brackets.get("trailing", 0) < level - 0.3:
        return None
    if level < 0.3 and brackets.get("leading", 0) > level + 0.3:
        return None
    return (
        f"time allocation is about {level:.2f}, and does not clearly rise with frequency or fall "
        "with price; check the lever, the lead and the current"
    )


def _as_run(found: RecentTrials) -> tuple[float | None, float | None]:
    """Return the fhm and pe of the last session.

    Steps start from these, so running `aim` twice does not take two steps.
    """
    fhm, pe = (found.recordings[-1].header.subject.get(key) for key, _, _ in AXES)
    try:
        return fhm and float(FREQUENCY.parse(fhm)), pe and float(DURATION.parse(pe)) / SECOND
    except ValueError as error:
        raise InputError(
            f"{found.recordings[-1].folder}: its subject is damaged: {error}"
        ) from None


def _value(
    axis: int, present: float | None, start: float | None, found: RecentTrials, location: Location
) -> Value:
    tried = found.trials[AXES[axis][2]]
    best, margin = exp(location.best[SHARED + axis]), 1.96 * location.errors[axis]
    crossed = all(found.trials[column].nunique() > 1 for _, _, column in AXES)
    if crossed and 2 * margin < log(STEP) and tried.min() <= best <= tried.max():
        return Value(present, best, "estimate", (best / exp(margin), best * exp(margin)))
    if present and not location.fits_worse(axis, present):
        return Value(present, present)
    low, high = (start, start) if start else (tried.min(), tried.max())
    ends = (low / STEP, high * STEP, present or low)
    return Value(present, float(np.clip(best, min(ends), max(ends))), "step")


def _tidied(value: Value, most: float) -> Value:
    if value.basis == "none" or not value.proposed:
        return value
    proposed = float(f"{min(value.proposed, most):.3g}")
    close = value.present and abs(log(proposed / value.present)) < log(CLOSE)
    return replace(value, proposed=value.present if close else proposed)


def _propose(aim: Aim, found: RecentTrials, highest_hz: float) -> None:
    present = aim.fhm_hz.present, aim.pe_s.present
    varied = [found.trials[column].nunique() > 1 for _, _, column in AXES]
    starts = [
        (ran if v else None) or now
        for ran, v, now in zip(_as_run(found), varied, present, strict=True)
    ]
    near = starts[0] or USUAL_FHM * highest_hz, starts[1] or USUAL_PE_S
    location = Location(found.trials, np.log(near))
    if reason := _shows_nothing(found, location):
        aim.sweeps = reaches(found, np.array(USUAL_SHAPE))
        aim.messages.append(f"there is nothing to aim by: {reason}")
        return
    aim.sweeps, aim.stability = reaches(found, location.best), stability(found.trials, location)
    values = []
    for axis, (key, unit, column) in enumerate(AXES):
        if varied[axis]:
            values.append(_value(axis, present[axis], starts[axis], found, location))
        else:
            values.append(Value(present[axis], present[axis]))
            word = column.split("_")[0]
            aim.messages.append(
                f"every trial has the same {word}, so {key} is left alone, and taken to be near "
                f"{near[axis]:.3g} {unit}: run {word}-sweep, and aim again"
            )
        if values[-1].basis == "step":
            aim.messages.append(
                f"the sweeps cannot pin {key} down, so this is a step in the direction that they "
                "show, and not an estimate: run more, and aim again"
            )
    most_hz = HIGHEST_FHM * highest_hz
    if values[0].basis != "none" and (values[0].proposed or 0) > most_hz:
        values[0] = replace(values[0], basis="step", interval=None)
        aim.messages.append(
            f"Fhm seems to lie near or above max_frequency, so fhm is held at {most_hz:.3g} Hz; "
            "stronger pulses would lower it"
        )
    aim.fhm_hz, aim.pe_s = _tidied(values[0], most_hz), _tidied(values[1], np.inf)
    if aim.stability.stable is False:
        aim.messages.append("the surveys disagree: --last can aim by the newest sessions alone")


def _check(aim: Aim, subject_file: SubjectFile) -> None:
    """Withdraw the proposal if `triads` would refuse it. An unknown value gets its usual one."""
    fhm_hz = aim.fhm_hz.proposed or USUAL_FHM * (subject_file.subject.max_frequency_hz or 0)
    texts = {"fhm": f"{number(fhm_hz)} Hz", "pe": f"{number(aim.pe_s.proposed or USUAL_PE_S)} s"}
    try:
        values = {key: Text.at(text, "the proposal") for key, text in texts.items()}
        name = "optical-triads.yaml" if subject_file.subject.power_mw else "triads.yaml"
        load_study(name, subject_file, values, SHIPPED)
    except InputError as error:
        wanted = " and ".join(f"{key} {text}" for key, text in aim.changes.items())
        aim.messages.append(f"the sweeps point to {wanted}, but triads would not load: {error}")
        aim.fhm_hz, aim.pe_s = (Value(v.present, v.present) for v in (aim.fhm_hz, aim.pe_s))


def propose(file: SubjectFile, data: Path, origin: str | None = None, last: int = 8) -> Aim:
    subject = file.subject
    if not subject.max_frequency_hz:
        raise InputError(f"{file.tree.where}: with no current or power, there is nothing to aim")
    found = recent(data, subject, origin, last)
    fhm_hz, pe_s = subject.fhm_hz, subject.pe_us and subject.pe_us / SECOND
    aim = Aim(
        subject.id,
        found.origin,
        [recording.folder.name for recording in found.recordings],
        len(found.trials),
        Value(fhm_hz, fhm_hz),
        Value(pe_s, pe_s),
        messages=found.messages,
    )
    _propose(aim, found, subject.max_frequency_hz)
    if aim.changes:
        _check(aim, file)
    return aim

"""The subject file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from chamber.protocol import document
from chamber.protocol.document import Map
from chamber.protocol.fields import Duration, Frequency, Name, Section, validate
from chamber.protocol.limits import Ceiling, SafeCurrent, SafeFrequency
from chamber.units import number

DEMO = """\
id: demo
current: 400 uA
max_frequency: 160 Hz
fhm: 60 Hz
pe: 12 s
"""


class Subject(Section):
    """One animal."""

    id: Name = Field(description="Names the animal's folder of sessions.")
    current_ua: SafeCurrent = Field(description="The current of its pulses.")
    max_frequency_hz: SafeFrequency = Field(
        description="The highest pulse frequency that it tolerates. Nothing may exceed it."
    )
    fhm_hz: Frequency | None = Field(
        None, description="The present estimate of the frequency of a half-maximal reward."
    )
    pe_us: Duration | None = Field(
        None, description="The present estimate of the price at which it works half the time."
    )
    parameters: dict[str, Any] = Field({}, description="Its own values for protocols' parameters.")
    notes: str | None = Field(None, description="Anything else. It is stored with each session.")

    @field_validator("fhm_hz")
    @classmethod
    def _below_the_highest(cls, fhm_hz: float | None, info: ValidationInfo) -> float | None:
        highest = info.data.get("max_frequency_hz")
        if fhm_hz and highest and fhm_hz >= highest:
            raise ValueError(
                f"{number(fhm_hz)} Hz must be below max_frequency, {number(highest)} Hz"
            )
        return fhm_hz


@dataclass(frozen=True)
class SubjectFile:
    subject: Subject
    tree: Map
    ceiling: Ceiling
    """The rig's limits, narrowed by this subject's."""


def ceiling_for(subject: Subject, rig: Ceiling, name: str) -> Ceiling:
    return replace(
        rig,
        subject_current_ua=subject.current_ua,
        subject_frequency_hz=subject.max_frequency_hz,
        subject_file=name,
    )


def load_subject(path: Path | None, rig: Ceiling) -> SubjectFile:
    """Without a path, the demo rat."""
    name = str(path or "the demo subject")
    tree, problems = document.read(path) if path else document.parse(DEMO, name)
    assert isinstance(tree, Map)
    subject = validate(Subject, tree, problems, rig)
    return SubjectFile(subject, tree, ceiling_for(subject, rig, name))

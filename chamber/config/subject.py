"""The subject file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from chamber.config import document
from chamber.config.animal import Day, Sex, Species
from chamber.config.document import Map
from chamber.config.fields import (
    Charge,
    Duration,
    Energy,
    Finding,
    Frequency,
    Name,
    Probability,
    Section,
    Word,
    plain,
    problems,
    validate,
)
from chamber.config.limits import Ceiling, SafeCurrent, SafeFrequency, SafePower, SafePulse
from chamber.config.wires import LINES
from chamber.stimulation import ELECTRICAL, OPTICAL, STIMULI, Stimulus, Train
from chamber.units import MINUTE, SECOND, duration, number

DEMO = """\
id: demo
current: 400 uA
max_frequency: 160 Hz
fhm: 60 Hz
pe: 12 s
"""
OPTICAL_DEMO = """\
id: demo
power: 10 mW
max_frequency: 80 Hz
fhm: 30 Hz
pe: 12 s
"""
DEMO_WEIGHT_G = 400.0
STIMULATION_A_MINUTE_US = 45 * SECOND
UNCOUNTED_TRAIN_US = SECOND
"""A fast rat can earn such trains almost without a break, as in the papers' screening."""
_NEEDED_BY = {"current": ("max_current", "max_charge"), "power": ("max_power", "max_energy")}


def _up_to_a_minute(time_us: int) -> int:
    if time_us > MINUTE:
        raise ValueError(f"{duration(time_us)} does not fit in a minute")
    return time_us


class Subject(Section):
    """One animal."""

    id: Name = Field(description="Names the animal's folder of sessions.")
    example: bool = Field(
        False, description="Its values are only those of `chamber new`, so it gets no real train."
    )
    current_ua: SafeCurrent | None = Field(
        None,
        description="The current of its pulses. With no current or power, it can get no train.",
    )
    power_mw: SafePower | None = Field(
        None, description="In place of a current: the power of its light, at the fibre's tip."
    )
    max_frequency_hz: SafeFrequency | None = Field(
        None,
        description="The highest pulse frequency that it tolerates. Nothing may exceed it. "
        "A current or a power needs this.",
    )
    max_current_ua: SafeCurrent | None = Field(
        None, description="How far the operator or a protocol may raise it. By default, not at all."
    )
    max_power_mw: SafePower | None = Field(None, description="The same for its power.")
    max_pulse_us: SafePulse | None = Field(
        None, description="Its longest pulse. By default, the rig's."
    )
    max_duty_cycle: Probability | None = Field(
        None, description="The most of each period that a pulse may fill. By default, the rig's."
    )
    max_stimulation_a_minute_us: Annotated[Duration, AfterValidator(_up_to_a_minute)] | None = (
        Field(
            None,
            description="So much within a minute pauses the session for one. By default 45 s, "
            "leaving out trains of up to 1 s that each follow a new press.",
        )
    )
    max_trains_a_minute: int | None = Field(
        None, ge=1, le=10_000, description="So many within a minute pause the session for one."
    )
    max_charge_uc: Charge | None = Field(
        None,
        description="A session ends before it would deliver more. By default, the charge of "
        "25,000 trains (500 ms of 100 us pulses) at its highest frequency and current.",
    )
    max_energy_mj: Energy | None = Field(
        None, description="The same for light. By default, of 25,000 trains (1 s of 5 ms pulses)."
    )
    site: str | None = Field(
        None, description="Where its fibre or its electrode ends, such as VTA."
    )
    fhm_hz: Frequency | None = Field(
        None, description="The present estimate of the frequency of a half-maximal reward."
    )
    pe_us: Duration | None = Field(
        None, description="The present estimate of the price at which it works half the time."
    )
    parameters: dict[str, Any] = Field({}, description="Its own values for protocols' parameters.")
    swap: dict[Word, Word] = Field(
        {},
        description="Pairs of channels that change places for this animal, such as "
        "`{active: inactive}`. The log keeps the protocol's names.",
    )
    species: Species | None = Field(
        None, description="For NWB: `rat`, `mouse`, `pigeon` or a Latin name. By default a rat."
    )
    sex: Sex | None = Field(None, description="For NWB: `male`, `female` or `unknown`.")
    born: Day | None = Field(None, description="For NWB: its date of birth, such as 2026-08-31.")
    notes: str | None = Field(None, description="Anything else. It is stored with each session.")

    @property
    def stimulus(self) -> Stimulus | None:
        return OPTICAL if self.power_mw else ELECTRICAL if self.current_ua else None

    @property
    def strength(self) -> float:
        return self.power_mw or self.current_ua or 0

    @property
    def highest_strength(self) -> float:
        return self.max_power_mw or self.max_current_ua or self.strength

    @property
    def stimulation_cap_us(self) -> int:
        return self.max_stimulation_a_minute_us or STIMULATION_A_MINUTE_US

    @property
    def uncounted_train_us(self) -> int:
        return 0 if self.max_stimulation_a_minute_us else UNCOUNTED_TRAIN_US

    @model_validator(mode="after")
    def _has_one_stimulus(self) -> Self:
        given = {key for key, value in self.model_dump(by_alias=True).items() if value}
        found: list[Finding] = [
            (f"this needs a {needed}", (key,))
            for needed, keys in _NEEDED_BY.items()
            for key in keys
            if key in given and needed not in given
        ]
        if self.current_ua and self.power_mw:
            found.append(("give a current or a power, and not both", ("power",)))
        if self.stimulus and not self.max_frequency_hz:
            found.append(("max_frequency is missing", ()))
        if self.max_frequency_hz and not self.stimulus:
            found.append(("current is missing (or power, for light)", ()))
        if found:
            raise problems(found)
        return self

    @field_validator("swap", mode="before")
    @classmethod
    def _as_pairs(cls, swap: object) -> object:
        """One pair may be written as a list."""
        if isinstance(swap, list) and [*map(type, swap)] == [str, str]:
            return {swap[0]: swap[1]}
        return swap

    @field_validator("swap")
    @classmethod
    def _each_once(cls, swap: dict[str, str]) -> dict[str, str]:
        names = [*swap, *swap.values()]
        for name in names:
            if name in LINES:
                raise ValueError(f"{name} is one of the board's own lines, and cannot be swapped")
            if names.count(name) > 1:
                raise ValueError(f"{name} is given twice: give each pair once")
        return swap

    @field_validator("max_current_ua", "max_power_mw")
    @classmethod
    def _not_below_the_usual(cls, most: float | None, info: ValidationInfo) -> float | None:
        stimulus = OPTICAL if info.field_name == "max_power_mw" else ELECTRICAL
        if most and most < (usual := info.data.get(stimulus.key) or 0):
            words = stimulus.words
            raise ValueError(f"{words(most)} is below {stimulus.name}, {words(usual)}")
        return most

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
    path: Path | None = None
    """None for the demo rat, and for one that is read back from a session."""

    def example_line(self, trains: list[Train]) -> str | None:
        """Return the place of `example: yes`, if that forbids these trains in a real box."""
        return self.tree.where_is("example") if self.subject.example and trains else None

    @property
    def max_amount(self) -> float:
        """The cap on a session's charge or energy."""
        subject, stimulus = self.subject, self.ceiling.stimulus
        if not subject.max_frequency_hz:
            return 0
        usual = Train(
            subject.max_frequency_hz,
            subject.highest_strength,
            stimulus.usual_pulse_us,
            stimulus.usual_train_us,
            biphasic=self.ceiling.biphasic,
        )
        return subject.max_charge_uc or subject.max_energy_mj or round(25_000 * usual.amount, 3)


def checked_subject(tree: Map, found: list[str], rig: Ceiling, name: str) -> SubjectFile:
    """A rig with the other kind of stimulator can give the subject no train. It may still run a
    task that has none, so its limits are then not held against the subject's values."""
    given = [each for each in STIMULI.values() if each.name in tree and plain(tree[each.name])]
    stimulus = given[0] if given else ELECTRICAL
    rig = replace(rig, limits=rig.limits.on(stimulus), kind=stimulus.kind, subject_file=name)
    suits = given == [stimulus] and rig.rig_kind in (None, rig.kind)
    subject = validate(Subject, tree, found, rig if suits else None)
    ceiling = replace(
        rig,
        kind=stimulus.kind if subject.stimulus else None,
        subject_strength=subject.highest_strength,
        usual_strength=subject.strength,
        subject_frequency_hz=subject.max_frequency_hz,
        subject_pulse_us=subject.max_pulse_us,
        subject_duty_cycle=subject.max_duty_cycle,
    )
    return SubjectFile(subject, tree, ceiling)


def load_subject(path: Path | None, rig: Ceiling, demo: Stimulus = ELECTRICAL) -> SubjectFile:
    """Read a subject file. With no path, return the demo rat for that stimulus."""
    name, text = str(path or "the demo subject"), OPTICAL_DEMO if demo == OPTICAL else DEMO
    tree, found = document.read(path) if path else document.parse(text, name)
    assert isinstance(tree, Map)
    return replace(checked_subject(tree, found, rig, name), path=path)

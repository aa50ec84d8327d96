"""Limits on stimulation, and the file that sets each one."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo

from chamber import stimulation
from chamber.config.fields import Current, Duration, Frequency, Power, Probability, Section
from chamber.stimulation import ELECTRICAL, OPTICAL, STIMULI, Stimulus, StimulusKind, Train
from chamber.units import SECOND, duration, number


def _within_the_firmware(most: float, shown: str) -> AfterValidator:
    def check(value: float) -> float:
        if value > most:
            raise ValueError(f"the firmware cannot go above {shown}")
        return value

    return AfterValidator(check)


_LIMITS_ON_LIGHT = {"power_mw": 30.0, "pulse_us": 5_000, "duty_cycle": 0.5}


class Limits(Section):
    """The most that any train may have in this box."""

    current_ua: Current | None = Field(1000.0, description="The highest current.")
    power_mw: Power | None = Field(
        None, description="The highest power of light: by default 30 mW."
    )
    frequency_hz: Annotated[
        Frequency, _within_the_firmware(stimulation.MAX_FREQUENCY_HZ, "5000 Hz")
    ] = Field(1000.0, description="The highest pulse frequency.")
    pulse_us: Annotated[Duration, _within_the_firmware(stimulation.MAX_PULSE_US, "50 ms")] = Field(
        500,
        description="The longest pulse, or phase of one: up to 5 ms. For light, 5 ms by default "
        "and up to 50 ms.",
    )
    train_us: Annotated[Duration, _within_the_firmware(stimulation.MAX_TRAIN_US, "60 s")] = Field(
        2 * SECOND, description="The longest train."
    )
    duty_cycle: Probability | None = Field(
        None,
        description="The most of each period that a pulse may fill. For light, 50 % by default.",
    )

    def on(self, stimulus: Stimulus | None) -> "Limits":
        """Return them with the defaults for this stimulus."""
        if stimulus is None:
            return self
        if stimulus != OPTICAL:
            pulse_us = min(self.pulse_us, stimulation.MAX_ELECTRICAL_PULSE_US)
            return (
                self
                if pulse_us == self.pulse_us
                else self.model_copy(update={"pulse_us": pulse_us})
            )
        own = {key: value for key in self.model_fields_set if (value := getattr(self, key))}
        return self.model_copy(update=_LIMITS_ON_LIGHT | own | {"current_ua": None})

    def strength(self, stimulus: Stimulus) -> float:
        return float(getattr(self, stimulus.key) or 0)


@dataclass(frozen=True)
class Ceiling:
    """The limits in force. Each check returns its value, or raises ValueError."""

    limits: Limits
    rig_file: str | None = None
    subject_strength: float | None = None
    """The highest current or power that the subject may get."""
    usual_strength: float | None = None
    subject_frequency_hz: float | None = None
    subject_file: str = ""
    kind: StimulusKind | None = "electrical"
    """What the subject may get. None if it may get no stimulation."""
    subject_pulse_us: int | None = None
    subject_duty_cycle: float | None = None
    rig_kind: StimulusKind | None = None
    """What the rig's stimulator gives. None if it could be either."""
    biphasic: bool = False
    """With `gap_us`, the shape that the rig's stimulator gives to every pulse."""
    gap_us: int = 0

    @property
    def stimulus(self) -> Stimulus:
        return STIMULI[self.kind] if self.kind else ELECTRICAL

    @property
    def longest_pulse_us(self) -> int:
        return min(filter(None, (self.limits.pulse_us, self.subject_pulse_us)))

    @property
    def highest_duty_cycle(self) -> float | None:
        return min(filter(None, (self.limits.duty_cycle, self.subject_duty_cycle)), default=None)

    def _above(self, value: str, limit: str, key: str) -> ValueError:
        if self.rig_file:
            whose = f"this rig's limit of {limit} ({self.rig_file}, limits.{key})"
        else:
            whose = f"the default limit of {limit} (only a rig file's limits.{key} can raise it)"
        return ValueError(f"{value} is above {whose}")

    def _above_subject(self, value: str, most: str) -> ValueError:
        return ValueError(
            f"{value} is above the {most} that this subject may have ({self.subject_file})"
        )

    def allows(self, stimulus: Stimulus) -> Stimulus:
        wanted = f"this is {stimulus.kind} stimulation"
        if self.kind != stimulus.kind:
            has = f"a {self.stimulus.name} and " * bool(self.kind)
            raise ValueError(
                f"{wanted}, but the subject has {has}no {stimulus.name} ({self.subject_file})"
            )
        if self.rig_kind not in (None, stimulus.kind):
            raise ValueError(
                f"{wanted}, but the rig's stimulator is {self.rig_kind} ({self.rig_file})"
            )
        return stimulus

    def strength(self, strength: float, stimulus: Stimulus) -> float:
        words = self.allows(stimulus).words
        if strength > (most := self.limits.strength(stimulus)):
            raise self._above(words(strength), words(most), stimulus.name)
        if self.subject_strength and strength > self.subject_strength:
            raise self._above_subject(words(strength), words(self.subject_strength))
        return strength

    def current(self, current_ua: float) -> float:
        return self.strength(current_ua, ELECTRICAL)

    def power(self, power_mw: float) -> float:
        return self.strength(power_mw, OPTICAL)

    def frequency(self, frequency_hz: float) -> float:
        if frequency_hz > (most := self.limits.frequency_hz):
            raise self._above(f"{number(frequency_hz)} Hz", f"{number(most)} Hz", "frequency")
        if self.subject_frequency_hz and frequency_hz > self.subject_frequency_hz:
            most = self.subject_frequency_hz
            raise self._above_subject(f"{number(frequency_hz)} Hz", f"{number(most)} Hz")
        if frequency_hz < stimulation.MIN_FREQUENCY_HZ:
            raise ValueError(f"{number(frequency_hz)} Hz is below 1 Hz, the lowest possible")
        return frequency_hz

    def pulse(self, pulse_us: int) -> int:
        if self.kind != "optical" and pulse_us > stimulation.MAX_ELECTRICAL_PULSE_US:
            raise ValueError(f"{duration(pulse_us)} is above 5 ms, the longest electrical pulse")
        if pulse_us > self.limits.pulse_us:
            raise self._above(duration(pulse_us), duration(self.limits.pulse_us), "pulse")
        if self.subject_pulse_us and pulse_us > self.subject_pulse_us:
            raise self._above_subject(duration(pulse_us), duration(self.subject_pulse_us))
        if pulse_us < stimulation.MIN_PULSE_US:
            raise ValueError(f"{duration(pulse_us)} is below 10 us, the shortest possible pulse")
        return pulse_us

    def length(self, train_us: int) -> int:
        if train_us > self.limits.train_us:
            raise self._above(duration(train_us), duration(self.limits.train_us), "train")
        return train_us

    def _duty_cycle(self, train: Train) -> None:
        share, most = train.on_us * train.millihertz / (1000 * SECOND), self.highest_duty_cycle
        if most and share > most:
            value = (
                f"a duty cycle of {number(100 * share)} % "
                f"({duration(train.on_us)} at {number(train.frequency_hz)} Hz)"
            )
            if most == self.limits.duty_cycle:
                raise self._above(value, f"{number(100 * most)} %", "duty_cycle")
            raise self._above_subject(value, f"{number(100 * most)} %")

    def new_train(
        self, frequency_hz: float, strength: float, pulse_us: int, duration_us: int
    ) -> Train:
        """Return a checked train of the subject's stimulus."""
        train = Train(frequency_hz, 0, pulse_us, duration_us)
        return self.train(replace(train, **self.stimulus.keyed(strength)))

    def train(self, train: Train) -> Train:
        """Return the train in the shape that the stimulator gives it."""
        if (train.biphasic, train.gap_us) != (self.biphasic, self.gap_us):
            if train.biphasic or train.gap_us:
                raise ValueError("only the rig file can choose the shape of a pulse")
            train = replace(train, biphasic=self.biphasic, gap_us=self.gap_us)
        if train.current_ua and train.power_mw:
            raise ValueError("a train has a current or a power, and not both")
        if not train.strength > 0 or train.duration_us <= 0:
            raise ValueError(f"a train's {self.stimulus.name} and duration must be more than zero")
        self.strength(train.strength, train.stimulus)
        self.frequency(train.frequency_hz)
        self.pulse(train.pulse_us)
        self.length(train.duration_us)
        if (train.span_us + stimulation.REST_US) * train.millihertz > 1000 * SECOND:
            raise ValueError(
                f"at {number(train.frequency_hz)} Hz the period is "
                f"{duration(int(SECOND / train.frequency_hz))}, too short for a "
                f"{'biphasic ' * train.biphasic}pulse of {duration(train.span_us)} "
                f"and the {stimulation.REST_US} us that must follow it"
            )
        self._duty_cycle(train)
        if train.biphasic:
            self.length(train.occupies_us)  # the board allows for no second phase past the limit
        if train.pulses > stimulation.MAX_PULSES:
            raise ValueError(f"a train cannot have more than {stimulation.MAX_PULSES} pulses")
        return train


def _limited(check: Any) -> AfterValidator:
    def validator(value: float, info: ValidationInfo) -> Any:
        return check(info.context, value) if isinstance(info.context, Ceiling) else value

    return AfterValidator(validator)


SafeCurrent = Annotated[Current, _limited(Ceiling.current)]
SafePower = Annotated[Power, _limited(Ceiling.power)]
SafeFrequency = Annotated[Frequency, _limited(Ceiling.frequency)]
SafePulse = Annotated[Duration, _limited(Ceiling.pulse)]
SafeLength = Annotated[Duration, _limited(Ceiling.length)]

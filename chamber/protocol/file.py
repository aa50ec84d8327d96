"""What every protocol file may say."""

from collections.abc import Iterator
from random import Random
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from chamber.config.fields import AnyCase, Duration, Section, problem, reported_at
from chamber.config.limits import (
    Ceiling,
    SafeCurrent,
    SafeFrequency,
    SafeLength,
    SafePower,
    SafePulse,
)
from chamber.hardware.board import MAX_REWARDS
from chamber.protocol.plan import Plan, Table
from chamber.protocol.rewards import Feed, Reward
from chamber.protocol.study_progress import StudyProgress
from chamber.stimulation import STIMULI, StimulusKind, Train
from chamber.units import MS, SECOND

MIN_LEAD_US = 100 * MS
"""The least time that a protocol must leave the host for planning its next step."""


class TrainSection(Section):
    """The stimulation."""

    kind: Annotated[StimulusKind, AnyCase] = Field(
        "electrical", description="The subject and the rig must be for the same."
    )
    duration_us: SafeLength = Field(description="The length of a train.")
    pulse_us: SafePulse = Field(description="The width of a pulse.")
    frequency_hz: SafeFrequency | None = Field(None, description="Where a trial names none.")
    current_ua: SafeCurrent | None = Field(None, description="By default, the subject's.")
    power_mw: SafePower | None = Field(None, description="Likewise, for light.")

    @model_validator(mode="before")
    @classmethod
    def _may_be_given(cls, value: Any, info: ValidationInfo) -> Any:
        """Checked first, since the limits on the other stimulus would only mislead."""
        if isinstance(value, dict) and isinstance(info.context, Ceiling):
            if "kind" not in value and value.get("power"):
                raise problem("this needs `kind: optical` beside it", "power")
            if stimulus := STIMULI.get(str(value.get("kind", "electrical")).lower()):
                info.context.allows(stimulus)
        return value

    @property
    def strength(self) -> float | None:
        return self.power_mw or self.current_ua

    def at(self, frequency_hz: float | None, ceiling: Ceiling) -> Train:
        frequency_hz = frequency_hz or self.frequency_hz
        strength = self.strength or ceiling.usual_strength
        if not frequency_hz:
            raise ValueError("frequency is missing: give it here, or for each trial")
        assert strength
        return ceiling.new_train(frequency_hz, strength, self.pulse_us, self.duration_us)


def _feeder_pulse(duration_us: int) -> int:
    if duration_us % MS or duration_us > 60 * SECOND:
        raise ValueError("a feeder's pulse is a whole number of milliseconds, up to 60 s")
    return duration_us


FeederPulse = Annotated[Duration, AfterValidator(_feeder_pulse)]


class Stop(Section):
    """When a session ends."""

    after_us: Duration | None = Field(
        None, description="Its time limit. One that could last over 24 h needs this, or `--for`."
    )
    rewards: int | None = Field(
        None,
        ge=1,
        le=MAX_REWARDS,
        description="Or once it has given this many, the operator's doses included.",
    )


class Described(Section):
    """What every protocol file may say."""

    description: str | None = Field(None, description="One line on what the protocol is for.")
    parameters: dict[str, Any] = Field(
        {}, description="Defaults for $names. A subject file or --set overrides them."
    )


class TaskFile(Described):
    """A protocol for one kind of session."""

    train: TrainSection | None = None
    feeder_us: FeederPulse | None = Field(
        None, description="The reward is a pulse of this length on the feeder, not a train."
    )
    stop: Stop = Field(default_factory=Stop)

    has_surveys: ClassVar[bool] = False
    can_be_divided: ClassVar[bool] = True
    """Whether a phase can end in the middle of one of its sessions."""

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        """What `chamber check` shows of this kind of task."""
        raise NotImplementedError

    def resolve(self, ceiling: Ceiling) -> Plan:
        raise NotImplementedError

    def for_session(self, ceiling: Ceiling, progress: StudyProgress, random: Random) -> Plan:
        """With whatever is drawn afresh for each session."""
        return self.resolve(ceiling)

    def reward(self, frequency_hz: float | None, ceiling: Ceiling, **swept: Any) -> Reward:
        if self.feeder_us and (self.train or frequency_hz or swept):
            raise problem("a feeder takes the place of trains and their frequencies", "feeder")
        if self.feeder_us:
            return Feed(self.feeder_us)
        if not self.train:
            raise problem("train is missing (or feeder, for a reward that is not stimulation)")
        with reported_at("train"):
            return self.train.model_copy(update=swept).at(frequency_hz, ceiling)

    @model_validator(mode="after")
    def _resolves(self, info: ValidationInfo) -> Self:
        assert isinstance(info.context, Ceiling)
        self.resolve(info.context)
        return self

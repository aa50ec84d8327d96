"""The sections of a protocol file that describe trials."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from chamber.config.fields import AnyCase, Duration, Probability, Section, Span, problem, problems
from chamber.config.limits import SafeCurrent, SafeFrequency, SafePower
from chamber.events import Lever, Light
from chamber.protocol.file import MIN_LEAD_US
from chamber.protocol.trials.plan import Schedule, ScheduleKind
from chamber.units import HOUR, SECOND, duration

Side = Annotated[Lever, AnyCase]


class ScheduleSection(Section):
    """What the rat must do for a reward. `schedule: hold` is short for `{kind: hold}`."""

    shorthand = "kind"

    kind: Annotated[ScheduleKind, AnyCase] = Field(
        description="`hold` is cumulative handling time: held time adds up to the trial's price."
    )
    presses: int | None = Field(
        None, ge=1, le=100_000, description="The ratio, its mean, or its first value."
    )
    step: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Added to a progressive ratio by each reward. "
        "Without it, ratio n is 5 exp(0.2 n) - 5, rounded: 1, 2, 4, 6, 9, 12, 15, 20 ...",
    )
    interval_us: Duration | None = Field(None, description="The interval, or its mean.")
    give_up_us: Duration | None = Field(
        None, description="Ends a free-operant session when this long has passed without a reward."
    )

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        given = {"presses": self.presses, "step": self.step, "interval": self.interval_us}
        needed = {"ratio": {"presses"}, "interval": {"interval"}}.get(
            self.kind.split("-")[-1], set()
        )
        if self.kind == "progressive-ratio":
            needed = {"presses", "step"} if self.step or self.presses else set()
        found = [
            (f"{self.kind} takes no {key}" if value else f"{key} is missing", (key,))
            for key, value in given.items()
            if bool(value) != (key in needed)
        ]
        if found:
            raise problems(found)
        return self

    def resolve(self) -> Schedule:
        return Schedule(**dict(self))


class Prime(Section):
    """Free stimulation before a trial."""

    before_end_us: Duration = Field(description="From the first train's start to the trial's.")
    frequency_hz: SafeFrequency | None = Field(None, description="By default, the trial's own.")
    current_ua: SafeCurrent | None = Field(None, description="By default, that of the rewards.")
    power_mw: SafePower | None = Field(None, description="Likewise, for light.")
    trains: int = Field(1, ge=1, le=100, description="How many.")
    every_us: Duration = Field(SECOND, description="From the start of one train to the next.")

    @property
    def strength(self) -> float | None:
        return self.power_mw or self.current_ua


class IntervalSection(Section):
    """The inter-trial interval, with the levers in. One comes before every trial."""

    duration_us: Duration = Field(description="Its length.")
    house_light: Annotated[Light, AnyCase] = Field("off", description="It is off in trials.")
    prime: Prime | None = None

    @property
    def primes_at_us(self) -> tuple[int, ...]:
        if not self.prime:
            return ()
        first_us = self.duration_us - self.prime.before_end_us
        return tuple(first_us + n * self.prime.every_us for n in range(self.prime.trains))

    @model_validator(mode="after")
    def _holds_its_prime(self) -> Self:
        if self.duration_us < MIN_LEAD_US:
            raise problem(f"the shortest interval is {duration(MIN_LEAD_US)}", "duration")
        if self.prime and self.primes_at_us[0] < MIN_LEAD_US:
            raise problem(
                f"{duration(self.prime.before_end_us)} puts the prime outside the "
                f"{duration(self.duration_us)} interval, or in its first {duration(MIN_LEAD_US)}",
                "prime",
                "before_end",
            )
        return self


class TrialLength(Section):
    """On the trial clock. `trial_length: 50 s` is short for `{at_least: 50 s}`."""

    shorthand = "at_least"

    prices: int | None = Field(None, ge=1, le=10_000, description="This many times the price.")
    at_least_us: Span = Field(0, description="And no less than this.")

    def of(self, price_us: int | None) -> int:
        length_us = max(self.at_least_us, (self.prices or 0) * (price_us or 0))
        if not SECOND <= length_us <= 72 * HOUR:
            raise ValueError(
                f"a trial of {duration(length_us)} is outside the possible 1 s to 72 h"
            )
        return length_us


class Condition(Section):
    """Where a trial takes place, and how likely its rewards are."""

    probability: Probability = Field(1, description="That a reward is given once it is earned.")
    lever: Side | None = Field(None, description="By default, the protocol's.")
    cue: Annotated[Literal["steady", "flash", "off"] | None, AnyCase] = Field(
        None, description="The light above the lever: by default steady if certain, else flash."
    )

    @property
    def light(self) -> Light:
        if self.cue is None:
            return "on" if self.probability == 1 else "flash"
        return "on" if self.cue == "steady" else self.cue


class TestCondition(Condition):
    """One copy of the sweeps."""

    shift_prices: bool = Field(
        True, description="Multiply the prices by the probability: a shift of log10(p)."
    )

"""How the trials of a protocol file become plain numbers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from chamber.config.fields import AnyCase, Duration, Span, problem, problems, reported_at
from chamber.config.limits import Ceiling
from chamber.events import Lever
from chamber.protocol.file import MIN_LEAD_US, TaskFile
from chamber.protocol.trials.plan import NOTHING, Interval, Trial
from chamber.protocol.trials.sections import (
    Condition,
    IntervalSection,
    ScheduleSection,
    TestCondition,
    TrialLength,
)
from chamber.protocol.trials.sweeps import Point, Sweep, checked_price
from chamber.units import duration

MAX_TRIALS = 5_000

Price = Annotated[Duration, AfterValidator(checked_price)]


class OneLever(TaskFile):
    """A task made of trials on one lever at a time."""

    lever: Annotated[Literal["left", "right", "other"], AnyCase] = Field(
        "left",
        description="Of any trial that names none. `other`: the one that no condition names.",
    )
    schedule: ScheduleSection
    blackout_us: Span = Field(
        0,
        description="After each reward or omission, the lever goes in and the trial clock stops "
        "for this long. Without one the lever stays out, and nothing counts during a reward.",
    )

    @property
    def conditions(self) -> list[Condition]:
        raise NotImplementedError

    @property
    def usual_lever(self) -> Lever:
        if self.lever != "other":
            return self.lever
        named = {condition.lever for condition in self.conditions} - {None}
        if len(named) != 1:
            raise problem("`other` needs conditions that name one lever, and only one", "lever")
        return "right" if "left" in named else "left"

    def trial(
        self, kind: str, point: Point, condition: Condition, length: TrialLength, ceiling: Ceiling
    ) -> Trial:
        if (self.schedule.kind == "hold") != bool(point.price_us):
            raise problem("every trial needs a price on `hold`, and none on any other", "schedule")
        unrewarded = self.schedule.kind == "extinction" and not (self.train or self.feeder_us)
        with reported_at("trial_length"):
            duration_us = length.of(point.price_us)
        hz, swept = point.frequency_hz, point.train_values
        return Trial(
            kind=kind,
            lever=condition.lever or self.usual_lever,
            schedule=self.schedule.resolve(),
            price_us=point.price_us,
            reward=NOTHING if unrewarded else self.reward(hz, ceiling, **swept),
            probability=condition.probability,
            cue=condition.light,
            duration_us=duration_us,
            blackout_us=self.blackout_us,
            interval=None,
        )


def check_timing(trials: list[Trial]) -> None:
    found = dict[tuple[str | int, ...], str]()
    for trial in trials:
        reward_us = trial.reward.occupies_us
        nominal_us = getattr(trial.reward, "duration_us", reward_us)
        if 0 < trial.blackout_us < max(nominal_us, MIN_LEAD_US):
            found["blackout",] = (
                f"a blackout of {duration(trial.blackout_us)} is too short: it must last as long "
                f"as the reward ({duration(nominal_us)}), and at least {duration(MIN_LEAD_US)}"
            )
        if not (interval := trial.interval) or not interval.prime:
            continue
        starts_us, prime_us = interval.primes_at_us, interval.prime.duration_us
        if starts_us[-1] + prime_us > interval.duration_us:
            found["iti", "prime", "before_end"] = (
                f"priming with trains of {duration(prime_us)} would run past the interval's end"
            )
        if len(starts_us) > 1 and starts_us[1] - starts_us[0] < max(
            interval.prime.occupies_us, MIN_LEAD_US
        ):
            found["iti", "prime", "every"] = (
                f"primes must be a train's length ({duration(interval.prime.occupies_us)}) apart, "
                f"and at least {duration(MIN_LEAD_US)}"
            )
        if not trial.blackout_us and starts_us[0] < reward_us:
            found["iti", "prime", "before_end"] = (
                "the prime could fall in the last reward of the trial before"
            )
    if found:
        raise problems([(cause, path) for path, cause in found.items()])


class TrialsFile(OneLever):
    """A task with an interval before each trial."""

    trial_length: TrialLength
    iti: IntervalSection

    def timed(self, kind: str, point: Point, condition: Condition, ceiling: Ceiling) -> Trial:
        if self.schedule.give_up_us:
            raise problem("only a free-operant session can be given up", "schedule", "give_up")
        trial, prime = self.trial(kind, point, condition, self.trial_length, ceiling), None
        if self.iti.prime:
            with reported_at("iti", "prime"):
                if not self.train:
                    raise ValueError("priming needs a train")
                train = self.train.model_copy(update=point.train_values)
                prime = train.at(self.iti.prime.frequency_hz or point.frequency_hz, ceiling)
            prime = prime.with_strength(self.iti.prime.strength or prime.strength)
        iti = self.iti
        own_current = bool(iti.prime and (iti.prime.strength or point.current_ua or point.power_mw))
        interval = Interval(iti.duration_us, iti.house_light, prime, iti.primes_at_us, own_current)
        return replace(trial, interval=interval)

    def swept(self, kind: str, sweeps: list[Sweep], ceiling: Ceiling) -> Iterator[Trial]:
        points = [(sweep, point) for sweep in sweeps for point in sweep.resolve(ceiling)]
        if len(points) * len(self.conditions) > MAX_TRIALS:
            raise problem(f"the sweeps make more than {MAX_TRIALS} trials")
        if kind == "test" and any(sweep.pulse or sweep.duration for sweep in sweeps):
            cause = "a mountain has one pulse and one duration: sweep these in `task: series`"
            raise problem(cause, "test", "sweeps")
        for condition in self.conditions:
            shifts = isinstance(condition, TestCondition) and condition.shift_prices
            for sweep, point in points:
                if shifts and point.price_us:
                    with reported_at("test", "conditions"):
                        shifted_us = checked_price(point.price_us * condition.probability)
                    point = point._replace(price_us=shifted_us)
                trial = self.timed(kind, point, condition, ceiling)
                own_us = trial.blackout_us if sweep.blackout_us is None else sweep.blackout_us
                yield replace(trial, sweep=sweep.name, blackout_us=own_us)

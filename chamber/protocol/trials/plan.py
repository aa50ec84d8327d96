"""Trials as plain numbers, and how long they take."""

from dataclasses import dataclass
from math import exp, inf
from typing import Literal

from chamber.events import Lever, Light
from chamber.protocol.plan import Plan
from chamber.protocol.rewards import Feed, Reward, strongest_first
from chamber.stimulation import Train
from chamber.units import SECOND

ScheduleKind = Literal[
    "hold",
    "fixed-ratio",
    "variable-ratio",
    "progressive-ratio",
    "fixed-interval",
    "variable-interval",
    "extinction",
]


NOTHING = Feed(1000)
"""Stands for the reward of a trial in extinction, which is never delivered."""


@dataclass(frozen=True)
class Schedule:
    kind: ScheduleKind = "hold"
    presses: int | None = None
    """The ratio, its mean, or its first value."""
    step: int | None = None
    """What each reward adds to a progressive ratio. Without it, the ratio grows exponentially."""
    interval_us: int | None = None
    give_up_us: int | None = None
    """The trial ends when this long has passed without a reward."""

    def ratio(self, earned: int) -> int:
        """The presses that a progressive ratio asks for, after so many rewards."""
        if self.step:
            return (self.presses or 1) + earned * self.step
        return round(5 * exp(0.2 * min(earned + 1, 90)) - 5)


@dataclass(frozen=True)
class Interval:
    """What comes before a trial."""

    duration_us: int
    house_light: Light
    prime: Train | None = None
    primes_at_us: tuple[int, ...] = ()
    """From the start of the interval."""
    prime_has_own_current: bool = False


@dataclass(frozen=True)
class Trial:
    kind: str
    lever: Lever
    schedule: Schedule
    price_us: int | None
    reward: Reward
    probability: float
    cue: Light
    duration_us: int
    blackout_us: int
    """Zero: the lever stays out, and the trial clock runs on."""
    interval: Interval | None
    sweep: str | None = None
    """`radial`, or the values that its sweep varies, joined by `+`."""

    @property
    def swept(self) -> list[str]:
        return (self.sweep or "").split("+")

    @property
    def sweeps_strength(self) -> bool:
        """If so, its train keeps its current or power when the operator raises the session's."""
        return isinstance(self.reward, Train) and self.reward.stimulus.name in self.swept

    @property
    def least_work_us(self) -> int:
        fixed = self.schedule.kind == "fixed-interval"
        return self.price_us or (fixed and self.schedule.interval_us) or 0

    @property
    def least_cycle_us(self) -> int:
        return self.least_work_us + max(self.blackout_us, self.reward.occupies_us)

    @property
    def most_rewards(self) -> float:
        """Presses are taken to cost no time."""
        if self.schedule.kind == "extinction":
            return 0
        if self.blackout_us:
            return self.duration_us // self.least_work_us if self.least_work_us else inf
        return (self.duration_us + self.reward.occupies_us - 1) // self.least_cycle_us

    @property
    def rewards_offered(self) -> float:
        """To a rat that presses once a second. A progressive ratio is sure to offer only one."""
        schedule = self.schedule
        if schedule.kind in ("extinction", "progressive-ratio"):
            return schedule.kind != "extinction"
        work_us = self.price_us or max(schedule.interval_us or 0, (schedule.presses or 1) * SECOND)
        cycle_us = work_us if self.blackout_us else max(work_us, self.least_cycle_us)
        return self.probability * self.duration_us / cycle_us

    def length_us(self, share_earned: float) -> float:
        """In real time, with the interval before it."""
        blackouts = share_earned * self.most_rewards if share_earned and self.blackout_us else 0
        interval_us = self.interval.duration_us if self.interval else 0
        return interval_us + self.duration_us + blackouts * self.blackout_us

    @property
    def reward_amount(self) -> float:
        return self.reward.amount if isinstance(self.reward, Train) and self.most_rewards else 0

    @property
    def primes_amount(self) -> float:
        if not self.interval or not self.interval.prime:
            return 0
        return len(self.interval.primes_at_us) * self.interval.prime.amount


class TrialPlan(Plan):
    @property
    def cycle(self) -> tuple[Trial, ...]:
        """The trials of one survey or series."""
        raise NotImplementedError

    @property
    def cycles(self) -> float:
        """How many of those a session may have."""
        raise NotImplementedError

    @property
    def rewards(self) -> list[Reward]:
        primes = [t.interval.prime for t in self.cycle if t.interval and t.interval.prime]
        earned = (t.reward for t in self.cycle if t.schedule.kind != "extinction")
        return strongest_first(earned) + strongest_first(primes)

    @property
    def needed_channels(self) -> set[str]:
        needed = super().needed_channels
        for trial in self.cycle:
            needed |= {f"lever_{trial.lever}", f"extend_{trial.lever}"}
            if trial.cue != "off":
                needed.add(f"cue_{trial.lever}")
            if trial.interval and trial.interval.house_light != "off":
                needed.add("house")
        return needed

    @property
    def default_rat(self) -> str:
        return "mountain" if self.has_holds else "pressing"

    @property
    def has_trials(self) -> bool:
        return self.cycle[0].interval is not None

    @property
    def has_holds(self) -> bool:
        return self.cycle[0].schedule.kind == "hold"

    def has_own_current(self, train: Train) -> bool:
        if any(trial.sweeps_strength and trial.reward == train for trial in self.cycle):
            return True
        intervals = (trial.interval for trial in self.cycle if trial.interval)
        own = any(each.prime == train and each.prime_has_own_current for each in intervals)
        return own and all(trial.reward != train for trial in self.cycle)

    def cycle_length_us(self) -> tuple[float, float]:
        """With no reward earned, and with every one."""
        return sum(t.length_us(0) for t in self.cycle), sum(t.length_us(1) for t in self.cycle)

    def length_us(self) -> tuple[float, float]:
        idle_us, busy_us = (self.cycles * time_us for time_us in self.cycle_length_us())
        return min(idle_us, self.cycle[0].schedule.give_up_us or inf), busy_us

    def longest_us(self, most_rewards: float) -> float:
        idle_us, busy_us = (self.cycles * time_us for time_us in self.cycle_length_us())
        blackout_us = max(trial.blackout_us for trial in self.cycle)
        if blackout_us and all(trial.probability == 1 for trial in self.cycle):
            return min(busy_us, idle_us + most_rewards * blackout_us)
        return busy_us

    def most_amount(self, limit_us: float) -> float:
        trials, cycles = self.cycle, self.cycles
        per_cycle = sum(
            t.primes_amount + (t.reward_amount and t.most_rewards * t.reward_amount) for t in trials
        )
        if not per_cycle:
            return 0
        rates = [t.primes_amount / t.interval.duration_us for t in trials if t.interval]
        rates += [t.reward_amount / t.least_cycle_us for t in trials]
        begun = max(t.reward_amount + t.primes_amount for t in trials)
        if limit_us < inf:
            cycles = min(cycles, limit_us // self.cycle_length_us()[0] + 1)
        return min(per_cycle * cycles, limit_us * max(rates) + begun)

    def quickest_trains(self) -> list[tuple[Train, int, bool]]:
        return [
            (trial.reward, trial.least_cycle_us, not self.has_holds)
            for trial in self.cycle
            if isinstance(trial.reward, Train) and trial.most_rewards
        ]

"""Concurrent variable intervals (Gallistel et al. 2001): the file, its plan, and the task."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from chamber.config.fields import AnyCase, Duration, Section, Span, problem
from chamber.config.limits import Ceiling
from chamber.events import LEVER_INPUTS, LEVERS
from chamber.protocol.file import MIN_LEAD_US, TaskFile
from chamber.protocol.plan import Plan, Table, Task, time_range
from chamber.protocol.rewards import Reward, delivery, reward_words
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.stimulation import Train
from chamber.tasks.actions import Actions, Mark, after, down, lever_in, lever_out, mark
from chamber.tasks.box import Box
from chamber.units import SECOND, duration


@dataclass(frozen=True)
class Rates:
    """Mean intervals of the left and right levers, from a time on the schedule clock."""

    from_us: int
    vi_us: tuple[int, int]
    phase: int = 1


@dataclass(frozen=True)
class Concurrent(Plan):
    reward: Reward
    duration_us: int
    rates: tuple[Rates, ...]
    task: Literal["concurrent-vi"] = "concurrent-vi"

    @property
    def rewards(self) -> list[Reward]:
        return [self.reward]

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        return _ConcurrentTask(self)

    @property
    def needed_channels(self) -> set[str]:
        return super().needed_channels | {*LEVER_INPUTS, "extend_left", "extend_right"}

    @property
    def default_rat(self) -> str:
        return "matching"

    @property
    def _most_rewards(self) -> int:
        """Every toss of both coins arms its lever."""
        return 2 * (self.duration_us // SECOND)

    def length_us(self) -> tuple[float, float]:
        per_us = max(sum(1 / vi_us for vi_us in rates.vi_us) for rates in self.rates)
        return self.duration_us, self.duration_us * (1 + per_us * self.reward.occupies_us)

    def longest_us(self, most_rewards: float) -> float:
        return self.duration_us + min(most_rewards, self._most_rewards) * self.reward.occupies_us

    def most_amount(self, limit_us: float) -> float:
        by_count = sum(self._most_rewards * train.amount for train in self.trains)
        return min(by_count, super().most_amount(limit_us))

    @property
    def expects_steady_work(self) -> bool:
        return bool(self.trains)

    def quickest_trains(self) -> list[tuple[Train, int, bool]]:
        """At the programmed rates, which only luck can beat."""
        wait_us = min(1 / sum(1 / vi_us for vi_us in rates.vi_us) for rates in self.rates)
        return [(train, round(wait_us) + train.occupies_us, False) for train in self.trains]

    def continued(self, progress: StudyProgress, surveys: int | None) -> tuple[Self, StudyProgress]:
        return self, replace(progress, last_vi_us=self.rates[-1].vi_us)

    def shortened(self, share: float) -> Self:
        duration_us = round(self.duration_us * share)
        rates = tuple(rates for rates in self.rates if rates.from_us < duration_us)
        return replace(self, duration_us=duration_us, rates=rates or self.rates[:1])

    def resumed(self, done: PartDone) -> Self | None:
        past_us = (
            max(0, done.running_us - done.rewards * self.reward.occupies_us) // SECOND * SECOND
        )
        in_force = max(rates.from_us for rates in self.rates if rates.from_us <= past_us)
        rest = tuple(
            replace(rates, from_us=max(0, rates.from_us - past_us))
            for rates in self.rates
            if rates.from_us >= in_force
        )
        left_us = self.duration_us - past_us
        return replace(self, duration_us=left_us, rates=rest) if left_us >= SECOND else None

    def joined(self, later: Plan) -> Self | None:
        """From one concurrent schedule to another, nothing changes but the rates."""
        if not isinstance(later, Concurrent) or later.reward != self.reward:
            return None
        moved = tuple(replace(r, from_us=r.from_us + self.duration_us) for r in later.rates)
        duration_us = self.duration_us + later.duration_us
        return replace(self, duration_us=duration_us, rates=self.rates + moved)


def _schedule_rows(rates: Rates) -> list[Mark]:
    return [
        mark("schedule", lever, vi_s=vi_us / SECOND, phase=rates.phase)
        for lever, vi_us in zip(LEVERS, rates.vi_us, strict=True)
    ]


class _ConcurrentTask(Task):
    """All of its own times are on the schedule clock, which runs only while the board watches."""

    def __init__(self, plan: Concurrent) -> None:
        self._plan = plan
        self._changes_us = [rates.from_us for rates in plan.rates]
        self._clock_us = 0
        self._armed_us: list[int] = []

    def _rates_at(self, clock_us: int) -> Rates:
        return self._plan.rates[bisect_right(self._changes_us, clock_us) - 1]

    def _toss(self, box: Box, lever: int) -> int:
        """When the coin, tossed once a second from now, will next arm this lever."""
        toss_us, coin = self._clock_us + SECOND, f"coin {LEVERS[lever]}"
        while toss_us <= self._plan.duration_us:
            if box.random(coin) < SECOND / self._rates_at(toss_us).vi_us[lever]:
                break
            toss_us += SECOND
        return toss_us

    def _rows_to_come(self) -> list[tuple[int, Mark]]:
        changes = [
            (rates.from_us, row) for rates in self._plan.rates[1:] for row in _schedule_rows(rates)
        ]
        armings = zip(
            self._armed_us, (mark("reward_armed", lever) for lever in LEVERS), strict=True
        )
        return [
            (at - self._clock_us, row) for at, row in (*changes, *armings) if at > self._clock_us
        ]

    async def run(self, box: Box) -> None:
        plan, start_us = self._plan, box.soon_us
        self._armed_us = self._armed_us or [self._toss(box, lever) for lever in (0, 1)]
        opening: Actions = (
            *_schedule_rows(self._rates_at(self._clock_us)),
            *map(lever_out, LEVERS),
        )
        while True:
            rewards = [
                down(lever, max(0, armed_us - self._clock_us)).then(
                    mark("reward", lever), delivery(plan.reward)
                )
                for lever, armed_us in zip(LEVERS, self._armed_us, strict=True)
            ]
            watch = box.watch(
                *rewards,
                after(plan.duration_us - self._clock_us).then(*map(lever_in, LEVERS)),
                start_us=start_us,
                opening=opening,
                notes=self._rows_to_come(),
            )
            try:
                outcome = await watch
            finally:
                self._clock_us += watch.elapsed_us
            if outcome.rule not in (0, 1):
                return
            self._armed_us[outcome.rule] = self._toss(box, outcome.rule)
            start_us, opening = outcome.time_us + plan.reward.occupies_us, ()


def _at_least_one_toss(vi_us: int) -> int:
    if vi_us < SECOND:
        raise ValueError(f"{duration(vi_us)} is below 1 s, the time between tosses of the coin")
    return vi_us


Mean = Annotated[Duration, AfterValidator(_at_least_one_toss)]


class MeanIntervals(Section):
    """The mean intervals of the two levers."""

    left_us: Mean = Field(description="The left lever's.")
    right_us: Mean = Field(description="The right lever's.")

    @property
    def both(self) -> tuple[int, int]:
        return self.left_us, self.right_us


class RateChange(Section):
    """An unsignalled change of rates, at a time drawn uniformly from the schedule clock."""

    earliest_us: Span = Field(description="The start of the window.")
    latest_us: Duration = Field(description="Its end.")
    left_us: Mean | None = Field(None, description="The left lever's mean interval afterwards.")
    right_us: Mean | None = Field(None, description="The right's. With neither, nothing changes.")


class ConcurrentProtocol(TaskFile):
    """Both levers stay out, each armed by a coin that is tossed once a second."""

    task: Annotated[Literal["concurrent-vi"], AnyCase]
    duration_us: Duration = Field(description="On the schedule clock, which stops in rewards.")
    vi: MeanIntervals | None = None
    vi_choices: list[MeanIntervals] | None = Field(
        None,
        min_length=2,
        max_length=100,
        description="In place of vi: each session and each change draws a new pair.",
    )
    change: RateChange | None = None

    @property
    def _changes(self) -> bool:
        return bool(
            self.change and (self.vi_choices or self.change.left_us or self.change.right_us)
        )

    def _check(self, reward: Reward) -> None:
        change = self.change
        if bool(self.vi) == bool(self.vi_choices):
            raise problem("give either vi or vi_choices")
        if self.vi_choices and len({pair.both for pair in self.vi_choices}) < 2:
            raise problem("the pairs must not all be the same", "vi_choices")
        if self.vi_choices and change and (change.left_us or change.right_us):
            raise problem("with vi_choices, the rates after the change are drawn too", "change")
        if (
            change
            and self._changes
            and not change.earliest_us <= change.latest_us <= self.duration_us
        ):
            raise problem("the window must run forwards, and within the session", "change")
        if reward.occupies_us < MIN_LEAD_US:
            where = "feeder" if self.feeder_us else "train"
            raise problem(f"a reward must last at least {duration(MIN_LEAD_US)} here", where)

    def resolve(self, ceiling: Ceiling) -> Concurrent:
        return self.for_session(ceiling, StudyProgress(), Random(0))

    def _other_than(self, last: tuple[int, int] | None, random: Random) -> tuple[int, int]:
        others = [pair.both for pair in self.vi_choices or () if pair.both != last]
        return others[int(random.random() * len(others))]

    def for_session(self, ceiling: Ceiling, progress: StudyProgress, random: Random) -> Concurrent:
        reward, change = self.reward(None, ceiling), self.change
        self._check(reward)
        first = self.vi.both if self.vi else self._other_than(progress.last_vi_us, random)
        rates = [Rates(0, first, progress.phase)]
        if change and self._changes:
            at_us = change.earliest_us + int(
                random.random() * (change.latest_us - change.earliest_us)
            )
            given = change.left_us or first[0], change.right_us or first[1]
            after = self._other_than(first, random) if self.vi_choices else given
            rates.append(replace(rates[0], from_us=max(1, at_us), vi_us=after))
        return Concurrent(reward, self.duration_us, tuple(rates))

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        def pair(vi_us: tuple[int, int]) -> str:
            return f"left VI {duration(vi_us[0])}, right VI {duration(vi_us[1])}"

        plan = self.resolve(ceiling)
        yield f"Reward: {reward_words(plan.reward)}"
        drawn = "; ".join(pair(choice.both) for choice in self.vi_choices or ())
        yield f"Rates, drawn from: {drawn}" if drawn else f"Rates: {pair(plan.rates[0].vi_us)}"
        if self.change and len(plan.rates) > 1:
            window = time_range(self.change.earliest_us, self.change.latest_us)
            later = "another pair" if drawn else pair(plan.rates[1].vi_us)
            yield f"Change: from {window}, to {later}"

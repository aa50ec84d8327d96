"""A repeating series of trials: the file, its plan, and the task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Literal, Self

from pydantic import Field

from chamber.config.fields import AnyCase, Duration, problem, reported_at
from chamber.config.limits import Ceiling
from chamber.protocol.file import Stop
from chamber.protocol.plan import Table, Task, time_range
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.protocol.trials.file import OneLever, Price, TrialsFile, check_timing
from chamber.protocol.trials.parts import InjectionBreak, Parts, PartsSection
from chamber.protocol.trials.plan import Trial, TrialPlan
from chamber.protocol.trials.run import TrialRunner, time_to_stop
from chamber.protocol.trials.sections import Condition, TrialLength
from chamber.protocol.trials.sweeps import Point, Sweep
from chamber.protocol.trials.table import describe_trials
from chamber.tasks.box import Box
from chamber.units import SECOND


@dataclass(frozen=True)
class Series(TrialPlan):
    """A free-operant session is stored as a series of one trial, with no interval."""

    trials: tuple[Trial, ...]
    repeats: int | None
    task: Literal["series"] = "series"
    done: int = 0
    """In an interrupted session that this goes on from: its trials, or the one trial's rewards."""
    parts: Parts | None = None

    @property
    def cycle(self) -> tuple[Trial, ...]:
        return self.trials

    @property
    def cycles(self) -> float:
        return self.repeats or inf

    @property
    def has_tests(self) -> bool:
        return bool(self.parts and self.cycles > self.parts.baseline)

    @property
    def injects(self) -> bool:
        return bool(self.parts and self.has_tests and not self.parts.was_injected)

    @property
    def asks_operator(self) -> bool:
        return self.injects

    @property
    def rewards_offered(self) -> tuple[float, ...]:
        first = self.done % len(self.trials)
        trials = self.trials[first:] + self.trials[:first]
        return tuple(trial.rewards_offered for trial in trials if self.has_trials)

    @property
    def expects_steady_work(self) -> bool:
        return bool(self.trains) and not self.has_trials

    def length_us(self) -> tuple[float, float]:
        delay_us = self.parts.delay_us if self.parts and self.has_tests else 0
        idle_us, busy_us = super().length_us()
        return idle_us + delay_us, busy_us + delay_us

    def longest_us(self, most_rewards: float) -> float:
        return inf if self.injects else super().longest_us(most_rewards)

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        if self.has_trials:
            return _SeriesTask(self, progress.phase, until_us)
        return _FreeOperantTask(self.trials[0], progress.phase, self.done)

    def resumed(self, done: PartDone) -> Self | None:
        if self.has_trials:
            remains = done.trials < len(self.trials) * self.cycles
            parts = self.parts and self.parts.resumed(done.since_injection_us)
            return replace(self, done=done.trials, parts=parts) if remains else None
        trial = self.trials[0]
        left_us = trial.duration_us - max(0, done.running_us - done.earned * trial.blackout_us)
        rest = replace(self, trials=(replace(trial, duration_us=left_us),), done=done.earned)
        return rest if left_us >= SECOND else None

    def begun_late(self, late_us: int) -> Self:
        if self.parts and self.parts.was_injected:
            return replace(self, parts=self.parts.resumed(late_us))
        return self

    def shortened(self, share: float) -> Self:
        if self.has_trials:
            return self
        duration_us = max(SECOND, round(self.trials[0].duration_us * share))
        return replace(self, trials=(replace(self.trials[0], duration_us=duration_us),))


class _SeriesTask(Task):
    def __init__(self, plan: Series, phase: int, until_us: int | None) -> None:
        self._plan, self._phase, self._until_us = plan, phase, until_us
        self._done = plan.done
        self._break = InjectionBreak(plan.parts) if plan.parts and plan.has_tests else None

    async def run(self, box: Box) -> None:
        plan, trials, last = self._plan, TrialRunner(box), False
        while not (last or box.finishing):
            series, place = divmod(self._done, len(plan.trials))
            if self._break and self._done == self._break.after_series * len(plan.trials):
                await self._break.run(box)
                self._break = None
                continue
            last = self._done + 1 == len(plan.trials) * plan.cycles
            last |= time_to_stop(box, self._until_us)
            breaks = self._break and self._done + 1 == self._break.after_series * len(plan.trials)
            part = plan.parts.of_series(series + 1) if plan.parts else None
            labels = {"phase": self._phase, "series": series + 1, "part": part}
            await trials.run(plan.trials[place], last or bool(breaks), **labels)
            self._done += 1


class _FreeOperantTask(Task):
    """One long trial. After a fault it goes on for the time that is left on its clock."""

    def __init__(self, trial: Trial, phase: int, earned: int) -> None:
        self._trial, self._phase = trial, phase
        self._earned, self._clock_us = earned, 0

    async def run(self, box: Box) -> None:
        trials, earned_before = TrialRunner(box, self._earned), box.earned
        left_us = max(SECOND, self._trial.duration_us - self._clock_us)
        try:
            await trials.run(replace(self._trial, duration_us=left_us), True, phase=self._phase)
        finally:
            self._clock_us += trials.clock_us
            self._earned += box.earned - earned_before


class SeriesStop(Stop):
    """When a session ends."""

    series: int | None = Field(None, ge=1, description="Or once it has run this many.")


class SeriesProtocol(TrialsFile):
    """The same trials in the same order, over and over."""

    task: Annotated[Literal["series"], AnyCase]
    series: Sweep
    condition: Condition = Field(default_factory=Condition)
    parts: PartsSection | None = None
    stop: SeriesStop = Field(default_factory=SeriesStop)

    @property
    def conditions(self) -> list[Condition]:
        return [self.condition]

    def resolve(self, ceiling: Ceiling) -> Series:
        trials = tuple(self.swept("series", [self.series], ceiling))
        check_timing([*trials])
        if not (parts := self.parts):
            return Series(trials, self.stop.series)
        if self.stop.series:
            raise problem("`parts` already says how many series there are", "stop", "series")
        return Series(trials, parts.baseline + parts.test, parts=parts.resolve())

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        plan = self.resolve(ceiling)
        yield from describe_trials(plan.trials)
        if len(plan.trials) > 1:
            yield f"A series: {len(plan.trials)} trials, {time_range(*plan.cycle_length_us())}"
        if self.parts:
            yield self.parts.words


class FreeOperantProtocol(OneLever):
    """One schedule for the whole session."""

    task: Annotated[Literal["free-operant"], AnyCase]
    duration_us: Duration = Field(description="The session's length, blackouts left out.")
    price_us: Price | None = Field(None, description="For the `hold` schedule.")
    condition: Condition = Field(default_factory=Condition)

    @property
    def conditions(self) -> list[Condition]:
        return [self.condition]

    def resolve(self, ceiling: Ceiling) -> Series:
        length = TrialLength.model_construct(at_least_us=self.duration_us)
        with reported_at("duration"):
            length.of(None)
        trial = self.trial("free", Point(self.price_us, None), self.condition, length, ceiling)
        check_timing([trial])
        return Series((trial,), repeats=1)

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        return describe_trials(self.resolve(ceiling).trials)

"""Randomized triads (Breton 2013, section 2.2.2): the file, its plan, and the task."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from math import inf
from typing import Annotated, Literal, Self

from pydantic import Field

from chamber.config.fields import AnyCase, Section
from chamber.config.limits import Ceiling, SafeFrequency
from chamber.protocol.file import Stop
from chamber.protocol.plan import Table, Task, time_range
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.protocol.trials.file import Price, TrialsFile, check_timing
from chamber.protocol.trials.plan import Trial, TrialPlan
from chamber.protocol.trials.run import TrialRunner, time_to_stop
from chamber.protocol.trials.sections import Condition, TestCondition
from chamber.protocol.trials.sweeps import Point, Sweep
from chamber.protocol.trials.table import describe_trials
from chamber.tasks.box import Box


@dataclass(frozen=True)
class Triads(TrialPlan):
    leading: Trial
    tests: tuple[Trial, ...]
    """One survey."""
    trailing: Trial
    surveys: int | None
    """How many a session may finish."""
    task: Literal["triads"] = "triads"

    @cached_property
    def cycle(self) -> tuple[Trial, ...]:
        return tuple(trial for test in self.tests for trial in (self.leading, test, self.trailing))

    @property
    def cycles(self) -> float:
        return self.surveys or inf

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        return _TriadTask(self, progress, until_us)

    def _digest(self) -> str:
        points = [
            (
                t.lever,
                t.price_us,
                t.probability,
                t.cue,
                t.duration_us,
                t.blackout_us,
                *astuple(t.reward)[:4],
                *filter(None, astuple(t.reward)[4:]),  # so that stored digests stay the same
            )
            for t in self.tests
        ]
        return hashlib.sha256(repr(points).encode()).hexdigest()[:16]

    def continued(self, progress: StudyProgress, surveys: int | None) -> tuple[Self, StudyProgress]:
        """Another list of tests begins a new survey."""
        if progress.trial_list != (digest := self._digest()):
            begun = len(progress.owed) < progress.survey_size
            progress = replace(
                progress,
                survey=progress.survey + begun,
                owed=tuple(range(len(self.tests))),
                survey_size=len(self.tests),
                trial_list=digest,
            )
        if not surveys:
            return self, progress
        left = surveys - progress.surveys
        return replace(self, surveys=min(left, self.surveys or left)), progress

    def resumed(self, done: PartDone) -> Self | None:
        if not self.surveys or not done.surveys:
            return self
        return replace(self, surveys=left) if (left := self.surveys - done.surveys) > 0 else None

    def after_trial(self, progress: StudyProgress, values: Mapping[str, str]) -> StudyProgress:
        return progress.after_test(int(values["point"]) - 1) if "point" in values else progress

    def ends_phase(self, progress: StudyProgress, surveys: int | None) -> bool:
        return progress.surveys + self.cycles == surveys

    def remaining_us(
        self, progress: StudyProgress, surveys_done: int, share: float
    ) -> float | None:
        if not self.surveys:
            return None
        left = self.surveys - surveys_done
        tests = [*(self.tests[n] for n in progress.owed), *self.tests * (left - 1)] if left else []
        brackets_us = self.leading.length_us(share) + self.trailing.length_us(share)
        return sum(brackets_us + test.length_us(share) for test in tests)


class _TriadTask(Task):
    def __init__(self, plan: Triads, progress: StudyProgress, until_us: int | None) -> None:
        self._plan, self._progress, self._until_us = plan, progress, until_us
        self._last_survey = progress.survey + plan.cycles - 1
        self._drawn: int | None = None

    async def run(self, box: Box) -> None:
        plan, trials = self._plan, TrialRunner(box)
        last = self._progress.survey > self._last_survey
        while not (last or box.finishing):
            phase, survey, owed = self._progress.phase, self._progress.survey, self._progress.owed
            if self._drawn is None:
                self._drawn = owed[int(box.random("survey") * len(owed))]
            test = self._drawn
            await trials.run(plan.leading)
            await trials.run(plan.tests[test], phase=phase, survey=survey, point=test + 1)
            self._progress, self._drawn = self._progress.after_test(test), None
            last = self._progress.survey > self._last_survey or time_to_stop(box, self._until_us)
            await trials.run(plan.trailing, last)


class Bracket(Condition):
    """A leading or a trailing trial."""

    frequency_hz: SafeFrequency | None = Field(None, description="Of its rewards.")
    price_us: Price | None = Field(None, description="Of its rewards.")


class Tests(Section):
    """The test trials. A survey is every point of every sweep, in every condition."""

    sweeps: list[Sweep] = Field(min_length=1, max_length=100)
    conditions: list[TestCondition] = Field(
        default_factory=lambda: [TestCondition()], min_length=1, max_length=20
    )


class TriadStop(Stop):
    """When a session ends."""

    surveys: int | None = Field(None, ge=1, description="Or once it has finished this many.")


class TriadsProtocol(TrialsFile):
    """Leading, test and trailing trials, with the tests drawn without replacement."""

    task: Annotated[Literal["triads"], AnyCase]
    leading: Bracket
    test: Tests
    trailing: Bracket
    stop: TriadStop = Field(default_factory=TriadStop)

    has_surveys = True

    @property
    def conditions(self) -> list[Condition]:
        return [*self.test.conditions]

    def resolve(self, ceiling: Ceiling) -> Triads:
        leading, trailing = (
            self.timed(kind, Point(bracket.price_us, bracket.frequency_hz), bracket, ceiling)
            for kind, bracket in (("leading", self.leading), ("trailing", self.trailing))
        )
        tests = tuple(self.swept("test", self.test.sweeps, ceiling))
        check_timing([leading, *tests, trailing])
        return Triads(leading, tests, trailing, self.stop.surveys)

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        plan = self.resolve(ceiling)
        count = len(plan.tests)
        yield from describe_trials([plan.leading] * count + [*plan.tests] + [plan.trailing] * count)
        yield f"A survey: {count} test trials, {time_range(*plan.cycle_length_us())}"

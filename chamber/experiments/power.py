"""How often a study of so many rats and sessions would find a drug's effect on the mountain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from chamber.analysis.across import difference
from chamber.analysis.arrays import Floats
from chamber.experiments.draws import Design, Pilot, Variation, log10_locations
from chamber.sim.parameters import DrugEffect
from chamber.workers import Mapper

RATS_A_JOB = 300


@dataclass(frozen=True)
class Question:
    effect: DrugEffect
    variation: Variation
    between: bool
    """Whether drug and control go to different rats."""
    rats: Sequence[int]
    """In each group."""
    sessions: Sequence[int]
    """For each rat, in each of its conditions."""
    studies: int
    seed: int

    @property
    def jobs(self) -> list[tuple[int, range]]:
        """Each is a number of sessions, and some of its studies."""
        size, every = max(1, RATS_A_JOB // max(self.rats)), range(self.studies)
        return [(n, every[at : at + size]) for n in self.sessions for at in every[::size]]


@dataclass(frozen=True)
class Power:
    """The shares of studies whose 95 % interval excludes zero."""

    rats: int
    sessions: int
    log10_fhm: float
    log10_pe: float


def _significant(drug: Floats, control: Floats, between: bool) -> list[bool]:
    """Both arrays are by rat and measure."""
    others = "control " if between else ""
    return [
        difference(
            {str(rat): value for rat, value in enumerate(dosed)},
            {f"{others}{rat}": value for rat, value in enumerate(undosed)},
        ).test.excludes_zero
        for dosed, undosed in zip(drug.T.tolist(), control.T.tolist(), strict=True)
    ]


def _found(pilot: Pilot, question: Question, job: tuple[int, range]) -> Floats:
    """Count the studies that find a shift, by number of rats and measure.

    A study with fewer rats has the first rats of the largest one.
    """
    (sessions, studies), most = job, max(question.rats)
    random = np.random.default_rng([question.seed, sessions, studies.start])
    arms, dosed = [DrugEffect(), question.effect], len(pilot.probabilities)
    located = []
    for effects in [arms[:1], arms[1:]] if question.between else [arms]:
        design = Design(pilot, effects, sessions)
        shares = design.draw(len(studies) * most, question.variation, random)
        fits = design.fit(shares)
        located.append([*map(log10_locations, fits)])
    control, drug = np.concatenate(located, axis=1)[:, [0, dosed]].swapaxes(0, 1)
    counts = np.zeros((len(question.rats), 2))
    for first in range(0, len(fits), most):
        for row, rats in enumerate(question.rats):
            own = slice(first, first + rats)
            if rats > 1 or question.between:
                counts[row] += _significant(drug[own], control[own], question.between)
            elif sessions > 1:
                tests = design.tests(fits[first], shares[first], dosed)
                pinned = np.isfinite(drug[first] - control[first])
                counts[row] += pinned & [test.excludes_zero for test in tests]
    return counts


def powers(pilot: Pilot, question: Question, mapper: Mapper = map) -> Iterator[Power]:
    totals = {sessions: np.zeros((len(question.rats), 2)) for sessions in question.sessions}
    done = mapper(partial(_found, pilot, question), question.jobs)
    for counts, (sessions, _) in zip(done, question.jobs, strict=True):
        totals[sessions] += counts
    for row, rats in enumerate(question.rats):
        for sessions, counts in totals.items():
            yield Power(rats, sessions, *(counts[row] / question.studies).tolist())

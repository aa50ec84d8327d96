"""Trial tables drawn directly, which is far quicker than simulating every press.

A pilot of whole simulated sessions gives the trials of a session, the rat's mountain, and how
trials scatter about it at each height. A drawn trial is the mountain, moved for its rat, day and
drug, plus the miss of a pilot trial at about that height. So any model of rat can be drawn.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from math import log

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis.across import TTest
from chamber.analysis.arrays import Floats
from chamber.analysis.frames import arrays, groups
from chamber.analysis.mountain.cells import Cells
from chamber.analysis.mountain.forms import Solution, best_forms
from chamber.analysis.mountain.intervals import Jackknife
from chamber.analysis.mountain.surface import CEILING, FHM, PE, SHARED, Surface
from chamber.errors import InputError
from chamber.experiments.pilot import simulated_tests
from chamber.experiments.simulation import virtual_board
from chamber.hardware.board import Board
from chamber.record.header import Header
from chamber.sim.parameters import DrugEffect, ModelRat, RatFile, Shift, scatter
from chamber.sim.rat import Rat
from chamber.study.prepare import Inputs
from chamber.workers import Mapper

PILOT_RATS, PILOT_SESSIONS = 4, 8
BANDS = 12
"""Misses are kept in this many bands of height."""


def _steady(
    file: RatFile, inputs: Inputs, header: Header, rat: Rat
) -> AbstractContextManager[Board]:
    assert isinstance(rat, ModelRat)
    rat.become(file)
    return virtual_board(inputs, header, rat)


def _pilot_rat(load: Callable[[], Inputs], rat: str, file: RatFile, seed: int) -> DataFrame:
    seeds = range(seed * PILOT_SESSIONS, (seed + 1) * PILOT_SESSIONS)
    trials = simulated_tests(load(), rat, seeds, make_board=partial(_steady, file))
    first: DataFrame = trials[trials["phase"] == trials["phase"].min()]
    return first.assign(subject=str(seed))


class Pilot:
    """The first phase of a protocol, on a rat that does not vary."""

    def __init__(
        self, load: Callable[[], Inputs], rat: str, file: RatFile, seed: int, mapper: Mapper = map
    ) -> None:
        """`load` gives the protocol's inputs, in whichever process needs them."""
        seeds = range(seed * PILOT_RATS, (seed + 1) * PILOT_RATS)
        trials: DataFrame = pd.concat(mapper(partial(_pilot_rat, load, rat, file), seeds))
        if trials.empty:
            raise InputError("this protocol gives no complete test trials, so there is no mountain")
        self.probabilities: list[float] = sorted(set(trials["probability"]), reverse=True)
        self.sessions: list[DataFrame] = [own for _, own in groups(trials, "subject", "session")]
        self.subjective: bool = bool((trials["protocol"] == "subjective-price").any())
        cells = Cells([trials[trials["probability"] == p] for p in self.probabilities])
        start = cells.surface(self.subjective).fit(cells.means, cells.counts)[0]
        (found,) = best_forms(
            cells, [0], self.subjective, start, cells.means[None], np.array([cells.within])
        )
        if not found.pinned()[found.surface.places[:, FHM:]].all():
            raise InputError(
                f"{len(self.sessions)} sessions of this protocol do not pin down this rat's Fhm "
                "and Pe: aim the sweeps at it, with --subject or --set"
            )
        self.best: Floats = found.best
        heights = found.linear[0][cells.of_trial]
        order = np.argsort(heights, kind="stable")[len(heights) % BANDS :].reshape(BANDS, -1)
        misses = (cells.shares - heights)[order]
        self._misses: Floats = misses - misses.mean(axis=1, keepdims=True)
        self._edges: Floats = heights[order[1:, 0]]

    def parameters(self, copies: int) -> Floats:
        """Return the mountain's parameters, with its conditions repeated."""
        end = SHARED + 2 * len(self.probabilities)
        return np.concatenate(
            [self.best[:SHARED], *[self.best[SHARED:end]] * copies, self.best[end:]]
        )

    def scattered(self, heights: Floats, random: np.random.Generator) -> Floats:
        picks = random.integers(self._misses.shape[1], size=heights.shape)
        misses: Floats = self._misses[np.searchsorted(self._edges, heights), picks]
        return np.clip(heights + misses, 0, 1)


@dataclass(frozen=True)
class Variation:
    """Standard deviations of log10 Fhm and log10 Pe."""

    daily_sd: float
    subject_sd: float


class Design:
    """What each rat gets: this many sessions under each of these effects."""

    def __init__(self, pilot: Pilot, effects: Sequence[DrugEffect], sessions: int) -> None:
        self._pilot, self._effects, self._sessions = pilot, effects, sessions
        parts = [
            pilot.sessions[day % len(pilot.sessions)].assign(arm=day // sessions, day=day)
            for day in range(len(effects) * sessions)
        ]
        risks = pilot.probabilities
        table = pd.concat(parts).sort_values(["arm", "probability"], ascending=[True, False])
        self.trials = table.reset_index(drop=True)
        """One rat's trials, in the order in which they are drawn."""
        conditions = [own for _, own in groups(self.trials, "arm", "probability")]
        if len(conditions) < len(effects) * len(risks):
            raise InputError(f"{sessions} sessions do not reach every probability: ask for more")
        self.cells = Cells(conditions)
        self._arms = np.repeat(range(len(effects)), len(risks)).tolist()
        hz, price_s, self._day = arrays(self.trials, "frequency_hz", "price_s", "day")
        own = self._day * len(risks) + self.cells.condition[self.cells.of_trial] % len(risks)
        self._days = np.arange(own.max() + 1) // len(risks)
        self._truth = Surface(hz, price_s, own, pilot.subjective, [*self._days], [CEILING])

    def draw(self, rats: int, variation: Variation, random: np.random.Generator) -> Floats:
        """Return time allocation, by rat and trial."""
        normal, shifts = random.standard_normal, list[list[Shift]]()
        for _ in range(rats):
            own = scatter(variation.subject_sd, normal)
            dosed = [own.plus(effect.on_rat(normal)) for effect in self._effects]
            days = (shift for shift in dosed for _ in range(self._sessions))
            shifts.append([shift.plus(scatter(variation.daily_sd, normal)) for shift in days])
        usual = self._pilot.parameters(len(shifts[0]))[self._truth.copied_from]
        parameters, places = np.tile(usual, (rats, 1)), self._truth.places
        moved = np.array(shifts)[:, self._days] * [log(10), log(10), 1]
        for n, place in enumerate((FHM, PE, CEILING)):
            parameters[:, places[:, place]] = usual[places[:, place]] + moved[..., n]
        return self._pilot.scattered(self._truth.values(parameters), random)

    def fit(self, shares: Floats) -> list[Solution]:
        """Fit each rat as `analyze mountain --by drug` does, but start from the pilot's fit."""
        cells, pilot = self.cells, self._pilot
        means = np.array([np.bincount(cells.of_trial, own) for own in shares]) / cells.counts
        within = ((shares - means[:, cells.of_trial]) ** 2).sum(axis=1)
        start = pilot.parameters(len(self._effects))
        return best_forms(cells, self._arms, pilot.subjective, start, means, within)

    @cached_property
    def _counts(self) -> Floats:
        return self.cells.totals(self._day)

    def tests(self, found: Solution, shares: Floats, condition: int) -> list[TTest]:
        """Test one rat's shifts in ln Fhm and ln Pe, with its sessions as the sample."""
        strata = np.arange(len(self._counts)) // self._sessions
        jackknife = Jackknife(found, self._counts, self.cells.totals(self._day, shares), strata)
        return [jackknife.test(place + 2 * condition, place) for place in (FHM, PE)]


def log10_locations(found: Solution) -> Floats:
    """Return log10 Fhm and log10 Pe for each condition, with NaN for any not pinned down."""
    return np.where(found.pinned(), found.best / log(10), np.nan)[found.surface.places[:, FHM:]]

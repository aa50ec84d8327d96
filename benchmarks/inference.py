"""How often the mountain's 95 % intervals find a shift that is not there, and one that is."""

from collections.abc import Iterator
from functools import partial
from math import log, log10
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from chamber.analysis.arrays import Floats
from chamber.analysis.mountain.intervals import Jackknife
from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.study import study_mountains
from chamber.analysis.mountain.surface import FHM, PE
from chamber.cli.console import say, show
from chamber.experiments.draws import Design, Pilot, Variation
from chamber.experiments.pilot import simulated_tests
from chamber.experiments.power import Question, powers
from chamber.sim.catalogue import MODELS
from chamber.sim.parameters import DrugEffect
from chamber.study.prepare import load_inputs

STUDIES, FULL_STUDIES = 1000, 100
MOST_FALSE, LEAST_MEAN_FALSE, LEAST_POWER = 0.07, 0.03, 0.95
RATS, SUBJECT_SD = 6, 0.1
MOST_FULL_FALSE, SPREAD_RATIOS = 0.10, (0.75, 1.33)
"""A true 5 % exceeds the first in 1 % of runs of 100 studies. Their SD is good to 7 %."""


class Setting(NamedTuple):
    comparison: Literal["drug", "risk", "within", "between", "pooled"]
    """The first two are of one rat. The others are of `RATS` rats a side."""
    rat: str
    sessions: int
    daily_sd: float
    effect: DrugEffect = DrugEffect()

    @property
    def protocol(self) -> str:
        return "probability-discounting" if self.comparison == "risk" else "triads"

    @property
    def cells(self) -> tuple[object, ...]:
        effects = (f"{name} {size:+g}" for name, size in self.effect if size)
        return *self[:4], ", ".join(effects)


NO_SHIFT = (
    Setting("drug", "mountain", 8, 0),
    Setting("drug", "mountain", 8, 0.03),
    Setting("drug", "mountain", 8, 0.05),
    Setting("drug", "mountain", 4, 0.04),
    Setting("drug", "mountain", 3, 0.03),
    Setting("drug", "molecular", 4, 0.03),
    Setting("drug", "molecular", 8, 0.05),
    Setting("drug", "mountain", 6, 0.03, DrugEffect(ceiling=-0.15)),
    Setting("risk", "mountain", 8, 0.03),
    Setting("risk", "molecular", 3, 0.05),
    Setting("within", "mountain", 3, 0.05),
    Setting("between", "molecular", 4, 0.03),
    Setting("pooled", "mountain", 4, 0.03),
)
SHIFTED = tuple(
    Setting("drug", rat, 8, daily_sd, DrugEffect(log10_fhm=fhm, log10_pe=pe))
    for rat, daily_sd in (("mountain", 0.03), ("mountain", 0.05), ("molecular", 0.03))
    for fhm, pe in ((0.1, 0), (0, 0.1))
)
IN_FULL = (
    Setting("drug", "mountain", 4, 0.04),
    Setting("drug", "molecular", 4, 0.03),
    Setting("risk", "mountain", 8, 0.03),
)


def pilot_for(protocol: str, rat: str) -> Pilot:
    return Pilot(partial(load_inputs, protocol, None, None), rat, MODELS[rat](), 0)


def drawn(setting: Setting, pilot: Pilot, studies: int) -> Floats:
    """Return one rat's intervals by study and measure, in log10 units, less any true risk shift."""
    risk = setting.comparison == "risk"
    design = Design(pilot, [DrugEffect(), setting.effect][: 2 - risk], setting.sessions)
    shares = design.draw(studies, Variation(setting.daily_sd, 0), _random(setting))
    found = [
        [test.interval for test in design.tests(fit, own, 1)]
        for fit, own in zip(design.fit(shares), shares, strict=True)
    ]
    truth = pilot.best[[FHM + 2, PE + 2]] - pilot.best[[FHM, PE]] if risk else np.zeros(2)
    return np.asarray((found - truth[:, None]) / log(10))


def _random(setting: Setting) -> np.random.Generator:
    return np.random.default_rng([*repr(setting.cells).encode()])


def _pooled(setting: Setting, pilot: Pilot, studies: int) -> Iterator[list[bool]]:
    """Two groups of rats in one fit, as `--pool subject` has them."""
    one, random = Design(pilot, [DrugEffect()], setting.sessions), _random(setting)
    both = Design(pilot, [DrugEffect()] * 2, RATS * setting.sessions)
    rat = np.repeat(range(2 * RATS), len(one.trials))
    order = np.argsort(both.cells.of_trial.reshape(2 * RATS, -1), axis=1, kind="stable")
    ranks, sorter = np.argsort(order, axis=1), np.argsort(one.cells.of_trial, kind="stable")
    rats = one.draw(studies * 2 * RATS, Variation(setting.daily_sd, SUBJECT_SD), random)
    # Every session has the same cells, in an order of its own.
    shares = rats[:, sorter].reshape(studies, 2 * RATS, -1)[:, np.arange(2 * RATS)[:, None], ranks]
    shares, counts = shares.reshape(studies, -1), both.cells.totals(rat)
    for fit, own in zip(both.fit(shares), shares, strict=True):
        jackknife = Jackknife(fit, counts, both.cells.totals(rat, own), np.arange(2 * RATS) // RATS)
        yield [jackknife.test(place + 2, place).excludes_zero for place in (FHM, PE)]


def _excluding_zero(intervals: Floats) -> Floats:
    return np.asarray(((intervals[..., 0] > 0) | (intervals[..., 2] < 0)).mean(axis=0))


def shares_found(setting: Setting, pilot: Pilot, studies: int) -> Floats:
    """Return the shares of studies that find a shift in Fhm, and in Pe."""
    if setting.comparison in ("drug", "risk"):
        return _excluding_zero(drawn(setting, pilot, studies))
    if setting.comparison == "pooled":
        return np.asarray(np.mean([*_pooled(setting, pilot, studies)], axis=0))
    variation, between = Variation(setting.daily_sd, SUBJECT_SD), setting.comparison == "between"
    question = Question(setting.effect, variation, between, [RATS], [setting.sessions], studies, 1)
    (found,) = powers(pilot, question)
    return np.array([found.log10_fhm, found.log10_pe])


def in_full(setting: Setting, folder: Path, studies: int) -> Floats:
    """Like `drawn`, but simulate every press, and analyse the logs as the command does."""
    rat, risk = folder / "rat.yaml", setting.comparison == "risk"
    rat.write_text(f"model: {setting.rat}\ndaily_sd: {setting.daily_sd}\n")
    inputs, drugs = load_inputs(setting.protocol, None, None), [None, "drug"][: 2 - risk]
    found = []
    for study in range(1, studies + 1):
        seeds = range(100 * study, 100 * study + len(drugs) * setting.sessions)
        trials = simulated_tests(inputs, str(rat), seeds, drugs)
        shifted = study_mountains(trials, Options(by=["drug"])).fits[0].conditions[1]
        assert shifted.log10_fhm_shift and shifted.log10_pe_shift
        truth = log10(shifted.labels["probability"])
        found.append([shifted.log10_fhm_shift, [end - truth for end in shifted.log10_pe_shift]])
    return np.array(found)


def _both(values: Floats, form: str = ".1%") -> str:
    return " / ".join(f"{value:{form}}" for value in values)


def _verdict(met: object) -> str:
    return "met" if met else "FALLS SHORT"


def run(folder: Path) -> None:
    pilots = {key: pilot_for(*key) for key in {(s.protocol, s.rat) for s in NO_SHIFT}}
    headings = ("comparison", "rat", "sessions a side", "daily SD", "effect")
    found = {s: shares_found(s, pilots[s.protocol, s.rat], STUDIES) for s in NO_SHIFT + SHIFTED}
    show(
        (*headings, "Fhm / Pe", f"at most {MOST_FALSE:.0%}"),
        ((*s.cells, _both(found[s]), _verdict(max(found[s]) <= MOST_FALSE)) for s in NO_SHIFT),
        f"False positives in {STUDIES} studies",
    )
    mean = fmean(found[setting].mean() for setting in NO_SHIFT)
    say(f"Mean {mean:.1%}, at least {LEAST_MEAN_FALSE:.0%}: {_verdict(mean >= LEAST_MEAN_FALSE)}")
    power = {s: found[s][int(bool(s.effect.log10_pe))] for s in SHIFTED}
    show(
        (*headings, "power", f"at least {LEAST_POWER:.0%}"),
        ((*s.cells, f"{p:.1%}", _verdict(p >= LEAST_POWER)) for s, p in power.items()),
        f"Power in {STUDIES} studies",
    )
    rows = []
    for setting in IN_FULL:
        full = in_full(setting, folder, FULL_STUDIES)
        direct = drawn(setting, pilots[setting.protocol, setting.rat], STUDIES)
        false, ratios = _excluding_zero(full), full[..., 1].std(axis=0) / direct[..., 1].std(axis=0)
        alike = SPREAD_RATIOS[0] <= min(ratios) and max(ratios) <= SPREAD_RATIOS[1]
        verdict = _verdict(alike and max(false) <= MOST_FULL_FALSE)
        rows.append((*setting.cells[:4], _both(false, ".0%"), _both(ratios, ".2f"), verdict))
    show(
        (*headings[:4], "false positives", "SD of the shift, over that of direct draws", ""),
        rows,
        f"{FULL_STUDIES} full simulations, as Fhm / Pe",
    )

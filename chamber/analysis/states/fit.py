"""The whole analysis, from sessions to a portrait of each subject."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import xlog1py

from chamber.analysis.dataset import Dataset
from chamber.analysis.descriptive import averages, r_squared
from chamber.analysis.mountain.fit import Fit, fit_by_protocol
from chamber.analysis.observations import tested, with_rows
from chamber.analysis.states.activity import LEAST_DWELLS, fit_activity
from chamber.analysis.states.extrapolate import Chain
from chamber.analysis.states.markov import markov_checks
from chamber.analysis.states.portrait import PLURALS, Portrait
from chamber.analysis.states.samples import samples
from chamber.analysis.states.search import MOST_SHAPE, STEEPEST
from chamber.analysis.table import Column, Table

WAYS_ROUND = {
    "pause": ("quit_at_start", "no_pause"),
    "leisure": ("quit_on_release", "tap_on_release"),
}
"""The activities whose means may follow the payoff, each with its two probabilities."""
RESAMPLES = 200
"""Only to tell whether the mountain is pinned down."""


class Evidence(NamedTuple):
    """All that one portrait needs of the sessions."""

    fit: Fit
    trials: Table
    encounters: Table
    activities: Table
    first_pause_s: dict[str, float]


def _valued(fit: Fit, everything: Table) -> Table:
    """The fit's trials, each with its payoff and the number of its cell."""
    parts = []
    for condition in fit.conditions:
        own, mountain = everything.take(condition.trials["row"]), condition.mountain
        assert mountain
        intensity = np.maximum(mountain.intensity(own["frequency_hz"], np), 1e-9)
        payoff = mountain.payoff(intensity, own["price_s"], 1, np)
        parts.append(Table(own | {"intensity": intensity, "log_payoff": np.log10(payoff)}))
    trials = Table.joined(parts)
    trials["cell"] = np.zeros(trials.size, int)
    for cell, (_, rows) in enumerate(trials.groups("frequency_hz", "price_s", "probability")):
        trials["cell"][rows] = cell
    return trials.take(trials["row"].argsort())


def _later(table: Table, informed: Column, trials: Table) -> Table:
    """The rows of these trials that follow a first reward, each with its trial's `place`."""
    starts, ends = (table["trial_row"].searchsorted(trials["row"], s) for s in ("left", "right"))
    rows = np.concatenate([np.arange(*span) for span in zip(starts, ends, strict=True)])
    own = table.take(rows[informed[rows]])
    own["place"] = trials["row"].searchsorted(own["trial_row"])
    return Table(own | {name: trials[name][own["place"]] for name in ("log_payoff", "cell")})


def _extrapolate(portrait: Portrait, trials: Table, encounters: Table) -> None:
    names = ("frequency_hz", "price_s", "probability", "log_payoff", "intensity", "time_allocation")
    counts, trial_s, *means = averages(trials["cell"], *(trials[n] for n in ("clock_s", *names)))
    cells = Table(zip(("trials", *names), (counts.astype(int), *means), strict=True))
    paid, price_s = ~encounters["censored"] & (encounters["clock_s"] > 0), cells["price_s"]
    if not paid.any():
        portrait.messages.append("no price was paid after a first reward: nothing to extrapolate")
        return
    chain = Chain(
        {name: activity.mixture for name, activity in portrait.activities.items()},
        {name: chance.odds for name, chance in portrait.chances.items()},
        cells["log_payoff"],
    )
    design = np.column_stack([np.ones(cells.size), *np.log([price_s, cells["intensity"]])])
    plane = np.linalg.lstsq(design[encounters["cell"][paid]], np.log(encounters["clock_s"][paid]))
    cells["extrapolated_paper"] = chain.over_encounter(price_s, np.exp(design @ plane[0]))
    work_s, clock_s = (
        np.bincount(encounters["cell"], encounters[n], cells.size) for n in ("work_s", "clock_s")
    )
    cells["time_allocation_later"] = work_s / np.where(clock_s > 0, clock_s, np.nan)
    cells["extrapolated"] = chain.over_trial(price_s, np.maximum(trial_s - price_s, price_s))
    rewarded = np.bincount(trials["cell"][np.unique(encounters["place"])], minlength=cells.size)
    portrait.cells = cells
    portrait.r_squared_paper = r_squared(
        cells["time_allocation"], cells["extrapolated_paper"], counts
    )
    portrait.r_squared = r_squared(
        cells["time_allocation_later"], cells["extrapolated"], np.where(clock_s > 0, rewarded, 0.0)
    )


def _first_pause_s(trials: Table) -> float:
    """The likeliest mean of a censored gamma of shape 2, from which the molecular rat draws it."""
    pause_s, cut = trials["first_pause_s"], trials["first_pause_censored"]

    def cost(log_mean: float) -> float:
        scaled = 2 * pause_s / np.exp(log_mean)
        return float(scaled.sum() - xlog1py(cut, scaled).sum() + 2 * log_mean * (~cut).sum())

    return float(np.exp(minimize_scalar(cost, bounds=(log(0.01), log(3600))).x))


def _first_pauses(everything: Table, tests: Table) -> Iterator[tuple[str, float]]:
    for kind, offset in (("leading", -1), ("test", 0), ("trailing", 1)):
        own = everything.take(np.clip(tests["row"] + offset, 0, everything.size - 1))
        beside = (own["kind"] == kind) & (own["session_row"] == tests["session_row"])
        if (own := own.take(beside & own["complete"] & np.isfinite(own["first_pause_s"]))).size:
            yield kind, _first_pause_s(own)


def gather(data: Dataset, fits: Iterable[Fit]) -> Iterator[Evidence]:
    """For each fit that found a mountain. Its trials must have their `row` in the sessions."""
    everything, later = with_rows(data.trials), data.encounters["rewards_before"] > 0
    informed = later[data.activities["encounter_row"]]
    for fit in fits:
        if fit.conditions[0].mountain:
            trials = _valued(fit, everything)
            parts = (
                _later(data.encounters, later, trials),
                _later(data.activities, informed, trials),
            )
            yield Evidence(fit, trials, *parts, dict(_first_pauses(everything, trials)))


def _blank(fit: Fit) -> Portrait:
    trials = sum(condition.trials.size for condition in fit.conditions)
    return Portrait(fit.labels, trials, fit.conditions[0].mountain)


def _flat(fit: Fit) -> Portrait:
    messages = [f"without a mountain there are no payoffs: {text}" for text in fit.messages]
    return replace(_blank(fit), messages=messages)


def _doubts(portrait: Portrait) -> Iterator[str]:
    for name, check in portrait.markov.items():
        if check and not check.holds:
            yield f"{PLURALS[name]} depend on the work before them, which the model cannot describe"
    for name, activity in portrait.activities.items():
        reached = (
            max(state.shape / MOST_SHAPE, abs(state.slope or 0) / STEEPEST)
            for state in activity.mixture.states
        )
        if max(reached) > 0.999:
            yield (
                f"{PLURALS[name]}: a shape of {MOST_SHAPE} or a slope of {STEEPEST} is the limit "
                "of the search, and no estimate"
            )


def portray(evidence: Evidence) -> Portrait:
    fit, trials, encounters, activities, first_pause_s = evidence
    portrait = _blank(fit)
    if not all(c.fhm_hz and c.pe_s for c in fit.conditions) or not fit.shared["g"]:
        portrait.messages.append(
            "the mountain is not pinned down, so the payoffs, which come from its best fit, "
            "are rough: run more surveys"
        )
    portrait.probability = fit.conditions[0].labels["probability"]
    portrait.current_ua = None if np.ptp(trials["current_ua"]) else float(trials["current_ua"][0])
    portrait.first_pause_s = first_pause_s
    portrait.samples, portrait.markov = samples(activities), markov_checks(activities)
    for name, sample in portrait.samples.items():
        if activity := fit_activity(sample, name in WAYS_ROUND):
            portrait.activities[name] = activity
            portrait.chances |= zip(WAYS_ROUND.get(name, ()), activity.chances, strict=True)
        else:
            portrait.messages.append(
                f"only {sample.ended.sum()} {PLURALS[name]} were seen to end after a first reward, "
                f"and a fit needs {LEAST_DWELLS}, so there is no extrapolation"
            )
    portrait.messages += _doubts(portrait)
    if len(portrait.activities) == len(portrait.samples):
        _extrapolate(portrait, trials, encounters)
    return portrait


def fit_states(
    data: Dataset, pool: Collection[str] = (), subjective: bool = False
) -> list[Portrait]:
    """A portrait for each fit of the mountain to the complete test trials."""
    fits = fit_by_protocol(tested(with_rows(data.trials)), (), pool, RESAMPLES, subjective)
    evidence = gather(data, fits)
    return [portray(next(evidence)) if fit.conditions[0].mountain else _flat(fit) for fit in fits]

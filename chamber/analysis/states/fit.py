"""Fit hidden states to each subject's sessions. Breton calls the result a portrait."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas import DataFrame
from scipy.optimize import minimize_scalar
from scipy.special import xlog1py

from chamber.analysis.arrays import Column, r_squared
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays, groups
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.mountain.fit import Fit, fit_by_protocol
from chamber.analysis.observations import tested
from chamber.analysis.states.activity import LEAST_DWELLS, fit_activity
from chamber.analysis.states.extrapolate import Chain
from chamber.analysis.states.markov import markov_checks
from chamber.analysis.states.model import ANY
from chamber.analysis.states.portrait import PLURALS, Portrait
from chamber.analysis.states.samples import samples
from chamber.analysis.states.search import MOST_SHAPE, STEEPEST

SKIPPABLE = {
    "pause": ("quit_at_start", "no_pause"),
    "leisure": ("quit_on_release", "tap_on_release"),
}
"""The activities whose means may follow the payoff, each with its two probabilities."""
RESAMPLES = 200
"""These resamples only tell whether the mountain is pinned down."""


class PortraitData(NamedTuple):
    """The data from which one portrait is fitted."""

    fit: Fit
    trials: DataFrame
    encounters: DataFrame
    activities: DataFrame
    first_pause_s: dict[str, float]


def _with_payoffs(fit: Fit, everything: DataFrame) -> DataFrame:
    """Return the fit's trials, each with its payoff and the number of its cell."""
    parts = []
    for condition in fit.conditions:
        own, mountain = everything.loc[condition.trials.index], condition.mountain
        assert mountain
        hz, price_s = arrays(own, "frequency_hz", "price_s")
        intensity = np.maximum(mountain.intensity(hz, np), 1e-9)
        payoff = mountain.payoff(intensity, price_s, 1, np)
        parts.append(own.assign(intensity=intensity, log_payoff=np.log10(payoff)))
    trials = pd.concat(parts)
    trials["cell"] = trials.groupby(["frequency_hz", "price_s", "probability"], sort=False).ngroup()
    return trials.sort_index()


def _later(table: DataFrame, informed: Column, trials: DataFrame) -> DataFrame:
    """Return the rows of these trials that follow a first reward, with their payoff and cell."""
    own: DataFrame = table[informed & table["trial_row"].isin(trials.index)]
    return own.join(trials[["log_payoff", "cell"]], on="trial_row")


def _extrapolate(portrait: Portrait, trials: DataFrame, encounters: DataFrame) -> None:
    names = ["frequency_hz", "price_s", "probability", "log_payoff", "intensity", "time_allocation"]
    by_cell = trials.groupby("cell")
    cells, trial_s = by_cell[names].mean(), by_cell["clock_s"].mean().to_numpy()
    cells.insert(0, "trials", by_cell.size())
    price_s, log_payoff, intensity = arrays(cells, "price_s", "log_payoff", "intensity")
    paid = encounters.loc[
        ~encounters["censored"] & (encounters["clock_s"] > 0), ["cell", "clock_s"]
    ]
    if paid.empty:
        portrait.messages.append("no price was paid after a first reward: nothing to extrapolate")
        return
    mixtures = {name: activity.mixture for name, activity in portrait.activities.items()}
    chain = Chain(
        # The holds that were too short to fit still happen.
        mixtures | {"hold": replace(mixtures["hold"], window_s=ANY)},
        {name: chance.odds for name, chance in portrait.chances.items()},
        log_payoff,
    )
    design = np.column_stack([np.ones(len(cells)), *np.log([price_s, intensity])])
    plane = np.linalg.lstsq(design[paid["cell"]], np.log(paid["clock_s"].to_numpy()))
    cells["extrapolated_paper"] = chain.over_encounter(price_s, np.exp(design @ plane[0]))
    later = encounters.groupby("cell")
    cells["time_allocation_later"] = later["work_s"].sum() / later["clock_s"].sum()
    cells["extrapolated"] = chain.over_trial(price_s, np.maximum(trial_s - price_s, price_s))
    portrait.cells = cells
    portrait.r_squared_paper = r_squared(
        *arrays(cells, "time_allocation", "extrapolated_paper", "trials")
    )
    seen = cells.assign(trials=later["trial_row"].nunique()).dropna(subset="time_allocation_later")
    portrait.r_squared = r_squared(*arrays(seen, "time_allocation_later", "extrapolated", "trials"))


def _first_pause_s(trials: DataFrame) -> float:
    """Fit the mean of a censored gamma of shape 2, which is what the molecular rat uses."""
    pause_s, cut = arrays(trials, "first_pause_s", "first_pause_censored")

    def cost(log_mean: float) -> float:
        scaled = 2 * pause_s / np.exp(log_mean)
        return float(scaled.sum() - xlog1py(cut, scaled).sum() + 2 * log_mean * (~cut).sum())

    return float(np.exp(minimize_scalar(cost, bounds=(log(0.01), log(3600))).x))


def _first_pauses(everything: DataFrame, tests: DataFrame) -> Iterator[tuple[str, float]]:
    for kind, offset in (("leading", -1), ("test", 0), ("trailing", 1)):
        own = everything.iloc[np.clip(tests.index + offset, 0, len(everything) - 1)]
        beside = (own["kind"] == kind) & (own["session_row"] == tests["session_row"].to_numpy())
        if len(own := own[beside & own["complete"] & own["first_pause_s"].notna()]):
            yield kind, _first_pause_s(own)


def gather(data: Dataset, fits: Iterable[Fit]) -> Iterator[PortraitData]:
    """Yield the data for each fit that found a mountain. Its trials must be from `data`."""
    for fit in fits:
        if fit.conditions[0].mountain:
            trials = _with_payoffs(fit, data.trials)
            encounters, activities = data.work_in(trials)
            later = encounters["rewards_before"].to_numpy() > 0
            informed = later[activities["encounter_row"]]
            parts = _later(encounters, later, trials), _later(activities, informed, trials)
            yield PortraitData(fit, trials, *parts, dict(_first_pauses(data.trials, trials)))


def _blank(fit: Fit) -> Portrait:
    trials = sum(len(condition.trials) for condition in fit.conditions)
    return Portrait(fit.labels, trials, fit.conditions[0].mountain)


def _without_mountain(fit: Fit) -> Portrait:
    messages = [f"without a mountain there are no payoffs: {text}" for text in fit.messages]
    return replace(_blank(fit), messages=messages)


def _warnings(portrait: Portrait) -> Iterator[str]:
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


def portray(evidence: PortraitData) -> Portrait:
    fit, trials, encounters, activities, first_pause_s = evidence
    portrait = _blank(fit)
    if not all(c.fhm_hz and c.pe_s for c in fit.conditions) or not fit.shared["g"]:
        portrait.messages.append(
            "the mountain is not pinned down, so the payoffs, which come from its best fit, "
            "are rough: run more surveys"
        )
    portrait.probability = fit.conditions[0].labels["probability"]
    if len(strengths := [labels for labels, _ in groups(trials, *STRENGTHS)]) == 1:
        portrait.current_ua, portrait.power_mw = strengths[0].values()
    portrait.first_pause_s = first_pause_s
    portrait.samples, portrait.markov = samples(activities), markov_checks(activities)
    for name, sample in portrait.samples.items():
        if activity := fit_activity(sample, name in SKIPPABLE):
            portrait.activities[name] = activity
            portrait.chances |= zip(SKIPPABLE.get(name, ()), activity.chances, strict=True)
        else:
            portrait.messages.append(
                f"only {sample.ended.sum()} {PLURALS[name]} were seen to end after a first reward, "
                f"and a fit needs {LEAST_DWELLS}, so there is no extrapolation"
            )
    portrait.messages += _warnings(portrait)
    if len(portrait.activities) == len(portrait.samples):
        _extrapolate(portrait, trials, encounters)
    return portrait


def fit_states(
    data: Dataset, pool: Collection[str] = (), subjective: bool = False
) -> list[Portrait]:
    """A portrait for each fit of the mountain to the complete test trials."""
    fits = fit_by_protocol(tested(data.trials), (), pool, RESAMPLES, subjective)
    evidence = gather(data, fits)
    return [
        portray(next(evidence)) if fit.conditions[0].mountain else _without_mountain(fit)
        for fit in fits
    ]

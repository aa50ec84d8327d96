"""Fit hidden states to each subject's sessions. Breton calls the result a portrait."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis.arrays import Column, r_squared
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays, groups
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.mountain.fit import Fit, fit_by_protocol
from chamber.analysis.observations import tested
from chamber.analysis.states.activity import LEAST_DWELLS, Activity, fit_activity, fit_first_pause_s
from chamber.analysis.states.extrapolate import Chain
from chamber.analysis.states.markov import markov_checks
from chamber.analysis.states.model import ANY
from chamber.analysis.states.portrait import PLURALS, Portrait
from chamber.analysis.states.samples import Sample, samples
from chamber.analysis.states.search import MOST_SHAPE, STEEPEST
from chamber.workers import Mapper

SKIPPABLE = {
    "pause": ("quit_at_start", "no_pause"),
    "leisure": ("quit_on_release", "tap_on_release"),
}
"""The activities whose means may follow the payoff, each with its two probabilities."""
RESAMPLES = 200
"""These resamples only tell whether the mountain is pinned down."""


class PortraitData(NamedTuple):
    """The data of one portrait, and its fits. Those may be under way in another process."""

    fit: Fit
    trials: DataFrame
    encounters: DataFrame
    activities: DataFrame
    samples: dict[str, Sample]
    fitted: Iterator[Activity | None]
    """One for each sample."""
    first_pause_s: Iterator[tuple[str, float]]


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
    places = trials.index.get_indexer(pd.Index(table["trial_row"]))
    rows = np.flatnonzero(informed & (places >= 0))
    labels = {name: trials[name].to_numpy()[places[rows]] for name in ("log_payoff", "cell")}
    return table.take(rows).assign(**labels)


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


def _first_pauses(everything: DataFrame, tests: DataFrame) -> Iterator[tuple[str, list[Column]]]:
    names = ["first_pause_s", "first_pause_censored"]
    everything = everything[["kind", "session_row", "complete", *names]]
    for kind, offset in (("leading", -1), ("test", 0), ("trailing", 1)):
        own = everything.iloc[np.clip(tests.index + offset, 0, len(everything) - 1)]
        beside = (own["kind"] == kind) & (own["session_row"] == tests["session_row"].to_numpy())
        if len(own := own[beside & own["complete"] & own["first_pause_s"].notna()]):
            yield kind, arrays(own, *names)


def gather(data: Dataset, fits: Iterable[Fit], mapper: Mapper) -> Iterator[PortraitData]:
    """Yield the data for each fit that found a mountain. Its trials must be from `data`."""
    for fit in fits:
        if fit.conditions[0].mountain:
            trials = _with_payoffs(fit, data.trials)
            encounters, activities = data.work_in(trials)
            later = encounters["rewards_before"].to_numpy() > 0
            activities = _later(activities, later[activities["encounter_row"]], trials)
            dwells = samples(activities)
            fitted = mapper(fit_activity, dwells.values(), [name in SKIPPABLE for name in dwells])
            pauses = dict(_first_pauses(data.trials, trials))
            means_s = zip(pauses, mapper(fit_first_pause_s, pauses.values()), strict=True)
            encounters = _later(encounters, later, trials)
            yield PortraitData(fit, trials, encounters, activities, dwells, fitted, means_s)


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
    fit, trials, encounters, activities, dwells, fitted, first_pause_s = evidence
    portrait = _blank(fit)
    if not all(c.fhm_hz and c.pe_s for c in fit.conditions) or not fit.shared["g"]:
        portrait.messages.append(
            "the mountain is not pinned down, so the payoffs, which come from its best fit, "
            "are rough: run more surveys"
        )
    portrait.probability = fit.conditions[0].labels["probability"]
    if len(strengths := [labels for labels, _ in groups(trials, *STRENGTHS)]) == 1:
        portrait.current_ua, portrait.power_mw = strengths[0].values()
    portrait.samples, portrait.markov = dwells, markov_checks(activities)
    portrait.first_pause_s = dict(first_pause_s)
    for (name, sample), activity in zip(dwells.items(), fitted, strict=True):
        if activity:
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
    evidence = gather(data, fits, data.mapper)
    return [
        portray(next(evidence)) if fit.conditions[0].mountain else _without_mountain(fit)
        for fit in fits
    ]

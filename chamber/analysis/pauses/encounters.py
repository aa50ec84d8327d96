"""How behaviour changes from one reward encounter to the next (Breton 2013, chapter 4)."""

from dataclasses import dataclass, field
from math import inf, nan
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.special import gammaincinv, stdtr

from chamber.analysis.arrays import Floats
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays, groups
from chamber.analysis.labels import APART, Labelled
from chamber.analysis.observations import tested
from chamber.analysis.pauses import settling

LEVEL = 0.05
CHANGES = 10
"""The number of rewards over which time allocation is followed."""
MOST_REWARDS = 50
"""Pauses after more rewards than this are left out."""
WINDOW = 1 / 3
"""A share of a trial. The pooled test uses only pauses that were shorter than this, and that began
at least this long before the trial's end. Otherwise the end would cut late pauses more often than
early ones, which would look like a change."""


@dataclass(frozen=True)
class Cell:
    """The published comparison, at one frequency and price."""

    frequency_hz: float
    price_s: float
    trials: int
    one_reward_only: bool
    """No trial earned a second, which Breton counts as infinite evidence for a step."""
    log10_bayes_factor: float | None
    """None if there are too few pauses."""
    rewards_to_settle: int | None


@dataclass(frozen=True)
class AllocationChange:
    """The unsigned change in time allocation, from the encounter before a reward to the next."""

    reward: int
    trials: int
    censored: int
    mean: float
    error: float
    excess: float
    """How much larger it is than the same trial's later changes, without censored encounters."""
    p: float
    """The p value for an excess above 0, with Sidak's correction."""


@dataclass(frozen=True)
class Bouts:
    """Work bouts for each reward at one price."""

    price_s: float
    rewards: int
    censored: int
    """Encounters that the trial's end cut short, which are left out."""
    mean: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Work:
    by_price: list[Bouts]
    mean: float
    single_bout_price_s: float | None
    """The highest price whose interval lies below 2."""


@dataclass
class Encounters(Labelled):
    trials: int
    pauses: int
    censored_pauses: int
    zero_pauses: int
    """These and the censored ones are left out of the gamma distributions."""
    pooled: settling.PooledVerdict | None
    cells: list[Cell]
    median_log10_bayes_factor: float
    """The median over the cells where it is finite."""
    median_rewards_to_settle: float
    changes: list[AllocationChange]
    first_work: Work
    later_work: Work
    messages: list[str] = field(default_factory=list)


def _mean(values: Floats) -> tuple[float, float]:
    """Return the mean and its standard error."""
    count = len(values)
    error = float(values.std(ddof=1)) / count**0.5 if count > 1 else nan
    return float(values.mean()) if count else nan, error


def _median(values: list[float]) -> float:
    return float(np.median(values)) if values else nan


def _changes(own: DataFrame) -> list[AllocationChange]:
    own = own[own["rewards_before"] <= CHANGES]
    trials, rows = np.unique(own["trial_row"], return_inverse=True)
    shares, cut = np.full((len(trials), CHANGES + 1), nan), np.zeros((len(trials), CHANGES + 1))
    shares[rows, own["rewards_before"]] = own["time_allocation"]
    cut[rows, own["rewards_before"]] = own["censored"]
    sizes, cut = np.abs(np.diff(shares)), cut[:, 1:]
    whole, changes = np.where(cut, nan, sizes), []
    for place in np.flatnonzero(np.isfinite(sizes).any(axis=0)).tolist():
        seen = sizes[np.isfinite(sizes[:, place]), place]
        later = whole[np.isfinite(whole[:, place + 1 :]).any(axis=1), place:]
        excess, error = _mean(later[:, 0] - np.nanmean(later[:, 1:], axis=1))
        p = float(stdtr(len(later) - 1, -excess / error)) if error > 1e-9 else nan
        corrected = float(-np.expm1((CHANGES - 1) * np.log1p(-p))) if p != 1 else p
        censored = int(cut[:, place].sum())
        changes.append(
            AllocationChange(place + 1, len(seen), censored, *_mean(seen), excess, corrected)
        )
    return changes


def _work(own: DataFrame) -> Work:
    totals = own.groupby("price_s")[["paid", "censored", "paid_bouts"]].sum()
    tail = (1 - (1 - LEVEL) ** (1 / max(1, int(np.count_nonzero(totals["paid"]))))) / 2
    by_price = []
    for price_s, n, censored, total in totals.itertuples(name=None):
        ends = total, gammaincinv(total, tail), gammaincinv(total + 1, 1 - tail)
        mean, low, high = (float(end / n) if n else nan for end in ends)
        by_price.append(Bouts(price_s, int(n), int(censored), mean, (low, high)))
    single = max((found.price_s for found in by_price if found.interval[1] < 2), default=None)
    return Work(by_price, float(own.loc[own["paid"], "paid_bouts"].mean()), single)


def _analyse(labels: dict[str, Any], own: DataFrame) -> Encounters:
    own = own.assign(first=own["encounter"] == 1, earned=own["rewards_before"] + own["paid"])
    grouped = own.groupby(["frequency_hz", "price_s"])
    points = grouped.agg(trials=("first", "sum"), most=("earned", "max")).reset_index()
    cell = grouped.ngroup().to_numpy()
    rewards, pauses_s, first, cut = arrays(
        own, "rewards_before", "pause_s", "first", "pause_censored"
    )
    window_s, left_s = arrays(own, "window_s", "left_s")
    timed = ~cut & (pauses_s > 0) & (rewards <= MOST_REWARDS)
    even = timed & (pauses_s < window_s) & (left_s >= window_s)
    size = len(points), min(int(rewards.max()), MOST_REWARDS) + 1
    every, windowed = (settling.sums(cell[m], rewards[m], pauses_s[m], size) for m in (timed, even))
    cells = []
    for place, hz, price_s, count, most in points.itertuples(name=None):
        single = most == 1
        odds = (inf, 1) if single else settling.as_published(every[:, place]) or (None, None)
        cells.append(Cell(hz, price_s, count, single, *odds))
    found = Encounters(
        *(labels, int(first.sum()), len(own)),
        *(int(cut.sum()), int((pauses_s == 0).sum())),
        *(settling.pooled(windowed), cells),
        _median([x for c in cells if (x := c.log10_bayes_factor) is not None and x < inf]),
        _median([c.rewards_to_settle for c in cells if c.rewards_to_settle]),
        _changes(own),
        _work(own[first]),
        _work(own[~first]),
    )
    if not found.pooled:
        found.messages.append("there are too few pauses after rewards to tell a step from a ramp")
    elif found.pooled.verdict == "undecided":
        found.messages.append("the data cannot tell how the pauses change: run more surveys")
    if few := sum(c.log10_bayes_factor is None for c in cells):
        found.messages.append(
            f"{few} of {len(cells)} combinations of frequency and price have too few pauses for a "
            f"Bayes factor of their own: each needs {settling.LEAST_PAUSES} after priming, and as "
            "many after a second or later reward"
        )
    return found


def _table(data: Dataset, trials: DataFrame) -> DataFrame:
    """Return the encounters of these trials."""
    table, acts = data.work_in(trials)
    rests = acts.loc[(acts["activity"] == "leisure") & ~acts["censored"], "encounter_row"]
    table["paid"] = table.pop("outcome") == "reward"
    table["paid_bouts"] = table["paid"] * (1 + np.bincount(rests, minlength=len(table)))
    parents = trials[["frequency_hz", "price_s"]].assign(trial_s=trials["clock_s"])
    table = table.join(parents, on="trial_row", how="inner")
    elapsed_s = table.groupby("trial_row")["clock_s"].cumsum() - table["clock_s"]
    table["left_s"], table["window_s"] = table["trial_s"] - elapsed_s, WINDOW * table["trial_s"]
    return table


def encounters(data: Dataset) -> list[Encounters]:
    """One result for each subject and condition that has complete test trials of certain reward."""
    trials = tested(data.trials)
    found = groups(trials[trials["probability"] == 1], *APART)
    return [_analyse(labels, _table(data, own)) for labels, own in found]

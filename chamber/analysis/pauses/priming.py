"""The pause after priming, by kind of trial and by the test trial before (Breton 2013, ch. 3)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import log10, nan
from typing import Any

import numpy as np
from pandas import DataFrame

from chamber.analysis.arrays import Column, Floats
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import arrays, groups
from chamber.analysis.labels import APART, Labelled
from chamber.analysis.mountain.fit import fit_mountains
from chamber.analysis.observations import tested, usable
from chamber.analysis.pauses.anova import Anova, anova, bisquare, rank_test, weighted

KINDS = ("leading", "test", "trailing")
LEVEL = 0.05
LEAST_TRIALS = 2
"""A smaller group is described, and not tested."""
LEAST_SWEEP = 3
"""The fewest frequencies at one price that count as a frequency sweep."""
RESAMPLES = 200
"""These resamples only tell whether the subjective price is pinned down."""


@dataclass(frozen=True)
class PauseGroup:
    level: str | float
    trials: int
    censored: int
    mean_s: float = nan
    """The robust mean. Like the median, it is a lower bound if it uses censored pauses."""
    error_s: float = nan
    """NaN if the mean rests on censored pauses alone."""
    median_s: float = nan
    mean_censored: bool = False
    median_censored: bool = False


@dataclass(frozen=True)
class PostHocTest:
    """Both p values have Bonferroni's correction."""

    levels: tuple[str | float, str | float]
    difference_s: float
    """The second robust mean less the first."""
    anova: Anova
    rank_p: float


@dataclass
class Comparison:
    groups: list[PauseGroup]
    anova: Anova | None = None
    """None, like `rank_p`, unless two groups are large enough to test."""
    rank_p: float | None = None
    differs: bool = False
    """Whether the rank test finds a difference."""
    post_hoc: list[PostHocTest] = field(default_factory=list)


@dataclass(frozen=True)
class CostPoint:
    """Trailing trials after tests of one price, and how far that is from the brackets' price."""

    train: str
    """`strong` or `weak`."""
    log10_price_ratio: float
    log10_cost_ratio: float
    """The same for the subjective prices. NaN without a mountain."""
    pauses: PauseGroup


@dataclass
class Pauses(Labelled):
    limit_s: float
    """The length of the shortest trial. Every pause is censored there, so all trials are alike."""
    by_kind: Comparison
    by_test_before: Comparison | None = None
    """This and the next three compare trailing trials. They are None without suitable tests."""
    by_frequency_before: Comparison | None = None
    by_price_of_strong: Comparison | None = None
    by_price_of_weak: Comparison | None = None
    messages: list[str] = field(default_factory=list)
    by_cost: list[CostPoint] = field(default_factory=list)
    """Figure 3.8. It is empty unless some tests were as cheap as the bracket trials."""
    by_low_payoff: Comparison | None = None
    """Figure 3.9: trailing trials after tests that paid as little as they do, but at a high price.
    A rat that went by payoff alone would then expect a leading trial."""


def _group(level: str | float, pauses_s: Floats, limit_s: float) -> PauseGroup:
    if not pauses_s.size:
        return PauseGroup(level, 0, 0)
    weights, cut = bisquare(pauses_s), pauses_s >= limit_s
    mean, squares, df = weighted(pauses_s, weights)
    error = float(squares / df / weights.sum()) ** 0.5 if df and weights[~cut].any() else nan
    bounds = bool(weights[cut].any()), bool(cut.mean() >= 0.5)
    return PauseGroup(
        level, cut.size, int(cut.sum()), mean, error, float(np.median(pauses_s)), *bounds
    )


def compare(
    samples: Mapping[Any, Floats], limit_s: float, against: int | None = None
) -> Comparison:
    """Compare groups of pauses. Post-hoc tests take every pair, or each group and group
    `against`."""
    samples = {level: np.minimum(values, limit_s) for level, values in samples.items()}
    summaries = {level: _group(level, values, limit_s) for level, values in samples.items()}
    found = Comparison([*summaries.values()])
    levels = [level for level, values in samples.items() if len(values) >= LEAST_TRIALS]
    if len(levels) < 2:
        return found

    def tests(*chosen: Any, among: int = 1) -> tuple[Anova, float]:
        values = [samples[level] for level in chosen]
        return anova(values, [*map(bisquare, values)]), rank_test(values, tests=among)

    found.anova, found.rank_p = tests(*levels)
    found.differs = found.rank_p < LEVEL
    pairs = [*combinations(levels, 2)]
    if against is not None:
        base = levels[min(against, len(levels) - 1)]
        pairs = [(base, level) for level in levels if level != base]
    for first, second in pairs if found.differs else ():
        result, rank_p = tests(first, second, among=len(pairs))
        p = float(np.minimum(1, len(pairs) * result.p))
        difference_s = summaries[second].mean_s - summaries[first].mean_s
        found.post_hoc.append(
            PostHocTest((first, second), difference_s, replace(result, p=p), rank_p)
        )
    return found


def _look_back(found: Pauses, trailing: DataFrame, before: DataFrame) -> None:
    """Compare the pauses on trailing trials by the test trial that came before each."""
    pauses_s, own_price_s = arrays(trailing, "first_pause_s", "price_s")
    price_s, hz = arrays(before, "price_s", "frequency_hz")
    at_price = before.groupby("price_s")["frequency_hz"]
    swept = at_price.transform("nunique").to_numpy() >= LEAST_SWEEP
    strong, weak = (swept & (hz == at_price.transform(end).to_numpy()) for end in ("max", "min"))

    def gradient(chosen: Column, values: Floats, middle: bool = False) -> Comparison | None:
        if len(levels := np.unique(values[chosen]).tolist()) < 2:
            return None
        samples = {level: pauses_s[chosen & (values == level)] for level in levels}
        return compare(samples, found.limit_s, len(levels) // (2 if middle else 1))

    found.by_frequency_before = gradient(swept & (price_s == own_price_s), hz, middle=True)
    found.by_price_of_strong = gradient(strong | (hz == hz.max()), price_s)
    found.by_price_of_weak = gradient(weak, price_s)
    cheap = price_s <= own_price_s
    strong, weak = strong & cheap, weak & cheap
    if strong.any():
        likeness = {"like leading": strong, "like trailing": weak, "neither": ~(strong | weak)}
        found.by_test_before = compare({k: pauses_s[m] for k, m in likeness.items()}, found.limit_s)


def _dearest(before: DataFrame, sweep: str) -> Column:
    """Return which tests had this sweep's highest price. Each survey may be aimed anew, and one
    that lacks some of the sweep's prices may lack the highest."""
    prices_s = before["price_s"].where(before["sweep"] == sweep)
    surveys = prices_s.groupby(before["survey"], dropna=False)
    counts = surveys.transform("nunique")
    whole = counts >= max(counts.max(), LEAST_SWEEP)
    return (whole & (prices_s == surveys.transform("max"))).to_numpy()


def _low_payoff(
    leading_s: Floats, trailing: DataFrame, before: DataFrame, limit_s: float
) -> Comparison | None:
    strong, weak = _dearest(before, "price"), _dearest(before, "radial")
    masks = {"strong dear": strong, "weak dear": weak, "other trailing": ~(strong | weak)}
    samples = {name: trailing["first_pause_s"].to_numpy()[mask] for name, mask in masks.items()}
    return compare({"leading": leading_s} | samples, limit_s) if (strong | weak).any() else None


def _costs(found: Pauses, trials: DataFrame, bracket_s: float) -> Iterator[CostPoint]:
    fit = fit_mountains(tested(trials), resamples=RESAMPLES, subjective=True)[0]
    mountain = fit.conditions[0].mountain
    if not mountain:
        found.messages.append("there is no mountain, so the subjective prices are unknown")
    elif not all(fit.shared.values()):
        found.messages.append("the mountain is not pinned down, so the subjective prices are rough")
    for train, gradient in ("strong", found.by_price_of_strong), ("weak", found.by_price_of_weak):
        for group in gradient.groups if gradient else ():
            price_s = float(group.level)
            ratio = mountain.cost_s(price_s) / mountain.cost_s(bracket_s) if mountain else nan
            yield CostPoint(train, log10(price_s / bracket_s), log10(ratio), group)


def pauses(data: Dataset) -> list[Pauses]:
    """One result for each subject and condition that has complete triad trials."""
    trials = usable(data.trials[data.trials["kind"].isin(KINDS)])
    results = []
    for labels, own in groups(trials, *APART):
        limit_s = float(own["clock_s"].min())
        kinds = {kind: own.loc[own["kind"] == kind, "first_pause_s"].to_numpy() for kind in KINDS}
        results.append(found := Pauses(labels, limit_s, compare(kinds, limit_s)))
        before = own.reindex(own.index - 1).set_axis(own.index)
        follows = (own["kind"] == "trailing") & (own["session_row"] == before["session_row"])
        follows &= (before["kind"] == "test") & (before["probability"] == 1)
        if follows.any():
            _look_back(found, own[follows], before[follows])
            found.by_low_payoff = _low_payoff(
                kinds["leading"], own[follows], before[follows], limit_s
            )
        if found.by_test_before:
            found.by_cost = [*_costs(found, own, float(own.loc[follows, "price_s"].median()))]
        if few := [kind for kind, values in kinds.items() if len(values) < LEAST_TRIALS]:
            found.messages.append(f"there are too few complete {' or '.join(few)} trials to test")
        if not found.by_test_before:
            found.messages.append(
                "no frequency sweep is as cheap as the bracket trials, so no test trial resembles "
                "one: the subjective-price protocol has such sweeps"
            )
    return results

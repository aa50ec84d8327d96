"""Fit one activity: its hidden states, its mean at each payoff, and how often it is skipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, log, nan

import numpy as np

from chamber.analysis.arrays import Column, Floats, averages
from chamber.analysis.states.likelihood import TINY, Likelihood
from chamber.analysis.states.model import FittedOdds, Mixture
from chamber.analysis.states.samples import Sample, levels
from chamber.analysis.states.search import CLEAR_GAIN, FOLLOWING, GAMMA, Search

LEAST_DWELLS = 10
LEAST_AT_A_PAYOFF = 5


@dataclass(frozen=True)
class Chance:
    odds: FittedOdds
    slope_error: float
    """The standard error of the slope."""
    r_squared: float
    """The share of the variance of the yes-or-no outcomes that the logistic explains."""
    log_payoff: Floats
    events: Floats
    """The count at each payoff. A censored bout counts by the probability that the rat gave up."""
    occasions: Floats

    @property
    def varies(self) -> bool:
        """False if the event never or always happens. Its odds then come from the prior alone."""
        return not isnan(self.r_squared)

    @property
    def overall(self) -> float:
        return float(self.events.sum() / self.occasions.sum())


@dataclass(frozen=True)
class Activity:
    mixture: Mixture
    dwells: int
    censored: int
    log_likelihood: float
    aic: float
    payoff_gain: float | None
    """How much lower AIC is if means follow the payoff. Not tried for holds and taps."""
    log_payoff: Floats
    means_s: Floats
    """The observed mean at each of those payoffs."""
    chances: list[Chance]
    """The chance of giving up, and the chance of skipping the activity if the rat does not."""
    log_likelihood_ratio: float
    """The natural log of the mixture's likelihood over that of one exponential."""

    @property
    def follows_payoff(self) -> bool:
        return any(state.longest_s for state in self.mixture.states)


def _chance(pair: Floats, error: float, x: Floats, events: Floats, occasions: Floats) -> Chance:
    odds = FittedOdds(*pair.tolist())
    fitted, total = odds.at(x), events.sum()
    spread = total * (1 - total / occasions.sum())
    misfit = events @ (1 - fitted) ** 2 + (occasions - events) @ fitted**2
    r_squared = max(0.0, float(1 - misfit / spread)) if spread > 0.5 else nan
    return Chance(odds, error, r_squared, x, events, occasions)


def giving_up(chances: Sequence[Chance], log_payoff: Floats) -> Floats:
    """Return the share of the bouts, among those not skipped, in which the rat gives up."""
    if not chances:
        return np.zeros_like(log_payoff)
    quits, skips = (chance.odds.at(log_payoff) for chance in chances)
    return quits / (quits + (1 - quits) * (1 - skips) + TINY)


def _means(sample: Sample, mixture: Mixture, chances: Sequence[Chance]) -> tuple[Floats, Floats]:
    """Return payoffs and their mean dwells. A censored dwell counts for its expected length."""
    x, cut_s = sample.log_payoff[sample.censored], sample.duration_s[sample.censored]
    gives_up, surviving = giving_up(chances, x), mixture.survivor(x, cut_s)
    scale = (1 - gives_up) / (gives_up + (1 - gives_up) * surviving + TINY)
    weight, time_s = sample.ended.astype(float), sample.duration_s * sample.ended
    weight[sample.censored] = scale * surviving
    time_s[sample.censored] = scale * mixture.mean_s(x, cut_s)
    level = levels(sample.log_payoff)
    _, log_payoff, weight, time_s = averages(level, sample.log_payoff, weight, time_s)
    enough = np.bincount(level, sample.ended) >= LEAST_AT_A_PAYOFF
    return log_payoff[enough], time_s[enough] / weight[enough]


def fit_activity(sample: Sample, may_follow: bool) -> Activity | None:
    """Return the fit, or None if too few dwells were seen to end."""
    if sample.ended.sum() < LEAST_DWELLS:
        return None
    likelihood, gain = Likelihood(sample), None
    search = Search(likelihood if likelihood.gated or may_follow else Likelihood(sample, False))
    if may_follow and np.count_nonzero(likelihood.ended) > 2:
        following = search.best(FOLLOWING)
        flat = search.best(GAMMA, len(following.kinds) + 1)
        gain = flat.aic - following.aic
        best = following if gain > CLEAR_GAIN else flat
    else:
        best = search.best(GAMMA)
    chances = []
    if likelihood.gated:
        x, counts = likelihood.log_payoff, likelihood.counts
        quits, errors = likelihood(best.states, best.odds).quits, search.slope_errors(best)
        chances = [
            _chance(best.odds[:2], errors[0], x, quits, counts),
            _chance(best.odds[2:], errors[1], x, likelihood.skips, counts - quits),
        ]
    mixture = best.mixture(likelihood)
    sizes = int(sample.entered.sum()), int(sample.censored.sum())
    x, means_s = _means(sample, mixture, chances)
    ratio = best.log_likelihood - search.one_exponential(best.odds).log_likelihood
    return Activity(
        mixture, *sizes, best.log_likelihood, best.aic, gain, x, means_s, chances, ratio
    )


def fit_first_pause_s(pauses: Sequence[Column]) -> float:
    """Fit the mean of a censored gamma of shape 2, which is what the molecular rat uses.

    It takes the pauses, and whether each is censored.
    """
    from scipy.optimize import minimize_scalar

    pause_s, cut = pauses

    def cost(log_mean: float) -> float:
        scaled = 2 * pause_s / np.exp(log_mean)
        return float(scaled.sum() - np.log1p(scaled[cut]).sum() + 2 * log_mean * (~cut).sum())

    return float(np.exp(minimize_scalar(cost, bounds=(log(0.01), log(3600))).x))

"""Both papers' experiments on simulated rats, with each result beside the published one."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from chamber.analysis.across import Interval
from chamber.analysis.concurrent.matching import analyse_matching
from chamber.analysis.dataset import Dataset
from chamber.analysis.mountain.fit import fit_mountains
from chamber.analysis.observations import tested
from chamber.analysis.pauses.encounters import encounters
from chamber.analysis.pauses.priming import PauseGroup, pauses
from chamber.analysis.states.fit import fit_states
from chamber.experiments.pilot import recorded
from chamber.study.prepare import load_inputs

SURVEYS = 8
"""The number of surveys in each of Breton's phases."""
SESSIONS = 20
NOT_FOUND = "not pinned down"


class Finding(NamedTuple):
    quantity: str
    simulated: str
    published: str


Run = Callable[..., Dataset]


def _shown(value: float | None, form: str) -> str:
    return NOT_FOUND if value is None else form.format(value)


def _shift(interval: Interval | None) -> str:
    return "{1:+.3f} ({0:+.3f} to {2:+.3f})".format(*interval) if interval else NOT_FOUND


def _pause(group: PauseGroup) -> str:
    return f"{group.mean_s:.2f} s, {group.censored / group.trials:.0%} censored"


def _risk(run: Run) -> Iterator[Finding]:
    for probability, fhm, pe in (
        (0.75, "+0.024", "-0.136 (normative -0.125)"),
        (0.5, "+0.021", "-0.331 (normative -0.301)"),
    ):
        data = run(
            "probability-discounting", "molecular", SURVEYS, f"risky_probability={probability}"
        )
        risky = fit_mountains(tested(data.trials))[0].conditions[1]
        yield Finding(f"Shift in log10 Pe at p = {probability}", _shift(risky.log10_pe_shift), pe)
        yield Finding(
            f"Shift in log10 Fhm at p = {probability}", _shift(risky.log10_fhm_shift), fhm
        )


def _world_model(run: Run) -> Iterator[Finding]:
    (found,) = pauses(run("subjective-price", "molecular", SURVEYS))
    for group, published in zip(
        found.by_kind.groups, ("near 0", "about 3 s longer", "mostly censored at 25 s"), strict=True
    ):
        yield Finding(f"Pause after priming, {group.level}", _pause(group), published)
    anova = found.by_kind.anova
    yield Finding(
        "Its eta squared", _shown(anova.eta_squared if anova else None, "{:.2f}"), "0.44 to 1"
    )
    before = found.by_test_before.groups if found.by_test_before else []
    for group, published in zip(before, ("as on a test", "as on a leading trial"), strict=False):
        yield Finding(f"Trailing pause after a test {group.level}", _pause(group), published)


def _molecular(run: Run) -> Iterator[Finding]:
    data = run("triads", "molecular", SESSIONS)
    (settled,), (portrait,) = encounters(data), fit_states(data)
    yield Finding("Rewards before pauses settle", f"{settled.median_rewards_to_settle:g}", "1")
    yield Finding(
        "log10 Bayes factor of a step", f"{settled.median_log10_bayes_factor:+.2f}", "+0.46"
    )
    for name, quantity, published in (
        ("pause", "Pause after reward, high to low payoff", "0.7 to 18.5 s"),
        ("hold", "Holds", "0.49 and 7.35 s"),
        ("tap", "Taps", "0.1 and 0.37 s"),
        ("leisure", "Leisure bouts, high to low payoff", "1.68 to 23.8 s"),
    ):
        states = portrait.activities[name].mixture.states
        if states[0].longest_s:
            means = f"{states[0].mean_s:.3g} to {states[0].longest_s:.3g} s"
        else:
            means = " and ".join(f"{s:.3g}" for s in sorted(s.mean_s for s in states[:2])) + " s"
        yield Finding(quantity, means, published)
    least = min(activity.log_likelihood_ratio for activity in portrait.activities.values())
    yield Finding("Least ln likelihood ratio to one exponential", f"{least:.0f}", "mostly above 11")
    taps = portrait.chances["tap_on_release"].overall
    yield Finding("Releases that are taps", f"{taps:.0%}", "over 70%")
    yield Finding(
        "R2 of his extrapolation", _shown(portrait.r_squared_paper, "{:.2f}"), "0.77 to 0.93"
    )
    yield Finding("R2 of ours, through the whole trial", _shown(portrait.r_squared, "{:.2f}"), "")


def _matching(run: Run) -> Iterator[Finding]:
    (found,) = analyse_matching(run("concurrent-vi-relative", "matching", SESSIONS))
    stays_s = {pool.vi_s: pool.mean_stay_s for pool in found.schedules}
    for vi_s, quantity, published in (
        (12.82, "Mean stay at 1:1", "3.1 s"),
        (7.1, "Mean stay at 9:1, rich side", "8.86 s"),
        (62.5, "Mean stay at 9:1, lean side", "0.71 s"),
    ):
        yield Finding(quantity, _shown(stays_s.get(vi_s), "{:.2f} s"), published)
    law, last, lags = found.equation_1, found.preceding, found.lags
    travel_s = min(pool.shortest_travel_s for pool in found.schedules)
    yield Finding("Quickest switch", f"{travel_s:.2f} s", "at least 1.5 s")
    slope, last_slope = (line.slope if line else None for line in (law, last))
    yield Finding("Slope of stay ratio on income ratio", _shown(slope, "{:.2f}"), "1")
    yield Finding("Slope on the last intervals", _shown(last_slope, "{:.3f}"), "no effect")
    cycles = _shown(lags.median_cycles, "{:g}")
    yield Finding("Visit cycles that a transition takes", cycles, "often 1 or 2")
    for quantity, share, published in (
        ("Overadjustments", lags.share_overadjusted, "not infrequent"),
        ("Transitions done before returns change", lags.share_before_returns, "often"),
        ("Lags that are positive", lags.share_positive, "80%"),
        ("Changes before the ideal detector is 99% sure", lags.share_uncertain, "80%"),
    ):
        yield Finding(quantity, _shown(share, "{:.0%}"), published)


EXPERIMENTS = {
    "Breton 2013, chapter 2: risk": _risk,
    "Breton 2013, chapter 3: the world model": _world_model,
    "Breton 2013, chapters 4 and 5: encounters and hidden states": _molecular,
    "Gallistel et al. 2001: matching, and changes of rate": _matching,
}


def reproduce(data: Path, seed: int) -> Iterator[tuple[str, list[Finding]]]:
    """Each experiment has a fresh rat, and a folder of its own under `data`."""

    def run(protocol: str, rat: str, count: int, *assignments: str) -> Dataset:
        nonlocal seed
        inputs, seeds = load_inputs(protocol, None, None, assignments), range(seed, seed + count)
        seed += count
        folder = data / "-".join((protocol, *assignments)).replace("=", "-")
        return Dataset(recorded(inputs, rat, seeds, folder))

    for title, experiment in EXPERIMENTS.items():
        yield title, list(experiment(run))

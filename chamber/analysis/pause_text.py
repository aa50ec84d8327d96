"""The analyses of pauses and of encounters, as tables for the terminal and the report both."""

from collections.abc import Iterator, Sequence
from math import inf, isnan

from chamber.analysis.anova import SHUFFLES, Anova
from chamber.analysis.encounters import Bouts, Encounters
from chamber.analysis.pauses import Comparison, Pauses

Titled = tuple[str, Sequence[str], Sequence[Sequence[object]]]
"""A title, headings and rows."""

PAUSES_KEY = (
    "+: a lower bound, since it rests on censored pauses. The robust ANOVA is Breton's: its p "
    "values are too small, so go by those of the rank test (Kruskal-Wallis, "
    f"{SHUFFLES} shuffles). Post-hoc p values have Bonferroni's correction."
)
ENCOUNTERS_KEY = (
    "Bayes factors are for a step against gradual change. Breton's, one for each frequency and "
    "price, can take a gradual learner for a step, so go by the pooled one."
)
JEFFREYS = (("trivial", 0.5), ("substantial", 1), ("strong", 1.5), ("very strong", 2))
"""Each grade of evidence, and the log10 Bayes factor at which it ends."""


def _figure(value: float | None, form: str = ".3g", bound: bool = False) -> str:
    return "-" if value is None or isnan(value) else f"{value:{form}}{'+' * bound}"


def _p(value: float) -> str:
    return "<0.0001" if value < 1e-4 else _figure(value, ".4f")


def _level(level: str | float) -> str:
    return level if isinstance(level, str) else f"{level:.4g}"


def _tests(anova: Anova, rank_p: float) -> tuple[str, ...]:
    f = "infinite" if anova.f == inf else _figure(anova.f, ".2f")
    df = f"{anova.df_between}, {anova.df_within:.1f}"
    return f, df, _figure(anova.eta_squared, ".3f"), _p(anova.p), _p(rank_p)


def comparisons(found: Pauses) -> Iterator[tuple[str, str, Comparison]]:
    """Each with its title, and the name of its levels."""
    after = "Trailing trials, by the"
    for title, level, comparison in (
        ("By kind of trial", "kind", found.by_kind),
        (f"{after} test before", "test", found.by_test_before),
        (f"{after} frequency of a test at their own price", "Hz", found.by_frequency_before),
        (f"{after} price of a test with a strong train", "price, s", found.by_price_of_strong),
        (f"{after} price of a test with a weak train", "price, s", found.by_price_of_weak),
    ):
        if comparison:
            yield title, level, comparison


def pause_tables(found: Pauses) -> Iterator[Titled]:
    for title, level, comparison in comparisons(found):
        cut = f"censored at {found.limit_s:.4g} s"
        yield (
            title,
            (level, "trials", cut, "robust mean, s", "standard error", "median, s"),
            [
                (
                    *(_level(g.level), g.trials, g.censored),
                    *(_figure(g.mean_s, ".2f", g.mean_censored), _figure(g.error_s, ".2f")),
                    _figure(g.median_s, ".2f", g.median_censored),
                )
                for g in comparison.groups
            ],
        )
        if comparison.anova and comparison.rank_p:
            rows = [("all", *_tests(comparison.anova, comparison.rank_p))]
            rows += [
                (" against ".join(map(_level, pair.levels)), *_tests(pair.anova, pair.rank_p))
                for pair in comparison.post_hoc
            ]
            yield (
                f"{title}: {'pauses differ' if comparison.differs else 'no difference is shown'}",
                ("groups", "robust F", "df", "eta squared", "ANOVA p", "rank p"),
                rows,
            )


def grade(log10_odds: float) -> str:
    return next((name for name, end in JEFFREYS if abs(log10_odds) < end), "decisive")


def encounter_summary(found: Encounters) -> list[str]:
    lines = [
        f"{found.trials} test trials with a certain reward had {found.pauses} pauses. The "
        f"{found.censored_pauses} that were censored, and {found.zero_pauses} of no length, are "
        "left out of the Bayes factors."
    ]
    if pooled := found.pooled:
        lines.append(f"Pooled verdict: {pooled.verdict}.")
        if count := pooled.rewards_to_settle:
            lines[-1] += f" Pauses settle after {count} reward{'s' * (count > 1)}."
        lines[-1] += f" The log10 Bayes factor is {pooled.log10_bayes_factor:+.1f}."
    if not isnan(found.median_rewards_to_settle):
        lines.append(
            "Breton's method: the median finite log10 Bayes factor is "
            f"{_figure(found.median_log10_bayes_factor, '+.2f')}, and the median number of rewards "
            f"before pauses settle is {found.median_rewards_to_settle:g}."
        )
    first, later = found.first_work, found.later_work
    lines.append(
        f"Work bouts: {_figure(first.mean)} for a trial's first reward, and {_figure(later.mean)} "
        "for later ones. The highest price that takes significantly fewer than two is "
        f"{_figure(first.single_bout_price_s)} s and {_figure(later.single_bout_price_s)} s."
    )
    return lines


def _bouts(found: Bouts | None) -> tuple[object, ...]:
    if not found or not found.rewards:
        return 0, found.censored if found else 0, "-"
    low, high = found.interval
    return found.rewards, found.censored, f"{found.mean:.2f} ({low:.2f}-{high:.2f})"


def encounter_tables(found: Encounters) -> Iterator[Titled]:
    yield (
        "Step against gradual change, by Breton's method",
        ("Hz", "price, s", "trials", "log10 Bayes factor", "evidence", "rewards to settle"),
        [
            (
                *(_level(c.frequency_hz), _level(c.price_s), c.trials, f"{odds:+.2f}"),
                "one reward only"
                if c.one_reward_only
                else f"{grade(odds)}, for {'a step' if odds >= 0 else 'gradual change'}",
                c.rewards_to_settle,
            )
            for c in found.cells
            if (odds := c.log10_bayes_factor) is not None
        ],
    )
    yield (
        "Unsigned change in time allocation at each reward",
        ("reward", "trials", "censored", "mean", "standard error", "excess over later ones", "p"),
        [
            (
                *(c.reward, c.trials, c.censored, f"{c.mean:.3f}", _figure(c.error, ".3f")),
                *(_figure(c.excess, "+.3f"), _p(c.p)),
            )
            for c in found.changes
        ],
    )
    later = {bouts.price_s: bouts for bouts in found.later_work.by_price}
    each = "censored", "bouts each"
    yield (
        "Work bouts, with 95 % family-wise intervals",
        ("price, s", "first rewards", *each, "later rewards", *each),
        [
            (_level(first.price_s), *_bouts(first), *_bouts(later.get(first.price_s)))
            for first in found.first_work.by_price
        ],
    )

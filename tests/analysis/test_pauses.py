"""`chamber analyze pauses` and `encounters`: by hand, against SciPy, and on known rats."""

import json
from functools import cache
from itertools import combinations, permutations
from math import inf, isnan, log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import chamber
from chamber.analysis.pauses import settling
from chamber.analysis.pauses.anova import anova, bisquare, rank_test
from chamber.analysis.pauses.encounters import encounters
from chamber.analysis.pauses.priming import compare, pauses
from chamber.report import style
from chamber.report.parts import Plot
from chamber.report.pauses import pauses_and_encounters
from chamber.sim.catalogue import load_rat
from tests.report.tables import context_of
from tests.support import command, edited, paw, simulate, write

SEEDS = 1, 2, 3
MOLECULAR = "model: molecular"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    @cache
    def sessions(rat_text, seed, protocol="triads", count=4):
        folder = tmp_path_factory.mktemp("rat")
        rat = load_rat(str(write(folder / "rat.yaml", rat_text)))[0]
        for number in range(count):
            simulate(folder, protocol, rat, seed=100 * seed + number)
        return chamber.load(folder)

    return sessions


def robust(groups):
    return anova(groups, [*map(bisquare, groups)])


@settings(max_examples=25)
@given(st.lists(st.integers(2, 30), min_size=2, max_size=6), st.integers(0, 99))
def test_with_weights_of_one_it_is_the_ordinary_anova(sizes, seed):
    random = np.random.default_rng(seed)
    groups = [random.gamma(2, 1 + place, size) for place, size in enumerate(sizes)]
    found, ordinary = anova(groups, [*map(np.ones_like, groups)]), stats.f_oneway(*groups)
    assert (found.f, found.p) == pytest.approx(tuple(ordinary))
    assert found.df_within == sum(sizes) - len(sizes)


def test_weights_and_degrees_of_freedom_by_hand():
    reach = 4.685 * stats.median_abs_deviation([1, 2, 3, 4, 25], scale="normal")
    near, far = (1 - 1 / reach**2) ** 2, (1 - 4 / reach**2) ** 2
    assert bisquare(np.array([1.0, 2, 3, 4, 25])) == pytest.approx([far, near, 1, near, 0], 1e-5)
    # Means 1 and 5, each of weight 2: between 16, within 2, and 2 - 1.5 / 2 degrees each.
    found = anova([np.array([0.0, 1, 2]), np.array([3.0, 5, 7])], [np.array([0.5, 1, 0.5])] * 2)
    assert (found.df_within, found.eta_squared) == pytest.approx((2.5, 16 / 21))
    assert found.f == pytest.approx(16 / (5 / 2.5))


def test_censored_tiny_and_missing_groups():
    samples = {"a": [0.0] * 9, "b": [25, 25.002, 90, 25, 25, 25, 3], "c": [4.0], "d": []}
    found = compare({name: np.array(values) for name, values in samples.items()}, 25)
    _, b, c, d = found.groups
    assert (b.mean_s, b.censored, b.mean_censored, b.median_censored) == (25, 6, True, True)
    assert (c.mean_s, c.mean_censored) == (4, False) and isnan(c.error_s) and isnan(d.mean_s)
    assert (found.anova.f, found.anova.eta_squared, found.anova.df_between) == (inf, 1, 1)
    assert found.differs and [pair.difference_s for pair in found.post_hoc] == [25]
    alike = compare({"a": np.full(9, 25.0), "b": np.full(7, 100.0)}, 25)
    assert isnan(alike.anova.f) and alike.rank_p == 1 and not alike.post_hoc
    assert compare({"a": np.arange(9.0), "b": np.ones(1)}, 25).anova is None


@pytest.mark.parametrize("seed", range(3))
def test_large_groups_get_the_p_that_shuffling_gives(monkeypatch, seed):
    random = np.random.default_rng(seed)
    groups = [random.gamma(2, mean, 220).clip(0, 2) for mean in (1, 1, 1.1)]
    quick = rank_test(groups)
    monkeypatch.setattr("chamber.analysis.pauses.anova.LARGE_GROUP", 10**9)
    assert 0 < abs(quick - rank_test(groups, 10_000)) < 0.02


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shift", [0, 0.3, 0.6, 1, 9])
def test_the_rank_tests_short_cuts_leave_its_p_as_it_is(monkeypatch, seed, shift):
    random = np.random.default_rng(seed)
    groups = [random.normal(0, 1, 900), random.normal(shift, 1, 90)]
    quick = rank_test(groups, 499, tests=3)
    monkeypatch.setattr("chamber.analysis.pauses.anova._NEVER", 0)
    assert quick == min(1, 3 * rank_test(groups, 499))


@pytest.mark.parametrize(
    "values", [(1, 2, 3, 25, 25, 25), (4, 4, 1, 4, 9, 8), (1, 3, 2, 5, 4, 6)], ids=str
)
def test_the_rank_test_of_three_groups_agrees_with_every_order(values):
    def groups(order):
        return np.split(np.array(order, float), [1, 3])

    spreads = np.array([stats.kruskal(*groups(order))[0] for order in permutations(values)])
    exact = np.mean(spreads >= spreads[0] - 1e-9)
    assert rank_test(groups(values), 20_000) == pytest.approx(exact, abs=0.01)


def test_the_rank_test_agrees_with_every_arrangement():
    values = np.array([1.0, 2, 25, 3, 25, 25, 25, 25, 25])
    splits = [
        stats.kruskal(values[[*rows]], np.delete(values, rows))[0]
        for rows in combinations(range(9), 3)
    ]
    exact = np.mean(np.array(splits) >= splits[0] - 1e-9)
    assert rank_test([values[:3], values[3:]], 20_000) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(("mean_s", "sizes"), [(3, (42,) * 3), (30, (42,) * 3), (100, (3, 3, 99))])
def test_null_pauses_fool_the_published_anova_and_not_the_rank_test(mean_s, sizes):
    random = np.random.default_rng(0)
    nulls = [[np.minimum(25, random.gamma(2, mean_s / 2, n)) for n in sizes] for _ in range(400)]
    assert np.mean([rank_test(groups, 199) <= 0.05 for groups in nulls]) < 0.08
    if mean_s < 100:  # beyond, nothing varies among the pauses that count, and it gives no p
        assert np.mean([robust(groups).p <= 0.05 for groups in nulls]) > 0.08


@pytest.mark.parametrize("seed", SEEDS)
def test_a_world_model_shows_in_the_pauses_and_so_do_its_errors(run, seed):
    (found,) = pauses(run(MOLECULAR, seed, "subjective-price", 2))
    leading, test, trailing = found.by_kind.groups
    assert leading.mean_s < 1 < test.mean_s < 5 and trailing.mean_s == 25 == found.limit_s
    assert found.by_kind.anova.eta_squared > 0.44
    assert [pair.rank_p < 0.05 for pair in found.by_kind.post_hoc] == [True] * 3
    like_leading, like_trailing, neither = found.by_test_before.groups
    assert like_trailing.mean_s < 1 < like_leading.mean_s < 10 and neither.mean_censored
    assert like_leading.trials == like_trailing.trials == 8 and found.by_test_before.differs
    assert found.by_frequency_before.differs and found.by_price_of_strong.differs


def test_cost_misleads_the_rat_and_a_low_payoff_alone_does_not(run):
    data = run(MOLECULAR, 1, "subjective-price", 2)
    (found,) = pauses(data)
    leading, strong, weak, others = found.by_low_payoff.groups
    assert (strong.trials, weak.trials, others.trials) == (2, 2, 2 * 126 - 4)
    assert leading.mean_s < 1 and min(strong.mean_s, weak.mean_s) > 10
    points = [point for point in found.by_cost if point.train == "weak"]
    assert [10**p.log10_price_ratio for p in points] == pytest.approx(2.0 ** np.arange(-3, 4))
    assert points[0].pauses.mean_s < 1 and points[-1].pauses.mean_censored


def test_costs_come_from_the_rats_own_subjective_price(run):
    rat = "model: mountain\nsubjective_price: {least: 2 s, bend: 0.5 s}"
    (found,) = pauses(run(rat, 1, "subjective-price", 2))
    felt_s = 2 + 0.5 * np.log1p(np.exp((2.0 ** np.arange(-3, 4) - 2) / 0.5))
    ratios = [point.log10_cost_ratio for point in found.by_cost if point.train == "weak"]
    assert ratios == pytest.approx(np.log10(felt_s / felt_s[3]), abs=0.1)


@pytest.mark.parametrize("rat", [f"{MOLECULAR}\nworld_model: no", "model: mountain"])
def test_a_rat_with_no_world_model_shows_none(run, rat):
    results = [pauses(run(rat, seed, "subjective-price", 1))[0] for seed in SEEDS]
    assert all(found.by_kind.anova.eta_squared < 0.1 for found in results)
    assert min(min(r.by_kind.rank_p, r.by_test_before.rank_p) for r in results) > 0.05 / 6


def summed(pauses_s):
    """From an array by cell, trial and reward."""
    cells, _, rewards = np.indices(pauses_s.shape).reshape(3, -1)
    return settling.sums(cells, rewards, pauses_s.ravel(), pauses_s.shape[::2])


def test_the_published_bayes_factor_agrees_with_scipys_gamma_fits():
    drawn = np.random.default_rng(0).gamma(3, [1, 1.5, 2, 3, 3], (12, 5))

    def fit(values):
        shape, _, scale = stats.gamma.fit(values.ravel(), floc=0)
        return np.array([shape * scale, shape**0.5 * scale])

    def likelihood(ramp):
        mean, deviation = np.transpose(ramp)
        return stats.gamma.pdf(drawn, (mean / deviation) ** 2, scale=deviation**2 / mean).prod()

    step, gradual = [], []
    for n in (1, 2, 3):
        step.append(likelihood([fit(drawn[:, :n])] * n + [fit(drawn[:, n:])] * (5 - n)))
        ramp = np.linspace(fit(drawn[:, 0]), fit(drawn[:, n + 1 :]), n + 2)
        gradual.append(likelihood([*ramp, *[ramp[-1]] * (3 - n)]))
    odds, settled = settling.as_published(summed(drawn[None])[:, 0])
    assert odds == pytest.approx(log(sum(step) / sum(gradual), 10), abs=1e-5)
    assert settled == (np.argmax(step) + 1 if odds > 0 else np.argmax(gradual) + 2)


@pytest.mark.parametrize(
    ("left", "verdict", "settled"),
    [([1], "step", 1), ([1, 1, 1], "step", 3), ([1, 0.75, 0.5, 0.25], "gradual", 4)],
)
def test_the_pooled_test_recovers_known_changes(left, verdict, settled):
    means = np.geomspace(0.3, 30, 10)[:, None, None] ** (1 - np.pad(left, (0, 15 - len(left))))
    found = settling.pooled(summed(np.random.default_rng(0).gamma(2, means, (10, 30, 15))))
    assert (found.verdict, found.rewards_to_settle) == (verdict, settled)


@pytest.mark.parametrize("seed", SEEDS)
def test_pauses_that_never_change_are_no_step(seed):
    means = np.geomspace(0.3, 30, 10)[:, None, None]
    found = settling.pooled(summed(np.random.default_rng(seed).gamma(2, means, (10, 30, 15))))
    assert found.verdict == "no change"


@pytest.mark.parametrize("seed", SEEDS)
def test_one_reward_is_enough_for_the_molecular_rat(run, seed):
    (found,) = encounters(run(MOLECULAR, seed, "subjective-price", 2))
    assert (found.pooled.verdict, found.pooled.rewards_to_settle) == ("step", 1)
    assert found.changes[0].p < 0.05 and found.first_work.mean == 1 < found.later_work.mean


@pytest.mark.parametrize("seed", SEEDS)
def test_a_gradual_learner_is_no_step(run, seed):
    (found,) = encounters(run(f"{MOLECULAR}\nlearning_rate: 0.2", seed, count=3))
    assert found.pooled.verdict == "gradual" and found.pooled.rewards_to_settle > 3


def test_a_test_trial_by_hand(tmp_path):
    """The test trial's lever comes out at 45 s, for 25 s; a reward costs 1 s, then a 2 s wait."""
    protocol = edited(tmp_path, "subjective-price")
    text = (tmp_path / "subjective-price.yaml").read_text()
    sweeps = text[text.index("    - {price: 0.125") : text.index("\nstop:")]
    one = "    - {price: 1 s, frequency: $frequencies, points: 3}\n"
    write(tmp_path / "subjective-price.yaml", text.replace(sweeps, one))
    holds = (48, 48.4), (48.9, 49.6), (52.5, 53), (55, 55.6)
    simulate(tmp_path / "d", protocol, paw(*holds), 125, debounce_us=0)
    (found,) = encounters(chamber.load(tmp_path / "d"))
    assert (found.trials, found.pauses, found.censored_pauses) == (1, 3, 1)
    assert (found.first_work.mean, found.later_work.mean) == (1, 2)
    (later,) = found.later_work.by_price
    assert (later.rewards, later.censored) == (1, 1)
    assert later.interval == pytest.approx((0.2422, 7.2247), abs=1e-4)  # Garwood's, for 2
    assert [c.mean for c in found.changes] == pytest.approx([1.5 / 4.5 - 1 / 4, 1 / 4], abs=1e-3)
    assert [c.censored for c in found.changes] == [0, 1]
    assert found.pooled is None and found.cells[0].log10_bayes_factor is None


@pytest.mark.parametrize("name", ["pauses", "encounters"])
def test_the_commands_keep_conditions_apart_and_say_when_they_cannot_answer(tmp_path, name):
    simulate(tmp_path / "a", "triads", load_rat("molecular")[0], 3000)
    simulate(tmp_path / "a", "subjective-price", paw(), 600)
    results = json.loads(command("analyze", name, tmp_path / "a", "--json").stdout)["results"]
    assert [r["labels"]["protocol"] for r in results] == ["triads", "subjective-price"]
    shown = command("analyze", name, tmp_path / "a")
    assert shown.returncode == 0 and not shown.stderr and "nan" not in shown.stdout
    assert ("25.00+" if name == "pauses" else "too few pauses") in shown.stdout
    simulate(tmp_path / "b", "screening", paw(), 10)
    refused = command("analyze", name, tmp_path / "b")
    assert refused.returncode == 2 and "no complete" in refused.stderr


def test_the_report_draws_both_even_for_a_rat_that_never_presses(tmp_path):
    simulate(tmp_path, "subjective-price", paw(), 3000)
    with style.styled():
        sections = pauses_and_encounters(context_of(tmp_path))
        plots = [b for section in sections for b in section.blocks if isinstance(b, Plot)]
        drawn = [plot.figure.saved([], ["svg"])["svg"] for plot in plots]
    assert b"Pause after priming" in drawn[0] and b"Work bouts" in drawn[-1]

"""Transitions, overadjustments, returns and reversions, in sessions whose stays are known."""

import json
from math import log10

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import chamber
from chamber.analysis.concurrent.adjustment import FEWEST_CYCLES, fit_ramp
from chamber.analysis.concurrent.series import EventSeries
from chamber.analysis.mountain.options import Options
from chamber.report.writing import write_report
from tests.analysis.two_levers import REVERSAL, analysed, imported, sessions
from tests.support import command

LEFT, RIGHT = (10, 40), (40, 10)


def scripted(data, parts, subject="M1", seed=0, reward_every_s=None):
    """Each part has its schedules, and the log10 ratio of stays in each of its 10 s cycles. Each
    stay has one reward, or one for each so many seconds on its lever."""
    rows, now_s, random, owed = [], 0.0, np.random.default_rng(seed), {"left": 0, "right": 0}
    for vi_s, ratios in parts:
        rows += [f"{now_s} schedule {lever} vi_s={s}" for lever, s in zip(owed, vi_s, strict=True)]
        for ratio in 10 ** random.normal(ratios, 0.01):
            for lever, stay_s in ("left", 8 * ratio / (1 + ratio)), ("right", 8 / (1 + ratio)):
                rows.append(f"{now_s} lever_down {lever}")
                while owed[lever] < stay_s:
                    rows.append(f"{now_s + owed[lever]} reward {lever}")
                    owed[lever] += reward_every_s or stay_s
                owed[lever] -= stay_s
                rows.append(f"{now_s + stay_s} lever_up {lever}")
                now_s += stay_s + 1
    imported(data, rows, subject)
    return data


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(20, 32))
def test_the_ramp_is_the_best_of_every_regression(seed, count):
    y, k = np.random.default_rng(seed).normal(size=count), np.arange(count)
    ramps = [
        (np.polyfit(np.clip((k - first + 1) / length, 0, 1), y, 1, full=True)[1][0], first, length)
        for first in range(FEWEST_CYCLES, count)
        for length in range(1, count - FEWEST_CYCLES - first + 2)
    ]
    assert fit_ramp(y, 0)[:2] == min(ramps)[1:]


@pytest.mark.parametrize("length", [1, 40])
def test_the_interval_of_a_length_mostly_holds_it_among_exponential_stays(length):
    truth = np.interp(range(400), [204, 204 + length], [log10(9), -log10(9)])
    stays = np.random.default_rng(0).exponential(size=(100, 2, 400))
    intervals = [fit_ramp(truth + np.log10(a / b), 200)[2] for a, b in stays]
    assert np.mean([low <= length <= high for low, high in intervals]) >= 0.85


@pytest.mark.parametrize(("length", "gain"), [(1, 1.5), (8, 0.7)])
def test_a_late_start_is_no_long_transition_and_going_too_far_is_seen(tmp_path, length, gain):
    old, new = log10(4), log10(4) - gain * log10(16)
    after = np.interp(range(100), [5, 5 + length], [old, new])
    (change,) = analysed(scripted(tmp_path, [(LEFT, [old] * 50), (RIGHT, after)])).transitions
    found = change.adjustment
    assert (found.cycles, found.cycles_to_done) == (length, 5 + length)
    assert (found.began_s, found.done_s) == approx((550, 550 + 10 * length))
    assert found.gain[1] == approx(gain, abs=0.01) and found.overadjusted == (gain > 1)


@pytest.mark.parametrize(("vi_s", "ratio"), [(RIGHT, 0.6), (RIGHT, 1), ((20, 80), -0.6)])
def test_there_is_no_adjustment_unless_stays_follow_a_new_ratio(tmp_path, vi_s, ratio):
    found = analysed(scripted(tmp_path, [(LEFT, [0.6] * 50), (vi_s, [ratio] * 100)]))
    assert found.transitions[0].adjustment is None and found.lags.median_cycles is None


def test_returns_by_hand(tmp_path):
    rows = ["1 lever_down left", "2 reward left", "4 lever_up left", "6 lever_down right"]
    rows += ["7 reward right", "8 lever_up right", "10 lever_down left", "11.5 reward left"]
    imported(tmp_path, [*rows, "12 lever_up left"])
    (timeline,) = chamber.load(tmp_path).timelines([0])
    series = EventSeries.of_returns(timeline, "left", timeline.spans[0])
    assert (series.times.tolist(), series.duration) == ([1, 4.5], 5)
    (whole,) = analysed(tmp_path).sessions
    assert (whole.left.return_hz, whole.right.return_hz) == (2 / 5, 1 / 2)


@pytest.mark.parametrize(("reward_every_s", "steady"), [(3, True), (None, False)])
def test_stays_can_change_with_or_without_the_returns(tmp_path, reward_every_s, steady):
    parts = (LEFT, [0.6] * 100), (RIGHT, [-0.6] * 100)
    (change,) = analysed(scripted(tmp_path, parts, reward_every_s=reward_every_s)).transitions
    assert change.returns.stays_logit > 6
    assert change.returns.returns_logit < 1 if steady else change.returns.returns_logit > 6


def reverting(data):
    ratio = log10(4)
    scripted(data, [(LEFT, [ratio] * 80), (RIGHT, [-ratio] * 80)])
    for opening in 0, -ratio - 0.1:
        scripted(data, [(RIGHT, [opening] * 61 + [-ratio] * 70)])
    return scripted(data, [(LEFT, [ratio] * 80)])


def test_a_session_that_opens_halfway_back_is_a_reversion(tmp_path):
    half, none = analysed(reverting(tmp_path)).reversions
    assert (half.sessions_after, half.share, half.reverted) == (1, approx(0.5, abs=0.01), True)
    assert (none.sessions_after, none.reverted) == (2, False)
    (entry,) = json.loads(command("analyze", "changes", tmp_path, "--json").stdout)["subjects"]
    assert entry["reversions"][0]["reverted"] and entry["lags"]["median_cycles"] == 1
    shown = command("analyze", "matching", tmp_path).stdout
    assert "reverted" in shown and "returns, 12 min on" in shown and "length, cycles" in shown


def test_the_report_draws_them_and_compares_rats(tmp_path):
    scripted(reverting(tmp_path), [(LEFT, [0.6] * 80)], "M2")
    figures = write_report([tmp_path], tmp_path / "r.html", "svg", Options())
    kinds = {figure.name.split("-")[1] for figure in figures}
    assert "<summary>Matching across rats" in (tmp_path / "r.html").read_text("utf-8")
    assert kinds >= {"returns", "transitions", "reversions", "matching"}


def test_the_matching_rat_shifts_at_once_and_one_that_averages_does_not(tmp_path):
    quick = analysed(sessions(tmp_path / "a", REVERSAL, range(1, 6))).lags
    slow = analysed(sessions(tmp_path / "b", REVERSAL, range(1, 4), averaging="20 min")).lags
    assert quick.median_cycles < 10 and slow.median_cycles > 54  # the paper's quickest slow one

"""The stays table and `chamber analyze matching`."""

import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import chamber
from chamber.analysis.concurrent.lines import fit_line
from chamber.analysis.concurrent.matching import analyse_matching
from chamber.analysis.frames import records
from chamber.analysis.mountain.options import Options
from chamber.report.writing import write_report
from chamber.sim.matching import MatchingRat, MatchingRatFile
from chamber.sim.paw import Paw
from tests.analysis.two_levers import REVERSAL, analysed, imported, sessions
from tests.session.attended import attend
from tests.support import SHARED, S, command, needs_recordings, paw, random_moves, simulate, write

ENRICHED = ["vi_left=57.14 s", "vi_right=57.14 s", "vi_left_after=6.67 s", "vi_right_after=6.67 s"]
CODES = {
    **{"1": "lever_down left", "11": "lever_up left", "21": "reward left"},
    **{"3": "lever_down right", "13": "lever_up right", "23": "reward right"},
}


def columns(table, *names):
    return [tuple(record[name] for name in names) for record in records(table)]


def test_stays_leave_out_trains_and_a_fault_and_are_censored_where_the_levers_go_in(tmp_path):
    rates = "schedule left vi_s=5", "schedule right vi_s=9"
    out, back = ("lever_out left", "lever_out right"), ("lever_in left", "lever_in right")
    rows = [
        *("0.5 lever_down right", "0.7 lever_up right"),
        *(f"1 {row}" for row in (*rates, *out)),
        *("2 lever_down left", "3 lever_up left", "3.5 lever_down left", "4 reward left"),
        *("4 train - duration_ms=500", "6 lever_up left"),
        *("8 lever_down right", "8 reward right", "8 train - duration_ms=500"),
        *("8.2 lever_up right", "10 lever_down left", "11 reward left"),
        *("11 train - duration_ms=500", "11.25 train_cut", "11.25 fault - cause=reset"),
        *(f"11.25 {row}" for row in back),
        *(f"40 {row}" for row in (*rates, *out)),
        *("42 lever_up left", "43 schedule left vi_s=20", "45 lever_down right", "46 session_end"),
    ]
    folder = imported(tmp_path, rows)
    names = "lever", "start_s", "duration_s", "travel_s", "responses", "rewards", "censored"
    assert columns(chamber.load(folder).stays, *names) == [
        ("left", 1, 3.5, 2, 2, 1, False),
        ("right", 6.5, 0.5, 1.5, 1, 1, False),
        ("left", 8, 1, None, 1, 1, True),
        ("left", 9, 2, 3, 0, 0, False),
        ("right", 14, 1, None, 1, 0, True),
    ]
    assert next(chamber.load(folder).timelines([0])).spans == [(0, 12, (5, 9)), (12, 15, (20, 9))]


def test_an_import_may_log_rewards_late_or_early_and_rows_that_we_do_not_know(tmp_path):
    rows = [
        *("1 lever_down left", "2 lever_up left", "2.01 reward left", "2.5 lick left"),
        *("4 reward right", "4 lever_down right", "4.5 code_17", "6 lever_up right", "6.01 reward"),
    ]
    stays = chamber.load(imported(tmp_path, rows)).stays
    assert columns(stays, "lever", "duration_s", "rewards") == [("left", 1, 1), ("right", 2, 2)]


def test_without_releases_a_stay_ends_at_its_last_press(tmp_path):
    rows = ["1 lever_down left", "4 lever_down left", "7 lever_down right", "9 lever_down left"]
    folder = imported(tmp_path, [*rows, "11 lever_down left", "30 note"])
    found = columns(chamber.load(folder).stays, "duration_s", "travel_s", "zero_length")
    assert found == [(3, 3, False), (0.5, 2, True), (2, None, False)]
    assert any("no releases" in message for message in analysed(folder).messages)


@settings(max_examples=10)
@example(1, 1)  # The pause comes during a train.
@given(st.integers(0, 999), st.integers(1, 20))
def test_the_clock_is_the_tasks_own_through_a_pause(tmp_path_factory, seed, pause_s):
    data, deeds = tmp_path_factory.mktemp("paused"), [(pause_s, "pause"), (pause_s + 7, "resume")]
    protocol = write(
        data / "short.yaml",
        "task: concurrent-vi\ntrain: {duration: 500 ms, pulse: 100 us, frequency: 126 Hz}\n"
        "duration: 40 s\nvi: {left: 2 s, right: 3 s}\n",
    )
    ran = attend(data, str(protocol), Paw(random_moves(seed, 80)), None, *deeds, seed=seed)
    (timeline,) = chamber.load(ran.recording.folder).timelines([0])
    assert timeline.clock_s == pytest.approx(40, abs=1e-5)
    assert timeline.stays["rewards"].sum() == len(ran.all("reward"))
    assert (timeline.stays["start_s"] >= timeline.stays["end_s"].shift(fill_value=0)).all()


@needs_recordings
@pytest.mark.parametrize(
    ("mouse", "left", "right"),
    [
        ("M002", (154, 13, 81, 623.80), (147, 39, 81, 1165.89)),
        ("M005", (271, 39, 91, 2647.01), (198, 17, 92, 3608.95)),
    ],
)
def test_two_real_mice(tmp_path, mouse, left, right):
    pairs = map(str.split, (SHARED / "concurrent-vi" / f"{mouse}.txt").read_text().splitlines())
    folder = imported(tmp_path, [f"{time} {CODES[code]}" for time, code in pairs])
    (subject,) = json.loads(command("analyze", "matching", folder, "--json").stdout)["subjects"]
    (session,) = subject["sessions"]
    for lever, known in ("left", left), ("right", right):
        found = [session[lever][key] for key in ("responses", "rewards", "stays", "stay_total_s")]
        assert found == pytest.approx(known)


def test_subjects_and_origins_are_kept_apart(tmp_path):
    for subject, origin, up in ("A", "imported", 2), ("A", "real", 3), ("B", "real", 4):
        rows = ["1 lever_down left", f"{up} lever_up left", "9 lever_down right"]
        imported(tmp_path, rows, subject, origin)
    found = [(m.name, m.schedules[0].mean_stay_s) for m in analyse_matching(chamber.load(tmp_path))]
    assert found == [("A (imported)", 1), ("A", 2), ("B", 3)]


def test_one_lever_at_a_time_has_no_stays(tmp_path):
    ran = simulate(tmp_path, "triads", paw((11, 30)), 40)
    assert chamber.load(ran.folder).stays.empty
    result = command("analyze", "matching", ran.folder)
    assert (result.returncode, "there are no stays" in result.stderr) == (2, True)


def test_a_line_agrees_with_scipy():
    x, noise = np.random.default_rng(0).normal(3, 1, (2, 12))
    ours, theirs = fit_line(x, x + noise), stats.linregress(x, x + noise)
    assert ours.slope_interval == pytest.approx(
        stats.t.interval(0.95, 10, theirs.slope, theirs.stderr)
    )
    assert ours.intercept_interval == pytest.approx(
        stats.t.interval(0.95, 10, theirs.intercept, theirs.intercept_stderr)
    )
    assert ours.r_squared == pytest.approx(theirs.rvalue**2)


@pytest.fixture(scope="module", params=[range(1, 5), range(5, 9)])
def seeds(request):
    return request.param


@pytest.fixture(scope="module")
def reversals(tmp_path_factory, seeds):
    return sessions(tmp_path_factory.mktemp("reversals"), REVERSAL, seeds)


def test_a_matching_rat_matches_and_an_indifferent_one_does_not(reversals, tmp_path, seeds):
    found = analysed(reversals)
    assert found.equation_1.slope == pytest.approx(1, abs=0.2)
    assert found.equation_2 is None
    indifferent = analysed(sessions(tmp_path, REVERSAL, seeds, sensitivity=0, a=0))
    assert indifferent.equation_1.slope == pytest.approx(0, abs=0.1)
    assert [t.note for t in indifferent.transitions] == ["the stays show no change"] * 4
    for pool in indifferent.schedules:  # It leaves each lever at half of b, 0.3 a second.
        assert (pool.mean_stay_s, pool.variation) == pytest.approx((2 / 0.3, 1), rel=0.1)
        assert (pool.shortest_travel_s, pool.mean_travel_s) == pytest.approx((1.5, 2), rel=0.05)


def test_a_change_detector_follows_sooner_than_a_running_average(reversals, tmp_path, seeds):
    quick = analysed(reversals)
    slow = analysed(sessions(tmp_path, REVERSAL, seeds, averaging="20 min")).lags
    assert all(
        t.reward_change_s == pytest.approx(t.scheduled_s, abs=120) for t in quick.transitions
    )
    assert 0 < quick.lags.median_delay_s < 240 < 480 < slow.median_delay_s
    assert quick.lags.share_uncertain >= 0.5
    assert (slow.measured, slow.share_uncertain) == (4, 0)


def test_leaving_rates_rise_with_income_unless_a_is_zero(tmp_path, seeds):
    found = analysed(sessions(tmp_path / "default", ENRICHED, seeds))
    assert 1 < found.equation_2.slope_interval[0] < found.equation_2.slope
    assert found.equation_2.intercept == pytest.approx(0.3, abs=0.06)
    assert found.equation_1 is None
    flat = analysed(sessions(tmp_path / "flat", ENRICHED, seeds, a=0)).equation_2
    assert flat.slope == pytest.approx(0, abs=0.4)


@pytest.mark.parametrize(
    "own",
    [
        pytest.param(range(1, 5), marks=pytest.mark.xfail(reason="3.3 (2.0 to 4.6)", strict=True)),
        range(5, 9),
    ],
)
def test_noisy_estimates_make_the_slope_of_equation_2_less_than_the_rats_own(tmp_path, own):
    assert analysed(sessions(tmp_path, ENRICHED, own)).equation_2.slope < 3


class LastIntervals:
    def __init__(self):
        self.since_us, self.last_us = [0, 0], [15 * S, 15 * S]

    def elapse(self, lever, span_us):
        self.since_us[lever] += span_us

    def reward(self, lever):
        self.since_us[lever], self.last_us[lever] = 0, max(self.since_us[lever], 1)

    def estimates_hz(self):
        return [S / last_us for last_us in self.last_us]


@pytest.mark.parametrize("seed", range(1, 4))
def test_the_preceding_intervals_matter_only_to_a_rat_that_tracks_them(tmp_path, seed):
    tracker = MatchingRat(MatchingRatFile(a=0, b="1 Hz"))
    tracker._rates = LastIntervals()
    ran = simulate(tmp_path / "tracker", "concurrent-vi", tracker, seed=seed)
    assert analysed(ran.folder).preceding.slope_interval[0] > 0.2
    steady = analysed(sessions(tmp_path / "steady", [], [seed]))
    assert steady.preceding.slope == pytest.approx(0, abs=0.15)
    assert any("no lag to measure" in message for message in steady.messages)


def test_the_table_and_the_report(tmp_path):
    data = sessions(tmp_path / "data", REVERSAL, (1, 2))
    imported(data, ["1 lever_down left", "2 lever_down right"])
    shown = command("analyze", "matching", data).stdout
    for words in "VI 7.1 s against 62.5 s", "Equation 1", "Median lag", "equation 2 needs", "M1":
        assert words in shown
    names = " ".join(f.name for f in write_report([data], tmp_path / "r.html", "svg", Options()))
    for figure in "stays", "cum-cum", "leaving-rates", "preceding", "change", "lags":
        assert f"-{figure}-" in names

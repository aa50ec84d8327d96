"""The measures of self-stimulation: by hand, and against simulated drugs of known effect."""

import asyncio
import json
from dataclasses import replace
from math import isnan, log10

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chamber
from chamber.analysis.thresholds import curve
from chamber.analysis.thresholds.groups import dose_rows, studies, time_rows
from chamber.analysis.thresholds.staircase import Level, levels, series_thresholds
from chamber.analysis.thresholds.table import thresholds
from chamber.errors import InputError
from chamber.experiments.simulation import days
from chamber.protocol.study_progress import PartDone
from chamber.room.prompts import StandIn
from chamber.sim.catalogue import load_rat
from chamber.sim.rat import Rat
from chamber.sim.virtual import VirtualBoard
from chamber.study.prepare import load_inputs
from chamber.units import NEVER
from tests.support import SUBJECT, S, command, conduct, header_for, write

HZ = np.array([160.0, 80, 40, 20, 10])


def test_a_half_maximal_frequency_worked_by_hand():
    assert curve.crossing(HZ, np.array([90, 100, 75, 25, 0]), 0.5) == pytest.approx(800**0.5)
    assert curve.crossing(HZ, np.array([100, 10, 100, 50, 0]), 0.5) == pytest.approx(20)
    assert isnan(curve.crossing(HZ, np.array([90, 100, 75, 60, 55]), 0.5))


def test_theta_zero_worked_by_hand():
    """In octaves above 10 Hz, the second curve crosses 20 to 60 % at 0.5, 0.75, 1, 1.5 and 2. Their
    mean is 1.15, and the slope is 37.5 / 1.45 % an octave, so zero is 1.5467 octaves below it."""
    assert curve.theta_zero(HZ, np.array([100, 100, 80, 0, 0])) == pytest.approx(20)
    bent = curve.theta_zero(HZ, np.array([100, 100, 60, 40, 0]))
    assert bent == pytest.approx(10 * 2 ** (1.15 - 40 * 1.45 / 37.5))
    assert isnan(curve.theta_zero(HZ, np.array([100, 100, 60, 40, 25])))


@given(st.lists(st.integers(0, 200), min_size=5, max_size=5), st.floats(0.1, 10))
def test_thresholds_move_with_the_frequencies_and_not_with_the_rates(counts, factor):
    rates = np.array(counts, float)
    moved = curve.theta_zero(HZ * factor, rates * 4)
    assert moved == pytest.approx(factor * curve.theta_zero(HZ, rates), nan_ok=True)


@pytest.mark.parametrize(("mean", "burst", "most"), [(2.5, 1, 4), (8, 1, 4), (2.5, 4, 60)])
def test_steady_pressing_is_seldom_taken_for_a_curve(mean, burst, most):
    """Of 2000 series: single presses by chance, and presses that come in bursts."""
    random, hz = np.random.default_rng(0), np.geomspace(160, 32, 15)
    counts = burst * random.poisson(mean, (2000, 15))
    evidence = np.array([curve.evidence_of_a_curve(hz, own, np.full(15, 50.0)) for own in counts])
    assert (evidence >= curve.LEAST_EVIDENCE).sum() <= most


def test_a_slow_rat_still_has_a_curve():
    random, hz = np.random.default_rng(0), np.geomspace(160, 32, 15)
    counts = random.poisson(1 + 15 / (1 + (60 / hz) ** 8), (200, 15))
    evidence = [curve.evidence_of_a_curve(hz, own, np.full(15, 50.0)) for own in counts]
    assert np.mean(np.array(evidence) >= curve.LEAST_EVIDENCE) > 0.95


def stairs(first, step, signs):
    return [Level(first + n * step, sign == "+") for n, sign in enumerate(signs)]


def test_staircase_thresholds_worked_by_hand():
    assert levels([9] * 5 + [8] * 4, [1, 0, 1, 0, 1, 1, 1, 0, 0]) == [(9, True), (8, False)]
    series = [
        stairs(110, -5, "+++--"),  # between 100 and 95
        stairs(90, 5, "--+-++"),  # between 95 and 110
        stairs(115, -5, "-+--"),  # from the series before: between 110 and 105
        stairs(100, 5, "---"),  # it reached the highest current
        stairs(110, -5, "--"),
    ]
    expected = [97.5, 102.5, 107.5, np.nan, np.nan]
    assert [*series_thresholds(series)] == pytest.approx(expected, nan_ok=True)


class Counter(Rat):
    """Makes a set number of presses in each trial, 0.6 s apart, so that each is rewarded."""

    def __init__(self, counts):
        super().__init__()
        self.counts, self.moves = iter(counts), 0

    def see_lever(self, time_us, lever, out):
        self.moves = 2 * next(self.counts) if out else 0
        self.due_us = time_us + S // 10 if self.moves else NEVER

    def move(self):
        self.moves -= 1
        self.due_us = self.due_us + 3 * S // 10 if self.moves else NEVER
        return 0, bool(self.moves % 2)


OCTAVES = ["points=5", "step=-0.30103", "trial_length=60 s"]
BASELINE = [9, 9, 9, 9, 9, 80, 80, 40, 0, 0, 100, 100, 50, 0, 0]


def counted(data, counts, drug, name="curve-shift", for_s=None, change=None, **choices):
    sets = ["test_series=2"] if name == "curve-shift" else [f"series={len(counts) // 5}"]
    header = header_for(data, name, for_s, sets=OCTAVES + sets, **choices)
    header = replace(header, extras={"drug": drug} if drug else {})
    board = VirtualBoard(Counter(counts), 5000)
    return conduct(change(header) if change else header, board, data, StandIn(board, drug).write)


def test_every_measure_of_a_session_worked_by_hand(tmp_path):
    """The baselines rise from 20 to 80 Hz, to 80 and to 100 presses. The first test is an octave
    lower, and half as high. A series lasts 350 s, of which the first 10 s are an interval."""
    counted(tmp_path, [*BASELINE, 46, 46, 46, 23, 0, 9, 5, 7, 3, 3], "cocaine 10 mg/kg")
    done = command("analyze", "thresholds", tmp_path, "--json")
    warm_up, baseline, _, shifted, abolished = json.loads(done.stdout)
    assert [warm_up["part"], baseline["part"], shifted["part"]] == ["discarded", "baseline", "test"]
    assert (baseline["theta0_hz"], baseline["half_max_hz"]) == pytest.approx((20, 40), rel=1e-4)
    expected = {
        **{"theta0_hz": 10, "half_max_hz": 20, "max_rate_per_min": 46, "total_rewards": 161},
        **{"theta0_pct": 50, "half_max_pct": 50, "max_rate_pct": 4600 / 90, "mcr_pct": 4600 / 90},
        **{"total_rewards_pct": 16100 / 225, "dose": 10, "test": 1, "minutes": 180.25 / 60},
    }
    assert {key: shifted[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert (abolished["theta0_hz"], abolished["half_max_hz"]) == (None, None)
    assert abolished["note"].startswith("no curve")
    assert abolished["max_rate_pct"] == pytest.approx(10)
    trials = thresholds(chamber.load(tmp_path)).trials
    mcr = trials[trials["series"] == 4]["mcr_pct"]
    assert mcr.tolist() == pytest.approx([4600 / 90] * 3 + [2300 / 90, 0])


def test_a_series_that_was_cut_short_has_no_total(tmp_path):
    counted(tmp_path, BASELINE * 2, "saline", for_s=5 * 350 - 60)
    last = thresholds(chamber.load(tmp_path)).series.iloc[-1]
    assert isnan(last["total_rewards_pct"]) and last["note"] == "cut short"


def test_a_session_without_parts_takes_the_days_earlier_one_as_its_baseline(tmp_path, one_day):
    counted(tmp_path, BASELINE, None, "rate-frequency")
    counted(tmp_path, [9, 5, 7, 3, 3], "pimozide", "rate-frequency")
    last = thresholds(chamber.load(tmp_path)).series.iloc[-1]
    assert (last["part"], last["max_rate_pct"]) == ("test", pytest.approx(10))
    assert isnan(last["half_max_hz"]) and last["note"].startswith("no curve")


def test_a_session_that_goes_on_after_a_crash_keeps_its_baseline_and_injection(tmp_path):
    first = counted(tmp_path, BASELINE + [1] * 5, "x 1 mg", for_s=3 * 350 + 150)

    def rest(header):
        plan = header.plans[0].resumed(PartDone(trials=17, since_injection_us=150 * S))
        extras = {"continues": {"session": first.folder.name, "max_amount": 1}}
        return replace(header, parts=(replace(header.parts[0], plan=plan),), extras=extras)

    second = counted(tmp_path, [40, 0, 0, 46, 46, 46, 23, 0], None, change=rest)
    for ran, started in ((first, "10:00"), (second, "10:30")):
        fields = json.loads((path := ran.folder / "session.json").read_text())
        write(path, json.dumps(fields | {"started": f"2027-01-04T{started}:00+00:00"}))
    *_, remnant, last = thresholds(chamber.load(tmp_path)).series.to_dict("records")
    assert isnan(remnant["half_max_hz"]) and "interrupted" in remnant["note"]
    assert (last["drug"], last["test"], last["half_max_pct"]) == (
        "x 1 mg",
        2,
        pytest.approx(50, 1e-4),
    )
    assert last["minutes"] == pytest.approx(30 + (210 + 180 - 1050.3) / 60)


def test_the_group_tables_worked_by_hand(tmp_path):
    """Highest rates of 100 % with saline, and 50, 60 and 70 % with the drug. t(2) is 4.303."""
    for number, top in enumerate((45, 54, 63)):
        subject = write(tmp_path / "rat.yaml", SUBJECT.replace("DE15", f"R{number}"))
        for drug, peak in (("Saline", 90), (("X 1 mg/kg", "x 1.0mg/kg")[number % 2], top)):
            counted(tmp_path / "data", BASELINE + [peak, peak, 20, 0, 0] * 2, drug, subject=subject)
    found = thresholds(chamber.load(tmp_path / "data"))
    (study,) = studies([found])
    assert (study.treatments, study.reference) == (["Saline", "X 1 mg/kg"], "Saline")
    _, row = (row for row in dose_rows(study) if row["measure"] == "max_rate_pct")
    reach = 4.303 * 10 / 3**0.5
    expected = {"rats": 3, "dose": 1, "mean": 60, "low": 60 - reach, "difference_mean": -40}
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    course = [r for r in time_rows(study) if r["measure"] == "max_rate_pct" and r["dose"] == 1]
    assert [(r["test"], round(r["minutes"]), round(r["mean"])) for r in course] == [
        (1, 3, 60),
        (2, 9, 60),
    ]
    assert studies([found], "x 1 MG/kg")[0].reference == "X 1 mg/kg"
    with pytest.raises(InputError, match="no session has this label"):
        studies([found], "water")
    assert command("report", "data", cwd=tmp_path).returncode == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "X 1 mg/kg, in 3 rats" in page and "Highest rate 60 (35 to 85)" in page
    figures = " ".join(path.name.lower() for path in tmp_path.rglob("*.svg"))
    assert all(word in figures for word in ("course", "doses", "mcr"))


def rehearsed(folder, protocol, rat, drug, sessions, *sets):
    inputs = replace(load_inputs(protocol, None, None, sets), drug=drug)
    path = str(write(folder / "rat.yaml", rat))
    for session in days(inputs, path, range(sessions), None, folder / "data"):
        asyncio.run(session.run(StandIn(session.board, drug).write))
    series = thresholds(chamber.load(folder / "data")).series
    return series[series["part"] == "test"].groupby("test").mean(numeric_only=True)


FADING = "drugs: {up: {log10_fhm: -0.2, peak: 20 min, half_life: 20 min}}"


def fading(minutes):
    return -0.2 * np.where(minutes < 20, minutes / 20, 0.5 ** ((minutes - 20) / 20))


def test_curve_shift_recovers_a_drugs_time_course(tmp_path):
    """The curve falls about 11 minutes into a series, 3.5 minutes after its middle. Its steps are
    0.05 log units, and the bound is half of one."""
    rat = f"model: pressing\nfhm: 100 Hz\n{FADING}"
    found = rehearsed(tmp_path, "curve-shift", rat, "up 1 mg/kg", 3)
    for measure in "theta0_pct", "half_max_pct":
        shifts = np.log10(found[measure] / 100)
        assert shifts.tolist() == pytest.approx(fading(found["minutes"] + 3.5), abs=0.025)
    assert found["max_rate_pct"].tolist() == pytest.approx([100] * 4, abs=5)


def test_frequency_rate_follows_it_in_the_total_rewards(tmp_path):
    """A shift of one step gives one more trial at the highest count, and one fewer at none."""
    rat = f"model: pressing\nfhm: 170 Hz\n{FADING}"
    found = rehearsed(tmp_path, "frequency-rate", rat, "up", 3, "delay=20 min", "test_series=5")
    baseline = found["total_rewards"] / found["total_rewards_pct"] * 100
    steps = (found["total_rewards"] - baseline) / found["max_rewards"]
    assert (-0.05 * steps).tolist() == pytest.approx(fading(found["minutes"] + 2), abs=0.025)


def test_current_thresholds_recover_it(tmp_path):
    """The rat answers half of the trains at 400 uA x 60 Hz / 100 Hz. A step is 0.009 log units."""
    rat = "model: primed\ndrugs: {down: {log10_fhm: 0.1, half_life: 2 h}}"
    sets = "first_current=320 uA", "test_runs=4"
    found = rehearsed(tmp_path, "current-threshold", rat, "down", 3, *sets)
    truth = 0.1 * 0.5 ** (found["minutes"] / 120)
    assert np.log10(found["threshold_pct"] / 100).tolist() == pytest.approx(truth, abs=0.018)
    assert np.log10(found["threshold_ua"]).tolist() == pytest.approx(truth + log10(240), abs=0.018)


def test_a_drug_that_only_slows_moves_the_rate_and_the_latency_but_no_threshold(tmp_path):
    drugs = "drugs: {slow: {speed: 0.6}}"
    rat = f"model: pressing\nfhm: 100 Hz\n{drugs}"
    found = rehearsed(tmp_path / "a", "curve-shift", rat, "slow", 2).mean()
    assert found["max_rate_pct"] == pytest.approx(60, abs=5)
    assert found["half_max_pct"] == pytest.approx(100, abs=6)
    rat, start = f"model: primed\n{drugs}", "first_current=280 uA"
    found = rehearsed(tmp_path / "b", "current-threshold", rat, "slow", 4, start).mean()
    assert found["threshold_pct"] == pytest.approx(100, abs=4)
    assert found["latency_pct"] == pytest.approx(100 / 0.6, rel=0.08)
    assert command("report", "data", cwd=tmp_path / "b").returncode == 0
    page = (tmp_path / "b" / "report.html").read_text("utf-8")
    assert "Discrete-trial thresholds" in page and "Threshold current" in page


def test_abolished_responding_is_no_mild_shift(tmp_path):
    rat = f"model: pressing\ndrugs: {{off: {{log10_fhm: {log10(400 / 60)}}}}}"
    found = rehearsed(tmp_path, "curve-shift", rat, "off", 2, "test_series=8")
    assert found[["theta0_hz", "half_max_hz"]].isna().all(axis=None)
    assert found["max_rate_pct"].between(2, 10).all()
    assert (chamber.load(tmp_path / "data").sessions["alarms"] == 1).all()


def test_a_rat_that_cannot_be_slowed_says_so(tmp_path):
    path = write(tmp_path / "rat.yaml", "model: mountain\ndrugs: {slow: {speed: 0.5}}")
    with pytest.raises(InputError, match=r"rat.yaml:2: .*no such value"):
        load_rat(str(path))

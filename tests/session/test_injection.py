"""A session in parts: the wait, the operator's answer, the delay, and the alarm for an idle rat."""

from dataclasses import replace
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chamber
from chamber.errors import InputError
from chamber.injection import Injection
from chamber.protocol.study_progress import PartDone
from chamber.replay.compare import replay
from chamber.room.prompts import StandIn
from chamber.sim.paw import Paw
from chamber.sim.virtual import VirtualBoard
from chamber.study.prepare import load_inputs
from tests.session.attended import Attended, attend
from tests.support import S, conduct, edited, header_for, paw, simulate

# A trial takes 10 + 2 s, and a series 24 s. The baseline ends at 48 s.
SHORT = ["points=2", "trial_length=2 s", "baseline_series=2", "test_series=1", "delay=30 s"]
COCAINE = "answer drug=cocaine dose=10 unit=mg/kg"


class Answering(Attended):
    def post(self, event, detail):
        super().post(event, detail.replace("%20", " ").replace("%3D", "="))


def parts(data, *deeds, for_s=600, change=lambda header: header):
    header, rat = change(header_for(data, "curve-shift", for_s, sets=SHORT)), paw((70, 71))
    rat.enter(1)
    ran = conduct(header, Answering(rat, deeds), data)
    assert replay(ran.recording).same
    assert not ran.all("late") + ran.all("task_error")
    return ran


def test_the_box_is_off_from_the_baselines_end_until_the_delay_is_over(tmp_path):
    ran = parts(tmp_path, (100, COCAINE))
    assert ran.times("prompt", asks="injection") == [48.25]
    assert ran.times("injection", drug="cocaine", dose=10, unit="mg/kg") == [100.05]
    assert ran.times("iti_start") == [0, 12, 24, 36, 130.05, 142.05]
    assert [row.values["part"] for row in ran.all("trial_start")] == [
        *["discarded"] * 2,
        *["baseline"] * 2,
        *["test"] * 2,
    ]
    between = [row.event for row in ran.rows if 48 * S < row.time_us < 130 * S]
    assert between == ["prompt", "lever_down", "lever_up", "operator", "injection"]
    assert ran.times("lever_in")[3] == ran.times("light", "cue_left", state="off")[3] == 48
    session = chamber.load(tmp_path).sessions.iloc[0]
    assert (session["drug"], session["injection_s"]) == ("cocaine 10 mg/kg", 100.05)


def test_nothing_but_an_answer_to_the_open_prompt_ends_the_wait(tmp_path):
    ran = parts(tmp_path, (20, COCAINE), (60, "pause"), (61, COCAINE), (62, "resume"))
    assert not ran.all("injection") and len(ran.all("trial_start")) == 4
    assert ran.times("session_end", reason="time_limit") == [600]


def test_a_second_answer_logs_no_second_injection(tmp_path):
    ran = parts(tmp_path, (100, COCAINE), (100.01, "answer drug=x"), (105, "answer drug=y"))
    assert [row.values["drug"] for row in ran.all("injection")] == ["cocaine"]


def test_a_lost_board_asks_again_in_the_wait_but_not_in_the_delay(tmp_path):
    faults = (60, "fault"), (65, "recovered"), (110, "fault"), (115, "recovered")
    ran = parts(tmp_path, *faults, (100, COCAINE))
    assert ran.times("prompt") == [48.25, 65.25]
    assert ran.times("injection") == [100.05]
    assert ran.times("iti_start")[4] == 130.05


@pytest.mark.parametrize("before", [[], [(55, "pause")], [(50, COCAINE)]])
def test_the_operators_end_is_heeded_in_the_wait_and_the_delay(tmp_path, before):
    ran = parts(tmp_path, *before, (60, "finish"))
    assert ran.times("session_end", reason="stopped") == [60.25]
    assert len(ran.all("trial_start")) == 4


@pytest.mark.parametrize(("trials", "ago_s", "first_s"), [(4, 10, 20), (4, 99, 0), (5, 99, 0)])
def test_a_session_that_goes_on_after_a_crash_never_asks_twice(tmp_path, trials, ago_s, first_s):
    def resumed(header):
        plan = header.plans[0].resumed(PartDone(trials=trials, since_injection_us=ago_s * S))
        assert not plan.asks_operator
        planned = "2020-01-01T00:00:00+00:00"  # a simulation takes no notice of the real time
        return replace(header, started=planned, parts=(replace(header.parts[0], plan=plan),))

    ran = parts(tmp_path, change=resumed)
    assert not ran.all("prompt") + ran.all("injection")
    assert ran.times("iti_start")[0] == first_s
    assert [row.values["part"] for row in ran.all("trial_start")] == ["test"] * (6 - trials)


def test_with_no_test_series_nobody_is_asked(tmp_path):
    ran = simulate(tmp_path, "frequency-rate", Paw([]), sets=["test_series=0"])
    assert not ran.recording.header.plans[0].asks_operator
    assert ran.times("session_end", reason="complete") == [1800]
    rows = [row.values for row in ran.all("trial_start")[:10]]
    published = [158, 141, 126, 112, 100, 89, 79, 71, 63, 56]
    assert [float(row["frequency_hz"]) for row in rows] == pytest.approx(published, abs=0.6)


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        (("discard: $discarded_series", "discard: 3"), "leaves none of the 3 baseline"),
        (("stop: {after", "stop: {series: 2, after"), "already says how many"),
    ],
)
def test_parts_that_make_no_sense_are_refused_with_their_line(tmp_path, swap, words):
    with pytest.raises(InputError, match=rf"yaml:\d+: .*{words}"):
        load_inputs(edited(tmp_path, "curve-shift", *swap), None, None)


def test_the_discrete_trials_go_as_worked_out_by_hand(tmp_path):
    """The response at 0.5 s puts the first trial off, and that at 8.4 s is in the free train."""
    sets = "trials=1; series_in_run=2; shortest_iti=1 s; longest_iti=1 s; window=1 s; penalty=2 s"
    header = header_for(tmp_path, "current-threshold", sets=[*sets.split("; "), "delay=9 s"])
    rat = paw(*((time_s, time_s + 0.05) for time_s in (0.5, 3.2, 8.4, 8.9, 10.6)))
    rat.enter(1)
    board = VirtualBoard(rat, 5000)
    ran = conduct(header, board, tmp_path, StandIn(board, "saline").write)
    trains = [(r.time_us / S, r.values["role"], r.values["current_ua"]) for r in ran.all("train")]
    assert trains[:9] == [
        *[(2.5, "prime", "400"), (3.2, "reward", "400"), (4.2, "prime", "395")],
        *[(6.2, "prime", "390"), (8.2, "prime", "390"), (8.9, "reward", "390")],
        *[(9.9, "prime", "395"), (10.6, "reward", "395"), (20.65, "prime", "400")],
    ]
    assert ran.times("injection", drug="saline") == [10.65]
    assert (ran.times("lever_in")[0], ran.times("lever_out")[1]) == (10.6, 19.65)
    # With no more responses it turns back after two currents, and stops at the highest.
    assert [current for _, _, current in trains[8:]] == ["400", "395", "395", "400"]
    assert ran.all("session_end", reason="complete") and replay(ran.recording).same


def test_lowering_the_current_lowers_a_staircase(tmp_path):
    ran = attend(tmp_path, "current-threshold", Paw([]), 100, (30, "current", 300))
    currents = [key for key, _ in groupby(row.values["current_ua"] for row in ran.all("train"))]
    assert currents == ["400", "300"]


@pytest.mark.parametrize(
    ("label", "parsed"),
    [
        ("cocaine 10 mg/kg", ("cocaine", "10", "mg/kg")),
        (" Cocaine,  10.0MG / KG ", ("Cocaine", "10", "mg/kg")),
        ("SCH 23390 .5 µg/side", ("SCH 23390", "0.5", "ug/side")),
        ("3 mg/kg d-amphetamine", ("d-amphetamine", "3", "mg/kg")),
        ("cocaine (10 mg/kg) i.p.", ("cocaine i.p.", "10", "mg/kg")),
        ("U69593", ("U69593", "", "")),
        ("a 1 mg + b 2 mg", ("a 1 mg + b 2 mg", "", "")),
    ],
)
def test_a_label_is_split_into_a_drug_and_a_dose(label, parsed):
    assert Injection.from_answer(label) == parsed


@pytest.mark.parametrize("text", ["", "10 mg/kg", "cocaine 0,5 mg/kg", "x" * 201])
def test_an_answer_that_would_spoil_the_record_is_refused(text):
    with pytest.raises(ValueError, match=r"drug|point"):
        Injection.from_answer(text)


@given(st.sampled_from(["cocaine", "SCH 23390", "a-1"]), st.floats(0.00001, 1e5))
def test_a_logged_label_reads_back_the_same(drug, dose):
    first = Injection.from_label(f"{drug} {dose:.5f} mg/kg")
    assert float(first.dose) == pytest.approx(dose, abs=1e-5)
    assert Injection.from_label(first.label) == first


def taps(start_s, count):
    return [(start_s + n, start_s + n + 0.1) for n in range(count)]


def idle(ran):
    return [(r.time_us / S, r.event) for r in ran.rows if r.detail == "cause=not_working"]


def test_a_whole_series_of_idle_trials_raises_the_alarm(tmp_path):
    """Trials end every 65 s. Each offers 50 rewards to a rat that presses once a second."""
    rat = paw(*taps(20, 10), *taps(150, 9), *taps(410, 10))
    ran = simulate(tmp_path, "rate-frequency", rat, sets=["points=4", "series=2"])
    assert idle(ran) == [(325, "alarm"), (455, "alarm_over")]
    assert replay(ran.recording).same


def test_ten_minutes_without_a_response_raise_it_but_a_pause_does_not(tmp_path):
    rat = paw((5, 6), (1500, 1501))
    ran = attend(tmp_path, "screening", rat, 1600, (100, "pause"), (799.75, "resume"))
    assert idle(ran) == [(1400, "alarm"), (1500, "alarm_over")]


def test_nor_does_the_wait_for_an_injection(tmp_path):
    ran = simulate(tmp_path, "current-threshold", Paw([]), 3600, sets=["baseline_runs=0"])
    assert ran.all("prompt") and not idle(ran)


@pytest.mark.parametrize("name", ["rate-frequency", "screening"])
def test_a_session_stored_without_these_rules_raises_none(tmp_path, name):
    header = header_for(tmp_path, name, 1200)
    alarms = replace(header.settings.alarms, idle_series=False, idle_us=None)
    header = replace(header, settings=replace(header.settings, alarms=alarms))
    assert not idle(conduct(header, VirtualBoard(Paw([]), 5000), tmp_path))
    assert idle(simulate(tmp_path, name, Paw([]), 1200))

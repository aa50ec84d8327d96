"""A day that goes on after a crash."""

import re
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

import chamber
from chamber.events import details
from chamber.record.archive import Archive
from chamber.record.folder import Recording
from chamber.replay.compare import replay
from chamber.room.interrupted import rest_of_day
from chamber.room.requests import in_turns, load_requests
from chamber.session import session as running
from chamber.sim.virtual import VirtualBoard
from chamber.study import resume
from chamber.study.amend import amend_session
from chamber.study.contribution import outcome_of, read_outcome
from chamber.study.place import progress_of
from chamber.study.prepare import load_inputs
from chamber.study.segments import advanced
from tests.cli.lab import DAY, RIG, SHORT
from tests.room.days import day_of
from tests.study.test_records import SMALL
from tests.support import S, command, conduct, paw, sessions_in, write


def test_a_series_goes_on_at_the_operators_current_for_the_time_that_remains(lab):
    lab.rat(more="max_current: 500 uA\nparameters: {points: 3, series: 2, trial_length: 5 s}")
    lab.day("rate-frequency", ", for: 100 s, weight: 400 g")
    lab.chamber(*DAY)
    # Each trial takes 15 s and 5 s, so two are complete.
    lab.kill_at(lab.sessions[0], 45, "current\t\tcurrent_ua=450")
    status, said = lab.chamber(*DAY)
    assert status == 0 and "at the 450 uA that the operator had set, for at most 0:00:55" in said
    rows = list(lab.sessions[1].rows())
    starts = [row.values for row in rows if row.event == "trial_start"]
    # 100 Hz, less 0.05 log units a trial.
    assert [(each["series"], round(float(each["frequency_hz"]))) for each in starts] == [
        ("1", 79),
        ("2", 100),
    ]
    assert {row.values["current_ua"] for row in rows if row.event == "train"} == {"450"}
    assert rows[-1].time_us == 55 * S and replay(lab.sessions[1]).same
    assert "interrupted" not in lab.chamber(*DAY)[1]


@pytest.mark.parametrize("killed_s", [[20], [70], [30, 30], [60, 25]])
def test_the_parts_count_as_one_session_and_stay_in_their_phase(lab, killed_s):
    write(lab.folder / "long.yaml", SHORT.replace("2 s", "100 s"))
    phases = "{name: a, protocol: long.yaml, until: {sessions: 1}}, "
    phases += "{name: b, protocol: short.yaml, until: {sessions: 5}}"
    write(lab.folder / "study.yaml", f"phases: [{phases}]\n")
    lab.day("study.yaml")
    lab.chamber(*DAY)
    for time_s in killed_s:
        lab.kill_at(lab.sessions[-1], time_s)
        assert lab.chamber(*DAY)[0] == 0
    assert len(lab.sessions) == len(killed_s) + 1
    assert lab.sessions[-1].header.plans[0].trials[0].duration_us == (100 - sum(killed_s)) * S
    study = load_inputs("study.yaml", lab.folder / "R1.yaml", None).study
    progress = progress_of(lab.folder / "data", "R1", study, "emulated")
    assert (progress.phase, progress.sessions) == (1, 1)


@pytest.mark.parametrize(("header_format", "sessions"), [(1, 1), (2, 0)])
def test_a_pause_counts_as_time_run_only_where_it_did_then(lab, header_format, sessions):
    lab.run()
    lab.kill_at(session := lab.sessions[0], 0.5, "pause\t\t")
    log, header = session.folder / "events.tsv", session.folder / "session.json"
    write(log, log.read_text() + "1500.000\tnote\t\ttext=later\n")
    write(header, header.read_text().replace('"format": 2', f'"format": {header_format}'))
    assert read_outcome(Recording(session.folder)).contributions[0].sessions == sessions


def test_amending_one_part_of_a_crashed_session_names_the_other(lab):
    lab.day("short.yaml")
    lab.chamber(*DAY)  # a whole session, which is no part of the next
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[1], 0.5)
    lab.chamber(*DAY)
    whole, first, rest = (session.folder for session in lab.sessions)
    words = "--subject", "R2", "--why", "wrong rat"
    status, said = lab.chamber("amend", first, *words)
    assert not status and rest.name in said and whole.name not in said
    assert "A crash" not in lab.chamber("amend", rest, *words)[1]


def test_a_cap_on_doses_holds_across_the_crash(lab):
    lab.day("self-administration", ", weight: 400 g, set: {max_infusions: 3}")
    lab.holds = [(second, second + 0.2) for second in range(1, 200, 30)]
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 40)  # after two
    lab.chamber(*DAY)
    rows = list(lab.sessions[1].rows())
    assert sum(row.event == "reward" for row in rows) == 1 and replay(lab.sessions[1]).same
    summary = next(row.values for row in rows if row.event == "summary")
    assert summary["intake_mg_per_kg"] == "1.5"


NO_TIMEOUT = """\
task: states
inputs: [lever_left]
outputs: [pump]
doses: {pump: reward}
states:
  ready: {when: [{input: lever_left, pulse: {pump: 0.198 mL}, go: ready}]}
stop: {after: 300 s, rewards: 20}
"""


@pytest.mark.parametrize("crashes", [1, 2])
@pytest.mark.parametrize(
    ("protocol", "cap"),
    [(NO_TIMEOUT, 20), (SHORT.replace("2 s", "300 s").replace("100 ms", "1 s"), 50)],
    ids=["drug", "charge"],
)
def test_what_a_crash_kept_out_of_the_log_cannot_pass_a_cap(lab, protocol, cap, crashes):
    """The rat works without a break, and each log lacks 13 s. A train is 50 pulses of 0.04 uC."""
    write(lab.folder / "keen.yaml", protocol)
    lab.rat(more="max_charge: 100 uC")
    lab.day("keen.yaml")
    lab.holds = [(n / 4, n / 4 + 0.1) for n in range(1, 600)]
    lab.chamber(*DAY)

    def rewards(until_s):
        return sum(r.event == "reward" and r.time_us < until_s * S for r in lab.sessions[-1].rows())

    assert rewards(300) == cap
    given = 0
    for _ in range(crashes):
        given += rewards(3 + 13)
        lab.kill_at(lab.sessions[-1], 3)
        said = lab.chamber(*DAY)[1]
    assert len(lab.sessions) == crashes + 1 and given + rewards(300) <= cap + crashes
    assert replay(lab.sessions[-1]).same
    # A dose and its rest take 2 s, so six more fit in 13 s.
    assert (f"{6 * crashes} of its rewards held back" in said) == (protocol == NO_TIMEOUT)


def test_a_rat_that_may_have_reached_its_cap_does_not_go_on(lab):
    write(lab.folder / "keen.yaml", NO_TIMEOUT)
    lab.day("keen.yaml")
    lab.holds = [(n * 3 + 1, n * 3 + 2) for n in range(14)]
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 50)
    assert re.search("cannot go on: R1 may have .* that its log lacks", lab.chamber(*DAY)[1])
    assert len(lab.sessions) == 1


def test_a_part_that_ended_in_order_has_nothing_held_back(lab):
    write(lab.folder / "keen.yaml", NO_TIMEOUT)
    lab.day("keen.yaml")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 3)
    lab.chamber(*DAY)
    (so_far,) = resume.latest_turns(Archive(lab.folder / "data"), "R1", "keen", "emulated")
    assert len(so_far.sessions) == 2 and so_far.unlogged_doses == 6


GRADED = """\
task: states
inputs: [lever_left, lever_right]
outputs: [pump]
doses: {pump: reward}
states:
  start: {when: [{after: 1 s, pulse: {pump: 100 ms}, go: ready}]}
  ready:
    when:
      - {input: lever_left, outcome: hit, go: ready}
      - {input: lever_right, outcome: miss, go: ready}
count: {presses: {input: lever_left}}
summary: {accuracy: hit / (hit + miss), presses: presses}
stop: {after: 100 s}
"""


@pytest.mark.parametrize("killed_s", [[20], [70], [30, 30], [60, 25]])
@pytest.mark.parametrize(("hits", "misses", "phase"), [(8, 2, 2), (7, 3, 1)])
def test_a_crash_does_not_change_how_a_criterion_is_met(lab, killed_s, hits, misses, phase):
    """All the hits come before the crash, and all the misses after it."""
    write(lab.folder / "graded.yaml", GRADED)
    phases = "{protocol: graded.yaml, until: {summary: accuracy >= 0.8, in_a_row: 2}}, "
    phases += "{protocol: short.yaml, until: {sessions: 5}}"
    write(lab.folder / "study.yaml", f"phases: [{phases}]\n")
    lab.day("study.yaml")
    lab.holds = [(n + 2, n + 2.5) for n in range(hits)]
    lab.chamber(*DAY)
    lab.chamber(*DAY)
    for count, time_s in enumerate(killed_s, 1):
        lab.kill_at(lab.sessions[-1], time_s)
        lab.holds = [(n + 2, n + 2.5, "right") for n in range(misses * (count == len(killed_s)))]
        assert lab.chamber(*DAY)[0] == 0
    rows = list(lab.sessions[-1].rows())
    assert not any(row.event == "reward" for row in rows) and replay(lab.sessions[-1]).same
    summary = next(row.values for row in rows if row.event == "summary")
    assert summary == {"accuracy": f"0.{hits}", "presses": str(hits)}
    study = load_inputs("study.yaml", lab.folder / "R1.yaml", None).study
    for _ in "from the last header", "added up anew":
        progress = progress_of(lab.folder / "data", "R1", study, "emulated")
        assert [each["accuracy"] for each in progress.summaries] == [1, hits / 10]
        assert advanced(study.course, progress).phase == phase
        amend_session(lab.sessions[0].folder, "sound", None, excluded=False)


def graded_in_parts(lab, *killed_s):
    """Each part has three hits in its first 5 s."""
    write(lab.folder / "graded.yaml", GRADED)
    lab.day("graded.yaml")
    lab.holds = [(n + 2, n + 2.5) for n in range(3)]
    lab.chamber(*DAY)
    for time_s in killed_s:
        lab.kill_at(lab.sessions[-1], time_s)
        lab.chamber(*DAY)


def test_the_tables_count_each_part_of_a_crashed_state_task_once(lab):
    graded_in_parts(lab, 20, 20)
    sessions = chamber.load(lab.folder / "data").sessions
    assert list(sessions["hit"]) == list(sessions["presses"]) == [3, 3, 3]
    assert list(sessions["task_presses"].fillna(-1)) == [-1, -1, 9]
    assert list(sessions["accuracy"].fillna(-1)) == [-1, -1, 1]
    assert list(chamber.load(lab.sessions[0].folder).sessions["task_presses"]) == [3]
    assert all(replay(session).same for session in lab.sessions)
    assert lab.chamber("report", "data", "--out", "report.html")[0] == 0


def test_going_on_reads_each_earlier_log_once(lab, monkeypatch):
    graded_in_parts(lab, 20)
    lab.kill_at(lab.sessions[1], 20)
    archive = Archive(lab.folder / "data")
    queues = in_turns(load_requests(lab.folder / "day.yaml")[1])
    for session in archive.of("R1"):
        outcome_of(session)  # which the index keeps
    read, rows = [], Recording.rows
    monkeypatch.setattr(Recording, "rows", lambda self: read.append(self.folder) or rows(self))
    ((request,),) = rest_of_day(queues, archive, False).queues
    assert request.draft(1, archive).settings.limit_us == 60 * S
    assert read == [session.folder for session in lab.sessions]


THREE_TRAINS = """\
task: states
inputs: [lever_left]
train: {duration: 100 ms, pulse: 100 us, frequency: 50 Hz}
variables: {n: 0}
states:
  ready:
    when:
      - {input: lever_left, if: n < 3, stimulate: yes, set: {n: n + 1}, go: ready}
      - {after: 0 s, if: n >= 3, go: end}
stop: {after: 300 s}
"""


@pytest.mark.parametrize(("killed_s", "trains"), [(3, [1, 2]), (30, [2])])
def test_a_tasks_own_count_of_trains_holds_across_a_crash(lab, killed_s, trains):
    """The second train reaches a cap, and the pause comes before the row with n=2."""
    write(lab.folder / "three.yaml", THREE_TRAINS)
    lab.day("three.yaml")
    lab.rat(more="max_trains_a_minute: 2")
    lab.holds = [(1, 2), (6, 7), (100, 101)]
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], killed_s)
    said = lab.chamber(*DAY)[1]
    assert list(chamber.load(lab.folder / "data").sessions["trains"]) == trains
    assert ("between two states" in said) == (killed_s == 30)


def test_an_older_rest_that_counted_from_zero_is_not_the_whole_summary(lab):
    graded_in_parts(lab, 70)
    header = lab.sessions[1].folder / "session.json"
    write(header, re.sub(r'"(stood|counted)": {.*?}, ', "", header.read_text()))
    assert read_outcome(Recording(header.parent)).contributions[0].summary is None


def test_the_rest_of_a_session_has_the_drug_that_was_logged(lab):
    lab.day("short.yaml", ", drug: saline")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 0.5, "injection\t\tdrug=cocaine dose=5 unit=mg/kg")
    lab.chamber(*DAY)
    assert list(chamber.load(lab.folder / "data").sessions["drug"]) == ["cocaine 5 mg/kg"] * 2
    h5py = pytest.importorskip("h5py")
    assert not lab.chamber("export", lab.sessions[0].folder, "--out", "one.nwb")[0]
    with h5py.File("one.nwb") as file:
        assert file["general/pharmacology"][()] == b"cocaine 5 mg/kg"


@pytest.mark.parametrize("slow", [resume, running], ids=["at the offer", "before the start"])
def test_the_wait_after_an_injection_runs_on_until_the_session_begins(lab, monkeypatch, slow):
    class Later(datetime):
        @classmethod
        def now(cls):
            return datetime.now() + timedelta(seconds=120)

    lab.rat(frequency=160)
    lab.day("curve-shift", ", for: 2 s, set: {delay: 10 min}")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 0, "injection\t\tdrug=saline")
    archive = Archive(lab.folder / "data")
    queues = in_turns(load_requests(lab.folder / "day.yaml")[1])
    ((request,),) = rest_of_day(queues, archive, False).queues
    offered_us = request.draft(1, archive).plans[0].parts.delay_us
    monkeypatch.setattr(slow, "datetime", Later)
    conduct(request.draft(1, archive), VirtualBoard(paw(), 5000), lab.folder / "data")
    left_us = lab.sessions[1].header.plans[0].parts.delay_us
    assert offered_us - 240 * S < left_us <= offered_us - 120 * S


def test_a_change_of_schedule_keeps_its_time_across_the_crash(lab):
    lab.rat(frequency=160)
    lab.day("concurrent-vi", ", set: {vi_left_after: 7.1 s}")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 600)
    lab.chamber(*DAY)
    first, rest = (session.header.plans[0] for session in lab.sessions)
    assert rest.duration_us == 6600 * S
    assert rest.rates[1].from_us == first.rates[1].from_us - 600 * S


def test_a_rat_that_has_finished_does_not_run_again_nor_the_next_in_its_place(lab):
    write(lab.folder / "box2.yaml", RIG.replace("box1", "box2"))
    lab.rat(name="R2"), lab.rat(name="R3")
    lab.day("short.yaml", ", then: [{subject: R3.yaml, protocol: short.yaml}]")
    with (lab.folder / "day.yaml").open("a") as file:
        file.write("  - {rig: box2.yaml, subject: R2.yaml, protocol: short.yaml}\n")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[1], 0.5)
    status, said = lab.chamber(*DAY)
    assert status == 0 and "R1 in box1 has finished" in said and "R3 was not started" in said
    assert [session.header.subject_id for session in lab.sessions] == ["R1", "R2", "R2"]


@pytest.mark.parametrize(
    ("words", "typed"), [((*DAY, "--afresh"), None), ((*DAY[:3], "--plain"), "no\nyes\n\nyes\n")]
)
def test_the_offer_can_be_declined(lab, words, typed):
    lab.day("short.yaml")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 0.5)
    assert lab.chamber(*words, typed=typed)[0] == 0
    assert lab.sessions[1].header.plans[0].trials[0].duration_us == 2 * S


def test_after_a_real_kill(tmp_path):
    day = day_of(tmp_path, "fixed-ratio", rig="board: simulated\nspeed: 20", extra=", for: 60 s")
    words = "run", "--day", day, "--data", tmp_path / "data"
    with subprocess.Popen(
        [sys.executable, "-m", "chamber", *map(str, words)], stdin=subprocess.DEVNULL
    ) as process:
        while not any(row.time_us > 5 * S for s in sessions_in(tmp_path) for row in s.rows()):
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    assert "R1 in box1 goes on" in command(*words).stdout
    assert sum([*session.rows()][-1].time_us for session in sessions_in(tmp_path)) == 60 * S


@pytest.mark.parametrize(("operator", "file", "given"), [(450, 300, 300), (200, 300, 200)])
def test_a_current_that_is_lowered_in_the_file_after_the_crash_is_obeyed(
    lab, operator, file, given
):
    lab.rat(more="max_current: 500 uA")
    lab.day("short.yaml")
    lab.holds = [(0.2, 0.3)]
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 0.5, f"current\t\tcurrent_ua={operator}")
    lab.rat(file, more="max_current: 500 uA")
    said = lab.chamber(*DAY)[1]
    trains = [row.values for row in lab.sessions[1].rows() if row.event == "train"]
    assert [train["current_ua"] for train in trains] == [str(given)] and "max_charge" not in said


def study_of(lab, *phases):
    write(lab.folder / "study.yaml", f"phases: [{', '.join(phases)}]\n")
    lab.day("study.yaml")
    lab.chamber(*DAY)


def place_in_study(lab):
    study = load_inputs("study.yaml", lab.folder / "R1.yaml", None).study
    progress = progress_of(lab.folder / "data", "R1", study, "emulated")
    return progress.phase, progress.sessions, progress.surveys


@pytest.mark.parametrize(("killed_s", "change_s"), [(600, [3000]), (5400, [])])
def test_a_session_whose_phase_changes_unsignalled_runs_only_its_rest(lab, killed_s, change_s):
    lab.rat(frequency=160)
    study_of(
        lab,
        "{name: a, protocol: concurrent-vi, until: {sessions: 0.5}}",
        "{name: b, protocol: concurrent-vi, set: {vi_left: 30 s}, until: {sessions: 5}}",
    )
    lab.kill_at(lab.sessions[0], killed_s)
    lab.chamber(*DAY)
    plan = lab.sessions[1].header.plans[0]
    assert plan.duration_us == (7200 - killed_s) * S and plan.rates[-1].vi_us[0] == 30 * S
    assert [rates.from_us / S for rates in plan.rates[1:]] == change_s
    assert place_in_study(lab) == (2, 0.5, 0) and replay(lab.sessions[1]).same


@pytest.mark.parametrize(("killed_s", "left_s"), [(10, [20, 70]), (40, [60]), (80, [20])])
def test_a_session_of_two_phases_runs_only_its_rest(lab, killed_s, left_s):
    write(lab.folder / "long.yaml", SHORT.replace("2 s", "100 s"))
    study_of(
        lab,
        "{name: a, protocol: long.yaml, until: {sessions: 0.3}}",
        "{name: b, protocol: long.yaml, until: {sessions: 5}}",
    )
    lab.kill_at(lab.sessions[0], killed_s)
    lab.chamber(*DAY)
    left = [plan.trials[0].duration_us / S for plan in lab.sessions[1].header.plans]
    assert left == pytest.approx(left_s, abs=0.5) and place_in_study(lab) == (2, 0.7, 0)


@pytest.mark.parametrize(("triads", "left"), [(7, [3]), (10, [])])
def test_the_last_surveys_of_a_phase_are_finished_and_no_more(lab, triads, left):
    write(lab.folder / "small.yaml", SMALL.replace("18 s", "1 h"))
    study_of(
        lab,
        "{name: a, protocol: small.yaml, until: {surveys: 2}}",
        "{name: b, protocol: short.yaml, until: {sessions: 5}}",
    )
    lab.kill_at(lab.sessions[0], triads * 6 - 1)  # a triad takes 6 s, and a survey is five
    lab.chamber(*DAY)
    tests = [sum("kind=test" in row.detail for row in s.rows()) for s in lab.sessions[1:]]
    assert tests == left and place_in_study(lab)[::2] == (1, 2)


def test_the_breakpoint_counts_the_ratios_before_the_crash(lab):
    schedule = "progressive-ratio, presses: 1, step: 1"
    text = SHORT.replace("fixed-ratio, presses: 1", schedule).replace("2 s", "20 s")
    write(lab.folder / "short.yaml", text)
    lab.day("short.yaml")
    lab.holds = [(second, second + 0.2) for second in (1, 3, 5)]
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 8)
    lab.chamber(*DAY)
    assert list(chamber.load(lab.folder / "data").sessions["breakpoint"]) == [2, 3]


def test_the_offer_names_a_dose_that_the_operator_had_changed(lab):
    lab.day("self-administration", ", weight: 400 g, for: 60 s")
    lab.chamber(*DAY)
    lab.kill_at(lab.sessions[0], 9, f"parameter\t\t{details(name='dose', value='1 mg/kg')}")
    assert "with the operator's dose of 1 mg/kg" in lab.chamber(*DAY)[1]


def test_a_crash_between_two_rats_does_not_run_the_first_again(lab):
    lab.rat(700, name="R3")
    lab.day("short.yaml", ", then: [{subject: R3.yaml, protocol: short.yaml}]")
    lab.chamber(*DAY)
    said = lab.chamber(*DAY[:3], "--plain", typed="yes\nyes\n\nyes\n")[1]
    assert "R1 in box1 has finished" in said and "Is R3 in box1 now?" in said
    assert [session.header.subject_id for session in lab.sessions] == ["R1", "R3"]

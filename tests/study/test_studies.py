"""Surveys and phases that go on from day to day."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chamber.errors import InputError
from chamber.protocol.study_progress import StudyProgress
from chamber.record.parsed import Parsed
from chamber.replay.compare import replay
from chamber.study.place import progress_of
from chamber.study.prepare import load_inputs
from tests.support import SUBJECT, command, paw, sessions_in, simulate, write


def complete_tests(data):
    trials = [trial for session in sessions_in(data) for trial in Parsed(session.rows()).trials]
    return [t.values for t in trials if t.complete and t.values["kind"] == "test"]


def test_a_survey_of_84_is_finished_across_days(tmp_path):
    options = "--for", "2 h", "--sessions", 8, "--seed", 3, "--data", tmp_path
    assert command("simulate", "probability-discounting", *options).returncode == 0
    first = [values for values in complete_tests(tmp_path) if values["survey"] == "1"]
    assert sorted(int(values["point"]) for values in first) == list(range(1, 85))
    openings = [Parsed(s.rows()).trials[0].values["kind"] for s in sessions_in(tmp_path)]
    assert openings == ["leading"] * 8


@settings(max_examples=10)
@given(st.lists(st.integers(1, 9000), min_size=2, max_size=6))
def test_no_trial_is_lost_or_repeated_wherever_the_days_end(tmp_path_factory, lengths_s):
    data = tmp_path_factory.mktemp("data")
    for seed, for_s in enumerate([*lengths_s, None]):
        simulate(data, "triads", paw(), for_s, seed=seed)
    counts = Counter((int(v["survey"]), int(v["point"])) for v in complete_tests(data))
    surveys = max(survey for survey, _ in counts)
    assert counts == {(s, p): 1 for s in range(1, surveys + 1) for p in range(1, 43)}


def test_a_changed_trial_list_starts_a_new_survey(tmp_path):
    simulate(tmp_path, "triads", paw(), 3000)
    ran = simulate(tmp_path, "triads", paw(), sets=["pe=10 s"])
    assert len(ran.all("trial_start", survey=2)) == 42
    assert not ran.all("trial_start", survey=1)


def test_simulated_sessions_are_no_part_of_the_real_history(tmp_path):
    simulate(tmp_path, "triads", paw(), 3000)
    assert (
        progress_of(tmp_path, "demo", load_inputs("triads", None, None).study, "simulated").sessions
        == 1
    )
    assert (
        progress_of(tmp_path, "demo", load_inputs("triads", None, None).study, "real")
        == StudyProgress()
    )


def study(tmp_path, *phases):
    return str(write(tmp_path / "study.yaml", "phases:\n" + "".join(f"  - {p}\n" for p in phases)))


def test_phases_advance_by_counts_and_then_the_study_is_over(tmp_path):
    protocol = study(
        tmp_path,
        "{protocol: screening, until: {sessions: 2}}",
        "{protocol: triads, until: {surveys: 1, mid_session: yes}}",
        "{protocol: triads, set: {lever: right}, until: {surveys: 2}}",
    )
    days = [simulate(tmp_path, protocol, paw()) for _ in range(4)]
    phases = [Counter(r.values.get("phase") for r in day.all("trial_start")) for day in days]
    assert [dict(p - Counter({None: 999})) for p in phases] == [
        {"1": 1},
        {"1": 1},
        {"2": 42, "3": 42},
        {"3": 42},
    ]
    assert not days[2].all("late")
    assert replay(days[2].recording).same
    with pytest.raises(InputError, match="the last phase is over"):
        simulate(tmp_path, protocol, paw())


def test_half_a_session_changes_the_rates_unsignalled(tmp_path):
    sets = ["first_sessions=1.5"]
    days = [simulate(tmp_path, "matching-study", paw(), sets=sets) for _ in range(3)]
    schedules = [
        [(r.time_us / 1e6, r.values["vi_s"]) for r in d.all("schedule", "left")] for d in days
    ]
    assert schedules == [[(0, "12.82")], [(0, "12.82"), (3600, "31.9")], [(0, "31.9")]]
    assert days[1].times("lever_in") == [7200, 7200]
    assert (
        progress_of(
            tmp_path, "demo", load_inputs("matching-study", None, None).study, "simulated"
        ).sessions
        == 1.5
    )


def test_varied_rates_change_between_and_within_sessions(tmp_path):
    days = [simulate(tmp_path, "concurrent-vi-relative", paw(), seed=n) for n in range(12)]
    rates = [row.values["vi_s"] for day in days for row in day.all("schedule", "left")]
    assert len(rates) == 24
    assert all(before != after for before, after in pairwise(rates))


def test_a_phase_waits_for_the_experimenters_word(tmp_path):
    def risky(ran):
        return {(r.channel, r.values["probability"]) for r in ran.all("trial_start", kind="test")}

    for _ in range(2):
        assert risky(simulate(tmp_path, "probability-study", paw())) == {
            ("left", "1"),
            ("right", "0.75"),
        }
    options = "--data", tmp_path, "--origin", "simulated"
    assert "phase 1 of 4" in command("phase", "probability-study", *options).stdout
    assert (
        "phase 3 of 4" in command("phase", "probability-study", "--to", "P1vp5sw", *options).stdout
    )
    assert risky(simulate(tmp_path, "probability-study", paw())) == {
        ("right", "1"),
        ("left", "0.5"),
    }
    assert "phase 4 of 4" in command("phase", "probability-study", "--to", "next", *options).stdout


def test_a_study_can_begin_before_its_later_phases_have_estimates(tmp_path):
    subject = write(tmp_path / "new.yaml", SUBJECT.split("fhm")[0])
    protocol = study(
        tmp_path,
        "{protocol: screening, until: {sessions: 1}}",
        "{protocol: triads, until: experimenter}",
    )
    simulate(tmp_path, protocol, paw(), subject=subject)
    with pytest.raises(InputError, match=r"new.yaml has no fhm yet"):
        simulate(tmp_path, protocol, paw(), subject=subject)


SCRIPT = """
from dataclasses import replace
from chamber.tasks import after, lever_out, stimulate

async def task(box, train):
    await box.watch(after(1_000_000), start_us=box.soon_us, opening=(lever_out("left"),))
    box.at(box.soon_us, stimulate(replace(train, current_ua=401)))
"""


def test_a_script_cannot_pass_the_limits_and_is_replayed_only_if_it_is_ours(tmp_path):
    script = write(tmp_path / "mine.py", SCRIPT)
    text = "task: python\nscript: mine.py\nchannels: [extend_left]\nstop: {after: 1 min}\n"
    protocol = write(
        tmp_path / "mine.yaml", text + "train: {duration: 1 s, pulse: 50 us, frequency: 20 Hz}"
    )
    ran = simulate(tmp_path / "data", str(protocol), paw())
    assert not ran.all("train")
    assert "401 uA is above" in ran.result.ending.error
    assert ran.times("lever_in") == ran.times("session_end", reason="fault")
    assert replay(ran.recording).same
    script.unlink()
    with pytest.raises(InputError, match="--trust-script"):
        replay(ran.recording)
    assert replay(ran.recording, trust=True).same

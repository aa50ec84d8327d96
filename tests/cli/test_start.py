"""What `chamber run` notices before a session."""

import asyncio
import shutil
from pathlib import Path

import pytest

from chamber.room.requests import load_requests
from tests.cli.lab import DAY, ONE, SHORT
from tests.cli.operating import open_display
from tests.room.days import day_of, room_of
from tests.support import write


def test_a_tenfold_typo_starts_nothing_whatever_yes_says(lab):
    lab.rat(100, 100)
    assert lab.run("--yes")[0] == 0
    lab.rat(1000, 1000)
    status, said = lab.run("--yes")
    assert status == 2 and len(lab.sessions) == 1
    assert "current 100 uA -> 1000 uA" in said and "max_frequency 100 Hz -> 1000 Hz" in said
    assert "max_charge 12.5 mC -> 1250 mC" in said  # 25,000 x 50 pulses x 100 us x 100 uA
    assert lab.run("--yes", "--confirm", "R1=1000 uA")[0] == 2
    assert lab.run("--confirm", "R2=1000 uA", "--confirm", "R1=1000 Hz")[0] == 2
    assert lab.run("--confirm", "r1=1 mA", "--confirm", "R1=1000 Hz")[0] == 0
    assert "rises from 100 uA" in lab.sessions[1].header.extras["questioned"][0]


@pytest.mark.parametrize(
    ("before", "after", "words", "value"),
    [
        ({}, {"current": 700}, (), "700 uA"),
        ({}, {"more": "max_current: 900 uA"}, (), "900 uA"),
        ({}, {}, ("--set", "width=300 us"), "300 us"),
        ({"more": "max_charge: 5 mC"}, {"more": "max_charge: 50 mC"}, (), "50 mC"),
        ({"more": "max_charge: 5 mC"}, {}, (), "50 mC"),
        ({"more": "max_stimulation_a_minute: 10 s"}, {}, (), "45 s"),
        ({"more": "max_trains_a_minute: 20"}, {"more": "max_trains_a_minute: 200"}, (), "200"),
    ],
)
def test_each_large_rise_needs_its_value_typed(lab, before, after, words, value):
    lab.rat(**before)
    lab.run()
    lab.rat(**after)
    assert lab.run("--yes", *words, typed="yes\ny\n1\n")[0] == 2 and len(lab.sessions) == 1
    assert lab.run("--yes", *words, typed=f"yes\n{value}\n")[0] == 0


def test_a_small_rise_or_a_fall_is_only_shown(lab):
    lab.run()
    for before, current in (400, 500), (500, 100):
        lab.rat(current)
        status, said = lab.run("--yes")
        assert status == 0 and f"current {before} uA -> {current} uA" in said
    assert "changed" not in lab.run()[1]


def test_the_current_that_the_operator_lowered_is_what_the_rat_last_had(lab):
    lab.run()
    lab.kill_at(lab.sessions[0], 1, "current\t\tcurrent_ua=200")
    assert "rises from 200 uA" in lab.run()[1] and len(lab.sessions) == 1


def test_a_rehearsal_is_not_questioned_and_sets_no_standard(lab):
    lab.run()
    lab.rat(700)
    assert lab.run("--rehearse", 1000)[0] == 0
    assert lab.run()[0] == 2


@pytest.mark.parametrize(
    ("weight", "words"), [(310, "25 % less"), (41, "90 % less"), (4120, "900 % more")]
)
def test_an_odd_weight_is_questioned(lab, weight, words):
    lab.run("--weight", "412 g")
    status, said = lab.run(typed=f"yes\n{weight} g\nno\n410 g\nyes\n")
    assert status == 0 and f"{weight} g is {words} than the 412 g" in said
    assert next(r for r in lab.sessions[1].rows() if r.event == "note").values["weight_g"] == "410"
    words = "--yes", "--weight", f"{weight} g"
    status, said = lab.run(*words)
    assert status == 2 and "than the 410 g" in said and len(lab.sessions) == 2
    assert lab.run(*words, "--confirm", f"R1={weight} g")[0] == 0


def test_an_odd_weight_that_sets_a_dose_must_be_typed_again(lab):
    words = "run", "self-administration", *ONE[2:], "--for", "1 s", "--yes", "--weight"
    assert lab.chamber(*words, "312 g")[0] == 0
    status, said = lab.chamber(*words, "812 g")
    assert status == 2 and "it sets the dose" in said
    assert lab.chamber(*words, "812 g", "--confirm", "R1=812 g")[0] == 0


def test_a_second_session_on_one_day_is_questioned(lab, one_day):
    assert "already" not in lab.run()[1]
    status, said = lab.run(typed="no\n")
    assert status == 1 and "R1 has already run today" in said and len(lab.sessions) == 1


def test_the_drug_is_shown_and_the_operator_is_stored(lab):
    assert "R1 pimozide 400 uA" in lab.run("--drug", "pimozide", "--by", "Operator 2")[1]
    assert lab.sessions[0].header.extras["operator"] == "Operator 2"


@pytest.mark.parametrize("first", [".", "far/away/a/b"])
def test_another_working_folder_does_not_begin_a_second_history(lab, monkeypatch, first):
    files = [lab.folder / word if word.endswith("yaml") else word for word in ONE]
    for folder in first, "notes":
        (lab.folder / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(lab.folder / folder)
        status, said = lab.chamber(*files)
    assert status == 2 and not (lab.folder / "notes" / "data").exists()
    assert str(lab.folder / first / "data") in said and str(lab.folder / "notes" / "data") in said
    move = "phase", files[1], "--subject", files[-1], "--origin", "emulated", "--to", 1
    assert lab.chamber(*move)[0] == 2
    assert lab.chamber(*files, "--data", "data")[0] == 0
    monkeypatch.chdir(lab.folder / first)
    assert lab.chamber(*files)[0] == 2  # its latest session is now in the other


def test_nor_does_a_simulated_history_begin_again(lab, monkeypatch):
    words = "simulate", lab.folder / "short.yaml", "--subject", lab.folder / "R1.yaml"
    assert not lab.chamber(*words)[0]
    (lab.folder / "notes").mkdir()
    monkeypatch.chdir(lab.folder / "notes")
    status, said = lab.chamber(*words)
    assert status == 2 and str(lab.folder / "data") in said and not Path("data").exists()


def test_a_backup_of_the_data_folder_is_no_second_history(lab):
    lab.run("--data", "backup")
    shutil.copytree("backup", "data")
    assert lab.run()[0] == 0


@pytest.mark.parametrize(
    ("typed", "presses"), [("", 7), ("Fixed-Ratio.yaml", 7), ("progressive-ratio", None)]
)
def test_a_queued_rats_file_is_read_when_it_starts(tmp_path, typed, presses):
    turn = "subject: R0.yaml, protocol: fixed-ratio, drug: saline, set: {ratio: 7}"
    extra = f", for: 1 s, then: [{{{turn}}}]"
    day = day_of(tmp_path, "fixed-ratio", rig="board: simulated", extra=extra)

    async def run(room):
        async with open_display(room) as operator:
            await operator.until(lambda: not room.busy)
            write(tmp_path / "R0.yaml", "id: R0\ncurrent: 250 uA\nmax_frequency: 160 Hz\n")
            await operator.keys("b")
            await operator.answer("")
            await operator.keys(*["backspace"] * len("fixed-ratio") * bool(typed))
            for text in typed, "", "", "start":
                await operator.answer(text)
            await operator.see("R0 saline")

    with room_of(day) as room:
        asyncio.run(run(room))
    assert room.started[1].settings.current_ua == 250
    assert not presses or room.started[1].header.plans[0].trials[0].schedule.presses == presses


def test_a_queued_rat_that_cannot_run_is_refused_before_the_day_begins(lab):
    write(lab.folder / "endless.yaml", SHORT.replace("2 s", "30 h"))
    lab.rat(name="R3")
    lab.day("short.yaml", ", then: [{subject: R3.yaml, protocol: endless.yaml}]")
    assert load_requests(lab.folder / "day.yaml")
    status, said = lab.chamber(*DAY)
    assert status == 2 and "needs a time limit" in said and not lab.sessions


def test_a_typo_is_noticed_though_the_only_session_was_excluded(lab):
    lab.rat(100)
    lab.run()
    lab.chamber("amend", lab.sessions[0].folder, "--exclude", "--why", "the lead came off")
    lab.rat(1000)
    assert lab.run("--yes")[0] == 2


def test_a_typo_is_noticed_after_many_sessions_with_no_train(lab, monkeypatch):
    monkeypatch.setattr("chamber.study.previous.LOOK_BACK", 1)
    lab.rat(100)
    lab.run()
    lab.day("self-administration", ", weight: 400 g, for: 1 s")
    lab.chamber(*DAY)
    lab.rat(1000)
    assert lab.run("--yes")[0] == 2

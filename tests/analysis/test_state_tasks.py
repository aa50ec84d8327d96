"""State tasks in the tables, and `chamber analyze sessions`."""

import csv
import json
import shutil
from random import Random

import pytest
from typer.testing import CliRunner

import chamber
from chamber.analysis import breakpoints
from chamber.analysis.doses import amounts
from chamber.analysis.frames import records
from chamber.analysis.state_task import MOST_BINS
from chamber.cli.main import app
from chamber.config.channels import Calibration
from chamber.errors import InputError
from chamber.events import Row
from tests.analysis.state_sessions import CHOICE, CHOICE_POKES, choice, lanes, run
from tests.support import ROOT, SUBJECT, edited, paw, simulate, write
from tests.tasks.examples import TRAIN, one_lever, presses
from tests.tasks.walks import walk


def printed(*words):
    done = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def columns(table):
    return {name: [record[name] for record in records(table)] for name in table}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    choice(folder), lanes(folder)
    shutil.copytree(ROOT / "tests/golden/triads", folder / "data/zz/triads")
    return folder / "data"


def test_trials_have_the_tasks_own_columns(tmp_path):
    expected = {
        "start_s": [0, 4, 9, 17],
        "complete": [True, True, True, False],
        "outcome": ["correct", "wrong", "omitted", "correct"],
        "outcome_latency_s": [1, 2, 5, 1],
        "correct": [1, 0, 0, 1],
        "rewards": [1, 0, 0, 1],
        "presses": [2, 1, 0, 1],
        "task_presses": [0, 1, 0, 0],
        "probability": [None] * 4,
        "task_probability": [0, 0.25, 0.5, 0.75],
        "pokes": [2, 0, 0, 1],
        "pokes_latency_s": [1, None, None, 1],
        "pokes_bin1": [1, 0, 0, 1],
        "pokes_bin2": [1, 0, 0, 0],
        "pokes_bin3": [None, 0, 0, None],
        "pokes_bin4": [None, None, 0, None],
        "share": [1, 0, None, 1],
    }
    assert columns(chamber.load(choice(tmp_path).folder).trials[[*expected]]) == expected


def test_trials_of_two_lanes_overlap(tmp_path):
    data = chamber.load(lanes(tmp_path).folder)
    shown = ["lane", "trial", "start_s", "end_s", "complete", "presses", "rewards", "during"]
    assert data.trials[shown].values.tolist() == [
        ["work", 1, 0, 2, True, 2, 1, 0],
        ["fear", 1, 0, 5, True, 3, 1, 1],
        ["work", 2, 2, 6, True, 2, 1, 1],
        ["fear", 2, 5, 8, False, 2, 1, 0],
        ["work", 3, 6, 8, False, 1, 0, 0],
    ]
    assert data.visits.query("lane == 'fear'")[["state", "end_s", "censored"]].values.tolist() == [
        ["quiet", 3, False],
        ["warning", 5, False],
        ["quiet", 8, True],
    ]


def test_each_session_has_its_own_summary_and_no_others(mixed):
    triads, first, second = json.loads(printed("analyze", "sessions", mixed, "--json"))
    expected = {"duration_s": 20, "presses": 4, "rewards": 2, "breakpoint": None, "excluded": None}
    expected |= {"accuracy": pytest.approx(2 / 3), "task_rewards": 20, "pump_ml": 0.2}
    assert {key: first[key] for key in expected} == expected
    assert first["summary"] == {"accuracy": pytest.approx(2 / 3), "rewards": 20, "nothing": None}
    assert (second["pellets_pellets"], second["shocks"], second["during"]) == (2, 1, 1)
    assert "accuracy" not in second and "summary" not in triads and "during" not in triads
    assert "0.6667" in printed("analyze", "sessions", mixed)


def test_every_form_of_the_trials_agrees(mixed):
    found = json.loads(printed("analyze", "trials", mixed, "--json"))
    table = [*csv.DictReader(printed("analyze", "trials", mixed, "--csv").splitlines())]
    assert [row["outcome"] or None for row in table] == [trial["outcome"] for trial in found]
    assert [trial["outcome"] for trial in found[-6:-3]] == ["correct", "paid", None]
    assert found[0]["kind"] and found[0]["pokes"] is None
    assert "omitted" in printed("analyze", "trials", mixed)


def test_the_triads_analyses_refuse_or_ignore_state_tasks(mixed):
    def result(name, path):
        done = CliRunner().invoke(app, ["analyze", name, str(path), "--json"])
        assert isinstance(done.exception, InputError | None)
        return None if done.exception else done.stdout

    for name in "mountain", "thresholds", "pauses", "encounters", "states", "matching", "changes":
        assert result(name, next(mixed.glob("*/*lanes*")).parent) is None
    for name in "pauses", "encounters":
        assert result(name, mixed) == result(name, mixed / "zz")


def test_a_log_with_no_end_keeps_its_summary_and_last_trial(tmp_path):
    log = choice(tmp_path).folder / "events.tsv"
    write(log, log.read_text().partition("9000.000")[0])
    data = chamber.load(log)
    assert (data.sessions.accuracy[0], data.trials.share.tolist()) == (0.5, [1, 0])


def test_onsets_past_the_last_bin_are_kept_together(tmp_path):
    folder = run(tmp_path, CHOICE.replace("bin: 2 s", "bin: 10 ms"), CHOICE_POKES).folder
    trials = chamber.load(folder).trials
    assert trials.filter(like="pokes_bin").shape[1] == MOST_BINS
    assert (trials.pokes_bin101[0], trials.pokes_later[0]) == (1, 1)


def test_a_dose_that_was_cut_counts_what_was_given():
    rows = [
        *(Row(0, "output", "pump", "state=on"), Row(2_000_000, "output", "pump", "state=off")),
        Row(3_000_000, "feeder", "", "duration_ms=50 pulses=2"),
        Row(5_000_000, "output", "pump", "state=on"),
        Row(5_000_000, "feeder", "", "duration_ms=50 pulses=4"),
        Row(5_500_000, "feeder_cut", "", "given_ms=500"),
        Row(5_500_000, "output_cut", "pump", "given_ms=500"),
        Row(5_500_000, "output", "pump", "state=off"),
    ]
    known = {"pump": Calibration(0.1), "feeder": Calibration(None, 50_000, 150_000)}
    assert amounts(rows, known) == {"pump_ml": 0.25, "feeder_pellets": 5}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("steps", ["", "presses: 2, step: 3, "])
def test_the_breakpoint_is_the_presses_that_the_last_reward_took(tmp_path, seed, steps):
    protocol = edited(tmp_path, "progressive-ratio", "give_up: $", f"{steps}give_up: $")
    presses = Random(seed).randrange(80) if seed else 0
    ran = simulate(tmp_path, protocol, paw(*((n + 1, n + 1.1) for n in range(presses))), 90)
    times_s = [0, *ran.times("reward")]
    (record,) = json.loads(printed("analyze", "sessions", ran.folder, "--json"))
    assert record["breakpoint"] == (times_s[-1] - times_s[-2] if seed else None)


def rising(**more):
    rule = {"input": "bar", "times": "ratio", "set": {"ratio": "ratio + 1"}, "go": "work"}
    work = {"when": [rule | {"stimulate": True}]}
    return one_lever({"work": work}, train=TRAIN, variables={"ratio": 1}, **more)


def test_the_ratio_that_reaches_the_charge_cap_is_the_breakpoint(tmp_path):
    """A train is 0.16 uC, so the third is the last."""
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_charge: 0.5 uC\n")
    ran = walk(tmp_path, rising(), presses(9), subject=subject)
    assert len(ran.all("train")) == 3
    assert [*chamber.load(ran.folder).sessions["breakpoint"]] == [3]


def test_a_ratio_counts_if_the_next_state_begins_late(tmp_path):
    ran = walk(tmp_path, rising(), presses(3))
    rows, last = [*ran.rows], max(n for n, row in enumerate(ran.rows) if row.event == "state")
    entry = rows[last]._replace(time_us=rows[last].time_us + 900)
    rows[last:] = Row(entry.time_us, "late", entry.channel, "lane=0 move=2 by_ms=0.9"), entry
    assert breakpoints.of_states(ran.recording.header.plans[0], rows) == 2


@pytest.mark.parametrize(
    ("change", "more", "expected"),
    [
        ("ratio * 2", "", 4),
        ("ratio * 2", "summary: {breakpoint: ratio + 1}", 9),
        ("next", "draws: {next: {choice: [2, 3]}}", None),
    ],
)
def test_a_state_tasks_breakpoint(tmp_path, change, more, expected):
    text = f"""
task: states
inputs: [poke]
variables: {{ratio: 1}}
states:
  work:
    when: [{{input: poke, times: ratio, set: {{ratio: {change}}}, go: work}}]
stop: {{after: 20 s}}
{more}
"""
    folder = run(tmp_path, text, [(n + 1, "poke") for n in range(10)]).folder
    (record,) = json.loads(printed("analyze", "sessions", folder, "--json"))
    assert record["breakpoint"] == expected

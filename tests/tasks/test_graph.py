"""State tasks on the model board: sessions worked out by hand, and sessions with trouble."""

import os
from itertools import accumulate
from random import Random

import pytest

from chamber.errors import InputError
from chamber.protocol.kinds.states.tally import Tally
from chamber.record.folder import Recording
from chamber.replay.compare import replay
from chamber.study.contribution import read_outcome
from tests.support import SUBJECT, paw, simulate, write
from tests.tasks.examples import (
    CAPS,
    COUNTED_PROGRESSIVE_RATIO,
    PROGRESSIVE_RATIO,
    TRAIN,
    each_press,
    go_no_go,
    one_lever,
    presses,
    stall_times,
)
from tests.tasks.machines import Machine, responses
from tests.tasks.walks import assert_agrees, random_trouble, walk

SEEDS = range(int(os.environ.get("MACHINES", "12")))
END_ON_PRESS = {"input": "bar", "go": "end"}


@pytest.mark.parametrize("task", [PROGRESSIVE_RATIO, COUNTED_PROGRESSIVE_RATIO])
def test_a_progressive_ratio_with_no_timeout(tmp_path, task):
    ran = walk(tmp_path, task, presses(95))
    assert ran.times("reward") == [total / 10 for total in accumulate(range(1, 14))]
    assert not ran.all("late")
    assert_agrees(task, ran)


def test_a_second_reward_from_a_state_of_its_own_comes_at_once_and_counts(tmp_path):
    """The manual's way to give two doses under a cap. Five rewards are two pairs and a half."""
    text = """\
task: states
inputs: [bar]
outputs: [pump, valve]
doses: {pump: reward, valve: reward}
states:
  working: {when: [{input: bar, pulse: {pump: 100 ms}, go: second}]}
  second: {when: [{after: 0 s, pulse: {valve: 50 ms}, go: working}]}
stop: {after: 1 min, rewards: 5}
"""
    ran = walk(tmp_path, str(write(tmp_path / "own.yaml", text)), presses(9, 2))
    assert ran.times("reward", "pump") == [0.1, 2.1, 4.1]
    assert ran.times("reward", "valve") == [0.1, 2.1]
    assert ran.rows[-1].detail == "reason=complete"


def test_a_loop_that_only_since_trial_paces_is_not_endless(tmp_path):
    states = {
        "begin": {"trial": [], "when": [{"after": "0 s", "go": "lit"}]},
        "lit": {"with": ["lamp"], "when": [{"after": "100 ms", "since": "trial", "go": "choose"}]},
        "choose": {"when": [{"after": "0 s", "go": "begin"}]},
    }
    ran = walk(tmp_path, one_lever(states, 20))
    assert ran.times("trial_start") == [n / 10 for n in range(200)]


def test_a_long_run_of_presses_that_can_start_again_is_never_late(tmp_path):
    """Every count leads back to 0, and from there to every count, which the board cannot hold."""
    rules = [
        {"input": "bar", "set": {"made": "made + 1"}, "go": "work"},
        {"input": "other", "set": {"made": 0}, "go": "work"},
    ]
    task = one_lever({"work": {"when": rules}}, variables={"made": 0}, inputs=["bar", "other"])
    edges = [
        (time_us, "bar" if number // 2 % 30 else "other", on)
        for number, (time_us, _, on) in enumerate(presses(190, 0.05))
    ]
    ran = walk(tmp_path, task, edges, [(time_s, "stall", 0.1) for time_s in stall_times(1, 10)])
    assert len(ran.all("state")) == 191
    assert not ran.all("late")


def crowded(*rules_in_each_lane):
    rule = {"input": "bar", "pulse": {"lamp": "20 ms"}, "go": "work"}
    lanes = {f"lane{n}": {"work": {"when": [rule] * k}} for n, k in enumerate(rules_in_each_lane)}
    return one_lever(None, lanes=lanes, outputs=["lamp"], doses={})


def test_a_large_lane_gets_the_room_that_small_ones_leave(tmp_path):
    assert len(walk(tmp_path, crowded(8, 1, 1, 1), presses(3)).all("state")) == 16


def test_lanes_that_the_board_cannot_hold_are_refused_before_the_session(tmp_path):
    with pytest.raises(InputError, match=r"task.yaml:\d+: work: .* need \d+ bytes together"):
        walk(tmp_path, crowded(8, 8, 8, 8))


def test_an_end_that_overtakes_another_lanes_entry_replays(tmp_path):
    count = {"after": "100 ms", "set": {"ticks": "ticks + 1"}, "go": "tick"}
    lanes = {"clock": {"tick": {"when": [count]}}, "last": {"wait": {"when": [END_ON_PRESS]}}}
    task = one_lever(None, lanes=lanes, variables={"ticks": 0})
    ran = walk(tmp_path, task, presses(1, first_s=1), [(0.05, "stall", 1.5)])
    assert ran.times("missed", "clock") == [1]


def test_a_response_during_the_last_dose_comes_too_late_to_count(tmp_path):
    rule = {"after": "900 ms", "pulse": {"pump": "1 s"}, "go": "wait"}
    counts = {"count": {"made": {"input": "bar"}}, "summary": {"all": "made"}}
    ran = walk(tmp_path, one_lever({"wait": {"when": [rule]}}, 1, **counts), presses(15))
    assert len(ran.all("input_on")) == 15
    assert ran.all("summary", all=9)
    tally = Tally(ran.recording.header.plans[0])
    for row in ran.rows:
        tally.write(*row)
    assert tally.counts == {"made": 9}


def test_a_free_dose_that_is_on_its_way_at_the_end_is_logged(tmp_path):
    """The board already holds it, and would give it whether or not the session still listened."""
    rules = [{"after": "1 s", "go": "end"}, {"input": "bar", "pulse": {"pump": "2 s"}, "go": "end"}]
    task = one_lever({"wait": {"when": rules}})
    ran = walk(tmp_path, task, deeds=[(0.951, "pulse", {"output": "pump"})])
    assert ran.times("output", "pump") == [1.001, 3.001]


def test_a_dose_with_a_train_is_one_reward(tmp_path):
    task = each_press(pulse={"pump": "20 ms"}, stimulate=True)
    task["stop"]["rewards"] = 3
    ran = walk(tmp_path, task, presses(9))
    assert ran.times("reward") == ran.times("train") == [0.1, 0.2, 0.3]


def test_a_hold_that_is_complete_as_a_pause_begins_is_met_at_the_resume(tmp_path):
    rule = {"input": "bar", "held": "1 s", "pulse": {"pump": "20 ms"}, "go": "wait"}
    task = one_lever({"wait": {"when": [rule]}})
    ran = walk(tmp_path, task, presses(1, 3, first_s=1), [(1.95, "pause"), (3, "resume")])
    assert ran.times("pause") == [2]
    assert ran.times("reward") == ran.times("resume") == [3.25]


def test_a_blocked_timer_is_met_when_the_dose_and_its_rest_end(tmp_path):
    rule = {"after": "1 s", "pulse": {"pump": "2500 ms"}, "go": "wait"}
    ran = walk(tmp_path, one_lever({"wait": {"when": [rule]}}))
    assert ran.times("reward") == [1, 3.52, 6.04, 8.56]
    assert ran.times("session_end") == [11.06]


def test_after_a_fault_a_lane_enters_its_state_afresh_with_its_variables(tmp_path):
    deeds = [(0.52, "fault", "unplugged"), (1, "recovered")]
    ran = walk(tmp_path, PROGRESSIVE_RATIO, presses(5) + presses(7, first_s=2), deeds)
    assert ran.times("reward") == [0.1, 0.3, 2.2, 2.6]


def test_the_operators_answer_meets_the_rule(tmp_path):
    states = {
        "inject": {"when": [{"operator": "Inject the rat", "go": "absorb"}]},
        "absorb": {"when": [{"after": "1 s", "go": "end"}]},
    }
    ran = walk(tmp_path, one_lever(states), deeds=[(2, "answer"), (2.5, "answer")])
    assert ran.times("state") == [0, 2.05, 3.05]


def drawn(ran):
    return [row.values["seen"] for row in ran.all("trial_start")][1:]


@pytest.mark.parametrize(
    "draw",
    [
        {"shuffle": [1, 2, 3], "copies": 2},
        {"choice": [1, 2, 3]},
        {"uniform": [0, 1]},
        {"exponential": 2},
    ],
)
def test_a_draws_nth_value_depends_on_the_seed_its_name_and_n_alone(tmp_path, draw):
    def run(rules, draws, edges, deeds=(), seed=1):
        states = {"work": {"trial": ["seen"], "when": rules}}
        task = one_lever(states, variables={"seen": 0}, draws=draws)
        return drawn(walk(tmp_path, task, edges, deeds, seed=seed))[:30]

    timer = {"after": "200 ms", "set": {"seen": "luck"}, "go": "work"}
    press = {"input": "bar", "set": {"seen": "luck + 0 * other"}, "go": "work"}
    plain = run([timer], {"luck": draw}, [])
    assert len(plain) == 30
    trouble = [(1, "pause"), (2, "resume"), (3, "stall", 1)]
    assert run([press, timer], {"other": draw, "luck": draw}, presses(30, 0.27), trouble) == plain
    assert run([timer], {"luck": draw}, [], seed=2) != plain
    assert run([timer | {"set": {"seen": "other"}}], {"other": draw}, []) != plain


@pytest.mark.parametrize("seed", SEEDS)
def test_a_session_with_any_trouble_replays(tmp_path, seed):
    task = Machine(seed, 12, prompts=True).task
    edges = responses(seed, 12, Random(seed).choice((6, 20)))
    ran = walk(tmp_path, task, edges, random_trouble(seed, 12))
    assert not ran.all("task_error"), ran.result
    assert len(ran.all("reward")) <= task["stop"].get("rewards", 999)


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("effects", [{"pulse": {"pump": "20 ms"}}, {"stimulate": True}])
@pytest.mark.parametrize("stall_s", [0.05, 0.45, 0.65])
def test_a_stall_never_passes_the_most_rewards(tmp_path, lanes, effects, stall_s):
    task = each_press(lanes, **effects) | {"stop": {"after": "10 s", "rewards": 7}}
    ran = walk(tmp_path, task, presses(90), [(stall_s, "stall", 1.5)])
    assert len(ran.all("reward")) == len(ran.all("train") + ran.all("output", state="on")) == 7
    assert ran.all("session_end", reason="complete")


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize(("cap", "most"), CAPS.items())
@pytest.mark.parametrize("stall_s", [0.05, 0.45, 0.65])
def test_a_stall_never_passes_a_cap_on_trains(tmp_path, lanes, cap, most, stall_s):
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_current: 400 uA\n{cap}\n")
    task = each_press(lanes, stimulate=True)
    ran = walk(tmp_path, task, presses(90), [(stall_s, "stall", 1.5)], subject=subject)
    assert len(ran.all("train")) == most


def test_the_rule_that_reaches_the_charge_cap_still_sets_its_variables(tmp_path):
    """A train is 4 pulses of 0.04 uC. The state that would give a fourth is never entered."""
    rule = {"input": "bar", "stimulate": True, "set": {"given": "given + 1"}, "go": "work"}
    own = {"variables": {"given": 0}, "keep": ["given"], "summary": {"trains": "given"}}
    task = one_lever({"work": {"when": [rule]}}, train=TRAIN, **own)
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_charge: 0.5 uC\n")
    ran = walk(tmp_path, task, presses(9), subject=subject)
    assert len(ran.all("train")) == len(ran.all("state")) == 3
    assert ran.all("summary", trains=3)
    assert read_outcome(ran.recording).contributions[-1].kept == {"given": 3}

    header, log = ran.folder / "session.json", ran.folder / "events.tsv"
    write(header, header.read_text().replace(', "logs_last_set": true', ""))
    rows = (row for row in log.read_text().splitlines(True) if "\tvariables\t" not in row)
    write(log, "".join(rows).replace("trains=3", "trains=2"))
    assert replay(Recording(ran.folder)).same, "an older session, whose summary was one short"


def test_a_rehearsal_is_late_where_a_script_branches_on_the_host(tmp_path):
    ran = simulate(tmp_path, go_no_go(tmp_path), paw((1, 1.1), (1.003, 1.1, "right")))
    assert [row.values["by_ms"] for row in ran.all("late")] == ["7"]
    assert not ran.all("feeder")

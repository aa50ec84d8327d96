"""The caps on stimulation, charge, rewards and time, and the pause for a lever that is stuck."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chamber.errors import InputError
from chamber.hardware.model import Model
from chamber.protocol.loader import SHIPPED
from chamber.record.folder import Recording
from chamber.replay.compare import replay
from chamber.sim.paw import Paw
from chamber.study.contribution import read_outcome
from tests.session.attended import attend
from tests.support import (
    SUBJECT,
    S,
    command,
    edited,
    header_for,
    paw,
    random_moves,
    simulate,
    write,
)
from tests.tasks.scripts import run

FOOD = """\
task: free-operant
feeder: 50 ms
schedule: {kind: fixed-ratio, presses: 1}
duration: 2 h
blackout: 20 s
"""
HOLD = """\
task: free-operant
train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}
schedule: hold
price: 1 s
duration: 1 h
"""
ONE_PULSE = "train: {duration: 2 ms, pulse: 100 us, frequency: 100 Hz}\n"


def tapping(every_s, until_s):
    return paw(*((n * every_s, (n + 0.4) * every_s) for n in range(1, int(until_s / every_s))))


def rat_with(folder, text):
    return write(folder / "rat.yaml", f"{SUBJECT}{text}\n")


def protocol_of(folder, text):
    return str(write(folder / "own.yaml", text))


@pytest.mark.parametrize("train", ["100 ms", "200 ms", "500 ms", "1 s"])
@pytest.mark.parametrize("presses_a_second", [3, 7])
def test_a_keen_rat_meets_no_cap(tmp_path, train, presses_a_second):
    protocol = edited(tmp_path, "screening", "500 ms", train)
    ran = simulate(tmp_path, protocol, tapping(1 / presses_a_second, 200), 200)
    assert len(ran.all("train")) >= 150
    assert not ran.all("alarm")


def test_long_trains_back_to_back_are_capped_by_default(tmp_path):
    """The 23rd train of 2 s makes 46 s. It begins 22 gaps of 2.1 s after the first."""
    protocol = edited(tmp_path, "screening", "500 ms", "2 s")
    ran = simulate(tmp_path, protocol, tapping(0.3, 600), 600)
    assert ran.times("alarm", cause="stimulation_cap")[0] == ran.times("train")[22] == 46.5
    assert ran.times("pause", cause="stimulation_cap")[0] == 46.55
    assert ran.times("alarm_over")[0] == 106.5
    assert ran.times("train")[23] > ran.times("resume")[0] == 106.75
    assert replay(ran.recording).same
    assert "could reach max_stimulation_a_minute, 45 s" in command("check", protocol).stdout
    assert "could reach" not in command("check", "screening").stdout


def test_short_trains_count_if_no_press_or_only_chatter_earns_them(tmp_path):
    held = protocol_of(tmp_path, HOLD.replace("1 s", "100 ms"))
    assert simulate(tmp_path, held, paw((0, None)), 60).times("alarm") == [
        54.1
    ]  # 90 after the first
    assert "could reach" in command("check", held).stdout
    chatter = simulate(tmp_path, "screening", tapping(0.02, 60), 60)
    assert chatter.all("pause", cause="stimulation_cap")


@pytest.mark.parametrize(("cap", "gap_s", "capped"), [
    ("max_trains_a_minute: 3", 29.99, True),
    ("max_trains_a_minute: 3", 30, False),
    ("max_stimulation_a_minute: 1500 ms", 29.99, True),
    ("max_stimulation_a_minute: 1501 ms", 29.99, False),
    ("max_stimulation_a_minute: 1500 ms", 30, False),
])  # fmt: skip
def test_a_rate_is_taken_over_exactly_one_minute(tmp_path, cap, gap_s, capped):
    rat = paw(*((1 + n * gap_s, 2 + n * gap_s) for n in range(3)))
    ran = simulate(tmp_path, "screening", rat, 70, subject=rat_with(tmp_path, cap))
    assert bool(ran.all("pause")) == capped


def test_the_charge_cap_allows_for_a_current_that_the_operator_may_raise(tmp_path):
    """A train is 3.2 uC at 400 uA, and 6.4 at 800. After two, 5.6 uC of the 12 remain."""
    subject = rat_with(tmp_path, "max_current: 800 uA\nmax_charge: 12 uC")
    ran = attend(tmp_path, "screening", tapping(1, 20), 20, (2.6, "current", 800), subject=subject)
    assert ran.times("train") == [1, 2]
    assert ran.times("alarm", cause="charge_cap") == [2]


@given(st.integers(1, 12), st.sampled_from(["max_charge", "max_trains_a_minute", "rewards"]))
def test_trains_quicker_than_the_host_can_stop_do_not_pass_a_cap(tmp_path_factory, most, cap):
    folder = tmp_path_factory.mktemp("quick")
    line = {"max_charge": f"max_charge: {most * 0.04:.2f} uC", "rewards": ""}.get(
        cap, f"{cap}: {most}"
    )
    body = (
        "ahead = []\n"
        "for n in range(1, 100):\n"
        "    ahead.append(box.at(n * 5000, stimulate(train)))\n"
        "    if len(ahead) == 4:\n"
        "        await ahead.pop(0)\n"
    )
    stop = f", rewards: {most}" if cap == "rewards" else ""
    ran = run(folder, body, train=ONE_PULSE, stop=stop, subject=rat_with(folder, line))
    assert ran.times("train") == [n * 5000 / S for n in range(1, most + 1)]


TWO_TRAINS = """\
rule = after(5000).then(stimulate(train))
running = box.watch(rule, start_us=5000, opening=(stimulate(train),))
for _ in range(9):
    queued = box.watch(rule, gap_us=5000, opening=(stimulate(train),))
    await running
    running = queued
"""


@pytest.mark.parametrize("most", range(1, 6))
@pytest.mark.parametrize("cap", ["max_charge", "max_trains_a_minute", "max_stimulation_a_minute"])
def test_a_watch_with_a_train_in_its_opening_and_in_a_rule_does_not_pass_a_cap(tmp_path, cap, most):
    """A train is 0.04 uC and 2 ms."""
    value = {"max_charge": f"{most * 0.04:.2f} uC", "max_stimulation_a_minute": f"{most * 2} ms"}
    subject = rat_with(tmp_path, f"{cap}: {value.get(cap, most)}")
    ran = run(tmp_path, TWO_TRAINS, train=ONE_PULSE, subject=subject)
    assert len(ran.all("train")) == most
    assert ran.times("alarm") == ran.times("train")[-1:]


def test_a_watch_goes_on_if_the_train_of_its_opening_did_not_reach_the_cap(tmp_path):
    """Two trains of 500 ms would pass the cap, but the first lasts only 100 ms."""
    body = (
        "prime = stimulate(replace(train, duration_us=100_000), 'prime')\n"
        "rule = after(1_000_000).then(stimulate(train))\n"
        "outcome = await box.watch(rule, start_us=1_000_000, opening=(prime,))\n"
        "box.log('met', rule=outcome.rule)\n"
    )
    ran = run(tmp_path, body, subject=rat_with(tmp_path, "max_stimulation_a_minute: 400 ms"))
    assert ran.times("late") == [1.007]
    assert ran.times("train") == [1, 2.007]
    assert ran.times("met", rule=0) == [2.007]


def test_the_board_holds_two_nodes_at_most_when_watches_are_split(tmp_path, monkeypatch):
    """An Uno may have no room for a third. A train that is ahead counts as the longest, 500 ms,
    so both watches are split, and each early train of 10 ms then makes room for another."""
    body = (
        "short = stimulate(replace(train, duration_us=10_000))\n"
        "for n in range(1, 5):\n"
        "    box.at(n * 100_000, short)\n"
        "rule = after(500_000).then(short)\n"
        "box.watch(rule, start_us=1_000_000, opening=(short,))\n"
        "await box.watch(rule, gap_us=250_000, opening=(short,))\n"
    )
    held, send = [], Model.send

    def counting(model, *command):
        send(model, *command)
        held.append(len(model._nodes))

    monkeypatch.setattr(Model, "send", counting)
    ran = run(tmp_path, body, subject=rat_with(tmp_path, "max_stimulation_a_minute: 2 s"))
    assert ran.times("train") == [0.1, 0.2, 0.3, 0.4, 1, 1.5, 1.75, 2.25]
    assert max(held) == 2


def test_an_older_session_that_sent_such_a_watch_whole_replays(tmp_path):
    """Its header lacks the key, and its log has no `missed` row for the rules."""
    body = "rule = after(300_000).then(stimulate(train))\n"
    body += "await box.watch(rule, start_us=1_000_000, opening=(stimulate(train),))\n"
    ran = run(tmp_path, body, train=ONE_PULSE, subject=rat_with(tmp_path, "max_trains_a_minute: 1"))
    header, log = ran.folder / "session.json", ran.folder / "events.tsv"
    write(header, header.read_text().replace(', "splits_watches": true', ""))
    write(log, "".join(row for row in log.read_text().splitlines(True) if "missed" not in row))
    assert replay(Recording(ran.folder), trust=True).same


def test_a_stuck_lever_pauses_triads_after_three_whole_trials(tmp_path):
    ran = attend(tmp_path, "triads", paw((0, None)), 3000, (2000, "resume"))
    ends = ran.times("trial_end", complete=1)
    assert ran.times("alarm", "left", cause="lever_still") == [ends[2], ends[5]]
    assert ran.times("pause", cause="lever_still")[0] == pytest.approx(ends[2] + 0.05)
    assert not [time_s for time_s in ran.times("train") if ends[2] < time_s < 2000]
    assert ran.times("alarm_over", cause="lever_still") == [2000.25]


def test_a_trial_with_an_edge_in_it_does_not_count_as_still(tmp_path):
    ran = simulate(tmp_path, "triads", paw((10.5, None)), 3000)
    assert ran.times("alarm", cause="lever_still") == [ran.times("trial_end")[3]]


def test_without_trials_a_stuck_lever_pauses_after_ten_minutes(tmp_path):
    """Rewards come at 6 s and then each 1.5 s, so the first from 605 s on is at 606 s."""
    ran = simulate(tmp_path, protocol_of(tmp_path, HOLD), paw((5, None)))
    assert ran.times("alarm", "left", cause="lever_still") == ran.times("train")[-1:] == [606]
    assert ran.all("operator", action="stop", by="simulation")
    assert replay(ran.recording).same


def test_a_still_lever_that_earns_nothing_or_is_in_one_long_trial_does_not_pause(tmp_path):
    assert not simulate(tmp_path, "screening", paw((5, None))).all("pause")
    sweep = simulate(tmp_path, "frequency-sweep", paw((0, None)), 700, sets=["price=60 s"])
    assert len(sweep.all("reward")) == 11
    assert not sweep.all("pause")


def test_a_session_that_could_last_over_a_day_needs_a_time_limit(tmp_path):
    protocol = protocol_of(tmp_path, FOOD)
    with pytest.raises(InputError, match=r"own.yaml:1: a session could last over 24 h.*--for"):
        header_for(tmp_path, protocol)
    assert "Longest real time: no bound" in command("check", protocol).stdout
    assert header_for(tmp_path, protocol, for_s=60).settings.limit_us == 60 * S


@pytest.mark.parametrize(
    ("stop", "longest", "rewards", "reason"),
    [
        ("{after: 10 min}", "0:10:00", 29, "time_limit"),  # at 1 s, and then each 21 s
        ("{rewards: 30}", "2:10:00", 30, "complete"),  # 2 h and 30 blackouts
        ("{after: 3 h, rewards: 4}", "2:01:20", 4, "complete"),
    ],
)
def test_free_operant_stops_by_time_or_by_rewards(tmp_path, stop, longest, rewards, reason):
    protocol = protocol_of(tmp_path, f"{FOOD}stop: {stop}\n")
    assert f"Longest real time: {longest}" in command("check", protocol).stdout
    ran = simulate(tmp_path, protocol, paw(*((1 + 21 * n, 1.2 + 21 * n) for n in range(99))))
    assert len(ran.all("feeder")) == rewards
    assert ran.rows[-1].detail == f"reason={reason}"
    assert replay(ran.recording).same


@given(
    st.sampled_from(["triads", "rate-frequency", "concurrent-vi", "screening", "drl"]),
    st.integers(1, 5),
    st.integers(0, 99),
)
def test_every_task_stops_at_its_last_reward(tmp_path_factory, name, most, seed):
    folder = tmp_path_factory.mktemp("rewards")
    own_stop = name in ("triads", "rate-frequency", "drl")
    swap = (
        ("stop: {", f"stop: {{rewards: {most}, ")
        if own_stop
        else ("task:", f"stop: {{rewards: {most}}}\ntask:")
    )
    protocol = edited(folder, name, *swap)
    shutil.copy(SHIPPED / "drl.py", folder)
    ran = simulate(
        folder, protocol, Paw(random_moves(seed, 400)), sets=["wait=1 s"] * (name == "drl")
    )
    assert len(ran.all("reward")) == len(ran.all("train", role="reward")) == most
    assert ran.times("session_end", reason="complete") == [
        pytest.approx(ran.times("reward")[-1] + 0.05)
    ]
    assert not ran.all("train_cut")
    assert replay(ran.recording).same


def test_a_fault_costs_a_free_operant_session_none_of_its_clock(tmp_path):
    """A 120 s clock at 1 s a reward gives 120. The fault comes in a blackout."""
    text = HOLD.replace("1 h", "120 s") + "blackout: 2 s\n"
    deeds = (100.5, "fault"), (101.5, "recovered")
    ran = attend(tmp_path, protocol_of(tmp_path, text), paw((0, None)), None, *deeds)
    assert len(ran.all("reward")) == 120


def test_a_pause_does_not_start_an_interval_again(tmp_path):
    protocol = protocol_of(
        tmp_path, HOLD.replace("hold\nprice: 1 s", "{kind: fixed-interval, interval: 10 s}")
    )
    ran = attend(tmp_path, protocol, tapping(1, 20), 20, (5.95, "pause"), (7.75, "resume"))
    assert ran.times("reward") == [12]


@pytest.mark.parametrize(("recovered_s", "counted"), [(5, 1), (15, 0)])
def test_a_session_counts_only_if_its_board_was_there_for_half_of_it(
    tmp_path, recovered_s, counted
):
    ran = attend(tmp_path, "screening", paw(), 20, (2, "fault"), (recovered_s, "recovered"))
    assert ran.rows[-1].detail == "reason=time_limit"
    assert read_outcome(ran.recording).contributions[0].sessions == counted


def test_a_lost_board_is_not_waited_for_beyond_the_time_limit(tmp_path):
    ran = attend(
        tmp_path, "screening", paw(), 20, (2, "fault"), (19, "wait"), (20, "wait"), (52, "wait")
    )
    assert ran.times("session_end", reason="fault") == [20]
    assert read_outcome(ran.recording).contributions[0].sessions == 0


def test_a_level_that_does_not_outlast_the_lock_out_is_marked(tmp_path):
    ran = simulate(tmp_path, "screening", paw((1, 1.000006), (2, 2.0051), (3, 3.005101)), 4)
    assert [(row.time_us, row.detail) for row in ran.all("lever_up")] == [
        (1_005_000, "brief=1"),
        (2_005_100, "brief=1"),
        (3_005_101, ""),
    ]
    assert replay(ran.recording).same

"""Doses, alarms and prompts of a box that is not two levers, from rows written by hand."""

import pytest

from chamber.config.channels import Calibration, Channels
from chamber.errors import InputError
from chamber.events import Row
from chamber.hardware.board import Mailbox
from chamber.replay.compare import replay
from chamber.room.alarms import alarm_text
from chamber.room.controls import LiveControls
from chamber.room.doses import Doses
from chamber.room.live_stats import LiveStats
from chamber.room.prompts import StandIn
from chamber.sim.virtual import VirtualBoard
from tests.room.days import day_of, room_of
from tests.support import ROOT, S, conduct, header_for, paw, simulate, write


def test_doses_add_up_in_their_units_and_a_cut_dose_counts_what_it_gave():
    rates = {"pump": Calibration(0.025), "pellets": Calibration(None, 50_000, 300_000)}
    doses = Doses(Channels(more_outputs=("pump", "pellets", "valve", "grid"), calibrations=rates))
    for row in (
        ("reward", "pump", "amount=0.1 unit=mL duration_ms=4000"),
        ("reward", "pellets", "amount=4 unit=pellets duration_ms=200"),
        ("output_cut", "pellets", "given_ms=400"),
        ("reward", "pellets", "amount=1 unit=pellets duration_ms=50 by=operator"),
        ("reward", "valve", "duration_ms=30"),
        ("shock", "grid", "duration_ms=500"),
        ("reward", "left", ""),
        ("output_cut", "tone", "given_ms=5"),
        ("reward", "pump", "amount=0.1 unit=mL duration_ms=4000"),
        ("output_cut", "pump", "given_ms=1000"),
    ):
        doses.add(Row(0, *row))
    assert {output: str(given) for output, given in doses.given.items()} == {
        "pump": "0.125 mL in 2 doses (1 cut short)",
        "pellets": "3 pellets in 2 doses (1 free, 1 cut short)",
        "valve": "1 dose",
        "grid": "1 shock",
    }


@pytest.fixture
def stats(tmp_path):
    header = header_for(tmp_path, str(ROOT / "tests/protocol/states/five-choice.yaml"))
    return LiveStats(header)


def test_named_inputs_are_responses_and_follow_their_rows(stats):
    stats.write(1 * S, "input_on", "tray", "")
    stats.write(3 * S, "input_off", "tray", "")
    stats.write(4 * S, "input_on", "hole2", "")
    stats.write(4 * S, "output", "lamp2", "state=flash")
    stats.write(5 * S, "outcome", "", "name=correct")
    stats.write(5 * S, "reward", "pellets", "duration_ms=50")
    assert stats.totals.now == (5 * S, 2, 3 * S, 1)
    channels = stats.task.inputs | stats.task.outputs
    assert [name for name, on in channels.items() if on] == ["hole2", "lamp2"]
    assert stats.task.summary == ["accuracy 1", "omitted 0", "premature 0"]


def test_a_rat_resting_in_the_magazine_is_a_notice_and_a_stuck_lever_an_alarm(stats):
    stats.write(0, "alarm", "tray", "cause=lever_stuck")
    assert list(stats.alarms.values()) == ["tray has been on for minutes: it may be blocked"]
    assert not stats.alarmed
    stats.write(0, "alarm", "left", "cause=lever_stuck")
    assert stats.alarmed
    for cause in ("lever_stuck", "lever_chatter", "lever_still"):
        assert "lever" not in alarm_text(cause, "tray")


@pytest.mark.parametrize("text", ["soon", "0", "nan", "-1"])
def test_a_price_that_is_no_number_is_left_out(tmp_path, text):
    stats = LiveStats(header_for(tmp_path, "drl"))
    stats.write(0, "trial_start", "left", f"price_s={text}")
    assert stats.paid_share(S) is None


@pytest.mark.parametrize(("cause", "later"), [("paused", "resume"), ("under_way", "output")])
def test_the_stand_in_answers_again_after_a_refusal(cause, later):
    board = Mailbox()
    stand_in = StandIn(board)
    stand_in.write(0, "prompt", "", "text=Go")
    stand_in.write(0, "operator", "", "action=answer")
    stand_in.write(0, "refused", "", f"action=answer cause={cause}")
    assert len(board.posted) == 1
    stand_in.write(1, later, "", "")
    stand_in.write(2, "state", "", "name=next")
    stand_in.write(3, "resume", "", "")
    assert len(board.posted) == 2


def test_a_state_task_can_take_over_in_mid_session(tmp_path):
    task = "task: states\ninputs: [poke]\nvariables: {n: 0}\nkeep: [n]\nsummary: {n: n}\n"
    task += "stop: {after: 2 min}\nstates: {a: {when: [{after: 1 s, set: {n: n + 1}, go: end}]}}"
    write(tmp_path / "task.yaml", task)
    phases = "phases:\n - {protocol: concurrent-vi, until: {sessions: 0.01}}\n"
    path = write(tmp_path / "s.yaml", phases + " - {protocol: task.yaml, until: experimenter}")
    ran = simulate(tmp_path, str(path), paw())
    stats = LiveStats(ran.recording.header)
    assert not stats.task
    for row in ran.rows:
        stats.write(*row)
    assert (stats.task.states, stats.task.summary) == (["end"], ["n 1"])
    assert header_for(tmp_path, str(path)).plans[0].kept == {"n": 1}


def test_a_free_pellet_in_a_task_with_trials_is_a_logged_reward(tmp_path):
    text = "task: free-operant\nfeeder: 50 ms\nschedule: hold\nprice: 1 s\nduration: 3 s\n"
    header = header_for(tmp_path, str(write(tmp_path / "food.yaml", text)))
    board = VirtualBoard(paw(), 5000)

    def operator(time_us, event, *_):
        if event == "trial_start":
            board.post("operator", "action=pulse output=feeder")

    ran = conduct(header, board, tmp_path, operator)
    assert len(ran.all("reward", "feeder", by="operator", duration_ms=50)) == 1
    assert len(ran.all("feeder")) == 1 and replay(ran.recording).same


def test_a_change_that_the_stimulator_cannot_give_is_refused(tmp_path):
    write(
        tmp_path / "two.yaml",
        """\
task: states
inputs: [lever_left, lever_right]
train: {duration: 100 ms, pulse: 100 us, frequency: 50 Hz}
parameters: {other: 400 uA}
states:
  wait:
    when:
      - {input: lever_left, stimulate: yes, go: wait}
      - {input: lever_right, stimulate: {current: other}, go: wait}
stop: {after: 1 min}
""",
    )
    with room_of(day_of(tmp_path, "two.yaml")) as room, pytest.raises(InputError, match="a dial"):
        LiveControls(room.sessions["box1"]).check_change("other", "300 uA")

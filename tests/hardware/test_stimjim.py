"""The Stimjim's wire format, and its driver against the stand-in."""

import asyncio
import os
import time
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chamber.config.stimulators.stimjim import Stimjim
from chamber.errors import Fault
from chamber.events import Row
from chamber.hardware.board import (
    CUT,
    ELAPSED,
    HALT,
    Arc,
    Clock,
    Done,
    Drop,
    Effect,
    Entered,
    Input,
    Mailbox,
    Node,
    RewardsLeft,
    TimedStep,
)
from chamber.hardware.model import Model
from chamber.hardware.stimulators import stimjim_wire as wire
from chamber.hardware.stimulators.stimjim import StimjimBoard
from chamber.stimulation import Train

StandIn = pytest.importorskip("hil.stimjim", reason="needs a pseudo-terminal").StandIn

# Laid out by hand from the print statements of stimjimPulser.ino.
ECHO = (
    "----------------------------------\r\n"
    "Parameters for PulseTrain[0]\r\n"
    "  mode[ch0]: 1 (Current output)\r\n"
    "  mode[ch1]: 3 (No output (grounded))\r\n"
    "  period:    10000 usec (0.010 sec, 100.000 Hz)\r\n"
    "  duration:  495000 usec (0.495 sec)\r\n"
    "\r\n  stage    duration     output0   output1\r\n"
    "    0      100 usec     -400uA        0uA\r\n"
    "----------------------------------\r\n\r\n"
)
STARTED = "\r\nStarted T train with parameters of PulseTrain 1\r\n"
SUMMARY = (
    "Train complete. Delivered 50 pulses.\r\nCurrent/Voltage by stage: \r\n"
    "           Ch0                Ch1 \r\n"
    "Stage 0  -397uA,               0uA,          \r\n"
)
SHORT = Train(100, 400, 100, 30_000)


def test_a_train_is_defined_half_a_period_short():
    program = wire.Program.of(Train(100, 400, 100, 500_000))
    assert wire.define(0, 0, program).line == "S0,1,3,10000,495000;-400,0,100"
    assert wire.define(1, 1, program).line == "S1,3,1,10000,495000;0,-400,100"
    borderline = wire.Program.of(Train(30, 400, 100, 500_000))
    assert wire.define(0, 0, borderline).line == "S0,1,3,33333,483329;-400,0,100"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, len(ECHO)), st.integers(0, len(ECHO)), st.integers(1, 600))
def test_trains_may_start_and_end_anywhere_in_a_reply(one, other, chunk):
    start, end = sorted((one, other))
    data = (ECHO[:start] + STARTED + ECHO[start:end] + SUMMARY + ECHO[end:]).encode()
    parser = wire.Parser()
    heard = [m for at in range(0, len(data), chunk) for m in parser.feed(data[at : at + chunk])]
    echoes = [m for m in heard if isinstance(m, wire.Echo)]
    assert echoes == [(0, (1, 3, 10_000, 495_000, 100, -400, 0))]
    assert [m for m in heard if m not in echoes] == [(0, 1), (50, (-397, 0))]


def test_noise_is_skipped():
    parser = wire.Parser()
    assert parser.feed(bytes(range(256)) * 100) == []
    assert parser.feed(SUMMARY.encode()) == [(50, (-397, 0))]


class Wired(Mailbox):
    """The model board on the Stimjim's input. Its clock never runs ahead of the real one."""

    def __init__(self, trigger):
        super().__init__()
        self.model = Model(0, lambda _, on, flash, train, blip: train and trigger())
        self.model.now_us, self.send = 0, self.model.send

    async def connect(self):
        return "model"

    async def start(self):
        pass

    async def next(self):
        model = self.model
        if not model.reports:
            await asyncio.sleep(0.002)
            if model.due_us <= model.now_us + 2000:
                model.tick()
            else:
                model.now_us += 2000
                return self.collect(model.now_us) if self.posted else Clock(model.now_us)
        return model.reports.popleft()

    async def close(self):
        return True


@pytest.fixture
def stimjim(tmp_path):
    with closing(StandIn(tmp_path / "stimjim")) as stand_in:
        yield stand_in


def attached(stimjim, wired=True, **fields):
    section = Stimjim(kind="stimjim", port=str(stimjim.link), **fields)
    board = Wired(lambda: wired and stimjim.trigger(section.trigger))
    return StimjimBoard(board, section)


def steps(*trains, every_us=100_000):
    return [TimedStep(n, n * every_us, Effect(train=train)) for n, train in enumerate(trains, 1)]


def drive(board, commands, until, count=1, meddle=lambda event: None):
    """The events heard, each with its values, up to so many of one kind."""

    async def run():
        heard, give_up_s = [], time.monotonic() + 60
        await board.connect()
        await board.start()
        try:
            for command in commands:
                board.send(command)
            while [event for event, _ in heard].count(until) < count:
                assert time.monotonic() < give_up_s, heard
                report = await board.next()
                if isinstance(report, Input):
                    heard.append((report.event, Row(*report).values))
                    meddle(report.event)
                elif isinstance(report, Done | Entered):
                    heard.append(("done", report.id))
                    meddle("done")
        finally:
            await board.close()
        return heard

    return asyncio.run(run())


def only(heard, event):
    return [values for name, values in heard if name == event]


def test_each_train_is_armed_in_a_spare_slot_before_its_trigger(stimjim):
    commands = steps(SHORT, Train(200, 250, 60, 20_000), SHORT, every_us=30_000)
    heard = drive(attached(stimjim, channel=1, trigger=1), commands, "readback", 3)
    assert [tuple(vars(train).values()) for train in stimjim.delivered] == [
        (1, -400, 100, 10_000, 3, False),
        (1, -250, 60, 5_000, 4, False),
        (1, -400, 100, 10_000, 3, False),
    ]
    assert only(heard, "readback")[1] == {"set_ua": "250", "measured_ua": "250", "pulses": "4"}
    arming = [line for line in stimjim.heard if line.startswith("R1")]
    assert arming == ["R1,-1", "R1,0", "R1,1", "R1,0", "R1,-1"]


def test_steps_of_one_instant_keep_their_order(stimjim):
    commands = [*steps(SHORT), TimedStep(2, 100_000, Effect(on=1))]
    assert only(drive(attached(stimjim), commands, "done", 2), "done") == [1, 2]


def test_what_another_program_left_behind_is_made_safe(stimjim):
    stimjim.armed, stimjim.modes = [5, 6], [1, 0]
    with os.fdopen(os.open(stimjim.link, os.O_WRONLY | os.O_NOCTTY), "wb") as port:
        port.write(b"AT\r")

    async def connect():
        board = attached(stimjim)
        await board.connect()
        found = stimjim.armed[:], stimjim.modes[:]
        return found, await board.close()

    assert asyncio.run(connect()) == (([None, None], [3, 3]), True)


@pytest.mark.parametrize("how", ["unplugged", "silent"])
def test_no_session_starts_without_a_stimjim(stimjim, how):
    stimjim.silent = True
    if how == "unplugged":
        stimjim.unplug()
    with pytest.raises(Fault, match="no Stimjim on"):
        asyncio.run(attached(stimjim).connect())


@pytest.mark.parametrize(
    "train",
    [replace(SHORT, current_ua=4000), replace(SHORT, pulse_us=10), Train(5000, 400, 190, 1000)],
)
def test_a_train_that_it_would_garble_is_never_sent(stimjim, train):
    heard = drive(attached(stimjim), steps(train), "fault")
    assert heard == [("fault", {"cause": "stimulator_cannot_give"})]
    assert not any(line.startswith("S") for line in stimjim.heard)


def test_low_trains_count_only_in_a_row(stimjim):
    """13.7 V drives 274 uA through 50 kilohms."""
    stimjim.load_ohms = 50_000
    trains = [replace(SHORT, current_ua=ua) for ua in (400, 500, 200, 400, 500, 600)]
    heard = drive(attached(stimjim), steps(*trains), "fault")
    measured = [int(values["measured_ua"]) for values in only(heard, "readback")]
    assert measured == [274, 274, 200, 274, 274, 274]
    assert only(heard, "fault") == [{"cause": "stimulator_low_current"}]


def test_a_wrong_number_of_pulses_is_a_fault(stimjim):
    stimjim.extra_pulses = 1
    heard = drive(attached(stimjim), steps(SHORT), "fault")
    assert only(heard, "readback")[0]["pulses"] == "4"
    assert only(heard, "fault") == [{"cause": "stimulator_pulse_count"}]


def test_a_trigger_that_never_arrives_is_a_fault_and_an_unmeasured_train(stimjim):
    heard = drive(attached(stimjim, wired=False), steps(SHORT), "readback")
    assert heard[1:] == [
        ("fault", {"cause": "stimulator_no_summary"}),
        ("readback", {"set_ua": "400"}),
    ]


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (StandIn.trigger, "stray_train"),
        (StandIn.reboot, "rebooted"),
        (lambda stimjim: stimjim.reboot(announced=False), "echo"),
    ],
)
def test_a_mishap_between_trains_is_a_fault(stimjim, mishap, cause):
    def meddle(event):
        if event == "readback":
            mishap(stimjim)

    heard = drive(attached(stimjim), steps(SHORT), "fault", meddle=meddle)
    assert only(heard, "fault") == [{"cause": f"stimulator_{cause}"}]
    assert stimjim.armed == [None, None]


def on_offer(wait_us):
    """Its train could come at any moment, for all that the host knows."""
    earned = Arc(ELAPSED, 0, wait_us, 0, Effect(train=SHORT))
    return Node(1, 0, 100_000, False, Effect(), (earned,), number=1)


def test_nothing_is_asked_while_a_trigger_could_come(stimjim):
    def meddle(event):
        stimjim.reply_s = 60 if event == "done" else 0

    heard = drive(attached(stimjim), [on_offer(1_500_000)], "readback", meddle=meddle)
    assert heard[1:] == [("readback", {"set_ua": "400", "measured_ua": "400", "pulses": "3"})]
    assert stimjim.collisions == 0


def test_a_dropped_node_never_reaches_the_board_and_the_count_of_rewards_does(stimjim):
    board = attached(stimjim)
    commands = [on_offer(0)._replace(number=0), RewardsLeft(3), Drop((1,))]
    heard = drive(board, [*commands, TimedStep(2, 900_000, Effect(train=SHORT))], "readback")
    assert (only(heard, "done"), len(stimjim.delivered)) == ([2], 1)
    assert board._board.model.outputs.rewards_left == 3


def test_a_train_waits_for_the_end_of_an_answer(stimjim):
    board = attached(stimjim)

    def meddle(event):
        if event == "readback" and len(stimjim.delivered) == 1:
            stimjim.reply_s = 0.5
            asyncio.get_running_loop().call_soon(send_once_asked)

    def send_once_asked():
        if stimjim.heard[-1] == "S0":
            board.send(TimedStep(2, 0, Effect(train=SHORT)))
            asyncio.get_running_loop().call_later(0.4, setattr, stimjim, "reply_s", 0)
        else:
            asyncio.get_running_loop().call_later(0.005, send_once_asked)

    heard = drive(board, steps(SHORT), "readback", 2, meddle)
    assert [values.get("pulses") for values in only(heard, "readback")] == ["3", "3"]
    assert stimjim.collisions == 0


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (StandIn.unplug, "unplugged"),
        (StandIn.reboot, "rebooted"),
        (lambda stimjim: stimjim.reboot(announced=False), "no_summary"),
    ],
)
def test_a_mishap_while_a_train_is_on_offer_is_a_fault(stimjim, mishap, cause):
    def meddle(event):
        if event == "done":
            mishap(stimjim)

    heard = drive(attached(stimjim), [on_offer(200_000)], "fault", meddle=meddle)
    assert only(heard, "fault") == [{"cause": f"stimulator_{cause}"}]


@pytest.mark.parametrize(("flags", "seconds"), [(HALT, 0.3), (HALT | CUT, 30)])
def test_closing_lets_the_last_train_end_unless_it_was_cut(stimjim, flags, seconds):
    board = attached(stimjim)
    commands = steps(replace(SHORT, duration_us=round(seconds * 1e6)))

    def halt(event):
        if event == "done":
            board.send(TimedStep(2, 0, Effect(flags=flags)))

    drive(board, commands, "done", 2, meddle=halt)
    assert [train.spoiled for train in stimjim.delivered] == [bool(flags & CUT)]


def test_a_stop_whose_answer_is_printed_over_is_still_confirmed(stimjim, monkeypatch):
    """The answers to the cut, and to the first disarming after it, are lost."""
    board, closed, reply = attached(stimjim), [], stimjim._reply
    spoiled = ["Forcing T", "Detaching interrupt to IN0"]

    def spoil(text):
        reply(text)
        if stimjim.delivered and spoiled and text.startswith(spoiled[0]):
            stimjim._interrupt(spoiled.pop(0))

    async def close(close=board.close):
        device = board._device
        closed.extend([await close(), device.listened_s])

    def halt(event):
        board.send(TimedStep(2, 0, Effect(flags=HALT | CUT)))

    monkeypatch.setattr(stimjim, "_reply", spoil)
    monkeypatch.setattr(board, "close", close)
    drive(board, steps(replace(SHORT, duration_us=30_000_000)), "done", 2, meddle=halt)
    assert (stimjim.collisions, stimjim.armed) == (2, [None, None])
    assert [train.spoiled for train in stimjim.delivered] == [True]
    assert closed[0], "the safe state is confirmed"
    assert closed[1] < 30, "it does not stay armed until the cut train would have ended"


BIPHASIC = replace(SHORT, biphasic=True, gap_us=50)


def test_a_summary_is_whole_only_with_a_line_for_each_stage():
    rest = (
        "Stage 1     1uA,               0uA,          \r\nStage 2   395uA,               0uA,  \r\n"
    )
    parser = wire.Parser(stages=3)
    assert parser.feed(SUMMARY.encode()) == []
    assert parser.feed(rest.encode()) == [(50, (-397, 0, 1, 0, 395, 0))]


@pytest.mark.parametrize(
    ("gap", "stages"),
    [({}, [(-400, 100), (400, 100)]), ({"gap": "50 us"}, [(-400, 100), (0, 50), (400, 100)])],
)
def test_a_biphasic_pulse_is_cathodal_first_and_both_phases_are_read_back(stimjim, gap, stages):
    train = replace(BIPHASIC, gap_us=50 * len(gap))
    heard = drive(attached(stimjim, channel=1, biphasic=True, **gap), steps(train), "readback")
    assert [(d.channel, d.current_ua, d.pulse_us) for d in stimjim.delivered] == [
        (1, *stage) for stage in stages
    ]
    assert only(heard, "readback") == [
        {"set_ua": "400", "measured_ua": "400", "second_ua": "400", "pulses": "3"}
    ]


def test_a_weak_second_phase_is_a_low_current(stimjim):
    stimjim.anodal_share = 0.5
    board = attached(stimjim, biphasic=True, gap="50 us", low_trains=1)
    heard = drive(board, steps(BIPHASIC), "fault")
    assert [(row["measured_ua"], row["second_ua"]) for row in only(heard, "readback")] == [
        ("400", "200")
    ]
    assert only(heard, "fault") == [{"cause": "stimulator_low_current"}]

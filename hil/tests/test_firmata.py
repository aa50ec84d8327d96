"""The firmata backend in real time, on emulated StandardFirmata boards with Stimjim stand-ins."""

import asyncio
import os
import time
from contextlib import closing
from functools import partial

import pytest

from chamber.config.rig import load_rig
from chamber.errors import Fault
from chamber.events import OUTPUTS
from chamber.hardware.board import Effect, OutputPulse
from chamber.hardware.firmata.driver import Firmata
from chamber.hardware.firmata.levels import Levels
from chamber.replay.compare import replay
from chamber.rig.apparatus import make_board
from hil.standard_firmata import firmata_box
from hil.tests.live import LiveBox, assert_each_train_was_given_and_read_back, powered, story
from hil.tests.rigs import plugged
from hil.tests.support import EDGES, causes, edges
from tests.boxes import SIPS, SIPS_PINS, rig_with
from tests.support import conduct, header_for, write


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not add faults of its own."""
    monkeypatch.setattr("chamber.hardware.firmata.driver.FROZEN_US", 1_000_000)
    monkeypatch.setattr("chamber.hardware.firmata.port.BOOT_S", 30)


@pytest.mark.slow
def test_two_boards_run_a_triad_each_and_neither_hears_the_other(tmp_path):
    live_boxes = (
        LiveBox(tmp_path, "firmata", "box1", "left"),
        LiveBox(tmp_path, "firmata", "box2", "right"),
    )

    async def both():
        return await asyncio.gather(*(live.run(story(*["trial_end"] * 3)) for live in live_boxes))

    with powered(*live_boxes):
        sessions = asyncio.run(both())
    for live, ran in zip(live_boxes, sessions, strict=True):
        assert (causes(ran), ran.result.ending.reason, ran.result.safe) == ([], "stopped", True)
        kinds = [row.values["kind"] for row in ran.all("trial_start")]
        assert kinds[:3] == ["leading", "test", "trailing"]
        assert {row.channel for row in ran.rows if row.event in EDGES} == {live.lever}
        assert ran.all("reward")
        assert_each_train_was_given_and_read_back(live, ran)
        assert len(edges(live.pins, "pulse")) == len(ran.all("train"))
        assert len(edges(live.pins, f"extend_{live.lever}")) == len(ran.all("lever_out"))
        assert len(edges(live.pins, "ttl")) == len(ran.all("lever_down"))
        assert not any(on for name, on in live.box.levels.items() if not name.startswith("lever"))
        assert replay(ran.recording).same


def test_a_frozen_host_is_a_fault_and_not_a_reward_at_a_time_that_never_was(tmp_path):
    live = LiveBox(tmp_path, "firmata")
    with powered(live):
        freeze = "lever_down", partial(time.sleep, 1.5)
        ran = asyncio.run(live.run(story(freeze, "recovered", "reward")))
    assert causes(ran) == ["host_silent"]
    assert float(ran.all("fault")[0].values["late_ms"]) > 1000
    assert ran.times("reward")[0] > ran.times("recovered")[0] >= ran.times("lever_down")[0] + 1.5
    assert len(edges(live.pins, "pulse")) == len(ran.all("train"))
    assert replay(ran.recording).same


def test_a_session_goes_on_when_an_unplugged_board_is_back(tmp_path):
    live = LiveBox(tmp_path, "firmata")
    unplug = "lever_down", partial(live.chores.put, live.socket.unplug)
    plug_in = "fault", partial(live.chores.put, live.socket.plug_in)
    with powered(live):
        ran = asyncio.run(live.run(story(unplug, plug_in, "recovered", "reward")))
    assert (causes(ran), ran.result.ending.reason) == (["unplugged"], "stopped")
    assert ran.times("reward")[-1] > ran.times("recovered")[0]
    assert replay(ran.recording).same


def test_a_board_that_falls_silent_is_given_up_and_not_called_safe(tmp_path):
    live = LiveBox(tmp_path, "firmata", reconnect="200 ms")
    hang = "lever_down", partial(live.chores.put, live.box.chip.hang)
    with powered(live):
        ran = asyncio.run(live.run(story(hang, "session_end")))
    assert (causes(ran), ran.result.safe) == (["silent", "gave_up"], False)
    assert replay(ran.recording).same


def test_silence_is_refused_and_so_is_a_port_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr("chamber.hardware.firmata.port.BOOT_S", 0.1)

    async def twice(rig):
        tries = (Firmata(rig).connect() for _ in range(2))
        return await asyncio.gather(*tries, return_exceptions=True)

    with closing(LiveBox(tmp_path, "firmata")) as live:
        errors = asyncio.run(twice(live.rig))
        sent = os.read(live.socket.master, 100)
    assert [type(error) for error in errors] == [Fault, Fault]
    assert sorted("nothing answers" in str(error) for error in errors) == [False, True]
    assert sorted("in use" in str(error) for error in errors) == [False, True]
    assert sent == b"\xf0\x79\xf7"


def test_flashes_pulses_and_blips_run_their_course():
    house, feeder, ttl = (1 << OUTPUTS.index(name) for name in ("house", "feeder", "ttl"))
    levels, seen = Levels(lambda: 0), []
    levels.apply(
        0, Effect(flash=house, pulses=(OutputPulse(OUTPUTS.index("feeder"), 50_000),)), False
    )
    levels.follow(ttl)
    assert levels.lit == house | feeder | ttl
    while (due_us := levels.change_us) <= 900_000:
        levels.change()
        seen.append((due_us // 1000, levels.lit))
    assert seen == [(5, house | feeder), (50, house), (300, 0), (600, house), (900, 0)]
    levels.apply(1_000_000, Effect(on=house), False)
    levels.follow(0)
    assert levels.lit == house
    assert levels.change_us > 10**12


def test_a_late_host_shortens_no_pellets_pulse():
    levels, seen = Levels(lambda: 30_000), []
    levels.apply(0, Effect(pulses=(OutputPulse(9, 40_000, 2, 100_000),)), False)
    while (due_us := levels.change_us) < 10**12:
        levels.change()
        seen.append((due_us // 1000, levels.lit >> 9))
    assert seen == [(70, 0), (170, 1), (210, 0)]


def test_a_state_task_runs_on_named_channels(tmp_path):
    valve = SIPS_PINS.replace("longest", "is: valve, longest")
    path = rig_with(tmp_path, valve, "firmata", f"port: {tmp_path}/0.port\n")
    header = header_for(tmp_path, str(write(tmp_path / "t.yaml", SIPS)), rig=path)
    rig, pins = load_rig(path).rig, []
    box = firmata_box(rig.fitted(header.settings.channels))
    box.listeners[:] = [lambda *change: pins.append(change)]
    steps = iter([True, False])

    def poke(_, event, *rest):
        if event in ("session_start", "input_on"):
            box.at(box.now_us + 200_000, partial(box.press, 2, next(steps)))

    with plugged(tmp_path, box):
        ran = conduct(header, make_board(rig, header.settings), tmp_path, poke)
    assert [(row.event, row.channel) for row in ran.rows if row.event.startswith("input")] == [
        ("input_on", "active"),
        ("input_off", "active"),
    ]
    assert [len(edges(pins, name, on)) for name in ("pump", "cue") for on in (True, False)] == [
        1
    ] * 4
    assert replay(ran.recording).same

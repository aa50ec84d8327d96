"""The caps on a minute hold from one session to the next."""

import asyncio
import os
import re
import tempfile
import time
from datetime import timedelta

import pytest

from chamber.cli.display.app import Display
from chamber.cli.lines import print_notifications
from chamber.record.archive import Archive, moment
from chamber.room import live_session
from chamber.room.controls import LiveControls
from chamber.sim.virtual import VirtualBoard
from chamber.study import rest
from tests.cli.lab import ONE, RIG
from tests.cli.operating import Operator
from tests.room.days import room_of
from tests.support import write

TRAIN, END = "train\t\tcurrent_ua=400", "session_end\t\treason=stopped"
FIRMATA = """\
name: box1
board: firmata
port: no-such-port
stimulator: {kind: stimjim, port: nor-this-port}
"""
NO_TRAINS = """\
task: states
inputs: [lever_left]
stop: {after: 1 s}
states: {a: {when: [{input: lever_left, go: a}]}}
"""


@pytest.mark.parametrize(
    ("rows", "ago_s", "left_s"),
    [
        ([(10, TRAIN), (20, TRAIN), (30, END)], 5, 45),
        ([(20, TRAIN), (30, END)], 51, 0),
        ([(30, END)], 1, 0),
        ([(20, TRAIN), (30, END)], -3600, 62),  # the computer's clock was set back
        ([(20, TRAIN)], 5, 62),  # it crashed, and the board may yet go on for 2 s
        ([], 300, 62),  # it may have crashed just now, in the rat's first trains
        ([(20, TRAIN)], 363, 10),  # 300 + 13 + 60 s in all
        ([(20, TRAIN)], 374, 0),
        ([(20, TRAIN), (1, "note\t\t"), (300, END)], 5, 62),  # a damaged log
    ],
)
def test_the_rest_runs_from_the_last_train_that_there_can_have_been(lab, rows, ago_s, left_s):
    lab.run()
    log = lab.sessions[0].folder / "events.tsv"
    heading = log.read_text().splitlines(keepends=True)[0]
    write(log, heading + "".join(f"{time_s * 1000:.3f}\t{row}\n" for time_s, row in rows))
    os.utime(log, (10**9, 10**9))
    (session,) = Archive(lab.folder / "data").of("R1")
    assert rest.rest_left_s(session, 10**9 + ago_s) == pytest.approx(left_s)


@pytest.fixture
def real(lab, monkeypatch):
    """Its box counts as real, and still opens no port."""

    async def exact(*_):
        return 1

    monkeypatch.setattr(live_session, "clock_factor", exact)
    monkeypatch.setattr(live_session.LiveSession, "needs_dial", False)
    monkeypatch.setattr("chamber.hardware.ports.arduino_ports", list)
    monkeypatch.setattr(tempfile, "tempdir", str(lab.folder))  # real locks are the whole computer's
    write(lab.folder / "box1.yaml", RIG.replace("emulated: true\n", ""))
    lab.holds = ((0.3, 0.4),)
    return lab


def test_an_animal_waits_until_its_last_train_is_a_minute_old(real, monkeypatch):
    monkeypatch.setattr(rest, "_REST_S", 4)  # the last train is 1.7 s before the session's end
    assert real.run()[0] == real.run()[0] == 0
    first, second = (moment(session.header.started) for session in real.sessions)
    assert second - first > timedelta(seconds=2)


def test_a_disk_whose_clock_is_behind_does_not_shorten_the_rest(real, monkeypatch):
    real.run()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    real.day("short.yaml")
    with room_of(real.folder / "day.yaml") as room:
        assert 0 < room.sessions["box1"].rest_left_s <= 59


@pytest.mark.parametrize("action", ["stop", "finish"])
def test_the_operator_can_end_a_rest_and_the_terminal_says_so(real, monkeypatch, action):
    def watch(room, _):
        (live,) = room.started
        LiveControls(live).send(action)
        print_notifications(room)
        print("the display has closed")

    real.run()
    monkeypatch.setattr("chamber.cli.display.watch", watch)
    status, said = real.chamber(*ONE, "--yes", "--on-end", 'mkdir "$CHAMBER_MESSAGE"', typed="")
    assert (real.folder / "stopped").is_dir()
    assert status == 0 and len(real.sessions) == 1
    assert said.split("the display has closed")[1].count("R1: was stopped before it began") == 1


@pytest.mark.parametrize(("board", "closes"), [("uno", 0), ("firmata", 1)])
def test_the_rest_is_shown_leaves_the_board_safe_and_can_be_stopped(
    real, monkeypatch, board, closes
):
    """Neither an older session, an exclusion nor a later task with no train hides the crash.

    Our firmware has made itself safe, and a reset would leave its pins floating.
    """
    closed = []

    async def close(board):
        closed.append(board)

    async def run(room):
        room.start(live := room.sessions["box1"])
        async with Display(room, True, lambda: None).run_test(size=(80, 24)) as pilot:
            operator = Operator(pilot, room)
            await operator.see("until its last train is a minute old")
            await operator.until(lambda: re.search(r"begins in \d+ s", operator.text))
            assert len(closed) == closes
            live.stop("operator")
            await operator.see("was stopped before it began")
            assert not live.failed

    real.run()
    os.utime(real.sessions[0].folder / "events.tsv", (0, time.time() - 3600))
    real.run()
    real.kill_at(real.sessions[1], 1)
    real.chamber("amend", real.sessions[1].folder, "--exclude", "--why", "it crashed")
    write(real.folder / "food.yaml", NO_TRAINS)
    status, said = real.chamber("run", "food.yaml", *ONE[2:], "--plain")
    assert status == 0 and "last train" not in said
    real.day("short.yaml")
    if board == "firmata":
        write(real.folder / "box1.yaml", FIRMATA)
    monkeypatch.setattr(VirtualBoard, "close", close)
    with room_of(real.folder / "day.yaml") as room:
        asyncio.run(run(room))
    assert len(real.sessions) == 3

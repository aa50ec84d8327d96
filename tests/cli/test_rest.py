"""No minute holds the trains of two sessions."""

import asyncio
import json
import tempfile
from datetime import UTC, datetime, timedelta

import pytest

from chamber.cli.display.app import Display
from chamber.record.archive import Archive, moment
from chamber.room import live_session
from chamber.study import rest
from tests.cli.lab import ONE, RIG
from tests.cli.operating import Operator
from tests.room.days import room_of
from tests.support import write

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
TRAIN, END = "train\t\tcurrent_ua=400", "session_end\t\treason=stopped"
NO_TRAINS = """\
task: states
inputs: [lever_left]
stop: {after: 1 s}
states: {a: {when: [{input: lever_left, go: a}]}}
"""


def clock_row(time_s, wall_s):
    return time_s, f"clock\t\tutc={(NOON + timedelta(seconds=wall_s)).isoformat()}"


@pytest.mark.parametrize(
    ("rows", "now_s", "left_s"),
    [
        ([(10, TRAIN), (20, TRAIN), (30, END)], 35, 45),
        ([(20, TRAIN), (30, END)], 81, 0),
        ([(30, END)], 31, 0),
        ([(20, TRAIN), (30, END)], 86_400, 0),
        ([clock_row(3000, 3015), (3020, TRAIN), (3030, END)], 3050, 45),  # the board ran slow
        ([(20, TRAIN), (30, END)], -3600, 62),  # the computer's clock was set back
        ([(20, TRAIN)], 25, 62),  # it crashed, and the board may yet go on for 2 s
        ([], 300, 62),  # it may have crashed just now, in the rat's first trains
        ([(20, TRAIN)], 383, 10),  # 20 + 300 + 13 + 60
        ([(20, TRAIN)], 394, 0),
    ],
)
def test_the_rest_runs_from_the_last_train_that_there_can_have_been(lab, rows, now_s, left_s):
    lab.run()
    folder = lab.sessions[0].folder
    heading = (folder / "events.tsv").read_text().splitlines(keepends=True)[0]
    lines = (f"{time_s * 1000:.3f}\t{row}\n" for time_s, row in [clock_row(0, 0), *rows])
    write(folder / "events.tsv", "".join([heading, *lines]))
    header = json.loads((folder / "session.json").read_text())
    write(folder / "session.json", json.dumps(header | {"started": NOON.isoformat()}))
    (session,) = Archive(lab.folder / "data").of("R1")
    assert rest.rest_left_s(session, NOON + timedelta(seconds=now_s)) == pytest.approx(left_s)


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
    monkeypatch.setattr(rest, "_REST", timedelta(seconds=3))
    assert real.run()[0] == real.run()[0] == 0
    first, second = (moment(session.header.started) for session in real.sessions)
    assert second - first > timedelta(seconds=3)


def test_the_wait_is_shown_and_can_be_stopped_and_a_task_with_no_train_does_not_end_it(real):
    async def run(room):
        room.start(live := room.sessions["box1"])
        async with Display(room, True, lambda: None).run_test(size=(80, 24)) as pilot:
            operator = Operator(pilot, room)
            await operator.see("s, a minute after its last train")
            live.stop("operator")
            await operator.until(lambda: live.state == "ended")
            assert not live.failed

    real.run()
    real.kill_at(real.sessions[0], 1)
    write(real.folder / "food.yaml", NO_TRAINS)
    status, said = real.chamber("run", "food.yaml", *ONE[2:], "--plain")
    assert status == 0 and "last train" not in said
    real.day("short.yaml")
    with room_of(real.folder / "day.yaml") as room:
        asyncio.run(run(room))
    assert len(real.sessions) == 2

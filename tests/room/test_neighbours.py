"""Nothing about one box, its hooks or its summary reaches another."""

import os
import shutil
import sys
import time
from contextlib import closing

import pytest

from chamber.cli import lines, summary
from chamber.cli.display.frame import Frame
from chamber.cli.display.keys import KeyHandler
from chamber.cli.run import run_room
from chamber.events import Row
from chamber.record.archive import Archive
from chamber.room import hooks
from chamber.room.live_session import LiveSession, Notification
from chamber.room.live_stats import LiveStats
from chamber.room.requests import load_requests
from chamber.room.room import Room
from tests.room.days import day_of, room_of
from tests.support import sessions_in, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for sh")


def run_two(folder, **commands):
    """R1 ends long before R2."""
    rig = "board: simulated\nspeed: 100"
    day = day_of(folder, "triads, for: 30 s", "triads, for: 120 s", rig=rig)
    queues, user_hooks = load_requests(day)[1], hooks.Hooks(commands, folder)
    status = run_room(queues, folder / "data", 1, user_hooks, day=True, yes=True, plain=True)
    assert list(sessions_in(folder / "data" / "R2")[0].rows())[-1].detail == "reason=time_limit"
    return status


def broken(*_, **__):
    raise ValueError("planted")


@posix
@pytest.mark.parametrize("event", ["trial_start", "session_end"])
def test_renaming_a_rats_folder_is_an_alarm_for_that_rat_alone(
    tmp_path, monkeypatch, capsys, event
):
    observe, rat = LiveSession._observe, tmp_path / "data" / "R1"

    def rename(self, *row):
        if self.request.box == "box1" and row[1] == event and not rat.with_name("X").exists():
            rat.rename(rat.with_name("X"))
        observe(self, *row)

    monkeypatch.setattr(LiveSession, "_observe", rename)
    assert run_two(tmp_path, alarm="echo $CHAMBER_BOX >> heard") == 0
    assert "ALARM: the session's folder was moved" in capsys.readouterr().out
    assert (tmp_path / "heard").read_text() == "box1\n"
    assert len(sessions_in(tmp_path / "data")) == 2


def test_a_folder_that_is_gone_before_its_summary(tmp_path, monkeypatch, capsys):
    def too_late(result, brief):
        if "R1" in result.folder.parts:
            shutil.rmtree(result.folder)
        summary.summarise(result, brief)

    monkeypatch.setattr(lines, "summarise", too_late)
    assert run_two(tmp_path) == 0
    assert "reached its time limit after 0:00:30; no totals" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("owner", "name"), [(lines, "_line"), (lines, "summarise"), (LiveStats, "write")]
)
def test_an_error_in_showing_a_box_ends_no_session(tmp_path, monkeypatch, capsys, owner, name):
    monkeypatch.setattr(owner, name, broken)
    assert run_two(tmp_path) == 0
    assert "planted" in "".join(capsys.readouterr())


@pytest.mark.parametrize("values", ["price_s=0", "price_s=dear", "frequency_hz=high"])
def test_one_boxs_odd_rows_leave_the_display_working(tmp_path, values):
    with room_of(day_of(tmp_path, "triads", "triads")) as room:
        keys, first = KeyHandler(room), room.sessions["box1"]
        first.state = "running"
        first.stats.write(0, "trial_start", "left", values)
        room.notifications.append(Notification(first, "row", row=Row(0, "current")))
        keys.update(0)
        text = " ".join(line.text for line in Frame(keys).draw(100, 30, 0))
        assert "box1  R1" in text and "box2  R2" in text
        assert "missing" not in text and "failed" not in text


@posix
@pytest.mark.parametrize("ending", ["; wait", ""])
def test_a_hooks_children_end_at_its_time_limit(tmp_path, monkeypatch, capsys, ending):
    monkeypatch.setattr(hooks, "TIME_LIMIT_S", 0.5)
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    run_two(tmp_path, end=f"(echo began; sleep 5; echo outlived) > pipe & true{ending}")
    os.set_blocking(pipe, True)
    with os.fdopen(pipe) as file:
        assert file.read() == "began\n" * 2
    assert "box2 R2 (simulated): on_end failed: it was stopped" in capsys.readouterr().out


@posix
def test_one_boxs_slow_hooks_delay_no_other_alarm(tmp_path):
    command = "touch $CHAMBER_BOX; until [ -e go ]; do sleep 0.1; done"
    user_hooks = hooks.Hooks({"alarm": command}, tmp_path)
    queues = load_requests(day_of(tmp_path, "triads", "triads"))[1]
    with closing(Room(queues, Archive(tmp_path / "data"), 1, user_hooks)) as room:
        for box in ["box1"] * 8 + ["box2"]:
            room.sessions[box].notify("alarm", "trouble")
        end_s = time.monotonic() + 15
        while not (heard := (tmp_path / "box2").exists()) and time.monotonic() < end_s:
            time.sleep(0.02)
        write(tmp_path / "go", "")
    assert heard

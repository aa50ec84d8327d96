"""The live display, driven by its keys: through textual's pilot, and in a real terminal."""

import os
import signal
import string
import time
from datetime import datetime, timedelta
from random import Random

import pytest
from textual import events

from chamber.cli.display import modes
from chamber.cli.display.box_status import status_of
from chamber.cli.display.cumulative_record import record
from chamber.room.live_session import Notification
from chamber.room.totals import Total
from tests.cli.operating import PATIENCE_S, drive, orders, posix, rows_of, terminal
from tests.room.days import day_of, room_of
from tests.support import S, command, sessions_in


def test_all_32_boxes_show_in_80_by_24_and_every_size_is_filled_exactly(tmp_path):
    async def script(operator):
        await operator.see("32 running")
        for n in range(1, 33):
            await operator.see(f"box{n} R{n} running SIM")
        await operator.pilot.press("right", "down")
        await operator.see("box18 R18 running SIMULATED 400 uA concurrent-vi")
        for size in ((1, 1), (12, 5), (40, 12), (240, 70)):
            await operator.pilot.resize_terminal(*size)
            for keys in (["enter"], ["enter", "b"], ["p"], ["escape"]):
                await operator.keys(*keys)
                await operator.until(lambda size=size: len(operator.app.canvas.lines) == size[1])
                assert {line.cell_length for line in operator.app.canvas.lines} == {size[0]}

    drive(day_of(tmp_path, *["triads", "concurrent-vi", "drl", "fixed-ratio"] * 8), script)


def test_the_help_is_whole_in_80_by_24(tmp_path):
    async def script(operator):
        await operator.keys("question_mark")
        await operator.see("Press any key to go back")
        assert "…" not in operator.text

    drive(day_of(tmp_path, "triads"), script)


def test_a_storm_of_keys_clicks_and_pastes_gives_no_order(tmp_path):
    async def script(operator):
        random = Random(6)
        named = "enter escape up down left right tab backspace ctrl+c ctrl+q ctrl+p ctrl+z f1"
        keys = [*string.ascii_letters, *"[]/ 04", *"prtehscq" * 3, *named.split() * 2]
        for _ in range(4):
            await operator.keys(*random.choices(keys, k=500))
            await operator.pilot.click(offset=(random.randrange(80), random.randrange(24)))
        words = "pause", "train", "end", "stop", "shape", "quit"
        for key, word in zip("pteshq", words, strict=True):
            await operator.keys("escape", *[key] * 30, *["enter"] * 30)
            await operator.keys("escape", key, *word, "enter")  # an unmarked paste
            await operator.keys("escape", key)
            operator.app.post_message(events.Paste(word))
            await operator.answer()
            await operator.see(f"the word was not {word}")
        assert [live.state for live in operator.room.started] == ["running"] * 2

    drive(day_of(tmp_path, "triads", "fixed-ratio"), script)
    assert orders(tmp_path) == []


def test_a_control_names_and_reaches_only_the_chosen_box(tmp_path):
    async def script(operator):
        await operator.pilot.press("right", "c")
        await operator.see("pause first")
        await operator.pilot.press("p")
        await operator.see("Pause R2 in box2?")
        await operator.answer("pause")
        await operator.see("PAUSED")
        await operator.order("t", "train")
        await operator.see("manual train refused: the session is paused")
        await operator.order("c", "300")
        await operator.see("300 needs a unit")
        await operator.answer("900 uA")
        await operator.see("900 uA is refused, since its max_current is")
        await operator.see("turn the dial back to 400 uA")
        await operator.order("n", "[bold red]wet[/] [/x]")
        await operator.pilot.press("enter")
        await operator.see("[/x]")
        await operator.order("e", "end")
        await operator.until(lambda: operator.room.sessions["box2"].stats.finishing)

    drive(day_of(tmp_path, "triads", "triads"), script)
    assert orders(tmp_path) == [("R2", "pause"), ("R2", "train"), ("R2", "finish")]
    assert [r.values["text"] for _, r in rows_of(tmp_path, "note")] == ["[bold red]wet[/] [/x]"]


def test_a_food_task_offers_no_train_and_no_current_though_its_rat_has_one(tmp_path):
    async def script(operator):
        for key in "tc":
            await operator.keys("escape", key)
            assert not operator.app.keys.prompt
            await operator.see("R1 in box1: this protocol gives no trains")

    drive(day_of(tmp_path, "five-choice"), script)


def test_caps_lock_and_another_alphabet_do_not_leave_the_keys_dead(tmp_path):
    async def script(operator):
        await operator.keys("з")
        await operator.see("switch your keyboard")
        await operator.keys("P")
        await operator.answer("PAUSE")
        await operator.see("PAUSED")

    drive(day_of(tmp_path, "triads"), script)


def test_caps_lock_dismisses_no_alarm_unseen(tmp_path):
    async def script(operator):
        def raise_alarms(*texts):
            live = operator.room.started[0]
            operator.room.notifications.extend(Notification(live, "alarm", t) for t in texts)

        raise_alarms("first", "second")
        await operator.see("1 more in box1")
        await operator.keys("A")
        await operator.see("Acknowledge all 2 alarms")
        await operator.answer("")
        await operator.see("ALARM R1 in box1: first")
        await operator.keys("A")
        raise_alarms("third")  # after the question, so the answer does not cover it
        await operator.see("2 more in box1")
        await operator.answer("ALL")
        await operator.see("ALARM R1 in box1: third")
        await operator.keys("A")  # the only one is on the banner
        await operator.until(lambda: not operator.app.keys.notices.unacknowledged)

    drive(day_of(tmp_path, "triads"), script)


def test_four_tiles_in_80_by_24_have_room_for_the_current_and_a_whole_alarm(tmp_path):
    async def script(operator):
        operator.room.started[3].board().post("fault", "cause=stimulator_open_circuit")
        await operator.see("ALARM R4")
        await operator.keys("a")
        await operator.see("1 ALARM")
        tile = " ".join(" ".join(line[60:] for line in operator.text.split("\n")[2:20]).split())
        assert "stimulator: open circuit" in tile and "triads 400 uA" in tile

    drive(day_of(tmp_path, *["triads"] * 4), script)


def test_shaping_ignores_a_held_key_and_disarms(tmp_path, monkeypatch):
    async def script(operator):
        await operator.order("h", "shape")
        await operator.see("SHAPING R1 in box1")
        held_s = time.monotonic()
        for after_s in (0, 0.66, *(0.66 + n / 30 for n in range(1, 60)), 4):
            key = events.Key("space", " ")
            key.time = held_s + after_s
            operator.app.post_message(key)
        await operator.keys("x")
        await operator.see("Shaping is over")
        await operator.keys(" ")
        await operator.order("h", "shape")
        await operator.see("SHAPING")
        monkeypatch.setattr(modes, "IDLE_S", 0.1)
        await operator.until(lambda: "SHAPING" not in operator.text)
        await operator.keys(" ")

    drive(day_of(tmp_path, "triads"), script)
    assert orders(tmp_path) == [("R1", "train")] * 2


def test_an_alarm_stays_until_acknowledged_and_a_standing_one_stays_marked(tmp_path):
    async def script(operator):
        rings = []
        operator.app.bell = lambda: rings.append(1)
        first, second = operator.room.started
        operator.room.notifications.append(
            Notification(first, "alarm", "the left lever is chattering")
        )
        second.board().post("fault", "cause=stimulator_open_circuit")
        await operator.see("ALARM R1 in box1: the left lever is chattering")
        await operator.see("1 more in box2")
        assert "now over" in operator.text
        assert rings
        await operator.pilot.press("a")
        await operator.see("ALARM R2 in box2: stimulator: open circuit")
        await operator.pilot.press("a")
        await operator.see("1 ALARM, 1 running ! box2")
        await operator.pilot.press("right")
        await operator.order("r", "resume")
        await operator.see("2 running")

    drive(day_of(tmp_path, "triads", "triads"), script)


def test_the_next_rat_starts_in_a_free_box_and_cancelling_frees_it(tmp_path):
    async def script(operator):
        await operator.pilot.press("b")
        await operator.see("box1 is not free")
        await operator.order("s", "stop")
        await operator.see("next: R0")
        await operator.keys("b", "enter", "enter")
        await operator.see("R0 in box1 (simulated) at 400 uA, on drl: 0 sessions done")
        await operator.keys(
            "escape", "b", "enter", "enter", "ctrl+u", *"412 g", "enter", *"calm", "enter"
        )
        await operator.answer("start")
        await operator.see("box1 R0 running")
        assert not operator.room.waiting["box1"]
        await operator.order("s", "stop")
        await operator.see("free")
        await operator.keys("b")
        operator.app.post_message(events.Paste(str(tmp_path / "R1")))
        await operator.keys("enter", *"nonsense", "enter", "ctrl+u", *"fixed-ratio", *["enter"] * 3)
        await operator.answer("start")
        await operator.see("box1 R1 running SIMULATED 400 uA fixed-ratio")

    then = ", then: [{subject: R0.yaml, protocol: drl, weight: 400 g}]"
    drive(day_of(tmp_path, "triads", extra=then), script)
    notes = [(who, row.values) for who, row in rows_of(tmp_path, "note")]
    assert notes == [("R0", {"weight_g": "412", "text": "calm"})]


def test_a_real_dial_has_to_be_read_before_the_next_rat(tmp_path):
    async def script(operator):
        operator.room.sessions["box1"].fail("not found")
        await operator.keys("b", *["enter"] * 4)
        await operator.see("set the stimulator's dial to 400 uA for R0")
        await operator.answer("300 uA")
        await operator.see("That is not 400 uA")
        await operator.answer("0.4 mA")
        await operator.see("Type start")
        assert not operator.room.started

    then = ", then: [{subject: R0.yaml, protocol: triads}]"
    drive(day_of(tmp_path, "triads", rig="board: uno", extra=then), script, start=False)


def test_light_is_shown_and_changed_in_mw_and_no_stimulation_shows_nothing(tmp_path):
    async def script(operator):
        await operator.see("10 mW")
        await operator.keys("c")
        await operator.see("New power")
        await operator.answer("8 uA")
        await operator.see("where a power is needed")
        await operator.answer("8 mW")
        await operator.answer("change")
        await operator.see("the power is now 8 mW")
        await operator.keys("right", "c")
        await operator.see("R2 in box2: this protocol gives no trains")
        assert "uA" not in operator.text

    day = day_of(tmp_path, "optical-nose-poke", "fixed-ratio-food", rig="board: simulated")
    (tmp_path / "R1.yaml").write_text("id: R1\npower: 10 mW\nmax_frequency: 80 Hz\n")
    (tmp_path / "R2.yaml").write_text("id: R2\n")
    drive(day, script)


def test_the_expected_end_allows_for_a_rehearsals_speed(tmp_path):
    day = day_of(tmp_path, "drl", rig="board: simulated\nspeed: 3")
    with room_of(day) as room:
        live = room.sessions["box1"]
        live.state = "running"
        before, ends, after = (
            datetime.now(),
            status_of(live, False, None, "").ends,
            datetime.now(),
        )
    assert ends in {f"{now + timedelta(minutes=30 / 3):%H:%M}" for now in (before, after)}


def test_the_record_rises_and_marks_a_reward_where_they_happened():
    points = [Total(0, 0, 0, 0), Total(10 * S, 8, 0, 1)]
    top, bottom, marks, times = (line.text for line in record(points, 0, 20 * S, False, 30, 4))
    assert top.rstrip() == "      8 ┤" + " " * 9 + "▐" + "▀" * 10
    assert bottom.rstrip() == "      0 ┤" + "▄" * 9 + "▞"
    assert marks.rstrip() == " reward │" + " " * 9 + "|"
    assert times.split() == ["0:00:00", "0:00:20"]


def endings(folder):
    return [row.values["reason"] for _, row in rows_of(folder, "session_end")]


@posix
def test_a_session_controlled_from_a_real_terminal_replays(tmp_path):
    with terminal(day_of(tmp_path, "triads")) as t:
        t.see("Cumulative")
        t.see("1 running")
        t.answer("\x03\x11", "Type quit", "\x1b[200~quit\x1b[201~")
        t.see("Nothing was done")
        t.answer("t", "Type train", "train")
        t.see("manual train")
        t.answer("p", "Type pause", "pause")
        t.see("PAUSED")
        t.answer("c", "dial now reads", "350 uA")
        t.answer("", "from 400 uA to 350 uA", "change")
        t.see("the current is now 350 uA")
        t.answer("r", "Type resume", "resume")
        t.see("1 running")
        t.answer("n", "Note:", "groomed")
        t.see("note logged")
        t.answer("s", "Stop R1 in box1 now?", "stop")
        assert t.status() == 0
    actions = [action for _, action in orders(tmp_path)]
    assert actions == ["train", "pause", "current", "resume", "stop"]
    (session,) = sessions_in(tmp_path / "data")
    replayed = command("replay", session.folder)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr


@posix
@pytest.mark.parametrize("how", ["hangup", "unsignalled", "term", "quit"])
def test_losing_the_terminal_or_quitting_stops_every_session_in_order(tmp_path, how):
    with terminal(day_of(tmp_path, "triads", "drl"), how != "unsignalled") as t:
        t.see("2 running")
        if how == "quit":
            t.answer("q", "R1 in box1, R2 in box2", "quit")
        elif how == "term":
            t.process.send_signal(signal.SIGTERM)
        else:
            t.close()
            t.process.wait(PATIENCE_S)
        assert t.status() == 0
    assert endings(tmp_path) == ["stopped"] * 2


@posix
def test_sessions_run_to_their_end_behind_a_frozen_terminal(tmp_path):
    import termios

    day = day_of(tmp_path, "triads", "drl", rig="board: simulated\nspeed: 60", extra=", for: 4 min")
    with terminal(day) as t:
        t.see("2 running")
        termios.tcflow(t.slave, termios.TCOOFF)
        end_s = time.monotonic() + PATIENCE_S
        while len(endings(tmp_path)) < 2 and time.monotonic() < end_s:
            time.sleep(0.3)
        assert endings(tmp_path) == ["time_limit"] * 2
        assert t.process.poll() is None
        termios.tcflow(t.slave, termios.TCOON)
        assert t.status() == 0


@posix
def test_sessions_outlive_a_display_that_fails(tmp_path):
    spoil = "from chamber.cli.display.keys import KeyHandler; del KeyHandler.press; "
    with terminal(day_of(tmp_path, "triads"), first=spoil) as t:
        t.see("1 running")
        os.write(t.master, b"x")
        t.see("The display failed")
        assert endings(tmp_path) == []
        os.write(t.master, b"\x03")
        assert t.status() == 0
    assert endings(tmp_path) == ["stopped"]

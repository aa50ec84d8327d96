"""However a session is ended, the emulated box is left safe and the log is honest."""

import os
import pty
import signal

import pytest

from chamber.replay.compare import replay
from hil.tests.support import edges, emulate, logged, read_trace, served, start
from tests.support import command, paw, sessions_in, subject_file, wait_for, write

SAFE = {"pulse": False, "shunt": True}
ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL


def is_safe(pins):
    last = {name: level for _, name, level in pins if not name.startswith("lever")}
    return "extend_left" in last and all(v == SAFE.get(name, False) for name, v in last.items())


def run(folder, number, **options):
    subject = subject_file(folder, f"R{number}")
    files = "--rig", folder / f"box{number}.yaml", "--subject", subject, "--data", folder
    return start("run", "screening", *files, **options)


def test_each_signal_leaves_the_box_safe_and_the_log_honest(tmp_path):
    """A kill -9 leaves no time to say why, so that log has no last row."""
    with served(tmp_path, "--trace", tmp_path / "pins.vcd", "--rat", "pressing", boxes=4):
        runs = [run(tmp_path, number) for number in (1, 2, 3, 4)]
        for number, (process, ending) in enumerate(zip(runs, ENDINGS, strict=True), 1):
            wait_for(lambda number=number: logged(tmp_path / f"R{number}", "\treward\t"))
            process.send_signal(ending)
        outputs = [process.communicate(timeout=30)[0] for process in runs]
        again = run(tmp_path, 4)
        wait_for(lambda: len(sessions_in(tmp_path / "R4")) == 2)
        again.terminate()
        again.communicate(timeout=30)
    assert [process.returncode for process in runs] == [0, 0, 0, -9], outputs
    for number, ending in enumerate(ENDINGS, 1):
        session = sessions_in(tmp_path / f"R{number}")[0]
        rows = list(session.rows())
        pins = read_trace(tmp_path / f"pins{f'-{number}' * (number > 1)}.vcd")
        assert is_safe(pins)
        assert replay(session).same
        if ending == signal.SIGKILL:
            assert rows[-1].event != "session_end"
            continue
        assert rows[-1].values == {"reason": "stopped"}
        assert ("operator", "", f"action=stop by={ending.name}") in [row[1:] for row in rows]
        assert "did not confirm" not in outputs[number - 1]
        given = sum(int(row.values["pulses"]) for row in rows if row.event == "train")
        cut = any(row.event == "train_cut" for row in rows)
        assert given - 80 * cut <= len(edges(pins, "pulse")) <= given


def test_a_terminal_that_has_gone_does_not_spoil_the_ending(tmp_path):
    ours, theirs = pty.openpty()
    with served(tmp_path, "--rat", "pressing"):
        process = run(tmp_path, 1, stdout=theirs, stderr=theirs)
        os.close(theirs)
        wait_for(lambda: logged(tmp_path, "\treward\t"))
        os.close(ours)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 0
    assert logged(tmp_path, "session_end\t\treason=stopped")
    assert command("replay", tmp_path).returncode == 0


FAILING = """
from chamber.tasks import lever_out, light, stimulate

async def task(box, train):
    await box.at(0, lever_out("left"), light("house", "on"), stimulate(train))
    box.at(3_000_000, stimulate(train))
    {}
"""
PROTOCOL = """
task: python
script: failing.py
train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}
channels: [lever_left, extend_left, house]
stop: {after: 1 min}
"""


@pytest.mark.parametrize("failure", ["1 / 0", "raise SystemExit", "raise KeyboardInterrupt"])
def test_an_exception_in_a_task_leaves_the_box_safe(tmp_path, failure):
    write(tmp_path / "failing.py", FAILING.format(failure))
    ran = emulate(tmp_path, str(write(tmp_path / "failing.yaml", PROTOCOL)), paw())
    assert ran.all("task_error")
    assert ran.rows[-1].detail == "reason=fault"
    assert ran.result.failed and ran.result.safe
    assert is_safe(ran.pins)
    assert max(edges(ran.pins, "pulse")) < 100_000


def test_a_disk_that_fails_stops_the_firmware_too(tmp_path):
    def meddle(cable, board):
        cable.box.at(17e6, lambda: board.post("fault", "cause=log"))

    ran = emulate(tmp_path, "triads", paw((0, None)), for_s=60, meddle=meddle)
    assert ran.rows[-1].detail == "reason=fault"
    assert 0 < ran.rows[-1].time_us - (17e6 - ran.box.zero_us) < 200_000
    assert ran.result.safe and is_safe(ran.pins)

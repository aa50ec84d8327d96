"""A closed console, a logoff, a shutdown and Ctrl-C, sent as Windows sends them."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.room.days import day_of
from tests.support import ROOT, sessions_in, wait_for, windows_only, write

pytestmark = windows_only

# Nothing here may close a real console or log off. So a thread of the process does what Windows
# would: it calls the handlers, or sends the message, and ends the process once they return.
CHAMBER = """
import ctypes, os, sys, threading, time
from ctypes import wintypes
from pathlib import Path

kernel, user = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")

def send(message, first, second):
    answers, owner = [], wintypes.DWORD()
    def visit(window, _):
        user.GetWindowThreadProcessId(wintypes.HWND(window), ctypes.byref(owner))
        if owner.value == os.getpid():
            values = wintypes.WPARAM(first), wintypes.LPARAM(second)
            answers.append(user.SendMessageW(wintypes.HWND(window), message, *values))
        return True
    user.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(visit), 0)
    return answers

def end_session(why, really=True):
    if all(send(0x11, 0, why)):
        send(0x16, really, why)

def console_event(number):
    kernel.CtrlRoutine(number)

def ctrl_c():
    kernel.SetConsoleCtrlHandler(None, False)
    kernel.GenerateConsoleCtrlEvent(0, 0)
    time.sleep(1)
    Path("sent").touch()
    threading.Event().wait()

def system(action):
    while not Path("go").exists():
        time.sleep(0.05)
    eval(action)
    os._exit(1)

threading.Thread(target=system, args=(sys.argv.pop(),), daemon=True).start()
from chamber.cli.main import main
main()
"""
PATIENCE_S = 120


@contextmanager
def running(folder, action, *options, protocols=("triads", "drl")):
    """It has a console of its own, and its standard streams are NUL."""
    script, day = write(folder / "start.py", CHAMBER), day_of(folder, *protocols)
    with subprocess.Popen(
        [sys.executable, script, "run", "--day", day, "--data", "data", *options, action],
        cwd=folder,
        creationflags=subprocess.CREATE_NO_WINDOW,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
    ) as process:
        try:
            wait_for(lambda: process.poll() is not None or begun(folder) == len(protocols))
            yield process
        finally:
            process.kill()


def begun(folder):
    return sum(b"session_start" in log.read_bytes() for log in folder.glob("data/*/*/events.tsv"))


def stops(folder):
    """Who stopped each session, and its last row."""
    logs = [list(session.rows()) for session in sessions_in(folder / "data")]
    return [
        (*(row.values["by"] for row in rows if row.event == "operator"), *rows[-1][1::2])
        for rows in logs
    ]


@pytest.mark.parametrize(
    ("action", "by"),
    [
        ("console_event(2)", "console_closed"),
        ("console_event(6)", "shutdown"),
        ("end_session(0x80000000)", "logoff"),
        ("end_session(0x80000000, really=False), end_session(0)", "shutdown"),
        ("send(0x10, 0, 0)", "taskkill"),
    ],
)
def test_windows_waits_until_every_session_has_stopped_in_order(tmp_path, action, by):
    with running(tmp_path, action, "--yes") as process:
        write(tmp_path / "go", "")
        process.wait(PATIENCE_S)
    assert stops(tmp_path) == [(by, "session_end", "reason=stopped")] * 2


def test_ctrl_c_stops_the_sessions_but_not_a_running_hook(tmp_path):
    write(
        tmp_path / "backup.py",
        "import ctypes, pathlib, time\n"
        "ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)\n"
        "pathlib.Path('go').touch()\n"
        "while not pathlib.Path('sent').exists(): time.sleep(0.05)\n"
        "import os; pathlib.Path(os.environ['CHAMBER_BOX']).touch()\n",
    )
    options = "--yes", "--on-end", "backup.py"
    with running(tmp_path, "ctrl_c()", *options, protocols=("triads, for: 1 s", "drl")) as process:
        assert process.wait(PATIENCE_S) == 0
    assert stops(tmp_path)[1] == ("SIGINT", "session_end", "reason=stopped")
    assert (tmp_path / "box1").exists() and (tmp_path / "box2").exists()


def test_a_console_is_a_terminal_and_nul_is_not():
    check = (
        "from chamber.cli.console import is_terminal\n"
        "streams = open('CONOUT$', 'w'), open('NUL', 'w'), open('NUL')\n"
        "assert [is_terminal(stream) for stream in streams] == [True, False, False]"
    )
    apart = {"creationflags": subprocess.CREATE_NO_WINDOW, "capture_output": True}
    done = subprocess.run([sys.executable, "-c", check], cwd=ROOT, **apart)
    assert done.returncode == 0, done.stderr

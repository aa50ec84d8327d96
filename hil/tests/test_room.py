"""Several emulated boards from one command, in real time."""

import contextlib
import os
import pty
import signal
import termios
import threading
from concurrent.futures import ThreadPoolExecutor

from chamber.replay.compare import replay
from hil.box import EmulatedBox, reference_rig
from hil.room import write_day
from hil.serve import Pacer, Socket, write_rig
from hil.tests.support import EDGES, logged, start
from tests.support import paw, sessions_in, wait_for

PRESSES = [(n * 0.6, n * 0.6 + 0.2) for n in range(1, 15)]


def test_with_one_board_unplugged_and_the_terminal_frozen_the_other_logs_are_right(tmp_path):
    rigs = [reference_rig(f"box{n}", reconnect="2 s") for n in (1, 2, 3)]
    sockets = [
        Socket(EmulatedBox(rig, paw(*PRESSES)), tmp_path / f"{rig.name}.port") for rig in rigs
    ]
    for socket in sockets:
        write_rig(socket.box, socket.link)
    pulled, done = threading.Event(), threading.Event()

    def attend():
        if pulled.is_set():
            sockets[0].unplug()
        return done.is_set()

    ours, theirs = pty.openpty()
    screen = []

    def look():
        with contextlib.suppress(OSError):
            while data := os.read(ours, 65536):
                screen.append(data)

    words = "--day", write_day(tmp_path, 3, "screening"), "--for", "10 s", "--data", tmp_path
    with ThreadPoolExecutor() as threads:
        threads.submit(Pacer(sockets).run, attend)
        threads.submit(look)
        terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        run = start("run", *words, "--yes", env=os.environ | {"TERM": "xterm"}, **terminal)
        try:
            wait_for(lambda: logged(tmp_path / "R1", "\treward\t"))
            termios.tcflow(theirs, termios.TCOOFF)
            pulled.set()
            wait_for(lambda: all(logged(tmp_path / f"R{n}", "session_end") for n in (1, 2, 3)))
            termios.tcflow(theirs, termios.TCOON)
            assert run.wait(30) == 1
        finally:
            run.send_signal(signal.SIGKILL)
            os.close(theirs)
            done.set()
    for socket in sockets:
        socket.box.close()
        assert socket.box.monitor.violations == []
    lost, *others = sessions_in(tmp_path)
    assert [r.values["cause"] for r in lost.rows() if r.event == "fault"] == [
        "unplugged",
        "gave_up",
    ]
    for session in others:
        rows = list(session.rows())
        edges_us = [row.time_us for row in rows if row.event in EDGES]
        wanted_us = [time_s * 1e6 for press in PRESSES for time_s in press]
        assert all(abs(a - b) < 50 for a, b in zip(edges_us, wanted_us, strict=True))
        assert sum(row.event == "reward" for row in rows) == len(PRESSES)
        assert not [row for row in rows if row.event in ("fault", "late")]
        assert rows[-1].detail == "reason=time_limit"
        assert replay(session).same
    assert b"ended by a fault" in b"".join(screen)

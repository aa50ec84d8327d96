"""What a room of emulated boards costs the computer that runs it."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from chamber.cli import console
from chamber.config.subject import DEMO
from chamber.record.archive import find
from chamber.replay.compare import replay
from chamber.sim.catalogue import load_rat
from hil.box import EmulatedBox, reference_rig
from hil.serve import Pacer, on_a_port, write_rig


class Cost(NamedTuple):
    boxes: int
    core_share: float
    peak_mb: float
    late: int
    faults: int
    edges: int
    lost_edges: int
    replayed: int
    emulator_lag_ms: float


def write_day(folder: Path, boxes: int, protocol: str) -> Path:
    lines = ["boxes:"]
    for number in range(1, boxes + 1):
        (folder / f"R{number}.yaml").write_text(DEMO.replace("demo", f"R{number}"))
        lines.append(f"- {{rig: box{number}.yaml, subject: R{number}.yaml, protocol: {protocol}}}")
    (folder / "day.yaml").write_text("\n".join(lines) + "\n")
    return folder / "day.yaml"


def _drain(terminal: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(terminal, 65536):
            pass
    os.close(terminal)


def _start_host(folder: Path, day: Path, seconds: int) -> subprocess.Popen[bytes]:
    """Start `chamber run` with its display, in a terminal of 80 x 24."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    threading.Thread(target=_drain, args=(ours,), daemon=True).start()
    words = ["run", "--day", str(day), "--for", f"{seconds} s", "--data", str(folder), "--yes"]
    host = subprocess.Popen(
        [sys.executable, "-m", "chamber", *words],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm-256color"},
    )
    os.close(theirs)
    return host


def _lever_times(box: EmulatedBox) -> list[float]:
    times_us: list[float] = []

    def note(time_us: float, signal: str, level: bool) -> None:
        if signal.startswith("lever_"):
            times_us.append(time_us)

    box.listeners.append(note)
    return times_us


def measure(boxes: int, seconds: int, folder: Path) -> Cost:
    with contextlib.ExitStack() as stack:
        sockets, moved_us = [], {}
        for number in range(1, boxes + 1):
            box = EmulatedBox(reference_rig(f"box{number}"), load_rat("mountain")[0], number)
            sockets.append(stack.enter_context(on_a_port(box, folder / f"box{number}.port")))
            write_rig(box, sockets[-1].link)
            moved_us[f"R{number}"] = box, _lever_times(box)
        began_s, pacer = time.monotonic(), Pacer(sockets)
        host = _start_host(folder, write_day(folder, boxes, "triads"), seconds)
        while not (ended := os.wait4(host.pid, os.WNOHANG))[0]:
            pacer.step()
        host.returncode, usage = os.waitstatus_to_exitcode(ended[1]), ended[2]
        share = (usage.ru_utime + usage.ru_stime) / (time.monotonic() - began_s)
    sessions, counts, made = find([folder]), Counter[str](), 0
    for session in sessions:
        counts.update(row.event for row in session.rows())
        box, times_us = moved_us[session.header.subject_id]
        made += sum(0 <= time_us - (box.zero_us or 0) < seconds * 1e6 for time_us in times_us)
    return Cost(
        boxes,
        share,
        usage.ru_maxrss / 1024,
        counts["late"] + counts["missed"],
        counts["fault"],
        made,
        made - counts["lever_down"] - counts["lever_up"],
        sum(replay(session).same for session in sessions),
        pacer.worst_lag_s * 1000,
    )


def run(sizes: list[int], seconds: int) -> bool:
    """Print the costs. Return whether every box ran with nothing late and nothing lost."""
    costs = []
    for boxes in sizes:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(measure(boxes, seconds, Path(folder)))
    headings = "boxes", "of a core", "peak MB", "late", "faults", "edges", "lost", "replayed"
    console.show(
        (*headings, "emulator behind, ms"),
        ((c.boxes, f"{c.core_share:.1%}", round(c.peak_mb), *c[3:8], round(c[8])) for c in costs),
        f"Emulated boards running triads for {seconds} s, with the display; start-up included",
    )
    return all(not (c.late or c.faults or c.lost_edges) and c.replayed == c.boxes for c in costs)

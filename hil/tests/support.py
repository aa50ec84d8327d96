"""Sessions on the emulated board, for the tests. The monitor checks the pins in every one."""

import signal
import subprocess
import sys
from contextlib import closing, contextmanager

from chamber.events import LEVER_INPUTS
from chamber.replay.compare import replay
from chamber.rig.apparatus import make_board
from chamber.sim.paw import Paw
from chamber.study.prepare import load_inputs
from hil.box import EmulatedBox
from hil.lockstep import Cable
from hil.wiring import rig_of
from tests.support import ROOT, conduct, header_for, wait_for, write

EDGES = ("lever_down", "lever_up")
ANALOG = """stimulator:
  kind: analog
  calibration: [{code: 400, current: 100 uA}, {code: 2000, current: 420 uA}]
"""
LOWER_PRIME = "before_end: 2 s", "before_end: 2 s, current: 200 uA"


def logged_paw(rows):
    return Paw(
        (row.time_us, row.channel == "right", row.event == "lever_down")
        for row in rows
        if row.event in EDGES
    )


def rig_file(folder, board="uno", text=""):
    return write(folder / "box1.yaml", f"name: box1\nboard: {board}\nemulated: yes\n{text}")


def emulate(
    data, protocol, rat, for_s=None, meddle=None, clock_error=0, factor=1, board=None, **choices
):
    """`meddle(cable, board)` may plan faults. The result has the `box`, its `pins` changes, and
    for each row the true time at which it was `written`."""
    header = header_for(data, protocol, for_s, **choices)
    inputs = load_inputs(protocol, *map(choices.get, ("subject", "rig")), choices.get("sets", ()))
    rig = rig_of(inputs, board)
    options = {"clock_error": clock_error, "channels": header.settings.channels}
    with closing(EmulatedBox(rig, rat, header.seed, **options)) as box:
        pins, cable = [], Cable(box)
        box.listeners.append(lambda *change: pins.append(change))
        driver = make_board(rig, header.settings, factor, cable)
        if meddle:
            meddle(cable, driver)
        written = []
        ran = conduct(header, driver, data, lambda *row: written.append(box.now_us))
        cable.stall(0.1)
    ran.box = box
    ran.written = [time_us - box.zero_us for time_us in written]
    ran.pins = [(time_us - box.zero_us, name, level) for time_us, name, level in pins]
    assert replay(ran.recording).same
    return ran


def causes(ran):
    return [row.values["cause"] for row in ran.all("fault")]


def edges(pins, name, level=True):
    return [time_us for time_us, signal, to in pins if signal == name and to == level]


def levels_at(pins, time_us):
    return {name: level for at_us, name, level in pins if at_us <= time_us}


def assert_safe(pins, from_us, until_us=float("inf")):
    levels = levels_at(pins, from_us)
    assert levels["shunt"]
    assert not any(on for name, on in levels.items() if name not in ("shunt", *LEVER_INPUTS))
    moved = {name for at_us, name, _ in pins if from_us < at_us < until_us}
    assert moved <= {"lever_left", "lever_right"}


def read_trace(path):
    names, pins, time_us = {}, [], 0.0
    for words in map(str.split, path.read_text().splitlines()):
        if words[0] == "$var":
            names[words[3]] = words[4]
        elif words[0][0] == "#":
            time_us = int(words[0][1:]) / 1000
        elif words[0][0] in "01":
            pins.append((time_us, names[words[0][1:]], words[0][0] == "1"))
    return pins[len(names) :]


def start(*words, module="chamber", **options):
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    arguments = [sys.executable, "-m", module, *map(str, words)]
    return subprocess.Popen(arguments, cwd=ROOT, text=True, **(defaults | options))


@contextmanager
def served(folder, *options, boxes=1):
    server = start("serve", "--rigs", folder, "--boxes", boxes, *options, module="hil")
    try:
        wait_for((folder / f"box{boxes}.yaml").exists)
        yield server
    finally:
        server.send_signal(signal.SIGTERM)
        output, _ = server.communicate(timeout=30)
    assert server.returncode == 0, output


def logged(data, text):
    return any(text in path.read_text() for path in data.rglob("events.tsv"))

"""`chamber rig`, and the measurement of a board's clock."""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
from contextlib import closing
from itertools import count

import pytest
import serial

from chamber.config.rig import load_rig
from chamber.errors import Fault, InputError
from chamber.events import OUTPUTS
from chamber.hardware.arduino import clock
from chamber.hardware.arduino.connection import packaged_build
from chamber.hardware.arduino.driver import Arduino
from chamber.hardware.arduino.setup import Setup
from chamber.hardware.board import Effect
from chamber.rig.calibration import calibrate
from chamber.rig.clock import clock_factor
from chamber.rig.manual_board import run_manually
from chamber.rig.selftest import self_test
from chamber.rig.state import ClockMeasurement, read_state, state_path, store
from chamber.sim.paw import Paw
from chamber.stimulation import Train
from chamber.units import SECOND
from hil.bare import bare_box
from hil.box import EmulatedBox, reference_rig
from hil.lockstep import Cable
from hil.tests.rigs import box_of, plugged, rig_file, scripted
from hil.tests.support import edges, emulate, start
from tests.support import command, wait_for

BRIDGE_S = 0.004096
PROTOCOL = """
task: free-operant
lever: left
train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}
schedule: hold
price: 4 s
duration: 1 min
"""


def with_avrdude(folder, script):
    path = folder / "bin" / "avrdude"
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return os.environ | {"PATH": f"{path.parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize(("board", "baud"), [("uno", 57600), ("mega", 115200)])
@pytest.mark.slow
def test_a_bare_board_is_flashed_through_its_bootloader(tmp_path, board, baud):
    box = bare_box(reference_rig(board=board), tmp_path)
    rig = rig_file(tmp_path, "new-box", board=board)
    store(load_rig(rig), clock=ClockMeasurement(factor=1.001))
    # The emulated board is reset only if its port has been seen closed.
    env = with_avrdude(tmp_path, f'sleep 0.5; exec {shutil.which("avrdude")} "$@"')
    with plugged(tmp_path, box):
        ran = command("rig", "flash", rig, "--baud", baud, env=env)
    assert ran.returncode == 0, ran.stderr
    assert f"answers as new-box, with firmware {packaged_build()}" in ran.stdout
    assert read_state(load_rig(rig)).clock is None
    assert box.monitor.violations == []


def test_the_wrong_board_is_refused_before_anything_is_written(tmp_path):
    env = with_avrdude(tmp_path, f"touch {tmp_path}/written")
    cases = {
        "0.port": "is the board of other: --rename",
        "1.port": "the board is mega, but the rig file says uno",
        "2.port": "is in use",
        "missing.port": "does not exist",
    }
    with (
        plugged(tmp_path, box_of("other"), box_of("big", "mega"), box_of("busy")),
        serial.Serial(str(tmp_path / "2.port"), exclusive=True),
    ):
        listed = command("rig", "list", "--search", tmp_path / "*.port").stdout.splitlines()
        rig = rig_file(tmp_path, search=str(tmp_path / "none"))
        runs = {p: start("rig", "flash", rig, "--port", tmp_path / p, env=env) for p in cases}
        for port, run in runs.items():
            assert cases[port] in run.communicate()[0]
            assert run.returncode == 1
        rig = rig_file(tmp_path, "big")
        twin = command("rig", "flash", rig, "--port", tmp_path / "0.port", "--rename", env=env)
    assert "1.port is big already" in twin.stderr
    assert not (tmp_path / "written").exists()
    assert listed[-3].split()[1:] == ["other", "uno", packaged_build()]
    assert listed[-2].split()[1:] == ["big", "mega", packaged_build()]
    assert "is in use" in listed[-1]


def test_a_board_is_renamed_when_asked(tmp_path):
    with plugged(tmp_path, box_of("other")):
        env = with_avrdude(tmp_path, "true")
        ran = command("rig", "flash", rig_file(tmp_path), "--rename", env=env)
    assert "answers as box1" in ran.stdout, ran.stderr


def test_a_missing_avrdude_is_explained(tmp_path):
    bare = dict.fromkeys(("PATH", "HOME", "ARDUINO_DIRECTORIES_DATA"), str(tmp_path))
    ran = command("rig", "flash", rig_file(tmp_path), env=os.environ | bare)
    assert (ran.returncode, ran.stderr[:17]) == (1, "avrdude is needed")


def prompted(process, text):
    said = ""
    while not said.endswith(text):
        said += (character := process.stdout.read(1))
        assert character, said


def answer(process, prompt, text):
    prompted(process, prompt)
    process.stdin.write(f"{text}\n")
    process.stdin.flush()


def lit(box):
    return {name for name, level in box.levels.items() if level} - {"shunt"}


def tap(box, lever):
    now_us = box.now_us
    box.at(now_us + 10_000, lambda: box.press(lever, True))
    box.at(now_us + 60_000, lambda: box.press(lever, False))


@pytest.mark.slow
def test_the_guided_test_works_each_part_and_stores_the_result(tmp_path):
    rig = rig_file(tmp_path, emulated=True)
    box, pins = EmulatedBox(load_rig(rig).rig, Paw([])), []
    box.listeners.append(lambda *change: pins.append(change))
    with plugged(tmp_path, box), start("rig", "test", rig, stdin=subprocess.PIPE) as run:
        for lever, side in enumerate(("left", "right")):
            prompted(run, f"{side} lever out")
            patience_us = box.now_us + (0 if lever else 2.5 * SECOND)
            wait_for(lambda until_us=patience_us: box.now_us > until_us)
            assert lit(box) == {f"extend_{side}"}
            answer(run, "[y/n]", "y")
            prompted(run, "Press and release")
            tap(box, lever)
            wait_for(lambda name=f"lever_{side}": edges(pins, name, False))
            answer(run, "Enter:", "")
            answer(run, "lever in?", "y")
        for light in ("house", "cue_left", "cue_right"):
            prompted(run, "light on")
            assert lit(box) == {light}
            answer(run, "[y/n]", "y")
        answer(run, "feeder", "maybe")
        answer(run, "answer y or n", "n")
        answer(run, "n skips this", "n")
        prompted(run, "dummy load")
        assert (len(edges(pins, "feeder")), edges(pins, "pulse")) == (1, [])
        answer(run, "skips them", "no animal")
        answer(run, "dial", "4000")
        answer(run, "above this rig's limit", "400")
        answer(run, "single sweep", "")
        answer(run, "[y/n/again]", "y")
        answer(run, "50 pulses of 100 us and 400 uA at 100 Hz", "y")
        answer(run, "5 pulses of 100 us and 400 uA at 10 Hz", "y")
        run.communicate()
    test = json.loads(state_path(load_rig(rig)).read_text())["test"]
    assert (run.returncode, test["finished"], len(test["checks"])) == (1, True, 15)
    others = {c["name"]: c["result"] for c in test["checks"] if c["result"] != "passed"}
    assert others == {"feeder": "failed", "noise": "skipped"}
    assert len(edges(pins, "pulse")) >= 105
    assert box.monitor.violations == []


@pytest.mark.parametrize("interrupt", [True, False])
def test_a_test_that_is_cut_short_leaves_the_box_safe(tmp_path, interrupt):
    box, rig = box_of(), rig_file(tmp_path, emulated=True)
    with plugged(tmp_path, box), start("rig", "test", rig, stdin=subprocess.PIPE) as run:
        answer(run, "[y/n]", "y")
        prompted(run, "Enter:")
        assert lit(box) == {"extend_left"}
        run.send_signal(signal.SIGINT) if interrupt else run.stdin.close()
        assert run.stdout.read().strip().startswith("Stopped before the end")
        assert (run.wait(), lit(box)) == (1, set())
    assert read_state(load_rig(rig)).test.failed


@pytest.mark.parametrize(
    ("pressed", "detail"),
    [(0, "presses counted: 1"), (1, "right lever's input"), (None, "no press")],
)
def test_the_board_judges_a_press_and_a_mere_yes_gives_no_train(tmp_path, pressed, detail):
    rig, pins = load_rig(rig_file(tmp_path, emulated=True)), []

    def reply(question):
        if "release the left" in question and pressed is not None:
            tap(box, pressed)
        return "n" if "is now switched" in question else "y"

    with closing(box_of()) as box:
        box.listeners.append(lambda *change: pins.append(change))
        checks = asyncio.run(self_test(rig, scripted(reply), Cable(box))).checks
    assert detail in checks[1].detail
    assert (checks[1].result == "passed") == (pressed == 0)
    assert (checks[-1].result, edges(pins, "pulse")) == ("skipped", [])


def guided(tmp_path, replies, meddle=lambda cable: None, **fields):
    """Says yes to every question but those in `replies`. Gives the checks and the pins' changes."""
    rig, pins = load_rig(rig_file(tmp_path, emulated=True, **fields)), []

    def reply(question):
        given = next((reply for words, reply in replies.items() if words in question), "y")
        return given(pins) if callable(given) else given

    with closing(EmulatedBox(rig.rig, Paw([]))) as box:
        box.listeners.append(lambda *change: pins.append(change))
        meddle(cable := Cable(box))
        checks = asyncio.run(self_test(rig, scripted(reply), cable)).checks
    return {check.name: check for check in checks}, pins


TRAINS = {"skips them": "no animal", "dial": "400"}


@pytest.mark.parametrize(("word", "doses"), [("y", 1), ("feed", 21)])
def test_each_output_is_switched_and_the_feeder_only_at_a_word(tmp_path, word, doses):
    checks, pins = guided(tmp_path, {"20 doses": word})
    for output in ("extend_left", "extend_right", "house", "cue_left", "cue_right"):
        assert (len(edges(pins, output)), checks[f"noise from {output}"].result) == (21, "passed")
    assert (len(edges(pins, "feeder")), edges(pins, "pulse")) == (doses, [])
    assert checks["noise from feeder"].result == ("passed" if word == "feed" else "skipped")


def test_a_feeder_that_needs_a_long_rest_gives_every_dose(tmp_path):
    wires = {"lever_left": 2, "feeder": {"pin": 6, "pellet": "50 ms", "gap": "800 ms"}}
    _, pins = guided(tmp_path, {"20 doses": "feed"}, pins=wires)
    assert len(edges(pins, "feeder")) == 21


@pytest.mark.parametrize("output", ["extend_left", "feeder", "pulse"])
def test_a_rare_spike_on_a_lever_line_fails_and_names_both_ends(tmp_path, output):
    def couple(cable):
        box, offs = cable.box, count(1)

        def spike(_, name, level):
            if name == output and not level and next(offs) % 15 == 0:
                box.at(box.now_us + 3000, lambda: box.press(1, True))
                box.at(box.now_us + 3020, lambda: box.press(1, False))

        box.listeners.append(spike)

    checks, _ = guided(tmp_path, {"20 doses": "feed", **TRAINS}, couple)
    (failed,) = [c for name, c in checks.items() if "noise" in name and c.result != "passed"]
    assert (failed.name, failed.result) == (f"noise from {output}", "failed")
    assert failed.detail.startswith("lever_right changed")


def test_the_scope_is_set_before_a_reset_and_one_train_follows(tmp_path):
    seen, cables, answers = [], [], iter(["again", "n"])

    def note(pins, reply=""):
        seen.append((cables[0].openings, len(edges(pins, "pulse"))))
        return reply

    replies = {"single sweep": note, "y/n/again": lambda pins: note(pins, next(answers))}
    checks, _ = guided(tmp_path, {"is now switched": "n", **TRAINS, **replies}, cables.append)
    assert seen == [(1, 0), (2, 50), (2, 50), (3, 100)]
    assert checks["first train after a reset"].result == "failed"


def test_an_edge_on_the_input_capture_pin_does_not_spoil_the_first_train():
    async def work(manual):
        pin_8 = 1 << OUTPUTS.index("cue_right")
        await manual.do(Effect(on=pin_8))
        await manual.do(Effect(off=pin_8))
        await manual.do(Effect(train=Train(100, 400, 100, SECOND // 2)))

    with closing(box_of()) as box:
        pins = []
        box.listeners.append(lambda *change: pins.append(change))
        asyncio.run(run_manually(Arduino(Setup(box.rig, 100), Cable(box)), work))
    assert (len(edges(pins, "pulse")), box.monitor.violations) == (50, [])


@pytest.mark.parametrize(
    ("kind", "key", "typed"),
    [("analog", "current", "0.75 mA"), ("analog-laser", "power", "0.75 W")],
)
def test_a_calibration_gives_the_codes_asked_for_and_ends_at_zero(tmp_path, kind, key, typed):
    guess = [{"code": 100, key: typed.replace("75", "1")}, {"code": 200, key: typed}]
    file = load_rig(rig_file(tmp_path, stimulator={"kind": kind, "calibration": guess}))
    answers = iter(["no animal", "3000", typed, "5000", "400", "101.5", ""])
    with closing(EmulatedBox(file.rig, Paw([]))) as box:
        measured = asyncio.run(calibrate(file, scripted(lambda _: next(answers)), Cable(box)))
    sent = bytes(byte for _, byte in box.spi)
    words = [int.from_bytes(sent[n : n + 2]) for n in range(0, len(sent), 2)]
    assert list(measured.items()) == [(400, 101.5), (3000, 750)]
    assert (set(words), words[-1]) == ({0x3000, 0x3000 | 400, 0x3000 | 3000}, 0x3000)


class Bridge(Cable):
    """Forwards on a timer of its own, to a host that is often late."""

    def __init__(self, box):
        super().__init__(box)
        self._random = random.Random(1)

    async def read(self, timeout_s):
        data = await super().read(timeout_s)
        late_s = self._random.choice([0, 0, 0.001, 0.03]) * self._random.random()
        self.stall(-self.now_s() % BRIDGE_S + late_s)
        return data


@pytest.mark.parametrize("error", [0.005, -0.005])
def test_a_wrong_clock_is_measured_once_and_then_gives_true_prices(tmp_path, error):
    rig = load_rig(rig_file(tmp_path))
    with closing(box_of(clock_error=error)) as box:
        cable = Bridge(box)
        factor = asyncio.run(clock_factor(rig, print, cable))
        cable.unplug()
        assert asyncio.run(clock_factor(rig, print, cable)) == factor
    assert factor * (1 + error) == pytest.approx(1, abs=20e-6)
    protocol = tmp_path / "hold.yaml"
    protocol.write_text(PROTOCOL)
    paw = Paw([(SECOND, 0, True)])
    ran = emulate(tmp_path / "data", str(protocol), paw, 6, clock_error=error, factor=factor)
    price_us = edges(ran.pins, "pulse")[0] - edges(ran.pins, "lever_left")[0]
    assert price_us == pytest.approx(4 * SECOND, rel=0.0002)


@pytest.mark.parametrize(
    ("host_s", "count", "cause"),
    [
        (lambda t: t, 100, "only 100 readings"),
        (lambda t: t * 1.03, 1500, "more than can be corrected"),
        (lambda t: t + 0.01 * (t > 15), 1500, "halves differ"),
        (lambda t: t + 0.0003 * max(0, t - 20), 1500, "halves differ"),
    ],
)
def test_a_doubtful_measurement_is_refused(host_s, count, cause):
    with pytest.raises(Fault, match=cause):
        clock.fit([clock.Reading(n / 50, host_s(n / 50)) for n in range(count)])


def test_a_stored_factor_belongs_to_one_board(tmp_path):
    path = rig_file(tmp_path)
    store(load_rig(path), clock=ClockMeasurement(factor=1.001))
    path.write_text(path.read_text().replace("name: box1", "name: box2"))
    assert read_state(load_rig(path)).clock is None
    state_path(load_rig(path)).write_text("{")
    with pytest.raises(InputError, match="damaged"):
        read_state(load_rig(path))

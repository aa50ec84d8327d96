"""A pulse on an output, such as a dose from the feeder, on the firmware and on the model board."""

import asyncio
import time
from contextlib import closing
from itertools import pairwise
from random import Random

import pytest

from chamber.events import OUTPUTS
from chamber.hardware.arduino import wire
from chamber.hardware.arduino.driver import Arduino
from chamber.hardware.arduino.setup import Setup
from chamber.hardware.board import CUT, HALT, Effect, OutputPulse, TimedStep
from chamber.hardware.firmata.driver import Firmata
from chamber.hardware.model import Model
from chamber.sim.rat import Rat
from chamber.units import MS, NEVER
from hil.box import EmulatedBox, reference_rig
from hil.lockstep import Cable
from hil.tests.live import LiveBox, powered

FEEDER = OUTPUTS.index("feeder")


def dose(ms):
    return Effect(pulses=(OutputPulse(FEEDER, ms * MS, rest_us=20 * MS),))


def on_the_firmware(steps, then=None):
    """The times in ms at which the feeder's pin moved, up to the board's word that it is safe."""

    async def run(box):
        cable = Cable(box)
        board = Arduino(Setup(reference_rig(), 100), cable)
        await board.connect()
        await board.start()
        for number, (at_ms, effect) in enumerate(steps):
            board.send(TimedStep(number, at_ms * MS, effect))
            while (await board.next()).time_us < at_ms * MS:
                pass
        if then:
            await then(cable)
        else:
            assert await board.close()
        cable.stall(0.002)

    moves = []
    with closing(EmulatedBox(reference_rig(), Rat())) as box:
        box.listeners.append(lambda time_us, name, _: name == "feeder" and moves.append(time_us))
        asyncio.run(run(box))
    return [(time_us - box.zero_us) / MS for time_us in moves]


def on_the_model(steps):
    levels = [(0, 0)]
    model = Model(0, lambda time_us, on, *_: levels.append((time_us, on)))
    for number, (at_ms, effect) in enumerate([*steps, (NEVER // MS - 1, Effect())]):
        model.send(TimedStep(number, at_ms * MS, effect))
        while model.due_us <= at_ms * MS:
            model.tick()
    return [t / MS for (_, was), (t, on) in pairwise(levels) if was != on]


@pytest.mark.parametrize("board", [on_the_firmware, on_the_model])
@pytest.mark.parametrize(
    ("later", "moves_ms"),
    [
        ([], [0, 7000]),
        ([(100, Effect(flags=HALT))], [0, 7000]),
        ([(100, Effect(flags=HALT)), (200, Effect(flags=HALT | CUT))], [0, 200]),
        ([(100, Effect(flags=CUT)), (200, dose(50))], [0, 100, 200, 250]),
        ([(100, dose(50))], [0, 7000]),
        ([(6999, dose(500))], [0, 7000]),
        ([(100, Effect(flags=HALT)), (6900, dose(500)), (7100, dose(50))], [0, 7000, 7100, 7150]),
        ([(7000, dose(50))], [0, 7000]),
        ([(7019, dose(50))], [0, 7000]),
        ([(7020, dose(50))], [0, 7000, 7020, 7070]),
        ([(100, dose(50)._replace(flags=CUT)), (120, dose(30))], [0, 100, 120, 150]),
    ],
    ids=[
        "close",
        "halt",
        "stop",
        "cut",
        "shorter",
        "longer",
        "refused after a halt",
        "back to back",
        "in the rest",
        "after the rest",
        "a cut rests too",
    ],
)
def test_a_dose_runs_to_its_end_unless_it_is_cut(board, later, moves_ms):
    assert board([(0, dose(7000)), *later]) == pytest.approx(moves_ms, abs=0.05)


def test_a_silent_host_ends_a_dose_within_2_s():
    rose_ms, fell_ms = on_the_firmware([(0, dose(7000))], lambda cable: cable.sleep(3))
    assert 1600 < fell_ms - rose_ms < 2000


def test_a_new_conversation_ends_a_dose():
    async def greet(cable):
        cable.write(wire.hello(12345))

    assert on_the_firmware([(0, dose(7000))], greet) == pytest.approx([0, 5], abs=5)


def test_closing_a_firmata_board_waits_for_a_pulse(tmp_path, monkeypatch):
    """In real time, so the pulse may be long but never short."""
    monkeypatch.setattr("chamber.hardware.firmata.driver.FROZEN_US", NEVER)
    monkeypatch.setattr("chamber.hardware.firmata.port.BOOT_S", 30)
    live = LiveBox(tmp_path, "firmata")

    async def run():
        board = Firmata(live.rig)
        await board.connect()
        began_s = time.perf_counter()
        await board.start()
        board.send(
            TimedStep(1, 0, Effect(pulses=(OutputPulse(OUTPUTS.index("house"), 1500 * MS),)))
        )
        board.send(TimedStep(2, 50 * MS, Effect(flags=HALT)))
        while (await board.next()).time_us < 50 * MS:
            pass
        assert await board.close()
        return time.perf_counter() - began_s

    with powered(live):
        assert asyncio.run(run()) >= 1.5
    assert [level for _, name, level in live.pins if name == "house"][-2:] == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_the_firmware_and_the_model_give_the_same_doses(seed):
    """Doses end 10 ms away from any step, so that each fall can be seen on the pin."""
    random = Random(seed)
    effects = *map(dose, (10, 70, 150, 310)), *(Effect(flags=f) for f in (HALT, CUT, HALT | CUT))
    steps = [(at_ms, random.choice(effects)) for at_ms in range(0, 4000, 40)]
    expected = on_the_model(steps)
    assert len(expected) > 20
    assert on_the_firmware(steps) == pytest.approx(expected, abs=0.05)

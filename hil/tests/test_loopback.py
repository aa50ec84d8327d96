"""A board that watches its own outputs: emulated, or with --port a real one (docs/rigs.md)."""

import asyncio
from contextlib import closing
from itertools import pairwise

import pytest

from chamber.hardware import wire
from chamber.hardware.arduino import Arduino
from chamber.hardware.board import HOLD, Clock, Condition, Edge, Effect, Input, Reflex, Step
from chamber.hardware.flash import survey
from chamber.hardware.ports import SerialPorts
from chamber.hardware.setup import Setup
from chamber.protocol.pins import CHIPS
from chamber.sim.paw import Paw
from chamber.stimulation import Train
from chamber.units import MS, SECOND
from hil.box import EmulatedBox, reference_rig
from hil.lockstep import Cable

NAME = "loopback"
"""No box has this name, so a mistyped port cannot send trains to an animal."""
JUMPERS = {"extend_left": 0, "pulse": 1}
OUT, IN = Effect(on=1), Effect(off=1)
SLACK_US = 100


def loopback_rig(board):
    usual = CHIPS[board].reference_wiring
    pins = {name: usual[name] for name in (*JUMPERS, "shunt")}
    levers = {
        name: {"pin": usual[name], "active": "high"} for name in ("lever_left", "lever_right")
    }
    return reference_rig(NAME, board=board, pins=pins | levers, debounce="0 ms")


class JumperedBox(EmulatedBox):
    def _wire_up(self):
        watch = self.chip.watch
        self.chip.watch = lambda pin, rest, _, timer: watch(pin, rest, True, timer)
        super()._wire_up()
        self.listeners.append(self._conduct)

    def _conduct(self, _, name, level):
        if name in JUMPERS:
            self.press(JUMPERS[name], level)


class OnePort(SerialPorts):
    def candidates(self):
        return super().candidates()[:1]


@pytest.fixture(params=CHIPS)
def loop(request, real_port):
    rig = loopback_rig(request.param)
    if real_port:
        ports = OnePort(real_port, None, wire.BAUD)
        (seen,) = asyncio.run(survey(ports))
        if seen.info and seen.chip != rig.board:
            pytest.skip(f"the board is not of kind {rig.board}")
        yield rig, ports
        return
    with closing(JumperedBox(rig, Paw([]))) as box:
        yield rig, Cable(box)
    assert box.monitor.violations == []


def play(loop, commands, until_us, stall_s=0):
    """The edges on each jumper, and the faults. The host may stall from time 0."""

    async def run(rig, ports):
        board, reports, stall = Arduino(Setup(rig, 1000), ports), [Clock(-1)], stall_s
        await board.connect()
        try:
            await board.start()
            for command in commands:
                board.send(command)
            while reports[-1].time_us < until_us:
                reports.append(await board.next())
                if stall and reports[-1].time_us >= 0:
                    await ports.sleep(stall)
                    stall = 0
        finally:
            assert await board.close()
        return reports

    reports = asyncio.run(run(*loop))
    edges = [r for r in reports if isinstance(r, Edge)]
    faults = [r.detail for r in reports if isinstance(r, Input) and r.event == "fault"]
    return *([e.time_us for e in edges if e.lever == lever] for lever in (0, 1)), faults


def test_an_output_changes_when_it_is_told_to(loop):
    output, pulses, faults = play(loop, [Step(1, 100 * MS, OUT), Step(2, 350 * MS, IN)], SECOND)
    assert output == pytest.approx([100 * MS, 350 * MS], abs=SLACK_US)
    assert pulses == faults == []


@pytest.mark.parametrize("frequency_hz", [10, 200])
def test_a_train_has_its_pulses_and_no_others(loop, frequency_hz):
    train = Train(frequency_hz, 100, 400, 500 * MS)
    _, edges, faults = play(loop, [Step(1, 100 * MS, Effect(train=train))], SECOND)
    rises, falls = edges[::2], edges[1::2]
    assert (len(rises), faults) == (frequency_hz // 2, [])
    for rise, fall in zip(rises, falls, strict=True):
        assert fall - rise == pytest.approx(400, abs=SLACK_US)
    for first, second in pairwise(rises):
        assert second - first == pytest.approx(SECOND / frequency_hz, abs=SLACK_US)


def test_a_price_paid_in_two_holds_starts_a_train(loop):
    paid = Condition(HOLD, 0, 0, 300 * MS, Effect(train=Train(10, 100, 400, 1)))
    holds = [Step(2, 200 * MS, IN), Step(3, 400 * MS, OUT)]
    output, pulse, _ = play(loop, [Reflex(1, 100 * MS, False, OUT, (paid,)), *holds], SECOND)
    held_us = output[1] - output[0] + pulse[0] - output[2]
    assert held_us == pytest.approx(300 * MS, abs=SLACK_US)


def test_a_silent_host_leaves_the_outputs_off(loop):
    output, _, faults = play(loop, [Step(1, 0, OUT)], 3 * SECOND, stall_s=2.5)
    assert faults == ["cause=host_silent"]
    assert len(output) == 2
    assert output[1] < 2.3 * SECOND

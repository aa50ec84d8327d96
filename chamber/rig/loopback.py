"""A board that times its own outputs, through two jumpers to its lever inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from chamber.config.rig import Rig, RigFile
from chamber.errors import Fault, InputError
from chamber.events import OUTPUTS, Row
from chamber.hardware.arduino.driver import Arduino
from chamber.hardware.arduino.setup import Setup
from chamber.hardware.board import (
    HOLD,
    PRESSES,
    Arc,
    Command,
    Done,
    Edge,
    Effect,
    Input,
    Node,
    TimedStep,
)
from chamber.hardware.ports import Ports
from chamber.rig.apparatus import ports_of
from chamber.rig.clock import check_clock
from chamber.rig.manual_board import opened
from chamber.rig.operator import NO_ANIMAL, Operator
from chamber.rig.state import RigCheck, SelfTest, store
from chamber.stimulation import Train
from chamber.units import MS, SECOND, duration

OUTPUT, PULSE = 0, 1
"""The lever input that each is jumpered to."""
ON = Effect(on=1 << OUTPUTS.index("extend_left"))
OFF = Effect(off=ON.on)
PULSE_US = 400
"""Long enough for the board to stamp both of its edges."""
ONE_PULSE = Effect(train=Train(10, 100, PULSE_US, 1))
PRICE_US = 300 * MS
SLACK_US = 100
"""A reading is the difference of two times, each of which may be 50 us out."""
SILENCE_US = 2300 * MS


def loopback_rig(rig: Rig) -> Rig:
    """Return the same board with only the jumpers' pins. Both inputs have their pull-ups on, so the
    pulse jumper shows as a held lever, and can be found before any pulse is given."""
    usual = rig.chip.reference_wiring
    pins: dict[str, object] = {n: usual[n] for n in ("lever_left", "lever_right", "pulse", "shunt")}
    pins["extend_left"] = {"pin": usual["extend_left"], "active": "low"}
    identity = {key: getattr(rig, key) for key in ("name", "board", "port", "search", "emulated")}
    return Rig.model_validate(identity | {"pins": pins, "debounce": "0 ms"})


def _jumper(rig: Rig, lever: int) -> str:
    start, end = (("extend_left", "lever_left"), ("pulse", "lever_right"))[lever]
    return f"pin {rig.wiring[start].pin} to pin {rig.wiring[end].pin}"


@dataclass
class _Trace:
    edges: list[Edge] = field(default_factory=list)
    done_us: list[int] = field(default_factory=list)
    """When the board says that it carried out each command."""

    def times(self, lever: int) -> list[int]:
        """Return the times of edges. Leave out the pulse line's first, which is its level at
        rest."""
        return [edge.time_us for edge in self.edges if edge.input == lever][lever == PULSE :]


class _Loop:
    def __init__(self, setup: Setup, ports: Ports, test: SelfTest) -> None:
        self._setup, self._ports, self._test = setup, ports, test

    async def _play(self, commands: Sequence[Command], stalls: bool = False) -> _Trace:
        """Open the port again and run the commands, so that the train is the first after a
        reset."""
        board, trace, now_us, end_us = Arduino(self._setup, self._ports), _Trace(), 0, SECOND
        async with opened(board) as manual:
            self._test.firmware = manual.firmware
            for command in commands:
                board.send(command)
            while now_us < end_us:
                report = await board.next()
                now_us = report.time_us
                if isinstance(report, Edge):
                    trace.edges.append(report)
                elif isinstance(report, Done):
                    trace.done_us.append(now_us)
                    end_us = now_us + (3 * SECOND if stalls else SECOND)
                    if stalls:
                        await self._ports.sleep(2.5)
                elif isinstance(report, Input) and report.event == "fault":
                    expected = stalls and Row(*report).values["cause"] == "host_silent"
                    if not expected:
                        raise Fault(f"a fault ended the test: {report.detail}")
        return trace

    def _note(self, name: str, passed: bool, measured: str, allowed: str) -> bool:
        self._test.checks.append(RigCheck.of(name, passed, measured=measured, allowed=allowed))
        return passed

    def _count(self, name: str, found: int, wanted: int) -> bool:
        return self._note(name, found == wanted, str(found), str(wanted))

    def _span(self, name: str, spans_us: Iterable[int], low_us: int, high_us: int) -> None:
        found = sorted(spans_us)
        ends = " to ".join(map(str, sorted({*found[:1], *found[-1:]})))
        passed = bool(found) and low_us <= found[0] and found[-1] <= high_us
        self._note(name, passed, f"{ends} us" if found else "none", f"{low_us} to {high_us} us")

    def _near(self, name: str, spans_us: Iterable[int], right_us: int) -> None:
        self._span(name, spans_us, right_us - SLACK_US, right_us + SLACK_US)

    async def _jumpers(self) -> bool:
        trace = await self._play([TimedStep(1, 100 * MS, ON), TimedStep(2, 350 * MS, OFF)])
        for lever, downs in ((OUTPUT, [True, False]), (PULSE, [True])):
            fitted = [edge.on for edge in trace.edges if edge.input == lever] == downs
            name = f"jumper, {_jumper(self._setup.rig, lever)}"
            self._note(name, fitted, "found" if fitted else "not found", "found")
        if not all(check.result == "passed" for check in self._test.checks):
            return False
        pairs = zip(trace.times(OUTPUT), trace.done_us, strict=True)
        self._near("output after its time", (actual - due for actual, due in pairs), 0)
        return True

    async def _train(self, hz: int) -> None:
        train = Train(hz, 100, PULSE_US, 500 * MS)
        trace = await self._play([TimedStep(1, 100 * MS, Effect(train=train))])
        rises, falls = (trace.times(PULSE)[first::2] for first in (0, 1))
        self._count(f"{hz} Hz: pulses", len(rises), train.pulses)
        self._near(f"{hz} Hz: start after its time", (t - trace.done_us[0] for t in rises[:1]), 0)
        self._near(f"{hz} Hz: width", (b - a for a, b in zip(rises, falls, strict=False)), PULSE_US)
        self._near(f"{hz} Hz: period", (b - a for a, b in pairwise(rises)), SECOND // hz)

    async def _earn(self, kind: int, amount: int, *moves: Effect) -> tuple[list[int], list[int]]:
        """Let the output act as the lever. Return the lever's edges, and the start of any pulse."""
        paid = Arc(kind, 1 << OUTPUT, 0, amount, ONE_PULSE)
        steps = [TimedStep(n, n * 100 * MS, move) for n, move in enumerate(moves, 2)]
        trace = await self._play([Node(1, 0, 0, False, Effect(), (paid,), number=1), *steps])
        return trace.times(OUTPUT), trace.times(PULSE)[:1]

    async def _rewards(self) -> None:
        lever, pulse = await self._earn(PRESSES, 1, ON)
        self._near("press to pulse", (b - a for a, b in zip(lever, pulse, strict=False)), 0)
        lever, pulse = await self._earn(HOLD, PRICE_US, ON, OFF, ON)
        held_us = (lever[1] - lever[0] + at - lever[2] for at in pulse if len(lever) == 3)
        self._near(f"{duration(PRICE_US)} price in two holds", held_us, PRICE_US)

    async def _silence(self) -> None:
        output = (await self._play([TimedStep(1, 0, ON)], stalls=True)).times(OUTPUT)
        self._span("host silent to output off", (b - a for a, b in pairwise(output)), 0, SILENCE_US)

    async def run(self) -> None:
        if await self._jumpers():
            for hz in (200, 10):
                await self._train(hz)
            await self._rewards()
            await self._silence()


async def loopback(file: RigFile, operator: Operator, ports: Ports | None = None) -> SelfTest:
    """Time the board. Give no pulse until both jumpers are found: a board in a box has none."""
    if file.rig.board not in ("uno", "mega"):
        raise InputError(f"{file.where('board')}: --loopback needs an uno or a mega")
    rig, test = loopback_rig(file.rig), SelfTest()
    question = (
        f"This test gives pulses. Take every wire but USB off the board of {rig.name}, then join "
        f"{_jumper(rig, OUTPUT)}, and {_jumper(rig, PULSE)}. "
        f"Type '{NO_ANIMAL}' to confirm that none is connected:"
    )
    if not await operator.types(NO_ANIMAL, question):
        raise InputError(f"nothing was tested: the answer was not '{NO_ANIMAL}'")
    ports = ports or ports_of(rig)
    try:
        await _Loop(Setup(rig, rig.limits.frequency_hz), ports, test).run()
        if all(check.result == "passed" for check in test.checks):
            await check_clock(replace(file, rig=rig), operator.say, test, ports)
        test.finished = True
    finally:
        if test.checks:
            store(file, loopback=test)
        operator.say("Take both jumpers off before you wire the board to its box.")
    return test

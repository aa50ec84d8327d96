"""The guided test of a box."""

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from chamber.config.rig import RigFile
from chamber.config.wires import LINES
from chamber.events import LEVER_INPUTS, LEVERS, Row
from chamber.hardware.board import Board, Effect, OutputPulse
from chamber.hardware.ports import Ports
from chamber.rig.apparatus import make_board
from chamber.rig.clock import check_clock
from chamber.rig.manual_board import ManualBoard, manual_settings, manual_train, run_manually
from chamber.rig.operator import NO_ANIMAL, Operator, parse_strength, parse_yes
from chamber.rig.state import RigCheck, SelfTest, read_state, store
from chamber.stimulation import Train, pulse_words
from chamber.units import MS, SECOND, duration, number

FEED = "feed"
AGAIN = "again"
FEEDER_US = 50 * MS
DOSE_US = SECOND
"""For an output that is not a feeder, unless its longest on-time is less."""
SWITCHINGS = 20
TRAVEL_US = 500 * MS
"""The time for a lever or a feeder to finish moving."""
FREQUENCIES_HZ = (100, 10)
"""At 10 Hz the pulse timer runs idle cycles between pulses, which must not show on the pin."""
LIGHTS = {"house": "house light", "cue_left": "left cue light", "cue_right": "right cue light"}

T = TypeVar("T")


def _yes_or_again(answer: str) -> bool | None:
    return None if answer.lower() == AGAIN else parse_yes(answer)


def _input_words(name: str) -> str:
    return f"{name.removeprefix('lever_')} lever" if name in LEVER_INPUTS else name


def _pulses(train: Train) -> str:
    pulses = f"pulses of {duration(train.pulse_us)} and"
    if train.biphasic:
        pulses = f"{pulse_words(train.pulse_us, True, train.gap_us)} of"
    strength = train.stimulus.words(train.strength)
    return f"{train.pulses} {pulses} {strength} at {number(train.frequency_hz)} Hz"


class _Guide:
    _manual: ManualBoard

    def __init__(
        self, rig_file: RigFile, operator: Operator, board: Callable[[], Board], test: SelfTest
    ) -> None:
        self._file, self._rig = rig_file, rig_file.rig
        self._operator, self._board, self._test = operator, board, test
        self._channels = rig_file.rig.channels
        self._outputs = [name for name in self._rig.wired("output") if name not in LINES]
        self._switched = [name for name in self._outputs if name not in self._channels.longest_us]

    def _bit(self, output: str) -> int:
        return 1 << self._channels.outputs.index(output)

    def _dose(self, output: str) -> OutputPulse:
        wire = self._rig.wiring[output]
        on_us = wire.pellet_us or (FEEDER_US if wire.is_ == "feeder" else DOSE_US)
        longest_us = self._channels.longest_us[output]
        bit, rest_us = self._channels.outputs.index(output), self._channels.rest_us(output)
        return OutputPulse(bit, min(on_us, longest_us), rest_us=rest_us)

    async def _after_a_reset(self, work: Callable[[], Awaitable[T]]) -> T:
        """Open the board's port, which resets it, and then do the work."""

        async def begin(manual: ManualBoard) -> T:
            self._manual, self._test.firmware = manual, manual.firmware
            return await work()

        return await run_manually(self._board(), begin)

    def _note(self, name: str, passed: bool, detail: str = "") -> None:
        self._test.checks.append(RigCheck.of(name, passed, detail=detail))

    def _skip(self, name: str) -> None:
        self._test.checks.append(RigCheck(name=name, result="skipped"))

    async def _see(self, name: str, effect: Effect, question: str) -> None:
        await self._manual.do(effect)
        self._note(name, await self._operator.agrees(question))

    async def _press(self, name: str) -> None:
        words, before = _input_words(name), len(self._manual.edges)
        is_lever = self._rig.wiring[name].is_ == "lever"
        do = "Press and release" if is_lever else "Trigger and release"
        await self._operator.ask(f"{do} the {words}, then press Enter:")
        await self._manual.wait(200 * MS)
        edges, wrong = self._manual.edges[before:], ""
        others = {self._channels.inputs[edge.input] for edge in edges} - {name}
        if not edges:
            wrong = "no press was seen"
        elif others:
            wrong = f"the {_input_words(min(others))}'s input changed"
        elif not edges[0].on or edges[-1].on:
            wrong = "it reads as on at rest: check `active` in the rig file"
        presses = sum(edge.on for edge in edges)
        self._note(f"{words} press", not wrong, wrong or f"presses counted: {presses}")

    async def _lever(self, side: str) -> None:
        name, bit = f"{side} lever", self._bit(f"extend_{side}")
        retracts = f"extend_{side}" in self._switched
        if retracts:
            await self._see(f"{name} out", Effect(on=bit), f"Is the {name} out, and no other?")
        if f"lever_{side}" in self._rig.wiring:
            await self._press(f"lever_{side}")
        if retracts:
            await self._see(f"{name} in", Effect(off=bit), f"Is the {name} in?")

    async def _note_noise(self, cause: str, before: int) -> None:
        """Record a check that fails if there are more edges than `before`."""
        await self._manual.wait(200 * MS)
        moves = Counter(self._channels.inputs[edge.input] for edge in self._manual.edges[before:])
        detail = "; ".join(f"{name} changed {count} times" for name, count in moves.items())
        self._note(f"noise {cause}", not moves, detail)

    async def _switch(self, output: str) -> None:
        manual, bit, before = self._manual, self._bit(output), len(self._manual.edges)
        feeds = output not in self._switched
        cycle = (
            [Effect(pulses=(self._dose(output),))] if feeds else [Effect(on=bit), Effect(off=bit)]
        )
        self._operator.say(f"Switching {output}.")
        for effect in cycle * SWITCHINGS:
            await manual.do(effect)
            await manual.wait(TRAVEL_US if feeds or output.startswith("extend_") else 0)
        await self._note_noise(f"from {output}", before)

    async def _noise(self, outputs: list[str]) -> None:
        """Test for noise: a coil that switches can put a spike on a lever's line, like a press."""
        operator = self._operator
        if not await operator.agrees(
            f"Each output is now switched {SWITCHINGS} times, and no input may move. "
            "Is the box empty, with your hands off the inputs? (n skips this)"
        ):
            self._skip("noise")
            return
        for output in [name for name in outputs if name not in self._switched]:
            question = (
                f"Switching the {output} gives {SWITCHINGS} doses. Catch them or empty it, and "
                f"type '{FEED}' (anything else skips it):"
            )
            if not await operator.types(FEED, question):
                outputs.remove(output)
                self._skip(f"noise from {output}")
        await self._manual.wait(200 * MS)
        before = len(self._manual.edges)
        await self._manual.wait(SECOND)
        await self._note_noise("at rest", before)
        for output in outputs:
            await self._switch(output)

    def _trains_at(self, answer: str) -> list[Train]:
        strength = parse_strength(self._rig.stimulator.stimulus, answer)
        trains = [manual_train(self._rig, hz, strength) for hz in FREQUENCIES_HZ]
        for train in trains:
            self._rig.stimulator.check(self._file.ceiling.train(train))
        return trains

    async def _first_train(self, trains: list[Train]) -> bool:
        """Give one train alone, so that later ones cannot hide it. Return False if the oscilloscope
        missed it."""
        await self._manual.do(Effect(train=trains[0]))
        question = (
            f"Did the sweep show {_pulses(trains[0])}, the first like the rest, and nothing else? "
            f"[y/n/{AGAIN}]"
        )
        if (passed := await self._operator.until_valid(question, _yes_or_again)) is None:
            return False
        self._note("first train after a reset", passed)
        before = len(self._manual.edges)
        for train in trains:
            await self._repeat(train)
        if self._rig.wired("input"):
            await self._note_noise("from pulse", before)
        return True

    async def _repeat(self, train: Train) -> None:
        manual, before = self._manual, len(self._manual.inputs)
        question = f"Does each train have {_pulses(train)}, with nothing between them?"
        passed = await manual.repeat(Effect(train=train), self._operator.agrees(question))
        detail = train.stimulus.words(train.strength)
        if (share := self._rig.stimulator.least_measured_share) is not None:
            rows = [Row(*row).values for row in manual.inputs[before:]]
            least_ua = min((float(r["measured_ua"]) for r in rows if "measured_ua" in r), default=0)
            passed &= least_ua >= share * train.current_ua
            detail += f" set, {number(least_ua)} uA measured"
        self._note(f"trains at {number(train.frequency_hz)} Hz", passed, detail)

    async def _stimulator(self) -> None:
        operator, stimulus = self._operator, self._rig.stimulator.stimulus
        if not await operator.has_no_animal(stimulus):
            self._skip("trains")
            return
        dial = self._rig.stimulator.has_dial
        question = "What is the dial set to" if dial else f"At what {stimulus.name}"
        question += f", in {stimulus.unit}?"
        trains, caught = await operator.until_valid(question, self._trains_at), False
        while not caught:
            await operator.ask(
                "The board will be reset, and give one train. Set the oscilloscope for a single "
                "sweep of 1 s with peak detection, started by the load's voltage, then press Enter:"
            )
            caught = await self._after_a_reset(partial(self._first_train, trains))

    async def _doses(self) -> list[str]:
        """Give one pulse on each output that has a longest on-time. Return those that had one."""
        doses = [name for name in self._outputs if name not in self._switched]
        harmful = [name for name in doses if self._rig.wiring[name].is_ != "feeder"]
        question = (
            f"Next come pulses on {', '.join(harmful)}. Type '{NO_ANIMAL}' to confirm that none is "
            "in the box or on a line (anything else skips them):"
        )
        if harmful and not await self._operator.types(NO_ANIMAL, question):
            doses = [name for name in doses if name not in harmful]
            for name in harmful:
                self._skip(name)
        for name in doses:
            pulse, flow = self._dose(name), self._rig.wiring[name].flow
            amount = f", and give {flow * pulse.on_us / SECOND:.3g} mL" if flow else ""
            await self._see(name, Effect(pulses=(pulse,)), f"Did the {name} work once{amount}?")
        return doses

    async def _parts(self) -> None:
        wiring = self._rig.wiring
        for side in LEVERS:
            await self._lever(side)
        for name in self._switched:
            if name not in ("extend_left", "extend_right"):
                words, bit = LIGHTS.get(name, name), self._bit(name)
                await self._see(words, Effect(on=bit), f"Is the {words} on, and no other?")
                await self._manual.do(Effect(off=bit))
        for name in self._channels.more_inputs:
            await self._press(name)
        doses = await self._doses()
        for line in ("sync", "ttl"):
            if line in wiring:
                asking = self._operator.agrees(f"Are pulses arriving on the {line} line?")
                self._note(line, await self._manual.repeat(Effect(blip=self._bit(line)), asking))
        if self._rig.wired("input"):
            await self._noise([*self._switched, *doses])

    async def run(self) -> None:
        await self._after_a_reset(self._parts)
        if "pulse" in self._rig.wiring:
            await self._stimulator()


async def self_test(rig_file: RigFile, operator: Operator, ports: Ports | None = None) -> SelfTest:
    """Run the guided test. Store even an unfinished one, so an old pass cannot hide a failure."""
    read_state(rig_file)  # a damaged file is refused before the operator's work, not after it
    most = rig_file.rig.limits.strength(rig_file.rig.stimulator.stimulus)
    test, settings = SelfTest(), manual_settings(rig_file.rig, most)
    try:
        factor = await check_clock(rig_file, operator.say, test, ports)
        board = partial(make_board, rig_file.rig, settings, factor, ports)
        await _Guide(rig_file, operator, board, test).run()
        test.finished = True
    finally:
        if test.checks:
            store(rig_file, test=test)
    return test

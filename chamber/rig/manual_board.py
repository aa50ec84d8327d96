"""A board worked by hand, outside any session."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from chamber.config.rig import Rig
from chamber.errors import Fault
from chamber.hardware.board import LEAD_US, Board, Done, Edge, Effect, Input, TimedStep
from chamber.record.settings import Settings
from chamber.stimulation import Train
from chamber.units import MINUTE, MS, SECOND

AHEAD_US = 100 * MS
REPEAT_AFTER_US = 500 * MS

T = TypeVar("T")


def manual_settings(rig: Rig, most: float) -> Settings:
    """Return settings that allow all that the rig does, up to this current or power."""
    limits = rig.limits
    return Settings(
        limit_us=None,
        current_ua=0,
        max_current_ua=0,
        max_frequency_hz=limits.frequency_hz,
        max_pulse_us=limits.pulse_us,
        max_train_us=limits.train_us,
        # These caps protect an animal, and only a session applies them.
        max_trains_a_minute=MINUTE // REPEAT_AFTER_US,
        max_charge_uc=0,
        channels=rig.channels,
    ).giving(rig.stimulator.stimulus, most, most, math.inf)


def manual_train(rig: Rig, frequency_hz: float, strength: float) -> Train:
    """Return a usual train, made to fit the rig's limits."""
    limits, stimulus, gap_us = rig.limits, rig.stimulator.stimulus, rig.stimulator.phase_gap_us
    frequency_hz, phases = min(frequency_hz, limits.frequency_hz), 1 if gap_us is None else 2
    within_duty_us = int((limits.duty_cycle or 1) * SECOND / frequency_hz / phases)
    pulse_us = min(stimulus.usual_pulse_us, limits.pulse_us, within_duty_us)
    train = Train(frequency_hz, 0, pulse_us, min(500 * MS, limits.train_us))
    return replace(train, biphasic=phases == 2, gap_us=gap_us or 0, **stimulus.keyed(strength))


class ManualBoard:
    def __init__(self, board: Board, firmware: str) -> None:
        self.firmware = firmware
        self.edges: list[Edge] = []
        self.inputs: list[Input] = []
        self.now_us = -LEAD_US
        self._board = board
        self._ids = count(1)
        self._done: dict[int, Done] = {}
        self._news = asyncio.Event()

    async def listen(self) -> None:
        """Read the board's reports, which also keeps its heartbeat going."""
        while True:
            report = await self._board.next()
            self.now_us = report.time_us
            if isinstance(report, Edge):
                self.edges.append(report)
            elif isinstance(report, Done):
                self._done[report.id] = report
            elif isinstance(report, Input):
                if report.event == "fault":
                    raise Fault(f"a fault ended the test: {report.detail}")
                self.inputs.append(report)
            self._news.set()
            await asyncio.sleep(0)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._news.clear()
            await self._news.wait()

    async def wait(self, span_us: int) -> None:
        end_us = self.now_us + span_us
        await self._until(lambda: self.now_us >= end_us)

    async def do(self, effect: Effect) -> Done:
        """Carry out the effect, and wait until any train, or any pulse and its rest, is over."""
        step = TimedStep(next(self._ids), max(self.now_us, 0) + AHEAD_US, effect)
        self._board.send(step)
        await self._until(lambda: step.id in self._done)
        done = self._done.pop(step.id)
        if done.refused:
            raise Fault("a train was refused")
        train_us = effect.train.occupies_us if effect.train else 0
        await self.wait(max((train_us, *(pulse.on_us + pulse.rest_us for pulse in effect.pulses))))
        return done

    async def repeat(self, effect: Effect, until: Awaitable[T]) -> T:
        waiting = asyncio.ensure_future(until)
        try:
            while not waiting.done():
                await self.do(effect)
                await self.wait(REPEAT_AFTER_US)
            return waiting.result()
        finally:
            waiting.cancel()


@asynccontextmanager
async def opened(board: Board) -> AsyncIterator[ManualBoard]:
    firmware = await board.connect()
    try:
        await board.start()
        yield ManualBoard(board, firmware)
    finally:
        safe = await board.close()
    if not safe:
        raise Fault("the board did not confirm that the box is safe")


async def run_manually(board: Board, work: Callable[[ManualBoard], Coroutine[Any, Any, T]]) -> T:
    """Open the board and do the work. Leave the box safe, however the work ends."""
    async with opened(board) as manual:
        working, listening = asyncio.create_task(work(manual)), asyncio.create_task(manual.listen())
        try:
            await asyncio.wait((working, listening), return_when=asyncio.FIRST_COMPLETED)
            if listening.done():
                listening.result()
            return working.result()
        finally:
            working.cancel()
            listening.cancel()
            await asyncio.gather(working, listening, return_exceptions=True)

"""The model board in virtual time, with a rat in the box."""

import asyncio
import time

from chamber.hardware.board import LEAD_US, Clock, Command, Mailbox, Report
from chamber.hardware.changes import changes
from chamber.hardware.model import Model
from chamber.sim.rat import Rat
from chamber.stimulation import Train
from chamber.units import NEVER, SECOND

PACE_S = 0.05
HOST_DELAY_US = 7_000
"""From an event on an emulated Uno to the earliest effect of a command that answers it."""
_LAST_US = NEVER - 1


class VirtualBoard(Mailbox):
    def __init__(self, rat: Rat, debounce_us: int) -> None:
        super().__init__()
        self.model = Model(debounce_us, self._show)
        self._rat = rat
        self._on = self._flash = 0

    def _show(self, time_us: int, on: int, flash: int, train: Train | None, blip: int) -> None:
        """Levers come first, so that a rat still sees the cue under which a lever went in."""
        rat = self._rat
        if on != self._on or flash != self._flash:
            names = rat.channels.outputs
            for output, state in changes(self._on, self._flash, on, flash):
                rat.see(time_us, names[output], state)
            self._on, self._flash = on, flash
        if train:
            rat.feel_train(time_us, train)

    async def connect(self) -> str:
        return "model"

    async def start(self) -> None:
        pass

    def send(self, command: Command) -> None:
        self.model.send(command, self.model.now_us + HOST_DELAY_US)

    def advance(self, until_us: int) -> Report:
        """Return the next report, or a Clock if there is none up to that time."""
        model, rat, reports = self.model, self._rat, self.model.reports
        while not reports:
            if self.posted and 0 <= model.now_us < model.due_us:
                return self.collect(model.now_us)
            if model.due_us <= (due_us := rat.due_us) and model.due_us <= until_us:
                model.tick()
            elif due_us <= until_us:
                input, on = rat.move()
                model.pin(due_us, input, on)
            else:
                model.now_us = until_us
                return Clock(until_us)
        return reports.popleft()

    async def next(self) -> Report:
        if reports := self.model.reports:
            return reports.popleft()
        report = self.advance(_LAST_US)
        if type(report) is Clock:
            raise RuntimeError("the task waits for something that can never happen")
        return report

    async def close(self) -> bool:
        return True


class PacedBoard(VirtualBoard):
    """For a rehearsal: virtual time that follows the computer's, or a multiple of it."""

    def __init__(self, rat: Rat, debounce_us: int, speed: float) -> None:
        super().__init__(rat, debounce_us)
        self._us_a_second = speed * SECOND
        self._zero_s = 0.0
        self._until_us = -LEAD_US

    async def start(self) -> None:
        self._zero_s = time.perf_counter() + LEAD_US / self._us_a_second

    async def next(self) -> Report:
        report = self.advance(self._until_us)
        if type(report) is Clock:
            await asyncio.sleep(PACE_S)
            self._until_us = round((time.perf_counter() - self._zero_s) * self._us_a_second)
        return report

"""Asking a Stimjim, comparing its answers, and following its trains."""

import asyncio
from collections import deque
from typing import NamedTuple

from chamber.config.stimulators.stimjim import Stimjim
from chamber.hardware.ports import Port
from chamber.hardware.stimulators import stimjim_wire as wire
from chamber.hardware.stimulators.stimjim_wire import Program

TICK_S = 0.1
POLL_S = 1.0
ANSWER_S = 2.0


class Trouble(Exception):
    """Its argument, after `stimulator_`, is the cause of the fault."""


class TrainOutcome(NamedTuple):
    heard_s: float
    program: Program
    end: wire.Summary | wire.Stopped | wire.Started
    """A start, if another trigger came before the summary did."""


class Device:
    """The conversation with one Stimjim, from the opening of its port to the closing."""

    def __init__(self, section: Stimjim, port: Port) -> None:
        self.port = port
        self.armed: Program | None = None
        """The train that may be triggered now."""
        self.running = False
        self.outcomes: deque[TrainOutcome] = deque()
        self.listened_s = 0.0
        """The time spent listening, which leaves out the host's own stalls."""
        self._section = section
        self._parser = wire.Parser(stages=1 + bool(section.biphasic) + bool(section.gap_us))
        self._replies: deque[wire.Reply] = deque()
        self._stored: tuple[Program, wire.Echo] | None = None
        self._answered_s = 0.0
        port.write(b"\n")  # ends any line that another program left unfinished

    async def listen(self) -> None:
        clock = asyncio.get_running_loop().time
        began_s = clock()
        try:
            data = await self.port.read(TICK_S)
        except OSError as error:
            raise Trouble("unplugged") from error
        self.listened_s += min(clock() - began_s, 2 * TICK_S)
        for message in self._parser.feed(data):
            if self._stored:
                self._follow(message, *self._stored)
            if not isinstance(message, wire.Started | wire.Summary | wire.Booted):
                self._replies.append(message)

    def _follow(self, message: wire.Message, program: Program, echo: wire.Echo) -> None:
        if isinstance(message, wire.Booted):
            raise Trouble("rebooted")
        if isinstance(message, wire.Started) and message != (self._section.trigger, echo.slot):
            raise Trouble("stray_train")
        if isinstance(message, wire.Summary | wire.Stopped | wire.Started):
            if self.running or isinstance(message, wire.Summary):
                self.outcomes.append(TrainOutcome(self.listened_s, program, message))
            self.running = isinstance(message, wire.Started)
            self._answered_s = self.listened_s

    def tell(self, request: wire.Request) -> None:
        self.port.write(f"{request.line}\n".encode())

    async def ask(self, *requests: wire.Request, within_s: float = ANSWER_S) -> None:
        self._replies.clear()
        for request in requests:
            self.tell(request)
        give_up_s, awaited = self.listened_s + within_s, [r.reply for r in requests]
        while awaited:
            if not self._replies:
                if self.listened_s > give_up_s:
                    raise Trouble("silent")
                await self.listen()
            elif (reply := self._replies.popleft()) in awaited:
                awaited.remove(reply)
            elif isinstance(reply, wire.Echo | wire.Armed) and type(reply) is type(awaited[0]):
                raise Trouble("echo")
        self._answered_s = self.listened_s

    async def _insist(self, *requests: wire.Request) -> None:
        """For what is sent while a train may start or end, and so print over the answer. The
        command is still obeyed, so the second answer is whole."""
        try:
            await self.ask(*requests, within_s=ANSWER_S / 2)
        except Trouble as trouble:
            if trouble.args != ("silent",):
                raise
            await self.ask(*requests)

    async def arm(self, program: Program) -> None:
        self.armed = None
        slot = 1 - self._stored[1].slot if self._stored else 0
        request = wire.define(slot, self._section.channel, program)
        await self.ask(request)
        assert isinstance(request.reply, wire.Echo)
        self._stored = program, request.reply
        await self.ask(wire.arm(self._section.trigger, slot))
        self.armed = program

    async def disarm(self) -> None:
        self.armed = None
        await self._insist(wire.disarm(self._section.trigger))

    async def poll(self) -> None:
        """Check that it still answers. Call this only when nothing can trigger it. Reading the
        train back also reveals an unannounced reboot."""
        if self.listened_s - self._answered_s >= POLL_S:
            idle = wire.ground(self._section.channel)
            armed, self.armed = self.armed, None
            await self.ask(wire.read_back(self._stored[1]) if self._stored else idle)
            self.armed = armed

    async def make_safe(self) -> None:
        """Disarm both inputs and ground both outputs, since an earlier host may have used
        either."""
        self.armed = self._stored = None
        acts = wire.disarm, wire.stop, wire.ground
        await self._insist(*(act(n) for act in acts for n in (0, 1)))

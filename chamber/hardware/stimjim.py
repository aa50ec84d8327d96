"""A Stimjim: programmed over its own port, and triggered by the board's pulse line.

A trigger starts whichever train is armed. So a command with a train reaches the board only while
the Stimjim is armed with that train, and the Stimjim is re-armed only while nothing can trigger it.
"""

import asyncio
import contextlib
from collections import deque
from typing import NamedTuple, get_args

from chamber.errors import Fault
from chamber.events import Row, details
from chamber.hardware import stimjim_wire as wire
from chamber.hardware.board import (
    CANCEL,
    CUT,
    HALT,
    LEAD_US,
    Board,
    Command,
    Done,
    Effect,
    Ended,
    FaultCause,
    Input,
    Reflex,
    Report,
    Step,
)
from chamber.hardware.ports import Port, SerialPorts
from chamber.hardware.stimjim_wire import Program
from chamber.hardware.stimulators import Triggered
from chamber.protocol.stimulators import Stimjim
from chamber.stimulation import Train
from chamber.units import MS, SECOND

TICK_S = 0.1
POLL_S = 1.0
ANSWER_S = 2.0
AHEAD_US = 2 * SECOND
"""A train that is on the board blocks every other, so one due later than this waits here."""
CLOCK_SLACK = 0.01
HIGH_SHARE, HIGH_MARGIN_UA = 1.2, 10


class _Trouble(Exception):
    """Its argument, after `stimulator_`, is the cause of the fault."""


class _Outcome(NamedTuple):
    heard_s: float
    program: Program
    end: wire.Summary | wire.Stopped | wire.Started
    """A start, if another trigger came before the summary did."""


class _Fired(NamedTuple):
    heard_s: float
    time_us: int
    train: Train


class _Device:
    """The conversation with one Stimjim, from the opening of its port to the closing."""

    def __init__(self, section: Stimjim, port: Port) -> None:
        self.port = port
        self.armed: Program | None = None
        self.running = False
        self.outcomes: deque[_Outcome] = deque()
        self.listened_s = 0.0
        """Leaves out the host's own stalls, which are no fault of the Stimjim's."""
        self._section = section
        self._parser = wire.Parser()
        self._replies: deque[wire.Reply] = deque()
        self._stored: tuple[Program, wire.Echo] | None = None
        self._answered_s = 0.0

    async def listen(self) -> None:
        clock = asyncio.get_running_loop().time
        began_s = clock()
        try:
            data = await self.port.read(TICK_S)
        except OSError as error:
            raise _Trouble("unplugged") from error
        self.listened_s += min(clock() - began_s, 2 * TICK_S)
        for message in self._parser.feed(data):
            if self._stored:
                self._follow(message, *self._stored)
            if not isinstance(message, wire.Started | wire.Summary | wire.Booted):
                self._replies.append(message)

    def _follow(self, message: wire.Message, program: Program, echo: wire.Echo) -> None:
        if isinstance(message, wire.Booted):
            raise _Trouble("rebooted")
        if isinstance(message, wire.Started) and message != (self._section.trigger, echo.slot):
            raise _Trouble("stray_train")
        if isinstance(message, wire.Summary | wire.Stopped | wire.Started):
            if self.running or isinstance(message, wire.Summary):
                self.outcomes.append(_Outcome(self.listened_s, program, message))
            self.running = isinstance(message, wire.Started)

    def tell(self, request: wire.Request) -> None:
        self.port.write(f"{request.line}\n".encode())

    async def ask(self, *requests: wire.Request) -> None:
        self._replies.clear()
        for request in requests:
            self.tell(request)
        give_up_s, awaited = self.listened_s + ANSWER_S, deque(r.reply for r in requests)
        while awaited:
            if not self._replies:
                if self.listened_s > give_up_s:
                    raise _Trouble("silent")
                await self.listen()
            elif type(reply := self._replies.popleft()) is type(awaited[0]):
                if reply != awaited.popleft():
                    raise _Trouble("echo")
        self._answered_s = self.listened_s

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
        await self.ask(wire.disarm(self._section.trigger))

    async def poll(self) -> None:
        """Reading the train back also reveals a reboot whose announcement was lost."""
        if self.listened_s - self._answered_s >= POLL_S:
            idle = wire.ground(self._section.channel)
            await self.ask(wire.read_back(self._stored[1]) if self._stored else idle)

    async def make_safe(self) -> None:
        """Both inputs and outputs, since an earlier host may have left either one live."""
        self.armed = self._stored = None
        await self.ask(*(act(n) for act in (wire.disarm, wire.stop, wire.ground) for n in (0, 1)))


def _trains(command: Command) -> set[Train]:
    if isinstance(command, Step):
        effects = [command.effect]
    else:
        effects = [command.opening, *(condition.effect for condition in command.conditions)]
    return {effect.train for effect in effects if effect.train}


class StimjimBoard:
    """Any board, with a Stimjim on its pulse line."""

    def __init__(self, board: Board, section: Stimjim) -> None:
        self._board, self._section = board, section
        self._device: _Device | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._held: list[Command] = []
        self._sent: dict[int, Command] = {}
        """Those that the board may yet carry out."""
        self._fired: deque[_Fired] = deque()
        """Trains that the board has triggered, and the Stimjim has yet to account for."""
        self._now_us = -LEAD_US
        self._lows = 0
        self._alarmed = self._board_lost = False
        self._unsure = False
        """The board was lost, so it may have triggered a train that it never reported."""
        self._changed = asyncio.Event()

    async def connect(self) -> str:
        # First, because opening a board's port resets it, and its pins then float.
        try:
            await self._open()
            return await self._board.connect()
        except BaseException as error:
            await self._hang_up(confirm=False)
            if not isinstance(error, _Trouble):
                raise
            cause = error.__cause__ or "it does not answer as a Stimjim does"
            raise Fault(f"no Stimjim on {self._section.port}: {cause}") from error

    async def _open(self) -> None:
        try:
            port = await SerialPorts(None, None, wire.BAUD).open(self._section.port)
        except OSError as error:
            raise _Trouble("unplugged") from error
        self._device = _Device(self._section, port)
        await self._device.make_safe()

    async def _hang_up(self, confirm: bool = True) -> bool:
        if not (device := self._device):
            return False
        safe = False
        if confirm:
            with contextlib.suppress(_Trouble):
                await device.make_safe()
                safe = True
        self._device = None
        await device.port.close()
        return safe

    async def start(self) -> None:
        await self._board.start()
        self._keeper = asyncio.create_task(self._keep())

    def post(self, event: str, detail: str) -> None:
        self._board.post(event, detail)

    def send(self, command: Command) -> None:
        if self._board_lost:
            return
        if isinstance(command, Step) and not command.effect.train:
            self._pass(command)
        else:
            self._held.append(command)
            self._release()
            self._wake()

    def _pass(self, command: Command) -> None:
        self._sent[command.id] = command
        self._board.send(command)

    def _wake(self) -> None:
        self._changed.set()
        if self._device:
            self._device.port.wake()

    def _due_us(self, command: Command) -> int:
        return self._now_us if isinstance(command, Reflex) and command.follows else command[1]

    def _next_up(self) -> Command | None:
        """Whichever is due first, of the steps and the first reflex, unless that has no train."""
        reflexes = [command for command in self._held if isinstance(command, Reflex)][:1]
        if reflexes and not _trains(reflexes[0]):
            return reflexes[0]
        steps = [command for command in self._held if isinstance(command, Step)]
        return min([*steps, *reflexes], key=self._due_us, default=None)

    def _program(self, command: Command) -> Program | None:
        """None if no one program can give all its trains."""
        programs = set()
        try:
            for train in _trains(command):
                self._section.check(train)
                programs.add(Program.of(train))
        except ValueError:
            return None
        return programs.pop() if len(programs) == 1 else None

    def _release(self) -> None:
        armed = self._device.armed if self._device and not (self._alarmed or self._unsure) else None
        while command := self._next_up():
            soon = self._due_us(command) - self._now_us <= AHEAD_US
            if _trains(command) and not (soon and armed and self._program(command) == armed):
                return
            self._held.remove(command)
            self._pass(command)

    async def next(self) -> Report:
        if self._keeper and self._keeper.done():
            self._keeper.result()
        report = await self._board.next()
        self._now_us = max(self._now_us, report.time_us)
        if isinstance(report, Done | Ended):
            self._carried_out(report)
            self._wake()
        elif isinstance(report, Input):
            self._hear(Row(*report))
            self._wake()
        self._release()
        return report

    def _carried_out(self, report: Done | Ended) -> None:
        command = self._sent.pop(report.id)
        if isinstance(command, Step):
            effect = command.effect
        elif isinstance(report, Ended):
            effect = command.conditions[report.condition].effect
        else:
            effect = command.opening
            self._sent[report.id] = command._replace(opening=Effect())
        if effect.train and not report.refused:
            heard_s = self._device.listened_s if self._device else 0
            self._fired.append(_Fired(heard_s, report.time_us, effect.train))
        if effect.flags & CUT and self._fired and self._device:
            self._device.tell(wire.stop(self._section.trigger))
        self._drop(effect.flags)

    def _drop(self, flags: int) -> None:
        if flags & (HALT | CANCEL):
            kept = () if flags & HALT else Step
            self._held = [c for c in self._held if isinstance(c, kept)]
            self._sent = {n: c for n, c in self._sent.items() if isinstance(c, kept)}

    def _hear(self, row: Row) -> None:
        if row.event == "fault" and row.values.get("cause") in get_args(FaultCause):
            self._board_lost = self._unsure = True
            self._drop(HALT)
        elif row.event == "recovered":
            self._board_lost = False
        elif row.event == "operator" and row.values.get("action") == "resume":
            self._alarmed = False

    @property
    def _may_trigger(self) -> bool:
        return any(map(_trains, self._sent.values()))

    async def _keep(self) -> None:
        while True:
            try:
                if not self._device:
                    await self._open()
                while self._device:
                    await self._tend(self._device)
            except _Trouble as trouble:
                self._alarmed, self._lows = True, 0
                self.post("fault", details(cause=f"stimulator_{trouble.args[0]}"))
                await self._hang_up()
            while self._alarmed or self._may_trigger or self._fired:
                while self._fired:
                    self._log(self._fired.popleft().train.current_ua)
                self._changed.clear()
                if self._alarmed or self._may_trigger:
                    await self._changed.wait()

    async def _tend(self, device: _Device) -> None:
        self._account(device)
        busy = device.running or device.outcomes or self._fired
        if self._unsure and device.armed:
            # A board that we cannot hear may still be carrying out its commands.
            await device.disarm()
            return
        if self._unsure and not (busy or self._board_lost):
            self._unsure = False
        command = None if self._unsure else self._next_up()
        program = command and self._program(command)
        if command and not program:
            raise _Trouble("cannot_give")
        if program and program != device.armed and not (busy or self._may_trigger):
            await device.arm(program)
            self._release()
            return
        await device.listen()
        if not (device.running or self._fired):
            await device.poll()

    def _account(self, device: _Device) -> None:
        """Pairs the board's triggers with the Stimjim's trains. Either may be heard of first."""
        fired, outcomes = self._fired, device.outcomes
        while outcomes and (fired or self._unsure):
            _, program, end = outcomes[0]
            if isinstance(end, wire.Started) and not self._unsure:
                if len(fired) < 2:
                    break
                self._excuse_restart(program)
            outcomes.popleft()
            if fired:
                fired.popleft()
            if isinstance(end, wire.Summary):
                self._judge(program, end)
            else:
                self._log(program.current_ua)
        asked_for = fired or self._may_trigger or self._unsure
        unpaired = outcomes and device.listened_s - outcomes[0].heard_s > 2 * ANSWER_S
        if unpaired or ((device.running or outcomes) and not asked_for):
            raise _Trouble("stray_train")
        if fired:
            lasts_s = Program.of(fired[0].train).lasts_us / SECOND
            if device.listened_s - fired[0].heard_s > lasts_s * (1 + CLOCK_SLACK) + ANSWER_S:
                raise _Trouble("no_summary")

    def _excuse_restart(self, program: Program) -> None:
        """A trigger between a train's last pulse and its summary costs nothing but the summary."""
        gap_us = self._fired[1].time_us - self._fired[0].time_us
        if gap_us < self._fired[0].train.occupies_us:
            raise _Trouble("restarted")
        if gap_us > program.lasts_us * (1 + CLOCK_SLACK) + 20 * MS:
            raise _Trouble("no_summary")

    def _log(
        self, set_ua: float, measured_ua: int | None = None, pulses: int | None = None
    ) -> None:
        self.post("readback", details(set_ua=set_ua, measured_ua=measured_ua, pulses=pulses))

    def _judge(self, program: Program, summary: wire.Summary) -> None:
        measured_ua = -summary.readings_ua[self._section.channel]
        self._log(program.current_ua, measured_ua, summary.pulses)
        low = measured_ua < self._section.low_share * program.current_ua
        self._lows = self._lows + 1 if low else 0
        if summary.pulses != program.pulses:
            raise _Trouble("pulse_count")
        if abs(measured_ua) > HIGH_SHARE * program.current_ua + HIGH_MARGIN_UA:
            raise _Trouble("high_current")
        if self._lows >= self._section.low_trains:
            raise _Trouble("low_current")

    async def close(self) -> bool:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        try:
            board_safe = await self._board.close()
        finally:
            if self._keeper and not self._device:
                with contextlib.suppress(_Trouble):
                    await self._open()
            stimjim_safe = await self._hang_up()
        return board_safe and stimjim_safe


class StimjimStimulator(Triggered):
    def __init__(self, section: Stimjim) -> None:
        self._section = section

    def attach(self, board: Board) -> Board:
        return StimjimBoard(board, self._section)

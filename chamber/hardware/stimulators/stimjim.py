"""A Stimjim: programmed over its own port, and triggered by the board's pulse line.

A trigger starts whichever train is armed. So a command with a train reaches the board only while
the Stimjim is armed with that train, and the Stimjim is re-armed only while nothing can trigger it.
Nor is it asked anything at other times: its interrupts print, and so would spoil the answer.
"""

import asyncio
import contextlib

from chamber.config.stimulators.stimjim import Stimjim
from chamber.errors import Fault
from chamber.events import Row, details, has_halted
from chamber.hardware.board import (
    CANCEL,
    CUT,
    HALT,
    LEAD_US,
    NO_EFFECT,
    Board,
    Command,
    Done,
    Drop,
    Entered,
    Input,
    Left,
    Node,
    Pending,
    Report,
    RewardsLeft,
    TimedStep,
)
from chamber.hardware.ports import SerialPorts, why_closed
from chamber.hardware.stimulators import stimjim_wire as wire
from chamber.hardware.stimulators.stimjim_audit import Fired, TrainAudit
from chamber.hardware.stimulators.stimjim_device import Device, Trouble
from chamber.hardware.stimulators.stimjim_wire import Program
from chamber.stimulation import Train
from chamber.units import SECOND

AHEAD_US = 2 * SECOND
"""A train that is on the board blocks every other, so one due later than this waits here."""


Work = TimedStep | Node


def _trains(command: Work) -> set[Train]:
    effects = [command.effect] if isinstance(command, TimedStep) else command.effects
    return {effect.train for effect in effects if effect.train}


class StimjimBoard:
    """Any board, with a Stimjim on its pulse line."""

    def __init__(self, board: Board, section: Stimjim) -> None:
        self._board, self._section = board, section
        self._device: Device | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._held: list[Work] = []
        self._sent = Pending()
        """The commands that the board may still carry out."""
        self._now_us = -LEAD_US
        self._audit = TrainAudit(section, board.post)
        self._port_closed: asyncio.Task[None] | None = None
        self._alarmed = self._board_lost = self._was_cut = False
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
            if not isinstance(error, Trouble):
                raise
            cause = "it does not answer as a Stimjim does"
            if isinstance(error.__cause__, OSError):
                cause = f"the port {why_closed(error.__cause__)}"
            raise Fault(f"no Stimjim on {self._section.port}: {cause}") from error

    async def _open(self) -> None:
        if self._port_closed:
            await asyncio.shield(self._port_closed)
        try:
            port = await SerialPorts(None, None, wire.BAUD).open(self._section.port)
        except OSError as error:
            raise Trouble("unplugged") from error
        self._device = Device(self._section, port)
        await self._device.make_safe()

    async def _hang_up(self, confirm: bool = True) -> bool:
        if not (device := self._device):
            return False
        safe = False
        if confirm:
            with contextlib.suppress(Trouble):
                await device.make_safe()
                safe = True
        self._device = None
        self._port_closed = asyncio.create_task(device.port.close())
        await asyncio.shield(self._port_closed)
        return safe

    async def start(self) -> None:
        await self._board.start()
        self._keeper = asyncio.create_task(self._keep())

    def post(self, event: str, detail: str) -> None:
        self._board.post(event, detail)

    def send(self, command: Command) -> None:
        if self._board_lost:
            return
        if isinstance(command, Drop | RewardsLeft):
            # These wait for nothing, so no later node can overtake them.
            dropped = command.ids if isinstance(command, Drop) else ()
            self._held = [c for c in self._held if isinstance(c, TimedStep) or c.id not in dropped]
            self._pass(command)
            self._wake()
        elif isinstance(command, TimedStep) and not (command.effect.train or self._ties(command)):
            self._pass(command)
        else:
            self._held.append(command)
            self._release()
            self._wake()

    def _ties(self, step: TimedStep) -> bool:
        """Steps of one instant are taken in the order of their arrival. But no halt may wait."""
        held_us = (command.at_us for command in self._held if isinstance(command, TimedStep))
        return not step.effect.flags and step.at_us in held_us

    def _pass(self, command: Command) -> None:
        self._sent.add(command)
        self._board.send(command)

    def _wake(self) -> None:
        self._changed.set()
        if self._device:
            self._device.port.wake()

    def _due_us(self, command: Work) -> int:
        if isinstance(command, TimedStep):
            return command.at_us
        return self._now_us if command.follows else command.start_us

    def _next_up(self) -> Work | None:
        """Return a node with no train if one may go, or else whichever command is due first.
        Watches keep their order, but the nodes of a graph need none."""
        held = [command for command in self._held if isinstance(command, Node)]
        nodes = [node for node in held if not node.number or node is held[0]]
        if plain := next((node for node in nodes if not _trains(node)), None):
            return plain
        steps = [command for command in self._held if isinstance(command, TimedStep)]
        candidates: list[Work] = [*steps, *nodes]
        return min(candidates, key=self._due_us, default=None)

    def _program(self, command: Work) -> Program | None:
        """Return the program for the command, or None if no one program gives all its trains."""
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
        if isinstance(report, Done | Entered | Left):
            self._carried_out(report)
            self._wake()
        elif isinstance(report, Input):
            self._hear(Row(*report))
            self._wake()
        self._release()
        return report

    def _carried_out(self, report: Done | Entered | Left) -> None:
        effect, nodes = self._sent.take(report), self._sent.nodes
        if isinstance(report, Entered) and report.id in nodes and nodes[report.id].number:
            nodes[report.id] = nodes[report.id]._replace(opening=NO_EFFECT)
        if effect.train and not report.refused:
            heard_s = self._device.listened_s if self._device else 0
            self._audit.fired.append(Fired(heard_s, report.time_us, effect.train))
        if effect.flags & CUT and self._audit.fired and self._device:
            self._device.tell(wire.stop(self._section.trigger))
            self._was_cut = True
        self._drop(effect.flags)

    def _drop(self, flags: int) -> None:
        if flags & (HALT | CANCEL):
            kept = () if flags & HALT else TimedStep
            self._held = [c for c in self._held if isinstance(c, kept)]
            self._sent.clear(flags)

    def _hear(self, row: Row) -> None:
        if has_halted(row):
            self._board_lost = self._unsure = True
            self._drop(HALT)
        elif row.event == "recovered":
            self._board_lost = False
        elif row.event == "operator" and row.values.get("action") == "resume":
            self._alarmed = False

    @property
    def _may_trigger(self) -> bool:
        return any(map(_trains, self._sent.steps.values())) or any(
            map(_trains, self._sent.nodes.values())
        )

    async def _keep(self) -> None:
        while True:
            try:
                if not self._device:
                    await self._open()
                while self._device:
                    await self._tend(self._device)
            except Trouble as trouble:
                self._alarmed = True
                self.post("fault", details(cause=f"stimulator_{trouble.args[0]}"))
                await self._hang_up()
            self._audit.write_off()
            while self._alarmed or self._may_trigger:
                self._changed.clear()
                await self._changed.wait()
                self._audit.write_off()

    async def _tend(self, device: Device) -> None:
        self._audit.account(device, self._may_trigger, self._unsure)
        busy = device.running or device.outcomes or self._audit.fired
        if self._unsure and device.armed:
            # A board that we cannot hear may still be carrying out its commands.
            await device.disarm()
            return
        if self._unsure and not (busy or self._board_lost):
            self._unsure = False
        command = None if self._unsure else self._next_up()
        program = command and self._program(command)
        if command and not program:
            raise Trouble("cannot_give")
        if program and program != device.armed and not (busy or self._may_trigger):
            await device.arm(program)
            self._release()
            return
        await device.listen()
        may_start = self._may_trigger or (self._unsure and device.armed)
        if not (may_start or device.running or self._audit.fired):
            await device.poll()
            self._release()

    async def _hear_out(self) -> None:
        """Wait for the last train to end. The log says that it did, and making safe would cut
        it. A train that was cut is not waited for: the answer to its stop may have been spoiled."""
        device, fired = self._device, self._audit.fired
        with contextlib.suppress(Trouble):
            while device and not self._was_cut and len(device.outcomes) < len(fired):
                if device.listened_s > fired[-1].overdue_s:
                    return
                await device.listen()

    async def close(self) -> bool:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        try:
            board_safe = await self._board.close()
            await self._hear_out()
        finally:
            if self._keeper and not self._device:
                with contextlib.suppress(Trouble):
                    await self._open()
            stimjim_safe = await self._hang_up()
        return board_safe and stimjim_safe

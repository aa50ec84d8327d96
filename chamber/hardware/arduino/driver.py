"""The driver for a board that runs chamber's firmware."""

import asyncio
import contextlib
from collections import deque
from typing import NamedTuple

from chamber.errors import Fault
from chamber.events import details, has_halted
from chamber.hardware.arduino import wire
from chamber.hardware.arduino.connection import Connection, KnownBoard, PortCache, find
from chamber.hardware.arduino.link import Lost, Settled
from chamber.hardware.arduino.setup import Setup
from chamber.hardware.arduino.stored import Stored
from chamber.hardware.board import (
    CANCEL,
    CUT,
    HALT,
    LEAD_US,
    Clock,
    Command,
    Done,
    Drop,
    Edge,
    Effect,
    Input,
    Mailbox,
    Node,
    Report,
    RewardsLeft,
    TimedStep,
)
from chamber.hardware.outputs import Outputs
from chamber.hardware.ports import Ports
from chamber.units import MINUTE, SECOND

HORIZON_US = 10 * MINUTE
"""Commands for later than this wait here, since the board's clock wraps."""
SEARCH_EVERY_S = 0.5
LONGEST_LOOK_S = 5.0
"""A longer gap between searches for a lost board means that the computer was asleep."""
MOST_DRIFT = 0.02
_CLOSING_ID = -1


class _Stamped(NamedTuple):
    """A report on a step or a node, which is translated when it is handed over."""

    time_us: int
    raw: wire.RawReport


class Arduino(Mailbox):
    def __init__(self, setup: Setup, ports: Ports, port_cache: PortCache | None = None) -> None:
        super().__init__()
        self._setup = setup
        self._ports = ports
        self._port_cache = port_cache or PortCache()
        self._known: KnownBoard | None = None
        self._connection: Connection | None = None
        self._search: asyncio.Task[Connection] | None = None
        self._reports: deque[Report | _Stamped] = deque()
        self._stored = Stored(setup.packer)
        self._distant: list[TimedStep | Node] = []
        self._inputs_on = 0
        """In the board's own bits."""
        self._now_us = -LEAD_US
        self._looked_s = self._waited_s = 0.0
        self._zero_s = 0.0
        """When time 0 was, on the host's clock."""
        self._train_end_us = 0
        self._outputs = Outputs()
        """Kept only to know when the last pulse ends."""
        self._configured_at: int | None = None
        """While the board's clock is being set: the number of the command that does it."""
        self._recovered_at: int | None = None
        self._started = self._faulty = False
        self._trouble = (0, 0)
        self._trouble_us = 0

    async def connect(self) -> str:
        self._connection = await self._find()
        return self._connection.info.build

    async def _find(self) -> Connection:
        rig = self._setup.rig
        connection = await find(self._ports, rig.name, rig.chip, self._port_cache, self._known)
        self._known = KnownBoard(connection.name)
        return connection

    async def start(self) -> None:
        self._started = True
        self._configure(-LEAD_US)
        while self._configured_at is not None and self._connection:
            await self._exchange(self._connection)

    def _configure(self, clock_us: int) -> None:
        assert self._connection
        self._connection.link.send(wire.CONFIG, self._setup.config(clock_us).pack())
        self._configured_at = self._connection.link.sent
        self._now_us, self._zero_s = clock_us, self._ports.now_s() - clock_us / SECOND
        self._stored = Stored(self._setup.packer)
        self._trouble = (0, 0)

    def post(self, event: str, detail: str) -> None:
        super().post(event, detail)
        if connection := self._connection:
            connection.link.ask_the_time()
            connection.port.wake()

    def send(self, command: Command) -> None:
        # A limit on rewards is never void: the board keeps it through a halt.
        if not self._connection or (self._faulty and not isinstance(command, RewardsLeft)):
            return
        if isinstance(command, TimedStep | Node) and self._is_distant(command):
            self._distant.append(command)
            return
        if isinstance(command, Drop):
            ids = command.ids
            self._distant = [c for c in self._distant if type(c) is TimedStep or c.id not in ids]
        self._connection.link.send(*self._stored.pack(command))
        self._connection.flush()

    def _is_distant(self, command: TimedStep | Node) -> bool:
        if isinstance(command, TimedStep):
            return command.at_us - self._now_us > HORIZON_US
        if any(isinstance(c, Node) and c.lane == command.lane for c in self._distant):
            return True
        return not command.follows and command.start_us - self._now_us > HORIZON_US

    async def next(self) -> Report:
        while not self._reports:
            if self._connection:
                await self._exchange(self._connection)
            else:
                await self._look_again()
        report = self._reports.popleft()
        if isinstance(report, _Stamped):
            return self._hand_over(*report)
        if isinstance(report, Input) and (report.event == "recovered" or has_halted(report)):
            self._faulty = report.event == "fault"
            if self._faulty:
                self._outputs.cut()
                self._stored.count(HALT)
                self._distant.clear()
        elif isinstance(report, Clock) and self._distant:
            waiting, self._distant = self._distant, []
            for command in waiting:
                self.send(command)
        return report

    def _hand_over(self, time_us: int, raw: wire.RawReport) -> Report:
        while raw.kind == wire.PROGRESS:  # the step that it belongs to comes next
            self._stored.note_progress(raw)
            following = self._reports.popleft()
            assert isinstance(following, _Stamped)
            time_us, raw = following
        report, effect = self._stored.take(time_us, raw)
        if effect.flags & (HALT | CANCEL):
            self._distant = [
                c for c in self._distant if isinstance(c, TimedStep) and not effect.flags & HALT
            ]
        while self._outputs.due_us <= time_us:
            self._outputs.tick()
        if effect.flags & CUT and isinstance(report, Done):
            self._outputs.cut(time_us)
        if effect.train and not report.refused:
            self._train_end_us = time_us + effect.train.occupies_us
        if effect.pulses:
            self._outputs.apply(time_us, effect, train_began=False)
        return report

    async def _exchange(self, connection: Connection) -> None:
        try:
            for settled in await connection.exchange():
                self._take(connection, settled)
        except Lost as lost:
            self._connection, self._looked_s, self._waited_s = None, self._ports.now_s(), 0
            self._configured_at = self._recovered_at = None
            self._input("fault", cause=lost.args[0])
            await connection.hang_up()

    def _input(self, event: str, **values: object) -> None:
        self._reports.append(Input(self._now_us, event, "", details(**values)))

    def _take(self, connection: Connection, settled: Settled) -> None:
        link, before_us = connection.link, self._now_us
        if self._recovered_at is not None:
            self._require_recent()
        if self._configured_at is not None:
            if settled.acknowledged < self._configured_at:
                return
            self._configured_at = None
            self._reconcile(settled.reports)
        for raw in settled.reports:
            self._translate(connection, raw)
        self._advance(settled.clock_us)
        # Reports that were held up say nothing of the time now, so only drift is allowed for.
        drifted_s = self._zero_s + MOST_DRIFT * (self._now_us - before_us) / SECOND
        self._zero_s = min(drifted_s, self._ports.now_s() - self._now_us / SECOND)
        self._reports.append(Clock(self._now_us))
        if self._recovered_at is not None and settled.acknowledged >= self._recovered_at:
            self._recovered_at = None
            self._input("recovered", port=connection.name)
        trouble = link.retries, link.damaged
        if trouble != self._trouble and self._now_us >= self._trouble_us:
            self._input(
                "link", retries=trouble[0] - self._trouble[0], damaged=trouble[1] - self._trouble[1]
            )
            self._trouble, self._trouble_us = trouble, self._now_us + SECOND
        while self.posted and self._now_us >= 0:
            self._reports.append(self.collect(self._now_us))

    def _reconcile(self, first_reports: list[wire.RawReport]) -> None:
        """A board starts with every input off, and at once reports any that is on."""
        reported = {raw.edge[0] for raw in first_reports if raw.kind == wire.EDGE}
        for bit in self._setup.layout.input_of:
            if bit not in reported:
                self._edge(bit, on=False)

    def _edge(self, bit: int, on: bool) -> None:
        if on != bool(self._inputs_on & bit):
            self._inputs_on ^= bit
            self._reports.append(Edge(self._now_us, self._setup.layout.input_of[bit], on))

    def _advance(self, stamp: int) -> None:
        """A frame's clock is read before its reports are, so it may be behind the last of them."""
        self._now_us = max(self._now_us, wire.nearest(stamp, self._now_us, wire.WRAP))

    def _translate(self, connection: Connection, raw: wire.RawReport) -> None:
        if raw.kind == wire.REJECTED:
            raise Lost("rejected")
        if raw.kind != wire.PROGRESS:
            self._advance(raw.value)
        if raw.kind == wire.EDGE:
            self._edge(*raw.edge)
        elif raw.kind == wire.OVERLOADED:
            raise Lost("overflow")
        elif raw.kind == wire.ABANDONED:
            self._require_recent()
            self._input("fault", cause="host_silent")
            # The answer to this step shows when we have caught up with the board.
            connection.link.send(wire.STEP, self._stored.void_step())
            self._recovered_at = connection.link.sent
        else:
            self._reports.append(_Stamped(self._now_us, raw))
            if raw.kind == wire.LEFT and raw.and_entered:
                entered = wire.RawReport(wire.ENTERED, raw.lane, 0, raw.value)
                self._reports.append(_Stamped(self._now_us, entered))

    def _require_recent(self) -> None:
        """Check that the board was heard recently. A halted board no longer reports our silence, or
        that its clock has wrapped."""
        if self._estimate_us() - self._now_us > HORIZON_US:
            raise Lost("host_silent")

    def _estimate_us(self) -> int:
        return max(self._now_us, round((self._ports.now_s() - self._zero_s) * SECOND))

    async def _look_again(self) -> None:
        """Without a board, the host's clock carries the timeline forward."""
        self._search = self._search or asyncio.create_task(self._find_after_a_pause())
        await self._ports.sleep(0.05)
        self._now_us, now_s = self._estimate_us(), self._ports.now_s()
        self._waited_s += min(now_s - self._looked_s, LONGEST_LOOK_S)
        self._looked_s = now_s
        if self._search.done():
            search, self._search = self._search, None
            with contextlib.suppress(Fault):
                self._connection = search.result()
                self._configure(self._now_us)
                self._recovered_at = self._configured_at
                return
        self._reports.append(Clock(self._now_us))
        if self.posted and self._now_us >= 0:
            self._reports.append(self.collect(self._now_us))
        elif self._waited_s * SECOND >= self._setup.rig.reconnect_us:
            self._input("fault", cause="gave_up")

    async def _find_after_a_pause(self) -> Connection:
        await self._ports.sleep(SEARCH_EVERY_S)
        return await self._find()

    async def close(self) -> bool:
        if self._search:
            self._search.cancel()
            with contextlib.suppress(Fault, asyncio.CancelledError):
                await (await self._search).port.close()
        confirmed = False
        if self._connection:
            confirmed = not self._started or await self._confirm_safe()
        if connection := self._connection:
            self._connection = None
            await connection.port.close()
        return confirmed

    async def _confirm_safe(self) -> bool:
        """Halt the board, and wait until it confirms that it has halted and every pulse is over."""
        self.posted.clear()
        give_up_s = self._ports.now_s() + 3 + self._setup.rig.limits.train_us / SECOND
        halts, self._faulty, began_us = self._stored.halts, False, self._now_us
        self.send(TimedStep(_CLOSING_ID, self._now_us, Effect(flags=HALT)))
        end_us = began_us
        while self._connection and self._ports.now_s() < give_up_s + (end_us - began_us) / SECOND:
            report = await self.next()
            end_us = max(began_us, self._train_end_us, *self._outputs.pulse_ends_us.values())
            if self._connection and self._stored.halts != halts and report.time_us >= end_us:
                return True
        return False

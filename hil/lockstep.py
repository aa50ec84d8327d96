"""The real driver on an emulated board, with the emulator's time in place of the host's."""

import asyncio
import errno
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from chamber.errors import InputError
from chamber.hardware.board import Board
from chamber.protocol.plan import trains_of
from chamber.record.header import Header
from chamber.rig.apparatus import make_board
from chamber.sim.rat import Rat
from chamber.study.prepare import Inputs
from chamber.units import SECOND
from hil.box import EmulatedBox
from hil.senses import USUAL_TRAIN
from hil.trace import Trace
from hil.wiring import rig_of

USB_LATENCY_US = 4_100
"""The longest that an Uno's USB bridge holds bytes back."""

Filter = Callable[[bytes], bytes]


class Cable:
    """Both the driver's Ports and its Port."""

    def __init__(self, box: EmulatedBox) -> None:
        self.box = box
        self.plugged = True
        self.name = "emulator"
        self.openings = 0
        self.towards_board: Filter = bytes
        self.towards_host: Filter = bytes
        self._open = False
        self._arrived = b""
        self._freezes: list[tuple[float, int | None]] = []

    def now_s(self) -> float:
        return self.box.now_us / SECOND

    def deliver(self, data: bytes) -> None:
        if self._open:
            self._arrived += data

    def stall(self, seconds: float, kept: int | None = None) -> None:
        """Time passes for the board, and not for the host's program. Its system keeps only so
        many of the bytes that come meanwhile."""
        self.deliver(self.towards_host(self.box.run(self.box.now_us + seconds * SECOND)[:kept]))

    def freeze(self, seconds: float, kept: int | None = None) -> None:
        """A stall at the host's next use of the port, which a plan of the box may ask for."""
        self._freezes.append((seconds, kept))

    def _thaw(self) -> None:
        while self._freezes:
            self.stall(*self._freezes.pop(0))

    def unplug(self) -> None:
        self.plugged = self._open = False

    async def sleep(self, seconds: float) -> None:
        """Bytes that are sent as it ends still take the bridge's time to arrive."""
        last_s = min(seconds, USB_LATENCY_US / SECOND)
        self.stall(seconds - last_s)
        arrived = self._arrived
        self.stall(last_s)
        if self._arrived != arrived:
            self.stall(USB_LATENCY_US / SECOND)
        self._thaw()
        await asyncio.sleep(0)

    def candidates(self) -> list[str]:
        return [self.name]

    async def open(self, name: str) -> "Cable":
        if not self.plugged or name != self.name:
            raise OSError(errno.ENOENT, "unplugged")
        self._open, self._arrived = True, b""
        self.openings += 1
        self.box.starts_afresh = self.box.zero_us is None
        self.box.chip.reset()
        self.stall(0.01)
        return self

    def write(self, data: bytes) -> None:
        self._thaw()
        self.transmit(self.towards_board(data))

    def transmit(self, data: bytes) -> None:
        if self._open and data:
            self.box.receive(data)

    async def read(self, timeout_s: float) -> bytes:
        box = self.box
        until_us = box.now_us + timeout_s * SECOND
        while self._open and not self._arrived and box.now_us < until_us - 1e-3:
            box.begin(until_us, USB_LATENCY_US)
            if sent := box.finish():
                self.deliver(self.towards_host(sent))
            self._thaw()
        if not self._open and not self._arrived:
            raise OSError(errno.EIO, "unplugged")
        arrived, self._arrived = self._arrived, b""
        return arrived

    def wake(self) -> None:
        pass

    async def close(self) -> None:
        self._open = False


@contextmanager
def traced(box: EmulatedBox, path: Path | None) -> Iterator[None]:
    """The trace's time is the session's."""
    if not path:
        yield
        return
    trace = Trace(path, box.levels)

    def session_time(time_us: float) -> float:
        return -1 if box.zero_us is None else time_us - box.zero_us

    box.listeners.append(lambda time_us, *change: trace.change(session_time(time_us), *change))
    try:
        yield
    finally:
        trace.close(session_time(box.now_us))


@contextmanager
def emulated_board(
    inputs: Inputs, header: Header, rat: Rat, trace: Path | None, board: str | None = None
) -> Iterator[Board]:
    rig, train = rig_of(inputs, board), [*trains_of(*header.plans), USUAL_TRAIN][0]
    assert header.settings
    if rig.board == "firmata" or rig.stimulator.own_port is not None:
        raise InputError(f"{rig.name}: Firmata and the Stimjim cannot be run in lock-step")
    box = EmulatedBox(rig, rat, header.seed, train, channels=header.settings.channels)
    with closing(box), traced(box, trace):
        yield make_board(rig, header.settings, 1, Cable(box))

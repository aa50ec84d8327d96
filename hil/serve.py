"""Emulated boards on pseudo-terminals, in real time."""

import contextlib
import glob
import os
import select
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import yaml

from chamber.errors import InputError
from chamber.files import write_whole
from chamber.units import SECOND
from hil.box import EmulatedBox

STEP_S = 0.005
_MARK = "# Written by `python -m hil serve`: an emulated box, with no animal in it.\n"


class Socket:
    """A board's end of a pty, with a link by which hosts find the other end."""

    def __init__(self, box: EmulatedBox, link: Path) -> None:
        self.box, self.link = box, link
        self.master: int | None = None
        self._in_use = False
        self._hangups = select.poll()
        self.plug_in()

    def plug_in(self) -> None:
        self.master, slave = os.openpty()
        tty.setraw(slave)
        self.link.unlink(missing_ok=True)
        self.link.symlink_to(os.ttyname(slave))
        os.close(slave)
        os.set_blocking(self.master, False)
        self._hangups = select.poll()
        self._hangups.register(self.master, select.POLLIN)

    def unplug(self) -> None:
        if self.master is not None:
            self.link.unlink(missing_ok=True)
            os.close(self.master)
        self.master, self._in_use = None, False

    def listen(self) -> None:
        """A pty has no DTR, so the board is reset when its other end is seen to be opened."""
        if self.master is None:
            return
        state = sum(flags for _, flags in self._hangups.poll(0))
        was_in_use, self._in_use = self._in_use, not state & select.POLLHUP
        if self._in_use and not was_in_use:
            self.box.chip.reset()
        if state & select.POLLIN:
            with contextlib.suppress(OSError):
                self.box.receive(os.read(self.master, 4096))

    def speak(self, data: bytes) -> None:
        """What nobody reads is lost, as it is from a real bridge."""
        if data and self._in_use and self.master is not None:
            with contextlib.suppress(OSError):
                os.write(self.master, data)


@contextlib.contextmanager
def on_a_port(box: EmulatedBox, link: Path) -> Iterator[Socket]:
    """Afterwards, unplug the box and close it."""
    with contextlib.closing(box):
        socket = Socket(box, link)
        try:
            yield socket
        finally:
            socket.unplug()


class Pacer:
    """Keeps the boards in step with the wall clock, and records their worst lag."""

    def __init__(self, sockets: Sequence[Socket], step_s: float = STEP_S) -> None:
        self.sockets, self._step_s = sockets, step_s
        self.worst_lag_s = 0.0
        self._began_s = time.monotonic()

    def step(self) -> None:
        began_s = time.monotonic()
        until_us = (began_s - self._began_s) * SECOND
        behind = list(self.sockets)
        self.worst_lag_s = max(
            self.worst_lag_s, *((until_us - s.box.now_us) / SECOND for s in behind)
        )
        while behind := [s for s in behind if s.box.now_us < until_us - 1]:
            for socket in behind:
                socket.box.begin(until_us)
            for socket in behind:
                socket.speak(socket.box.finish())
        for socket in self.sockets:
            socket.listen()
        time.sleep(max(0, began_s + self._step_s - time.monotonic()))

    def run(self, stopped: Callable[[], object]) -> None:
        while not stopped():
            self.step()


def write_rig(box: EmulatedBox, link: Path) -> Path:
    path = link.with_suffix(".yaml")
    if path.exists() and not path.read_text("utf-8", "replace").startswith(_MARK):
        raise InputError(f"{path}: this is not an emulated rig, and will not be overwritten")
    fields = box.written_rig.model_dump(by_alias=True, exclude_unset=True)
    fields |= {"port": str(link), "search": str(Path(glob.escape(str(link.parent))) / "*.port")}
    write_whole(path, _MARK + yaml.safe_dump(fields, sort_keys=False, allow_unicode=True))
    return path

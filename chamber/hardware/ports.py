"""Serial ports, read and written on threads of their own so that no box can hold up another."""

import asyncio
import contextlib
import errno
import fnmatch
import glob
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import NamedTuple, Protocol

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

# Arduino (two), and the WCH and FTDI bridges of its clones.
ARDUINO_VENDORS = (0x2341, 0x2A03, 0x1A86, 0x0403)
WINDOWS = os.name == "nt"
_DEVICE_PREFIX = "\\\\.\\"
_WINDOWS_ERROR = re.compile(r"""Error\(\d+, (['"])(?P<words>.*)\1, None, (?P<code>\d+)\)$""")
"""On Windows, pyserial keeps the system's error only as text. Its words depend on the language."""
_WINDOWS_CODES = {2: errno.ENOENT, 3: errno.ENOENT, 5: errno.EBUSY, 32: errno.EBUSY}
"""File not found, path not found, access denied, and sharing violation."""


class Port(Protocol):
    def write(self, data: bytes) -> None: ...

    async def read(self, timeout_s: float) -> bytes:
        """Return the bytes that have come, if any. Raise OSError if the port has gone."""

    def wake(self) -> None:
        """End the wait of `read`. Safe from any thread."""

    async def close(self) -> None: ...


class Ports(Protocol):
    """The driver's ports and clock, which an emulator can replace to run it in emulated time."""

    def now_s(self) -> float: ...

    async def sleep(self, seconds: float) -> None: ...

    def candidates(self) -> list[str]: ...

    async def open(self, name: str) -> Port:
        """Open a port. Raise OSError if it is missing or in use."""


@contextlib.contextmanager
def _only_os_errors() -> Iterator[None]:
    """When a device vanishes in mid-call, pyserial also lets out termios.error (from setting up
    a port), ValueError (from setting its speed) and TypeError (from listing the ports)."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(*error.args) from error


def _code_and_words(error: OSError) -> tuple[int | None, str]:
    if found := _WINDOWS_ERROR.search(str(error)):
        return _WINDOWS_CODES.get(int(found["code"])), found["words"].rstrip(".")
    code = error.errno if isinstance(error.errno, int) else None
    return code, os.strerror(code) if code else str(error)


def in_use(error: OSError) -> bool:
    return _code_and_words(error)[0] in (errno.EAGAIN, errno.EBUSY)


def why_closed(error: OSError) -> str:
    """Say why a port could not be opened, in words that go after its name."""
    code, words = _code_and_words(error)
    if in_use(error):
        return "is in use by another session or program"
    if code == errno.EACCES:
        return "may not be opened by this user (on Linux, join the group dialout)"
    return "does not exist" if code == errno.ENOENT else f"cannot be opened ({words})"


class SerialPort:
    def __init__(self, device: serial.Serial) -> None:
        self._device = device
        self._loop = asyncio.get_running_loop()
        self._arrived = asyncio.Event()
        self._chunks: deque[bytes] = deque()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        self._error: OSError | None = None
        self._closing = False
        self._threads = [
            threading.Thread(target=self._guard, args=(work,), daemon=True)
            for work in (self._read, self._write)
        ]
        for thread in self._threads:
            thread.start()

    def _guard(self, work: Callable[[], None]) -> None:
        try:
            with _only_os_errors():
                work()
        except OSError as error:
            self._error = error
            self.wake()

    def _read(self) -> None:
        while not self._closing:
            if first := self._device.read(1):
                self._chunks.append(first + self._device.read(self._device.in_waiting))
                self.wake()

    def _write(self) -> None:
        while data := self._outgoing.get():
            self._device.write(data)

    def write(self, data: bytes) -> None:
        self._outgoing.put(data)

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(self._arrived.set)

    async def read(self, timeout_s: float) -> bytes:
        if not self._chunks and not self._error:
            timer = self._loop.call_later(timeout_s, self._arrived.set)
            await self._arrived.wait()
            timer.cancel()
        self._arrived.clear()
        if self._error and not self._chunks:
            raise self._error
        return b"".join(self._chunks.popleft() for _ in range(len(self._chunks)))

    def _shut(self) -> None:
        self._closing = True
        self._outgoing.put(b"")
        self._threads[1].join(0.3)
        for cancel in (self._device.cancel_read, self._device.cancel_write):
            with contextlib.suppress(OSError), _only_os_errors():
                cancel()
        for thread in self._threads:
            thread.join(1)
        with contextlib.suppress(OSError), _only_os_errors():
            self._device.close()

    async def close(self) -> None:
        await asyncio.to_thread(self._shut)


def host_time_s() -> float:
    """Return a time that never jumps and, where the system allows, counts during sleep."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return float(time.clock_gettime(time.CLOCK_BOOTTIME))
    return time.perf_counter()


def device_of(name: str) -> str:
    """Return one name for all names of a port. On Windows, resolving a name would open it."""
    try:
        return name.upper().removeprefix(_DEVICE_PREFIX) if WINDOWS else os.path.realpath(name)
    except OSError:  # the link vanished while it was being read
        return name


def _listed() -> list[ListPortInfo]:
    """List the system's ports. Retry if that fails because a device is being unplugged."""
    for _ in range(3):
        with contextlib.suppress(OSError), _only_os_errors():
            return list(list_ports.comports())
    return []


def arduino_ports() -> list[str]:
    return sorted(port.device for port in _listed() if port.vid in ARDUINO_VENDORS)


class UsbDevice(NamedTuple):
    maker_and_serial: tuple[int, int, str]
    """Vendor, product and serial number. Many clones have no serial number, or all the same."""
    location: str
    """Its socket. This outlasts a renumbering of the ports."""


def usb_devices() -> dict[str, UsbDevice]:
    """What the system knows of each USB port without opening it, by `device_of`."""
    return {
        device_of(port.device): UsbDevice(
            (port.vid, port.pid or 0, port.serial_number or ""), port.location or ""
        )
        for port in _listed()
        if port.vid
    }


def matching_ports(pattern: str) -> list[str]:
    """On Windows a port is not a file, so the pattern is tried on the system's list."""
    if not WINDOWS:
        return sorted(glob.glob(pattern))  # noqa: PTH207
    if glob.escape(wanted := device_of(pattern)) == wanted:
        return [pattern]  # some drivers do not list their ports
    names = (port.device for port in _listed())
    return sorted(name for name in names if fnmatch.fnmatchcase(device_of(name), wanted))


class SerialPorts:
    def __init__(self, first: str | None, search: str | None, baud: int) -> None:
        self._first, self._search, self._baud = first, search, baud

    def now_s(self) -> float:
        return host_time_s()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def candidates(self) -> list[str]:
        others = matching_ports(self._search) if self._search else arduino_ports()
        if not self._first:
            return others
        first = device_of(self._first)
        return [self._first, *(name for name in others if device_of(name) != first)]

    async def open(self, name: str) -> SerialPort:
        with _only_os_errors():
            device = await asyncio.to_thread(serial.Serial, name, self._baud, exclusive=True)
        return SerialPort(device)

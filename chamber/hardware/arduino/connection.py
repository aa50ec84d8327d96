"""Finding a board by its identity, and talking to it."""

from importlib.resources import files

from chamber.config.pins import CHIPS, Chip
from chamber.errors import Fault
from chamber.hardware.arduino import wire
from chamber.hardware.arduino.link import BEAT_S, Link, Lost, Settled
from chamber.hardware.ports import Port, Ports, device_of, in_use, usb_devices, why_closed
from chamber.units import SECOND

IMAGES = files("chamber.hardware.arduino.images")

BOOT_S = 2.0
"""Opening the port resets an Arduino, and any byte that reaches its bootloader keeps it there."""
SILENCE_S = 1.5
PATIENCE_S = BOOT_S + SILENCE_S + 1
"""Longer than any search keeps a port that is not its own."""


def packaged_build() -> str:
    return (IMAGES / "build.txt").read_text().split()[0]


def _nonce(ports: Ports) -> int:
    """Return a number that differs from the last. It comes from the clock, so that an emulation can
    be repeated."""
    return 1 + round(ports.now_s() * SECOND) % (wire.WRAP - 1)


class Connection:
    def __init__(self, ports: Ports, name: str, port: Port) -> None:
        self.name = name
        self.port = port
        self.link = Link(_nonce(ports), ports.now_s() + BOOT_S)
        self._ports = ports
        self._silence_s = 0.0
        self._lost: Lost | None = None

    @property
    def info(self) -> wire.Info:
        assert self.link.info
        return self.link.info

    def flush(self) -> None:
        if data := self.link.outgoing(self._ports.now_s()):
            self.port.write(data)

    async def exchange(self) -> list[Settled]:
        """Write what is due, and wait briefly for an answer. May raise Lost."""
        if self._lost:
            raise self._lost
        self.flush()
        began_s = self._ports.now_s()
        wait_s = min(max(self.link.due_s - began_s, 0.001), BEAT_S)
        settled: list[Settled] = []
        try:
            self.link.incoming(await self.port.read(wait_s), settled)
        except OSError:
            self._lost = Lost("unplugged")
        except Lost as lost:
            self._lost = lost
        # Only time spent listening counts: a host that was frozen has yet to read what came.
        listened_s = min(self._ports.now_s() - began_s, wait_s + 0.05)
        self._silence_s = 0.0 if self.link.heard else self._silence_s + listened_s
        self.link.heard = False
        if self._silence_s > SILENCE_S + (0 if self.link.info else BOOT_S):
            self._lost = self._lost or Lost("silent")
        return settled

    async def hang_up(self) -> None:
        """Tell the board to make the box safe now, without waiting for a missed heartbeat."""
        self.port.write(wire.hello(_nonce(self._ports)))
        await self.port.close()


class Busy(Fault):
    """Something else has the port."""


async def greet(ports: Ports, name: str) -> Connection:
    """Start a conversation. On failure, raise a Fault whose message goes after the port's name."""
    try:
        connection = Connection(ports, name, await ports.open(name))
    except OSError as error:
        raise (Busy if in_use(error) else Fault)(why_closed(error)) from None
    try:
        while not connection.link.info:
            await connection.exchange()
    except BaseException as error:
        await connection.port.close()
        if isinstance(error, Lost):
            raise Fault(
                "does not answer as chamber's firmware: unplug it and plug it in again, "
                "and if that does not help, run `chamber rig flash`"
            ) from None
        raise
    return connection


def objection(info: wire.Info, name: str, chip: Chip) -> str | None:
    if info.name != name:
        return f"is the board of {info.name or 'a box with no name yet'}"
    if info.chip != chip.number:
        found = next((c.name for c in CHIPS.values() if c.number == info.chip), "unknown board")
        return f"has this name, but is a {found} where the rig file says {chip.name}"
    if info.build != packaged_build():
        return f"has firmware {info.build}, not {packaged_build()}: `chamber rig flash` updates it"
    return None


class PortCache:
    """Which board last answered on each port, for the threads of a room to share.

    Boxes that each searched alone would keep one another from the ports that they need.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def note(self, port: str, name: str) -> None:
        self._names[device_of(port)] = name

    def port_of(self, name: str, among: list[str]) -> str | None:
        return next((p for p in among if self._names.get(device_of(p)) == name), None)


class KnownBoard:
    """Where a board that was on this port can be after it is lost. Opening any other port would
    reset somebody else's Arduino."""

    def __init__(self, port: str) -> None:
        devices = usb_devices()
        self._own = devices.get(device_of(port))
        self._others = set(devices.values()) - {self._own}
        """Those that were there beside it, and have not been unplugged since."""

    def places(self, ports: list[str]) -> tuple[list[str], list[str]]:
        """Of these ports: those in its own socket, and the others that it could have moved to."""
        devices, own = usb_devices(), self._own
        self._others &= set(devices.values())
        same, moved = [], []
        for port in ports:
            device = devices.get(device_of(port))
            is_alike = not own or (device and device.maker_and_serial == own.maker_and_serial)
            if own and device == own:
                same.append(port)
            elif is_alike and device not in self._others:
                moved.append(port)
        return same, moved


async def _greet_when_free(ports: Ports, name: str) -> Connection:
    give_up_s = ports.now_s() + PATIENCE_S
    while ports.now_s() < give_up_s:
        try:
            return await greet(ports, name)
        except Busy:
            await ports.sleep(0.1)
    return await greet(ports, name)


async def find(
    ports: Ports,
    name: str,
    chip: Chip,
    port_cache: PortCache | None = None,
    known: KnownBoard | None = None,
) -> Connection:
    """Find the board that has this name, on any port where it can be."""
    port_cache, tried = port_cache or PortCache(), []
    first, others = known.places(ports.candidates()) if known else ([], ports.candidates())
    while untried := first or others:
        likely = port_cache.port_of(name, untried)
        untried.remove(candidate := likely or untried[0])
        try:
            connection = await (_greet_when_free if likely else greet)(ports, candidate)
        except Fault as fault:
            tried.append(f"{candidate} {fault}")
            continue
        port_cache.note(candidate, connection.info.name)
        if not (wrong := objection(connection.info, name, chip)):
            return connection
        await connection.port.close()
        tried.append(f"{candidate} {wrong}")
        if connection.info.name == name:
            break  # it is found, but not fit to run
    raise Fault(f"{name}: no board found: " + ("; ".join(tried) or "no Arduino is plugged in"))

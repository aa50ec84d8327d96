"""Seeded faults for a board on the lock-step cable. Times are seconds of the session."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Literal, get_args

from chamber.hardware.arduino.wire import WRAP
from chamber.units import MS, SECOND
from hil.lockstep import Cable

Damage = Literal["flipped", "dropped", "repeated", "split", "delayed"]
Way = Literal["board", "host"]
DAMAGES: tuple[Damage, ...] = get_args(Damage)
WAYS: tuple[Way, ...] = get_args(Way)

Action = Callable[[], None]


class FaultyLine:
    """One way along the cable. Like a real serial line, it never changes the order of bytes."""

    def __init__(self, cable: Cable, deliver: Callable[[bytes], None], random: Random) -> None:
        self.chances: dict[Damage, float] = {}
        """The chance of each kind of damage to a packet."""
        self.longest_delay_us = 200 * MS
        self.damaged = 0
        self._cable, self._deliver, self._random = cable, deliver, random
        self._held = 0
        self._free_us = 0.0

    def _happens(self, damage: Damage) -> bool:
        happens = damage in self.chances and self._random.random() < self.chances[damage]
        self.damaged += happens
        return happens

    def _span(self, data: bytes) -> tuple[int, int]:
        start = self._random.randrange(len(data))
        return self._random.choice(((start, start + 1), (start, len(data)), (0, len(data))))

    def __call__(self, data: bytes) -> bytes:
        """Return the bytes that arrive with no delay."""
        if not data:
            return data
        random = self._random
        if self._happens("flipped"):
            at = random.randrange(len(data))
            data = data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]
        if self._happens("repeated"):
            start, end = self._span(data)
            data = data[:end] + data[start:]
        if self._happens("dropped"):
            start, end = self._span(data)
            data = data[:start] + data[end:]
        if self._happens("delayed"):
            self._hold(data, random.uniform(0, self.longest_delay_us))
        elif self._happens("split"):
            at = random.randint(0, len(data))
            self._hold(data[:at], 0)
            self._hold(data[at:], random.uniform(MS, 20 * MS))
        elif self._held:
            self._hold(data, 0)
        else:
            return data
        return b""

    def _hold(self, data: bytes, for_us: float) -> None:
        box, opening = self._cable.box, self._cable.openings

        def arrive() -> None:
            self._held -= 1
            if self._cable.openings == opening:
                self._deliver(data)

        self._held += 1
        self._free_us = max(self._free_us, box.now_us + for_us)
        box.at(self._free_us, arrive)


class Faults:
    """`at` and `in_a_pulse` plan a fault, and the other methods strike at once."""

    def __init__(self, cable: Cable, seed: int = 0) -> None:
        self.cable, self.box = cable, cable.box
        self.lines: dict[Way, FaultyLine] = {
            "board": FaultyLine(cable, cable.transmit, Random(f"{seed}/board")),
            "host": FaultyLine(cable, cable.deliver, Random(f"{seed}/host")),
        }
        cable.towards_board, cable.towards_host = self.lines["board"], self.lines["host"]
        self.struck: list[tuple[float, str]] = []
        """On the box's clock."""
        self._planned: list[tuple[float, Action]] = []
        self._armed: list[Action] = []
        self._pulls = 0
        self.box.on_clock_set.append(self._begin)
        self.box.listeners.append(self._see)

    def at(self, time_s: float, action: Action) -> None:
        self._planned.append((time_s, action))

    def in_a_pulse(self, after_s: float, action: Action) -> None:
        """Plan a fault 30 us into the first pulse after that time."""
        self.at(after_s, partial(self._arm, action))

    def _begin(self, time_us: float) -> None:
        assert self.box.zero_us is not None
        for time_s, action in self._planned:
            self.box.at(self.box.zero_us + time_s * SECOND, action)
        self._planned.clear()

    def _stop_on_pulses(self, stops: bool) -> None:
        rig = self.box.rig
        self.box.chip.stop_on(rig.chip.codes[rig.wiring["pulse"].pin], stops)

    def _arm(self, action: Action) -> None:
        self._armed.append(action)
        self._stop_on_pulses(True)

    def _see(self, time_us: float, signal: str, level: bool) -> None:
        if self._armed and signal == "pulse" and level:
            self.box.at(time_us + 30, self._armed.pop(0))
            self._stop_on_pulses(bool(self._armed))

    def _strike(self, name: str, for_s: float = 0, undo: Action = lambda: None) -> None:
        self.struck.append((self.box.now_us, name))
        self.box.at(self.box.now_us + for_s * SECOND, undo)

    def noise(self, way: Way, damage: Damage, chance: float, for_s: float) -> None:
        chances = self.lines[way].chances
        chances[damage] = chance
        self._strike("noise", for_s, lambda: chances.update({damage: 0}))

    def pull(self, for_s: float, powered: bool) -> None:
        """It comes back on another port. With no power the pins are let go, as in a reset."""

        def plug_in() -> None:
            self._pulls -= 1
            self.cable.plugged = not self._pulls
            self.cable.name = f"emulator{len(self.struck)}"

        self._pulls += 1
        self.cable.unplug()
        if not powered:
            self.box.chip.reset()
        self._strike("pull", for_s, plug_in)

    def reset(self) -> None:
        self.box.chip.reset()
        self._strike("reset")

    def hang(self) -> None:
        self.box.chip.hang()
        self._strike("hang")

    def freeze(self, for_s: float, kept: int | None = None) -> None:
        """A stopped program's system keeps some of what comes, and a sleeping one's keeps none."""
        self.cable.freeze(for_s, kept)
        self._strike("freeze past the wrap" if for_s * SECOND > WRAP else "freeze")

"""The rig file: one box, its board and its wiring."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from chamber.errors import suggest
from chamber.events import OUTPUTS
from chamber.protocol import document
from chamber.protocol.fields import AnyCase, Name, Section, Span, problems, validate
from chamber.protocol.limits import Ceiling, Limits
from chamber.protocol.pins import CHIPS, Chip
from chamber.units import MINUTE, MS

LEVER_INPUTS = ("lever_left", "lever_right")
CHANNELS = (*LEVER_INPUTS, *OUTPUTS, "pulse", "shunt")
NAME_BYTES = 16
DEBOUNCE_US = 5 * MS


def _fits_the_board(name: str) -> str:
    if len(name.encode()) > NAME_BYTES:
        raise ValueError(
            f"{name} is longer than the {NAME_BYTES} characters that a board can store"
        )
    return name


def _short(debounce_us: int) -> int:
    if debounce_us > 100 * MS:
        raise ValueError("more than 100 ms would hide real presses")
    return debounce_us


BoxName = Annotated[Name, AfterValidator(_fits_the_board)]
PinName = Annotated[str, BeforeValidator(lambda pin: re.sub(r"^D?0*(?=\d)", "", str(pin).upper()))]


class Pin(Section):
    """`house: 6` is short for `house: {pin: 6}`."""

    shorthand = "pin"
    pin: PinName = Field(description="As printed on the board, such as 7 or A0.")
    active: Annotated[Literal["high", "low"] | None, AnyCase] = Field(
        None,
        description="The level that means pressed or on: by default low for a lever, else high.",
    )


class Rig(Section):
    """One box."""

    name: BoxName = Field(description="The box's identity, which is stored on its board.")
    board: Annotated[Literal["uno", "mega"], AnyCase] = Field(description="The kind of board.")
    port: str | None = Field(None, description="The serial port to try first, such as COM3.")
    search: str | None = Field(
        None, description="A pattern for other ports to try. By default, every Arduino's."
    )
    emulated: bool = Field(False, description="Written by `python -m hil serve`: no animal.")
    debounce_us: Annotated[Span, AfterValidator(_short)] = Field(
        DEBOUNCE_US, description="How long a lever is ignored after each edge."
    )
    pins: dict[str, Pin] | None = Field(
        None, description="Every channel that is wired. By default, the reference wiring."
    )
    limits: Limits = Field(default_factory=Limits)
    reconnect_us: Span = Field(
        5 * MINUTE, description="How long a session waits for a board that it has lost."
    )

    @property
    def chip(self) -> Chip:
        return CHIPS[self.board]

    @cached_property
    def wiring(self) -> dict[str, Pin]:
        if self.pins is not None:
            return self.pins
        return {name: Pin(pin=pin) for name, pin in self.chip.reference_wiring.items()}

    def active_low(self, channel: str) -> bool:
        usual = "low" if channel in LEVER_INPUTS else "high"
        return channel in self.wiring and (self.wiring[channel].active or usual) == "low"

    def _objection(self, channel: str, wire: Pin) -> str | None:
        chip, pin = self.chip, wire.pin
        timed = {"pulse": chip.pulse, "shunt": chip.shunt}
        if channel not in CHANNELS:
            return f"this is not a channel: {suggest(channel, CHANNELS)}"
        if pin not in chip.codes:
            return f"the {chip.name} has no pin {pin}"
        if pin in ("0", "1"):
            return f"pin {pin} carries the serial link"
        if pin == "13":
            return "the bootloader drives pin 13 at every reset, so nothing may be wired to it"
        if channel in timed and pin != timed[channel]:
            return f"only pin {timed[channel]} can be timed by the {chip.name}'s hardware for this"
        if channel in timed and wire.active == "low":
            return "this must be active high, so that a board without power is safe"
        if channel not in timed and pin in timed.values():
            return f"pin {pin} belongs to the pulse timer"
        if channel in LEVER_INPUTS and pin not in chip.lever_pins:
            return f"pin {pin} cannot stamp an edge: use one of {', '.join(chip.lever_pins)}"
        return None

    @model_validator(mode="after")
    def _wiring_is_usable(self) -> Self:
        found, users = [], dict[str, str]()
        for channel, wire in self.wiring.items():
            first = users.setdefault(wire.pin, channel)
            shared = f"pin {wire.pin} is taken by {first}" if first != channel else None
            if objection := self._objection(channel, wire) or shared:
                found.append((objection, ("pins", channel)))
        if found:
            raise problems(found)
        return self


@dataclass(frozen=True)
class RigFile:
    rig: Rig
    path: Path

    @property
    def ceiling(self) -> Ceiling:
        return Ceiling(self.rig.limits, str(self.path))


def load_rig(path: Path) -> RigFile:
    return RigFile(validate(Rig, *document.read(path)), path)

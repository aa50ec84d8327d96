"""One line under a rig file's `pins`: a channel's pin, and what is wired to it."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from chamber import units
from chamber.config.channels import Calibration, Channels
from chamber.config.fields import AnyCase, Duration, Section, problem
from chamber.events import LEVER_INPUTS, OUTPUTS
from chamber.units import MS, SECOND, duration

InputKind = Literal["lever", "poke", "beam", "lickometer", "input"]
DoseKind = Literal["pump", "valve", "shocker", "feeder"]
Kind = Literal[InputKind, "light", "tone", DoseKind, "output"]
Direction = Literal["input", "output"]

LINES = ("pulse", "shunt", "dac_select", "sync", "ttl")
"""The board's own lines, which no task switches."""
USUAL_KINDS: dict[str, Kind] = {
    **dict.fromkeys(LEVER_INPUTS, "lever"),
    **dict.fromkeys((*OUTPUTS, *LINES), "output"),
    **dict.fromkeys(("house", "cue_left", "cue_right"), "light"),
    "feeder": "feeder",
}
"""For the names that have a meaning of their own."""
FEEDER_LONGEST_US = 10 * SECOND
MAX_LONGEST_US = 1000 * SECOND
PELLET_GAP_US = 500 * MS


def _on_time(time_us: int) -> int:
    if not MS <= time_us <= MAX_LONGEST_US:
        raise ValueError(f"{duration(time_us)} is not from 1 ms to 1000 s")
    return time_us


def _ml_per_s(text: object) -> float:
    parts = re.split(r"\s*/\s*|\s+(?:in|per)\s+", str(text)[:200].lower())
    if len(parts) != 2:
        raise ValueError("give a volume and a time, such as 0.1 mL in 3.5 s, or 1.7 mL/min")
    volume_ul = units.VOLUME.parse(parts[0])
    time_us = units.DURATION.parse(f"1 {parts[1]}" if parts[1].isalpha() else parts[1])
    if not (volume_ul and time_us):
        raise ValueError("the volume and the time must be more than zero")
    return float(volume_ul * 1000 / time_us)


OnTime = Annotated[Duration, AfterValidator(_on_time)]
Flow = Annotated[
    float,
    PlainValidator(_ml_per_s, json_schema_input_type=str),
    PlainSerializer(lambda ml_per_s: f"{units.number(ml_per_s * 3600)} mL/h"),
]
PinName = Annotated[str, BeforeValidator(lambda pin: re.sub(r"^D?0*(?=\d)", "", str(pin).upper()))]


class Pin(Section):
    """`house: 6` is short for `house: {pin: 6}`."""

    shorthand = "pin"
    pin: PinName = Field(description="As printed on the board, such as 7 or A0.")
    active: Annotated[Literal["high", "low"] | None, AnyCase] = Field(
        None, description="The level that means on: by default low for an input, else high."
    )
    is_: Annotated[Kind | None, AnyCase] = Field(
        None, description="What is wired to it. Without this, the protocol gives its direction:"
    )
    longest_us: OnTime | None = Field(
        None,
        description="An output's longest on-time, up to 1000 s. It can then only be pulsed. "
        "A dose or a shock needs one. A feeder has 10 s by default.",
    )
    flow: Flow | None = Field(None, description="What it gives, such as `0.1 mL in 3.5 s`.")
    pellet_us: OnTime | None = Field(None, description="Or the pulse that gives one pellet.")
    gap_us: OnTime | None = Field(
        None, description="From one pellet's pulse to the next. By default, 500 ms."
    )

    @property
    def is_pulsed(self) -> bool:
        return any((self.longest_us, self.flow, self.pellet_us))

    @property
    def direction(self) -> Direction | None:
        if self.is_ in get_args(InputKind):
            return "input"
        return "output" if self.is_ or self.is_pulsed else None

    @property
    def calibration(self) -> Calibration | None:
        if self.pellet_us:
            return Calibration(None, self.pellet_us, self.gap_us or PELLET_GAP_US)
        return Calibration(self.flow) if self.flow else None

    def named(self, name: str) -> Self:
        """Return it with the defaults that its name and its kind give."""
        kind = self.is_ or USUAL_KINDS.get(name)
        usual_us = FEEDER_LONGEST_US if "feeder" in (kind, name) else None
        return self.model_copy(update={"is_": kind, "longest_us": self.longest_us or usual_us})

    def objection(self, name: str) -> str | None:
        """Why a channel of this name cannot be like this."""
        whole = self.named(name)
        if name in LINES and (self.is_ or self.is_pulsed):
            return f"{name} is one of the board's own lines, and takes only pin and active"
        usual = Pin(pin=self.pin).named(name).direction
        if usual and whole.direction != usual:
            return f"{name} is always an {usual}: give this channel another name"
        if whole.direction == "input" and self.is_pulsed:
            return "only an output can have longest, flow or pellet"
        if not whole.longest_us and (self.is_pulsed or self.is_ in get_args(DoseKind)):
            return "this gives a dose or a shock, so it needs a longest on-time: `longest: 5 s`"
        if whole.longest_us and (self.pellet_us or 0) > whole.longest_us:
            return f"a pellet's pulse is above the longest on-time, {duration(whole.longest_us)}"
        return None

    @model_validator(mode="after")
    def _has_one_calibration(self) -> Self:
        if self.flow and self.pellet_us:
            raise problem("give flow or pellet, not both", "pellet")
        if self.gap_us and not self.pellet_us:
            raise problem("this goes with pellet", "gap")
        return self


def channels_of(wiring: Mapping[str, Pin]) -> Channels:
    """A channel of unknown direction is left out. No session on a board begins with one."""
    named = {name: wire.direction for name, wire in wiring.items() if name not in USUAL_KINDS}
    return Channels(
        tuple(name for name, direction in named.items() if direction == "input"),
        tuple(name for name, direction in named.items() if direction == "output"),
        {name: wire.longest_us for name, wire in wiring.items() if wire.longest_us},
        {name: wire.calibration for name, wire in wiring.items() if wire.calibration},
    )

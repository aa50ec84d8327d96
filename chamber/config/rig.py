"""The rig file: one box, its board and its wiring."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from chamber.config import document
from chamber.config.channels import Channels
from chamber.config.document import Map
from chamber.config.fields import (
    AnyCase,
    Finding,
    Name,
    Section,
    Span,
    Word,
    problem,
    problems,
    validate,
)
from chamber.config.limits import Ceiling, Limits
from chamber.config.pins import CHIPS, UNO, Chip
from chamber.config.stimulators import AnyStimulator
from chamber.config.stimulators.isolators import Gated
from chamber.config.wires import LINES, Pin, channels_of
from chamber.errors import closest, suggest
from chamber.events import LEVER_INPUTS, Origin
from chamber.stimulation import STIMULI, Stimulus
from chamber.units import MINUTE, MS, SECOND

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


def _matchable(mean_us: int) -> int:
    if not 2 * SECOND <= mean_us <= 5 * MINUTE:
        raise ValueError("the mean interval must be from 2 s to 5 min")
    return mean_us


COPIED = (
    "lever_down", "lever_up", "input_on", "input_off", "reward", "omission", "train", "feeder",
    "state", "outcome", "iti_start", "trial_start", "trial_end",
)  # fmt: skip
BoxName = Annotated[Name, AfterValidator(_fits_the_board)]


class Rig(Section):
    """One box."""

    name: BoxName = Field(
        description=f"The box's identity, which is stored on its board: up to {NAME_BYTES} bytes."
    )
    board: Annotated[Literal["uno", "mega", "firmata", "simulated"], AnyCase] = Field(
        description="With our firmware; `firmata`, an Uno that keeps StandardFirmata; "
        "or `simulated`, for a rehearsal."
    )
    rat: str | None = Field(None, description="On a simulated board: what `--rat` takes.")
    speed: float = Field(1, ge=1, le=1000, description="On a simulated board: times real time.")
    port: str | None = Field(None, description="The serial port to try first, such as COM3.")
    search: str | None = Field(
        None, description="A pattern for other ports to try. By default, every Arduino's."
    )
    emulated: bool = Field(False, description="Written by `python -m hil serve`: no animal.")
    debounce_us: Annotated[Span, AfterValidator(_short)] = Field(
        DEBOUNCE_US, description="How long an input is ignored after each edge."
    )
    pins: dict[Word, Pin] | None = Field(
        None,
        description="Every channel that is wired, by any name. By default, the reference wiring.",
    )
    stimulator: AnyStimulator = Field(default_factory=Gated, description="By default, `gated`.")
    sync_us: Annotated[Span, AfterValidator(_matchable)] = Field(
        5 * SECOND, description="The mean interval between pulses on the sync pin, if there is one."
    )
    ttl: list[Word] = Field(
        [],
        description="What gives a 5 ms pulse on the ttl pin: the name of an input or of a pulsed "
        f"output, or the events `{'`, `'.join(COPIED)}`.",
    )
    limits: Limits = Field(default_factory=Limits, validate_default=True)
    reconnect_us: Span = Field(
        5 * MINUTE, description="How long a session waits for a board that it has lost."
    )

    @field_validator("limits")
    @classmethod
    def _on_its_stimulus(cls, limits: Limits, info: ValidationInfo) -> Limits:
        if not (stimulator := info.data.get("stimulator")):
            return limits
        own = stimulator.stimulus
        for other in STIMULI.values():
            takes_either = info.data.get("board") == "simulated" and other.kind == "optical"
            is_given = other.key in limits.model_fields_set and limits.strength(other)
            if other != own and is_given and not takes_either:
                raise problem(f"this rig's stimulator is {own.kind}: give {own.name}", other.name)
        if info.data.get("board") == "simulated" and own.kind == "electrical":
            return limits  # it may give either kind, and the subject decides
        if limits.on(own).pulse_us < limits.pulse_us:
            raise problem("an electrical pulse cannot go above 5 ms", "pulse")
        return limits.on(own)

    @property
    def chip(self) -> Chip:
        return CHIPS.get(self.board, UNO)

    @property
    def origin(self) -> Origin:
        return "simulated" if self.board == "simulated" else "emulated" if self.emulated else "real"

    @property
    def stimulus(self) -> Stimulus | None:
        """None if it is simulated and names no stimulator. It then gives either, with no dial."""
        named = self.board != "simulated" or "stimulator" in self.model_fields_set
        return self.stimulator.stimulus if named else None

    @property
    def has_dial(self) -> bool:
        return bool(self.stimulus) and self.stimulator.has_dial

    @cached_property
    def wiring(self) -> dict[str, Pin]:
        """Each channel, with the defaults that its name gives."""
        pins = self.pins
        if pins is None:
            usual = dict(self.chip.reference_wiring)
            if self.stimulator.has_dac:
                usual["dac_select"] = "A3"
            if not self.stimulator.uses_shunt:
                del usual["shunt"]
            pins = {name: Pin(pin=pin) for name, pin in usual.items()}
        return {name: wire.named(name) for name, wire in pins.items()}

    @property
    def channels(self) -> Channels:
        """Those whose direction is known."""
        return channels_of(self.wiring)

    def fitted(self, channels: Channels) -> "Rig":
        """Return it as one session uses it: with the protocol's directions and the subject's
        swaps, so that its own channels are these."""
        directions = dict.fromkeys(channels.more_inputs, "input")
        directions |= dict.fromkeys(channels.more_outputs, "output")
        pins = {}
        for name in (*directions, *self.wiring):
            wire = self.wiring[channels.swapped.get(name, name)]
            kind = wire.is_ or directions.get(name)
            pins[name] = wire.model_copy(update={"is_": kind})
        fields = {key: getattr(self, key) for key in {*self.model_fields_set, "limits"}}
        fields["pins"] = pins
        return Rig.model_construct(**fields)

    def wired(self, direction: str) -> list[str]:
        """The inputs or the outputs that have a pin. The stimulator's lines are neither."""
        names = self.channels.inputs if direction == "input" else self.channels.outputs
        return [name for name in names if name in self.wiring]

    def active_low(self, channel: str) -> bool:
        if not (wire := self.wiring.get(channel)):
            return False
        return wire.active == "low" if wire.active else wire.direction == "input"

    def copies_edge(self, channel: str, on: bool) -> bool:
        """Whether this edge of an input gives a pulse on the ttl pin."""
        events = (
            ("lever_up", "lever_down") if channel in LEVER_INPUTS else ("input_off", "input_on")
        )
        return events[on] in self.ttl or (on and channel in self.ttl)

    def _objection(self, channel: str, wire: Pin) -> str | None:
        chip, pin = self.chip, wire.pin
        timed = {} if self.board == "firmata" else {"pulse": chip.pulse, "shunt": chip.shunt}
        lacking = [line for line in LINES if line not in self.wiring]
        if not wire.direction and (guess := closest(channel, lacking, 0.75)):
            return f"did you mean {guess}? If not, say what this is, as in `is: light`"
        if pin not in chip.codes:
            return f"the {chip.name} has no pin {pin}"
        if pin in ("0", "1"):
            return f"pin {pin} carries the serial link"
        if pin == "13":
            return "the bootloader drives pin 13 at every reset, so nothing may be wired to it"
        if channel in timed and pin != timed[channel]:
            return f"only pin {timed[channel]} can be timed by the {chip.name}'s hardware for this"
        if channel in ("pulse", "shunt") and wire.active == "low":
            return "this must be active high, so that a board without power is safe"
        if channel not in timed and pin in timed.values():
            return f"pin {pin} belongs to the pulse timer"
        if channel == "dac_select" and wire.active:
            return "the DAC decides this level: give only the pin"
        if "dac_select" in self.wiring and pin in chip.spi_pins:
            return f"pin {pin} carries the DAC's data"
        if "dac_select" in self.wiring and pin == chip.spi_input and wire.direction == "output":
            return f"with a DAC, pin {pin} can only be an input"
        if wire.direction == "input" and timed and pin not in chip.input_pins:
            return f"pin {pin} cannot stamp an edge: use one of {', '.join(chip.input_pins)}"
        if self.board == "firmata" and wire.is_ in ("pump", "shocker"):
            return f"Firmata has no watchdog, so it could leave a {wire.is_} on: flash the board"
        if self.board == "firmata" and wire.is_pulsed and not (wire.is_ or wire.pellet_us):
            return (
                "Firmata could leave this on, so it may not be a pump or a shocker: give its `is`"
            )
        if self.board == "firmata" and wire.direction == "output" and wire.active == "low":
            return "StandardFirmata boots with every pin low, which would be on"
        return None

    def misfits(self) -> Iterator[Finding]:
        """What is wrong with its channels, as far as their directions are known."""
        chip, users = self.chip, dict[str, str]()
        for channel, wire in self.wiring.items():
            first = users.setdefault(wire.pin, channel)
            shared = f"pin {wire.pin} is taken by {first}" if first != channel else None
            if objection := self._objection(channel, wire) or shared:
                yield objection, ("pins", channel)
        for direction, most in (("input", chip.most_inputs), ("output", chip.most_outputs)):
            if extra := self.wired(direction)[most:]:
                yield f"the {chip.name} takes at most {most} {direction}s", ("pins", extra[0])
        for name in self.ttl:
            if name in COPIED:
                continue
            if not (copied := self.wiring.get(name)):
                named = (other for other in self.wiring if other not in LINES)
                yield f"'{name}' is not known: {suggest(name, (*COPIED, *named))}", ("ttl",)
            elif copied.direction == "output" and not copied.longest_us:
                yield f"{name} is not an input, nor an output with a longest on-time", ("ttl",)

    def _mismatches(self) -> Iterator[Finding]:
        stimulator, wiring = self.stimulator, self.wiring
        if stimulator.has_dac != ("dac_select" in wiring):
            yield "dac_select and an analog stimulator go together", ("pins",)
        if "shunt" in wiring and stimulator.shunt_objection:
            yield stimulator.shunt_objection, ("pins", "shunt")
        if self.ttl and "ttl" not in wiring:
            yield "give the ttl channel a pin under pins", ("ttl",)
        if "sync_us" in self.model_fields_set and "sync" not in wiring:
            yield "give the sync channel a pin under pins", ("sync",)
        for key in ("rat", "speed"):
            if key in self.model_fields_set and self.board != "simulated":
                yield "only a simulated board has this", (key,)
        if self.board != "firmata":
            return
        if "pulse" in wiring and not stimulator.triggered:
            cause = "Firmata cannot shape a pulse and has no watchdog, so it needs a stimulator"
            yield f"{cause} that makes its own finite trains: a stimjim", ("stimulator",)
        if not self.port:
            yield "port is missing: a Firmata board stores no name to be found by", ()
        if "shunt" in wiring:
            yield "Firmata cannot time a shunt", ("pins", "shunt")

    @model_validator(mode="after")
    def _wiring_is_usable(self) -> Self:
        found = [*self._mismatches(), *self.misfits()]
        for name, wire in (self.pins or {}).items():
            if objection := wire.objection(name):
                found.append((objection, ("pins", name)))
        unshunted = "pulse" in self.wiring and "shunt" not in self.wiring
        if unshunted and self.stimulator.needs_shunt and not found:
            cause = (
                "with no shunt, each pulse leaves charge on the electrode: wire one and add "
                f"`shunt: {self.chip.shunt}`, or, if the stimulator shorts the electrode between "
                "pulses by itself, add `shunts: true` under stimulator"
            )
            found.append((cause, ("pins", "pulse")))
        if found:
            raise problems(found)
        return self


@dataclass(frozen=True)
class RigFile:
    rig: Rig
    path: Path
    tree: Map

    def where(self, key: str) -> str:
        return f"{self.tree.where_is(key)}: {key}"

    def where_pin(self, channel: str) -> str:
        pins = self.tree.get("pins")
        if not isinstance(pins, Map):
            return self.where("pins")
        return f"{pins.where_is(channel)}: pins.{channel}"

    @property
    def ceiling(self) -> Ceiling:
        rig, gap_us = self.rig, self.rig.stimulator.phase_gap_us
        return Ceiling(
            rig.limits,
            str(self.path),
            kind=rig.stimulator.stimulus.kind,
            rig_kind=rig.stimulus.kind if rig.stimulus else None,
            biphasic=gap_us is not None,
            gap_us=gap_us or 0,
        )


def load_rig(path: Path) -> RigFile:
    tree, found = document.read(path)
    return RigFile(validate(Rig, tree, found), path, tree)

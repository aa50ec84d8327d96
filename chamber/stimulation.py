"""A train of pulses, of constant current or of light."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from chamber.units import CHARGE, CURRENT, ENERGY, POWER, SECOND, Dimension, duration, number

# What the firmware can do, whatever a rig file says. firmware/core/checks.c holds the same.
MIN_PULSE_US = 10
MAX_PULSE_US = 50_000
MIN_FREQUENCY_HZ = 1
MAX_FREQUENCY_HZ = 5_000
MAX_TRAIN_US = 60 * SECOND
MAX_PULSES = 65_535
MAX_HOLD_US = 1_000 * SECOND
REST_US = 150
"""After each pulse, for the shunt to close and the next pulse to be set up."""

MAX_ELECTRICAL_PULSE_US = 5_000
"""Only light may have wider pulses."""

_US_PER_KS = 1_000 * SECOND


StimulusKind = Literal["electrical", "optical"]


@dataclass(frozen=True)
class Stimulus:
    """What pulses are made of, and the words for it.

    A train's *strength* is its current or its power. Its *amount* is its charge or its energy:
    the strength times the seconds for which it is on.
    """

    kind: StimulusKind
    dimension: Dimension
    unit: str
    amount_dimension: Dimension
    amount_unit: str
    large_amount_unit: str
    """A thousand of those."""
    usual_pulse_us: int
    usual_train_us: int

    @property
    def name(self) -> str:
        """Of its strength: a key in files, and the event that logs a change."""
        return self.dimension.name

    @property
    def key(self) -> str:
        """Of its strength in a train, a row or a table."""
        return f"{self.name}_{self.unit.lower()}"

    @property
    def cap(self) -> str:
        """The cause of the alarm when a session reaches its amount."""
        return f"{self.amount_dimension.name}_cap"

    @property
    def cap_key(self) -> str:
        """The subject's key for that amount."""
        return f"max_{self.amount_dimension.name}"

    def keyed(self, strength: object) -> dict[str, Any]:
        return {self.key: strength}

    def words(self, strength: float) -> str:
        return f"{number(strength)} {self.unit}"


ELECTRICAL = Stimulus("electrical", CURRENT, "uA", CHARGE, "uC", "mC", 100, SECOND // 2)
OPTICAL = Stimulus("optical", POWER, "mW", ENERGY, "mJ", "J", 5_000, SECOND)
STIMULI: dict[str, Stimulus] = {each.kind: each for each in (ELECTRICAL, OPTICAL)}


@dataclass(frozen=True)
class Train:
    frequency_hz: float
    current_ua: float
    """0 for light."""
    pulse_us: int
    """Of each phase, if there are two."""
    duration_us: int
    power_mw: float = 0
    biphasic: bool = False
    """An equal and opposite phase follows the first, after `gap_us`."""
    gap_us: int = 0

    @classmethod
    def from_row(cls, values: Mapping[str, str]) -> "Train":
        """The row gives `occupies_us` as the duration, which holds the same pulses."""
        return cls(
            frequency_hz=float(values["frequency_hz"]),
            current_ua=float(values.get(ELECTRICAL.key, 0)),
            pulse_us=int(values["pulse_us"]),
            duration_us=round(float(values["duration_ms"]) * 1000),
            power_mw=float(values.get(OPTICAL.key, 0)),
            biphasic=values.get("shape") == "biphasic",
            gap_us=int(values.get("gap_us", 0)),
        )

    @property
    def stimulus(self) -> Stimulus:
        return OPTICAL if self.power_mw else ELECTRICAL

    @property
    def strength(self) -> float:
        return self.power_mw or self.current_ua

    def with_strength(self, strength: float) -> "Train":
        return replace(self, **self.stimulus.keyed(strength))

    @property
    def on_us(self) -> int:
        """For how long each pulse passes current or light."""
        return self.pulse_us * (2 if self.biphasic else 1)

    @property
    def span_us(self) -> int:
        """From the start of a pulse to the end of its last phase."""
        return self.on_us + self.gap_us

    @cached_property
    def millihertz(self) -> int:
        return round(self.frequency_hz * 1000)

    @cached_property
    def pulses(self) -> int:
        """Pulse k starts at k/f, for as long as that is less than the duration."""
        return -(-self.duration_us * self.millihertz // _US_PER_KS)

    @cached_property
    def occupies_us(self) -> int:
        """The duration, or a little more where the last pulse begins just before its end."""
        last_start_us = -(-(self.pulses - 1) * _US_PER_KS // self.millihertz)
        return max(self.duration_us, last_start_us + self.span_us + REST_US)

    @cached_property
    def amount(self) -> float:
        """Its charge in uC, with both phases counted, or its energy in mJ."""
        return self.pulses * self.strength * self.on_us / SECOND


def pulse_words(pulse_us: int, biphasic: bool, gap_us: int) -> str:
    if not biphasic:
        return f"{duration(pulse_us)} pulses"
    gap = f", {duration(gap_us)} apart" * bool(gap_us)
    return f"biphasic pulses (two phases of {duration(pulse_us)}{gap})"

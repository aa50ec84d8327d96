"""A train of constant-current pulses."""

from dataclasses import dataclass
from functools import cached_property

from chamber.units import SECOND

# What the firmware can do, whatever a rig file says. firmware/core/commands.c holds the same.
MIN_PULSE_US = 10
MAX_PULSE_US = 5_000
MIN_FREQUENCY_HZ = 1
MAX_FREQUENCY_HZ = 5_000
MAX_TRAIN_US = 60 * SECOND
MAX_PULSES = 65_535
MAX_HOLD_US = 1_000 * SECOND
REST_US = 150
"""After each pulse, for the shunt to close and the next pulse to be set up."""

_US_PER_KS = 1_000 * SECOND


@dataclass(frozen=True)
class Train:
    frequency_hz: float
    current_ua: float
    pulse_us: int
    duration_us: int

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
        return max(self.duration_us, last_start_us + self.pulse_us + REST_US)

    @property
    def charge_uc(self) -> float:
        return self.pulses * self.current_ua * self.pulse_us / SECOND

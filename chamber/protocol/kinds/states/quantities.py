"""The units of an expression's values.

Every number is a float, in us, uA, mg, uL and mW, so that the usual times add up exactly.
"""

import json
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from math import prod
from typing import Any

from chamber import units

_LOGGED = (("s", 1e6), ("uA", 1.0), ("mg", 1.0), ("mL", 1e3), ("mW", 1.0))
"""The unit in which the log shows each of the five powers, and its size."""


@dataclass(frozen=True)
class Kind:
    powers: tuple[int, ...] = (0, 0, 0, 0, 0)
    """Of time, current, mass, volume and the power of light."""
    depth: int = 0
    """1 for a list, and 2 for a list of lists."""
    by_weight: bool = field(default=False, compare=False)
    """A mass for each mass. It is a plain number, but is shown in mg/kg."""

    def times(self, other: "Kind", power: int = 1) -> "Kind":
        powers = tuple(a + power * b for a, b in zip(self.powers, other.powers, strict=True))
        return Kind(powers, 0, self.by_weight != other.by_weight and not any(powers))

    def deeper(self, by: int) -> "Kind":
        return replace(self, depth=self.depth + by)

    @property
    def unit(self) -> str:
        if self.by_weight or self.powers == FREQUENCY.powers:
            return "mg/kg" if self.by_weight else "Hz"
        pairs = list(zip(_LOGGED, self.powers, strict=True))
        above = "*".join(unit for (unit, _), power in pairs for _ in range(power))
        below = "".join(f"/{unit}" * -power for (unit, _), power in pairs)
        return (above or "1") + below if below else above

    @cached_property
    def size(self) -> float:
        """Of its `unit`."""
        sizes = (size**power for (_, size), power in zip(_LOGGED, self.powers, strict=True))
        return 1e-6 if self.by_weight else prod(sizes)

    def __str__(self) -> str:
        return "a list" if self.depth else _NAMES.get(self, f"a value in {self.unit}")

    def logged(self, value: Any) -> object:
        """The value as the log shows it. A list is text, such as [1,2.5]."""
        if self.depth:
            return f"[{','.join(str(self.deeper(-1).logged(item)) for item in value)}]"
        shown = value / self.size
        return int(shown) if shown % 1 == 0 else round(shown, 6)

    def from_log(self, shown: object) -> Any:
        """The reverse of `logged`, from its result or from the text of that."""
        value = json.loads(shown) if isinstance(shown, str) else shown
        if self.depth and isinstance(value, list | tuple):
            return tuple(self.deeper(-1).from_log(item) for item in value)
        if self.depth or not isinstance(value, int | float) or not abs(value) < LARGEST:
            raise ValueError(f"{str(shown)[:60]} is not {self}")
        return float(round(value * self.size)) if self.powers == TIME.powers else value * self.size

    def words(self, value: Any) -> str:
        if self.depth:
            return f"[{', '.join(self.deeper(-1).words(item) for item in value)}]"
        if self == TIME and abs(value) < LARGEST:
            return ("-" if value < 0 else "") + units.duration(round(abs(value)))
        return f"{units.number(value / self.size)} {self.unit}".strip()


LARGEST = 1e100
NUMBER = Kind()
TIME = Kind((1, 0, 0, 0, 0))
FREQUENCY = Kind((-1, 0, 0, 0, 0))
CURRENT = Kind((0, 1, 0, 0, 0))
MASS = Kind((0, 0, 1, 0, 0))
VOLUME = Kind((0, 0, 0, 1, 0))
POWER = Kind((0, 0, 0, 0, 1))
_NAMES = {
    NUMBER: "a plain number",
    TIME: "a time",
    FREQUENCY: "a frequency",
    CURRENT: "a current",
    MASS: "a mass",
    VOLUME: "a volume",
    POWER: "a power",
}
UNITS: dict[str, tuple[Decimal, Kind]] = {
    spelling: (size * Decimal(scale), kind)
    for dimension, kind, scale in (
        (units.DURATION, TIME, "1"),
        (units.FREQUENCY, FREQUENCY, "1e-6"),
        (units.CURRENT, CURRENT, "1"),
        (units.MASS, MASS, "1"),
        (units.VOLUME, VOLUME, "1"),
        (units.POWER, POWER, "1"),
    )
    for spelling, size in dimension.units.items()
}


def quantity(digits: str, unit: str, *per: str) -> tuple[float, Kind]:
    """Such as 2 mg/kg/h. The units must be in UNITS."""
    size, kind = UNITS[unit]
    for other_size, other in (UNITS[each] for each in per):
        by_weight = kind == other == MASS
        size, kind = size / other_size, replace(kind.times(other, -1), by_weight=by_weight)
    return float(Decimal(digits) * size), kind

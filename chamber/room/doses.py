"""How much each output has given, from a session's rows."""

from math import ceil
from typing import NamedTuple

from chamber.config.channels import Channels
from chamber.events import Row, quantity
from chamber.units import MS, SECOND, counted, number


def amount_text(amount: float, unit: str) -> str:
    if unit == "pellets":
        return counted(amount, "pellet")
    return f"{number(float(f'{amount:.4g}'))} {unit}"


class Given(NamedTuple):
    role: str
    doses: int = 0
    free: int = 0
    cut: int = 0
    amount: float = 0
    unit: str = ""
    """Empty if the output has no calibration."""

    @property
    def total(self) -> str:
        return amount_text(self.amount, self.unit) if self.unit else self.times

    @property
    def times(self) -> str:
        return counted(self.doses, "shock" if self.role == "shock" else "dose")

    def __str__(self) -> str:
        notes = [f"{n} {word}" for n, word in ((self.free, "free"), (self.cut, "cut short")) if n]
        words = f"{self.total} in {self.times}" if self.unit else self.times
        return f"{words} ({', '.join(notes)})" if notes else words


class Doses:
    def __init__(self, channels: Channels) -> None:
        self.given: dict[str, Given] = {}
        """By output. It is replaced and never changed in place, so any thread may read it."""
        self._channels = channels
        self._latest: dict[str, dict[str, str]] = {}

    def add(self, row: Row) -> None:
        if row.event in ("reward", "shock") and row.channel in self._channels.outputs:
            self._begin(row)
        elif row.event in ("output_cut", "feeder_cut"):
            self._cut(row.channel or "feeder", quantity(row.values.get("given_ms", "")))

    def _begin(self, row: Row) -> None:
        given = self.given.get(row.channel, Given(row.event))
        values = self._latest[row.channel] = row.values
        free = values.get("by") == "operator"
        given = given._replace(doses=given.doses + 1, free=given.free + free)
        if (amount := quantity(values.get("amount", ""))) >= 0:
            given = given._replace(amount=given.amount + amount, unit=values.get("unit", ""))
        self.given = self.given | {row.channel: given}

    def _cut(self, output: str, given_ms: float) -> None:
        """A flow gives in proportion to its time, and a pellet counts once its pulse has begun."""
        if (values := self._latest.pop(output, None)) is None:
            return
        given, amount = self.given[output], quantity(values.get("amount", ""))
        rate, lost = self._channels.calibrations.get(output), 0.0
        if rate and amount > 0:
            if rate.pellet_us:
                delivered: float = ceil(given_ms * MS / (rate.pellet_us + rate.gap_us))
            else:
                delivered = given_ms * MS / SECOND * (rate.ml_per_s or 0)
            lost = max(0, amount - delivered)
        given = given._replace(cut=given.cut + 1, amount=given.amount - lost)
        self.given = self.given | {output: given}

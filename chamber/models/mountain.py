"""The reward mountain (Breton 2013, sections 2.1.1 and 3.2.2)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mountain:
    fhm_hz: float
    pe_s: float
    a: float
    """How sharply behaviour follows payoff."""
    g: float
    """How sharply intensity follows frequency."""
    floor: float
    ceiling: float

    def intensity(self, frequency_hz: float) -> float:
        """Relative to the most intense reward."""
        return float(1 / (1 + (self.fhm_hz / frequency_hz) ** self.g))

    def share(self, intensity: float, price_s: float, probability: float = 1) -> float:
        """Time allocation on a scale from its floor, 0, to its ceiling, 1."""
        payoff = (intensity * probability * self.pe_s) ** self.a
        return float(payoff / (payoff + price_s**self.a))

    def allocation(self, intensity: float, price_s: float, probability: float = 1) -> float:
        share = self.share(intensity, price_s, probability)
        return self.floor + (self.ceiling - self.floor) * share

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

    def allocation(self, intensity: float, price_s: float, probability: float = 1) -> float:
        payoff = float((intensity * probability * self.pe_s) ** self.a)
        share: float = payoff / (payoff + price_s**self.a)
        return self.floor + (self.ceiling - self.floor) * share

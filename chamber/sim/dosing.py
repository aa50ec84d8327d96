"""Gives a simulated rat its drug when the session logs the injection, and lets it wear off."""

from chamber.events import Row, Sink
from chamber.injection import Injection
from chamber.sim.parameters import ModelRat
from chamber.sim.rat import Rat


def begin_day(rat: Rat, subject: str, drug: str | None, seed: int, injects: bool) -> Sink | None:
    """Unless the session `injects`, the rat gets the drug as it starts. Return the observer that
    the session needs, if any."""
    if drug and isinstance(rat, ModelRat):
        rat.usual.check_drug(drug)
    rat.begin_day(subject, None if injects else drug, seed)

    def observe(time_us: int, event: str, channel: str, detail: str) -> None:
        if event == "injection":
            rat.inject(
                time_us, Injection.from_row(Row(time_us, event, channel, detail).values).label
            )
        rat.absorb(time_us)

    return observe if injects or drug else None

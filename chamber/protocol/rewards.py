"""A reward: a train, or a pulse on the feeder."""

from collections.abc import Iterable
from dataclasses import dataclass

from chamber.stimulation import Train
from chamber.tasks.actions import Action, Stimulate, feed
from chamber.units import duration, number


@dataclass(frozen=True)
class Feed:
    """A pulse on the feeder output."""

    feeder_us: int

    @property
    def occupies_us(self) -> int:
        return self.feeder_us


Reward = Train | Feed


def delivery(reward: Reward, own_current: bool = False) -> Action:
    """A rule with a dose waits for the feeder's rest, so that no reward is lost to it."""
    if isinstance(reward, Feed):
        return feed(reward.feeder_us)._replace(waits=True)
    return Stimulate(reward, "reward", own_current)


def strongest_first(rewards: Iterable[Reward]) -> list[Reward]:
    """The first gives the session its current, so that lowering that lowers every train above."""
    return sorted(rewards, key=lambda each: -each.strength if isinstance(each, Train) else 0)


def reward_words(reward: Reward) -> str:
    if isinstance(reward, Feed):
        return f"feeder {duration(reward.feeder_us)}"
    return f"{number(reward.frequency_hz)} Hz, {reward.pulses} pulses"

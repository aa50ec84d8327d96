"""A rat that knows nothing of the task. It sees outputs, tries inputs, and repeats what paid.

It is Q-learning in continuous time. A situation is how the box looks, with how it looked just
before. In each, the rat can use any input that it can reach, or wait.
"""

from functools import lru_cache
from math import exp
from typing import Annotated, Literal

from pydantic import Field

from chamber.config.fields import AnyCase, Duration
from chamber.events import LEVER_INPUTS, OUTPUTS, Light
from chamber.sim.parameters import ModelRat, RatFile, Share
from chamber.stimulation import Train
from chamber.units import MS, NEVER, SECOND

EFFORT = 0.01
"""What a response costs, where a dose is worth 1."""
HOPE = 0.5
"""About what it expects of anything that it has not tried."""
MOMENT_US = 5 * MS
"""Outputs that change this close together are one change."""
NOTICE_US = 150 * MS
"""From a change, or the end of a response, to its next choice."""
REACH_US = 150 * MS, 2_500 * MS
"""The least and the most. As with real latencies, short ones are the commoner."""
TAP_US = 80 * MS, 300 * MS
HOLD_US = 300 * MS, 6 * SECOND
HOLD_CHANCE = 0.04
WAIT_US = 1 * SECOND, 6 * SECOND
MOST_SITUATIONS = 10_000
"""It forgets them all after so many, so that a box with endless patterns cannot fill the memory."""

_WAIT = -1
_UNSEEN = ("sync", "ttl")
_EXTEND = dict(zip(LEVER_INPUTS, OUTPUTS, strict=False))

Look = frozenset[tuple[str, Light]]
"""The outputs that are not off."""


class ExplorerRatFile(RatFile):
    """A rat for any box and any task. It learns by trial and error."""

    model: Annotated[Literal["explorer"], AnyCase] = "explorer"
    curiosity: Share = Field(0.15, description="The share of its choices that are made by chance.")
    learning_rate: Share = Field(0.2, description="How far one result moves what it expects.")
    patience_us: Duration = Field(
        10 * SECOND, gt=0, description="A reward this far ahead is worth 37 % of one now."
    )

    def rat(self) -> "Explorer":
        return Explorer(self)


class Situation:
    __slots__ = ("before", "best", "choices", "following", "look", "values")

    def __init__(self, before: Look, look: Look, choices: list[int], values: list[float]) -> None:
        self.before, self.look, self.choices, self.values = before, look, choices, values
        self.best = values.index(max(values))
        """The place of the highest value."""
        self.following: dict[tuple[str, Light, bool], Situation] = {}
        """The situation after each change of an output, kept for speed."""


class Explorer(ModelRat):
    """Its next move is a press, a release, or the end of a wait, in which it chooses again."""

    def __init__(self, file: ExplorerRatFile) -> None:
        super().__init__(file)
        self._known: dict[tuple[Look, Look], Situation] = {}
        self._known_in = self.channels
        self.enter(0)

    def become(self, file: ExplorerRatFile) -> None:
        self._curiosity, self._learning_rate = file.curiosity, file.learning_rate
        self._patience_us, self._intensity = file.patience_us, lru_cache(64)(file.intensity)

    def enter(self, seed: int) -> None:
        super().enter(seed)
        channels = self.channels
        if channels != self._known_in:
            self._known, self._known_in = {}, channels
        self._worth = dict.fromkeys(("feeder", *channels.calibrations), 1.0) | {
            name: 1.0 if kind == "reward" else -1.0 for name, kind in channels.doses.items()
        }
        self._here = self._situation(frozenset(), frozenset())
        self._changed_us = -NEVER
        self._is_on = self._was_distracted = False
        self._choose(0)

    def _can_reach(self, name: str, look: Look) -> bool:
        """A lever that has gone in cannot be pressed. With no channel named, both can go in."""
        used, extend = self.channels.used, _EXTEND.get(name)
        is_out = not extend or (extend, "on") in look
        return name in used and (is_out or extend not in used) if used else is_out

    def _situation(self, before: Look, look: Look) -> Situation:
        if not (found := self._known.get((before, look))):
            if len(self._known) >= MOST_SITUATIONS:
                self._known.clear()
            inputs = enumerate(self.channels.inputs)
            choices = [_WAIT, *(number for number, name in inputs if self._can_reach(name, look))]
            values = [HOPE * (0.5 + self.random()) for _ in choices]
            found = self._known[before, look] = Situation(before, look, choices, values)
        return found

    def _choose(self, time_us: int) -> None:
        random, here = self.random, self._here
        place = int(random() * len(here.values)) if random() < self._curiosity else here.best
        self._chosen_in, self._place, self._chosen_us, self._gain = here, place, time_us, 0.0
        self._paw = here.choices[place]
        (least_us, most_us), share = (REACH_US, random() ** 2) if place else (WAIT_US, random())
        self.due_us = time_us + least_us + int(share * (most_us - least_us))

    def _learn(self, time_us: int) -> None:
        """The last choice was worth what it brought, and the best that is now on offer."""
        here, values = self._here, self._chosen_in.values
        ahead = here.values[here.best] * exp((self._chosen_us - time_us) / self._patience_us)
        values[self._place] += self._learning_rate * (self._gain + ahead - values[self._place])
        self._chosen_in.best = values.index(max(values))

    def move(self) -> tuple[int, bool]:
        time_us, paw = self.due_us, self._paw
        if paw == _WAIT:
            self._learn(time_us)
            self._choose(time_us)
            return 0, False  # which it is already
        if self._is_on:
            self._paw, self._is_on, self.due_us = _WAIT, False, time_us + NOTICE_US
            return paw, False
        least_us, most_us = HOLD_US if self.random() < HOLD_CHANCE else TAP_US
        self.due_us = time_us + least_us + int(self.random() * (most_us - least_us))
        self._is_on, self._was_distracted = True, False
        self._gain -= EFFORT
        return paw, True

    def see(self, time_us: int, name: str, state: Light) -> None:
        if name in self._worth:
            self._gain += self._worth[name] * (state == "on")
            return
        if name in _UNSEEN:
            return
        here, is_new = self._here, time_us - self._changed_us > MOMENT_US
        if not (found := here.following.get((name, state, is_new))):
            found = here.following[name, state, is_new] = self._after(name, state, is_new)
        self._here, self._changed_us = found, time_us
        if self._paw != _WAIT and not self._is_on:
            # It stops reaching, but not twice running, or a blinking light would freeze it.
            if self._was_distracted and self._paw in found.choices:
                return
            self._paw, self._place, self._was_distracted = _WAIT, 0, True
            self.due_us = NEVER
        if self.due_us > time_us + NOTICE_US:
            self.due_us = time_us + NOTICE_US

    def _after(self, name: str, state: Light, is_new: bool) -> Situation:
        here = self._here
        look = {seen for seen in here.look if seen[0] != name} | {(name, state)}
        before = here.look if is_new else here.before
        return self._situation(before, frozenset(look - {(name, "off")}))

    def feel_train(self, time_us: int, train: Train) -> None:
        self._gain += self._intensity(train)

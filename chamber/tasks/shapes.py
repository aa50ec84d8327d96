"""A node as the board sees it, before it has an id or leads anywhere. Most visits share a few."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from chamber.hardware.board import ELAPSED, HOLD, NOWHERE, Arc, Effect, Node
from chamber.tasks.actions import Rule
from chamber.tasks.compiler import ActionCompiler, CompiledActions
from chamber.units import MS

RESPONSE_US = 50 * MS
"""The least time from one response to the next, for planning ahead."""


class Exit(NamedTuple):
    rule: Rule
    goes_on: bool
    """It leads to a position. If not, its actions cancel every lane, or it has an `error`."""
    since_trial: bool = False
    to_trial: bool = False
    """A trial begins where it leads."""
    error: str | None = None


@dataclass(slots=True, eq=False)
class Layout:
    """What a lane is to do in a visit. Its shape is worked out once for each of these objects."""

    exits: tuple[Exit, ...]
    on: tuple[str, ...]
    flash: tuple[str, ...]
    starts_trial: bool


class Way(NamedTuple):
    arc: Arc
    goes_on: bool
    trains: int
    least_us: int
    takes_time: bool
    """A loop through it is sure to take 1 ms or more."""
    waits_for_trial: bool
    """It takes time in any loop that begins a trial."""


@dataclass(slots=True)
class Shape:
    opening: Effect
    on: int
    flash: int
    trial_us: int | None
    ways: tuple[Way, ...]
    compiled: tuple[CompiledActions, ...]
    size: int
    gives_train: bool


def _way(way: Exit, arc: Arc) -> Way:
    if arc.since_trial:
        least_us = 0
    elif arc.kind == ELAPSED:
        least_us = arc.wait_us
    elif arc.kind == HOLD:
        least_us = arc.wait_us + arc.amount
    else:
        least_us = arc.wait_us + max(1, arc.amount) * RESPONSE_US
    paced = any(pulse.waits and pulse.on_us >= MS for pulse in arc.effect.pulses)
    waits = arc.wait_us >= MS
    takes_time = paced or least_us >= MS or (waits and way.to_trial)
    return Way(arc, way.goes_on, bool(arc.effect.train), least_us, takes_time, waits)


class Shapes:
    def __init__(self, compiler: ActionCompiler) -> None:
        self._compiler = compiler
        self._remembered = lru_cache(maxsize=256)(self._new)

    def of(self, layout: Layout) -> Shape:
        shape = self._remembered(layout)
        if shape.gives_train and shape.compiled != self._compiled(layout):
            self._remembered.cache_clear()  # The operator has changed the current.
            return self._remembered(layout)
        return shape

    def _compiled(self, layout: Layout) -> tuple[CompiledActions, ...]:
        return tuple([self._compiler.compile(way.rule.actions) for way in layout.exits])

    def _new(self, layout: Layout) -> Shape:
        compiler, compiled = self._compiler, self._compiled(layout)
        arcs = [
            compiler.arc(way.rule, each.effect, NOWHERE, way.since_trial)
            for way, each in zip(layout.exits, compiled, strict=True)
        ]
        on, flash = compiler.output_mask(layout.on), compiler.output_mask(layout.flash)
        opening, trial_us = compiler.entry(layout.starts_trial), 0 if layout.starts_trial else None
        size = Node(0, 0, 0, True, opening, tuple(arcs), on, flash, trial_us).size
        ways = tuple(map(_way, layout.exits, arcs))
        return Shape(
            opening, on, flash, trial_us, ways, compiled, size, any(w.trains for w in ways)
        )

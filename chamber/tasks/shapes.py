"""A node as the board sees it, before it has an id or leads anywhere. Most visits share a few."""

from dataclasses import dataclass, field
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
    shape: "Shape | None" = field(default=None, init=False)
    compiled_in: int = field(default=0, init=False)
    """The compiler's version for that shape."""


@dataclass(slots=True)
class Way:
    arc: Arc
    compiled: CompiledActions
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
    size: int
    gives_train: bool


def _way(way: Exit, compiler: ActionCompiler) -> Way:
    compiled = compiler.compile(way.rule.actions)
    arc = compiler.arc(way.rule, compiled.effect, NOWHERE, way.since_trial)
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
    return Way(arc, compiled, way.goes_on, int(bool(arc.effect.train)), least_us, takes_time, waits)


def shape_of(layout: Layout, compiler: ActionCompiler) -> Shape:
    """It is kept with the layout, until the operator changes the current."""
    if not layout.shape or layout.compiled_in != compiler.version:
        layout.shape, layout.compiled_in = _new_shape(layout, compiler), compiler.version
    return layout.shape


def _new_shape(layout: Layout, compiler: ActionCompiler) -> Shape:
    ways = tuple(_way(way, compiler) for way in layout.exits)
    on, flash = compiler.output_mask(layout.on), compiler.output_mask(layout.flash)
    opening, trial_us = compiler.entry(layout.starts_trial), 0 if layout.starts_trial else None
    size = Node(0, 0, 0, True, opening, tuple(way.arc for way in ways), on, flash, trial_us).size
    return Shape(opening, on, flash, trial_us, ways, size, any(way.trains for way in ways))

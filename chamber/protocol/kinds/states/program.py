"""A state task with its expressions parsed: what the machine runs, and what `check` studies."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from chamber.protocol.kinds.states.draws import Draw
from chamber.protocol.kinds.states.effects import Bounds
from chamber.protocol.kinds.states.expression import (
    FAILURES,
    Closure,
    Expression,
    Reader,
    Values,
    cause_of,
    items,
)
from chamber.protocol.kinds.states.quantities import LARGEST, Kind
from chamber.protocol.kinds.states.ranges import Range
from chamber.protocol.kinds.states.written import WrittenRule
from chamber.stimulation import Train
from chamber.units import HOUR

MAX_PRESENT_RULES = 8
MAX_PULSES = 4
MAX_WAIT_US = 72 * HOUR


@dataclass(frozen=True)
class Value:
    expression: Expression
    label: str = field(compare=False)
    """Its file, line, key and text, with which a message about it begins."""
    convert: Any = field(default=None, compare=False)
    """Makes the result fit for its use, or raises ValueError."""

    @cached_property
    def work_out(self) -> Closure:
        """Takes Values."""
        return self.closure(itemgetter)

    def closure(self, reader: Reader) -> Closure:
        if self.has_index and len(self.reads) == 1:
            # Such as lamp[side], which has few results and is slow to work out.
            remembered = lru_cache(maxsize=64)(self._checked(lambda _: lambda value: value))
            (read,) = map(reader, self.reads)
            return lambda values: remembered(read(values))
        return self._checked(reader)

    def _checked(self, reader: Reader) -> Closure:
        closure, convert, label = self.expression.closure(reader), self.convert, self.label

        def checked(values: Any) -> Any:
            try:
                return convert(closure(values)) if convert else closure(values)
            except FAILURES as error:
                raise ValueError(f"{label}: {cause_of(error)}") from None

        if not self.expression.is_constant:
            return checked
        result = checked({})
        return lambda _: result

    @cached_property
    def reads(self) -> frozenset[str]:
        """The variables, draws and counts that it needs."""
        return frozenset(part.value for part in self.expression.walk() if part.operation == "name")

    @cached_property
    def has_index(self) -> bool:
        return any(part.operation == "item" for part in self.expression.walk())

    @cached_property
    def size(self) -> int:
        """A measure of the work that it takes."""
        values = (part.value for part in self.expression.walk())
        return sum(1 + (items(value) // 8 if self.reads else 0) for value in values)


@dataclass(frozen=True)
class Pulse:
    outputs: Value
    amount: Value
    possible: frozenset[str]
    """The outputs that it could be on."""
    range: Range
    """Of its amount."""
    is_dose: bool


@dataclass(frozen=True)
class Rule:
    number: int
    written: WrittenRule
    trigger: str
    condition: Value | None
    inputs: Value | None
    wait: Value | None
    amount: Value | None
    pulses: tuple[Pulse, ...]
    train: dict[str, Value]
    """All four of its values, or none."""
    extremes: tuple[Train, ...]
    """Its train at the start, a weak one, and its strongest."""
    sets: dict[str, Value]

    @property
    def go(self) -> str:
        return self.written.go.text

    @cached_property
    def gives_dose(self) -> bool:
        return any(pulse.is_dose and pulse.range.most > 0 for pulse in self.pulses)

    @property
    def on_entry(self) -> list[Value]:
        return [value for value in (self.condition, self.inputs, self.wait, self.amount) if value]

    @property
    def deliveries(self) -> list[Value]:
        return [*(v for p in self.pulses for v in (p.outputs, p.amount)), *self.train.values()]

    @property
    def effects(self) -> list[Value]:
        return [*self.deliveries, *self.sets.values()]


@dataclass(frozen=True)
class State:
    name: str
    where: str
    outputs: Value
    flashing: Value
    trial: dict[str, Value] | None
    rules: tuple[Rule, ...]
    """Without those whose `if` is false for the whole session."""

    def values(self) -> Iterator[Value]:
        yield from (self.outputs, self.flashing, *(self.trial or {}).values())
        for rule in self.rules:
            yield from (*rule.on_entry, *rule.effects)


@dataclass(frozen=True)
class Lane:
    name: str
    states: dict[str, State]
    variables: tuple[str, ...]
    draws: tuple[str, ...]

    @property
    def first(self) -> str:
        return next(iter(self.states))

    @property
    def rules(self) -> list[Rule]:
        return [rule for state in self.states.values() for rule in state.rules]


@dataclass(frozen=True)
class Count:
    inputs: Value
    states: frozenset[tuple[str, str]]
    """Each with its lane. With none, it counts in every state."""
    bin_us: int | None


@dataclass(frozen=True)
class Program:
    lanes: tuple[Lane, ...]
    starting: dict[str, Any]
    """The first value of each variable."""
    kinds: dict[str, Kind]
    """Of the variables, and of the parameters that expressions use."""
    draws: dict[str, Draw]
    bounds: dict[str, Bounds]
    counts: dict[str, Count]
    summary: dict[str, Value]
    trial_summary: dict[str, Value]
    uses_weight: bool

    @property
    def rules(self) -> list[Rule]:
        return [rule for lane in self.lanes for rule in lane.rules]


def summarised(summary: dict[str, Value], values: Values) -> dict[str, float | None]:
    """In the log's units. A value that cannot be worked out is missing."""
    found: dict[str, float | None] = dict.fromkeys(summary)
    for name, value in summary.items():
        try:
            result = value.work_out(values) / value.expression.kind.size
        except ValueError:
            continue
        if abs(result) < LARGEST:
            found[name] = result
    return found

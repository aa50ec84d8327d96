"""An expression as a tree of operations, and the closure that works it out.

The operations here are all that it can do. None loops, and every number is a float.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from chamber.protocol.kinds.states.quantities import LARGEST, NUMBER, Kind
from chamber.units import number

Values = Mapping[str, Any]
Closure = Callable[[Any], Any]
Reader = Callable[[str], Closure]
"""For a name, what takes its value out of a closure's argument. The usual one reads Values."""
FAILURES = (ValueError, ArithmeticError)


def whole(value: float, least: int, most: int, what: str) -> int:
    """A product such as 0.1 * 30 is whole, though its last bit may be wrong."""
    if not least - 1e-9 <= value <= most + 1e-9 or abs(value - round(value)) > 1e-9:
        raise ValueError(f"{what} must be a whole number from {least} to {most}, not {value:.10g}")
    return round(value)


def items(value: object) -> int:
    if not isinstance(value, tuple):
        return 1
    return sum(map(items, value)) if value and isinstance(value[0], tuple) else len(value)


def _item(listed: tuple[Any, ...], place: float) -> Any:
    if 1 <= place <= len(listed) and not place % 1:
        return listed[int(place) - 1]
    return listed[whole(place, 1, len(listed), "the index is out of range: it") - 1]


def _log(value: float) -> float:
    if value <= 0:
        raise ValueError(f"log needs a number above zero, not {number(value)}")
    return math.log(value)


def _stored(value: Any, is_time: bool = False) -> Any:
    if type(value) is tuple:
        return tuple([_stored(item, is_time) for item in value])
    if not -LARGEST < value < LARGEST:
        raise OverflowError
    return float(round(value) if is_time else value)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": lambda a, b: 1.0 if a < b else 0.0,
    "<=": lambda a, b: 1.0 if a <= b else 0.0,
    "==": lambda a, b: 1.0 if a == b else 0.0,
    "not": lambda a: 0.0 if a else 1.0,
    "min": min,
    "max": max,
    "abs": abs,
    "round": lambda value: round(value, 0),
    "exp": math.exp,
    "log": _log,
    "list": lambda *listed: listed,
    "item": _item,
    "join": lambda *groups: tuple(dict.fromkeys(name for group in groups for name in group)),
    "store": _stored,
    "store_time": lambda value: _stored(value, True),
}


def cause_of(error: Exception) -> str:
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    return "the result is too large" if isinstance(error, OverflowError) else str(error)


@dataclass(frozen=True)
class Expression:
    operation: str
    """One of OPERATIONS, or `constant`, `name`, `if`, or `failure` for one that cannot succeed."""
    kind: Kind = NUMBER
    value: Any = None
    """The constant, the name or the cause."""
    parts: tuple["Expression", ...] = ()
    names: frozenset[str] = field(default=frozenset(), compare=False)
    """All that it was made from, parameters included."""

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"

    def walk(self) -> Iterator["Expression"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def closure(self, reader: Reader = operator.itemgetter) -> Closure:
        value, parts = self.value, [part.closure(reader) for part in self.parts]
        if self.is_constant:
            return lambda _: value
        if self.operation == "name":
            return reader(value)
        if self.operation == "failure":
            return lambda _: _fail(value)
        if self.operation == "if":
            test, yes, no = parts
            return lambda values: yes(values) if test(values) else no(values)
        apply = OPERATIONS[self.operation]
        if len(parts) == 1:
            (only,) = parts
            return lambda values: apply(only(values))
        if len(parts) != 2:
            return lambda values: apply(*[part(values) for part in parts])
        left, right = parts
        if self.parts[1].is_constant:
            fixed = self.parts[1].value
            return lambda values: apply(left(values), fixed)
        return lambda values: apply(left(values), right(values))


def _fail(cause: str) -> None:
    raise ValueError(cause)


def constant(value: Any, kind: Kind = NUMBER) -> Expression:
    return Expression("constant", kind, value)


def named(name: str, kind: Kind = NUMBER) -> Expression:
    return Expression("name", kind, name, names=frozenset([name]))


def applied(operation: str, kind: Kind, *parts: Expression) -> Expression:
    """Whatever does not depend on the session is worked out here, once."""
    names = frozenset[str]().union(*(part.names for part in parts))
    if operation == "if" and parts[0].is_constant:
        taken = parts[1 if parts[0].value else 2]
        return Expression(taken.operation, kind, taken.value, taken.parts, names)
    if not all(part.is_constant for part in parts):
        return Expression(operation, kind, None, parts, names)
    try:
        value = OPERATIONS[operation](*(part.value for part in parts))
        if isinstance(value, float):
            _stored(value)
    except FAILURES as error:
        return Expression("failure", kind, cause_of(error), (), names)
    return Expression("constant", kind, value, (), names)

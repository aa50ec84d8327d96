"""From a text to a Value, with its names looked up and its units checked. Keeps the problems."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from chamber.config.subject import DEMO_WEIGHT_G
from chamber.protocol.kinds.states.expression import Expression, applied, constant
from chamber.protocol.kinds.states.parser import Parser
from chamber.protocol.kinds.states.program import Value
from chamber.protocol.kinds.states.quantities import MASS, NUMBER, TIME, Kind
from chamber.protocol.kinds.states.written import Formula

if TYPE_CHECKING:
    from chamber.protocol.kinds.states.plan import States

MAX_NESTED_PARAMETERS = 10

Scope = Mapping[str, Expression | None]
"""Names beside the parameters. None stands for one whose own problem has been reported."""


class Reported(Exception):
    """A part cannot be built, because of a problem that is on the list already."""


class Reader:
    def __init__(self, plan: "States") -> None:
        self.plan = plan
        self.problems: list[str] = []
        self.parameters: dict[str, Expression | None] = {}
        """Those that have been used."""
        self.uses_weight = False
        self.counted = (*plan.counts, *plan.outcomes)
        self.lane: str | None = None
        """The lane in hand."""
        self.owners: dict[str, str] = {}
        """Each name's lane. It follows the text, so a changed parameter keeps positions valid."""
        self.is_absent = False
        """The rule in hand is never present, so only its names and units matter."""
        self._within: list[str] = []

    @contextmanager
    def part(self, label: str = "") -> Iterator[None]:
        """Note a problem, and go on with the next part."""
        try:
            yield
        except ValueError as error:
            self.problems.append(f"{label}: {error}" if label else str(error))
        except Reported:
            pass

    def _look_up(self, scope: Scope, name: str) -> Expression:
        if name in scope:
            found = scope[name]
            if self.lane is not None and self.owners.setdefault(name, self.lane) != self.lane:
                raise ValueError(
                    f"{name} belongs to the lane {self.owners[name]}, "
                    "and only one lane can use a variable or a draw"
                )
        elif name in self.plan.parameters:
            found = self._parameter(name)
        else:
            # The stand-in lets a task be checked before weighing. A Machine never runs with it.
            self.uses_weight = True
            found = constant((self.plan.weight_g or DEMO_WEIGHT_G) * 1000.0, MASS)
        if not found:
            raise Reported
        return replace(found, names=found.names | {name})

    def _parameter(self, name: str) -> Expression | None:
        """Parsed when first used, since one that is only written as $name may be any text."""
        if name in self._within or len(self._within) > MAX_NESTED_PARAMETERS:
            raise ValueError(f"{name} is defined by itself, or through too many other parameters")
        if name not in self.parameters:
            self._within.append(name)
            found, is_absent, self.is_absent = None, self.is_absent, False
            with self.part():
                found = self.value(name, self.plan.parameters[name], {}).expression
            self.parameters[self._within.pop()], self.is_absent = found, is_absent
        return self.parameters[name]

    def value(
        self,
        key: str,
        formula: Formula,
        scope: Scope,
        *kinds: Kind,
        convert: Callable[[Any], Any] | None = None,
        channels: str = "",
    ) -> Value:
        label = f"{formula.where}: {key}: {formula.text[:80]}"
        known = dict.fromkeys([*scope, *self.plan.parameters, "weight"])
        parser = Parser(known, partial(self._look_up, scope), self.counted)
        try:
            if channels:
                found = parser.channels(formula.text, self.plan.groups(channels), channels)
            else:
                found = parser.value(formula.text)
            if kinds and found.kind not in kinds:
                hint = f", with a unit such as {kinds[0].unit}" * (
                    found.kind == NUMBER and bool(kinds[0].unit)
                )
                needed = " or ".join(map(str, kinds))
                raise ValueError(f"this is {found.kind}, where {needed} is needed{hint}")
            for part in found.walk():
                if part.operation == "failure" and not self.is_absent:
                    raise ValueError(part.value)
            if convert and found.is_constant and not self.is_absent:
                convert(found.value)
        except ValueError as error:
            given = [self.plan.parameters.get(word) for word in formula.text.lower().split()]
            notes = "".join(f" ({f.where})" for f in given if f and f.where.startswith("--"))
            raise ValueError(f"{label}: {error}{notes}") from None
        return Value(found, label, convert)

    def stored(self, key: str, formula: Formula, scope: Scope, *kinds: Kind) -> Value:
        value = self.value(key, formula, scope, *kinds)
        kind = value.expression.kind
        operation = "store_time" if kind.powers == TIME.powers else "store"
        return replace(value, expression=applied(operation, kind, value.expression))

    def each(self, written: Mapping[str, Any], build: Callable[[str, Any], Any]) -> dict[str, Any]:
        found = {}
        for name, item in written.items():
            with self.part():
                found[name] = build(name, item)
        return found

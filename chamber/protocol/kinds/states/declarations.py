"""What a task declares ahead of its states: variables, draws and bounds."""

from functools import partial
from typing import Any

from chamber.errors import suggest
from chamber.protocol.kinds.states.draws import Draw
from chamber.protocol.kinds.states.effects import TRAIN_KEYS, Bounds
from chamber.protocol.kinds.states.expression import Expression, named, whole
from chamber.protocol.kinds.states.parser import MAX_ITEMS
from chamber.protocol.kinds.states.quantities import NUMBER, Kind
from chamber.protocol.kinds.states.ranges import drawn
from chamber.protocol.kinds.states.reader import Reader
from chamber.protocol.kinds.states.written import Formula, WrittenDraw


class Declarations:
    """One that has a problem is left out, or is None in a scope."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._plan = reader, reader.plan
        self.variables: dict[str, Expression | None] = dict.fromkeys(self._plan.variables)
        self.starting = reader.each(self._plan.variables, self._variable)
        self.draws: dict[str, Draw] = reader.each(self._plan.draws, self._draw)
        self.ranges = {name: drawn(draw) for name, draw in self.draws.items()}
        self.scope = self.variables | dict.fromkeys(self._plan.draws)
        """The names that a state can use."""
        self.scope |= {name: named(name, draw.kind) for name, draw in self.draws.items()}
        self.bounds: dict[str, Bounds] = {}
        for name, bounds in reader.each(self._plan.bounds, self._bound).items():
            self.bounds |= dict.fromkeys(self._plan.groups("outputs").get(name, [name]), bounds)

    def _variable(self, name: str, formula: Formula) -> Any:
        value = self._reader.stored(name, formula, {})
        kind = value.expression.kind
        self.variables[name] = named(name, kind)
        if name in self._plan.kept:
            with self._reader.part(f"{formula.where}: {name}, as kept from the last session"):
                return kind.from_log(self._plan.kept[name])
        return value.work_out({})

    def _draw(self, name: str, written: WrittenDraw) -> Draw:
        method, value = written.method, self._reader.stored(written.method, written.values, {})
        kind, values = value.expression.kind, value.work_out({})
        if method == "exponential":
            if kind.depth or values <= 0:
                raise ValueError(f"{value.label}: give the mean, which must be above zero")
            return Draw(name, method, kind, (values,))
        if method == "uniform" and (kind.depth != 1 or len(values) != 2 or values[0] > values[1]):
            raise ValueError(f"{value.label}: give the least and the most, as in [5 s, 15 s]")
        if not kind.depth:
            raise ValueError(f"{value.label}: give a list, as in [1, 2, 3]")
        if written.copies:
            copies = partial(whole, least=1, most=MAX_ITEMS // len(values), what="it")
            values *= self._reader.value(
                "copies", written.copies, {}, NUMBER, convert=copies
            ).work_out({})
        weights = (1.0,) * len(values)
        if written.weights:
            given = self._reader.value("weights", written.weights, {}, NUMBER.deeper(1))
            weights = given.work_out({})
            if len(weights) != len(values) or min(weights) < 0 or not any(weights):
                raise ValueError(
                    f"{given.label}: give one for each of the {len(values)} values, "
                    "none negative and not all zero"
                )
        values = tuple(each for each, weight in zip(values, weights, strict=True) if weight)
        return Draw(name, method, kind.deeper(-1), values, tuple(filter(None, weights)))

    def _bound(self, name: str, formula: Formula) -> Bounds:
        if name not in (known := [*self._plan.groups("outputs"), *TRAIN_KEYS]):
            raise ValueError(
                f"{formula.where}: bounds: {name} is not known: {suggest(name, known)}"
            )
        value = self._reader.value(name, formula, {})
        kind, ends = value.expression.kind, value.work_out({})
        ends = ends if kind.depth else (0.0, ends)
        if kind.depth > 1 or len(ends) != 2 or not 0 <= ends[0] <= ends[1]:
            raise ValueError(f"{value.label}: give [least, most], or the most alone")
        return Bounds(ends[0], ends[1], Kind(kind.powers), formula.where)

"""What a lane does at each position. It is pure, so the session may plan far ahead."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from chamber.config.channels import Channels
from chamber.protocol.dose import Dose
from chamber.protocol.kinds.states import effects, flaws
from chamber.protocol.kinds.states.draws import Draw
from chamber.protocol.kinds.states.expression import FAILURES, Closure, Reader, cause_of
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import (
    MAX_PRESENT_RULES,
    Lane,
    Rule,
    State,
    Value,
)
from chamber.protocol.kinds.states.quantities import NUMBER, Kind
from chamber.protocol.kinds.states.ranges import drawn, rough, span
from chamber.protocol.kinds.states.written import END
from chamber.stimulation import Train
from chamber.tuples import make

_WORK_IN_A_SESSION = 5_000
"""For checking a changed parameter, while the board waits for its next states."""


class Position(NamedTuple):
    """All that a lane's future depends on."""

    state: str
    variables: tuple[Any, ...]
    draws: tuple[int, ...]
    """How many values each has given."""


class VisitRule(NamedTuple):
    number: int
    """Its place in `when`, from 0."""
    trigger: str
    """`after`, `input`, `held`, `release` or `operator`."""
    inputs: tuple[str, ...]
    wait_us: int
    amount: int
    """How many times, or how long held in us."""
    since_trial: bool
    prompt: str
    doses: tuple[Dose, ...]
    train: Train | None
    role: str
    own_current: bool
    outcome: str | None
    go: str
    error: str | None
    """Why its effects cannot be worked out. This ends the session only if the rule is met."""


class Visit(NamedTuple):
    state: str
    outputs: tuple[str, ...]
    flashing: tuple[str, ...]
    rules: tuple[VisitRule, ...]
    then: list[Position]
    """Where each rule leads."""
    trial: dict[str, object] | None
    draws: tuple[int, ...]
    """The position's, after those that the entry has read."""


_Trigger = tuple[tuple[str, ...], int, int]
_Delivery = tuple[tuple[Dose, ...], Train | None, str | None]
_Values = list[Any]
"""A position's variables, its draws' counters, and the counters again. Reading a draw moves its
second counter on, so every reading in one visit gives the same value."""


def _draw_reader(nth: Callable[[int], Any], place: int, draws: int) -> Closure:
    def read(values: _Values) -> Any:
        values[place + draws] = values[place] + 1
        return nth(values[place])

    return read


def _reader(lane: Lane, draws: dict[str, Draw], seed: int) -> Reader:
    readers: dict[str, Closure] = {name: itemgetter(n) for n, name in enumerate(lane.variables)}
    for place, name in enumerate(lane.draws, len(lane.variables)):
        readers[name] = _draw_reader(draws[name].stream(seed), place, len(lane.draws))
    return readers.__getitem__


class _Rule:
    """A rule, with all that is the same in every visit worked out."""

    def __init__(self, rule: Rule, lane: Lane, reader: Reader, machine: "Machine") -> None:
        self.condition, self._inputs, self._wait, self._amount = (
            value.closure(reader) if value else None
            for value in (rule.condition, rule.inputs, rule.wait, rule.amount)
        )
        self._pulses = [
            (pulse.outputs.closure(reader), pulse.amount.closure(reader), pulse.amount)
            for pulse in rule.pulses
        ]
        self._train = {key: value.closure(reader) for key, value in rule.train.items()}
        self._sets = [(lane.variables.index(n), v.closure(reader)) for n, v in rule.sets.items()]
        self._rule, self._machine, self._go = rule, machine, rule.go
        self._draws = any(value.reads.intersection(lane.draws) for value in rule.effects)
        self._with = lru_cache(maxsize=64)(self._visit_rule)
        varies = any(value and value.reads for value in (rule.inputs, rule.wait, rule.amount))
        self.fixed_trigger = None if varies else self.trigger([])
        self._fixed_delivery = self._fixed = None
        if not any(value.reads for value in rule.deliveries):
            self._fixed_delivery = self._delivery([])
            self._fixed = self.fixed_trigger and self._with(
                self.fixed_trigger, self._fixed_delivery
            )

    def trigger(self, values: _Values) -> _Trigger:
        inputs = self._inputs(values) if self._inputs else ()
        return (
            inputs,
            self._wait(values) if self._wait else 0,
            self._amount(values) if self._amount else 1 if inputs else 0,
        )

    def _delivery(self, values: _Values) -> _Delivery:
        rule, machine, train = self._rule, self._machine, None
        try:
            doses: tuple[Dose, ...] = ()
            for outputs, amount, written in self._pulses:
                doses += machine.doses(outputs(values), amount(values), written)
            if len(doses) > 1 and len({dose.output for dose in doses}) < len(doses):
                raise ValueError(f"{rule.written.where}: pulse: one output is named twice")
            if self._train:
                given = tuple([(key, work_out(values)) for key, work_out in self._train.items()])
                train = machine.train(rule, given)
            return doses, train, None
        except ValueError as error:
            return (), None, str(error)

    def _visit_rule(self, trigger: _Trigger, delivery: _Delivery) -> VisitRule:
        rule, written, (doses, train, error) = self._rule, self._rule.written, delivery
        return VisitRule(
            rule.number,
            rule.trigger,
            *trigger,
            written.since_trial,
            written.prompt,
            doses,
            train,
            written.role,
            written.own_strength,
            written.outcome,
            self._go,
            error,
        )

    def in_visit(
        self, trigger: _Trigger, values: _Values, variables: tuple[Any, ...], draws: tuple[int, ...]
    ) -> tuple[VisitRule, Position]:
        if self._draws:
            values = values.copy()
        rule = self._fixed or self._with(trigger, self._fixed_delivery or self._delivery(values))
        if self._sets:
            changed = list(variables)
            try:
                for place, work_out in self._sets:
                    changed[place] = work_out(values)
                variables = tuple(changed)
            except ValueError as failure:
                rule = self._with(trigger, ((), None, rule.error or str(failure)))
        if self._draws:
            draws = tuple(values[-len(draws) :])
        return rule, make(Position, (self._go, variables, draws))


class _State:
    def __init__(self, state: State, lane: Lane, reader: Reader, machine: "Machine") -> None:
        self._name, self._where = state.name, state.where
        self._outputs = state.outputs.closure(reader)
        self._flashing = state.flashing.closure(reader)
        self._begins_trial = state.trial is not None
        self._columns = [
            (name, value.expression.kind.logged, value.closure(reader))
            for name, value in (state.trial or {}).items()
        ]
        self._rules = [_Rule(rule, lane, reader, machine) for rule in state.rules]
        on_entry = [state.outputs, state.flashing, *(state.trial or {}).values()]
        on_entry += [value for rule in state.rules for value in rule.on_entry]
        self._draws = any(value.reads.intersection(lane.draws) for value in on_entry)

    def visit(self, variables: tuple[Any, ...], draws: tuple[int, ...]) -> Visit:
        values = [*variables, *draws, *draws]
        outputs, flashing = self._outputs(values), self._flashing(values)
        if flashing:
            outputs = tuple(output for output in outputs if output not in flashing)
        trial: dict[str, object] | None = None
        if self._begins_trial:
            trial = {}
            for name, logged, work_out in self._columns:
                trial[name] = logged(work_out(values))
        # Every draw of the entry must be read before any effect is worked out.
        present = []
        for rule in self._rules:
            if not rule.condition or rule.condition(values):
                present.append((rule, rule.fixed_trigger or rule.trigger(values)))
        if len(present) > MAX_PRESENT_RULES:
            raise ValueError(
                f"{self._where}: {self._name}: {len(present)} rules are present at once, "
                f"and the most is {MAX_PRESENT_RULES}"
            )
        if self._draws:
            draws = tuple(values[-len(draws) :])
        found, then = [], []
        for rule, trigger in present:
            in_visit, position = rule.in_visit(trigger, values, variables, draws)
            found.append(in_visit)
            then.append(position)
        return make(Visit, (self._name, outputs, flashing, tuple(found), then, trial, draws))


class Machine:
    def __init__(self, plan: States, seed: int, channels: Channels) -> None:
        if plan.uses_weight and not plan.weight_g:
            raise ValueError("this task uses `weight`, and the subject has not been weighed today")
        self.plan, self._seed, self._channels = plan, seed, channels
        self._program = program = plan.program
        self._doses = lru_cache(maxsize=256)(self._new_doses)
        self._train = lru_cache(maxsize=256)(self._one_train)
        self.lanes = tuple(lane.name for lane in program.lanes)
        self._states: list[dict[str, _State]] = []
        for lane in program.lanes:
            reader = _reader(lane, program.draws, seed)
            self._states.append({n: _State(s, lane, reader, self) for n, s in lane.states.items()})

    def start(self, lane: int) -> Position:
        own = self._program.lanes[lane]
        starting = tuple(self._program.starting[name] for name in own.variables)
        return Position(own.first, starting, (0,) * len(own.draws))

    def visit(self, lane: int, position: Position) -> Visit:
        """Raise ValueError, naming the file and line, if the state cannot be entered."""
        name, variables, counters = position
        if name == END:
            return Visit(END, (), (), (), [], None, counters)
        return self._states[lane][name].visit(variables, counters)

    def afresh(self, lane: int, position: Position) -> Position:
        """The same state again after a fault, with the draws that its entry read used up."""
        return position._replace(draws=self.visit(lane, position).draws)

    def _new_doses(self, outputs: tuple[str, ...], amount: float, kind: Kind) -> tuple[Dose, ...]:
        doses = []
        for output in outputs:
            if bounds := self._program.bounds.get(output):
                bounds.check(amount)
            role = self.plan.doses.get(output, "")
            doses.append(effects.dose(output, role, amount, kind, self._channels))
        return tuple(filter(None, doses))

    def doses(self, outputs: tuple[str, ...], amount: float, written: Value) -> tuple[Dose, ...]:
        try:
            return self._doses(outputs, amount, written.expression.kind)
        except FAILURES as error:
            raise ValueError(f"{written.label}: {cause_of(error)}") from None

    def _one_train(self, given: tuple[tuple[str, float], ...]) -> Train:
        for key, value in given:
            if bounds := self._program.bounds.get(key):
                bounds.check(value)
        return effects.train(dict(given), self.plan.ceiling)

    def train(self, rule: Rule, given: tuple[tuple[str, float], ...]) -> Train:
        try:
            return self._train(given)
        except FAILURES as error:
            raise ValueError(f"{rule.written.where}: stimulate: {cause_of(error)}") from None

    def shown(self, lane: int, values: Iterable[tuple[int, Any]]) -> dict[str, object]:
        """Return variables as the log shows them. Each comes with its place among the lane's."""
        names, kinds = self._program.lanes[lane].variables, self._program.kinds
        return {names[place]: kinds[names[place]].logged(value) for place, value in values}

    def with_parameter(self, name: str, text: str) -> "Machine":
        """A machine for the same positions. Raise ValueError if the change cannot be made."""
        plan = self.plan.with_parameter(name, text)
        if problems := flaws.errors(plan, _WORK_IN_A_SESSION) + plan.check_box(self._channels):
            raise ValueError(problems[0])
        return Machine(plan, self._seed, self._channels)

    def usual_dose(self, output: str) -> Dose | None:
        """For the operator: one pellet, or the least that a rule would give at the start."""
        program = self._program
        values = program.starting | {name: drawn(draw) for name, draw in program.draws.items()}
        found: list[Dose | None] = []
        for pulse in (pulse for pulse in self.plan.pulses if output in pulse.possible):
            amount, role = pulse.amount.expression, self.plan.doses.get(output, "")
            least = max(span(rough(amount, values)).least, pulse.range.least)
            least = 1 if amount.kind == NUMBER else min(least, pulse.range.most)
            try:
                found.append(effects.dose(output, role, least, amount.kind, self._channels))
            except ValueError:
                continue
        return min(filter(None, found), key=lambda dose: dose.on_us, default=None)

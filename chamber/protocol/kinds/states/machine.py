"""What a lane does at each position. It is pure, so the session may plan far ahead."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from chamber.config.channels import Channels
from chamber.protocol.dose import Dose
from chamber.protocol.kinds.states import effects, flaws
from chamber.protocol.kinds.states.expression import FAILURES, Values, cause_of
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import (
    MAX_PRESENT_RULES,
    Lane,
    Pulse,
    Rule,
    State,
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


Streams = Mapping[str, tuple[int, Callable[[int], Any]]]
"""For each of a lane's draws, its place among the counters, and its nth value."""
_Trigger = tuple[tuple[str, ...], int, int]
_Delivery = tuple[tuple[Dose, ...], Train | None, str | None]


class _Reading(dict[str, Any]):
    """A lane's variables, and each draw from when it is first read."""

    __slots__ = ("counters", "streams")
    counters: tuple[int, ...]
    streams: Streams

    def __missing__(self, name: str) -> Any:
        place, nth = self.streams[name]
        counters = self.counters
        value = self[name] = nth(counters[place])
        self.counters = (*counters[:place], counters[place] + 1, *counters[place + 1 :])
        return value


def _reading(values: Any, counters: tuple[int, ...], streams: Streams) -> _Reading:
    reading = _Reading(values)
    reading.counters, reading.streams = counters, streams
    return reading


class _Rule:
    """A rule, with all that is the same in every visit worked out."""

    def __init__(self, rule: Rule, lane: Lane, machine: "Machine") -> None:
        self.condition = rule.condition.work_out if rule.condition else None
        self._rule, self._machine, self._go = rule, machine, rule.go
        self._sets = [(lane.variables.index(name), v.work_out) for name, v in rule.sets.items()]
        self._draws = any(value.reads.intersection(lane.draws) for value in rule.effects)
        self._with = lru_cache(maxsize=64)(self._visit_rule)
        varies = any(value and value.reads for value in (rule.inputs, rule.wait, rule.amount))
        self.fixed_trigger = None if varies else self.trigger({})
        self._fixed_delivery = self._fixed = None
        if not any(value.reads for value in rule.deliveries):
            self._fixed_delivery = self._delivery({})
            self._fixed = self.fixed_trigger and self._with(
                self.fixed_trigger, self._fixed_delivery
            )

    def trigger(self, values: Values) -> _Trigger:
        rule = self._rule
        inputs = rule.inputs.work_out(values) if rule.inputs else ()
        return (
            inputs,
            rule.wait.work_out(values) if rule.wait else 0,
            rule.amount.work_out(values) if rule.amount else 1 if inputs else 0,
        )

    def _delivery(self, values: Values) -> _Delivery:
        rule, machine = self._rule, self._machine
        try:
            doses: list[Dose] = []
            for pulse in rule.pulses:
                doses += machine.doses(pulse, values)
            if len(doses) > 1 and len({dose.output for dose in doses}) < len(doses):
                raise ValueError(f"{rule.written.where}: pulse: one output is named twice")
            return tuple(doses), machine.train(rule, values) if rule.train else None, None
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
        self, trigger: _Trigger, values: _Reading, variables: tuple[Any, ...]
    ) -> tuple[VisitRule, Position]:
        if self._draws:
            values = _reading(values, values.counters, values.streams)
        rule = self._fixed or self._with(trigger, self._fixed_delivery or self._delivery(values))
        if self._sets:
            changed = list(variables)
            try:
                for place, work_out in self._sets:
                    changed[place] = work_out(values)
                variables = tuple(changed)
            except ValueError as failure:
                rule = self._with(trigger, ((), None, rule.error or str(failure)))
        return rule, make(Position, (self._go, variables, values.counters))


class Machine:
    def __init__(self, plan: States, seed: int, channels: Channels) -> None:
        if plan.uses_weight and not plan.weight_g:
            raise ValueError("this task uses `weight`, and the subject has not been weighed today")
        self.plan, self._seed, self._channels = plan, seed, channels
        self._program = program = plan.program
        self._dose = lru_cache(maxsize=256)(self._one_dose)
        self._train = lru_cache(maxsize=256)(self._one_train)
        self.lanes = tuple(lane.name for lane in program.lanes)
        self._streams: list[Streams] = [
            {
                name: (place, program.draws[name].stream(seed))
                for place, name in enumerate(lane.draws)
            }
            for lane in program.lanes
        ]
        self._states = [
            {
                name: (state, [_Rule(rule, lane, self) for rule in state.rules])
                for name, state in lane.states.items()
            }
            for lane in program.lanes
        ]

    def start(self, lane: int) -> Position:
        own = self._program.lanes[lane]
        starting = tuple(self._program.starting[name] for name in own.variables)
        return Position(own.first, starting, (0,) * len(own.draws))

    def visit(self, lane: int, position: Position) -> Visit:
        """Raise ValueError, naming the file and line, if the state cannot be entered."""
        name, variables, counters = position
        if name == END:
            return Visit(END, (), (), (), [], None, counters)
        state, rules = self._states[lane][name]
        names = self._program.lanes[lane].variables
        values = _reading(zip(names, variables), counters, self._streams[lane])  # noqa: B905
        outputs, flashing = state.outputs.work_out(values), state.flashing.work_out(values)
        if flashing:
            outputs = tuple(output for output in outputs if output not in flashing)
        trial = None if state.trial is None else _columns(state, values)
        # Every draw of the entry must be read before any effect is worked out.
        present = []
        for rule in rules:
            if not rule.condition or rule.condition(values):
                present.append((rule, rule.fixed_trigger or rule.trigger(values)))
        if len(present) > MAX_PRESENT_RULES:
            raise ValueError(
                f"{state.where}: {name}: {len(present)} rules are present at once, "
                f"and the most is {MAX_PRESENT_RULES}"
            )
        found, then = [], []
        for rule, trigger in present:
            in_visit, position = rule.in_visit(trigger, values, variables)
            found.append(in_visit)
            then.append(position)
        return make(Visit, (name, outputs, flashing, tuple(found), then, trial, values.counters))

    def afresh(self, lane: int, position: Position) -> Position:
        """The same state again after a fault, with the draws that its entry read used up."""
        return position._replace(draws=self.visit(lane, position).draws)

    def _one_dose(self, output: str, amount: float, kind: Kind) -> Dose | None:
        if bounds := self._program.bounds.get(output):
            bounds.check(amount)
        return effects.dose(output, self.plan.doses.get(output, ""), amount, kind, self._channels)

    def doses(self, pulse: Pulse, values: Values) -> list[Dose]:
        outputs, amount = pulse.outputs.work_out(values), pulse.amount.work_out(values)
        kind = pulse.amount.expression.kind
        try:
            return [dose for output in outputs if (dose := self._dose(output, amount, kind))]
        except FAILURES as error:
            raise ValueError(f"{pulse.amount.label}: {cause_of(error)}") from None

    def _one_train(self, given: tuple[tuple[str, float], ...]) -> Train:
        for key, value in given:
            if bounds := self._program.bounds.get(key):
                bounds.check(value)
        return effects.train(dict(given), self.plan.ceiling)

    def train(self, rule: Rule, values: Values) -> Train:
        given = tuple([(key, value.work_out(values)) for key, value in rule.train.items()])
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


def _columns(state: State, values: Values) -> dict[str, object]:
    columns = (state.trial or {}).items()
    return {name: value.expression.kind.logged(value.work_out(values)) for name, value in columns}

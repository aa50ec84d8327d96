"""From the texts of a plan to its Program. Every problem is reported, each with its line."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from chamber.errors import InputError, suggest
from chamber.protocol.kinds.states.declarations import Declarations
from chamber.protocol.kinds.states.deliveries import Deliveries
from chamber.protocol.kinds.states.effects import time_us
from chamber.protocol.kinds.states.expression import constant, whole
from chamber.protocol.kinds.states.measures import count_of, summary_of
from chamber.protocol.kinds.states.program import (
    MAX_PRESENT_RULES,
    MAX_PULSES,
    MAX_WAIT_US,
    Lane,
    Program,
    Rule,
    State,
    Value,
)
from chamber.protocol.kinds.states.quantities import NUMBER, TIME, Kind
from chamber.protocol.kinds.states.ranges import rough, some
from chamber.protocol.kinds.states.reader import Reader
from chamber.protocol.kinds.states.room import room_problems
from chamber.protocol.kinds.states.written import END, WrittenRule, WrittenState
from chamber.stimulation import MAX_HOLD_US, Train

if TYPE_CHECKING:
    from chamber.protocol.kinds.states.plan import States

MAX_TIMES = 10**9


class _Compiler:
    def __init__(self, plan: "States") -> None:
        self._plan, self._reader = plan, Reader(plan)
        self._declared = Declarations(self._reader)
        self._deliveries = Deliveries(self._reader, self._declared)
        self._report = self._reader.problems.append

    def _rule(
        self, number: int, written: WrittenRule, lane: Mapping[str, WrittenState]
    ) -> Rule | None:
        given, scope, before = written.values, self._declared.scope, len(self._reader.problems)
        trigger = next(
            (key for key in ("held", "input", "release", "after") if key in given), "operator"
        )

        def read(key: str, *kinds: Kind, **options: Any) -> Value | None:
            with self._reader.part():
                if key in given:
                    return self._reader.value(key, given[key], scope, *kinds, **options)
            return None

        if (go := written.go.text) not in (*lane, END):
            hint = suggest(go, [*lane, END])
            self._report(f"{written.go.where}: go: {go[:60]} is not a state here: {hint}")
        if written.since_trial and all(state.trial is None for state in lane.values()):
            self._report(f"{written.where}: since: no state here begins a trial")
        condition = read("if", NUMBER)
        self._reader.is_absent = bool(condition and condition.expression == constant(0.0))
        longest_us = MAX_HOLD_US if written.since_trial else MAX_WAIT_US
        wait = read("after", TIME, convert=partial(time_us, most_us=longest_us))
        inputs = read("release" if trigger == "release" else "input", channels="inputs")
        amount = read("held", TIME, convert=partial(time_us, most_us=MAX_HOLD_US)) or read(
            "times", NUMBER, convert=partial(whole, least=1, most=MAX_TIMES, what="it")
        )
        if inputs:
            found = some(rough(inputs.expression, {}))
            if found.at_once != 1 and (trigger == "held" or inputs.expression.value == ()):
                self._report(f"{inputs.label}: {trigger} needs one channel")
        pulses, sets, train, extremes = [], {}, {}, tuple[Train, ...]()
        for key, formula in written.pulses.items():
            with self._reader.part():
                pulses.append(self._deliveries.pulse(key, formula))
        if sum(some(rough(pulse.outputs.expression, {})).at_once for pulse in pulses) > MAX_PULSES:
            self._report(f"{written.where}: a rule can pulse at most {MAX_PULSES} outputs")
        if self._plan.is_capped and sum(map(self._deliveries.rewards_in, pulses)) > 1:
            self._report(
                f"{written.where}: this rule gives more than one reward, and the board would count "
                "only one towards `stop: {rewards}`. Keep one dose here, and go to a new state "
                f"that gives the next: `when: [{{after: 0 s, pulse: {{...}}, go: {go[:60]}}}]`. "
                "Each then counts as one reward, so allow for both in the cap"
            )
        with self._reader.part():
            train = self._deliveries.train(written) if written.role else {}
            if train and not self._reader.is_absent:
                extremes = self._deliveries.extremes(train, written.where)
        for name, formula in written.sets.items():
            with self._reader.part():
                if name not in self._declared.variables:
                    hint = suggest(name, self._declared.variables)
                    raise ValueError(f"{formula.where}: set: {name} is not a variable: {hint}")
                kind = self._reader.value("set", replace(formula, text=name), scope).expression.kind
                sets[name] = self._reader.stored(name, formula, scope, kind)
        is_absent, self._reader.is_absent = self._reader.is_absent, False
        if is_absent or len(self._reader.problems) > before:
            return None
        return Rule(
            number,
            written,
            trigger,
            condition,
            inputs,
            wait,
            amount,
            tuple(pulses),
            train,
            extremes,
            sets,
        )

    def _state(self, name: str, written: WrittenState, lane: Mapping[str, WrittenState]) -> State:
        found = (self._rule(number, rule, lane) for number, rule in enumerate(written.rules))
        rules = tuple(filter(None, found))
        if not written.rules:
            self._report(
                f"{written.where}: {name} has no rule, so nothing could leave it: add `when`"
            )
        if sum(not rule.condition for rule in rules) > MAX_PRESENT_RULES:
            self._report(
                f"{written.where}: {name}: at most {MAX_PRESENT_RULES} rules can be present at once"
            )
        outputs, flashing = (
            self._reader.value(key, formula, self._declared.scope, channels="outputs")
            for key, formula in (("with", written.outputs), ("flash", written.flashing))
        )
        for value in (outputs, flashing):
            for output in sorted(some(rough(value.expression, {})).names & set(self._plan.doses)):
                self._report(f"{value.label}: {output} is a dose, and can only be pulsed")
        columns = {
            f.text: self._reader.stored("trial", f, self._declared.scope)
            for f in written.trial or ()
        }
        trial = None if written.trial is None else columns
        return State(name, written.where, outputs, flashing, trial, rules)

    def _lanes(self) -> tuple[Lane, ...]:
        owners = self._reader.owners
        lanes: dict[str, dict[str, State]] = {}
        for lane, written in self._plan.lanes.items():
            states = lanes[lane] = {}
            self._reader.lane = lane
            for name, state in written.items():
                with self._reader.part():
                    states[name] = self._state(name, state, written)
        self._reader.lane = None
        first = next(iter(lanes))
        return tuple(
            Lane(
                lane,
                states,
                tuple(name for name in self._declared.variables if owners.get(name, first) == lane),
                tuple(name for name in self._declared.draws if owners.get(name) == lane),
            )
            for lane, states in lanes.items()
        )

    def program(self) -> Program:
        plan, reader, declared = self._plan, self._reader, self._declared
        lanes = self._lanes()
        counts = reader.each(plan.counts, lambda _, count: count_of(reader, declared, count))
        summary = reader.each(plan.summary, partial(summary_of, reader, declared))
        trial_summary = reader.each(plan.trial_summary, partial(summary_of, reader, declared))
        if problems := reader.problems + room_problems(lanes):
            raise InputError(*problems)
        kinds = {name: e.kind for name, e in (reader.parameters | declared.variables).items() if e}
        return Program(
            lanes,
            declared.starting,
            kinds,
            declared.draws,
            declared.bounds,
            counts,
            summary,
            trial_summary,
            reader.uses_weight,
        )


def compiled(plan: "States") -> Program:
    """Raise InputError with every problem."""
    return _Compiler(plan).program()

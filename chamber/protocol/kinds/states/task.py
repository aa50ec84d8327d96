"""Runs a state task: gives each lane's visits to the board, and logs the states and trials."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from chamber.events import details
from chamber.hardware.board import ANSWER, ELAPSED, HOLD, PRESSES, RELEASES
from chamber.protocol.dose import Dose, pulse_of
from chamber.protocol.kinds.states.machine import Machine, Position, Visit, VisitRule
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.room import largest_size
from chamber.protocol.kinds.states.totals import Totals
from chamber.protocol.kinds.states.written import END
from chamber.protocol.plan import Task
from chamber.tasks.actions import Action, Actions, Mark, Rule, Stimulate, cancel, prompt
from chamber.tasks.box import Box
from chamber.tasks.graph import Place
from chamber.tasks.shapes import Exit, Layout
from chamber.tuples import make

_KINDS = {"after": ELAPSED, "input": PRESSES, "held": HOLD, "release": RELEASES, "operator": ANSWER}
_REWARD = Mark("reward", "", "")


def _actions(lane: str, rule: VisitRule) -> Actions:
    actions: list[Action] = [Mark("outcome", lane, f"name={rule.outcome}")] if rule.outcome else []
    actions += map(pulse_of, rule.doses)
    if rule.train:
        logged = any(dose.role == "reward" for dose in rule.doses)
        note = _REWARD if rule.role == "reward" and not logged else None
        actions.append(Stimulate(rule.train, rule.role, rule.own_current, note))
    return (*actions, cancel()) if rule.go == END else tuple(actions)


class _Lane:
    def __init__(self, index: int, machine: Machine, box: Box) -> None:
        self.machine, self.name = machine, machine.lanes[index]
        self.position = machine.start(index)
        self.trial_age_us = 0
        self.largest_size = largest_size(machine.plan.program.lanes[index])
        self._reached: dict[str, set[int | None]] = defaultdict(set)
        """For each state: None if it was entered, and each rule that was met."""
        self.in_trial = False
        self._index, self._box = index, box
        self._states = machine.plan.lanes[self.name]
        self._trial_states = {name for name, s in self._states.items() if s.trial is not None}
        self._trial_end = Mark("trial_end", self.name, "complete=1")
        self._logged = self.position.variables
        self._in_visit = False
        self._trials = 0
        self._exit = lru_cache(maxsize=256)(self._new_exit)
        self._layout = lru_cache(maxsize=256)(self._new_layout)
        self.place = lru_cache(maxsize=32)(self._new_place)
        self._state_row = lru_cache(maxsize=256)(self._new_state_row)

    def use(self, machine: Machine) -> None:
        self.machine = machine
        self.place.cache_clear()

    def _new_exit(self, rule: VisitRule) -> Exit:
        actions = () if rule.error else _actions(self.name, rule)
        trigger = Rule(_KINDS[rule.trigger], rule.inputs, rule.wait_us, rule.amount, actions)
        goes_on = not rule.error and rule.go != END
        return Exit(trigger, goes_on, rule.since_trial, rule.go in self._trial_states, rule.error)

    def _new_layout(
        self, state: str, on: tuple[str, ...], flash: tuple[str, ...], rules: tuple[VisitRule, ...]
    ) -> Layout:
        return Layout(tuple(map(self._exit, rules)), on, flash, state in self._trial_states)

    def _new_place(self, position: Position) -> Place:
        visit = self.machine.visit(self._index, position)
        state, outputs, flashing, rules, then, _, _ = visit
        return self._layout(state, outputs, flashing, rules), then, visit

    def _new_state_row(self, state: str, *changed: tuple[int, Any]) -> Mark:
        named, shown = details(name=state), self.machine.shown(self._index, changed)
        return Mark("state", self.name, f"{named} {details(**shown)}" if shown else named)

    def _take_changes(self) -> list[tuple[int, Any]]:
        """Return each variable that the log has yet to show, with its place."""
        before, self._logged = self._logged, self.position.variables
        return [(place, new) for place, new in enumerate(self._logged) if new != before[place]]

    def _log_state(self) -> None:
        state, variables, _ = self.position
        if variables == self._logged:
            self._box.write(self._state_row(state))
        else:
            self._box.write(self._state_row(state, *self._take_changes()))

    def log_variables(self) -> None:
        """A rule has set these, and the state that it leads to will never be entered."""
        if shown := self.machine.shown(self._index, self._take_changes()):
            self._box.write(Mark("variables", self.name, details(**shown)))

    def end_trial(self) -> None:
        if self.in_trial:
            self.in_trial = False
            self._box.write(self._trial_end)

    def _injects(self, visit: Visit, rule: VisitRule) -> bool:
        return self._states[visit.state].rules[rule.number].injection

    def _begin_trial(self, columns: dict[str, object]) -> None:
        self.end_trial()
        self.in_trial, self._trials = True, self._trials + 1
        detail = details(**{"trial": self._trials} | columns)
        self._box.write(make(Mark, ("trial_start", self.name, detail)))

    def enter(self, visit: Visit) -> None:
        self._in_visit = True
        self._reached[visit.state].add(None)
        self._log_state()
        if visit.trial is not None:
            self._begin_trial(visit.trial)
        for rule in visit.rules:
            if rule.trigger == "operator":
                self._box.write(prompt(self.name, rule.prompt, self._injects(visit, rule)))
                break

    def leave(self, visit: Visit, index: int) -> None:
        rule = visit.rules[index]
        self._reached[visit.state].add(rule.number)
        if rule.trigger == "operator" and self._injects(visit, rule):
            self._box.log_injection(self.name)
        if not rule.error:
            self.position, self._in_visit = visit.then[index], False
            if rule.go == END:
                self._log_state()

    def start_afresh(self) -> None:
        """A fault has cut the visit, and the session has logged its trial as incomplete."""
        if self._in_visit:
            self.position = self.machine.afresh(self._index, self.position)
        self.in_trial = self._in_visit = False

    def never_reached(self) -> Iterator[str]:
        for name, state in self._states.items():
            whole_name = f"{self.name}.{name}" if self.name else name
            if None not in self._reached[name]:
                yield f"{state.where}: the state {whole_name} was never reached"
                continue
            for number, rule in enumerate(state.rules):
                if number not in self._reached[name]:
                    yield f"{rule.where}: rule {number + 1} of {whole_name} was never met"


class StatesTask(Task):
    def __init__(self, plan: States) -> None:
        self._plan, self._totals = plan, Totals(plan)
        self._lanes: list[_Lane] = []

    async def run(self, box: Box) -> None:
        if not self._lanes:
            machine = Machine(self._plan, box.seed, box.channels)
            self._lanes = [_Lane(index, machine, box) for index in range(len(machine.lanes))]
            box.follow(self._totals.followers)
        for lane in self._lanes:
            lane.start_afresh()
        await box.walk(self._lanes)
        for lane in self._lanes:
            lane.end_trial()

    def log_variables(self) -> None:
        for lane in self._lanes:
            lane.log_variables()

    def close(self, box: Box) -> None:
        if self._lanes and (summary := self._totals.summary()):
            values = {name: "" if value is None else value for name, value in summary.items()}
            box.write(Mark("summary", "", details(**values)))

    def remarks(self) -> list[str]:
        unreached = [remark for lane in self._lanes for remark in lane.never_reached()]
        return unreached or ["Every state was reached, and every rule was met."]

    def change(self, name: str, text: str) -> None:
        if not self._lanes:
            raise ValueError("the task has not begun")
        machine = self._lanes[0].machine.with_parameter(name, text)
        for lane in self._lanes:
            lane.use(machine)

    def free_dose(self, output: str) -> Dose | None:
        return self._lanes[0].machine.usual_dose(output) if self._lanes else None

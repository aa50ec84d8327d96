"""A state task, resolved. It holds texts and no code, so session.json stores it as it is."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Literal, Self

from chamber.config.channels import Channels
from chamber.config.limits import Ceiling, Limits
from chamber.errors import InputError, suggest
from chamber.protocol.dose import Dose
from chamber.protocol.kinds.states import effects
from chamber.protocol.kinds.states.compiler import compiled
from chamber.protocol.kinds.states.most import SessionLimits, least_us_a_train
from chamber.protocol.kinds.states.program import Program, Pulse
from chamber.protocol.kinds.states.quantities import NUMBER, TIME, VOLUME, Kind
from chamber.protocol.kinds.states.ranges import rough, some
from chamber.protocol.kinds.states.written import (
    END,
    Formula,
    WrittenCount,
    WrittenDraw,
    WrittenState,
)
from chamber.protocol.plan import Plan, Task
from chamber.protocol.rewards import Reward, strongest_first
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.stimulation import Train

if TYPE_CHECKING:
    from chamber.protocol.kinds.states.machine import Machine
    from chamber.protocol.kinds.states.tally import Tally


def expanded(sizes: dict[str, int]) -> dict[str, tuple[str, ...]]:
    """The channels of each group. A group of one has no digit."""
    return {
        name: tuple(f"{name}{n + 1}" for n in range(size)) if size > 1 else (name,)
        for name, size in sizes.items()
    }


@dataclass(frozen=True)
class States(Plan):
    input_groups: dict[str, int]
    output_groups: dict[str, int]
    dose_groups: dict[str, Formula]
    parameters: dict[str, Formula]
    """With those of the subject's values that it names."""
    fixed: tuple[str, ...]
    """The parameters that cannot be changed during a session."""
    variables: dict[str, Formula]
    keep: tuple[str, ...]
    draws: dict[str, WrittenDraw]
    bounds: dict[str, Formula]
    train: dict[str, Formula]
    lanes: dict[str, dict[str, WrittenState]]
    counts: dict[str, WrittenCount]
    summary: dict[str, Formula]
    trial_summary: dict[str, Formula]
    limits: dict[str, Any] = field(compare=False)
    """The fields of the Ceiling against which computed trains are held."""
    weight_g: float | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    """Starting values for the variables of `keep`, as the log shows them."""
    is_capped: bool = False
    """Its `stop` counts rewards."""
    stood: dict[str, str] = field(default_factory=dict)
    """After a crash: the state in which each lane goes on."""
    counted: dict[str, int] = field(default_factory=dict)
    """After a crash: the counts and outcomes so far, which the summary includes."""
    task: Literal["states"] = "states"

    @cached_property
    def program(self) -> Program:
        """Raises InputError, as for a weight that takes a dose past its bounds."""
        program = compiled(self)
        lanes = list(program.lanes)
        for place, lane in enumerate(lanes):
            if state := lane.states.get(self.stood.get(lane.name, "")):
                lanes[place] = replace(lane, states={state.name: state} | lane.states)
        return replace(program, lanes=tuple(lanes))

    @cached_property
    def ceiling(self) -> Ceiling:
        others = {key: value for key, value in self.limits.items() if key != "limits"}
        return Ceiling(Limits().model_copy(update=self.limits["limits"]), **others)

    def __getstate__(self) -> dict[str, Any]:
        """Closures cannot be sent to another process."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def groups(self, side: str) -> dict[str, tuple[str, ...]]:
        """The channels that each name stands for, among the `inputs` or the `outputs`."""
        groups = expanded(self.input_groups if side == "inputs" else self.output_groups)
        return groups | {name: (name,) for group in groups.values() for name in group}

    @property
    def inputs(self) -> tuple[str, ...]:
        return sum(expanded(self.input_groups).values(), ())

    @property
    def outputs(self) -> tuple[str, ...]:
        return sum(expanded(self.output_groups).values(), ())

    @cached_property
    def doses(self) -> dict[str, str]:
        groups = self.groups("outputs")
        return {name: role.text for key, role in self.dose_groups.items() for name in groups[key]}

    @property
    def outcomes(self) -> tuple[str, ...]:
        rules = (r for lane in self.lanes.values() for state in lane.values() for r in state.rules)
        return tuple(dict.fromkeys(rule.outcome for rule in rules if rule.outcome))

    @property
    def uses_weight(self) -> bool:
        return self.program.uses_weight

    def with_weight(self, weight_g: float) -> Self:
        return replace(self, weight_g=weight_g)

    @property
    def mixes_trains(self) -> bool:
        return len(self.trains) > 1

    @property
    def pulses(self) -> list[Pulse]:
        return [pulse for rule in self.program.rules for pulse in rule.pulses]

    @property
    def needed_calibrations(self) -> dict[str, str]:
        """For each output whose dose is an amount, `mL` or `pellets`."""
        return {
            output: "mL" if kind == VOLUME else "pellets"
            for pulse in self.pulses
            if (kind := pulse.amount.expression.kind) != TIME
            for output in sorted(pulse.possible)
        }

    @property
    def rewards(self) -> list[Reward]:
        """The extremes of each rule's train. Those at the session's current come first."""
        rules = sorted(
            self.program.rules,
            key=lambda rule: (rule.written.own_strength, rule.written.role != "reward"),
        )
        trains = (train for rule in rules for train in strongest_first(rule.extremes))
        return list(dict.fromkeys(trains))

    def has_own_current(self, train: Train) -> bool:
        rules = self.program.rules
        return all(rule.written.own_strength for rule in rules if train in rule.extremes)

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        from chamber.protocol.kinds.states.task import StatesTask

        return StatesTask(self)

    @property
    def needed_channels(self) -> set[str]:
        return super().needed_channels | {*self.inputs, *self.outputs}

    @property
    def default_rat(self) -> str:
        """`primed`, if each reward is for the one response that follows a free train."""
        rules = [(n, r) for lane in self.lanes.values() for n in lane for r in lane[n].rules]
        offers = {rule.go.text for _, rule in rules if rule.role == "prime"}
        paid = [(name, rule.go.text) for name, rule in rules if rule.role == "reward"]
        answers = paid and all(name in offers and go not in offers for name, go in paid)
        return "primed" if answers else "explorer"

    def trial_states(self, lane: int) -> set[str]:
        states = list(self.lanes.values())[lane]
        return {name for name, state in states.items() if state.trial is not None}

    @property
    def has_trials(self) -> bool:
        return any(map(self.trial_states, range(len(self.lanes))))

    @property
    def has_breaks(self) -> bool:
        return False

    def longest_us(self, most_rewards: float) -> float:
        """It leaves out any wait for a dose whose length only the rig knows."""
        return SessionLimits(self.program, self.doses, inf, most_rewards).longest_us(0)

    def most_amount(self, limit_us: float) -> float:
        if not self.trains:
            return 0
        trains = SessionLimits(self.program, self.doses, limit_us, inf).of_trains()
        return trains * max(train.amount for train in self.trains)

    def quickest_trains(self) -> list[tuple[Train, int, bool]]:
        """The trains of all the rules count together."""
        if not (rules := [rule for rule in self.program.rules if rule.extremes]):
            return []
        cycle_us = least_us_a_train(self.program)
        return [
            (train, max(cycle_us, train.occupies_us), rule.trigger == "input")
            for rule in rules
            for train in rule.extremes
        ]

    @property
    def asks_operator(self) -> bool:
        return any(rule.trigger == "operator" for rule in self.program.rules)

    @property
    def injects(self) -> bool:
        return any(rule.written.injection for rule in self.program.rules)

    @property
    def expects_steady_work(self) -> bool:
        return any(rule.inputs and rule.written.role == "reward" for rule in self.program.rules)

    @property
    def summary_kinds(self) -> dict[str, Kind]:
        return {name: value.expression.kind for name, value in self.program.summary.items()}

    @property
    def changeable(self) -> dict[str, str]:
        used = self.program.kinds.keys() - self.fixed
        return {name: value.text for name, value in self.parameters.items() if name in used}

    def _machine(self, channels: Channels) -> "Machine":
        from chamber.protocol.kinds.states.machine import Machine

        return Machine(self, 0, channels)

    def changed(self, name: str, text: str, channels: Channels) -> Plan:
        return self._machine(channels).with_parameter(name, text).plan

    def free_doses(self, channels: Channels) -> dict[str, Dose]:
        usual = filter(None, map(self._machine(channels).usual_dose, self.outputs))
        return super().free_doses(channels) | {dose.output: dose for dose in usual}

    def tally(self) -> "Tally":
        from chamber.protocol.kinds.states.tally import Tally

        return Tally(self)

    def continued(self, progress: StudyProgress, surveys: int | None) -> tuple[Self, StudyProgress]:
        kept = {name: progress.kept[name] for name in self.keep if name in progress.kept}
        plan = replace(self, kept=kept) if kept else self
        try:
            plan.program  # noqa: B018
        except InputError as error:
            advice = "`chamber phase --to`, with the number of this phase, forgets the kept values"
            raise InputError(*error.problems, advice) from None
        return plan, progress

    def resumed(self, done: PartDone) -> Self | None:
        """As after a fault, each lane begins its state again, with its variables."""
        if END in done.states.values():
            return None
        plan = self
        for name, text in done.parameters.items():
            plan = replace(
                plan, parameters=plan.parameters | {name: Formula(text, "the new value")}
            )
        known = {name: value for name, value in done.variables.items() if name in self.variables}
        return replace(plan, kept=self.kept | known, stood=done.states, counted=done.counts)

    def with_parameter(self, name: str, text: str) -> Self:
        """Raise ValueError if the name is not known, or the task could not run with this value."""
        name = name.strip().lower()
        known = [each for each in self.parameters if each not in self.fixed]
        if name in self.fixed:
            raise ValueError(
                f"{name} is fixed when the session starts, and cannot be changed in it"
            )
        if name not in known:
            raise ValueError(f"{name[:60]} is not a parameter: {suggest(name, known)}")
        changed = replace(self, parameters=self.parameters | {name: Formula(text, "the new value")})
        try:
            before, after = self.program.kinds.get(name), changed.program.kinds.get(name)
        except InputError as error:
            raise ValueError(error.problems[0]) from None
        if not before or not after:
            raise ValueError(f"no expression uses {name}")
        if after != before:
            raise ValueError(f"{text[:60]} is {after}, and {name} is {before}")
        starting = changed.program.starting
        if starting != self.program.starting and changed.program == replace(
            self.program, starting=starting
        ):
            raise ValueError(f"{name} only gives a variable its first value, which is past")
        if changed.uses_weight and not self.weight_g and not self.uses_weight:
            raise ValueError("this session has no weight")
        return changed

    def check_box(self, channels: Channels) -> list[str]:
        """Why this box cannot run it, each with its line."""
        try:
            return list(dict.fromkeys(self._misfits(channels)))
        except InputError as error:
            return list(error.problems)

    def _misfits(self, channels: Channels) -> Iterator[str]:
        for key, role in self.dose_groups.items():
            for output in self.groups("outputs")[key]:
                if output not in channels.longest_us:
                    yield (
                        f"{role.where}: doses: {output} gives a {role.text}, so the rig file must "
                        "give it a longest on-time"
                    )
        for state in (state for lane in self.program.lanes for state in lane.states.values()):
            for value in (state.outputs, state.flashing):
                for output in sorted(some(rough(value.expression, {})).names):
                    if output in channels.longest_us:
                        yield f"{value.label}: {output} has a longest on-time, so pulse it"
        for pulse in self.pulses:
            amount, most = pulse.amount.expression, pulse.range.most
            if most == inf or ("weight" in amount.names and not self.weight_g):
                most = 0
            for output in sorted(pulse.possible):
                try:
                    whole = (most + 1e-9) // 1 if amount.kind == NUMBER else most
                    effects.dose(output, "", whole, amount.kind, channels)
                except ValueError as error:
                    yield f"{pulse.amount.label}: {error}"

"""The file of a state task, and the way from it to a plan."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from chamber.config.document import Map
from chamber.config.fields import AnyCase, Finding, problems
from chamber.config.limits import Ceiling
from chamber.errors import InputError, suggest
from chamber.events import LEVER_INPUTS, OUTPUTS
from chamber.hardware.board import LANES
from chamber.protocol.file import TaskFile
from chamber.protocol.kinds.states import flaws
from chamber.protocol.kinds.states.describe import table
from chamber.protocol.kinds.states.effects import TRAIN_KEYS
from chamber.protocol.kinds.states.parser import KEYWORDS, TRUTHS
from chamber.protocol.kinds.states.plan import States, expanded
from chamber.protocol.kinds.states.sections import (
    Code,
    CountSection,
    DrawSection,
    Listed,
    RuleSection,
    StateSection,
    Word,
    as_text,
)
from chamber.protocol.kinds.states.source import where_is
from chamber.protocol.kinds.states.written import (
    END,
    Formula,
    WrittenCount,
    WrittenDraw,
    WrittenRule,
    WrittenState,
)
from chamber.protocol.parameters import SUBJECT_VALUES
from chamber.protocol.plan import Table

MAX_STATES = 200
MAX_NAMES = 100
"""Of variables, and likewise of draws, counts and summaries."""
MAX_CHANNELS = {"inputs": 12, "outputs": 32}
_NOT_AMONG = {
    "inputs": (*OUTPUTS, "pulse", "shunt"),
    "outputs": (*LEVER_INPUTS, "pulse", "shunt", "sync", "ttl"),
}
_RESERVED = (*KEYWORDS, *TRUTHS, "weight", "name")

_Path = tuple[str | int, ...]


def _as_groups(value: object) -> object:
    if isinstance(value, str):
        value = [value] if value else []
    if not isinstance(value, list):
        return value
    if not all(isinstance(name, str) for name in value):
        raise ValueError(
            "give a list of names, or the size of each group, as in {hole: 5, tray: 1}"
        )
    if twice := [name for name in value[:100] if value.count(name) > 1]:
        raise ValueError(f"{twice[0]} is given twice")
    return dict.fromkeys(value, 1)


Groups = Annotated[
    dict[Word, Annotated[int, Field(ge=1, le=32)]],
    BeforeValidator(_as_groups, json_schema_input_type=dict[str, int | str] | list[str]),
]
Lane = Annotated[dict[Word, StateSection], Field(min_length=1, max_length=MAX_STATES)]


class StatesProtocol(TaskFile):
    """Any task, as states and the rules that lead from one to the next."""

    task: Annotated[Literal["states"], AnyCase]
    inputs: Groups = Field({}, description="A list of names, or the size of each group.")
    outputs: Groups = Field({}, description="Likewise. `lamp: 3` is `lamp1` to `lamp3`.")
    doses: dict[Word, Annotated[Literal["reward", "shock"], AnyCase]] = Field(
        {}, description="The outputs that give something, and so can only be pulsed:"
    )
    bounds: dict[Word, Code] = Field(
        {},
        description="`[least, most]` for a computed dose, by its output, or for a train's "
        "`current`, `power`, `frequency`, `pulse` or `duration`. A value outside them ends the "
        "session.",
    )
    variables: dict[Word, Code] = Field({}, max_length=MAX_NAMES, description="Their first values.")
    keep: Annotated[list[Word], Listed] = Field(
        [], description="The variables that start where the subject's last session left them."
    )
    draws: dict[Word, DrawSection] = Field({}, max_length=MAX_NAMES)
    states: Lane | None = Field(None, description="The first is the start.")
    lanes: dict[Word, Lane] | None = Field(
        None,
        min_length=1,
        max_length=LANES,
        description="In place of states: up to 4 sets of states that run side by side.",
    )
    count: dict[Word, CountSection] = Field({}, max_length=MAX_NAMES)
    summary: dict[Word, Code] = Field(
        {}, max_length=MAX_NAMES, description="Expressions over variables, counts and outcomes."
    )
    trial_summary: dict[Word, Code] = Field(
        {}, max_length=MAX_NAMES, description="Likewise, for each trial."
    )

    can_be_divided = False
    _tree: Map = PrivateAttr(default_factory=Map)
    _fixed: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _resolves(self, info: ValidationInfo) -> Self:
        """The rest is left to `check`, which knows the lines."""
        if found := [*self._misnamed_channels(), *self._misnamed_values()]:
            raise problems(found)
        return self

    def _misnamed_channels(self) -> Iterator[Finding]:
        seen: set[str] = set()
        for side, sizes in (("inputs", self.inputs), ("outputs", self.outputs)):
            if sum(sizes.values()) > MAX_CHANNELS[side]:
                yield f"a box has at most {MAX_CHANNELS[side]} {side}", (side,)
                return
            for group, members in expanded(sizes).items():
                for name in dict.fromkeys((group, *members)):
                    if name in seen or name in KEYWORDS:
                        yield f"the name {name} is taken", (side, group)
                    elif name in _NOT_AMONG[side]:
                        yield f"{name} has a use of its own, and cannot be here", (side, group)
                    seen.add(name)
        groups = expanded(self.outputs)
        known = list(dict.fromkeys([*groups, *sum(groups.values(), ())]))
        for name in self.doses:
            if name not in known:
                yield f"{name} is not among the outputs: {suggest(name, known)}", ("doses", name)
        if self.feeder_us:
            yield "here a rule gives it, as in `pulse: {feeder: 50 ms}`", ("feeder",)

    def _misnamed_values(self) -> Iterator[Finding]:
        if bool(self.states) == bool(self.lanes):
            yield "give either states or lanes", ()
        for path, states in self._lanes().values():
            if END in states:
                yield "`go: end` ends the session, so no state can have this name", (*path, END)
        taken: dict[str, str] = {}
        for key in ("parameters", "variables", "draws"):
            for name in getattr(self, key):
                if name in _RESERVED:
                    yield f"{name} has a meaning of its own: choose another name", (key, name)
                elif name not in SUBJECT_VALUES and taken.setdefault(name, key) != key:
                    yield f"{name} is among the {taken[name]} too", (key, name)
        rules = (r for _, lane in self._lanes().values() for s in lane.values() for r in s.when)
        for name in sorted({rule.outcome for rule in rules}.intersection(self.count), key=str):
            yield f"{name} is an outcome too", ("count", str(name))
        for name in self.keep:
            if name not in self.variables:
                yield f"{name} is not a variable: {suggest(name, self.variables)}", ("keep",)

    def _lanes(self) -> dict[str, tuple[_Path, Mapping[str, StateSection]]]:
        if self.states:
            return {"": (("states",), self.states)}
        return {name: (("lanes", name), lane) for name, lane in (self.lanes or {}).items()}

    def check(self, tree: Map, fixed: Collection[str], ceiling: Ceiling) -> None:
        """Take the lines from the file's tree. Raise InputError if the task has a flaw."""
        self._tree, self._fixed = tree, tuple(sorted(fixed))
        if found := flaws.errors(self.resolve(ceiling)):
            raise InputError(*found)

    def _at(self, text: str, *path: str | int) -> Formula:
        return Formula(text, where_is(self._tree, *path))

    def _all_at(self, texts: Mapping[str, Any], *path: str | int) -> dict[str, Formula]:
        return {key: self._at(text, *path, key) for key, text in texts.items() if text}

    def _rule(self, rule: RuleSection, *path: str | int) -> WrittenRule:
        values = {key: getattr(rule, key) for key in ("after", "input", "release", "times", "held")}
        train = {key: getattr(rule.stimulate, key, None) for key in TRAIN_KEYS}
        return WrittenRule(
            where=where_is(self._tree, *path),
            go=self._at(rule.go, *path, "go"),
            values=self._all_at({"if": rule.if_, **values}, *path),
            since_trial=bool(rule.since),
            prompt=rule.operator or "",
            pulses=self._all_at(rule.pulse, *path, "pulse"),
            role=rule.stimulate.role if rule.stimulate else "",
            train=self._all_at(train, *path, "stimulate"),
            outcome=rule.outcome,
            sets=self._all_at(rule.set, *path, "set"),
            injection=rule.injection,
        )

    def _state(self, state: StateSection, *path: str | int) -> WrittenState:
        columns = tuple(self._at(name, *path, "trial") for name in state.trial or ())
        return WrittenState(
            where=where_is(self._tree, *path),
            outputs=self._at(as_text(state.with_), *path, "with"),
            flashing=self._at(as_text(state.flash), *path, "flash"),
            trial=None if state.trial is None else columns,
            rules=tuple(self._rule(rule, *path, "when", n) for n, rule in enumerate(state.when)),
        )

    def _draw(self, name: str, draw: DrawSection) -> WrittenDraw:
        given, (method,) = self._all_at(dict(draw), "draws", name), draw.methods
        return WrittenDraw(method, given[method], given.get("copies"), given.get("weights"))

    def _count(self, name: str, count: CountSection) -> WrittenCount:
        given = self._all_at({"input": count.input, "bin": count.bin}, "count", name)
        states = tuple(self._at(state, "count", name, "in") for state in count.in_)
        return WrittenCount(given["input"], states, given.get("bin"))

    def _train(self, ceiling: Ceiling) -> dict[str, Formula]:
        texts = self.train.model_dump(by_alias=True) if self.train else {}
        name, usual = ceiling.stimulus.name, ceiling.stimulus.words(ceiling.usual_strength or 0)
        return self._all_at(texts | {name: texts.get(name) or usual}, "train")

    def resolve(self, ceiling: Ceiling) -> States:
        parameters = dict.fromkeys(self.parameters, "none")
        for name, value in self.parameters.items():
            with suppress(ValueError):  # One that is only written as $name may be anything.
                parameters[name] = as_text(value)
        return States(
            input_groups=self.inputs,
            output_groups=self.outputs,
            dose_groups=self._all_at(self.doses, "doses"),
            parameters=self._all_at(parameters, "parameters"),
            fixed=self._fixed,
            variables=self._all_at(self.variables, "variables"),
            keep=tuple(self.keep),
            draws={name: self._draw(name, draw) for name, draw in self.draws.items()},
            bounds=self._all_at(self.bounds, "bounds"),
            train=self._train(ceiling),
            lanes={
                lane: {name: self._state(state, *path, name) for name, state in states.items()}
                for lane, (path, states) in self._lanes().items()
            },
            counts={name: self._count(name, count) for name, count in self.count.items()},
            summary=self._all_at(self.summary, "summary"),
            trial_summary=self._all_at(self.trial_summary, "trial_summary"),
            limits=vars(ceiling) | {"limits": dict(ceiling.limits)},
            is_capped=bool(self.stop.rewards),
        )

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        yield table(self.resolve(ceiling))

"""From a protocol's name and its parameters to a checked study."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from chamber.config import document
from chamber.config.document import List, Map, Node, Text
from chamber.config.fields import plain, validate
from chamber.config.subject import SubjectFile
from chamber.errors import InputError, closest, suggest
from chamber.files import yaml_file
from chamber.protocol.file import TaskFile
from chamber.protocol.kinds import KINDS
from chamber.protocol.kinds.script import SHIPPED as SHIPPED
from chamber.protocol.kinds.states.file import StatesProtocol
from chamber.protocol.kinds.states.quantities import Kind
from chamber.protocol.kinds.states.source import with_bare_names
from chamber.protocol.parameters import ESTIMATES, SUBJECT_VALUES, Parameters
from chamber.protocol.phases import PhaseSection, Stage, StudyProtocol, Until, criterion
from chamber.stimulation import ELECTRICAL, OPTICAL, Stimulus

Values = Mapping[str, Node]


@dataclass(frozen=True)
class Phase:
    name: str
    task: TaskFile
    text: dict[str, Any]
    """The file, with every parameter filled in."""
    parameters: dict[str, Node]
    lacking: tuple[str, ...]
    """Why it cannot be run yet: it needs estimates that the subject does not have."""
    where: str
    """The file and line of its `stop`, or of its start."""
    until: Until | None = None
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Of the summary's values that `until` tests."""


@dataclass(frozen=True)
class Study:
    """A plain protocol is a study with one phase that never ends."""

    name: str
    description: str | None
    phases: tuple[Phase, ...]

    @property
    def course(self) -> list[Stage]:
        return [Stage(name=p.name, until=p.until, kinds=p.kinds) for p in self.phases]


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


_OTHER_FILES = {"id": "subject", "board": "rig", "boxes": "day", "model": "rat"}


def locate(name: str, beside: Path = Path(), where: str = "") -> tuple[Path, str]:
    """The file, and what to call it in messages."""
    path = beside / name[:4000]
    plausible = all(len(part) < 200 for part in path.parts) and "\0" not in name
    if plausible and path.is_file():
        return path, str(path)
    if name.lower() in shipped():
        return SHIPPED / f"{name.lower()}.yaml", f"{name.lower()} (shipped)"
    local = [file.name for file in beside.glob("*.y*ml")]
    begun = [each for each in local + shipped() if each.lower().startswith(name.lower())]
    hint = suggest(name, begun or (shipped() + local if closest(name, local) else shipped()))
    raise InputError(f"{where}{name[:200]}: there is no such file or shipped protocol: {hint}")


def with_suffix(name: str, beside: Path = Path(), where: str = "") -> str:
    """Add .yaml if that names a file. Refuse a name that is also shipped, since the user's edits
    would be ignored."""
    if yaml_file(beside / name) == beside / name:
        return name
    file = f"{name}.yaml"
    if name.lower() in shipped():
        raise InputError(
            f"{where}{name}: this could be your {file} or the shipped protocol. "
            f"Write {file}, or rename that file to use the shipped one"
        )
    return file


def _filled(tree: Map, parameters: Parameters) -> Map:
    filled = parameters.fill(tree.without("parameters"))
    assert isinstance(filled, Map)
    if "parameters" in tree and not isinstance(tree["parameters"], Map):
        filled["parameters"] = tree["parameters"]
    return filled


def _phase(path: Path, tree: Map, found: list[str], subject: SubjectFile, values: Values) -> Phase:
    parameters = Parameters(tree, subject, values)
    filled = _filled(tree, parameters)
    found = found + parameters.problems
    task = filled.get("task")
    if not isinstance(task, Text) or task.lower() not in KINDS:
        cause = f"task: '{task[:60]}' is not known" if isinstance(task, Text) else "task is missing"
        hint = suggest(task if isinstance(task, Text) else "", KINDS)
        for key, kind_of_file in _OTHER_FILES.items() if task is None else ():
            if key in tree:
                hint = f"this looks like a {kind_of_file} file, which goes after --{kind_of_file}"
        raise InputError(*found, f"{filled.where_is('task')}: {cause}: {hint}")
    kind = KINDS[task.lower()][0]
    if kind is StatesProtocol:
        filled = with_bare_names(tree, filled, parameters)
        found += parameters.problems
    text = plain(filled)
    if isinstance(script := filled.get("script"), Text):
        filled["script"] = Text.at(str(path.parent.resolve() / script), script.where)
    model = validate(kind, filled, found, subject.ceiling)
    if isinstance(model, StatesProtocol):
        model.check(filled, {*parameters.filled_in, *parameters.subject_values}, subject.ceiling)
    lacking = tuple(parameters.lacking)
    return Phase(path.stem, model, text, parameters.in_force(), lacking, tree.where_is("stop"))


def _unknown(values: Values, known: set[str]) -> list[str]:
    choices = sorted(known) + list(ESTIMATES)
    return [
        f"{node.where}: {name} is not a parameter of this protocol: {suggest(name, choices)}"
        for name, node in values.items()
        if name not in choices
    ]


@cache
def _shipped_parameters() -> set[str]:
    trees = (document.read(SHIPPED / f"{name}.yaml")[0] for name in shipped())
    return {name for tree in trees for name in tree.get("parameters", ()) if isinstance(name, str)}


def _misspelt(subject: SubjectFile, known: set[str]) -> list[str]:
    """A subject's parameters may be meant for other protocols, so only near misses are errors."""
    own = subject.tree.get("parameters")
    if not isinstance(own, Map):
        return []
    found = [
        f"{own.where_is(name)}: {name} belongs at the top of the file, not under parameters"
        for name in own
        if name in SUBJECT_VALUES or (name == "power" and subject.subject.power_mw)
    ]
    return found + [
        f"{own.where_is(name)}: {name} is not a parameter of this protocol: did you mean {guess}?"
        for name in own
        if name not in known and (guess := closest(name, known, 0.8))
        if name not in _shipped_parameters()
    ]


def _member(
    section: PhaseSection, node: Map, beside: Path, subject: SubjectFile, values: Values
) -> Phase:
    path, shown = locate(section.protocol, beside, f"{node.where_is('protocol')}: protocol: ")
    tree, found = document.read(path, shown)
    if "phases" in tree:
        raise InputError(f"{node.where_is('protocol')}: a phase cannot itself have phases")
    own = node.get("set", Map())
    assert isinstance(own, Map)
    phase = _phase(path, tree, found, subject, {**own, **values})
    found, until = _unknown(own, set(phase.parameters)), section.until
    if until.surveys and not phase.task.has_surveys:
        found.append(f"{node.where_is('until')}: until: only a triads protocol has surveys")
    if (until.sessions or 0) % 1 and not phase.task.can_be_divided:
        found.append(f"{node.where_is('until')}: until: this kind of task runs whole sessions")
    kinds = {}
    if until.summary:
        known = phase.task.resolve(subject.ceiling).summary_kinds
        try:
            kinds = {name: known[name] for name in sorted(criterion(until.summary, known).names)}
        except ValueError as error:
            found.append(f"{node.where_is('until')}: until: {until.summary[:60]}: {error}")
    if found:
        raise InputError(*found)
    return replace(phase, name=section.name or phase.name, until=until, kinds=kinds)


def _study(path: Path, tree: Map, found: list[str], subject: SubjectFile, values: Values) -> Study:
    parameters = Parameters(tree, subject, values)
    filled = _filled(tree, parameters)
    model = validate(StudyProtocol, filled, found + parameters.problems + parameters.lacking)
    nodes, phases, found = filled["phases"], [], []
    assert isinstance(nodes, List)
    # The study's own parameters reach a phase only through that phase's `set`.
    passed_on = {name: node for name, node in values.items() if name not in parameters.declared}
    for section, node in zip(model.phases, nodes, strict=True):
        assert isinstance(node, Map)
        try:
            phase = _member(section, node, path.parent, subject, passed_on)
            phases.append(replace(phase, parameters=parameters.in_force() | phase.parameters))
        except InputError as error:
            found += error.problems
    if found:
        raise InputError(*found)
    return Study(path.stem, model.description, tuple(phases))


def stimulus_of(name: str, beside: Path = Path()) -> Stimulus:
    """Return what a protocol gives, before it is checked, so that a demo subject can suit it."""
    path, shown = locate(name, beside)
    trees = [document.read(path, shown)[0]]
    for phase in phases if isinstance(phases := trees[0].get("phases"), List) else ():
        if isinstance(phase, Map) and isinstance(member := phase.get("protocol"), Text):
            with suppress(InputError):  # load_study reports it, with its line
                trees.append(document.read(*locate(member, path.parent))[0])
    trains = (train for tree in trees if isinstance(train := tree.get("train"), Map))
    return OPTICAL if any(str(t.get("kind")).lower() == "optical" for t in trains) else ELECTRICAL


def load_study(name: str, subject: SubjectFile, values: Values, beside: Path = Path()) -> Study:
    path, shown = locate(name, beside)
    tree, found = document.read(path, shown)
    if "phases" in tree:
        study = _study(path, tree, found, subject, values)
    else:
        phase = _phase(path, tree, found, subject, values)
        study = Study(path.stem, phase.task.description, (phase,))
    known = {name for phase in study.phases for name in phase.parameters}
    found = _unknown(values, known) + _misspelt(subject, known)
    if len(study.phases) == 1:
        found += study.phases[0].lacking
    if found:
        raise InputError(*found)
    return study

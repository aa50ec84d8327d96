"""From a protocol's name and its parameters to a checked study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from chamber.errors import InputError, closest, suggest
from chamber.protocol import document
from chamber.protocol.document import List, Map, Node, Text
from chamber.protocol.fields import plain, validate
from chamber.protocol.schema import FreeOperantProtocol, SeriesProtocol, Task, TriadsProtocol
from chamber.protocol.subject import SubjectFile

SHIPPED = Path(str(files("chamber_protocols")))
TASKS: dict[str, type[Task]] = {
    "triads": TriadsProtocol,
    "series": SeriesProtocol,
    "free-operant": FreeOperantProtocol,
}
SUBJECT_VALUES = ("current", "max_frequency", "fhm", "pe")
ESTIMATES = ("fhm", "pe")
MAX_FILLED = 50_000

_REFERENCE = re.compile(r"\$(\w+)")


@dataclass(frozen=True)
class Phase:
    name: str
    task: Task
    text: dict[str, Any]
    """The file, with every parameter filled in."""
    parameters: dict[str, Node]


@dataclass(frozen=True)
class Study:
    """A plain protocol is a study with one phase that never ends."""

    name: str
    description: str | None
    phases: tuple[Phase, ...]


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def locate(name: str, beside: Path = Path(), where: str = "") -> tuple[Path, str]:
    """The file, and what to call it in messages."""
    path = beside / name
    if len(name) < 200 and not path.is_file() and name.lower() in shipped():
        return SHIPPED / f"{name.lower()}.yaml", f"{name.lower()} (shipped)"
    if len(name) < 200 and not path.exists():
        local = [file.name for file in beside.glob("*.y*ml")]
        hint = suggest(name, shipped() + local if closest(name, local) else shipped())
        raise InputError(f"{where}{name}: there is no such file or shipped protocol: {hint}")
    return path, str(path)


def settings(assignments: Sequence[str]) -> dict[str, Node]:
    """The values of --set."""
    found: dict[str, Node] = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        name, where = name.strip().lower(), f"--set {assignment[:80]}"
        node = document.parse(text, where)[0] if text.strip().startswith(("[", "{")) else None
        if not text.strip():
            raise InputError(f"{where}: write NAME=VALUE")
        if name in found:
            raise InputError(f"{where}: {name} is set twice")
        found[name] = node or Text.at(text.strip(), where)
    return found


class Parameters:
    """The values of a file's $names."""

    def __init__(self, tree: Map, subject: SubjectFile, overrides: Mapping[str, Node]) -> None:
        declared, own = tree.get("parameters"), subject.tree.get("parameters")
        self.declared = declared if isinstance(declared, Map) else Map()
        self.problems = [
            f"{self.declared.where_is(name)}: {name} is the subject's own value, not a parameter"
            for name in self.declared
            if name in SUBJECT_VALUES
        ]
        self._subject = subject
        self._filled = 0
        self._values: dict[str, Node] = dict(self.declared)
        self._values |= {k: v for k, v in subject.tree.items() if k in SUBJECT_VALUES}
        for source in (own if isinstance(own, Map) else Map(), overrides):
            self._values |= {k: v for k, v in source.items() if k in self.declared}
        self._values |= {k: v for k, v in overrides.items() if k in ESTIMATES}

    def fill(self, node: Node, within: tuple[str, ...] = ()) -> Node:
        self._filled += 1
        if self._filled > MAX_FILLED or len(within) > document.MAX_DEPTH:
            raise InputError(f"{node.where}: the parameters expand to too much")
        if isinstance(node, Text):
            match = _REFERENCE.fullmatch(node)
            return self._look_up(match[1].lower(), node, within) if match else node
        filled: Map | List
        if isinstance(node, Map):
            filled = Map((key, self.fill(value, (*within, ""))) for key, value in node.items())
        else:
            filled = List(self.fill(item, (*within, "")) for item in node)
        filled.where = node.where
        return filled

    def _look_up(self, name: str, node: Text, within: tuple[str, ...]) -> Node:
        if name in within:
            cause = "is defined by itself"
        elif name in SUBJECT_VALUES and plain(self._values.get(name, Text("none"))) is None:
            cause = f"is needed here, but {self._subject.ceiling.subject_file} gives no {name}"
        elif name in self._values:
            return self.fill(self._values[name], (*within, name))
        else:
            cause = f"is not a parameter: {suggest(name, [*self.declared, *SUBJECT_VALUES])}"
        self.problems.append(f"{node.where}: {node} {cause}")
        return node

    def in_force(self) -> dict[str, Node]:
        return {name: self._values[name] for name in self.declared}


def _phase(
    name: str, tree: Map, found: list[str], subject: SubjectFile, overrides: Mapping[str, Node]
) -> Phase:
    parameters = Parameters(tree, subject, overrides)
    filled = parameters.fill(tree.without("parameters"))
    assert isinstance(filled, Map)
    found = found + parameters.problems
    task = filled.get("task")
    if not isinstance(task, Text) or task.lower() not in TASKS:
        cause = f"'{task}' is not a task" if isinstance(task, Text) else "task is missing"
        hint = suggest(task if isinstance(task, Text) else "", TASKS)
        raise InputError(*found, f"{filled.where_is('task')}: {cause}: {hint}")
    if "parameters" in tree and not isinstance(tree["parameters"], Map):
        filled["parameters"] = tree["parameters"]
    model = validate(TASKS[task.lower()], filled, found, subject.ceiling)
    return Phase(name, model, plain(filled), parameters.in_force())


def _check_overrides(known: set[str], subject: SubjectFile, overrides: Mapping[str, Node]) -> None:
    choices = sorted(known) + list(ESTIMATES)
    found = [
        f"{node.where}: {name} is not a parameter of this protocol: {suggest(name, choices)}"
        for name, node in overrides.items()
        if name not in choices
    ]
    if found:
        raise InputError(*found)


def load_study(
    name: str, subject: SubjectFile, overrides: Mapping[str, Node], beside: Path = Path()
) -> Study:
    path, shown = locate(name, beside)
    tree, found = document.read(path, shown)
    phase = _phase(path.stem, tree, found, subject, overrides)
    _check_overrides(set(phase.parameters), subject, overrides)
    return Study(path.stem, phase.task.description, (phase,))

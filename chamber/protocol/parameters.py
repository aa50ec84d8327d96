"""The $names in a protocol, and where their values come from."""

import re
from collections.abc import Mapping, Sequence

from chamber.config import document
from chamber.config.document import List, Map, Node, Text
from chamber.config.fields import plain
from chamber.config.subject import SubjectFile
from chamber.errors import InputError, suggest
from chamber.units import number

SUBJECT_VALUES = ("current", "max_frequency", "fhm", "pe")
ESTIMATES = ("fhm", "pe")
USUAL_PE_S = 12
USUAL_FHM = 0.4
"""A share of the subject's highest frequency."""
MAX_FILLED = 50_000

_REFERENCE = re.compile(r"\$(\w+)")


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
        # `power` is the subject's only if it has one: any other protocol may use that name.
        self.subject_values = (*SUBJECT_VALUES, *["power"] * bool(subject.subject.power_mw))
        self.problems = [
            f"{self.declared.where_is(name)}: {name} is the subject's own value, not a parameter"
            for name in self.declared
            if name in self.subject_values
        ]
        self.lacking: list[str] = []
        self.filled_in: set[str] = set()
        """The names that have been written as $name."""
        self._subject_file = subject
        self._filled = 0
        self._values: dict[str, Node] = dict(self.declared)
        self._values |= {k: v for k, v in subject.tree.items() if k in self.subject_values}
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
        elif name in ESTIMATES and plain(self._values.get(name, Text("none"))) is None:
            self.lacking.append(
                f"{node.where}: {node} is needed, but {self._subject_file.ceiling.subject_file} "
                f"has no {name} yet"
            )
            # A typical value lets the rest of a phase that lies months ahead be checked now.
            fhm = f"{number((self._subject_file.subject.max_frequency_hz or 160) * USUAL_FHM)} Hz"
            return Text.at(fhm if name == "fhm" else f"{USUAL_PE_S} s", node.where)
        elif name in self._values:
            self.filled_in.add(name)
            return self.fill(self._values[name], (*within, name))
        elif name in (*SUBJECT_VALUES, "power"):
            cause = f"is needed, but {self._subject_file.ceiling.subject_file} has no {name}"
        else:
            cause = f"is not a parameter: {suggest(name, [*self.declared, *SUBJECT_VALUES])}"
        self.problems.append(f"{node.where}: {node} {cause}")
        return node

    def in_force(self) -> dict[str, Node]:
        return {name: self.fill(self._values[name], (name,)) for name in self.declared}

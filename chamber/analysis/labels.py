"""The labels that tell one result from another, and their wording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from chamber.errors import InputError
from chamber.injection import CONTROLS, is_control
from chamber.stimulation import STIMULI
from chamber.units import number

STRENGTHS = tuple(stimulus.key for stimulus in STIMULI.values())
"""A trial has at most one of these."""
APART = ("subject", "origin", "protocol", "phase", *STRENGTHS, "drug")
"""Trials that differ in any of these are fitted apart, unless the user says otherwise."""


def described(labels: dict[str, Any]) -> str:
    forms = {"phase": "phase {}", "probability": "p = {}", "origin": "({})"}
    forms |= {stimulus.key: f"{{}} {stimulus.unit}" for stimulus in STIMULI.values()}
    words = (
        forms.get(key, "{}").format(number(value) if isinstance(value, float) else value)
        for key, value in labels.items()
        if value is not None and (key, value) != ("origin", "real")
    )
    return ", ".join(words).replace(", (", " (") if labels else "all trials"


def phase_label(number: int, name: str | None = None) -> str:
    return f"{number} ({name})" if name else str(number)


def phase_number(label: int | str | None) -> int:
    """Return the number of a phase, or of its `phase_label`."""
    return int(str(label or 1).partition(" ")[0])


@dataclass
class Labelled:
    labels: dict[str, Any]

    @property
    def name(self) -> str:
        return described(self.labels)


def reference_drug(labels: Iterable[str | None], asked: str | None = None) -> str:
    """Return the label that every rat's other labels are compared with. '' is no label."""
    known = {(label or "").casefold(): label or "" for label in labels}
    listed = ", ".join(sorted(label for label in known.values() if label)) or "no labels"
    if asked is not None:
        if (wanted := asked.strip().casefold()) not in known:
            raise InputError(f"--reference {asked}: no session has this label: there are {listed}")
        return known[wanted]
    if "" in known or not known:
        return ""
    controls = [label for key, label in known.items() if len(known) == 1 or key in CONTROLS]
    controls = controls or list(filter(is_control, known.values()))
    if len(controls) != 1:
        raise InputError(f"which of {listed} is the control? Name it with --reference LABEL")
    return controls[0]

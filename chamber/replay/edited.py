"""The header that a recorded session would have had under an edited protocol."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from chamber.config import document
from chamber.config.channels import Channels
from chamber.config.document import List, Map, Node, Text
from chamber.config.fields import validate
from chamber.config.limits import Ceiling, Limits
from chamber.config.subject import checked_subject
from chamber.config.wires import USUAL_KINDS
from chamber.errors import InputError
from chamber.protocol.loader import load_study, locate
from chamber.protocol.parameters import settings
from chamber.protocol.plan import Plan
from chamber.record.folder import Recording
from chamber.record.header import HEADER, Header, Segment
from chamber.study.prepare import weighed
from chamber.study.segments import Finished, segments_of_session, with_limits
from chamber.study.wiring import check_plans, needed_by


class Edit(NamedTuple):
    protocol: str
    assignments: tuple[str, ...] = ()
    """They override the values that the session was run with."""


def edit_of(protocol: str | None, assignments: Sequence[str]) -> Edit | None:
    """Return the edit. Refuse now any mistake that would fail for every session."""
    if protocol is None:
        if assignments:
            raise InputError("--set: name the protocol too, with --protocol")
        return None
    document.read(*locate(protocol))
    settings(assignments)
    return Edit(protocol, tuple(assignments))


def _node(value: Any, where: str) -> Node:
    if isinstance(value, dict):
        return _map(value, where)
    if not isinstance(value, list):
        return Text.at("none" if value is None else str(value), where)
    made = List(_node(item, where) for item in value)
    made.where = where
    return made


def _map(values: dict[str, Any], where: str) -> Map:
    made = Map((Text.at(key, where), _node(value, where)) for key, value in values.items())
    made.where = where
    return made


def _with_stored_tests(segment: Segment, stored: Sequence[Segment]) -> Segment:
    """Keep the stored list of remaining tests. A new list would start a new survey, and hide the
    first real effect of the edit."""
    for old in (old.standing for old in stored):
        if old.owed and (old.phase, old.survey_size) == (
            segment.standing.phase,
            segment.standing.survey_size,
        ):
            return replace(segment, standing=old)
    return segment


def _check_channels(plans: Sequence[Plan], channels: Channels, where: str) -> None:
    """The edit runs in the box that the session had."""
    lacking = needed_by(plans) - {*USUAL_KINDS, *channels.inputs, *channels.outputs}
    for plan in plans:
        lacking |= {*plan.inputs} - {*channels.inputs} | {*plan.outputs} - {*channels.outputs}
    if lacking:
        raise InputError(f"{where}: this session's box had no {', '.join(sorted(lacking))}")
    check_plans(plans, channels, where)


def _weight_g(recording: Recording) -> float | None:
    """A state task stores the weight with its plan. Other sessions have it only as a note."""
    noted = (row.values.get("weight_g") for row in recording.rows() if row.event == "note")
    stored = (getattr(plan, "weight_g", None) for plan in recording.header.plans)
    return next(map(float, filter(None, chain(stored, noted))), None)


def replanned(recording: Recording, edit: Edit) -> Header:
    header, where = recording.header, str(recording.folder / HEADER)
    inputs, stored = header.given, header.settings
    if not inputs or not stored:
        raise InputError(f"{where}: this session does not say what its protocol was given")
    if "continues" in header.extras:
        raise InputError(f"{where}: this is the rest of another session: it replays only as it ran")
    limits = _map((header.rig or {}).get("limits", {}), where)
    ceiling = Ceiling(
        validate(Limits, limits, []).model_copy(update={"pulse_us": stored.max_pulse_us}),
        where if header.rig else None,
        biphasic=stored.biphasic,
        gap_us=stored.gap_us,
    )
    subject_file = checked_subject(_map(inputs.subject, where), [], ceiling, where)
    values = _map(inputs.values, f"{where}: given.values") | settings(edit.assignments)
    study = load_study(edit.protocol, subject_file, values)
    try:
        segments = segments_of_session(study, inputs.standing, subject_file.ceiling, header.seed)
    except Finished:
        raise InputError(f"{where}: {study.name} would be over before this session") from None
    _check_channels([segment.plan for segment in segments], stored.channels, where)
    header = replace(
        header,
        parts=tuple(_with_stored_tests(segment, header.parts) for segment in segments),
        settings=with_limits(stored, study, segments, inputs.for_us),
    )
    if not header.uses_weight:
        return header
    if not (weight_g := _weight_g(recording)):
        raise InputError(f"{where}: {study.name} uses weight, and this session has none")
    return weighed(header, weight_g)

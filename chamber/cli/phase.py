"""`chamber phase`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.console import say
from chamber.errors import InputError, suggest


def _phase_number(wanted: str, names: list[str], current: int, study: str) -> int:
    numbers = {str(n): n for n in range(1, len(names) + 1)}
    choices = {name: n for n, name in enumerate(names, 1) if names.count(name) == 1} | numbers
    if current < len(names):
        choices["next"] = current + 1
    elif wanted == "next":
        raise InputError(f"--to next: {study} has no phase after {len(names)}")
    if wanted not in choices:
        raise InputError(f"--to {wanted}: there is no such phase: {suggest(wanted, choices)}")
    return choices[wanted]


def phase(
    protocol: opt.Protocol,
    subject: opt.Subject = None,
    to: Annotated[
        str | None, typer.Option(metavar="PHASE", help="Move to: next, a number or a name.")
    ] = None,
    earlier: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME", help="Go on from the study's earlier name."),
    ] = None,
    drug: opt.Drug = None,
    origin: Annotated[
        opt.OriginName, typer.Option(help="Each origin has its own history.")
    ] = opt.OriginName.real,
    rig: opt.Rig = None,
    assignments: opt.Set = None,
    data: opt.OwnData = None,
) -> None:
    """Show or change the phase of a study that a subject is in.

    Example: chamber phase probability-study --subject DE15.yaml --to next
    """
    from chamber.protocol.study_progress import StudyProgress
    from chamber.record.archive import Archive
    from chamber.study.data_folder import data_folder
    from chamber.study.history import History
    from chamber.study.moves import Move, record_move
    from chamber.study.place import progress_of
    from chamber.study.prepare import load_inputs
    from chamber.study.segments import advanced, describe

    inputs = load_inputs(protocol, subject, rig, assignments or ())
    data = data_folder(data, [(inputs, origin.value)])
    study, rat = inputs.study, inputs.subject_file.subject.id
    names = [each.name for each in study.phases]
    move = Move(study.name, origin.value, subject=rat, course=names)
    if earlier:
        earlier = re.sub(r"(?i)\.ya?ml$", "", Path(earlier).name)
        if not History(Archive(data), rat, earlier, origin.value).entries:
            raise InputError(
                f"--from {earlier}: {rat} has no {origin.value} sessions of it in {data}"
            )
        path = record_move(data, replace(move, continues=earlier))
        say(f"{study.name} now goes on from {earlier}, in {rat}'s {origin.value} sessions ({path})")
    if to:
        try:
            now = advanced(study.course, progress_of(data, rat, study, origin.value))
        except InputError:
            if to.lower() == "next":
                raise
            now = StudyProgress()  # naming a phase is the way out of a place that is in doubt
        target = _phase_number(to.lower(), [name.lower() for name in names], now.phase, study.name)
        kept = now.kept if target > now.phase else {}
        path = record_move(data, replace(move, phase=target, kept=kept))
        say(f"Moved {rat}, in its {origin.value} sessions, to the start of phase {target} ({path})")
        if now.kept and not kept:
            say("Variables under `keep` start again from their first values.")
    archive = Archive(data)
    for kind in opt.OriginName:
        if kind == origin or History(archive, rat, study.name, kind.value).entries:
            progress = progress_of(archive, rat, study, kind.value, drug)
            say(f"{rat}, {study.name}, {kind.value}: {describe(study.course, progress)}")

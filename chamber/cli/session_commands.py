"""The arguments of `chamber simulate`, `run` and `replay`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.errors import InputError


def simulate(
    context: typer.Context,
    protocol: opt.Protocol,
    subject: opt.Subject = None,
    rig: opt.Rig = None,
    rat: opt.Rat = None,
    seed: opt.Seed = None,
    sessions: opt.Sessions = 1,
    duration: opt.For = None,
    assignments: opt.Set = None,
    data: opt.OwnData = None,
    drug: opt.Drug = None,
    weight: opt.Weight = None,
) -> None:
    """Run a protocol on a simulated rat, in virtual time.

    Example: chamber simulate triads --seed 1 --for "2 h"
    """
    from chamber.cli.simulate import simulate_sessions
    from chamber.experiments.simulation import virtual_board
    from chamber.study.data_folder import data_folder
    from chamber.study.prepare import load_inputs

    inputs = load_inputs(protocol, subject, rig, assignments or ())
    inputs = replace(inputs, drug=drug, weight_g=opt.weight_g(weight))
    data = data_folder(data, [(inputs, "simulated")])
    board = context.obj or virtual_board  # `python -m hil simulate` brings its own
    for_us = opt.time_limit(duration)
    raise typer.Exit(simulate_sessions(inputs, rat, seed, sessions, for_us, data, board))


def run(
    protocol: opt.OptionalProtocol = None,
    rig: opt.Rig = None,
    subject: Annotated[Path | None, opt.file_option("The subject file.")] = None,
    day: Annotated[Path | None, opt.file_option("Run a room of boxes.")] = None,
    seed: opt.Seed = None,
    duration: opt.For = None,
    assignments: opt.Set = None,
    data: opt.OwnData = None,
    weight: opt.Weight = None,
    drug: opt.Drug = None,
    note: opt.Note = None,
    on_alarm: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run on an alarm.")
    ] = None,
    on_end: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run after a session.")
    ] = None,
    rehearse: Annotated[
        float | None,
        typer.Option(metavar="SPEED", min=1, max=1000, help="Simulate every box at this speed."),
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Print lines, not the display.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Ask only what must be typed.")] = False,
    confirm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID=VALUE", help='Confirm a large rise or a doubtful weight: "DE15=700 uA".'
        ),
    ] = None,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Do not go on with a day that was interrupted.")
    ] = False,
    by: opt.By = None,
) -> None:
    """Run one session, or a room of boxes, in real time.

    \b
    Examples:
      chamber run triads --rig box1.yaml --subject DE15.yaml
      chamber run --day monday.yaml
      chamber run --day monday.yaml --rehearse 60
    """
    from chamber.cli.run import run_room
    from chamber.room.hooks import Hooks
    from chamber.room.requests import RunOptions, SessionRequest, load_requests
    from chamber.study.data_folder import data_folder
    from chamber.study.prepare import load_inputs

    if day:
        if protocol or rig or subject or weight or drug:
            raise InputError("--day: the file gives each protocol, rig, subject, weight and drug")
        plan, queues = load_requests(day, assignments or ())
        on_alarm, on_end = on_alarm or plan.on_alarm, on_end or plan.on_end
    elif protocol and rig and subject:
        inputs = replace(load_inputs(protocol, subject, rig, assignments or ()), drug=drug)
        queues = [[SessionRequest(inputs, weight_g=opt.weight_g(weight))]]
    else:
        raise InputError(
            "a real session has no default rig or subject: "
            "give PROTOCOL with --rig and --subject, or a day file as --day FILE"
        )
    options = RunOptions(opt.time_limit(duration), note, assignments or (), by)
    queues = [[request.with_options(options, rehearse) for request in queue] for queue in queues]
    hooks = Hooks({"alarm": on_alarm, "end": on_end}, day.parent if day else Path())
    data = data_folder(data, [(r.inputs, r.rig_file.rig.origin) for q in queues for r in q])
    raise typer.Exit(
        run_room(
            queues,
            data,
            seed,
            hooks,
            day=bool(day),
            yes=yes,
            plain=plain,
            confirmed=confirm or (),
            afresh=afresh,
        )
    )


def replay(
    paths: opt.Paths,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Replay with this protocol instead of the stored one."),
    ] = None,
    assignments: opt.Set = None,
    as_json: opt.Json = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JUnit XML report.")
    ] = None,
    trust: Annotated[
        bool,
        typer.Option("--trust-script", help="Allow the Python code stored with a session to run."),
    ] = False,
) -> None:
    """Check that each log's input rows reproduce its other rows.

    \b
    Examples:
      chamber replay data/DE15
      chamber replay golden --protocol mine.yaml --junit replay.xml
    """
    from chamber.cli.replay import replay_all
    from chamber.replay.edited import edit_of

    edit = edit_of(protocol, assignments or ())
    raise typer.Exit(replay_all(paths, edit, trust, as_json, junit))

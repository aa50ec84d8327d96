"""The `chamber` command. Each command imports what it needs, so that all of them start quickly."""

from pathlib import Path
from typing import Annotated

import typer

from chamber import __version__
from chamber.cli import console
from chamber.cli import options as opt
from chamber.cli import rig as rig_commands

app = opt.make_app("A real-time operant-chamber controller and data logger.", completion=True)

app.add_typer(rig_commands.app, name="rig")


def _version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    pass


@app.command()
def simulate(
    protocol: opt.Protocol,
    subject: opt.Subject = None,
    rig: opt.Rig = None,
    rat: opt.Rat = None,
    seed: opt.Seed = None,
    sessions: opt.Sessions = 1,
    duration: opt.For = None,
    assignments: opt.Set = None,
    data: opt.Data = opt.DATA,
) -> None:
    """Run a protocol on a simulated rat, in virtual time.

    Example: chamber simulate triads --seed 1 --for "2 h"
    """
    from chamber.cli.simulate import simulate_sessions
    from chamber.session.prepare import load_inputs

    inputs = load_inputs(protocol, subject, rig, assignments or ())
    raise typer.Exit(simulate_sessions(inputs, rat, seed, sessions, opt.time_limit(duration), data))


@app.command()
def run(
    protocol: opt.Protocol,
    rig: opt.Rig = None,
    subject: opt.Subject = None,
    seed: opt.Seed = None,
    duration: opt.For = None,
    assignments: opt.Set = None,
    data: opt.Data = opt.DATA,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing.")] = False,
) -> None:
    """Run a session in real time.

    Example: chamber run triads --rig box1.yaml --subject DE15.yaml
    """
    from chamber.cli.run import run_one
    from chamber.errors import InputError
    from chamber.session.prepare import load_inputs

    if not (rig and subject):
        raise InputError("a real session has no default rig or subject: give --rig and --subject")
    inputs = load_inputs(protocol, subject, rig, assignments or ())
    raise typer.Exit(run_one(inputs, seed, opt.time_limit(duration), data, yes))


@app.command()
def check(
    protocol: opt.Protocol,
    subject: opt.Subject = None,
    rig: opt.Rig = None,
    assignments: opt.Set = None,
) -> None:
    """Check a protocol, and show its plan.

    Example: chamber check probability-discounting --subject DE15.yaml --set risky_probability=0.5
    """
    from chamber.cli.check import show_plan
    from chamber.session.prepare import load_inputs

    show_plan(load_inputs(protocol, subject, rig, assignments or ()))


@app.command()
def new(
    kind: opt.Kind,
    file: Annotated[Path | None, typer.Argument(help="By default, KIND.yaml.")] = None,
    start: Annotated[
        str, typer.Option("--from", metavar="PROTOCOL", help="The protocol to copy.")
    ] = "triads",
) -> None:
    """Write a commented starting file, and the schema by which editors complete it.

    Example: chamber new protocol mine.yaml --from fixed-ratio
    """
    from chamber.protocol.starters import write_starter

    console.say(f"Wrote {write_starter(kind.value, file or Path(f'{kind.value}.yaml'), start)}")


@app.command()
def schema(
    kind: opt.Kind = opt.FileKind.protocol,
    reference: Annotated[bool, typer.Option(help="Print every key as Markdown instead.")] = False,
) -> None:
    """Print the JSON Schema of a kind of file.

    Example: chamber schema rig
    """
    from chamber.protocol.reference import reference_page, schema_text

    print(reference_page() if reference else schema_text(kind.value), end="")


@app.command()
def phase(
    protocol: opt.Protocol,
    subject: opt.Subject = None,
    to: Annotated[
        str | None, typer.Option(metavar="PHASE", help="Move it: next, a number or a name.")
    ] = None,
    origin: Annotated[
        opt.OriginName, typer.Option(help="Rehearsals have histories of their own.")
    ] = opt.OriginName.real,
    rig: opt.Rig = None,
    assignments: opt.Set = None,
    data: opt.Data = opt.DATA,
) -> None:
    """Show where a subject stands in a study, or move it to the start of a phase.

    Example: chamber phase probability-study --subject DE15.yaml --to next
    """
    from chamber.cli.phase import show_or_move
    from chamber.session.prepare import load_inputs

    show_or_move(load_inputs(protocol, subject, rig, assignments or ()), to, origin.value, data)


@app.command()
def replay(
    paths: opt.Paths,
    trust: Annotated[
        bool,
        typer.Option("--trust-script", help="Run a Python task's code as the session stored it."),
    ] = False,
) -> None:
    """Check that each log's inputs reproduce the rest of it.

    Example: chamber replay data/DE15
    """
    from chamber.cli.replay import replay_all

    raise typer.Exit(replay_all(paths, trust))


def main() -> None:
    console.run(app)

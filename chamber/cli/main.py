"""The `chamber` command. Each command imports what it needs, so that all of them start quickly."""

from typing import Annotated

import typer

from chamber import __version__
from chamber.cli import console
from chamber.cli import options as opt

app = opt.make_app("A real-time operant-chamber controller and data logger.", completion=True)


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
def replay(paths: opt.Paths) -> None:
    """Check that each log's inputs reproduce the rest of it.

    Example: chamber replay data/DE15
    """
    from chamber.cli.replay import replay_all

    raise typer.Exit(replay_all(paths))


def main() -> None:
    console.run(app)

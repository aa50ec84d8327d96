"""`chamber rig`. Commands import inside their functions, so that start-up is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chamber.cli import console
from chamber.cli import options as opt
from chamber.errors import InputError
from chamber.files import yaml_file

if TYPE_CHECKING:
    from chamber.config.rig import RigFile

app = opt.make_app("Find, flash and test the boxes' boards.")

RigPath = Annotated[Path, typer.Argument(metavar="RIG", help="The rig file.", callback=yaml_file)]


def _with_a_board(path: Path) -> "RigFile":
    """Refuse a simulated box, or whichever Arduino is plugged in would be taken for it."""
    from chamber.config.rig import load_rig

    if (file := load_rig(path)).rig.board == "simulated":
        raise InputError(f"{file.where('board')}: this box is simulated: write uno or mega")
    return file


@app.command("list")
def list_boards(
    search: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="The ports to try. By default, every Arduino's."),
    ] = None,
) -> None:
    """Show the name, chip and firmware of each board.

    A port that is in use is skipped.

    Example: chamber rig list
    """
    import asyncio

    from chamber.hardware.arduino import wire
    from chamber.hardware.arduino.connection import packaged_build
    from chamber.hardware.arduino.flash import survey
    from chamber.hardware.ports import SerialPorts

    rows = []
    for seen in asyncio.run(survey(SerialPorts(None, search, wire.BAUD))):
        if info := seen.info:
            note = "" if info.build == packaged_build() else "needs `chamber rig flash`"
            rows.append((seen.port, info.name or "(none)", seen.chip, info.build, note))
        else:
            rows.append((seen.port, "", "", "", seen.closed or "does not run chamber's firmware"))
    if rows:
        console.show(("port", "name", "board", "firmware", ""), rows)
    else:
        console.say(f"No port matches {search}." if search else "No Arduino is plugged in.")


@app.command()
def flash(
    rig: RigPath,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="Needed if several boards fit.")
    ] = None,
    rename: Annotated[
        bool, typer.Option("--rename", help="Use a board that has another box's name.")
    ] = False,
    baud: Annotated[
        int | None,
        typer.Option(metavar="N", min=300, help="The bootloader's baud rate, if not 115200."),
    ] = None,
) -> None:
    """Load the firmware, and store the box's name on the board.

    Example: chamber rig flash box1.yaml --port /dev/ttyACM0
    """
    import asyncio

    from chamber.hardware.arduino import flash as flashing
    from chamber.rig.apparatus import ports_of
    from chamber.rig.state import forget

    file = _with_a_board(rig)
    box = file.rig
    ports = ports_of(box.model_copy(update={"port": port or box.port}))
    board = asyncio.run(flashing.choose_board(ports, box, port, rename))
    if box.emulated and board.info and board.info.name == box.name:
        # An emulated box has no bootloader, and avrdude would wait a minute for one.
        console.say(f"{box.name} is emulated and has its firmware, so there is nothing to flash.")
        return
    if not board.info or board.info.name != box.name:
        forget(file)
    baud = baud or flashing.BOOTLOADER_BAUD
    asyncio.run(flashing.flash(ports, box, board.port, baud, console.say))


@app.command()
def test(
    rig: RigPath,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Instead, calibrate an analog stimulator.")
    ] = False,
    loopback: Annotated[
        bool, typer.Option("--loopback", help="Instead, time a bare board through two jumpers.")
    ] = False,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Tells inputs from outputs, where the rig does not."),
    ] = None,
) -> None:
    """Check the clock, each input and output, and the stimulator.

    Example: chamber rig test box1.yaml
    """
    from chamber.cli.dialogue import ask, converse
    from chamber.rig import calibration, selftest
    from chamber.rig.loopback import loopback as time_the_board
    from chamber.rig.operator import Operator
    from chamber.rig.state import state_path
    from chamber.study.wiring import undriven

    if calibrate and loopback:
        raise InputError("give --calibrate or --loopback, not both")
    file, operator = _with_a_board(rig), Operator(console.say, ask)
    if protocol:
        from chamber.study.prepare import with_directions

        file = with_directions(file, protocol)
    cause = f"{protocol} does not use this" if protocol else "no --protocol was given"
    if not loopback and (floating := [*undriven(cause, file.rig.channels, file)]):
        raise InputError(*floating)
    if calibrate:
        kind, stimulus = file.rig.stimulator.model_dump()["kind"], file.rig.stimulator.stimulus
        if measured := converse(calibration.calibrate(file, operator)):
            console.say(f"\nFor {rig}:\n\nstimulator:\n  kind: {kind}\n  calibration:")
        for code, strength in measured.items():
            console.say(f"    - {{code: {code}, {stimulus.name}: {stimulus.words(strength)}}}")
        return
    if loopback:
        result = converse(time_the_board(file, operator))
        console.show(
            ("check", "measured", "allowed", "result"),
            [(c.name, c.measured or c.detail, c.allowed, c.result) for c in result.checks],
            file.rig.name + (" (emulated)" if file.rig.emulated else ""),
        )
    else:
        result = converse(selftest.self_test(file, operator))
        rows = [(c.name, c.result, c.measured or c.detail) for c in result.checks]
        console.show(("check", "result", ""), rows, file.rig.name)
    console.say(f"Stored in {state_path(file)}")
    raise typer.Exit(int(result.failed))

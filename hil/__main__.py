"""`python -m hil`."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from inspect import Signature, signature
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import typer

from chamber.cli import console, session_commands
from chamber.cli import options as opt
from chamber.sim.catalogue import load_rat
from chamber.study.prepare import load_inputs, new_seed
from chamber.study.wiring import in_use
from hil.bare import Hand, bare_box
from hil.box import EmulatedBox, reference_rig
from hil.emulator import VARIABLE, Name, chosen
from hil.lockstep import emulated_board
from hil.serve import Pacer, on_a_port, write_rig
from hil.trace import Trace
from hil.wiring import wired_for

app = opt.make_app("The real firmware in an emulator.")

Chip = Annotated[Literal["uno", "mega"], typer.Option(help="The kind of board.")]
FittingChip = Annotated[
    Literal["uno", "mega"] | None, typer.Option(help="By default, an Uno if the channels fit.")
]
Rigs = Annotated[Path, typer.Option(metavar="DIR", help="Where box1.yaml, ... are written.")]
TracePath = Annotated[
    Path | None,
    typer.Option("--trace", metavar="FILE.vcd", help="Records the pins. A second is FILE-2.vcd."),
]
Emulator = Annotated[
    Name | None, typer.Option(help=f"Without this, {VARIABLE} says which, or else it is simavr.")
]


def _choose(emulator: Name | None) -> None:
    os.environ[VARIABLE] = emulator or chosen()


def _numbered(path: Path | None) -> Iterator[Path | None]:
    yield path
    for number in count(2):
        yield path and path.with_stem(f"{path.stem}-{number}")


def _with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace its `**shared` with the parameters of `chamber simulate`."""
    shared, own = (signature(each).parameters for each in (session_commands.simulate, command))
    parameters = [each for name, each in (shared | own).items() if name != "shared"]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return command


@app.command()
@_with_shared_options
def simulate(
    context: typer.Context,
    board: FittingChip = None,
    trace: TracePath = None,
    emulator: Emulator = None,
    **shared: Any,
) -> None:
    """As `chamber simulate`, but on the firmware, in lock-step.

    Example: python -m hil simulate triads --for "2 min" --trace pins.vcd
    """
    _choose(emulator)
    traces = _numbered(trace)
    context.obj = lambda inputs, header, rat: emulated_board(
        inputs, header, rat, next(traces), board
    )
    session_commands.simulate(context, **shared)


@app.command()
def serve(
    rigs: Rigs,
    boxes: Annotated[int, typer.Option(metavar="N", min=1, max=64)] = 1,
    rat: opt.Rat = None,
    seed: opt.Seed = None,
    trace: TracePath = None,
    board: FittingChip = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="FILE", help="Wire each box for this protocol.")
    ] = None,
) -> None:
    """Emulated boxes with rats in them, in real time, until SIGTERM or Ctrl-C.

    Example: python -m hil serve --rigs ~/lab/rigs --boxes 4
    """
    inputs = load_inputs(protocol, None, None) if protocol else None
    channels = in_use(inputs.channels, inputs.plans) if inputs else None
    rat = rat or (inputs.plans[0].default_rat if inputs else None)
    rigs.mkdir(parents=True, exist_ok=True)
    first_seed, stops = new_seed() if seed is None else seed, list[str]()
    with console.stop_signals(stops.append), contextlib.ExitStack() as stack:
        sockets = []
        for number, path in zip(range(1, boxes + 1), _numbered(trace), strict=False):
            name = f"box{number}"
            rig = (
                wired_for(inputs, board, name)
                if inputs
                else reference_rig(name, board=board or "uno")
            )
            box = EmulatedBox(
                rig, load_rat(rat)[0], first_seed + 1000 * (number - 1), channels=channels
            )
            sockets.append(stack.enter_context(on_a_port(box, rigs.resolve() / f"{name}.port")))
            if path:
                pins = Trace(path, box.levels)
                box.listeners.append(pins.change)
                stack.callback(lambda pins=pins, box=box: pins.close(box.now_us))  # type: ignore[misc]
        for socket in sockets:
            console.say(f"{write_rig(socket.box, socket.link)} is ready")
        pacer, began_s = Pacer(sockets), time.monotonic()
        pacer.run(lambda: stops)
    console.say(
        f"Served for {time.monotonic() - began_s:.0f} s, "
        f"at worst {pacer.worst_lag_s * 1000:.0f} ms behind real time"
    )


@app.command()
def bare(rigs: Rigs, board: Chip = "uno") -> None:
    """One new box with no firmware and no rat, on which to try `chamber rig flash` and `test`.

    Example: python -m hil bare --rigs ~/lab/rigs
    """
    rigs.mkdir(parents=True, exist_ok=True)
    stops = list[str]()
    with console.stop_signals(stops.append), contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        box = bare_box(reference_rig(board=board), scratch)
        socket = stack.enter_context(on_a_port(box, rigs.resolve() / f"{box.rig.name}.port"))
        hand, pacer = Hand(box, console.say), Pacer([socket])
        path = write_rig(box, socket.link)
        console.say(f"{path} is ready. Type left or right, and Enter, to press that lever.")
        while not stops:
            hand.attend()
            pacer.step()


@app.command()
def bench(
    samples: Annotated[int, typer.Option(metavar="N", min=10, max=100_000)] = 1000,
    board: Chip = "uno",
    peer: Annotated[bool, typer.Option(help="Measure StandardFirmata as well, on simavr.")] = True,
    emulator: Emulator = None,
) -> None:
    """The timing table."""
    from hil.bench import run

    _choose(emulator)
    run(samples, board, peer and chosen() == "simavr")


@app.command()
def campaign(
    sessions: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000)] = 1000,
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="That of the first session.")] = 0,
    emulator: Emulator = None,
) -> None:
    """Short sessions with random faults, each log held against the pins."""
    from hil.campaign import run

    _choose(emulator)
    raise typer.Exit(not run(range(seed, seed + sessions), console.say))


@app.command()
def soak(
    hours: Annotated[int, typer.Option(metavar="N", min=2, max=240)] = 24,
    seed: Annotated[int, typer.Option(metavar="S", min=0)] = 0,
) -> None:
    """One long session, which fails if the memory that Python holds grows."""
    from hil.soak import MOST_GROWTH_KIB, growth_kib, soak

    with TemporaryDirectory() as data:
        grown_kib = growth_kib(soak(hours, seed, Path(data), console.say))
    console.say(f"Grew by {grown_kib} KiB after the first hour; {MOST_GROWTH_KIB} KiB is allowed")
    raise typer.Exit(grown_kib > MOST_GROWTH_KIB)


@app.command()
def room(
    boxes: Annotated[list[int] | None, typer.Option(metavar="N", min=1, max=64)] = None,
    seconds: Annotated[int, typer.Option(metavar="N", min=1, max=36_000)] = 90,
) -> None:
    """What 1, 8 and 32 emulated boards cost the computer that runs them."""
    from hil.room import run

    raise typer.Exit(not run(boxes or [1, 8, 32], seconds))


if __name__ == "__main__":
    console.run(app)

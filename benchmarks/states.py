"""Each shipped state task on the explorer, and a room of boxes that rehearses the busiest."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import write_room
from benchmarks.measure import chamber
from chamber.cli.console import say, show
from chamber.events import EVENTS
from chamber.experiments.simulation import days
from chamber.protocol.loader import SHIPPED, shipped
from chamber.study.prepare import load_inputs
from chamber.units import SECOND

GOAL = 30_000
"""Times real time."""
BOXES, ROOM_S, BUSIEST = 32, 90, "two-step"


def _session(name: str, data: Path) -> tuple[float, float, int]:
    """Seconds of the processor, simulated seconds, and rows."""
    session = next(days(load_inputs(name, None, None), None, range(1, 2), None, data))
    began_s = time.process_time()
    result = asyncio.run(session.run())
    spent_s = time.process_time() - began_s
    rows = (result.folder / EVENTS).read_bytes().count(b"\n") - 1
    return spent_s, result.ending.time_us / SECOND, rows


def _speeds(folder: Path) -> Iterator[tuple[str, ...]]:
    names = [n for n in shipped() if "task: states" in (SHIPPED / f"{n}.yaml").read_text("utf-8")]
    # They take turns, so that a busy second of the computer does not spoil all the runs of one.
    rounds = [[_session(name, folder / f"{name}{n}") for name in names] for n in range(5)]
    for name, runs in zip(names, zip(*rounds, strict=True), strict=True):
        spent_s, length_s, rows = min(runs)
        speed = length_s / spent_s
        goal = f"{GOAL:,}: {'met' if speed >= GOAL else 'missed'}"
        yield name, f"{length_s / 60:.0f}", f"{rows:,}", f"{speed:,.0f}", goal


def _room(folder: Path) -> str:
    write_room(folder, BOXES, BUSIEST, speed=1)
    used = chamber("run", "--day", "day.yaml", "--for", f"{ROOM_S} s", "--yes", folder=folder)
    return f"{used.cpu_s / used.seconds:.1%} of a core, {used.peak_mb:.0f} MB"


def run(folder: Path) -> None:
    headings = "", "minutes", "rows", "times real time", "goal"
    show(headings, _speeds(folder), "State tasks, log included: processor time, best of five")
    say(f"{BOXES} simulated boxes of {BUSIEST} for {ROOM_S} s, with start-up: {_room(folder)}")

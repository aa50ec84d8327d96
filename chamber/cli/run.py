"""`chamber run`."""

import asyncio
import threading
from pathlib import Path
from queue import SimpleQueue

from chamber.cli.console import say, stop_signals
from chamber.cli.summary import summarise
from chamber.errors import InputError
from chamber.events import Origin, line
from chamber.record.log import LiveLog
from chamber.session.apparatus import make_board
from chamber.session.prepare import Inputs, new_seed, prepare
from chamber.session.recorded import Session
from chamber.units import clock, number

_SHOWN = ("session_start", "trial_start", "trial_end", "reward", "fault", "recovered", "late")


def run_one(inputs: Inputs, seed: int | None, for_us: int | None, data: Path, yes: bool) -> int:
    assert inputs.rig
    rig, subject = inputs.rig.rig, inputs.subject.subject
    if not rig.emulated and input(
        f"What is the dial set to, in uA? {subject.id} needs {number(subject.current_ua)}: "
    ).strip() != number(subject.current_ua):
        raise InputError("the dial is not at the subject's current")
    origin: Origin = "emulated" if rig.emulated else "real"
    header = prepare(inputs, origin, new_seed() if seed is None else seed, for_us, data)
    assert header.settings
    board = make_board(rig, header.settings)
    session = Session(header, board, data, LiveLog)
    lines: SimpleQueue[str] = SimpleQueue()

    def observe(time_us: int, event: str, channel: str, detail: str) -> None:
        if event in _SHOWN:
            lines.put(" ".join([clock(time_us), *line(0, event, channel, detail).split()[1:]]))

    def print_lines() -> None:
        while text := lines.get():
            say(text)

    printer = threading.Thread(target=print_lines, daemon=True)
    printer.start()
    with stop_signals(session.stop):
        result = asyncio.run(session.run(observe))
    lines.put("")
    printer.join()
    summarise(result)
    return int(result.failed)

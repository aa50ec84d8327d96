"""`chamber run`."""

import asyncio
import threading
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from chamber.cli.console import say, stop_signals
from chamber.cli.dial import confirm_dial
from chamber.cli.summary import summarise
from chamber.events import Origin, details, line
from chamber.record.log import LiveLog
from chamber.session.apparatus import make_board
from chamber.session.calibration import clock_factor
from chamber.session.prepare import Inputs, new_seed, prepare
from chamber.session.recorded import Session
from chamber.units import clock

_SHOWN = ("session_start", "trial_start", "trial_end", "reward", "fault", "recovered", "late")


def run_one(inputs: Inputs, seed: int | None, for_us: int | None, data: Path, yes: bool) -> int:
    assert inputs.rig
    rig, subject = inputs.rig.rig, inputs.subject.subject
    origin: Origin = "emulated" if rig.emulated else "real"
    header = prepare(inputs, origin, new_seed() if seed is None else seed, for_us, data)
    assert header.settings
    by_hand = header.settings.dial and not rig.emulated
    if by_hand:
        confirm_dial(rig.name, subject.id, header.settings.current_ua)
    factor = asyncio.run(clock_factor(inputs.rig, say))
    header = replace(header, extras={"clock_factor": factor})
    board = make_board(rig, header.settings, factor)
    if by_hand:
        board.post("dial", details(current_ua=header.settings.current_ua))
    session = Session(header, board, data, LiveLog, live=True)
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

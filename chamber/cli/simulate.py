"""`chamber simulate`, and the same on an emulated board."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

from chamber.cli.console import console, say, stop_signals
from chamber.cli.summary import say_what_is_next, summarise
from chamber.hardware.board import Board
from chamber.protocol.rig import DEBOUNCE_US
from chamber.record.header import Header
from chamber.record.log import BufferedLog
from chamber.session.phases import Finished
from chamber.session.prepare import Inputs, default_rat, new_seed, prepare
from chamber.session.recorded import Session
from chamber.sim.catalogue import load_rat
from chamber.sim.rat import Rat
from chamber.sim.virtual import VirtualBoard
from chamber.units import clock

BoardMaker = Callable[[Inputs, Header, Rat], AbstractContextManager[Board]]


def _virtual(inputs: Inputs, header: Header, rat: Rat) -> AbstractContextManager[Board]:
    rat.enter(header.seed)
    return nullcontext(VirtualBoard(rat, inputs.rig.rig.debounce_us if inputs.rig else DEBOUNCE_US))


@contextmanager
def _progress(session: Session, label: str) -> Iterator[None]:
    done = threading.Event()

    def follow() -> None:
        if not done.wait(0.5):
            with console().status(label) as status:
                while not done.wait(0.1):
                    status.update(f"{label}: {clock(session.now_us)} simulated")

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def simulate_sessions(
    inputs: Inputs,
    rat_name: str | None,
    seed: int | None,
    count: int,
    for_us: int | None,
    data: Path,
    make_board: BoardMaker = _virtual,
) -> int:
    first_seed = new_seed() if seed is None else seed
    rat_called = cache(load_rat)  # the same rat comes back, with what it has learned
    for number in range(count):
        try:
            header = prepare(inputs, "simulated", first_seed + number, for_us, data)
        except Finished as finished:
            if not number:
                raise
            say(str(finished))
            break
        rat, described = rat_called(rat_name or default_rat(header.parts[0].plan))
        header = replace(header, extras={**header.extras, "rat": described})
        with make_board(inputs, header, rat) as board:
            session = Session(header, board, data, BufferedLog)
            with stop_signals(session.stop), _progress(session, f"Session {number + 1} of {count}"):
                result = asyncio.run(session.run())
        summarise(result, brief=count > 1)
        say_what_is_next(inputs, "simulated", data)
        if result.failed or result.ending.reason == "stopped":
            return int(result.failed)
    return 0

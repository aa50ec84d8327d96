"""`chamber simulate`, and the same on an emulated board."""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from chamber.cli.console import say, stop_signals
from chamber.cli.summary import say_what_is_next, summarise
from chamber.experiments.simulation import BoardMaker, days
from chamber.progress import doing
from chamber.room.prompts import StandIn
from chamber.session.session import Session
from chamber.study.prepare import Inputs, new_seed
from chamber.study.segments import Finished
from chamber.units import clock


@dataclass
class _Progress:
    """The text of the line for progress."""

    session: Session
    label: str

    def __str__(self) -> str:
        return f"{self.label}: {clock(self.session.now_us)} simulated"


def simulate_sessions(
    inputs: Inputs,
    rat_name: str | None,
    seed: int | None,
    count: int,
    for_us: int | None,
    data: Path,
    make_board: BoardMaker,
) -> int:
    first_seed, done = new_seed() if seed is None else seed, 0
    seeds = range(first_seed, first_seed + count)
    try:
        with closing(days(inputs, rat_name, seeds, for_us, data, make_board)) as sessions:
            for done, session in enumerate(sessions, 1):
                progress = _Progress(session, f"Session {done} of {count}")
                stand_in = StandIn(session.board, session.header.extras.get("drug"))
                asks = session.header.asks_operator
                with stop_signals(session.stop), doing(progress):
                    result = asyncio.run(session.run(stand_in.write if asks else None))
                summarise(result, brief=count > 1)
                for remark in result.ending.remarks:
                    say(remark)
                say_what_is_next(inputs, "simulated", data)
                if result.failed or result.ending.reason == "stopped":
                    return int(result.failed)
    except Finished as finished:
        if not done:
            raise
        say(str(finished))
    return 0

"""One long session on the emulated board, with Python's memory counted every emulated hour."""

import asyncio
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

from chamber.errors import Fault
from chamber.protocol.loader import SHIPPED
from chamber.record.log import LiveLog
from chamber.session.session import Session
from chamber.sim.catalogue import load_rat
from chamber.study.prepare import load_inputs, prepare
from chamber.units import HOUR
from hil.lockstep import emulated_board

MOST_GROWTH_KIB = 1024
"""After the first hour. Over a day, that is less than one small object for each row of the log."""


def growth_kib(samples_kib: Sequence[int]) -> int:
    return max(samples_kib) - samples_kib[0]


def soak(
    hours: int, seed: int, data: Path, say: Callable[[str], None], hour_us: int = HOUR
) -> list[int]:
    """Return the memory that the session holds at the end of each hour, in KiB.

    Resident memory would hide a leak for as long as it fits in pages that were freed before.
    """
    protocol, text = data / "triads.yaml", (SHIPPED / "triads.yaml").read_text("utf-8")
    protocol.write_text(text[: text.index("\nstop:")] + f"\nstop: {{after: {hours} h}}\n", "utf-8")
    inputs = load_inputs(str(protocol), None, None)
    header = prepare(inputs, "emulated", seed, hours * hour_us, data)
    samples_kib, rows = list[int](), 0

    def observe(time_us: int, event: str, channel: str, detail: str) -> None:
        nonlocal rows
        rows += 1
        while time_us >= (len(samples_kib) + 1) * hour_us:
            samples_kib.append(tracemalloc.get_traced_memory()[0] // 1024)
            say(f"Emulated hour {len(samples_kib)}: {samples_kib[-1]} KiB held, {rows} rows")

    # Said first, so that what printing loads is not taken for growth.
    say(f"Triads for {hours} emulated hours, with seed {seed}")
    with emulated_board(inputs, header, load_rat(None)[0], None) as board:
        tracemalloc.start()
        try:
            result = asyncio.run(Session(header, board, data, LiveLog).run(observe))
        finally:
            tracemalloc.stop()
    if result.failed or result.ending.faults or len(samples_kib) < hours:
        raise Fault(f"the session did not run its time without a fault: {result.ending}")
    return samples_kib

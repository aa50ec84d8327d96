"""One long session on the emulated board, with the host's memory read every emulated hour."""

import asyncio
import os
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


def resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def growth_kib(samples_kib: Sequence[int]) -> int:
    return max(samples_kib) - samples_kib[0]


def soak(
    hours: int, seed: int, data: Path, say: Callable[[str], None], hour_us: int = HOUR
) -> list[int]:
    """Return resident memory at the end of each hour, in KiB."""
    protocol, text = data / "triads.yaml", (SHIPPED / "triads.yaml").read_text("utf-8")
    protocol.write_text(text[: text.index("\nstop:")] + f"\nstop: {{after: {hours} h}}\n", "utf-8")
    inputs = load_inputs(str(protocol), None, None)
    header = prepare(inputs, "emulated", seed, hours * hour_us, data)
    samples_kib, rows = list[int](), 0

    def observe(time_us: int, event: str, channel: str, detail: str) -> None:
        nonlocal rows
        rows += 1
        while time_us >= (len(samples_kib) + 1) * hour_us:
            samples_kib.append(resident_kib())
            say(f"Emulated hour {len(samples_kib)}: {samples_kib[-1]} KiB resident, {rows} rows")

    # Said first, so that what printing loads is not taken for growth.
    say(f"Triads for {hours} emulated hours, with seed {seed}")
    with emulated_board(inputs, header, load_rat(None)[0], None) as board:
        result = asyncio.run(Session(header, board, data, LiveLog).run(observe))
    if result.failed or result.ending.faults or len(samples_kib) < hours:
        raise Fault(f"the session did not run its time without a fault: {result.ending}")
    return samples_kib

"""The factor by which a rig's board corrects its clock."""

from collections.abc import Callable

from chamber.config.rig import Rig, RigFile
from chamber.hardware.arduino import clock
from chamber.hardware.ports import Ports
from chamber.rig.apparatus import ports_of
from chamber.rig.state import ClockMeasurement, RigCheck, SelfTest, read_state, store

Say = Callable[[str], None]


def _has_own_clock(rig: Rig) -> bool:
    return rig.origin == "real" and rig.board != "firmata"


async def _measure(rig_file: RigFile, say: Say, ports: Ports | None) -> float:
    say(f"Measuring the clock of {rig_file.rig.name}, which takes {clock.MEASURE_S} s.")
    factor = round(await clock.measure(ports or ports_of(rig_file.rig), rig_file.rig), 7)
    store(rig_file, clock=ClockMeasurement(factor=factor))
    say(f"The clock of {rig_file.rig.name} is {clock.describe(factor)}, which will be corrected.")
    return factor


async def clock_factor(rig_file: RigFile, say: Say, ports: Ports | None = None) -> float:
    """Return the stored clock factor. Measure it before a board's first session."""
    if not _has_own_clock(rig_file.rig):
        return 1
    stored = read_state(rig_file).clock
    return stored.factor if stored else await _measure(rig_file, say, ports)


async def check_clock(rig_file: RigFile, say: Say, test: SelfTest, ports: Ports | None) -> float:
    """Measure the clock, record the check, and return the clock factor to use."""
    if not _has_own_clock(rig_file.rig):
        return 1
    try:
        factor = await _measure(rig_file, say, ports)
    except clock.Untrusted as refusal:
        test.checks.append(RigCheck.of("clock", False, detail=str(refusal)))
        stored = read_state(rig_file).clock
        return stored.factor if stored else 1
    measured, allowed = clock.describe(factor), f"under {clock.MOST_ERROR:.0%} off"
    test.checks.append(RigCheck.of("clock", True, measured=measured, allowed=allowed))
    return factor

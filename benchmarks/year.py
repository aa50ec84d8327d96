"""Commands on a lab's year: 30 rats with 200 sessions each, which are copies of ten.

They are 9-hour days of triads, but for the analyses that need another procedure.
"""

import shutil
from pathlib import Path

from benchmarks.commands import copy_session, simulated, write_room
from benchmarks.measure import chamber
from chamber.cli.console import show
from chamber.progress import tracked

RATS, DAYS, BOXES = 30, 200, 32
COMMANDS = {
    "status, with no index yet": "status --data data",
    "status": "status --data data",
    "check": "check triads --subject r0.yaml",
    "phase": "phase triads --subject r0.yaml --origin simulated --data data",
    "simulate, for one more hour": "simulate triads --subject r0.yaml --for 1h --data data",
    f"run --day, {BOXES} boxes for 1 s": "run --day day.yaml --for 1s --afresh --data data",
    "amend": "amend data/r1/00001_2027-01-04_triads_simulated --exclude --why test",
    "aim": "aim r2.yaml --data data --yes",
    **{
        f"analyze {what}": f"analyze {what} data"
        for what in ("sessions", "trials --csv", "mountain", "pauses", "encounters", "states")
    },
    "analyze thresholds": "analyze thresholds curves",
    "analyze matching": "analyze matching vi",
    "analyze changes": "analyze changes vi",
    "report": "report data",
    # These work on each session by itself, so 30 rats take 30 times as long, in the same memory.
    "export --format csv, one rat": "export --format csv data/r3",
    "export, one rat": "export data/r3",
    "replay, one rat": "replay data/r3",
}


def make(folder: Path) -> None:
    for study, data in {"triads": "data", "vi": "vi", "curves": "curves"}.items():
        made = simulated(study, folder / f"ten-{study}")
        for rat in range(RATS):
            for day in range(DAYS):
                copy_session(made[day % len(made)], folder / data / f"r{rat}", day + 1)
    write_room(folder, BOXES)


def run(folder: Path) -> None:
    make(folder)
    rows = []
    for name, words in tracked(COMMANDS.items(), "Timing commands"):
        used = chamber(*words.split(), folder=folder)
        rows.append((name, f"{used.seconds:.1f}", f"{used.cpu_s:.1f}", f"{used.peak_mb:.0f}"))
        shutil.rmtree(folder / "export", ignore_errors=True)
    show(("", "s", "processor, s", "MB"), rows, f"{RATS} rats with {DAYS} sessions each")

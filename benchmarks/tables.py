"""`chamber.load` and the CSV export, beside pandas doing the least possible with the same logs."""

import time
from collections.abc import Callable
from math import inf
from pathlib import Path

import pandas as pd

from benchmarks.commands import STUDIES
from benchmarks.measure import chamber
from chamber import load
from chamber.cli.console import show
from chamber.exchange.export import export_csv
from chamber.record.archive import find

DAYS, ROUNDS, GOAL = 40, 7, 2
Work = Callable[[], object]


def compare(data: Path, out: Path) -> None:
    logs = sorted(data.glob("*/*/events.tsv"))

    def read() -> list[pd.DataFrame]:
        return [pd.read_csv(log, sep="\t") for log in logs]

    def read_and_write() -> None:
        for log in logs:
            pd.read_csv(log, sep="\t").to_csv(out / f"{log.parent.name}.csv", index=False)

    def tables(*more: str) -> list[pd.DataFrame]:
        loaded = load(data)
        names = "sessions", "trials", "encounters", "activities", "stays", "visits", *more
        return [getattr(loaded, name) for name in names]

    pairs: dict[str, tuple[Work, Work]] = {
        "load, with sessions and trials": (lambda: load(data).trials, read),
        "load, with every table but events": (tables, read),
        "load, with events too": (lambda: tables("events"), read),
        "CSV export": (lambda: export_csv(find([data]), out, force=True), read_and_write),
    }
    # All take turns, so that a busy computer, or memory that is not yet in use, slows all alike.
    best_s = {work: inf for pair in pairs.values() for work in pair}
    for work in [*best_s] * ROUNDS:
        began_s = time.process_time()
        work()
        best_s[work] = min(best_s[work], time.process_time() - began_s)
    rows = [
        (
            name,
            *(f"{x:.2f}" for x in (best_s[ours], best_s[bare], best_s[ours] / best_s[bare])),
            GOAL,
        )
        for name, (ours, bare) in pairs.items()
    ]
    title = f"{len(logs)} 9-hour days: processor time, best of {ROUNDS}"
    show(("", "ours, s", "pandas, s", "times", "goal"), rows, title)


def run(folder: Path) -> None:
    words = *STUDIES["triads"], "--sessions", DAYS, "--seed", 1
    chamber("simulate", *words, "--data", "data", folder=folder)
    compare(folder / "data", folder)

"""The report on forty 9-hour days, of one rat and shared among 16, beside an earlier version's."""

import compileall
import shutil
import subprocess
from pathlib import Path

from benchmarks.commands import DAY
from benchmarks.measure import Usage, chamber
from chamber.cli.console import say, show
from chamber.config.subject import DEMO

BASELINE, GOAL = "92e9411", 3
STUDIES = {"one": [40], "sixteen": [2, 3] * 8}
TURNS = {"one": 5, "sixteen": 1}
_ROOT = Path(__file__).parent.parent


def _unpack_baseline(folder: Path) -> bool:
    """`python -m chamber` then runs that version, if it is started in this folder."""
    archive = folder / "baseline.zip"
    try:
        asked = "git", "archive", "--output", str(archive), BASELINE, "chamber", "protocols"
        subprocess.run(asked, cwd=_ROOT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        say(f"There is no baseline: it needs git, and the commit {BASELINE}.")
        return False
    shutil.unpack_archive(archive, folder)
    (folder / "protocols").rename(folder / "chamber_protocols")
    return True


def _simulate(data: Path, counts: list[int], folder: Path) -> None:
    for number, count in enumerate(counts, 1):
        (folder / "rat.yaml").write_text(DEMO.replace("demo", f"R{number}"))
        words = "triads", "--rat", "molecular", "--subject", "rat.yaml", *DAY, "--data", data
        chamber("simulate", *words, "--sessions", count, "--seed", 100 * number, folder=folder)


def _cells(ours: float, theirs: float | None) -> tuple[str, ...]:
    return (f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}") if theirs else (f"{ours:.1f}",)


def run(folder: Path) -> None:
    for each in (then := folder / "then"), (now := folder / "now"):
        each.mkdir()
    has_baseline, rows = _unpack_baseline(then), []
    compileall.compile_dir(then, quiet=1)
    for study, counts in STUDIES.items():
        _simulate(data := folder / study, counts, then if has_baseline else now)
        # The baseline's only report was the full one, which one rat still gets without asking.
        theirs, options = list[Usage](), ["", "--full"] if len(counts) > 1 else [""]
        ours = {option: list[Usage]() for option in options}
        for _ in range(TURNS[study]):
            theirs += [chamber("report", data, folder=then)] if has_baseline else []
            for option, runs in ours.items():
                runs.append(chamber("report", data, *option.split(), folder=now))
        for option, runs in ours.items():
            wall = min(u.seconds for u in runs), min((u.seconds for u in theirs), default=None)
            cpu = min(u.cpu_s for u in runs), min((u.cpu_s for u in theirs), default=None)
            cells = *_cells(*wall), *_cells(*cpu), *[GOAL] * has_baseline
            rows.append((f"{study} {option}".strip(), *cells, f"{runs[0].peak_mb:.0f}"))
    headings = ["wall, s", "processor, s"]
    if has_baseline:
        headings = [x for h in headings for x in (f"{BASELINE} {h}", "ours", "times as fast")]
    show(("report", *headings, *["goal"] * has_baseline, "MB"), rows, "Forty 9-hour days")

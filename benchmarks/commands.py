"""Every command and the Python interface, on a usual input and on one ten times as large."""

import re
import shutil
from pathlib import Path
from random import Random

from benchmarks.measure import Usage, chamber, python
from chamber.cli.console import show
from chamber.config.subject import DEMO
from chamber.events import EVENTS
from chamber.record.header import HEADER
from chamber.record.seal import write_seal

SESSIONS = 10
DAY = "--set", "surveys=99"
STUDIES = {
    "triads": ("triads", "--rat", "molecular", *DAY),
    "vi": ("concurrent-vi-relative",),
    "curves": ("rate-frequency",),
}
MEDPC = "Start Date: 01/02/24\nSubject: R1\nStart Time: 9:00:00\nA:\n"
COMMANDS = {
    **dict.fromkeys(("--help", "check triads", "schema", "new subject", "rig list"), ""),
    "simulate": "triads --rat molecular --set surveys=99 --sessions {scale}",
    "run --day": "day.yaml --for 10min",
    "phase": "triads --origin simulated --data triads",
    "status": "--data triads",
    "aim": "demo.yaml --data triads --yes",
    **{
        f"analyze {what}": "triads"
        for what in (
            "sessions",
            "trials",
            "trials --json",
            "mountain",
            "pauses",
            "encounters",
            "states",
        )
    },
    "analyze thresholds": "curves",
    "analyze matching": "vi",
    "analyze changes": "vi",
    "analyze changes intervals.txt": "",
    **dict.fromkeys(("replay", "export", "export --format csv"), "triads"),
    "import": "old.txt --map map.yaml --data old",
}


def simulated(study: str, data: Path) -> list[Path]:
    words = *STUDIES[study], "--sessions", SESSIONS, "--seed", 1, "--data", data.name
    chamber("simulate", *words, folder=data.parent)
    return sorted(data.glob("demo/0*"))


def copy_session(session: Path, subject: Path, number: int) -> None:
    """Make it look like another session, of the subject whose folder this is."""
    folder = subject / f"{number:05}_2027-01-04{session.name[16:]}"
    folder.mkdir(parents=True)
    header = (session / HEADER).read_text().replace('"demo"', f'"{subject.name}"')
    started = f'"started": "2026-01-01T{number // 60:02}:{number % 60:02}:00+00:00"'
    (folder / HEADER).write_text(re.sub(r'"started": "[^"]*"', started, header))
    (folder / EVENTS).hardlink_to(session / EVENTS)
    write_seal(folder, subject.name)


def write_room(folder: Path, boxes: int, protocol: str = "triads", speed: int = 1000) -> None:
    lines = (
        f"- {{rig: b{n}.yaml, subject: r{n}.yaml, protocol: {protocol}}}\n" for n in range(boxes)
    )
    (folder / "day.yaml").write_text("boxes:\n" + "".join(lines))
    for n in range(boxes):
        (folder / f"b{n}.yaml").write_text(f"name: b{n}\nboard: simulated\nspeed: {speed}")
        (folder / f"r{n}.yaml").write_text(DEMO.replace("demo", f"r{n}"))


def _inputs(folder: Path, scale: int) -> None:
    """Ten 9-hour days, ten sessions of two other kinds, and 10,000 events; times the scale."""
    for name in STUDIES:
        made = simulated(name, folder / name)
        for n in range(len(made), SESSIONS * scale):
            copy_session(made[n % len(made)], folder / name / "demo", n + 1)
    write_room(folder, 3 * scale)
    random, events = Random(1), range(10_000 * scale)
    values = (f"{n}: {100 * n + 1}.{random.choice((1, 11, 21)):03}\n" for n in events)
    for name, text in {
        "demo.yaml": DEMO,
        "old.txt": MEDPC + "".join(values),
        "map.yaml": "medpc: {array: A, encoding: time.code, tick: 10 ms}",
        "intervals.txt": "".join(f"{random.expovariate(0.1):.3f}\n" for _ in events),
    }.items():
        (folder / name).write_text(text)


def _measured(folder: Path, scale: int) -> dict[str, Usage]:
    folder.mkdir()
    _inputs(folder, scale)
    load = "import chamber; data = chamber.load('triads'); data.trials, data.activities"
    found = {"chamber.load": python("-c", load, folder=folder)}
    for name, words in COMMANDS.items():
        found[name] = chamber(*f"{name} {words.format(scale=scale)}".split(), folder=folder)
        shutil.rmtree(folder / "export", ignore_errors=True)
    return found


def run(folder: Path) -> None:
    usual, large = (_measured(folder / str(scale), scale) for scale in (1, 10))
    show(
        ("", "usual, s", "MB", "ten times, s", "MB"),
        (
            (name, *(text for u in pair for text in (f"{u.cpu_s:.2f}", f"{u.peak_mb:.0f}")))
            for name in usual
            for pair in [(usual[name], large[name])]
        ),
        "Each command once: processor time, with start-up and workers",
    )

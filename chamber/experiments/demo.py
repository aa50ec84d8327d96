"""A small drug study on simulated rats, with the mishaps of a real one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from chamber.config.subject import DEMO
from chamber.experiments.pilot import recorded
from chamber.study.amend import amend_session
from chamber.study.prepare import load_inputs
from chamber.workers import workers

RATS = ("R1", "R2", "R3", "R4", "R5", "R6")
LABELS = ("saline", "cocaine")
LOG10_PE = 0.2
"""What the drug does to these rats, on average. It leaves Fhm alone."""
_RAT = f"""\
model: molecular
daily_sd: 0.02
subject_sd: 0.04
drugs: {{cocaine: {{log10_pe: {LOG10_PE}, sd: 0.03}}}}
"""
_LEAD_OFF = "model: molecular\nfhm: 2000 Hz\n"


def _run(data: Path, scratch: Path, number: int) -> str:
    (folder := scratch / RATS[number]).mkdir()
    subject, rat, lead_off = (folder / f"{name}.yaml" for name in ("subject", "rat", "lead-off"))
    subject.write_text(DEMO.replace("demo", RATS[number]), "utf-8")
    rat.write_text(_RAT, "utf-8")
    lead_off.write_text(_LEAD_OFF, "utf-8")
    inputs = load_inputs("triads", subject, None)
    days = [(LABELS[(number + day) % 2], rat) for day in range(6)]
    days += [("saline", lead_off)] * (number == 2) + [("cocaine", rat)] * (number == 4)
    for day, (label, file) in enumerate(days):
        today = replace(inputs, drug=label)
        seed = 10 * number + day
        (session,) = recorded(today, str(file), range(seed, seed + 1), data)
        if (number, day) == (4, 1):
            amend_session(session.folder, "part of the injection leaked", "demo", excluded=True)
    return RATS[number]


def simulate_study(data: Path) -> Iterator[str]:
    """Give each rat both labels three times, in turn, and yield its name. One rat has a further
    day with its lead off, and another repeats a day that was excluded."""
    with TemporaryDirectory() as folder, workers(len(RATS)) as each:
        yield from each(partial(_run, data, Path(folder)), range(len(RATS)))

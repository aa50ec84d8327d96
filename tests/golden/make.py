"""Makes the golden sessions of today's format that are missing: python -m tests.golden.make

Those that exist stay as they are, since they show that a later release opens earlier data.
The sessions beside this file are of format 1.
"""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from chamber.record.header import FORMAT
from chamber.study.amend import amend_session
from hil.faults import Faults
from hil.tests.support import emulate
from tests.support import ROOT, SUBJECT, command, paw, sessions_in, write

FOLDER = ROOT / "tests" / f"golden-{FORMAT}"
COUNTED_TRAINS = """\
task: states
inputs: [lever_left]
outputs: [extend_left]
train: {duration: 100 ms, pulse: 100 us, frequency: 50 Hz}
variables: {given: 0}
keep: [given]
states:
  ready:
    with: [extend_left]
    when: [{input: lever_left, stimulate: yes, set: {given: given + 1}, go: ready}]
summary: {trains_given: given}
stop: {after: 5 min}
"""


def simulated(protocol, duration, *words, data):
    done = command("simulate", protocol, "--seed", 1, "--for", duration, "--data", data, *words)
    assert done.returncode == 0, done.stderr
    return sessions_in(data)[0].folder


def amended(data):
    folder = simulated("fixed-ratio", "30 s", "--drug", "saline", data=data)
    amend_session(folder, "wrong rat and label", "model", subject="R2", drug="pimozide")
    return folder


def capped(data):
    """The charge cap ends it between two states, so it has a `variables` row."""
    task = write(data / "counted-trains.yaml", COUNTED_TRAINS)
    subject = write(data / "R1.yaml", f"{SUBJECT}max_charge: 1 uC\n")
    words = task.name, "--subject", subject.name, "--seed", 1, "--data", "data"
    assert command("simulate", *words, cwd=data).returncode == 1  # a cap ends it as a fault
    return sessions_in(data / "data")[0].folder


def emulated(data):
    def meddle(cable, board):
        faults = Faults(cable, 1)
        for time_s, detail in (
            (13, "action=train"),
            (16, "action=pause"),
            (18, "action=resume"),
            (22, "action=current current_ua=300"),
        ):
            faults.at(time_s, partial(board.post, "operator", detail))
        faults.at(25.9, partial(faults.freeze, 1.7))
        faults.at(32, faults.reset)

    holds = [(start_s, start_s + 1.4) for start_s in range(11, 60, 2)]
    return emulate(data, "triads", paw(*holds), 60, meddle).folder


MAKERS = {
    "amended": amended,
    "capped": capped,
    "conditioned-suppression": partial(simulated, "conditioned-suppression", "5 min"),
    "curve-shift": partial(simulated, "curve-shift", "2 min"),
    "emulated": emulated,
    "five-choice": partial(simulated, "five-choice", "3 min"),
    "optical-triads": partial(simulated, "optical-triads", "3 min"),
    "self-administration": partial(simulated, "self-administration", "5 min"),
}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        if not (FOLDER / name).exists():
            with TemporaryDirectory() as data:
                shutil.copytree(make(data=Path(data)), FOLDER / name)

"""Makes the golden sessions that are missing: python -m tests.golden.make

Those that exist stay as they are, since they show that a later release opens earlier data.
"""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from chamber.sim.catalogue import load_rat
from chamber.sim.virtual import VirtualBoard
from hil.faults import Faults
from hil.tests.support import emulate
from tests.support import conduct, header_for, paw

HERE = Path(__file__).parent


def simulated(protocol, rat_name, for_s, *sets, data):
    rat, described = load_rat(rat_name)
    header = replace(header_for(data, protocol, for_s, sets=sets), extras={"rat": described})
    rat.enter(header.seed)
    return conduct(header, VirtualBoard(rat, 5000), data)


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
    return emulate(data, "triads", paw(*holds), 60, meddle)


MAKERS = {
    "triads": partial(simulated, "triads", "molecular", 600),
    "concurrent-vi": partial(simulated, str(HERE / "changing-vi.yaml"), "pressing", None),
    "progressive-ratio": partial(simulated, "progressive-ratio", "pressing", 90),
    "drl": partial(simulated, "drl", "pressing", 120, "wait=1 s"),
    "emulated": emulated,
}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        if not (HERE / name).exists():
            with TemporaryDirectory() as data:
                shutil.copytree(make(data=Path(data)).folder, HERE / name)

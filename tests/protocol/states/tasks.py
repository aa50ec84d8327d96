"""Small state tasks for the tests of the language."""

from pathlib import Path

import pytest

from chamber.config.channels import Calibration, Channels
from chamber.errors import InputError
from chamber.protocol.kinds.states.machine import Machine
from chamber.study.prepare import load_inputs
from tests.support import S

EXAMPLES = Path(__file__).parent
HEAD = """\
task: states
inputs: {lever: 1, hole: 3}
outputs: {lamp: 3, pump: 1, pellets: 1, tone: 1}
doses: {pump: reward, pellets: reward}
"""
BOX = Channels(
    longest_us={"pump": 10 * S, "pellets": S},
    calibrations={
        "pump": Calibration(ml_per_s=0.025),
        "pellets": Calibration(pellet_us=40_000, gap_us=460_000),
    },
)


def read(path, *sets, subject=None):
    inputs = load_inputs(str(path), subject, None, sets)
    return inputs.study.phases[0].task.resolve(inputs.subject_file.ceiling)


def written(folder, text):
    """The first line of `text` is line 5."""
    (folder / "task.yaml").write_text(HEAD + text, encoding="utf-8")
    return folder / "task.yaml"


def plan(folder, text, *sets, subject=None):
    return read(written(folder, text), *sets, subject=subject)


def machine(folder, text, *sets, seed=1):
    return Machine(plan(folder, text, *sets), seed, BOX)


def one_state(*rules, before=""):
    return f"{before}\nstates:\n  a:\n    when:\n" + "".join(f"      - {{{r}}}\n" for r in rules)


def problems(folder, text, *sets):
    with pytest.raises(InputError) as caught:
        plan(folder, text, *sets)
    return [problem.removeprefix(f"{folder / 'task.yaml'}:") for problem in caught.value.problems]


def walk(task, *choices):
    """The visits of lane 0, as the rules at these places are met."""
    visits = [task.visit(0, task.start(0))]
    for choice in choices:
        visits.append(task.visit(0, visits[-1].then[choice]))
    return visits

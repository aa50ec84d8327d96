"""How many doses, after the first, fit in the 13 s that a log may lack."""

import pytest

from chamber.study.prepare import load_inputs
from chamber.study.unlogged import unlogged_doses
from tests.support import write

HEAD = """\
task: states
inputs: [lever_left]
outputs: [pump, valve, feeder]
doses: {pump: reward, valve: reward, feeder: reward}
stop: {after: 1 h}
"""


def state(name, trigger, go, pulse=""):
    return f"{name}: {{when: [{{{trigger}, pulse: {{{pulse}}}, go: {go}}}]}}"


def press(go, pulse="pump: 980 ms"):
    return state("a", "input: lever_left", go, pulse)


@pytest.mark.parametrize(
    ("lanes", "doses"),
    [
        ([[press("a")]], 13),  # each is followed by a rest of 20 ms
        ([[press("end")]], 0),
        ([[press("a", "feeder: 1")]], 0),
        ([[press("b"), state("b", "after: 20 s", "a")]], 0),
        ([[press("b"), state("b", "after: 1 s", "c"), state("c", "after: 3 s", "a")]], 3),
        ([[state("wait", "after: 10 min", "a"), press("a")]], 13),
        ([[press("b"), state("b", "after: 5 s", "a", "valve: 50 ms")]], 5),
        ([[press("a")], [state("b", "after: 6 s", "b", "valve: 50 ms")]], 16),
    ],
)
def test_the_timers_and_the_length_of_a_dose_bound_it(tmp_path, lanes, doses):
    lines = (f"  lane{n}: {{{', '.join(states)}}}\n" for n, states in enumerate(lanes))
    path = write(tmp_path / "task.yaml", f"{HEAD}lanes:\n{''.join(lines)}")
    inputs = load_inputs(str(path), None, None)
    assert unlogged_doses(inputs.plans[0], inputs.channels) == doses

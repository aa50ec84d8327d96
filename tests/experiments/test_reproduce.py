import re

import pytest

from tests.support import process


@pytest.mark.slow
def test_both_papers_are_run_and_plainly_called_simulation():
    done = process("reproduce")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("SIMULATION")
    for quantity, published, within in (
        ("Shift in log10 Pe at p = 0.5", -0.301, 0.1),
        ("Pause after priming, test", 3, 1),
        ("Rewards before pauses settle", 1, 0),
        ("Mean stay at 1:1", 3.1, 1),
        ("Slope of stay ratio on income ratio", 1, 0.2),
    ):
        simulated = re.search(rf"{quantity} +(\S+)", done.stdout)[1]
        assert float(simulated) == pytest.approx(published, abs=within)

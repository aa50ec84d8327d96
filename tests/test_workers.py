"""Sharing jobs between this process and its helpers."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from chamber.errors import Fault
from chamber.workers import team, workers


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)


def test_each_job_is_done_once_here_or_by_the_helper_and_results_keep_their_order(tmp_path):
    paths = [tmp_path / str(number) for number in range(6)]

    def here(place):
        while not any(tmp_path.iterdir()):  # the helper must have begun
            time.sleep(0.01)
        paths[place].mkdir()
        return place

    with team(2) as two:
        done = two.share([partial(os.mkdir, path) for path in paths], here)
    assert all(path.exists() for path in paths) and None in done
    assert all(result in (place, None) for place, result in enumerate(done))


def test_a_helper_that_dies_is_a_fault_with_a_plain_message():
    with pytest.raises(Fault, match="helping process was killed"), team(2) as two:
        two.share([partial(os._exit, 1)] * 3, lambda place: time.sleep(0.1))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot hold a signal back")
def test_ctrl_c_does_not_reach_a_helper_that_is_still_starting(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with workers(2) as each:
        assert [*each(abs, [-1, -2])] == [1, 2]
    assert not capfd.readouterr().err
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("size", [1, 2])
def test_both_maps_of_a_team_keep_their_order(size):
    with team(size) as own:
        own.prepare("json")
        later = own.ahead(pow, [2, 3], [3, 2])
        assert [*own.together(pow, [2, 3, 4], [1, 2, 3, 4])] == [2, 9, 64] and [*later] == [8, 9]


def test_the_parts_of_numpy_that_are_put_off_still_work():
    script = (
        "import sys; from chamber.tuning import tune_for_batch; tune_for_batch(); "
        "import scipy.special, numpy; assert 'numpy.f2py.crackfortran' not in sys.modules; "
        "numpy.testing.assert_equal(1, 1); assert numpy.f2py.get_include()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

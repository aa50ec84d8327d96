"""Sharing jobs between this process and its helpers."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from operator import call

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


def half_sent():
    """Die in the middle of a result, whose length comes first."""
    frame = sys._getframe()
    while "result_queue" not in frame.f_locals:
        frame = frame.f_back
    os.write(frame.f_locals["result_queue"]._writer.fileno(), b"\0\0\1\0 and no more")
    time.sleep(0.2)
    os._exit(1)


@pytest.mark.skipif(os.name == "nt", reason="its pipes carry whole messages")
def test_a_helper_that_dies_while_it_sends_is_a_fault_too():
    with pytest.raises(Fault, match="helping process was killed"), team(2) as two:
        next(two.ahead(call, [half_sent]))


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_ctrl_c_does_not_wait_for_a_helpers_job():
    with pytest.raises(KeyboardInterrupt), team(2) as two:
        assert next(two.ahead(abs, [-1])) == 1
        (helper,) = two.pool._processes.values()
        for _ in two.ahead(time.sleep, [0, *[60] * 9]):
            raise KeyboardInterrupt
    assert helper.exitcode not in (None, 0)


def test_a_helper_ends_when_its_command_is_killed():
    script = (
        "import os; os.cpu_count = lambda: 2; from chamber.workers import team\n"
        "with team(2) as two: print(*two.ahead(abs, [-1]), flush=True); os._exit(0)"
    )
    # The helper shares the pipe, so this returns only when both have ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.stdout.strip() == b"1"

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in every command
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
if os.name != "nt":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup ignores it
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def one_day():
    """For a test whose sessions must have the same date."""
    now = time.localtime()
    if (now.tm_hour, now.tm_min) == (23, 59):
        time.sleep(61 - now.tm_sec)


class NeedsLinux(pytest.Module):
    def collect(self):
        pytest.skip("the emulator needs simavr and a pty, on Linux")


def pytest_pycollect_makemodule(module_path, parent):
    """Elsewhere, the emulator's tests cannot even be imported."""
    if sys.platform != "linux" and Path(__file__).with_name("hil") in module_path.parents:
        return NeedsLinux.from_parent(parent, path=module_path)
    return None

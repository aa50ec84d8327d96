"""`chamber run` against emulated boards on pseudo-terminals."""

import signal

import pytest

from hil.tests.support import edges, logged, read_trace, served, start
from tests.support import SUBJECT, command, sessions_in, wait_for, write


@pytest.mark.slow
def test_a_session_runs_in_real_time_and_ctrl_c_leaves_the_box_safe(tmp_path):
    subject, data = write(tmp_path / "DE15.yaml", SUBJECT), tmp_path / "data"
    with served(tmp_path, "--trace", tmp_path / "pins.vcd"):
        run = start(
            "run", "triads", "--rig", tmp_path / "box1.yaml", "--subject", subject, "--data", data
        )
        wait_for(lambda: logged(data, "\treward\t"))
        wait_for(lambda: next(data.rglob("events.tsv")).read_text().count("lever_out") >= 2)
        run.send_signal(signal.SIGINT)
        output, _ = run.communicate(timeout=20)
    assert run.returncode == 0, output
    (session,) = sessions_in(data)
    rows, pins = list(session.rows()), read_trace(tmp_path / "pins.vcd")
    assert rows[-1].values == {"reason": "stopped"}
    assert rows[-2][1:] == ("trial_end", "left", "complete=0")
    assert session.header.origin == "emulated"
    last = {name: level for _, name, level in pins if not name.startswith("lever")}
    assert last == {"house": 0, "cue_left": 0, "extend_left": 0, "pulse": 0, "shunt": 1}
    assert len(edges(pins, "pulse")) >= 160
    assert command("replay", data).returncode == 0

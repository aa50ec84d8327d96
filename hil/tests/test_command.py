"""`python -m hil` as a lab's script calls it."""

from tests.support import command, sessions_in

BRIEFLY = "simulate", "screening", "--for", "1 s"


def test_it_runs_from_a_folder_outside_the_checkout(tmp_path):
    done = command(*BRIEFLY, "--trace", "pins.vcd", "--drug", "saline", module="hil", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [each.header.extras["drug"] for each in sessions_in(tmp_path / "data")] == ["saline"]
    assert " pulse $end" in (tmp_path / "pins.vcd").read_text(encoding="ascii")


def test_a_trace_that_cannot_be_written_is_bad_input(tmp_path):
    trace = tmp_path / "absent" / "pins.vcd"
    done = command(*BRIEFLY, "--trace", trace, "--data", tmp_path, module="hil")
    assert done.returncode == 2
    assert f"{trace}: cannot be written" in done.stderr
    assert not sessions_in(tmp_path)

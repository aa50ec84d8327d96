"""A day file, on rehearsal rigs."""

import json
import sys

import pytest

from chamber.errors import InputError
from chamber.room.requests import load_requests
from tests.support import command, sessions_in, subject_file, write

DAY = """\
boxes:
  - {rig: box1.yaml, subject: R1.yaml, protocol: triads, weight: 0.412 kg, note: "a\\tb = 5%"}
  - rig: box2.yaml
    subject: R2.yaml
    protocol: concurrent-vi
    set: {vi_left: 5 s}
    for: 2 min
    then: [{subject: R3.yaml, protocol: screening}]
"""


@pytest.fixture
def room(tmp_path):
    for number in (1, 2, 3):
        subject_file(tmp_path, f"R{number}")
        write(tmp_path / f"box{number}.yaml", f"name: box{number}\nboard: uno\nport: nowhere\n")
    return tmp_path


def rehearse(room, day, *more):
    path = write(room / "day.yaml", day)
    return command("run", "--day", path, "--rehearse", 1000, "--data", room / "data", *more)


def test_a_day_is_rehearsed_marked_as_such_and_shown_by_status(room):
    done = rehearse(room, DAY, "--for", "8 min", "--seed", 5)
    assert done.returncode == 0, done.stderr
    assert "box1  SIMULATED  R1" in done.stdout and "survey 1: 42 of 42 tests remain" in done.stdout
    assert "R3 was not started" in done.stdout
    first, second = sessions = sessions_in(room / "data")
    assert [(s.header.origin, s.header.seed) for s in sessions] == [
        ("simulated", 5),
        ("simulated", 6),
    ]
    assert [list(s.rows())[-1].time_us for s in sessions] == [480e6, 120e6]
    assert [r.values for r in first.rows() if r.event == "note"] == [
        {"weight_g": "412", "text": "a\tb = 5%"}
    ]
    assert next(r for r in second.rows() if r.event == "schedule").values["vi_s"] == "5"
    assert command("replay", room / "data").returncode == 0
    done_tests = sum(r.event == "trial_start" and "trailing" in r.detail for r in first.rows())
    (status,) = json.loads(command("status", "r1", "--data", room / "data", "--json").stdout)
    assert (status["sessions"], status["weight_g"], status["origin"]) == (1, 412, "simulated")
    assert status["next"].endswith(f": {42 - done_tests} of 42 tests remain")
    assert "concurrent-vi (simulated)" in command("status", "--data", room / "data").stdout


def test_a_missing_board_is_found_out_before_anything_starts(room):
    write(room / "box1.yaml", "name: box1\nboard: simulated\n")
    done = command("run", "--day", write(room / "day.yaml", DAY), "--data", room / "data", "--yes")
    assert done.returncode == 1
    assert "box2: no board found: nowhere does not exist" in done.stderr
    assert not (room / "data").exists()


def test_every_boxs_mistakes_come_together(room):
    day = """\
boxes:
  - {rig: box1.yaml, subject: R1.yaml, protocol: triads}
  - {rig: box1.yaml, subject: R2.yaml, protocol: triads}
  - {rig: box2.yaml, subject: R1.yaml, protocol: triads}
  - {rig: box3.yaml, subject: R9.yaml, protocol: triads}
  - {rig: box3.yaml, subject: R3.yaml, protocol: triad}
"""
    with pytest.raises(InputError) as refusal:
        load_requests(write(room / "day.yaml", day))
    wanted = (
        ":3: rig: box1 is also",
        ":4: subject: R1 is also",
        ":5: subject: there is no",
        "mean triads",
    )
    for problem, words in zip(refusal.value.problems, wanted, strict=True):
        assert words in problem


def test_the_users_commands_hear_of_an_alarm_and_of_each_end(room):
    write(room / "stuck.tsv", "time_ms\tevent\tchannel\n1000\tlever_down\tleft\n")
    write(room / "box1.yaml", "name: box1\nboard: simulated\nrat: stuck.tsv\n")
    write(
        room / "hook.py",
        "import os\n"
        "facts = [os.environ['CHAMBER_' + key] for key in ('BOX', 'MESSAGE')]\n"
        "open('heard', 'a').write(' '.join(facts) + '\\n')\n",
    )
    hook = json.dumps(f'"{sys.executable}" hook.py')
    done = rehearse(room, f"{DAY}on_alarm: {hook}\non_end: {hook}\n", "--for", "3 min")
    assert "box1 R1 (simulated): 0:02:01 ALARM: the left lever" in done.stdout
    assert sorted((room / "heard").read_text().splitlines()) == [
        "box1 the left lever has been down for minutes: is it stuck?",
        "box1 time_limit",
        "box2 time_limit",
    ]
    failing = rehearse(room, DAY, "--for", "1 s", "--on-end", "exit 3")
    assert failing.returncode == 0

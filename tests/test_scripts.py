"""A lab's own task cannot outlive its session, or step outside the subject's limits."""

import gc
from textwrap import indent

import pytest

from chamber.session.replay import replay
from tests.support import SUBJECT, conduct, header_for, paw, write
from tests.test_controls import Attended

TRAIN = "train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}\n"
HEAD = """\
from dataclasses import replace
from chamber.stimulation import Train
from chamber.tasks import *

async def task(box, train=None):
"""
SWALLOWS = """\
for _ in range(20):
    try:
        await box.at(box.now_us + 1_000_000, stimulate(train))
    except BaseException:
        pass
"""
TIDIES = """\
try:
    await box.watch(pressed("left"), start_us=box.soon_us, opening=(lever_out("left"),))
finally:
    await box.at(box.soon_us, light("house", "on"))
"""


def run(folder, body, *deeds, train=TRAIN, **choices):
    write(folder / "own.py", HEAD + indent(body, "    "))
    text = "task: python\nscript: own.py\nchannels: [lever_left, extend_left, house]\n"
    protocol = write(folder / "own.yaml", f"{text}stop: {{after: 5500 ms}}\n{train}")
    header = header_for(folder, str(protocol), **choices)
    ran = conduct(header, Attended(paw(), deeds), folder)
    assert replay(ran.recording).same
    gc.collect()
    return ran


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("deeds", "trains", "reason"),
    [
        ([], 5, "time_limit"),
        ([(2.5, "stop")], 2, "stopped"),
        ([(2.5, "fault"), (3, "recovered")], 2, "fault"),
    ],
)
def test_a_task_that_swallows_every_exception_still_ends(tmp_path, deeds, trains, reason):
    ran = run(tmp_path, SWALLOWS, *deeds)
    assert len(ran.all("train")) == trains
    assert ran.rows[-1].detail == f"reason={reason}"


def test_a_tasks_last_words_do_not_reach_a_box_that_is_halted_or_lost(tmp_path):
    ran = run(tmp_path, TIDIES, (2, "fault"), (3, "recovered"))
    assert ran.times("lever_out") == [0, 3.25]
    assert not ran.all("light")
    assert ran.times("session_end", reason="time_limit") == [5.5]


def test_a_task_cannot_stimulate_unless_its_protocol_says_so(tmp_path):
    """Nobody would have been asked to set the dial."""
    rig = write(tmp_path / "box1.yaml", "name: box1\nboard: uno\n")
    body = "await box.at(0, stimulate(Train(100, 50, 100, 500_000)))\n"
    ran = run(tmp_path, body, train="", rig=rig)
    assert not ran.all("train")
    assert "has no `train`" in ran.result.ending.error


def test_a_train_of_the_tasks_own_making_cannot_pass_the_charge_cap(tmp_path):
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_charge: 7 uC\n")
    body = (
        "await box.at(0, stimulate(train))\n"  # 2 uC
        "await box.at(1_000_000, stimulate(replace(train, duration_us=2_000_000)))\n"  # 8 uC
    )
    ran = run(tmp_path, body, subject=subject)
    assert ran.times("train") == [0]
    assert "max_charge" in ran.result.ending.error

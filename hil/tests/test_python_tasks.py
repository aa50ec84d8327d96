"""Whole sessions of Python tasks, at the limits of what the board holds and allows."""

from functools import partial

import pytest

from chamber.units import MS
from hil.tests.support import edges, emulate, rig_file
from tests.support import SUBJECT, S, paw, write

PINS = (
    "pins: {lever_left: 2, extend_left: 4, house: 6, pulse: 9, shunt: 10, sync: A1, ttl: A2,\n"
    "  feeder: {pin: A0, pellet: 50 ms, gap: 300 ms}}\nttl: [train]\n"
)
FULLEST = """
    def all_kinds(n):
        own = replace(train, pulse_us=50 + n)
        return stimulate(own), feed(1000), light("house", "on" if n % 2 else "off")

    def watch(n, **when):
        rules = [held("left", 3_000_000 + k, 1000).then(*all_kinds(n + k)) for k in range(4)]
        return box.watch(*rules, opening=all_kinds(n + 4), **when)

    steps = [box.at(12_000_000 + 500_000 * n, *all_kinds(n)) for n in range(4)]
    first, second = watch(10, start_us=0), watch(20, gap_us=400_000)
    await first
    third = watch(30, gap_us=400_000)
    for each in (second, third, *steps):
        await each
"""
ONE_AFTER_ANOTHER = """
    for n in range(3):
        done = await box.watch(down("left").then(delivery(Feed(50_000))), start_us=box.soon_us)
    await box.at(done.time_us + 349_000, feed(50_000))
    await box.at(done.time_us + 500_000, feed(50_000))
"""


def run(folder, body, for_s, meddle=None, **choices):
    write(
        folder / "own.py",
        "from dataclasses import replace\nfrom chamber.protocol.rewards import Feed, delivery\n"
        f"from chamber.tasks import *\n\nasync def task(box, train):{body}",
    )
    protocol = write(
        folder / "own.yaml",
        "task: python\nscript: own.py\nchannels: [lever_left, house, feeder]\n"
        "train: {duration: 20 ms, pulse: 100 us, frequency: 100 Hz}\n",
    )
    rig = rig_file(folder, "uno", PINS)
    return emulate(folder, str(protocol), paw((0.1, 19)), for_s, meddle, rig=rig, **choices)


def test_the_fullest_task_fits_an_uno_beside_the_operators_controls(tmp_path):
    def meddle(cable, board):
        for at_s, action in ((1, "train"), (1.01, "pause"), (2, "resume"), (2.6, "train")):
            cable.box.at((at_s + 0.25) * S, partial(board.post, "operator", f"action={action}"))

    ran = run(tmp_path, FULLEST, 20, meddle)
    assert ran.all("resume") and ran.times("train", role="manual")
    assert not ran.all("fault") and ran.rows[-1].values["reason"] == "complete"
    assert len(ran.all("feeder")) == len(edges(ran.pins, "feeder")) == 10


def test_a_watch_whose_opening_gives_the_last_train_gives_no_other(tmp_path):
    """The lever is down, so the rule would be met long before the computer could halt the board."""
    body = """
    rule = held("left", 25_000).then(stimulate(train))
    for start_us in (500_000, 1_000_000):
        await box.watch(rule, start_us=start_us, opening=(stimulate(train),))
"""
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_trains_a_minute: 3\n")
    ran = run(tmp_path, body, 2, subject=subject)
    assert ran.times("train") == [0.5, 0.525, 1]
    assert len(edges(ran.pins, "pulse")) == 3 * 2
    assert ran.all("pause", cause="train_rate_cap") and not ran.all("fault")


def test_a_feeder_rests_for_its_gap_between_doses(tmp_path):
    """A schedule's reward waits for the rest to end, and a timed dose is refused."""
    ran = run(tmp_path, ONE_AFTER_ANOTHER, 5)
    given_us = [row.time_us for row in ran.all("feeder")]
    assert [at_us - given_us[0] for at_us in given_us] == [0, 350 * MS, 700 * MS, 1200 * MS]
    assert [row.time_us - given_us[0] for row in ran.all("feeder_refused")] == [1049 * MS]
    assert edges(ran.pins, "feeder") == pytest.approx(given_us, abs=150)

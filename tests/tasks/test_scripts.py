"""A lab's own task cannot outlive its session, or step outside the subject's limits."""

import pytest

from chamber.study.prepare import load_inputs
from tests.support import SUBJECT, header_for, write
from tests.tasks.scripts import run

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


DOSE = "await box.at(1_000_000, feed(3_500_000))\n"


def test_a_dose_that_is_a_tasks_last_step_runs_to_its_end(tmp_path):
    ran = run(tmp_path, DOSE)
    assert ran.times("session_end", reason="complete") == [4.5]
    assert not ran.all("feeder_cut")


def test_a_dose_outlasts_the_time_limit_and_a_pause(tmp_path):
    ran = run(tmp_path, f"{DOSE}await box.at(9_000_000)\n", (1.5, "pause"), for_s=2)
    assert ran.times("session_end", reason="time_limit") == [4.5]
    assert not ran.all("feeder_cut")


@pytest.mark.parametrize("for_s", [None, 1.5, 2.02])
@pytest.mark.parametrize("more", ["", "await box.at(9_000_000)\n"])
def test_the_log_says_when_a_stop_or_a_fault_cuts_a_dose(tmp_path, for_s, more):
    stopped = run(tmp_path, DOSE + more, (2, "stop"), for_s=for_s)
    (cut,) = stopped.all("feeder_cut")
    assert cut.time_us == stopped.rows[-1].time_us == (2_070_000 if for_s == 2.02 else 2_050_000)
    assert float(cut.values["given_ms"]) == cut.time_us / 1000 - 1000
    lost = run(tmp_path, DOSE + more, (2, "fault"), (2.01, "stop"), for_s=for_s)
    assert lost.times("feeder_cut", given_ms=1000) == [2]
    assert lost.rows[-1].detail == "reason=fault"


def test_a_dose_during_another_is_refused(tmp_path):
    ran = run(
        tmp_path,
        f"{DOSE}await box.at(4_499_999, feed(1000))\nawait box.at(4_600_000, feed(1000))\n",
    )
    assert (ran.times("feeder"), ran.times("feeder_refused")) == ([1, 4.6], [4.499999])


def test_nothing_happens_before_time_0(tmp_path):
    watch = "box.watch(after(81_000).then(stimulate(train)), start_us=box.now_us)"
    assert run(tmp_path, f"await {watch}\n").times("train") == [0.081]
    assert run(tmp_path, "await box.at(box.now_us, stimulate(train))\n").times("train") == [0]


@pytest.mark.parametrize("note", ['-500, mark("early")', '500, light("house", "on")'])
def test_a_note_that_would_spoil_the_log_is_an_error(tmp_path, note):
    ran = run(tmp_path, f"await box.watch(after(900_000), start_us=0, notes=[({note})])\n")
    assert "each note is a time of 0 or more, and a mark" in ran.result.ending.error


def test_a_task_that_raises_before_time_0_leaves_a_whole_log(tmp_path):
    ran = run(tmp_path, "raise KeyError\n")
    assert [row[:2] for row in ran.rows] == [
        (0, "session_start"),
        (0, "task_error"),
        (0, "session_end"),
    ]


def test_a_tasks_own_words_in_a_trial_row_upset_nothing(tmp_path):
    body = (
        'row = mark("trial_start", "left", phase="early", point="a", kind="leading", price_s="x")\n'
        'await box.at(0, row, mark("trial_end", "left", complete=1))\n'
        'await box.at(9000, mark("trial_start", phase=1, point=1), mark("trial_end", complete=1))\n'
    )
    assert not run(tmp_path, body).result.failed
    assert header_for(tmp_path, str(tmp_path / "own.yaml")).parts[0].standing.sessions == 1


@pytest.mark.parametrize(
    ("step", "most_rows"),
    [
        ('await box.at(box.now_us, mark("tick"))', 110),
        ('await box.watch(after(0).then(mark("tick")))', 110),
        ('box.log("tick")', 5010),
    ],
)
def test_a_task_that_loops_without_waiting_ends_before_it_floods_the_log(tmp_path, step, most_rows):
    ran = run(tmp_path, f"while True:\n    {step}\n")
    assert len(ran.rows) < most_rows
    assert ran.all("task_error", type="ValueError")


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    "use",
    [
        "await asyncio.gather(one(1), one(2))",
        "asyncio.create_task(one(1))",
        "await asyncio.sleep(0.001)",
        "await asyncio.sleep(0)",
        "await asyncio.wait_for(one(1), 5)",
        "async with asyncio.timeout(5): await one(1)",
        "raise asyncio.CancelledError",
    ],
)
def test_asyncio_in_a_task_is_a_clear_error(tmp_path, use):
    body = "import asyncio\nasync def one(s):\n    await box.at(s * 1_000_000, stimulate(train))\n"
    ran = run(tmp_path, f"{body}{use}\nawait one(3)\n")
    assert ran.result.failed and not ran.all("train")
    assert "await only what the box gives you" in ran.result.ending.error
    assert "own.py" in ran.result.ending.error


def test_a_setting_of_no_is_false_as_in_every_other_key(tmp_path):
    write(tmp_path / "own.py", "async def task(box, **settings): pass\n")
    settings = "{shock: no, cue: Yes, tone: false, house: off, wait: 2 ms}"
    text = f"task: python\nscript: own.py\nsettings: {settings}\n"
    (plan,) = load_inputs(str(write(tmp_path / "own.yaml", text)), None, None).plans
    assert plan.settings == {
        "shock": False,
        "cue": True,
        "tone": False,
        "house": "off",
        "wait": 2000,
    }

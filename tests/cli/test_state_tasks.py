"""State tasks in the display, in plain lines and in the summary, with their controls."""

import os

import pytest

from chamber.replay.compare import replay
from chamber.room.controls import LiveControls
from tests.cli.operating import drive, orders, posix, rows_of, terminal
from tests.room.days import day_of
from tests.support import command, sessions_in, write

TASK = """
task: states
inputs: [lever_left]
outputs: [house, feeder]
doses: {feeder: reward}
parameters: {ratio: 1000, gap: 1 h}
variables: {turns: 0}
lanes:
  main:
    ask: {when: [{operator: "Inject [bold]now", set: {turns: turns + 1}, go: work}]}
    work:
      with: [house]
      when:
        - {input: lever_left, times: ratio, pulse: {feeder: 40 ms}, go: work}
        - {after: gap, go: over}
    over: {when: [{after: 1 s, go: end}]}
  side:
    quiet: {when: [{after: 1 h, go: quiet}]}
count: {presses: {input: lever_left}}
summary: {waited: turns * 1500 ms, nothing: 1 / (turns - turns)}
stop: {after: 10 min}
"""
CHAIN = """
task: states
lanes:
  a:
    one: {when: [{operator: First, go: two}]}
    two: {when: [{operator: Second, go: three}]}
    three: {when: [{after: 70 s, go: end}, {after: 80 s, go: never}]}
    never: {when: [{after: 1 s, go: end}]}
  b:
    one: {when: [{operator: Also first, go: two}]}
    two: {when: [{after: 20 ms, go: three}]}
    three: {when: [{operator: Third, go: four}]}
    four: {when: [{after: 1 h, go: four}]}
summary: {answer: 6 * 7}
stop: {after: 10 min}
"""


def day(folder, task=TASK, boxes=1, rig="board: simulated"):
    write(folder / "task.yaml", task)
    return day_of(folder, *["task.yaml"] * boxes, rig=rig)


def replays(folder):
    return [replay(session).same for session in sessions_in(folder / "data")]


def test_the_three_controls_are_checked_logged_and_replayed(tmp_path):
    async def script(operator):
        rings = []
        operator.app.bell = lambda: rings.append(1)
        await operator.see("WAITING FOR YOU: R1 in box1: Inject [bold]now")
        await operator.see("main.ask, side.quiet")
        await operator.keys("A", "escape", "enter")
        await operator.until(lambda: rings)
        await operator.order("y", "yes")
        await operator.see("the word was not done")
        await operator.order("y", "done")
        await operator.see("main.work, side.quiet")
        await operator.see("summary waited 1.5 s nothing -")
        await operator.see("● house")
        assert "WAITING" not in operator.text
        await operator.keys("f")
        await operator.see("on feeder?")
        await operator.answer("give")
        await operator.see("(1 free)")
        await operator.order("h", "shape")
        await operator.keys(" ")
        await operator.see("(2 free)")
        await operator.keys("x")
        await operator.order("v", "gab")
        await operator.see("did you mean gap")
        await operator.keys("ctrl+u")
        await operator.answer("gap")
        await operator.answer("3")
        await operator.see("a plain number")
        await operator.answer("0 min")
        await operator.see("Change gap from 1 h to 30 min for R1 in box1?")
        await operator.answer("change")
        await operator.see("gap is now 30 min")
        await operator.keys("v")
        await operator.see("ratio 1000, gap 30 min")

    drive(day(tmp_path), script)
    assert [action for _, action in orders(tmp_path)] == ["answer", "pulse", "pulse", "set"]
    assert replays(tmp_path) == [True]


def test_an_answer_never_reaches_a_prompt_that_the_operator_has_not_read(tmp_path):
    async def script(operator):
        await operator.see("First; Also first")
        await operator.keys("y")
        live = operator.room.started[0]
        LiveControls(live).answer(live.prompts)
        await operator.until(lambda: "Third" in str(live.prompts))
        await operator.answer("done")
        await operator.see("the prompt has changed")

    drive(day(tmp_path, CHAIN), script)
    assert orders(tmp_path) == [("R1", "answer")]


def test_other_tasks_say_why_they_have_no_such_control(tmp_path):
    async def script(operator):
        for key, words in (("y", "is not waiting"), ("f", "no dose"), ("v", "no parameter")):
            await operator.keys(key)
            await operator.see(words)

    drive(day_of(tmp_path, "triads"), script)
    assert orders(tmp_path) == []


@pytest.mark.parametrize("boxes", [3, 32])
def test_every_size_is_filled_exactly_and_no_view_fails(tmp_path, boxes):
    async def script(operator):
        await operator.see(f"{boxes} WAITING")
        for size in ((1, 1), (12, 5), (40, 12), (80, 24), (90, 18), (240, 70)):
            await operator.pilot.resize_terminal(*size)
            for _ in range(2):
                await operator.keys("enter")
                await operator.until(lambda size=size: len(operator.app.canvas.lines) == size[1])
                assert {line.cell_length for line in operator.app.canvas.lines} == {size[0]}
                assert "This view" not in operator.text
        await operator.pilot.resize_terminal(80, 24)
        for n in range(1, boxes + 1):
            await operator.see(f"box{n} R{n}")

    drive(day(tmp_path, boxes=boxes), script)


def test_simulate_answers_every_prompt_and_says_what_was_never_reached(tmp_path):
    path = write(tmp_path / "task.yaml", CHAIN)
    done = command("simulate", path, "--data", tmp_path / "data")
    assert "complete after 0:01:10" in done.stdout, done.stdout + done.stderr
    assert "Summary: answer 42" in done.stdout
    assert "a.never" in done.stdout
    assert ("b", "name=four") in [row[2:] for _, row in rows_of(tmp_path, "state")]
    assert replays(tmp_path) == [True]


def test_a_rehearsal_with_no_terminal_answers_and_prints_states_and_figures(tmp_path):
    path = day(tmp_path, CHAIN)
    done = command("run", "--day", path, "--rehearse", 200, "--data", tmp_path / "data")
    assert done.returncode == 0, done.stderr
    for words in ("state a name=three", "so far: answer 42", "Summary: answer 42", "complete"):
        assert words in done.stdout
    assert "WAITING" not in done.stdout
    assert replays(tmp_path) == [True]


def test_a_real_box_with_prompts_does_not_start_where_nobody_can_answer(tmp_path):
    path = day(tmp_path, CHAIN, rig=f"board: uno\nport: {tmp_path / 'none'}")
    done = command("run", "--day", path, "--data", tmp_path / "data")
    assert done.returncode == 2
    assert "must be run at a terminal" in done.stderr
    assert not sessions_in(tmp_path / "data")


@posix
def test_plain_lines_take_an_answer_for_the_box_that_is_named(tmp_path):
    with terminal(day(tmp_path, boxes=2), options=["--plain"]) as t:
        t.see("box1 R1: WAITING FOR YOU: Inject [bold]now")
        t.answer("", "Then type done box2 and Enter", "done")
        t.answer("", "Nothing was done: type done box1 or done box2", " Done  BOX2")
        t.see("state main name=work")
        os.write(t.master, b"\x03")
        assert t.status() == 0
    assert orders(tmp_path)[0] == ("R1", "stop")
    assert orders(tmp_path)[1:] == [("R2", "answer"), ("R2", "stop")]


STIMULATING = """
task: states
inputs: [lever]
train: {frequency: 100 Hz, pulse: 100 us, duration: 500 ms}
states:
  settling: {when: [{after: 5 min, go: work}]}
  work: {when: [{input: lever, times: 10, stimulate: yes, go: rest}]}
  rest: {when: [{after: 1500 ms, go: work}]}
stop: {after: 1 h}
"""


@pytest.mark.parametrize(("cap", "warns"), [(30, True), (31, False)])
def test_check_warns_of_a_cap_that_a_fast_rat_could_reach(tmp_path, cap, warns):
    """Ten presses 50 ms apart and a rest of 1.5 s make 30 trains a minute."""
    text = f"id: R1\ncurrent: 300 uA\nmax_frequency: 200 Hz\nmax_trains_a_minute: {cap}\n"
    task, subject = write(tmp_path / "task.yaml", STIMULATING), write(tmp_path / "R1.yaml", text)
    done = command("check", task, "--subject", subject)
    assert done.returncode == 0, done.stderr
    assert ("could reach max_trains_a_minute" in done.stdout) == warns


def test_rewards_given_one_after_the_other_each_count_towards_the_cap(tmp_path):
    text = """
task: states
inputs: [lever]
outputs: [feeder, dipper]
doses: {feeder: reward, dipper: reward}
states:
  work: {when: [{input: lever, pulse: {feeder: 1}, go: more}]}
  more: {when: [{after: 0 s, pulse: {dipper: 1 s}, go: work}]}
stop: {after: 1 h, rewards: 5}
"""
    command("simulate", write(tmp_path / "task.yaml", text), "--seed", 1, "--data", tmp_path)
    (session,) = sessions_in(tmp_path)
    given = [row.channel for row in session.rows() if row.event == "reward"]
    assert given == ["feeder", "dipper", "feeder", "dipper", "feeder"]


def test_check_shows_the_currents_that_the_rules_give(tmp_path):
    text = """\
task: states
inputs: [lever_left]
train: {duration: 100 ms, pulse: 100 us, frequency: 50 Hz}
states:
  low: {when: [{input: lever_left, stimulate: {current: 100 uA}, go: high}]}
  high: {when: [{input: lever_left, stimulate: {current: 250 uA}, go: low}]}
stop: {after: 1 min}
"""
    assert "pulses at 100 uA to 250 uA" in command("check", write(tmp_path / "t.yaml", text)).stdout

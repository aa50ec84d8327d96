"""Phases that end on performance, and variables that are kept from day to day."""

from itertools import product

import pytest

from chamber.errors import InputError
from chamber.events import details
from chamber.protocol.kinds.states.quantities import NUMBER
from chamber.protocol.phases import Stage, Until
from chamber.protocol.study_progress import StudyProgress
from chamber.replay.compare import replay
from chamber.replay.edited import Edit, replanned
from chamber.sim.virtual import VirtualBoard
from chamber.study.prepare import load_inputs
from chamber.study.segments import advanced
from chamber.study.status import statuses
from tests.support import S, command, conduct, header_for, paw, simulate, write

TASK = """
task: states
inputs: [lever_left, lever_right]
variables: {level: 0, wait: 1 s}
keep: [level, wait]
states:
  ready:
    when:
      - {input: lever_left, outcome: hit, set: {level: level + 1, wait: wait + 0.5 s}, go: ready}
      - {input: lever_right, outcome: miss, go: ready}
summary: {accuracy: hit / (hit + miss), wait: wait, level: level}
stop: {after: 1 min}
"""


def study(folder, until, task=TASK):
    write(folder / "task.yaml", task)
    phases = f"  - {{protocol: task.yaml, until: {until}}}\n"
    phases += "  - {protocol: task.yaml, until: experimenter}\n"
    return str(write(folder / "study.yaml", f"phases:\n{phases}"))


def rat(hits, misses):
    levers = ["left"] * hits + ["right"] * misses
    return paw(*((n + 1, n + 1.5, lever) for n, lever in enumerate(levers)))


def day(data, protocol, hits, misses):
    simulate(data, protocol, rat(hits, misses))
    return statuses(data, [])[0].next


def stopped_day(data, protocol, hits, misses, at_s):
    header = header_for(data, protocol)
    paws = paw(
        *((n + 1, n + 1.5, "left" if n < hits else "right") for n in range(hits + misses)),
        (at_s, None),
    )
    paws.meet(header.settings.channels)
    paws.enter(1)
    board = VirtualBoard(paws, 5000)

    def stop(time_us, event, *_):
        if event == "lever_down" and time_us >= at_s * S:
            board.post("operator", details(action="stop"))

    conduct(header, board, data, stop)
    return statuses(data, [])[0].next


def test_a_phase_ends_after_three_good_sessions_in_a_row(tmp_path):
    protocol = study(tmp_path, "{summary: accuracy >= 80 %, in_a_row: 3}")
    data = tmp_path / "data"
    assert day(data, protocol, 4, 1).endswith(
        "until accuracy >= 80 % in 3 sessions in a row: 1 of 3 so far (last session: accuracy 0.8)"
    )
    assert "0 of 3 so far (last session: accuracy 0.75)" in day(data, protocol, 3, 1)
    assert "1 of 3" in day(data, protocol, 1, 0)
    assert "0 of 3 so far (last session: no accuracy)" in day(data, protocol, 0, 0)
    assert "1 of 3" in day(data, protocol, 9, 1)
    assert "1 of 3" in stopped_day(data, protocol, 0, 5, at_s=29)
    assert "2 of 3" in stopped_day(data, protocol, 5, 0, at_s=31)
    assert day(data, protocol, 2, 0).startswith("phase 2 of 2")
    assert header_for(data, protocol).parts[0].standing.summaries == ()


def test_a_test_has_units(tmp_path):
    protocol, data = (
        study(tmp_path, "{summary: level > 0.8 and wait >= 2000 ms}"),
        tmp_path / "data",
    )
    assert "0 of 1 so far (last session: level 1, wait 1.5 s)" in day(data, protocol, 1, 0)
    assert day(data, protocol, 1, 0).startswith("phase 2 of 2")


@pytest.mark.parametrize("in_a_row", [1, 2, 3])
def test_every_history_of_five_sessions(in_a_row):
    until = Until(summary="x > 0", in_a_row=in_a_row)
    course = [Stage(name="a", until=until, kinds={"x": NUMBER})]
    for history in product("+-?", repeat=5):
        summaries = tuple({"+": {"x": 1}, "-": {"x": -1}, "?": {}}[mark] for mark in history)
        moved = advanced(course, StudyProgress(summaries=summaries)).phase == 2
        assert moved == "".join(history).endswith("+" * in_a_row)


@pytest.mark.parametrize(
    ("until", "cause"),
    [
        ("{summary: acuracy > 0.8}", "did you mean accuracy"),
        ("{summary: wait > 2}", "is a unit missing"),
        ("{summary: accuracy}", "needs a comparison"),
        ("{summary: 2 > 1}", "names none"),
        ("{summary: accuracy = 1}", "write =="),
        ("{sessions: 2, in_a_row: 2}", "in_a_row goes with summary"),
        ("{summary: level > 1, sessions: 2}", "give one of"),
    ],
)
def test_a_bad_test_is_refused_with_its_line(tmp_path, until, cause):
    with pytest.raises(InputError, match=rf"study.yaml:2: .*{cause}"):
        load_inputs(study(tmp_path, until), None, None)


def test_only_a_task_with_a_summary_can_be_judged(tmp_path):
    path = write(tmp_path / "s.yaml", "phases: [{protocol: drl, until: {summary: x > 1}}]")
    with pytest.raises(InputError, match="only a state task"):
        load_inputs(str(path), None, None)


def test_kept_values_go_on_across_days_and_phases_and_replay(tmp_path):
    protocol, data = study(tmp_path, "{sessions: 2}"), tmp_path / "data"
    days = [simulate(data, protocol, rat(hits, 1)) for hits in (2, 0, 3)]
    ends = [ran.all("summary")[0].values for ran in days]
    assert [(end["level"], end["wait"]) for end in ends] == [("2", "2"), ("2", "2"), ("5", "3.5")]
    for ran in days:
        assert replay(ran.recording).same
        assert replay(ran.recording, replanned(ran.recording, Edit(protocol))).same
    study(tmp_path, "{sessions: 2}", TASK.replace("keep: [level, wait]", "keep: [wait]"))
    edited = replanned(days[2].recording, Edit(protocol))
    assert replay(days[2].recording, edited).replayed.values["level"] == "1"


def test_a_move_forward_keeps_values_and_a_move_back_forgets_them(tmp_path):
    protocol, data = study(tmp_path, "experimenter"), tmp_path / "data"
    simulate(data, protocol, rat(2, 0))
    for to, kept in (("next", {"level": 2, "wait": 2}), ("2", {})):
        done = command("phase", protocol, "--origin", "simulated", "--to", to, "--data", data)
        assert ("start again" in done.stdout) == (not kept)
        assert header_for(data, protocol).plans[0].kept == kept


def test_a_kept_value_that_no_longer_fits_says_what_to_do(tmp_path):
    text = "task: states\nvariables: {x: %s}\nkeep: [x]\nstop: {after: 1 s}\n"
    text += "states: {a: {when: [{after: 1 s, go: end}]}}"
    path = str(write(tmp_path / "t.yaml", text % "1"))
    simulate(tmp_path, path, paw())
    write(tmp_path / "t.yaml", text % "[1, 2]")
    with pytest.raises(InputError, match=r"(?s)t.yaml:2: x, as kept.*chamber phase --to"):
        header_for(tmp_path, path)

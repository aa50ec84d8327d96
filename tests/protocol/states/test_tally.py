from chamber.protocol.kinds.states.tally import Tally
from tests.protocol.states.tasks import read
from tests.support import S, write

TASK = """\
task: states
inputs: [lever_left, tray]
parameters: {scale: 1}
variables: {delay: 1 s}
lanes:
  work:
    early: {trial: [delay], when: [{after: delay, go: late}]}
    late: {when: [{input: lever_left, outcome: hit, set: {delay: 2 * delay}, go: early}]}
count:
  presses: {input: lever_left, bin: 2 s}
  hasty: {input: [lever_left, tray], in: work.early}
summary: {delay: delay, rate: scale * hit / presses}
trial_summary: {waste: hasty / hit}
"""
LOG = """\
0 lever_down left already=1
0 state work name=early
0 trial_start work trial=1 delay=1
0.2 lever_up left
0.5 lever_down left
0.7 input_on tray
1 state work name=late
2 pause - cause=operator
3 lever_down left
4 fault - cause=silent
5 recovered -
6 lever_down left
12 resume -
12.5 fault - cause=disk
13 lever_down left
13 outcome work name=hit
13 state work name=early delay=2
13 trial_end work complete=1
13 trial_start work trial=2 delay=2
14 input_on tray
15 parameter - name=scale value=100
16 session_end - reason=stopped
"""


def test_a_log_worked_out_by_hand(tmp_path):
    write(tmp_path / "task.yaml", TASK)
    tally = Tally(read(tmp_path / "task.yaml"))
    assert tally.summary() == {"delay": 1, "rate": None}
    for time_s, event, channel, *detail in map(str.split, LOG.splitlines()):
        tally.write(round(float(time_s) * S), event, channel.strip("-"), " ".join(detail))
    assert tally.counts == {"presses": 2, "hasty": 3, "hit": 1}
    assert (tally.states, tally.variables) == ({"work": "early"}, {"delay": 2})
    assert tally.summary() == {"delay": 2, "rate": 50}
    first, second = tally.trials
    assert (first.outcome, first.outcome_latency_s, first.complete) == ("hit", 3, True)
    assert first.latencies_s == {"presses": 0.5, "hasty": 0.5}
    assert (first.bins, first.summary) == ({"presses": {0: 1, 1: 1}}, {"waste": 2})
    assert (second.columns["delay"], second.latencies_s) == ("2", {"hasty": 1})
    assert (second.outcome, second.complete, second.summary) == (None, False, {"waste": None})


def test_a_column_set_for_the_next_trial_stays_out_of_this_trials_summary(tmp_path):
    summary = "trial_summary: {waited: delay, paid: paid}"
    text = TASK.replace("trial_summary: {waste: hasty / hit}", summary)
    tally = Tally(read(write(tmp_path / "task.yaml", text.replace("1 s}", "1 s, paid: 0}"))))
    for row in (
        ("state", "name=early"),
        ("trial_start", "trial=1 delay=1"),
        ("state", "name=early delay=2 paid=1"),
        ("trial_end", "complete=1"),
        ("trial_start", "trial=2 delay=2"),
        ("session_end", "reason=stopped"),
    ):
        tally.write(0, row[0], "work", row[1])
    assert [t.summary for t in tally.trials] == [{"waited": 1, "paid": 1}, {"waited": 2, "paid": 1}]


def test_a_count_follows_a_changed_parameter_in_a_state_that_was_visited_before(tmp_path):
    text = """\
task: states
inputs: {hole: 2}
parameters: {side: 1}
states: {waiting: {when: [{input: hole, go: waiting}]}}
count: {right: {input: "hole[side]"}}
"""
    tally, counted = Tally(read(write(tmp_path / "task.yaml", text))), []
    for side in (1, 2):
        tally.write(0, "parameter", "", f"name=side value={side}")
        for hole in ("hole1", "hole2"):
            tally.write(0, "input_on", hole, "")
            counted.append(tally.counts["right"])
    assert counted == [1, 1, 1, 2]

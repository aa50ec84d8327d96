import pytest

from chamber.protocol.kinds.states.flaws import warnings
from tests.protocol.states.tasks import EXAMPLES, one_state, plan, problems, written
from tests.support import command

TRAIN = "train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}"
N = "variables: {n: 1}"


@pytest.mark.parametrize(
    ("before", "rule", "cause"),
    [
        ("", "after: 1 s, go: b", "go: b is not a state"),
        ("", "input: levr, go: a", "did you mean lever?"),
        ("", "input: tone, go: a", "tone is not among the inputs"),
        ("", "after: 5, go: a", "a plain number, where a time is needed"),
        ("", "after: 1 s - 2 s, go: a", "from 0 s to 72 h, not -1 s"),
        ("", "input: lever, times: 1.5, go: a", "whole number"),
        ("", "input: hole, held: 1 s, go: a", "held needs one channel"),
        ("", "input: lever, held: 1001 s, go: a", "to 1000 s"),
        ("", "go: a", "a rule needs after"),
        ("", "input: lever", "go is missing"),
        ("", "input: lever, release: lever, go: a", "one trigger"),
        ("", "after: 1 s, since: trial, go: a", "no state here begins a trial"),
        ("", "after: min(1 s, 2 s), go: a", 'put quotes around it, as in "min(a, b)"'),
        ("", "input: hole[1], go: a", "needs quotes"),
        ("", 'input: "hole[4]", go: a', "from 1 to 3, not 4"),
        ("", 'input: "hole[0]", go: a', "from 1 to 3, not 0"),
        ("", "input: lever, pulse: {tone: 3}, go: a", "its pulse must be a time"),
        ("", "input: lever, pulse: {pellets: 0.5}, go: a", "whole number"),
        ("", "input: lever, pulse: {pump: 1 mg}, go: a", "this is a mass"),
        ("", "input: lever, pulse: {lamp: 1 s, tone: 1 s, pump: 1 s}, go: a", "at most 4"),
        ("", "input: lever, stimulate: yes, go: a", "frequency is missing"),
        (TRAIN, "input: lever, stimulate: {current: 401 uA}, go: a", "above the 400 uA"),
        ("parameters: {p: 1}", "input: lever, set: {p: 2}, go: a", "p is not a variable"),
        (N, "input: lever, set: {n: n + 1 s}, go: a", "cannot add"),
        (N, "input: lever, set: {n: 1 s}, go: a", "a plain number is needed"),
        (N, "input: lever, pulse: {pellets: n}, go: a", "needs bounds"),
        (f"{N}\n{TRAIN}", "input: lever, stimulate: {current: n * 1 uA}, go: a", "needs bounds"),
        (
            f"{N}\n{TRAIN}\nbounds: {{current: 2 mA}}",
            "input: lever, stimulate: {current: n * 1 uA}, go: a",
            "2000 uA is above the default limit",
        ),
        ("bounds: {pump: 1 s}", "input: lever, pulse: {pump: 2 s}, go: a", "outside its bounds"),
        ("draws: {d: {choice: [1, 4]}}", 'input: "hole[d]", go: a', "from 1 to 3, not 4"),
        (N, 'input: "hole[n]", set: {n: n % 4 + 1}, go: a', "from 1 to 3, not 4"),
        ("", "after: 0 s, go: a", "this loop takes no time: a -> a"),
        ("", "input: lever, held: 0 s, go: a", "takes no time"),
        (N, "after: 0 s, if: n > 0, set: {n: n + 1}, go: a", "takes no time"),
        (N, "after: (n - 1) * 1 s, go: a", "takes no time"),
    ],
)
def test_a_flaw_in_a_rule_is_reported_at_its_line(tmp_path, before, rule, cause):
    (problem,) = problems(tmp_path, one_state(rule, before=before))
    assert problem.startswith(f"{9 + before.count(chr(10))}: ") and cause in problem


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("parameters: {p: q, q: p}\nvariables: {v: p}", "defined by itself"),
        ("draws: {d: {uniform: [2, 1]}}", "the least and the most"),
        ("draws: {d: {choice: [1, 2], weights: [1]}}", "one for each of the 2"),
        ("draws: {d: {shuffle: [1, 2], copies: 1e9}}", "from 1 to 1000"),
        ("draws: {d: {shuffle: [1], choice: [1]}}", "give one of"),
        ("variables: {weight: 1}", "a meaning of its own"),
        ("variables: {p: 1}\nparameters: {p: 1}", "among the parameters too"),
        ("keep: [n]", "n is not a variable"),
        ("count: {c: {input: lever, in: [b]}}", "b is not a state"),
        ("summary: {s: corect}", "corect is not known"),
        ("bounds: {pmp: 1 s}", "did you mean pump?"),
    ],
)
def test_a_flaw_elsewhere_is_reported_at_its_line(tmp_path, line, cause):
    (problem,) = problems(tmp_path, one_state("input: lever, go: a", before=line))
    assert problem.startswith("5: ") and cause in problem


def test_every_flaw_of_the_states_is_reported_at_once(tmp_path):
    text = """\
states:
  a:
    with: [pump]
    when: [{input: lever, go: b}]
  b:
  c:
    when: [{after: 1 s, go: c}]
"""
    assert problems(tmp_path, text) == [
        "7: with: [pump]: pump is a dose, and can only be pulsed",
        "9: b has no rule, so nothing could leave it: add `when`",
        "10: c is unreachable: no rules lead to it from a",
    ]


def test_two_lanes_cannot_share_a_variable(tmp_path):
    text = f"""{N}
lanes:
  one: {{a: {{when: [{{input: lever, set: {{n: 2}}, go: a}}]}}}}
  two: {{a: {{when: [{{after: n * 1 s, go: a}}]}}}}
"""
    (problem,) = problems(tmp_path, text)
    assert problem.startswith("8: ") and "n belongs to the lane one" in problem


def test_a_loop_on_the_trials_clock_must_begin_a_trial(tmp_path):
    text = """\
states:
  a: {trial: [], when: [{after: 0 s, go: b}]}
  b: {when: [{after: 9 s, since: trial, go: %s}]}
"""
    assert plan(tmp_path, text % "a").has_trials
    assert "7: this loop takes no time" in problems(tmp_path, text % "b")[0]


@pytest.mark.parametrize(
    ("before", "rules"),
    [
        (N, ["after: 0 s, if: n < 5, set: {n: n + 1}, go: a", "input: lever, go: a"]),
        ("draws: {d: {choice: [0, 1]}}", ["after: 0 s, if: d, go: a", "input: lever, go: a"]),
        ("draws: {d: {exponential: 1 s}}", ["after: d, go: a"]),
        ("", ["after: 0 s, pulse: {pump: 1 s}, go: a"]),
        ("", ["after: 0 s, go: end", "after: 0 s, go: a"]),
        ("parameters: {t: 0 s}", ["after: t - 1 s, if: t > 1 s, go: a", "input: lever, go: a"]),
        (N, ["input: hole, if: n == 3, go: end", 'input: "hole[n]", set: {n: n + 1}, go: a']),
        (N, ['input: lever, pulse: {pellets: "[1, 4][n]"}, set: {n: 3 - n}, go: a']),
    ],
)
def test_what_only_looks_like_a_flaw_passes(tmp_path, before, rules):
    assert list(warnings(plan(tmp_path, one_state(*rules, before=before)))) == []


def test_an_index_with_no_bound_is_a_warning(tmp_path):
    task = plan(tmp_path, one_state('input: "hole[n]", set: {n: n + 1}, go: a', before=N))
    (warning,) = warnings(task)
    assert ":9: input: hole[n]: a session could end in a fault here" in warning


def test_check_shows_the_states_and_the_most_of_each_dose():
    shown = command("check", EXAMPLES / "self-administration.yaml").stdout
    assert "after timeout - cue_time if infusions >= most" in shown
    assert "from pump (reward): 40 doses, 140 s on in all" in shown


def test_the_diagram_keeps_a_prompt_as_text(tmp_path):
    path = written(tmp_path, one_state('operator: "<b>a;\\n--> %% {x}", go: end'))
    assert command("check", "--diagram", path).stdout.splitlines() == [
        "stateDiagram-v2",
        '  state "a" as s1_1',
        "  [*] --> s1_1",
        "  s1_1 --> [*] : operator#58; #60;b#62;a#59; #45;#45;#62; #37;#37; #123;x#125;",
    ]


def test_a_progressive_ratio_is_not_followed_past_what_an_animal_could_do(tmp_path):
    rule = "input: lever, times: round(5 * exp(0.2 * n) - 5), set: {n: n + 1}, go: a"
    assert list(warnings(plan(tmp_path, one_state(rule, before=N)))) == []


@pytest.mark.parametrize("pulse", ["pump: 1 s, pellets: 1", '"[pump, pellets]": 50 ms'])
def test_a_cap_cannot_count_two_rewards_from_one_rule(tmp_path, pulse):
    rule = f"input: lever, pulse: {{{pulse}}}, go: a"
    assert plan(tmp_path, one_state(rule)).pulses
    (problem,) = problems(tmp_path, one_state(rule, before="stop: {rewards: 4}"))
    assert problem.startswith("9: this rule gives more than one reward")
    assert "`when: [{after: 0 s, pulse: {...}, go: a}]`" in problem
    assert "Each then counts as one reward" in problem


def test_nor_can_a_changed_parameter_add_the_second(tmp_path):
    before = "stop: {rewards: 4}\nparameters: {extra: 0}"
    rule = "input: lever, pulse: {pump: 1 s, pellets: extra, tone: 1 s}, go: a"
    with pytest.raises(ValueError, match="more than one reward"):
        plan(tmp_path, one_state(rule, before=before)).with_parameter("extra", "1")


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ('after: 10"', "as in 90 s"),
        ("after: 2'", "as in 90 s"),
        ("input: lever, if: 1 <> 2", "!="),
        ("input: lever, if: 2 => 1", ">="),
        ("input: lever, if: 1 && 2", "write and"),
        ("input: lever, if: presses > 3", "only a summary can read"),
        ("input: lever, if: hit > 3, outcome: hit", "only a summary can read"),
    ],
)
def test_a_habit_from_med_pc_gets_advice(tmp_path, rule, advice):
    text = one_state(f"{rule}, go: a", before="count: {presses: {input: lever}}")
    (problem,) = problems(tmp_path, text)
    assert problem.startswith("9: ") and advice in problem


def test_a_pulse_too_short_for_the_board_to_time_is_refused(tmp_path):
    rule = "input: lever, pulse: {pellets: %d us}, go: a"
    assert plan(tmp_path, one_state(rule % 100)).pulses
    assert "at least 100 us" in problems(tmp_path, one_state(rule % 50))[0]

import json
import pickle
from collections import Counter
from dataclasses import asdict, replace
from statistics import fmean

import pytest
from pydantic import TypeAdapter

from chamber.config.channels import Channels
from chamber.protocol.dose import Dose
from chamber.protocol.kinds.states.machine import Machine
from chamber.protocol.kinds.states.plan import States
from chamber.stimulation import Train
from tests.protocol.states.tasks import BOX, EXAMPLES, machine, one_state, plan, read, walk
from tests.support import S, write

TRAIN = "train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}"


def test_self_administration_ends_after_its_last_timeout():
    task = Machine(read(EXAMPLES / "self-administration.yaml", "most=2", "ratio=5"), 1, BOX)
    visits = walk(task, 0, 0, 0, 0, 0, 0)
    assert [visit.state for visit in visits] == ["available", "cued", "dark"] * 2 + ["end"]
    (press,) = visits[0].rules
    assert (press.trigger, press.inputs, press.amount) == ("input", ("active",), 5)
    assert press.doses == (Dose("pump", 3_500_000, 1, 0, "reward", 0.0875, "mL"),)
    assert [(r.number, r.wait_us) for r in visits[2].rules] == [(1, 15 * S)]
    assert task.shown(0, enumerate(visits[0].then[0].variables)) == {"infusions": 1}


def test_five_choice_lights_each_hole_four_times_in_twenty():
    visits = walk(Machine(read(EXAMPLES / "five-choice.yaml"), 7, BOX), *[0, 1, 0] * 40)
    targets = [visit.trial["target"] for visit in visits if visit.trial]
    assert Counter(targets[:20]) == Counter(targets[20:]) == dict.fromkeys(range(1, 6), 4)
    assert targets[:20] != targets[20:]
    lit = [(visit.outputs, visit.rules[0].inputs) for visit in visits if visit.state == "lit"]
    assert lit == [(("house", f"lamp{n}"), (f"hole{n}",)) for n in targets]


@pytest.mark.parametrize("name", ["five-choice", "self-administration"])
def test_a_plan_survives_json_and_pickle(name):
    original = read(EXAMPLES / f"{name}.yaml")
    visits = walk(Machine(original, 3, BOX), 0, 0, 0)
    stored = TypeAdapter(States).validate_python(json.loads(json.dumps(asdict(original))))
    for copy in (stored, pickle.loads(pickle.dumps(original))):
        assert walk(Machine(copy, 3, BOX), 0, 0, 0) == visits


def test_a_draw_is_used_once_on_entry_or_by_the_rule_that_is_met(tmp_path):
    before = "variables: {x: 0, y: 0}\ndraws: {u: {uniform: [0, 1]}, v: {uniform: [0, 1]}}"
    rules = (
        "input: lever, set: {x: u, y: v - v}, go: a",
        "after: u * 1 s, go: a",
        "after: v * 1 s, if: x > 5, go: a",
    )
    task = machine(tmp_path, one_state(*rules, before=before))
    start = task.start(0)
    pressed, timed_out = (visit := task.visit(0, start)).then
    assert round(pressed.variables[0] * S) == visit.rules[1].wait_us
    assert pressed.variables[1] == 0
    assert (pressed.draws, timed_out.draws) == ((1, 1), (1, 0))
    assert task.afresh(0, start) == start._replace(draws=(1, 0))
    assert task.visit(0, start) == visit


def test_a_draw_that_is_an_index_is_used_up_each_time_that_its_value_comes(tmp_path):
    before = "draws: {side: {shuffle: [1, 2]}}"
    text = one_state('input: "hole[side]", go: a', before=before)
    visits = walk(machine(tmp_path, text), *[0] * 5)
    assert [visit.draws for visit in visits] == [(n,) for n in range(1, 7)]
    assert Counter(visit.rules[0].inputs for visit in visits) == {("hole1",): 3, ("hole2",): 3}


def test_draws_have_their_distributions(tmp_path):
    before = """\
variables: {c: 0, e: 0 s, u: 0}
draws:
  pick: {choice: [1, 2, 3], weights: [3, 0, 1]}
  wait: {exponential: 10 s}
  level: {uniform: [2, 4]}"""
    text = one_state("input: lever, set: {c: pick, e: wait, u: level}, go: a", before=before)
    visits = walk(machine(tmp_path, text), *[0] * 4000)
    c, e, u = zip(*(visit.then[0].variables for visit in visits), strict=True)
    # Each margin is four standard errors.
    assert set(c) == {1, 3} and c.count(1) / 4000 == pytest.approx(0.75, abs=0.028)
    assert fmean(e) == pytest.approx(10 * S, rel=0.064) and all(t % 1 == 0 for t in e)
    assert fmean(t > 10 * S for t in e) == pytest.approx(0.368, abs=0.031)
    assert 2 <= min(u) < max(u) < 4 and fmean(u) == pytest.approx(3, abs=0.037)
    assert walk(machine(tmp_path, text, seed=2), 0) != visits[:2]


def test_effects_use_the_values_from_before_the_rule(tmp_path):
    before = "variables: {x: 1, y: 2, times: [1 s, 1.5 s]}"
    rule = 'input: lever, set: {x: y, y: x}, pulse: {"lamp[x]": "times[y]"}, go: a'
    task = machine(tmp_path, one_state(rule, before=before))
    (then,) = walk(task)[0].then
    assert task.shown(0, enumerate(then.variables)) == {"x": 2, "y": 1, "times": "[1,1.5]"}
    assert walk(task)[0].rules[0].doses == (Dose("lamp1", 1_500_000, 1, 0, "", None, ""),)


def test_amounts_become_pulses(tmp_path):
    rule = "input: lever, pulse: {pump: 0.5 mg/kg * weight / (2 mg/mL), pellets: 4}, go: a"
    unweighed = plan(tmp_path, one_state(rule))
    with pytest.raises(ValueError, match="weighed"):
        Machine(unweighed, 1, BOX)
    task = Machine(replace(unweighed, weight_g=300), 1, BOX)
    assert walk(task)[0].rules[0].doses == (
        Dose("pump", 3 * S, 1, 0, "reward", 0.075, "mL"),
        Dose("pellets", 40_000, 4, 460_000, "reward", 4, "pellets"),
    )
    assert (task.usual_dose("pellets").count, task.usual_dose("pump").on_us) == (1, 3 * S)
    assert task.usual_dose("tone") is None
    assert unweighed.check_box(BOX) == []
    (problem,) = replace(unweighed, weight_g=1200).check_box(BOX)
    assert ":9: " in problem and "on for 12 s, and its longest on-time is 10 s" in problem
    bare = "\n".join(unweighed.check_box(Channels()))
    assert bare.count("a longest on-time") == bare.count("no calibration") == 2


def test_an_output_with_a_longest_on_time_cannot_be_held_on(tmp_path):
    task = plan(tmp_path, "states: {a: {with: tone, when: [{after: 1 s, go: a}]}}")
    (problem,) = task.check_box(replace(BOX, longest_us=BOX.longest_us | {"tone": S}))
    assert ":5: with: [tone]: tone has a longest on-time" in problem


def test_a_computed_train_stops_at_its_bounds(tmp_path):
    before = f"{TRAIN}\nvariables: {{i: 200 uA}}\nbounds: {{current: [100 uA, current]}}"
    rules = (
        "input: lever, stimulate: {current: i}, set: {i: i + 200 uA}, go: a",
        "input: hole, stimulate: yes, go: a",
    )
    task = machine(tmp_path, one_state(*rules, before=before))
    first, second, third = (visit.rules[0] for visit in walk(task, 0, 0))
    assert (first.train, first.own_current) == (Train(100, 200, 100, 500_000), True)
    assert (second.train.current_ua, third.train) == (400, None)
    assert ":11: stimulate: 600 uA is outside its bounds, 100 uA to 400 uA" in third.error
    usual = walk(task)[0].rules[1]
    assert (usual.train.current_ua, usual.role, usual.own_current) == (400, "reward", False)
    assert [train.current_ua for train in task.plan.trains] == [400, 200, 100]


def test_a_computed_frequency_stops_at_the_subjects_limit(tmp_path):
    rule = "input: lever, stimulate: {frequency: f}, set: {f: 2 * f}, go: a"
    task = machine(tmp_path, one_state(rule, before=f"{TRAIN}\nvariables: {{f: fhm}}"))
    rules = [visit.rules[0] for visit in walk(task, 0, 0)]
    assert [rule.train and rule.train.frequency_hz for rule in rules] == [60, 120, None]
    assert "240 Hz is above the 160 Hz" in rules[2].error
    assert [train.frequency_hz for train in task.plan.trains] == [60, 80, 160]


def test_errors_in_running_name_their_lines(tmp_path):
    rules = "after: 6 s / n, set: {n: n - 1}, go: a", "input: lever, set: {n: log(n - 1)}, go: a"
    task = machine(tmp_path, one_state(*rules, before="variables: {n: 1}"))
    timer, press = walk(task)[0].rules
    assert timer.error is None and ":10: n: log(n - 1): log needs a number" in press.error
    with pytest.raises(ValueError, match=r"task.yaml:9: after: 6 s / n: division by zero"):
        walk(task, 0)


def test_a_variable_cannot_grow_without_end(tmp_path):
    text = one_state("input: lever, set: {n: n * n}, go: a", before="variables: {n: 10}")
    assert "too large" in walk(machine(tmp_path, text), *[0] * 6)[-1].rules[0].error


def test_parameters_come_from_the_same_places_as_for_other_tasks(tmp_path):
    before = "parameters: {t: 1 s, twice: 2 * t, side: lever, limit: 1 h}\nstop: {after: limit}"
    text = one_state("after: twice, go: a", "input: $side, after: $t, go: a", before=before)
    subject = tmp_path / "rat.yaml"
    write(subject, "id: r\ncurrent: 100 uA\nmax_frequency: 99 Hz\nparameters: {t: 3 s}")

    def rules(*sets, **options):
        timer, press = walk(Machine(plan(tmp_path, text, *sets, **options), 1, BOX))[0].rules
        return timer.wait_us / S, press.wait_us / S, press.inputs

    assert rules() == (2, 1, ("lever",))
    assert rules(subject=subject) == (6, 3, ("lever",))
    assert rules("t=4 s", "side=hole2", subject=subject) == (8, 4, ("hole2",))


def test_a_parameter_can_change_in_a_session(tmp_path):
    before = "parameters: {t: 1 s, dose: 2 s, n: 2}"
    rules = "after: t, go: a", "input: lever, times: $n, pulse: {pump: dose}, go: a"
    task = machine(tmp_path, one_state(*rules, before=before))
    assert walk(task.with_parameter("T", "250 ms"))[0].rules[0].wait_us == 250_000
    assert walk(task)[0].rules[0].wait_us == S
    for name, text, cause in (
        ("doze", "1 s", "did you mean dose"),
        ("t", "5", "a time is needed"),
        ("t", "0 s", "takes no time"),
        ("dose", "1 mL", "is a volume, and dose is a time"),
        ("dose", "11 s", "longest on-time"),
        ("n", "3", "fixed"),
    ):
        with pytest.raises(ValueError, match=cause):
            task.with_parameter(name, text)


def test_positions_outlast_a_parameter_that_brings_in_a_rule(tmp_path):
    before = """\
parameters: {probes: no, first: 1}
variables: {n: first}
draws: {d: {choice: [2 s]}}"""
    rules = "after: d, if: probes, go: a", "input: lever, go: a"
    task = machine(tmp_path, one_state(*rules, before=before))
    visit = task.with_parameter("probes", "yes").visit(0, task.start(0))
    assert [rule.wait_us for rule in visit.rules] == [2 * S, 0]
    with pytest.raises(ValueError, match="first value"):
        task.with_parameter("first", "2")


def test_kept_values_start_the_variables(tmp_path):
    before = "variables: {delay: 1 s, order: [1, 2], dose: 1 mg/kg}\nkeep: [delay, order, dose]"
    kept = {"delay": "2.000001", "order": "[2,1]", "dose": 0.25}
    task = Machine(
        replace(plan(tmp_path, one_state("after: delay, go: a", before=before)), kept=kept), 1, BOX
    )
    assert walk(task)[0].rules[0].wait_us == 2_000_001
    assert task.shown(0, enumerate(task.start(0).variables)) == kept | {"delay": 2.000001}

import re
from functools import cache
from math import inf
from random import Random

import pytest

from chamber.cli.check import show_plan
from chamber.protocol.kinds.states.machine import Machine
from chamber.protocol.kinds.states.most import SessionLimits
from chamber.protocol.kinds.states.quantities import NUMBER, TIME
from chamber.study.prepare import load_inputs
from tests.protocol.states.tasks import BOX, EXAMPLES, one_state, plan, read
from tests.support import S


def limits(task, limit_s=inf, cap=inf, box=None):
    return SessionLimits(task.program, task.doses, limit_s * S, cap, box)


@pytest.mark.parametrize(
    ("limit_s", "cap", "doses"),
    [(7200, inf, 40), (190, inf, 10), (7200, 7, 7), (inf, inf, 40)],
)
def test_self_administration(limit_s, cap, doses):
    """An infusion at time 0, and then one every 20 s."""
    found = limits(read(EXAMPLES / "self-administration.yaml"), limit_s, cap).of_dose("pump")
    assert found == (doses, {TIME: doses * 3.5 * S})


def test_five_choice_is_bound_by_its_trials_or_its_time():
    task = read(EXAMPLES / "five-choice.yaml")
    assert [limits(task, limit_s).of_dose("pellets").doses for limit_s in (1800, 62)] == [100, 12]


def test_with_no_timeout_a_dose_is_bound_by_its_own_length(tmp_path):
    task = plan(tmp_path, one_state("input: lever, pulse: {pellets: 3}, go: a"))
    assert limits(task, 10).of_dose("pellets").doses == inf
    # Three pulses of 40 ms, with two gaps of 460 ms, take 1.04 s.
    assert limits(task, 10, box=BOX).of_dose("pellets") == (10, {NUMBER: 30})


def test_trials_of_equal_length_and_doses_of_two_sizes(tmp_path):
    text = """\
states:
  choose:
    trial: []
    when:
      - {input: hole1, pulse: {pellets: 1}, go: rest}
      - {input: hole2, after: 30 s, pulse: {pellets: 4}, go: rest}
  rest: {when: [{after: 100 s, since: trial, go: choose}]}
"""
    doses, amounts = limits(plan(tmp_path, text), 950).of_dose("pellets")
    assert doses == 10 and 40 <= amounts[NUMBER] <= 41


def test_a_lane_that_ends_the_session_limits_the_others(tmp_path):
    text = """\
variables: {n: 0}
lanes:
  work: {a: {when: [{input: lever, after: 7 s, pulse: {pump: 1 s}, go: a}]}}
  clock:
    a: {when: [{after: 20 s, if: n == 4, go: end}, {after: 20 s, set: {n: n + 1}, go: a}]}
"""
    task = plan(tmp_path, text)
    assert task.longest_us(inf) == pytest.approx(100 * S)
    assert limits(task).of_dose("pump").doses == 14
    assert read(EXAMPLES / "five-choice.yaml").longest_us(inf) == inf


def test_a_cap_is_found_among_counters_that_never_end(tmp_path):
    rules = (
        "input: lever, if: n < 25, times: 1 + tries, pulse: {pump: 1 s}, set: {n: n + 1}, go: a",
        "input: hole, set: {tries: tries + 1}, go: a",
    )
    task = plan(tmp_path, one_state(*rules, before="variables: {tries: 0, n: 0}"))
    assert limits(task).of_dose("pump").doses == 25


@pytest.mark.parametrize(
    ("name", "output", "doses"),
    [
        ("magazine-training", "feeder", 30),
        ("pavlovian-approach", "feeder", 25),
        ("self-administration", "pump", 60),
        ("delay-discounting", "feeder", 5 * 12),
        ("probabilistic-reversal", "feeder", 200),
        ("five-choice", "feeder", 1 + 100),
        ("go-no-go", "feeder", 120),
        ("peak-interval", "feeder", 60),
        ("two-step", "valve1", 300),
        ("conditioned-suppression", "shocker", 4),
        ("two-bottle-choice", "valve1", 1500),  # its cap; the time would allow 1 + 1800 / 0.8
    ],
)
def test_each_shipped_task_has_its_bound(capsys, name, output, doses):
    show_plan(load_inputs(name, None, None))
    shown = capsys.readouterr().out
    assert re.search(rf"from {output} \(\w+\): {doses:g} doses", shown)
    assert "no bound" not in shown


def random_task(random):
    lines = ["variables: {n: 0, m: 0}", "states:"]
    for state in "abc":
        lines += [f"  {state}:", "    when:"]
        for go in ("bca"["abc".index(state)], *random.choices(["a", "b", "c", "end"], k=2)):
            parts = [
                random.choice(
                    [
                        "after: 2 s",
                        "after: (1 + m) * 1 s",
                        "input: hole, after: 3 s",
                        "input: hole1, after: 1 s",
                    ]
                ),
                random.choice(["", "", "if: n < 3", "if: m == 1", "if: n > m"]),
                random.choice(["", "pulse: {pump: 1 ms}"]),
                random.choice(["", "set: {n: n + 1}", "set: {m: 1 - m}", "set: {n: m}"]),
            ]
            lines.append(f"      - {{{', '.join(filter(None, parts))}, go: {go}}}")
    return "\n".join(lines)


def best_play(task, limit_us):
    """The most doses, by trying every response at each half second."""

    @cache
    def best(position, left_us):
        visit = task.visit(0, position)
        rules, then, ways = visit.rules, dict(zip(visit.rules, visit.then, strict=True)), []
        timer = min(
            (r for r in rules if r.trigger == "after"), key=lambda r: r.wait_us, default=None
        )
        for at_us in range(0, timer.wait_us if timer else 4 * S, S // 2):
            for channel in ("hole1", "hole2"):
                ways += [(at_us, r) for r in rules if channel in r.inputs and r.wait_us <= at_us][
                    :1
                ]
        ways += [(timer.wait_us, timer)] if timer else []
        gains = (len(r.doses) + best(then[r], left_us - at) for at, r in ways if at < left_us)
        return max(gains, default=0)

    return best(task.start(0), limit_us)


def test_no_animal_beats_the_bound_on_random_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr("chamber.protocol.kinds.states.most.MOST_WORK", 4_000)
    random, best, bounds = Random(5), [], []
    for _ in range(30):
        task = plan(tmp_path, random_task(random))
        best.append(best_play(Machine(task, 1, BOX), 20 * S))
        bounds.append(limits(task, 20).of_dose("pump").doses)
        assert best[-1] <= bounds[-1]
    assert sum(bounds) < 1.5 * sum(best)

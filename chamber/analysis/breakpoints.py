"""The last ratio that a subject completed on a progressive ratio."""

from collections.abc import Sequence
from contextlib import suppress

from chamber.events import EDGES, Row, edge_input
from chamber.protocol.kinds.series import Series
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import Program, Rule
from chamber.protocol.trials.plan import TrialPlan
from chamber.record.header import Header
from chamber.record.parsed import Parsed

_KIND = "progressive-ratio"


def of_trials(header: Header, parsed: Parsed) -> int | None:
    """The ratio starts again in each trial of a series. A free-operant session keeps it through
    a fault, which begins a new trial."""
    schedules = {
        str(part.standing.phase): trial.schedule
        for part in header.parts
        if isinstance(part.plan, TrialPlan)
        for trial in part.plan.cycle
        if trial.schedule.kind == _KIND
    }
    if not schedules:
        return None
    counted = zip(parsed.trials, parsed.scores["paid"].tolist(), strict=True)
    paid = [(t.values, n) for t, n in counted if n and t.values.get("schedule") == _KIND]
    if not paid or not (schedule := schedules.get(phase := paid[-1][0].get("phase", ""))):
        return None
    last, earned = paid[-1]
    if last.get("kind") == "free":
        earned = sum(count for values, count in paid if values.get("phase") == phase)
        first = header.parts[0]
        if isinstance(first.plan, Series) and str(first.standing.phase) == phase:
            earned += first.plan.done  # before a crash
    return schedule.ratio(earned - 1)


def _ratio_rules(program: Program) -> dict[tuple[str, str], list[Rule]]:
    """By lane and state, the rules whose `times` follows variables that no draw decides."""
    sets = [(name, value.reads) for rule in program.rules for name, value in rule.sets.items()]
    by_chance = set(program.draws)
    for _ in program.starting:
        by_chance |= {name for name, reads in sets if reads & by_chance}
    return {
        (lane.name, state.name): rules
        for lane in program.lanes
        for state in lane.states.values()
        if (
            rules := [
                rule
                for rule in state.rules
                if rule.trigger == "input" and rule.amount and rule.amount.reads
                if not rule.amount.reads & by_chance
            ]
        )
    }


def of_states(plan: States, rows: Sequence[Row]) -> int | None:
    """A ratio is progressive if the task works it out from its variables, and it never falls."""
    program, completed = plan.program, list[int]()
    if not (rules := _ratio_rules(program)):
        return None
    values = dict(program.starting)
    due: dict[str, list[tuple[str, tuple[str, ...], int]]] = {}
    """For each lane, the target, the inputs and the ratio of each such rule in this visit."""
    onsets: dict[str, list[tuple[int, str]]] = {lane: [] for lane in plan.lanes}
    waited = set[str]()
    """The lanes whose next state begins late, and so after the response."""
    for row in rows:
        if EDGES.get(row.event):
            for own in onsets.values():
                own.append((row.time_us, edge_input(row)))
        elif row.event == "parameter":
            with suppress(ValueError):
                plan = plan.with_parameter(row.values["name"], row.values["value"])
                rules = _ratio_rules(plan.program)
        elif row.event == "late":
            waited.add(row.channel)
        elif row.event in ("state", "variables"):  # the second: it ended before its next state
            lane, logged = row.channel, row.values
            state = logged.pop("name") if row.event == "state" else ""
            for target, inputs, ratio in due.get(lane, ()):
                times_us = [time_us for time_us, name in onsets[lane] if name in inputs]
                moved = target == state and (lane in waited or times_us[-1:] == [row.time_us])
                if len(times_us) >= ratio and (moved or not state):
                    completed.append(ratio)
                    break
            waited.discard(lane)
            for name in logged.keys() & values.keys():
                values[name] = program.kinds[name].from_log(logged[name])
            due[lane], onsets[lane] = [], []
            for rule in rules.get((lane, state), ()):
                assert rule.inputs and rule.amount
                with suppress(ValueError, KeyError):  # such as a guard that reads a draw
                    if not rule.condition or rule.condition.work_out(values):
                        inputs = rule.inputs.work_out(values)
                        due[lane].append((rule.go, inputs, rule.amount.work_out(values)))
    return completed[-1] if completed and completed == sorted(completed) else None

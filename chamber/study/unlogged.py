"""The most that a rat can have had after the last row of a log that a crash cut short.

Each bound leaves out the first delivery, which is like one that was under way.
"""

from collections.abc import Iterable
from contextlib import suppress
from heapq import heappop, heappush
from math import inf

from chamber.config.channels import Channels
from chamber.protocol.kinds.states import effects
from chamber.protocol.kinds.states.explore import ENDED, Graph, Step, outline
from chamber.protocol.kinds.states.plan import States
from chamber.record.log import STALL_S
from chamber.stimulation import Train
from chamber.units import SECOND

BOARD_ALONE_S = 2
"""The board goes on for so long without its computer."""
UNLOGGED_US = round((1 + STALL_S + BOARD_ALONE_S) * SECOND)
"""A row is synced within 1 s, and a disk may stall before that stops the session."""


def unlogged_amount(trains: Iterable[Train], strength: float) -> float:
    """The charge or energy of trains that come back to back."""
    rates = (train.with_strength(strength).amount / train.occupies_us for train in trains)
    return UNLOGGED_US * max(rates, default=0)


def unlogged_doses(plan: States, channels: Channels) -> int:
    """Of the rewards that could be a drug, which are all but pellets."""
    pellets = {name for name, each in channels.calibrations.items() if each.pellet_us}
    outputs = {name for name, role in plan.doses.items() if role == "reward"} - pellets
    graphs = [outline(plan.program, lane) for lane in plan.program.lanes]
    gaps_us = (_least_gap_us(graph, output, channels) for graph in graphs for output in outputs)
    return max(0, sum(int(UNLOGGED_US // gap_us) + 1 for gap_us in gaps_us if gap_us) - 1)


def _least_gap_us(graph: Graph, output: str, channels: Channels) -> float | None:
    """From one of a lane's doses on this output to its next. None if it gives none."""

    def gives(step: Step) -> bool:
        return any(output in outputs and amount.most > 0 for outputs, amount in step.pulses)

    steps = [[step for visit in place.visits for step in visit] for place in graph.places]
    if not (giving := [step for each in steps for step in each if gives(step)]):
        return None
    queue, seen, least_us = sorted((0.0, step.to) for step in giving), {ENDED}, inf
    while queue:  # Dijkstra's shortest paths
        time_us, place = heappop(queue)
        if place not in seen:
            seen.add(place)
            for step in steps[place]:
                heappush(queue, (next_us := time_us + step.least_us, step.to))
                least_us = min(least_us, next_us if gives(step) else inf)
    on_us = min(_least_on_us(step, output, channels) for step in giving)
    return max(least_us, on_us + channels.rest_us(output), 1)


def _least_on_us(step: Step, output: str, channels: Channels) -> int:
    with suppress(ValueError):
        doses = (
            effects.dose(output, "", amount.least, pulse.amount.expression.kind, channels)
            for pulse, (outputs, amount) in zip(step.rule.pulses, step.pulses, strict=True)
            if output in outputs
        )
        return min(dose.on_us if dose else 0 for dose in doses)
    return 0

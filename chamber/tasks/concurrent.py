"""Concurrent variable intervals (Gallistel et al. 2001, Procedure)."""

from bisect import bisect_right

from chamber.events import LEVERS
from chamber.protocol.plan import Concurrent, Rates
from chamber.tasks.actions import Actions, Mark, after, down, lever_in, lever_out, mark
from chamber.tasks.box import Box
from chamber.tasks.schedules import delivery
from chamber.units import SECOND


def _announced(rates: Rates) -> list[Mark]:
    return [
        mark("schedule", lever, vi_s=vi_us / SECOND, phase=rates.phase)
        for lever, vi_us in zip(LEVERS, rates.vi_us, strict=True)
    ]


class ConcurrentTask:
    """All of its own times are on the schedule clock, which runs only while the board watches."""

    def __init__(self, plan: Concurrent) -> None:
        self._plan = plan
        self._changes_us = [rates.from_us for rates in plan.rates]
        self._clock_us = 0
        self._armed_us: list[int] = []

    def _rates_at(self, clock_us: int) -> Rates:
        return self._plan.rates[bisect_right(self._changes_us, clock_us) - 1]

    def _toss(self, box: Box, lever: int) -> int:
        """When the coin, tossed once a second from now, will next arm this lever."""
        toss_us, coin = self._clock_us + SECOND, f"coin {LEVERS[lever]}"
        while toss_us <= self._plan.duration_us:
            if box.random(coin) < SECOND / self._rates_at(toss_us).vi_us[lever]:
                break
            toss_us += SECOND
        return toss_us

    def _to_come(self) -> list[tuple[int, Mark]]:
        changes = [
            (rates.from_us, row) for rates in self._plan.rates[1:] for row in _announced(rates)
        ]
        armings = zip(
            self._armed_us, (mark("reward_armed", lever) for lever in LEVERS), strict=True
        )
        return [
            (at - self._clock_us, row) for at, row in (*changes, *armings) if at > self._clock_us
        ]

    async def run(self, box: Box) -> None:
        plan, start_us = self._plan, box.soon_us
        self._armed_us = self._armed_us or [self._toss(box, lever) for lever in (0, 1)]
        opening: Actions = (*_announced(self._rates_at(self._clock_us)), *map(lever_out, LEVERS))
        while True:
            harvests = [
                down(lever, max(0, armed_us - self._clock_us)).then(
                    mark("reward", lever), delivery(plan.reward)
                )
                for lever, armed_us in zip(LEVERS, self._armed_us, strict=True)
            ]
            watch = box.watch(
                *harvests,
                after(plan.duration_us - self._clock_us).then(*map(lever_in, LEVERS)),
                start_us=start_us,
                opening=opening,
                notes=self._to_come(),
            )
            try:
                outcome = await watch
            finally:
                self._clock_us += watch.elapsed_us
            if outcome.rule not in (0, 1):
                return
            self._armed_us[outcome.rule] = self._toss(box, outcome.rule)
            start_us, opening = outcome.time_us + plan.reward.occupies_us, ()

"""Alarms about the levers and the rat, written into the log as it passes.

An alarm changes nothing in the box: a rat that holds its lever for minutes may only be keen.
"""

from dataclasses import dataclass

from chamber.events import LEVERS, Row, Sink
from chamber.protocol.plan import Alarms
from chamber.units import NEVER, SECOND

CALM_US = 10 * SECOND
"""Chatter is over when it has not been seen for this long."""


@dataclass(slots=True)
class _Lever:
    stuck_us: int = NEVER
    """When it will have been down for too long."""
    calm_us: int = NEVER
    stuck: bool = False
    counting_until_us: int = 0
    edges: int = 0


class Watchman:
    def __init__(self, sink: Sink, alarms: Alarms) -> None:
        self.due_us = NEVER
        """The first row from this time on may bring an alarm with it."""
        self._sink, self._alarms = sink, alarms
        self._levers: dict[str, _Lever] = {name: _Lever() for name in LEVERS}
        self._wanted = 0.0
        """In a leading trial: how many more rewards would show that the rat is working."""
        self._leading = False
        self._idle_trials = 0

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if time_us >= self.due_us:
            self._ring(time_us)
        self._sink(time_us, event, channel, detail)
        if event == "lever_down" or event == "lever_up":
            self._edge(time_us, channel, event == "lever_down")
        elif event == "reward":
            self._wanted -= 1
        elif event == "trial_start":
            self._leading = "kind=leading" in detail
            if self._leading:
                values = Row(time_us, event, channel, detail).values
                most = float(values.get("duration_s", 0)) / float(values.get("price_s", "inf"))
                self._wanted = max(1, most * self._alarms.idle_share)
        elif event == "trial_end" and self._leading and detail == "complete=1":
            self._judge(time_us)

    def _edge(self, time_us: int, name: str, down: bool) -> None:
        lever = self._levers[name]
        lever.stuck_us = time_us + self._alarms.stuck_us if down else NEVER
        if lever.stuck_us < self.due_us:
            self.due_us = lever.stuck_us
        if lever.stuck:
            lever.stuck = False
            self._sink(time_us, "alarm_over", name, "cause=lever_stuck")
        if time_us >= lever.counting_until_us:
            lever.counting_until_us, lever.edges = time_us + SECOND, 0
        lever.edges += 1
        if lever.edges == self._alarms.chatter_edges:
            if lever.calm_us == NEVER:
                self._sink(time_us, "alarm", name, "cause=lever_chatter")
            lever.calm_us = time_us + CALM_US
            self.due_us = min(self.due_us, lever.calm_us)

    def _ring(self, now_us: int) -> None:
        while True:
            self.due_us, name = min(
                (min(lever.stuck_us, lever.calm_us), name) for name, lever in self._levers.items()
            )
            if self.due_us > now_us:
                return
            lever = self._levers[name]
            if lever.stuck_us == self.due_us:
                lever.stuck_us, lever.stuck = NEVER, True
                self._sink(self.due_us, "alarm", name, "cause=lever_stuck")
            else:
                lever.calm_us = NEVER
                self._sink(self.due_us, "alarm_over", name, "cause=lever_chatter")

    def _judge(self, time_us: int) -> None:
        before, enough = self._idle_trials, self._alarms.idle_trials
        self._idle_trials = before + 1 if self._wanted > 0 else 0
        if self._idle_trials == enough:
            self._sink(time_us, "alarm", "", "cause=not_working")
        elif before >= enough and not self._idle_trials:
            self._sink(time_us, "alarm_over", "", "cause=not_working")

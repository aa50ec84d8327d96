"""Alarms about the levers and the rat, written into the log as it passes.

Only `lever_still` asks for a pause. A rat that holds its lever for minutes may only be keen.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from chamber.events import EDGES, LEVERS, Sink
from chamber.protocol.plan import Plan
from chamber.record.settings import Alarms
from chamber.session.idleness import FOLLOWED, Idleness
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
    down: bool = False
    still_since_us: int = 0
    """The time of its last edge, or of the operator's last look at it."""
    still_trials: int = 0
    rewarded_us: int = -1
    still_alarm: bool = False


class AlarmMonitor:
    def __init__(self, sink: Sink, alarms: Alarms, inputs: tuple[str, ...]) -> None:
        self.due_us = NEVER
        """The first row from this time on may bring an alarm with it."""
        self.wants_pause = False
        self.has_trials = False
        """The protocol is made of trials, so a still lever is judged by trials and not by time."""
        self._sink, self._alarms = sink, alarms
        self._names = (*LEVERS, *inputs[len(LEVERS) :])
        self._trial_start_us = NEVER
        self._pressed = False
        self._levers: dict[str, _Lever] = {name: _Lever() for name in self._names}
        self._idleness = Idleness(sink, alarms)
        self._followers: dict[str, list[Sink]] = {}
        self.follow(dict.fromkeys(EDGES, self._edge) | dict.fromkeys(FOLLOWED, self._progress))

    def follow(self, followers: Mapping[str, Sink]) -> None:
        """From now on, pass each row of these events to its sink as well."""
        for event, sink in followers.items():
            self._followers.setdefault(event, []).append(sink)

    def begin_phase(self, plan: Plan, time_us: int) -> None:
        self.has_trials = plan.has_trials
        self._idleness.begin_phase(plan, time_us)
        self.due_us = min(self.due_us, self._idleness.due_us)

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if time_us >= self.due_us:
            self._raise_due_alarms(time_us)
        self._sink(time_us, event, channel, detail)
        if event in self._followers:
            for follower in self._followers[event]:
                follower(time_us, event, channel, detail)

    def _progress(self, time_us: int, event: str, channel: str, detail: str) -> None:
        self._idleness.write(time_us, event, channel, detail)
        if self._idleness.due_us < self.due_us:
            self.due_us = self._idleness.due_us
        if event == "trial_start":
            self._trial_start_us = time_us
        elif event == "trial_end" and detail == "complete=1":
            self._count_still_trial(time_us)
        elif event == "resume":
            for name, lever in self._levers.items():
                if lever.still_alarm:
                    lever.still_since_us, lever.still_trials = time_us, 0
                    self._end_still_alarm(time_us, name)

    def take_press(self) -> bool:
        """Return whether a lever has been pressed since the last call. Chatter is no press."""
        pressed, self._pressed = self._pressed, False
        return pressed

    def rewarded(self, time_us: int, inputs: int) -> None:
        """An input of this mask has earned a train or a dose."""
        for name in self._names[: inputs.bit_length()]:
            if inputs & 1:
                self._levers[name].rewarded_us = time_us
                self._check_still(time_us, name)
            inputs >>= 1

    def _count_still_trial(self, time_us: int) -> None:
        start_us, self._trial_start_us = self._trial_start_us, NEVER
        for name, lever in self._levers.items():
            if lever.down:
                lever.still_trials += lever.still_since_us <= start_us < NEVER
                if lever.rewarded_us >= start_us:
                    self._check_still(time_us, name)

    def _check_still(self, time_us: int, name: str) -> None:
        lever, alarms = self._levers[name], self._alarms
        by_trials = lever.still_trials >= (alarms.still_trials or NEVER)
        by_time = time_us - lever.still_since_us >= (alarms.still_us or NEVER)
        if (
            lever.down
            and not lever.still_alarm
            and (by_trials or (by_time and not self.has_trials))
        ):
            lever.still_alarm = self.wants_pause = True
            self.write(time_us, "alarm", name, "cause=lever_still")

    def _end_still_alarm(self, time_us: int, name: str) -> None:
        self._levers[name].still_alarm = False
        self._sink(time_us, "alarm_over", name, "cause=lever_still")

    def _edge(self, time_us: int, event: str, name: str, detail: str) -> None:
        lever, idleness = self._levers[name], self._idleness
        idleness.worked(time_us)
        if idleness.due_us < self.due_us:
            self.due_us = idleness.due_us
        lever.down = down = EDGES[event]
        lever.still_since_us, lever.still_trials = time_us, 0
        if down and lever.calm_us == NEVER:
            self._pressed = True
        if lever.still_alarm:
            self._end_still_alarm(time_us, name)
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

    def _raise_due_alarms(self, now_us: int) -> None:
        while True:
            self.due_us, name = min(
                (min(lever.stuck_us, lever.calm_us), name) for name, lever in self._levers.items()
            )
            if self._idleness.due_us <= min(self.due_us, now_us):
                self._idleness.time_is_up()
                continue
            if self.due_us > now_us:
                self.due_us = min(self.due_us, self._idleness.due_us)
                return
            lever = self._levers[name]
            if lever.stuck_us == self.due_us:
                lever.stuck_us, lever.stuck = NEVER, True
                self._sink(self.due_us, "alarm", name, "cause=lever_stuck")
            else:
                lever.calm_us = NEVER
                self._sink(self.due_us, "alarm_over", name, "cause=lever_chatter")

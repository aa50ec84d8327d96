"""The `not_working` alarm. It goes by trials where their worth is known, and else by time."""

from chamber.events import Row, Sink, note_halt, quantity
from chamber.protocol.plan import Plan
from chamber.record.settings import Alarms
from chamber.units import NEVER

_HALTS = ("pause", "fault", "prompt")
FOLLOWED = ("trial_start", "trial_end", "reward", "resume", "recovered", *_HALTS)
"""The events that `Idleness.write` needs. An input's edge goes to `worked`."""


class Idleness:
    def __init__(self, sink: Sink, alarms: Alarms) -> None:
        self.due_us = NEVER
        """When the rat will have made no response for too long."""
        self._sink, self._alarms = sink, alarms
        self._raised = False
        self._wanted: float | None = None
        """In a trial that is judged: how many more rewards would show that the rat is working."""
        self._offered: tuple[float, ...] = ()
        self._trials = self._idle_trials = 0
        self._patience_us: int | None = None
        self._breaks: set[str] = set()
        """Why the rat cannot be expected to work now."""

    def begin_phase(self, plan: Plan, time_us: int) -> None:
        self._offered = plan.rewards_offered if self._alarms.idle_series else ()
        self._patience_us = self._alarms.idle_us if plan.expects_steady_work else None
        self._trials = 0
        self._wait_from(max(0, time_us))

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if event == "reward":
            if self._wanted is not None:
                self._wanted -= 1
            self.worked(time_us)
        elif event == "trial_start":
            self._begin_trial(detail)
        elif event == "trial_end" and detail == "complete=1":
            self._judge_trial(time_us)
        if self._patience_us and (self._breaks or event in _HALTS):
            self._follow_breaks(Row(time_us, event, channel, detail))

    def worked(self, time_us: int) -> None:
        """The rat has moved an input, or has had a reward."""
        if self._patience_us:
            if self._raised:
                self._show(time_us, False)
            self._wait_from(time_us)

    def time_is_up(self) -> None:
        time_us, self.due_us = self.due_us, NEVER
        self._show(time_us, True)

    def _show(self, time_us: int, raised: bool) -> None:
        if raised != self._raised:
            self._raised = raised
            self._sink(time_us, "alarm" if raised else "alarm_over", "", "cause=not_working")

    def _begin_trial(self, detail: str) -> None:
        self._wanted, share = None, self._alarms.idle_share
        if self._offered:
            self._wanted = self._offered[self._trials % len(self._offered)] * share
        elif "kind=leading" in detail:
            values = Row(0, "trial_start", "", detail).values
            length_s, price_s = (quantity(values.get(k, "")) for k in ("duration_s", "price_s"))
            self._wanted = max(1, share * length_s / price_s if length_s > 0 and price_s > 0 else 0)

    def _judge_trial(self, time_us: int) -> None:
        """A rat rightly rests in a series' poor trials, so the idle ones must span a whole one."""
        self._trials += 1
        if self._wanted is not None:
            self._idle_trials = self._idle_trials + 1 if self._wanted > 0 else 0
            enough = max(self._alarms.idle_trials, len(self._offered))
            self._show(time_us, self._idle_trials >= enough)

    def _wait_from(self, time_us: int) -> None:
        waits = self._patience_us and not self._breaks
        self.due_us = time_us + (self._patience_us or 0) if waits else NEVER

    def _follow_breaks(self, row: Row) -> None:
        event, before = row.event, len(self._breaks)
        note_halt(self._breaks, row)
        # The wait after a prompt, such as a drug's delay, lasts until the task goes on.
        if event == "prompt":
            self._breaks.add(event)
        elif event in ("trial_start", "reward"):
            self._breaks.discard("prompt")
        if len(self._breaks) != before:
            self._wait_from(row.time_us)

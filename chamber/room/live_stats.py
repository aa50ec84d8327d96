"""The present state of a live session, updated from its rows.

The session's thread writes and the display's thread reads. So a dict or tuple that the display
loops over is replaced and never changed in place, and a deque is read through its `copy`.
"""

from collections import deque

from chamber.events import LEVERS, Row, quantity
from chamber.protocol.plan import Plan
from chamber.record.header import Header
from chamber.record.parsed import allocation_of
from chamber.room.alarms import Alarms, alarms_after, is_notice
from chamber.room.doses import Doses
from chamber.room.forecast import Forecast
from chamber.room.prompts import Prompts, prompts_after
from chamber.room.task_view import TaskView, has_names
from chamber.room.totals import Totals
from chamber.units import SECOND

RECENT_TRIALS = 8
TRIAL_ROWS = 5000
"""The time allocation of a longer trial is computed from its last rows only."""


class LiveStats:
    def __init__(self, header: Header) -> None:
        assert header.settings
        self.stimulus, self.strength = header.settings.stimulus, header.settings.strength
        self.totals, self.forecast = Totals(), Forecast(header)
        self._plan, self._last_plan = header.plans[0], header.plans[-1]
        self._channels = channels = header.settings.channels
        self.task = TaskView(self._plan, channels) if has_names(self._plan, channels) else None
        self.doses = Doses(channels)
        self.prompts: Prompts = {}
        self.trial: dict[str, str] = {}
        """The values of the `trial_start` row. Empty between trials."""
        self.vi_s: dict[str, str] = {}
        self.out: dict[str, bool] = dict.fromkeys(LEVERS, False)
        self.down: dict[str, bool] = dict.fromkeys(LEVERS, False)
        self.allocations: tuple[float, ...] = ()
        """Of the latest complete trials, oldest first, without leading and trailing trials."""
        self.alarms: Alarms = {}
        self.paused_by: str | None = None
        self.finishing = False
        self.late = self.paused_us = self._paused_at_us = self._paid_us = 0
        self.latest: deque[Row] = deque(maxlen=200)
        self._lever = ""
        self._opening: list[Row] = []
        self._trial_rows: deque[Row] = deque(maxlen=TRIAL_ROWS)

    @property
    def alarmed(self) -> bool:
        return not all(is_notice(*key) for key in self.alarms)

    @property
    def has_states(self) -> bool:
        return bool(self.task and self.task.tally)

    @property
    def plan_now(self) -> Plan:
        """With the operator's changes of parameters."""
        return self.task.tally.plan if self.task and self.task.tally else self._plan

    def _held(self) -> list[str]:
        if self.task:
            return [name.removeprefix("lever_") for name, on in self.task.inputs.items() if on]
        return [lever for lever in LEVERS if self.out[lever] and self.down[lever]]

    def _paid_by(self, now_us: int) -> int:
        working = self._lever in self._held()
        return self._paid_us + working * max(0, now_us - self.totals.now.time_us)

    def paid_share(self, now_us: int) -> float | None:
        """Return the share of the price that is paid, or None if the trial has no price."""
        price_s = quantity(self.trial.get("price_s", ""))
        return min(1, self._paid_by(now_us) / (price_s * SECOND)) if price_s > 0 else None

    def allocation_now(self) -> float | None:
        """Return the time allocation of the current trial, up to its last row."""
        if not self.trial or self.has_states:
            return None
        return allocation_of([*self._opening, *self._trial_rows.copy()])

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        row = Row(time_us, event, channel, detail)
        self.latest.append(row)
        self._trial_rows.append(row)
        self._paid_us = self._paid_by(time_us)
        self.totals.add(row, self._held())
        self.alarms = alarms_after(self.alarms, row)
        self.doses.add(row)
        # A state task can take over in mid-session, and its first row is a state.
        if event == "state" and self._plan is not self._last_plan and self._last_plan.tally():
            self._plan, self.task = self._last_plan, TaskView(self._last_plan, self._channels)
        if self.task:
            self.task.add(row)
        self.prompts = prompts_after(self.prompts, row)
        match event:
            case "lever_down" | "lever_up":
                self.down[channel] = event == "lever_down"
            case "lever_out" | "lever_in":
                self.out[channel] = event == "lever_out"
            case "reward" | "omission":
                self._paid_us = 0
            case "trial_start":
                self._start_trial(row)
            case "trial_end" if not self.has_states:  # whose trials last until the next begins
                self._end_trial(row)
            case "schedule":
                self.vi_s = self.vi_s | {channel: row.values.get("vi_s", "")}
            case "current" | "power":
                self.strength = float(row.values.get(self.stimulus.key, self.strength))
            case "late":
                self.late += 1
            case "operator":
                self.finishing |= row.values.get("action") == "finish"
            case "pause":
                self.paused_by, self._paused_at_us = row.values.get("cause", event), time_us
            case "resume":
                self.paused_by = None
                self.paused_us += time_us - self._paused_at_us

    def _start_trial(self, row: Row) -> None:
        self.trial, self._lever, self._paid_us = row.values, row.channel, 0
        down = [row._replace(event="lever_down", channel=n) for n in LEVERS if self.down[n]]
        self._opening = [*down, row, row._replace(event="lever_out")]
        self._trial_rows.clear()
        if not self.has_states:
            self.forecast.start_trial(self.trial)

    def _end_trial(self, row: Row) -> None:
        trial, share = self.trial, self.allocation_now()
        self.trial = {}
        if row.detail == "complete=1":
            if share is not None and trial.get("kind") not in ("leading", "trailing"):
                self.allocations = (*self.allocations, share)[-RECENT_TRIALS:]
            self.forecast.complete_trial(trial)

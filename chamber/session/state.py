"""The one owner of pause, fault and end: a state machine that stands above the task.

It acts only on input rows, and only through timed commands, so a replay reproduces all of it.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Literal

from chamber.events import HALTING_FAULTS, Reason, details
from chamber.hardware.board import CUT, HALT, LEAD_US, RewardsLeft
from chamber.record.settings import Settings
from chamber.tasks.actions import Action, Flags, Mark, Pulse
from chamber.tasks.coroutine import Interruption
from chamber.tasks.scheduler import PlannedStep, Scheduler
from chamber.units import MS

STOP_LEAD_US = 50 * MS
SYNC_PULSE_US = 50 * MS


class SessionEnded(Interruption):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class BoardLost(Interruption):
    pass


class Mode(Enum):
    """Where a name ends in -ING, the command is on its way and the board has yet to confirm it."""

    RUNNING = auto()
    PAUSING = auto()
    PAUSED = auto()
    RESUMING = auto()
    RESUMING_THEN_PAUSING = auto()
    LOST = auto()
    LOST_IN_PAUSE = auto()
    ENDING = auto()


Change = Literal["pause", "halted", "resume", "resumed", "cleared", "lost", "recovered", "end"]

TRANSITIONS: dict[Mode, dict[Change, Mode]] = {
    Mode.RUNNING: {"pause": Mode.PAUSING, "lost": Mode.LOST, "end": Mode.ENDING},
    Mode.PAUSING: {
        "halted": Mode.PAUSED,
        "cleared": Mode.RUNNING,
        "lost": Mode.LOST,
        "end": Mode.ENDING,
    },
    Mode.PAUSED: {"resume": Mode.RESUMING, "lost": Mode.LOST_IN_PAUSE, "end": Mode.ENDING},
    Mode.RESUMING: {
        "resumed": Mode.RUNNING,
        "pause": Mode.RESUMING_THEN_PAUSING,
        "lost": Mode.LOST_IN_PAUSE,
        "end": Mode.ENDING,
    },
    Mode.RESUMING_THEN_PAUSING: {
        "resumed": Mode.PAUSING,
        "lost": Mode.LOST_IN_PAUSE,
        "end": Mode.ENDING,
    },
    Mode.LOST: {"recovered": Mode.RUNNING},
    Mode.LOST_IN_PAUSE: {"recovered": Mode.PAUSED},
    Mode.ENDING: {"lost": Mode.LOST},
}
"""A change that a mode does not list leaves it as it is."""


class SessionState:
    def __init__(
        self, scheduler: Scheduler, settings: Settings, random: Callable[[str], float]
    ) -> None:
        self.mode = Mode.RUNNING
        self.faults: list[str] = []
        self.reason: Reason | None = None
        """Why the session is ending."""
        self._cut = False
        """The end cuts a train or a dose that is under way."""
        self._pauses: dict[Literal["until_resume", "rest", "replan"], str] = {}
        """The cause of each pause that is wanted now, by what ends it."""
        self._rest_end_us = 0
        self._resumed_us = -LEAD_US
        self._scheduler, self._settings, self._random = scheduler, settings, random
        self._timeline = scheduler.timeline

    def _change(self, change: Change) -> bool:
        """Return whether the present mode allows this change."""
        before, self.mode = self.mode, TRANSITIONS[self.mode].get(change, self.mode)
        return self.mode is not before

    @property
    def lost(self) -> bool:
        return self.mode in (Mode.LOST, Mode.LOST_IN_PAUSE)

    @property
    def task_may_start(self) -> bool:
        return self.mode in (Mode.RUNNING, Mode.PAUSING)

    @property
    def waits_for_operator(self) -> bool:
        """No train can come until the operator resumes, so a dial may be turned."""
        return "until_resume" in self._pauses and self.mode in (Mode.PAUSED, Mode.LOST_IN_PAUSE)

    def begin(self) -> None:
        """A board that is new, or has been found again, knows nothing of the session."""
        if self._settings.max_rewards:
            self._timeline.board.send(RewardsLeft(self._timeline.recorder.outputs.rewards_left))
        self.plan_own_steps()

    def plan_own_steps(self) -> None:
        """A halt drops the session's own steps, so this follows each one."""
        scheduler, limit_us = self._scheduler, self._settings.limit_us
        soon_us = self._timeline.now_us + STOP_LEAD_US
        self._pauses.pop("replan", None)
        if self.mode is Mode.ENDING:
            self._halt(soon_us, partial(self._ended, self._cut), CUT * self._cut)
            return
        if limit_us is not None:
            self._halt(max(limit_us, soon_us), partial(self._ended, False))
        if self._settings.sync_us:
            self._sync()
        if "rest" in self._pauses:
            scheduler.add(PlannedStep(max(self._rest_end_us, soon_us), (), self._rested))
        self._follow_pauses()

    def _halt(self, at_us: int, then: Callable[[], None], flags: int = 0, *rows: Action) -> None:
        self._scheduler.add(PlannedStep(at_us, (*rows, Flags(HALT | flags)), then))

    def _sync(self) -> None:
        """Intervals of 0.1 to 1.9 times the mean make a pattern that matches in only one way."""
        assert self._settings.sync_us
        wait_us = round(self._settings.sync_us * (0.1 + 1.8 * self._random("sync")))
        at_us = max(0, self._timeline.now_us) + wait_us
        self._scheduler.add(PlannedStep(at_us, (Pulse("sync", SYNC_PULSE_US),), self._sync))

    def end(self, reason: Reason, cut: bool = True) -> None:
        """End the session as soon as the board has confirmed the safe state."""
        if self.lost:
            raise SessionEnded("fault")
        if self._change("end") or cut > self._cut:
            self.reason, self._cut = self.reason or reason, cut
            self.plan_own_steps()

    def _ended(self, cut: bool) -> None:
        recorder, now_us = self._timeline.recorder, self._timeline.now_us
        if cut:
            recorder.cut_train(now_us)
            recorder.cut_pulses(now_us)
        elif self._cut and now_us < recorder.pulses_end_us:
            self.plan_own_steps()  # this halt has dropped a stop that was on its way
            return
        self.settle(reason := self.reason or "time_limit")
        raise SessionEnded(reason)

    def settle(self, reason: Reason) -> None:
        """The task is over, and only a dose may still be running. A stop can yet cut that."""
        self._change("end")
        self.reason, self._cut = reason, False

    def _alarm(self, cause: str) -> None:
        self._timeline.log(Mark("alarm", "", details(cause=cause)))

    def abort(self, cause: str) -> None:
        """End the session as a fault, but let the train under way finish."""
        if self.mode is not Mode.ENDING:
            self._alarm(cause)
            self.faults.append(cause)
            self.end("fault", cut=False)

    def pause(self, cause: str) -> None:
        self._pauses.setdefault("until_resume", cause)
        self._follow_pauses()

    def resume(self) -> None:
        self._pauses.pop("until_resume", None)
        self._follow_pauses()

    def rest(self, cause: str, until_us: int) -> None:
        """A pause that the operator cannot cut short."""
        if "rest" not in self._pauses:
            self._alarm(cause)
            self._pauses["rest"], self._rest_end_us = cause, until_us
            self._follow_pauses()

    def _rested(self) -> None:
        if cause := self._pauses.pop("rest", None):
            self._timeline.log(Mark("alarm_over", "", details(cause=cause)))
        self._follow_pauses()

    def replan(self, cause: str) -> None:
        """Take the task's commands off the board, and at once give them back as they now are."""
        self._timeline.compiler.forget()
        if not self.lost and self.mode is not Mode.PAUSED:
            self._pauses["replan"] = cause
        self._follow_pauses()

    def _follow_pauses(self) -> None:
        scheduler, wanted = self._scheduler, self._pauses.get
        cause = wanted("until_resume") or wanted("rest") or wanted("replan")
        if cause and self._change("pause"):
            at_us = max(self._timeline.now_us, self._resumed_us) + STOP_LEAD_US
            self._halt(at_us, self._halted, 0, Mark("pause", "", details(cause=cause)))
        elif not cause and self._change("resume"):
            self._resumed_us = max(
                self._timeline.now_us + LEAD_US, self._timeline.recorder.train_end_us
            )
            scheduler.resume(self._resumed_us, Mark("resume", "", ""), self._resumed)

    def _halted(self) -> None:
        self._change("halted")
        self.plan_own_steps()

    def _resumed(self) -> None:
        self._change("resumed")

    def cleared(self) -> None:
        """A task has returned, and a halt has taken what it left off the board."""
        self._scheduler.forget()
        self._change("cleared")
        self.plan_own_steps()

    def fault(self, cause: str) -> None:
        self.faults.append(cause)
        if cause in ("log", "out_of_time"):
            self.end("fault")
        elif cause not in HALTING_FAULTS:
            self.pause(cause)
        else:
            self._change("lost")
            self._scheduler.abandon(still_paused=self.mode is Mode.LOST_IN_PAUSE)
            if self.reason or cause in ("gave_up", "rejected"):
                raise SessionEnded("fault")
            raise BoardLost

    def recovered(self) -> None:
        if self._change("recovered"):
            self.begin()

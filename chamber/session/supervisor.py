"""What stands above the task: the time limit, pauses, faults, and sync pulses.

It acts only on input rows, and only through timed commands, so a replay reproduces all of it.
"""

from collections.abc import Callable

from chamber.events import Reason, details
from chamber.hardware.board import CUT, HALT, HALTING_FAULTS, LEAD_US
from chamber.protocol.plan import Settings
from chamber.tasks.actions import Action, Flags, Mark, Pulse
from chamber.tasks.agenda import Agenda, Interruption, Step
from chamber.tasks.box import Box
from chamber.units import MS

STOP_LEAD_US = 50 * MS
SYNC_PULSE_MS = 50


class Over(Interruption):
    """The session has ended."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Cut(Interruption):
    """The board has been lost."""


class Supervisor:
    def __init__(self, agenda: Agenda, box: Box, settings: Settings) -> None:
        self.ending: Reason | None = None
        self.faults: list[str] = []
        self.lost = False
        self.paused_by: str | None = None
        """The cause of a pause that only the operator ends. The board follows a moment later."""
        self._resting: tuple[str, int] | None = None
        """The cause and the end of a pause that ends by itself."""
        self._replanning = self._pausing = False
        self._resumed_us = -LEAD_US
        self._cut_flag = CUT
        self._agenda, self._box, self._settings = agenda, box, settings

    @property
    def running(self) -> bool:
        """The task has the box, and nothing is about to take it away."""
        return self._ready and not (self.ending or self._pause_cause or self._pausing)

    @property
    def _ready(self) -> bool:
        return not (self.lost or self.halted or self._agenda.ledger.paused)

    @property
    def held(self) -> bool:
        """No train can come until the operator resumes, so a dial may be turned."""
        return bool(self.paused_by) and self.halted

    @property
    def halted(self) -> bool:
        return self._agenda.suspended_us is not None

    @property
    def _pause_cause(self) -> str | None:
        if self.paused_by or self._resting:
            return self.paused_by or (self._resting and self._resting[0])
        return "current" if self._replanning else None

    def begin(self) -> None:
        """Plans the session's own steps. A halt drops them, so this follows each one."""
        agenda, limit_us = self._agenda, self._settings.limit_us
        soon_us = agenda.now_us + STOP_LEAD_US
        self._pausing = self._replanning = False
        if self.ending:
            self._halt(soon_us, self._end, self._cut_flag)
            return
        if limit_us is not None:
            self._halt(max(limit_us, soon_us), self._time_is_up)
        if self._settings.sync_us:
            self._sync()
        if self._resting:
            agenda.add(Step(max(self._resting[1], soon_us), (), self._rested))
        self._follow_pause()

    def _halt(self, at_us: int, then: Callable[[], None], flags: int = 0, *rows: Action) -> Step:
        return self._agenda.add(Step(at_us, (*rows, Flags(HALT | flags)), then))

    def _sync(self) -> None:
        """Intervals of 0.1 to 1.9 times the mean make a pattern that matches in only one way."""
        assert self._settings.sync_us
        wait_us = round(self._settings.sync_us * (0.1 + 1.8 * self._box.random("sync")))
        at_us = max(0, self._agenda.now_us) + wait_us
        self._agenda.add(Step(at_us, (Pulse("sync", SYNC_PULSE_MS),), self._sync))

    def _time_is_up(self) -> None:
        raise Over(self.ending or "time_limit")

    def _end(self) -> None:
        assert self.ending
        if self._cut_flag and self._agenda.now_us < self._agenda.ledger.train_end_us:
            self._agenda.log(Mark("train_cut", "", ""))
        raise Over(self.ending)

    def end(self, reason: Reason) -> None:
        """Ends the session as soon as the board has confirmed the safe state."""
        if self.lost:
            raise Over("fault")
        if not self.ending:
            self.ending = reason
            self.begin()

    def _alarm(self, cause: str) -> None:
        self._agenda.log(Mark("alarm", "", details(cause=cause)))

    def abort(self, cause: str) -> None:
        """Ends the session as a fault, but lets the train under way finish."""
        if not self.ending:
            self._alarm(cause)
            self.faults.append(cause)
            self._cut_flag = 0
            self.end("fault")

    def rest(self, cause: str, until_us: int) -> None:
        """A pause that the operator cannot cut short."""
        if not self._resting:
            self._alarm(cause)
            self._resting = cause, until_us
            self._follow_pause()

    def _rested(self) -> None:
        if self._resting:
            self._agenda.log(Mark("alarm_over", "", details(cause=self._resting[0])))
        self._resting = None
        self._follow_pause()

    def replan(self) -> None:
        """Takes the task's commands off the board, and at once gives them back as they now are."""
        self._agenda.ledger.deed.cache_clear()
        self._replanning = not (self.halted or self.lost)
        self._follow_pause()

    def pause(self, cause: str) -> None:
        self.paused_by = self.paused_by or cause
        self._follow_pause()

    def resume(self) -> None:
        self.paused_by = None
        self._follow_pause()

    def _follow_pause(self) -> None:
        agenda, cause = self._agenda, self._pause_cause
        if self.lost or self.ending or self._pausing:
            return
        if cause and not self.halted:
            self._pausing = True
            row = Mark("pause", "", details(cause=cause))
            self._halt(max(agenda.now_us, self._resumed_us) + STOP_LEAD_US, self.begin, 0, row)
        elif not cause and self.halted:
            self._resumed_us = max(agenda.now_us + LEAD_US, agenda.ledger.train_end_us)
            agenda.resume(self._resumed_us, Mark("resume", "", ""))

    async def clear(self) -> None:
        """Takes off the board whatever a task that has returned left on it."""
        agenda = self._agenda
        tasks_own = any(not step.then or step.deed.effect.train for step in agenda.steps.values())
        if agenda.ledger.on or agenda.watches or tasks_own or agenda.now_us < 0:
            halt = agenda.add(Step(self._box.soon_us, (Flags(HALT),)))
            await agenda.pump(lambda: halt.done_us is not None)
            agenda.forget()
            self.begin()

    async def recover(self) -> None:
        """Waits until there is a board on which a task may start."""
        await self._agenda.pump(lambda: self._ready)

    def recovered(self) -> None:
        if self.lost:
            self.lost = False
            self.begin()

    def fault(self, cause: str) -> None:
        self.faults.append(cause)
        if cause == "log":
            self.end("fault")
        elif cause not in HALTING_FAULTS:
            self.pause(cause)
        else:
            self._agenda.abandon()
            self.lost = True
            if self.ending or cause in ("gave_up", "rejected"):
                raise Over("fault")
            raise Cut

    def cut_trial(self) -> None:
        if (lever := self._agenda.ledger.trial_lever) is not None:
            self._agenda.log(Mark("trial_end", lever, details(complete=0)))

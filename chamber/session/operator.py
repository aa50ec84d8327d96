"""What each `operator` row does to a session. One that cannot be obeyed is logged as refused."""

from chamber.events import details
from chamber.protocol.plan import Concurrent, Plan, Series, Settings, trains_of
from chamber.session.guard import Guard
from chamber.session.supervisor import STOP_LEAD_US, Supervisor
from chamber.stimulation import Train
from chamber.tasks.actions import Mark, stimulate
from chamber.tasks.agenda import Agenda, Step
from chamber.tasks.box import Box


def manual_train(plan: Plan) -> Train | None:
    """The strongest that the protocol itself gives."""
    return max(trains_of(plan), key=lambda train: train.charge_uc, default=None)


class Operator:
    def __init__(
        self, supervisor: Supervisor, agenda: Agenda, box: Box, guard: Guard, settings: Settings
    ) -> None:
        self.plan: Plan | None = None
        """The one that is running."""
        self._supervisor, self._agenda, self._box = supervisor, agenda, box
        self._guard, self._settings = guard, settings
        self._manual: Step | None = None

    def obey(self, values: dict[str, str]) -> None:
        action, refusal = values.get("action"), None
        match action:
            case "stop":
                self._supervisor.end("stopped")
            case "pause":
                self._supervisor.pause("operator")
            case "resume":
                self._supervisor.resume()
            case "finish":
                self._finish()
            case "train":
                refusal = self._train()
            case "current":
                refusal = self._change_current(values.get("current_ua", ""))
        if refusal:
            self._agenda.log(Mark("refused", "", details(action=action, cause=refusal)))

    def _finish(self) -> None:
        self._box.finishing = True
        plan = self.plan
        if isinstance(plan, Concurrent) or (
            isinstance(plan, Series) and not plan.trials[0].interval
        ):
            self._supervisor.end("stopped")  # one long trial has no break to wait for

    def _train(self) -> str | None:
        agenda = self._agenda
        if not self.plan or not (train := manual_train(self.plan)):
            return "no_trains"
        if not self._supervisor.running:
            return "paused"
        at_us = agenda.now_us + STOP_LEAD_US
        if self._manual in agenda.steps.values() or at_us < agenda.ledger.train_end_us:
            return "train_under_way"
        self._manual = agenda.add(Step(at_us, (stimulate(train, "manual"),), lambda: None))
        return None

    def _change_current(self, text: str) -> str | None:
        supervisor = self._supervisor
        if self._settings.dial and not supervisor.held:
            supervisor.pause("dial")  # it may have been turned all the same
            return "dial_needs_pause"
        try:
            current_ua = float(text)
        except ValueError:
            return "limit"
        if not 0 < current_ua <= self._settings.max_current_ua:
            return "limit"
        self._guard.current_ua = current_ua
        self._agenda.log(Mark("current", "", details(current_ua=current_ua)))
        supervisor.replan()
        return None

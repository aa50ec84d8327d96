"""The operator's controls of a live session, each checked before it is sent."""

from typing import Literal

from chamber.errors import InputError
from chamber.injection import Injection
from chamber.protocol.dose import Dose
from chamber.room.live_session import LiveSession
from chamber.room.prompts import Prompts, asks_for_injection
from chamber.study.wiring import stimulator_misfits
from chamber.units import number

Control = Literal["pause", "resume", "train", "finish", "stop"]
MAX_NOTE = 2000


class LiveControls:
    """Every method is safe from any thread, and raises InputError to refuse."""

    def __init__(self, live: LiveSession) -> None:
        self._live, self._stimulator = live, live.request.rig_file.rig.stimulator

    def send(self, action: Control) -> None:
        """Send a control. If the session cannot obey, it logs a `refused` row."""
        if action == "train" and self._stimulator.triggered and len(self._live.trains) > 1:
            raise InputError(
                "the stimulator is armed with one train, and this protocol has several"
            )
        if action == "stop" or (action == "finish" and self._live.state == "connecting"):
            self._live.stop("operator")
        else:
            self._live.post("operator", action=action)

    def answer(self, prompts: Prompts, given: str = "") -> None:
        """Answer the prompts that the operator has read, and no later ones. For an injection,
        `given` has the drug and the dose, if they are not those of the session's label."""
        if self._live.prompts != prompts:
            raise InputError(
                f"{self._live.request.box}: nothing was done, as the prompt has changed"
            )
        injection = Injection()
        try:
            if asks_for_injection(prompts):
                injection = Injection.from_answer(given or self._live.drug)
            elif given:
                raise ValueError("this prompt asks for no drug")
        except ValueError as error:
            raise InputError(f"{self._live.request.box}: nothing was done: {error}") from None
        self._live.post("operator", action="answer", **injection.values)

    def free_doses(self) -> dict[str, Dose]:
        return self._live.stats.plan_now.free_doses(self._live.settings.channels)

    def pulse(self, output: str) -> None:
        self._live.post("operator", action="pulse", output=output)

    def check_change(self, name: str, text: str) -> None:
        live = self._live
        try:
            plan = live.stats.plan_now.changed(name, text, live.settings.channels)
        except ValueError as error:
            raise InputError(str(error)) from None
        if found := stimulator_misfits([plan], live.header.protocol_name, live.request.rig_file):
            raise InputError(*found)

    def change(self, name: str, text: str) -> None:
        self.check_change(name, text)
        self._live.post("operator", action="set", name=name, value=text)

    def note(self, text: str) -> None:
        if len(text) > MAX_NOTE:
            raise InputError(f"a note can have at most {MAX_NOTE} characters")
        self._live.post("note", text=text)

    def change_current(self, strength: float) -> None:
        """Set the current or the power. With a dial, record what the operator read from it."""
        live, stimulus = self._live, self._live.settings.stimulus
        if live.settings.dial and not live.dial_may_turn:
            self.send("pause")
            raise InputError("pause before turning the dial; pausing now")
        try:
            live.request.inputs.subject_file.ceiling.strength(strength, stimulus)
            for train in live.trains:
                self._stimulator.check(train.with_strength(strength))
        except ValueError as error:
            raise InputError(str(error)) from None
        live.post("operator", action=stimulus.name, **stimulus.keyed(number(strength)))

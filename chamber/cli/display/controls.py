"""Each control is a generator: it yields questions, receives answers, and returns a message.

It acts on the session that it named at its start, even if another has started since.
"""

import re
from collections.abc import Callable, Collection, Generator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from chamber.cli import dial
from chamber.cli.display.notices import Notices, subject_in_box
from chamber.config.fields import Weight, option
from chamber.errors import InputError, suggest
from chamber.files import yaml_file
from chamber.injection import Injection
from chamber.protocol.dose import Dose
from chamber.room.controls import Control, LiveControls
from chamber.room.doses import amount_text
from chamber.room.live_session import LiveSession
from chamber.room.prompts import asks_for_injection, prompt_text
from chamber.room.requests import SessionRequest
from chamber.room.room import Room
from chamber.study.previous import Doubt
from chamber.study.segments import describe
from chamber.units import SECOND, number


class Question(NamedTuple):
    text: str
    label: str
    prefilled: str = ""
    must_type: bool = False
    """The answer has to be typed, not pasted."""
    error: str = ""


T = TypeVar("T")
Dialogue = Generator[Question, str, T]

SIMPLE: dict[str, tuple[Control, str, str]] = {
    "p": ("pause", "pause", "Pause {}? The levers go in and the clocks stop."),
    "r": ("resume", "resume", "Resume {}?"),
    "t": ("train", "train", "Give {} one train, the protocol's strongest?"),
    "e": ("finish", "end", "End {} after this triad or trial? One long trial ends at once."),
    "s": ("stop", "stop", "Stop {} now? This ends the session, in the middle of any trial."),
}
"""By key: the control, the word that confirms it, and the question."""
_WITH_STATES = {
    "p": "Pause {}? The outputs go off and the clocks stop.",
    "e": "End {} now? A state task has no break to wait for.",
}


def _confirm(text: str, word: str) -> Dialogue[None]:
    answer = yield Question(text, f"Type {word} and Enter: ", must_type=True)
    if answer.casefold() != word:
        raise InputError(f"Nothing was done: the word was not {word}.")


def _ask(question: Question, read: Callable[[str], T]) -> Dialogue[T]:
    while True:
        answer = yield question
        try:
            return read(answer)
        except (ValueError, InputError) as error:
            kept = "" if question.must_type else answer
            question = question._replace(prefilled=kept, error=str(error))


def _need_session(live: LiveSession) -> None:
    if live.state == "ended":
        raise InputError(f"{live.request.box}: no session is running")


def _need_trains(live: LiveSession) -> None:
    if not live.trains:
        raise InputError(f"{subject_in_box(live)}: this protocol gives no trains")


def send_control(live: LiveSession, key: str) -> Dialogue[str]:
    _need_session(live)
    action, word, text = SIMPLE[key]
    if action == "train":
        _need_trains(live)
    text = (_WITH_STATES.get(key, text) if live.stats.has_states else text).format(
        subject_in_box(live)
    )
    if action == "resume" and live.settings.dial:
        text += f" The dial must read {live.current_text}."
    yield from _confirm(text, word)
    _need_session(live)
    LiveControls(live).send(action)
    return f"{subject_in_box(live)}: {word} sent"


def _one_of(choices: Collection[str], text: str, label: str) -> Dialogue[str]:
    def read(answer: str) -> str:
        if answer.lower() not in choices:
            raise InputError(f"{answer[:60]!r} is not a choice: {suggest(answer, choices)}")
        return answer.lower()

    if len(choices) == 1:
        return next(iter(choices))
    return (yield from _ask(Question(text, label), read))


def _choose_dose(live: LiveSession, doses: dict[str, Dose]) -> Dialogue[tuple[str, str]]:
    """Return the output, and its dose in words."""
    if not doses:
        raise InputError(f"{subject_in_box(live)}: this protocol has no dose that you can give")
    sizes = {
        output: amount_text(dose.amount or dose.on_us / SECOND, dose.unit or "s")
        for output, dose in doses.items()
    }
    listed = ", ".join(f"{output} ({size})" for output, size in sizes.items())
    output = yield from _one_of(doses, f"For {subject_in_box(live)}: {listed}.", "Output: ")
    return output, f"{sizes[output]} on {output}"


def free_dose(live: LiveSession) -> Dialogue[str]:
    _need_session(live)
    doses = LiveControls(live).free_doses()
    output, words = yield from _choose_dose(live, doses)
    if doses[output].role == "shock":
        yield from _confirm(f"Give {subject_in_box(live)} a SHOCK, {words}?", "shock")
    else:
        yield from _confirm(f"Give {subject_in_box(live)} {words}?", "give")
    LiveControls(live).pulse(output)
    return f"{subject_in_box(live)}: {words} sent"


def shape(live: LiveSession, arm: Callable[[str, Callable[[], None]], None]) -> Dialogue[str]:
    """Shape with trains; or with a dose, if the protocol has no trains."""
    _need_session(live)
    controls = LiveControls(live)
    words, give = "a train", partial(controls.send, "train")
    if not live.trains:
        rewards = {name: d for name, d in controls.free_doses().items() if d.role == "reward"}
        output, words = yield from _choose_dose(live, rewards)
        give = partial(controls.pulse, output)
    yield from _confirm(
        f"Shape {subject_in_box(live)}? The space bar will then give {words}.", "shape"
    )
    arm(words, give)
    return ""


def change_parameter(live: LiveSession) -> Dialogue[str]:
    _need_session(live)
    who = subject_in_box(live)
    if not (values := live.stats.plan_now.changeable):
        raise InputError(f"{who}: this protocol has no parameter that can change in a session")
    listed = ", ".join(f"{name} {value}" for name, value in values.items())
    name = yield from _one_of(values, f"{who} has {listed}.", "Parameter: ")

    def checked(text: str) -> str:
        LiveControls(live).check_change(name, text)
        return text

    question = Question(f"For {who}, {name} is {values[name]}.", "New value, with any unit: ")
    text = yield from _ask(question, checked)
    yield from _confirm(f"Change {name} from {values[name]} to {text} for {who}?", "change")
    LiveControls(live).change(name, text)
    return ""


def answer(live: LiveSession) -> Dialogue[str]:
    if not (prompts := live.prompts):
        raise InputError(f"{subject_in_box(live)} is not waiting for you")
    text, given = f"{subject_in_box(live)}: {prompt_text(prompts)}", ""
    if asks_for_injection(prompts):
        question = Question(text, "Drug and dose: ", live.drug)
        given = (yield from _ask(question, Injection.from_answer)).label
        text = f"Log {given} for {subject_in_box(live)}, as given now?"
    yield from _confirm(text, "done")
    LiveControls(live).answer(prompts, given)
    return f"{subject_in_box(live)}: answer sent"


def note(live: LiveSession) -> Dialogue[str]:
    _need_session(live)
    if text := (yield Question(f"A note for the log of {subject_in_box(live)}.", "Note: ")):
        LiveControls(live).note(text)
    return ""


def change_current(live: LiveSession) -> Dialogue[str]:
    _need_session(live)
    _need_trains(live)
    who, stimulus = subject_in_box(live), live.settings.stimulus
    now = stimulus.words(live.stats.strength)
    on_dial = live.settings.dial
    if on_dial and not live.dial_may_turn:
        raise InputError(f"{who}: pause first, because this rig's {stimulus.name} is set on a dial")
    most = f"max_{stimulus.name} is {stimulus.words(live.settings.max_strength)}"
    text = f"{who} is at {now}, and its {most}.{' Turn the dial.' * on_dial}"
    label = dial.READING if on_dial else f"New {stimulus.name}, with its unit: "
    question = Question(text, label, must_type=True)
    strength = float((yield from _ask(question, stimulus.dimension.parse)))
    try:
        if strength > live.settings.max_strength:
            raise InputError(f"{stimulus.words(strength)} is refused, since its {most}")
        yield from _confirm(f"Change {who} from {now} to {stimulus.words(strength)}?", "change")
        LiveControls(live).change_current(strength)
    except InputError as error:
        raise InputError(f"{who}: {error}{f' (turn the dial back to {now})' * on_dial}") from None
    return ""


def acknowledge_all(notices: Notices) -> Dialogue[str]:
    """Caps Lock turns `a` into this key. An alarm that comes after the question stays."""
    alarms = list(notices.unacknowledged)
    text = f"Acknowledge all {len(alarms)} alarms? For one, press a with Caps Lock off."
    yield from _confirm(text, "all")
    for alarm in alarms:
        del notices.unacknowledged[alarm]
    return ""


def quit_room(room: Room) -> Dialogue[str]:
    running = [subject_in_box(live) for live in room.started if live.state != "ended"]
    text = f"Stop every session ({len(running)}) and quit? {', '.join(running)}"
    yield from _confirm(text if running else "Quit? No session is running.", "quit")
    room.stop("operator")
    return "Stopping every box."


def _subject_path(request: SessionRequest) -> Path:
    assert request.inputs.subject_file.path
    return request.inputs.subject_file.path


def _choose(room: Room, box: str) -> Dialogue[tuple[SessionRequest, SessionRequest | None]]:
    """Ask for the next rat. Return its request, and the queued request that it replaces."""
    waiting = room.waiting[box]

    def subject_file(text: str) -> Path:
        if not (path := yaml_file(Path(text).expanduser())).is_file():
            raise InputError(f"there is no file {text}")
        return path

    text = f"The next rat in {box}."
    if waiting:
        text += f" Waiting: {', '.join(request.subject_id for request in waiting)}."
    first = str(_subject_path(waiting[0])) if waiting else ""
    path = yield from _ask(Question(text, "Subject file: ", first), subject_file)
    turn = next((b for b in waiting if _subject_path(b).resolve() == path.resolve()), None)
    planned = turn.inputs.study.name if turn else ""

    def request_for(protocol: str) -> SessionRequest:
        """A queued rat keeps its label and its weight, whatever it runs."""
        if not turn:
            return room.request_next(box, path, protocol)
        if re.sub(r"\.ya?ml$", "", protocol.casefold()) == planned.casefold():
            return room.read_again(turn)
        other = room.request_next(box, path, protocol)
        inputs = replace(other.inputs, drug=turn.inputs.drug)
        return replace(other, inputs=inputs, weight_g=turn.weight_g, note=turn.note)

    request = yield from _ask(
        Question(
            f"The protocol for {path.name} in {box}.", "Protocol, a name or a file: ", planned
        ),
        request_for,
    )
    return request, turn


def _settle(live: LiveSession, doubt: Doubt) -> Dialogue[None]:
    if not doubt.value:
        yield from _confirm(f"{doubt.text} Is that right?", "yes")
    elif not doubt.is_confirmed_by(
        (yield Question(doubt.text, "If right, type the new value: ", must_type=True))
    ):
        raise InputError(f"Nothing was done: that was not {doubt.value}.")
    live.settled.append(doubt)


def begin(room: Room, box: str) -> Dialogue[str]:
    if (last := room.sessions[box]).state != "ended":
        raise InputError(f"{box} is not free: {last.request.subject_id} is running")
    request, turn = yield from _choose(room, box)
    with ExitStack() as unless_started:
        live = room.admit(request)
        unless_started.callback(live.release)
        study = request.inputs.study
        origin = "" if live.header.origin == "real" else f" ({live.header.origin})"
        current = live.current_text and f" at {live.current_text}"
        drug = live.drug and f", with {live.drug}"
        changes = live.changes_text and f" It has {live.changes_text}."
        facts = (
            f"{subject_in_box(live)}{origin}{current}{drug}, on {study.name}: "
            f"{describe(study.course, live.header.parts[0].standing)}.{changes}"
        )
        for doubt in live.previous.doubts:
            yield from _settle(live, doubt)
        known = f"{number(request.weight_g)} g" if request.weight_g else ""
        skip = "" if live.header.uses_weight else " (Enter to skip)"
        yield from _ask(
            Question(facts, f"Weight, such as 412 g{skip}: ", known),
            lambda text: live.weigh(option(Weight, text, "weight") if text or not skip else None),
        )
        if odd := live.weight_doubt:
            yield from _settle(live, odd)
        text = yield Question(facts, "Note (Enter to skip): ", request.note or "")
        live.request = replace(live.request, note=text or None)
        if live.needs_dial:
            asked = dial.instruction(box, request.subject_id, live.settings)
            yield from _ask(
                Question(asked, dial.READING, must_type=True),
                lambda reading: dial.check_reading(reading, live.settings),
            )
            live.dial_confirmed = True
        yield from _confirm(f"Start {facts}", "start")
        room.start(live)
        unless_started.pop_all()
    if turn:
        room.waiting[box].remove(turn)
    return f"{subject_in_box(live)}: starting"

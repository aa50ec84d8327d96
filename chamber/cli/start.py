"""The questions before the boxes of `chamber run` start."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from chamber.cli.console import complain, say, show_with_remarks
from chamber.cli.dial import ATTEMPTS, confirm_dial
from chamber.config.fields import Weight, option
from chamber.errors import Fault, InputError
from chamber.record.archive import Archive
from chamber.room.interrupted import rest_of_day
from chamber.room.live_session import LiveSession
from chamber.room.requests import Queues
from chamber.room.room import Room
from chamber.study.previous import Doubt
from chamber.study.segments import describe
from chamber.units import WEIGHT, number

QUEUED = "queued rats start only from the live display"


class Answers(NamedTuple):
    """What the command line says of the questions."""

    asking: bool
    at_terminal: bool
    confirmed: Sequence[str] = ()
    """Each as ID=VALUE."""

    def confirm(self, subject: str, doubt: Doubt) -> bool:
        pairs = (text.partition("=") for text in self.confirmed)
        return any(
            name.strip().casefold() == subject.casefold() and doubt.is_confirmed_by(value)
            for name, _, value in pairs
        )


def _answer(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        raise Fault("\nNothing was started: the input ended.") from None


def _agrees(question: str) -> bool:
    """There is no default, as either answer could be the harmful one."""
    while (word := _answer(f"{question} [yes/no] ").lower()) not in ("y", "yes", "n", "no"):
        pass
    return word.startswith("y")


def offer_to_go_on(queues: Queues, archive: Archive, answers: Answers) -> Queues:
    asking = answers.asking
    if not (rest := rest_of_day(queues, archive, answers.at_terminal)):
        return queues
    say("This was interrupted earlier today. To run it all again instead, add --afresh.", "bold")
    for line in rest.lines:
        say(f"  {line}")
    if asking and not _agrees("Go on where each box stopped?"):
        return queues
    kept = []
    for queue in rest.queues:
        first = queue[0]
        in_box = first.so_far or not (first.turn and first.turn.number)
        if in_box or (asking and _agrees(f"Is {first.subject_id} in {first.box} now?")):
            kept.append(queue)
        else:
            say(
                f"{first.box}: {first.subject_id} was not started: nobody has said that it is there"
            )
    return kept


def _show_boxes(room: Room, problems: dict[str, str]) -> None:
    drugs = any(live.drug for live in room.sessions.values())
    rows = (
        (
            box,
            "NOT FOUND" if box in problems else live.header.origin.upper().replace("REAL", "ready"),
            live.request.subject_id,
            *[live.drug] * drugs,
            live.current_text,
            live.request.inputs.study.name,
            ", ".join(request.subject_id for request in room.waiting[box]),
            describe(live.request.inputs.study.course, live.header.parts[0].standing),
        )
        for box, live in room.sessions.items()
    )
    names = {live.settings.stimulus.name for live in room.sessions.values() if live.current_text}
    strength = " or ".join(sorted(names)) or "current"
    headings = "box", "board", "subject", *["drug"] * drugs, strength, "protocol", "then"
    show_with_remarks((*headings, "progress"), rows)
    for live in room.sessions.values():
        if live.changes_text:
            say(f"{live.request.subject_id}: {live.changes_text}", "yellow")


def _type_again(live: LiveSession, doubt: Doubt, answers: Answers) -> None:
    subject = live.request.subject_id
    if answers.confirm(subject, doubt):
        return
    if answers.at_terminal:
        say(doubt.text, "bold yellow")
        for _ in range(ATTEMPTS):
            if not (typed := _answer("If that is right, type the new value, with its unit: ")):
                break
            if doubt.is_confirmed_by(typed):
                return
            say(f"That is not {doubt.value}.")
    files = f"{live.request.inputs.subject_file.path} and the protocol"
    raise InputError(
        f"{doubt.text} Nothing was started. Check "
        f"{'the weight' if doubt.dimension is WEIGHT else files}. If it is right, add "
        f'--confirm "{subject}={doubt.value}" (--yes does not skip this)'
    )


def _settle(live: LiveSession, doubt: Doubt, answers: Answers) -> bool:
    """Return False if the operator says that it is a mistake."""
    if doubt.value:
        _type_again(live, doubt, answers)
    elif not answers.asking:
        complain(doubt.text)
    elif not _agrees(f"{doubt.text} Is that right?"):
        return False
    live.settled.append(doubt)
    return True


def _ask_weight(live: LiveSession) -> None:
    skip = "" if live.header.uses_weight else " (Enter to skip)"
    while True:
        text = _answer(f"Weight of {live.request.subject_id}, such as 412 g{skip}: ")
        try:
            return live.weigh(option(Weight, text, "weight") if text or not skip else None)
        except InputError as error:
            say(str(error))


def _question(live: LiveSession, answers: Answers) -> None:
    for doubt in live.previous.doubts:
        if not _settle(live, doubt, answers):
            raise Fault("Nothing was started.")
    wanted = live.header.uses_weight or live.header.origin != "simulated"
    if answers.asking and wanted and not live.request.weight_g:
        _ask_weight(live)
    while odd := live.weight_doubt:
        if not (answers.asking or odd.value):  # --yes was given before anyone saw the doubt
            weight = f"{number(live.request.weight_g or 0)} g"
            _type_again(live, Doubt(odd.text, weight, WEIGHT), answers)
        if _settle(live, odd, answers):
            break
        _ask_weight(live)
    live.weigh(live.request.weight_g)
    if live.needs_dial:
        confirm_dial(live.request.box, live.request.subject_id, live.settings)
        live.dial_confirmed = True


def get_ready(room: Room, check_first: bool, answers: Answers) -> list[LiveSession]:
    """Check the boxes and ask the operator. Return the sessions to start."""
    problems = asyncio.run(room.check()) if check_first else {}
    _show_boxes(room, problems)
    for problem in problems.values():
        complain(problem)
    ready = [live for box, live in room.sessions.items() if box not in problems]
    if problems and not (answers.asking and ready):
        raise Fault("Nothing was started.")
    for live in ready:
        _question(live, answers)
    names = f"only {', '.join(s.request.box for s in ready)}" if problems else "now"
    if answers.asking and _answer(f"Start {names}? [yes/no] ").lower() not in ("y", "yes"):
        raise Fault("Nothing was started.")
    for box, problem in problems.items():
        room.sessions[box].fail(problem)
    return ready

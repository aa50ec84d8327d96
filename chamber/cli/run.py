"""`chamber run`: one box, or all the boxes of a day file."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from chamber.cli.console import (
    complain,
    ignore_closed_output,
    is_terminal,
    say,
    stop_signals,
)
from chamber.cli.lines import print_notifications, print_one
from chamber.cli.start import QUEUED, Answers, get_ready, offer_to_go_on
from chamber.errors import InputError
from chamber.progress import shown_on
from chamber.record.archive import Archive
from chamber.room.hooks import Hooks
from chamber.room.requests import SessionRequest, in_turns
from chamber.room.room import Room, keep_awake
from chamber.study.data_folder import note_use


def _leave_unattended(room: Room) -> None:
    for live in room.sessions.values():
        if live.header.asks_operator and live.header.origin == "real":
            raise InputError(
                f"{live.request.box}: {live.header.protocol_name} waits for the operator's answer, "
                "so it must be run at a terminal"
            )
        live.attended = False


def _show_until_done(room: Room, display: bool, stay_open: bool) -> None:
    if not display:
        print_notifications(room)
        room.close()
        print_notifications(room)  # from the last hooks
        for box, queue in room.waiting.items():
            for request in queue:
                say(f"{box}: {request.subject_id} was not started: {QUEUED}")
        return
    from chamber.cli.display import watch

    watch(room, stay_open)
    room.close()
    for notification in room.notifications:
        if notification.kind in ("message", "alarm"):  # these came after the display had closed
            print_one(notification, brief=True)
    for live in room.started:
        if live.problem:
            complain(live.problem)
        else:
            print_one(live.ending, brief=len(room.started) > 1)


def run_room(
    queues: Sequence[Sequence[SessionRequest]],
    data: Path,
    seed: int | None,
    hooks: Hooks,
    *,
    day: bool,
    yes: bool,
    plain: bool,
    confirmed: Sequence[str] = (),
    afresh: bool = False,
) -> int:
    at_terminal = is_terminal(sys.stdin) and is_terminal(sys.stdout)
    asking = at_terminal and not yes
    answers = Answers(asking, is_terminal(sys.stdin), confirmed)
    queues, archive = in_turns(queues), Archive(data)
    if (day or asking) and not afresh and not (queues := offer_to_go_on(queues, archive, answers)):
        return 0
    with closing(Room(queues, archive, seed, hooks)) as room:
        if not is_terminal(sys.stdin):
            _leave_unattended(room)
        ready = get_ready(room, day, answers)
        for request in (request for queue in queues for request in queue):
            if request.rig_file.rig.origin != "simulated":
                note_use(data, request.inputs)
        with (
            keep_awake(room, complain),
            stop_signals(room.stop),
            ignore_closed_output(),
            shown_on(None),
            closing(room),
        ):
            for live in ready:
                room.start(live)
            _show_until_done(
                room, at_terminal and not plain, (day and asking) or any(room.waiting.values())
            )
    return int(any(live.failed for live in (*room.sessions.values(), *room.started)))

"""A room's notifications as plain lines, for when there is no live display."""

import time

from chamber.cli.answers import TypedAnswers
from chamber.cli.console import complain, say
from chamber.cli.summary import summarise
from chamber.room.live_session import Notification, reason
from chamber.room.room import Room
from chamber.units import clock

_SHOWN = {
    *("session_start", "trial_start", "trial_end", "reward", "recovered", "late", "alarm_over"),
    *("pause", "resume", "refused", "current", "power", "note"),
    *("state", "outcome", "shock", "parameter", "prompt", "injection"),
}


def _line(notification: Notification) -> str | None:
    """Return the line to print, or None if this notification is not shown."""
    live, row = notification.live, notification.row
    text = f"ALARM: {notification.text}" if notification.kind == "alarm" else notification.text
    if row and (text or row.event in _SHOWN):
        words = " ".join(filter(None, row[1:]))
        text = f"{clock(row.time_us)} {f'{text} ({words})' if text and words else text or words}"
    origin = "" if live.header.origin == "real" else f" ({live.header.origin})"
    return f"{live.request.box} {live.request.subject_id}{origin}: {text}" if text else None


def print_one(notification: Notification, brief: bool) -> None:
    """Print a notification. Never raise, because that would stop every box."""
    try:
        if notification.kind == "end" and notification.live.result:
            summarise(notification.live.result, brief)
        elif text := _line(notification):
            say(text, "bold red" if notification.kind == "alarm" else None)
    except Exception as error:
        complain(f"{notification.live.request.box}: a line could not be shown: {reason(error)}")


def print_notifications(room: Room) -> None:
    """Print until every session has ended. A blocked terminal delays only this thread."""
    asks = room.busy and any(live.attended and live.header.asks_operator for live in room.started)
    answers = TypedAnswers(room) if asks else None
    while room.busy or room.notifications:
        if room.notifications:
            print_one(room.notifications.popleft(), brief=len(room.sessions) > 1)
            continue
        if answers:
            answers.tend()
        time.sleep(0.05)

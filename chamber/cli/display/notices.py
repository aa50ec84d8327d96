"""The messages on the display: alarms until they are acknowledged, and the latest notice."""

from collections import defaultdict, deque
from datetime import datetime
from typing import NamedTuple

from chamber.events import Row
from chamber.room.live_session import LiveSession, Notification
from chamber.stimulation import STIMULI

_REFUSALS = {
    "no_trains": "this protocol gives no trains",
    "no_stimulation": "this session can give no stimulation",
    "paused": "the session is paused or ending",
    "train_under_way": "a train is under way",
    "under_way": "a pulse, or your last control, is still under way",
    "no_such_pulse": "this protocol gives no pulse on that output",
    "bad_parameter": "the task cannot run with that value",
    "near_cap": "with what is already planned, it would reach a cap",
    "limit": "it is outside the subject's limits",
    "dial_needs_pause": "pause before turning the dial",
}
_ACTIONS = {
    "train": "manual train",
    "current": "change of current",
    "power": "change of power",
    "pulse": "free dose",
    "set": "change of parameter",
}


def subject_in_box(live: LiveSession) -> str:
    return f"{live.request.subject_id} in {live.request.box}"


def _strength(row: Row) -> str:
    values = row.values
    return "".join(f"{values[s.key]} {s.unit}" for s in STIMULI.values() if s.key in values)


def _row_text(row: Row) -> str:
    match row.event:
        case "refused":
            action, cause = row.values.get("action", ""), row.values.get("cause", "")
            return f"{_ACTIONS.get(action, action)} refused: {_REFUSALS.get(cause, cause)}"
        case "train" if "role=manual" in row.detail:
            return f"manual train, {row.values['frequency_hz']} Hz at {_strength(row)}"
        case "train_refused" if "role=manual" in row.detail:
            return "manual train refused: it would have overlapped another"
        case "reward" | "shock" if "by=operator" in row.detail:
            return f"free {row.event} given on {row.channel}"
        case "parameter":
            return f"{row.values.get('name')} is now {row.values.get('value')}"
        case "current" | "power" if _strength(row):
            return f"the {row.event} is now {_strength(row)}"
        case "pause" if row.values.get("cause") == "operator":
            return "paused"
        case "operator" if row.values.get("action") == "finish":
            return "will end at the next break"
        case "note":
            return "note logged" if "text" in row.values else "weight logged"
        case "recovered":
            return "the board is back"
    return ""


class Notice(NamedTuple):
    at: str
    text: str
    warning: bool = False


class Notices:
    def __init__(self) -> None:
        self.unacknowledged: dict[tuple[LiveSession, str], str] = {}
        """The time of day of each alarm not yet acknowledged, oldest first."""
        self.latest: Notice | None = None
        self.past: defaultdict[str, deque[Notice]] = defaultdict(lambda: deque(maxlen=50))
        """Alarms and warnings, by box."""

    def say(self, text: str, warning: bool = False) -> None:
        self.latest = Notice(f"{datetime.now():%H:%M:%S}", text, warning)

    def handle(self, notification: Notification) -> None:
        live, row = notification.live, notification.row
        if notification.kind == "alarm":
            self._alarm(live, notification.text)
        elif notification.kind == "end" and live.result:
            if live.result.failed:
                unsafe = "" if live.result.safe else "; the board did not confirm the safe state"
                self._alarm(live, f"the session ended with a fault{unsafe}")
        elif notification.kind == "figures":
            return
        elif text := notification.text or (_row_text(row) if row else ""):
            warning = not row or notification.kind == "message" or row.event.endswith("refused")
            self.say(f"{subject_in_box(live)}: {text}", warning)
            if warning:
                self._keep(live, text)

    def _keep(self, live: LiveSession, text: str) -> Notice:
        notice = Notice(f"{datetime.now():%H:%M}", f"{live.request.subject_id}: {text}")
        self.past[live.request.box].append(notice)
        return notice

    def _alarm(self, live: LiveSession, text: str) -> None:
        if text.startswith("Traceback"):
            text = text.strip().splitlines()[-1]
        self.unacknowledged.setdefault((live, text), self._keep(live, f"ALARM {text}").at)

    def acknowledge(self) -> None:
        """Acknowledge the oldest alarm, which is the one on the banner."""
        if self.unacknowledged:
            del self.unacknowledged[next(iter(self.unacknowledged))]

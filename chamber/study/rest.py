"""When a subject's last train is a minute old. The caps on a minute count one session's trains."""

from datetime import datetime, timedelta

from chamber.record.archive import StoredSession, moment
from chamber.record.log import WALL_TIME_EVERY_S
from chamber.study.contribution import outcome_of
from chamber.study.unlogged import BOARD_ALONE_S, UNLOGGED_US
from chamber.units import MINUTE

_REST = timedelta(microseconds=MINUTE)
_CRASHED_WITHIN = timedelta(seconds=WALL_TIME_EVERY_S, microseconds=UNLOGGED_US)
"""After the last row. A rat that rests leaves no rows, and may then begin again unlogged."""
_LONG_AGO = timedelta(hours=2)
"""More than the board's clock and the computer's can part in a session."""


def rest_left_s(session: StoredSession, now: datetime) -> float:
    """The session's process must be gone by `now`. Raise InputError if it is damaged."""
    outcome, zero = outcome_of(session), moment(session.facts.started)
    if now - zero > timedelta(microseconds=outcome.lasted_us) + _LONG_AGO:
        return 0
    train_us = None
    for row in session.recording().rows():
        if row.event == "clock":
            zero = moment(row.values["utc"]) - timedelta(microseconds=row.time_us)
        elif row.event == "train":
            train_us = row.time_us
    if outcome.ending == "unfinished":
        last = zero + timedelta(microseconds=outcome.lasted_us) + _CRASHED_WITHIN
    elif train_us is not None:
        last = zero + timedelta(microseconds=train_us)
    else:
        return 0
    ago = max(now - last, -timedelta(seconds=BOARD_ALONE_S))
    return max(0, (_REST - ago).total_seconds())

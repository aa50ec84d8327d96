"""A scripted paw, which plays recorded presses exactly, whatever the box does."""

import re
from collections.abc import Iterable
from pathlib import Path

from chamber.errors import InputError, closest, suggest
from chamber.events import LEVERS
from chamber.record.delimited import read_table
from chamber.sim.rat import Rat
from chamber.units import MS, NEVER

Move = tuple[int, int, bool]
"""The time, the lever, and whether it goes down."""

_EDGES = ("lever_down", "lever_up")
_NOT_EDGES = ("lever_out", "lever_in")
BEFORE_THE_START_US = -20 * MS


class Paw(Rat):
    def __init__(self, moves: Iterable[Move]) -> None:
        super().__init__()
        self._moves = [*moves, (NEVER, 0, False)]
        self._next = 0

    def enter(self, seed: int) -> None:
        self._next = 0
        self.due_us = self._moves[0][0]

    def move(self) -> tuple[int, bool]:
        _, lever, down = self._moves[self._next]
        self._next += 1
        self.due_us = self._moves[self._next][0]
        return lever, down


def read_paw(path: Path) -> Paw:
    moves: list[Move] = []
    latest_us = 0
    for record in read_table(path, ("time_ms", "event", "channel")):
        event, channel = (record.cells[column].lower() for column in ("event", "channel"))
        if event not in _EDGES:
            if event not in _NOT_EDGES and (
                "lever" in event or not re.fullmatch(r"[a-z][\w.-]*", event)
            ):
                hint = closest(event, _EDGES) or "lever_down or lever_up"
                raise InputError(
                    f"{record.where}: event: '{event}' is not known: did you mean {hint}?"
                )
            continue
        if channel not in LEVERS:
            raise InputError(f"{record.where}: channel: '{channel}': {suggest(channel, LEVERS)}")
        time_us = round(min(record.number("time_ms") * MS, NEVER - 1))
        if time_us < latest_us:
            cause = "negative" if time_us < 0 else "before the row above"
            raise InputError(f"{record.where}: time_ms: {record.cells['time_ms']} is {cause}")
        latest_us = time_us
        already = not time_us and event == "lever_down" and all(move[0] < 0 for move in moves)
        lever = LEVERS.index(channel)
        moves.append((BEFORE_THE_START_US if already else time_us, lever, event == "lever_down"))
    return Paw(moves)

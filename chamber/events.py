"""The vocabulary of the event log."""

import re
from collections.abc import Callable
from math import nan
from typing import Literal, NamedTuple, get_args
from urllib.parse import quote, unquote

from chamber.units import number

Lever = Literal["left", "right"]
LEVERS: tuple[Lever, ...] = get_args(Lever)
LEVER_INPUTS = ("lever_left", "lever_right")
EDGES = {"lever_down": True, "lever_up": False, "input_on": True, "input_off": False}
"""The rows of an input's edges, and whether the input is then on."""

Output = Literal[
    "extend_left", "extend_right", "house", "cue_left", "cue_right", "feeder", "sync", "ttl"
]
OUTPUTS: tuple[Output, ...] = get_args(Output)
"""In the order of their bits on the board."""

Light = Literal["on", "off", "flash"]
Reason = Literal["complete", "time_limit", "stopped", "fault"]
Origin = Literal["real", "emulated", "simulated"]

EVENTS = "events.tsv"
LARGEST = 1e9
COLUMNS = ("time_ms", "event", "channel", "detail")

HOST_INPUTS = frozenset(
    {"operator", "note", "fault", "recovered", "readback", "link", "clock", "dial", "log_restored"}
)
"""With the lever edges, `late` and `missed`, these are the rows that a replay feeds back."""

# Whatever would split a field, or upset pandas or R, is percent-encoded.
_UNSAFE = re.compile(r"""[\s"'#%=\\\x00-\x1f\x7f\ud800-\udfff]""")


class Row(NamedTuple):
    time_us: int
    event: str
    channel: str = ""
    detail: str = ""

    @property
    def values(self) -> dict[str, str]:
        values = {}
        for pair in self.detail.split():
            key, _, value = pair.partition("=")
            values[key] = unquote(value) if "%" in value else value
        return values


def quantity(text: str) -> float:
    """Return the number in `text`, or NaN if it is not a number from 0 to `LARGEST`."""
    try:
        value = float(text)
    except ValueError:
        return nan
    return value if 0 <= value <= LARGEST and "_" not in text else nan


def edge_input(row: Row) -> str:
    """Return the name that the rig gives to the input of an edge's row."""
    return f"lever_{row.channel}" if row.event.startswith("lever_") else row.channel


FaultCause = Literal[
    "silent", "unplugged", "reset", "host_silent", "overflow", "rejected", "gave_up"
]
HALTING_FAULTS = get_args(FaultCause)
"""The faults that halt the board. The host's, such as a full disk, are logged like any other
row."""


def has_halted(row: tuple[int, str, str, str]) -> bool:
    return row[1] == "fault" and Row(*row).values.get("cause") in HALTING_FAULTS


def note_halt(halts: set[str], row: Row) -> None:
    """Keep in `halts` the pause and the fault that stop the task, if there are any."""
    if row.event == "pause" or has_halted(row):
        halts.add(row.event)
    elif row.event in ("resume", "recovered"):
        halts.discard("pause" if row.event == "resume" else "fault")


Sink = Callable[[int, str, str, str], None]
"""Takes the fields of each Row as it happens."""


def tee(first: Sink, second: Sink | None) -> Sink:
    if not second:
        return first

    def both(time_us: int, event: str, channel: str, detail: str) -> None:
        first(time_us, event, channel, detail)
        second(time_us, event, channel, detail)

    return both


def time_text(time_us: int) -> str:
    """Return the `time_ms` field."""
    if time_us < 1000 or type(time_us) is not int:
        return f"{time_us / 1000:.3f}"
    digits = f"{time_us}"  # This is twice as quick as formatting a float.
    return f"{digits[:-3]}.{digits[-3:]}"


def line(time_us: int, event: str, channel: str, detail: str) -> str:
    return f"{time_text(time_us)}\t{event}\t{channel}\t{detail}\n"


def _quoted(match: re.Match[str]) -> str:
    return quote(match[0], errors="replace")


def _text(value: object) -> str:
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return number(value)
    return _UNSAFE.sub(_quoted, str(value))


def details(**values: object) -> str:
    """Return the `detail` field. Values of None are left out."""
    pairs = []
    for key, value in values.items():
        if value is not None:
            pairs.append(f"{key}={value if type(value) is int else _text(value)}")
    return " ".join(pairs)

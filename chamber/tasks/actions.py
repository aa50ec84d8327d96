"""What a task can have the board do, and wait for."""

import re
from functools import lru_cache
from operator import index
from typing import NamedTuple, TypeAlias

from chamber.errors import suggest
from chamber.events import HOST_INPUTS, LEVERS, Lever, Light, details
from chamber.hardware.board import ANSWER, CANCEL, ELAPSED, HOLD, PRESSES, RELEASES
from chamber.stimulation import MAX_HOLD_US, Train
from chamber.tuples import make
from chamber.units import HOUR, MS, SECOND

MIN_OUTPUT_PULSE_US = 100
_WORD = re.compile(r"[A-Za-z][\w.-]*")
RESERVED = HOST_INPUTS | {
    *("lever_down", "lever_up", "lever_out", "lever_in", "light", "train", "train_refused"),
    *("train_cut", "feeder_cut", "feeder_refused"),
    *("input_on", "input_off", "output", "output_cut", "output_refused"),
    *("late", "missed", "pause", "resume", "session_start", "session_end"),
    *("alarm", "alarm_over", "current", "refused"),
}


class Mark(NamedTuple):
    event: str
    channel: str
    detail: str


class Switch(NamedTuple):
    output: str
    state: Light


class Pulse(NamedTuple):
    output: str
    on_us: int
    role: str = ""
    """`reward`, `shock` or nothing."""
    repeats: int = 1
    gap_us: int = 0
    waits: bool = False
    """Its rule counts no response while the output has a pulse under way, or rests after one."""
    note: Mark | None = None
    """A row that is logged only if it is given."""


class Stimulate(NamedTuple):
    train: Train
    role: str
    own_current: bool = False
    """It keeps its current, or its power, when the operator raises the session's."""
    note: Mark | None = None


class SessionStrength(float):
    """The strength of the train that a script is given, as against one that the script sets."""


class Flags(NamedTuple):
    flags: int


Action: TypeAlias = Mark | Switch | Pulse | Stimulate | Flags
Actions: TypeAlias = tuple[Action, ...]


class Rule(NamedTuple):
    """One way in which a watch can end."""

    kind: int
    inputs: tuple[str, ...]
    wait_us: int
    amount: int
    actions: Actions = ()

    def then(self, *actions: Action) -> "Rule":
        """What the board does, by itself, at the instant when this rule is met."""
        return make(Rule, (*self[:-1], actions))

    def after_running(self, ran_us: int, owed: int) -> "Rule":
        """Return what is left of it after a pause."""
        return self._replace(wait_us=max(0, self.wait_us - ran_us), amount=owed)


def input_name(name: str) -> str:
    """`left` and `right` are short for `lever_left` and `lever_right`."""
    return f"lever_{name}" if name in LEVERS else name


def _one_of(word: str, choices: tuple[str, ...]) -> int:
    if word not in choices:
        raise ValueError(f"{word!r} is not known: {suggest(str(word), choices)}")
    return choices.index(word)


def _within(value: int, least: int, most: int, what: str) -> int:
    if not least <= index(value) <= most:
        raise ValueError(f"{what} must be from {least} to {most}, not {value}")
    return value


@lru_cache(maxsize=256)
def _are_words(*names: str) -> bool:
    return all(map(_WORD.fullmatch, names))


def mark(event: str, channel: str = "", **values: object) -> Mark:
    """A row for the log, with the time at which the board did the rest."""
    reserved = event in RESERVED or (event == "power" and "power_mw" in values)
    if reserved or not _are_words(event, channel or event, *values):
        raise ValueError(f"a task cannot log {event!r} {channel!r}: use plain words of your own")
    return Mark(event, channel, details(**values))


@lru_cache
def lever_out(lever: Lever) -> Switch:
    _one_of(lever, LEVERS)
    return Switch(f"extend_{lever}", "on")


def lever_in(lever: Lever) -> Switch:
    return lever_out(lever)._replace(state="off")


def light(name: str, state: Light) -> Switch:
    """Switch a light, a tone or any other output. A flash is 300 ms on, 300 ms off."""
    _one_of(state, ("on", "off", "flash"))
    return Switch(name, state)


def pulse(name: str, duration_us: int, role: str = "") -> Pulse:
    """Turn an output on for this long. With the role `reward`, it counts towards `stop`."""
    _one_of(role, ("", "reward", "shock"))
    return Pulse(
        name, _within(duration_us, MIN_OUTPUT_PULSE_US, MAX_HOLD_US, "a pulse in us"), role
    )


def feed(duration_us: int) -> Pulse:
    """A pulse on the feeder output, to the millisecond."""
    whole_ms = _within(duration_us, MS, 60 * SECOND, "a feeder's pulse in us") // MS
    return Pulse("feeder", whole_ms * MS, "reward")


def stimulate(train: Train, role: str = "reward") -> Stimulate:
    return Stimulate(train, role, not isinstance(train.strength, SessionStrength))


def cancel() -> Flags:
    """Ends the watch that is running, and the one queued behind it."""
    return Flags(CANCEL)


def _rule(kind: int, name: str | None, wait_us: int, amount: int) -> Rule:
    inputs = () if name is None else (input_name(name),)
    return make(Rule, (kind, inputs, _within(wait_us, 0, 73 * HOUR, "a wait in us"), amount, ()))


def held(lever: str, total_us: int, wait_us: int = 0) -> Rule:
    """Held for this long in all, across releases. Nothing counts until `wait_us` has passed."""
    return _rule(HOLD, lever, wait_us, _within(total_us, 0, MAX_HOLD_US, "a hold"))


def down(lever: str, wait_us: int = 0) -> Rule:
    """Down at any moment from `wait_us` on, whether newly pressed or not."""
    return held(lever, 0, wait_us)


def pressed(lever: str, times: int = 1, wait_us: int = 0) -> Rule:
    """Pressed this many times after `wait_us` has passed."""
    return _rule(PRESSES, lever, wait_us, _within(times, 1, 10**9, "a count"))


def released(lever: str, times: int = 1, wait_us: int = 0) -> Rule:
    """Released this many times after `wait_us` has passed."""
    return _rule(RELEASES, lever, wait_us, _within(times, 1, 10**9, "a count"))


def answered() -> Rule:
    """The operator has answered a prompt."""
    return _rule(ANSWER, None, 0, 0)


def prompt(lane: str, text: str, injection: bool) -> Mark:
    """The row that asks. With `injection`, the answer is to name a drug and a dose."""
    return Mark("prompt", lane, details(text=text, asks="injection" if injection else None))


def after(wait_us: int) -> Rule:
    """This much time has passed."""
    return _rule(ELAPSED, None, wait_us, 0)

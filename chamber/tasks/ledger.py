"""Turns actions into effects for the board, and what the board did into rows of the log."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from chamber.events import LEVERS, OUTPUTS, Light, Output, Sink, details
from chamber.hardware.board import Effect
from chamber.stimulation import Train
from chamber.tasks.actions import Action, Actions, Flags, Mark, Pulse, Stimulate, Switch


class Deed(NamedTuple):
    effect: Effect
    rows: tuple[tuple[Mark, Switch | None], ...]


def _switched(output: Output, state: Light) -> Mark:
    if output.startswith("extend_"):
        return Mark("lever_in" if state == "off" else "lever_out", output[len("extend_") :], "")
    return Mark("light", output, f"state={state}")


def _described(train: Train, role: str) -> str:
    return details(
        role=role,
        frequency_hz=train.frequency_hz,
        current_ua=train.current_ua,
        pulse_us=train.pulse_us,
        pulses=train.pulses,
        duration_ms=train.occupies_us / 1000,
    )


class Ledger:
    def __init__(
        self, sink: Sink, vet: Callable[[Train], Train], channels: set[str], ttl: tuple[str, ...]
    ) -> None:
        self.sink = sink
        self.on: dict[Output, Light] = {}
        """The outputs that are not off."""
        self.down = [False, False]
        self.trials = 0
        self.trial_lever: str | None = None
        """While a trial is under way."""
        self.earned = 0
        self.paused = False
        """From a `pause` row to its `resume`."""
        self.train_end_us = 0
        self.on_train: Callable[[int, Train], None] = lambda time_us, train: None
        self.deed = lru_cache(maxsize=256)(self._deed)
        self._vet, self._channels, self._ttl = vet, channels, ttl

    def _deed(self, actions: Actions) -> Deed:
        masks = dict.fromkeys(("on", "off", "flash", "pulse", "flags", "pulse_ms"), 0)
        train: Train | None = None
        rows: list[tuple[Mark, Switch | None]] = []
        outputs = [action.output for action in actions if isinstance(action, Switch | Pulse)]
        if len(set(outputs)) < len(outputs) or sum(isinstance(a, Stimulate) for a in actions) > 1:
            raise ValueError("one instant can hold only one train, and one action on each output")
        for action in actions:
            self._check_channel(action)
            match action:
                case Mark():
                    rows.append((action, None))
                case Switch(output, state):
                    masks[state] |= 1 << OUTPUTS.index(output)
                    rows.append((_switched(output, state), action))
                case Pulse(output, duration_ms):
                    masks["pulse"] |= 1 << OUTPUTS.index(output)
                    masks["pulse_ms"] = duration_ms
                    rows.append((Mark(output, "", f"duration_ms={duration_ms}"), None))
                case Stimulate(wanted, role):
                    train = self._vet(wanted)
                    rows.append((Mark("train", "", _described(train, role)), None))
                case Flags(flags):
                    masks["flags"] |= flags
                case _:
                    raise TypeError(f"{action!r} is not an action")
        copied = any(row.event in self._ttl for row, _ in rows)
        return Deed(Effect(**masks, blip=copied << OUTPUTS.index("ttl"), train=train), tuple(rows))

    def _check_channel(self, action: Action) -> None:
        """The rig was checked for these channels alone."""
        match action:
            case Switch(output, "on" | "flash") | Pulse(output) if output not in self._channels:
                raise ValueError(f"{output} is not among the protocol's channels")
            case Stimulate() if "pulse" not in self._channels:
                raise ValueError("the protocol has no `train`, so its task cannot stimulate")

    def write(self, time_us: int, row: Mark) -> None:
        event = row.event
        if event == "trial_start":
            self.trials += 1
            self.trial_lever = row.channel
        elif event == "trial_end":
            self.trial_lever = None
        elif event == "reward" or event == "omission":
            self.earned += 1
        elif event == "pause" or event == "resume":
            self.paused = event == "pause"
        self.sink(time_us, *row)

    def record(self, time_us: int, deed: Deed, refused: bool) -> None:
        on = self.on
        for row, switch in deed.rows:
            if switch:
                output, state = switch
                if on.get(output, "off") == state:
                    continue
                if state == "off":
                    del on[output]
                else:
                    on[output] = state
                self.sink(time_us, *row)
            elif refused and row.event == "train":
                self.sink(time_us, "train_refused", "", row.detail)
            else:
                self.write(time_us, row)
        if (train := deed.effect.train) and not refused:
            self.train_end_us = time_us + train.occupies_us
            self.on_train(time_us, train)

    def all_off(self, time_us: int) -> Actions:
        """Logs a halt. Returns the actions that would undo it."""
        undo = tuple(Switch(output, state) for output, state in self.on.items())
        self.record(time_us, self.deed(tuple(Switch(output, "off") for output in self.on)), False)
        return undo

    def begin(self) -> None:
        self.sink(0, "session_start", "", "")
        for lever, is_down in zip(LEVERS, self.down, strict=True):
            if is_down:
                self.sink(0, "lever_down", lever, "already=1")

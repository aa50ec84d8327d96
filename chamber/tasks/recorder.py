"""Turns what the board did into rows of the log."""

from functools import lru_cache, partial
from typing import NamedTuple

from chamber.config.channels import Channels
from chamber.events import LEVERS, OUTPUTS, Sink, details
from chamber.hardware.board import NO_EFFECT
from chamber.hardware.changes import changes
from chamber.hardware.outputs import Outputs
from chamber.stimulation import Train
from chamber.tasks.actions import Actions, Mark, Pulse, Stimulate, Switch
from chamber.tasks.compiler import LOGGED_AS_PULSES, CompiledActions, switch_row
from chamber.tuples import make
from chamber.units import MS, NEVER

REREAD_US = 100
"""The board reads an input again within this time of the end of its lock-out."""
_SYNC = OUTPUTS.index("sync")
_Switches = tuple[tuple[int, ...], tuple[tuple[str, str, str], ...]]


def _switches(names: tuple[str, ...], shown: tuple[int, ...], *masks: int) -> _Switches:
    """Return the outputs that are then not off, in the order of coming on, and a row for each
    change: first of those that were on, then of the others."""
    states, rows = dict(changes(*masks)), []
    order = dict.fromkeys((*shown, *states))
    for output in order:
        if output in states and names[output] not in LOGGED_AS_PULSES:
            event, channel, detail = switch_row(names[output], states[output])
            rows.append((event, channel, detail))
    return tuple(output for output in order if states.get(output) != "off"), tuple(rows)


class Delivery(NamedTuple):
    """A train or a reward that has begun."""

    time_us: int
    train: Train | None
    is_reward: bool


class EventRecorder:
    def __init__(self, sink: Sink, channels: Channels, debounce_us: int | None) -> None:
        self.sink = sink
        self.outputs = Outputs()
        self.inputs_on = [False] * len(channels.inputs)
        self.edge_us = [-NEVER] * len(channels.inputs)
        """When each input last moved."""
        self.trials = 0
        self.open_trials: dict[str, None] = {}
        """The channel of each trial that is under way."""
        self.earned = 0
        self.train_end_us = -NEVER
        self.deliveries: list[Delivery] = []
        """The session takes these after each report, and counts them against its caps."""
        self._names = channels.outputs
        self._edge_rows = [(("lever_up", "lever_down"), lever) for lever in LEVERS] + [
            (("input_off", "input_on"), name) for name in channels.more_inputs
        ]
        self._brief_us = -1 if debounce_us is None else debounce_us + REREAD_US
        self._shown: tuple[int, ...] = ()
        """The outputs that are not off, as far as the log has got, in the order of coming on."""
        self._shown_on = self._shown_flash = 0
        """The same, as masks."""
        self._switches = lru_cache(maxsize=1024)(partial(_switches, channels.outputs))
        self._pulse_starts_us: dict[int, int] = {}

    @property
    def pulses_end_us(self) -> int:
        """When the last dose, or other pulse of the task, will be over."""
        ends_us = self.outputs.pulse_ends_us
        return max((ends_us[output] for output in ends_us if output != _SYNC), default=-NEVER)

    def edge(self, time_us: int, input: int, on: bool) -> None:
        """A level that did not outlast its lock-out may have been an electrical spike."""
        brief = time_us - self.edge_us[input] <= self._brief_us
        self.inputs_on[input], self.edge_us[input] = on, time_us
        if time_us >= 0:
            events, channel = self._edge_rows[input]
            self.sink(time_us, events[on], channel, "brief=1" if brief else "")

    def write(self, time_us: int, row: Mark) -> None:
        event, channel, detail = row
        if event == "trial_start":
            self.trials += 1
            self.open_trials[channel] = None
        elif event == "trial_end":
            if self.open_trials.pop(channel, True):  # a script may leave the channel out
                self.open_trials.clear()
        elif event == "reward" or event == "omission":
            self.earned += 1
        self.sink(time_us, event, channel, detail)

    def show_outputs(self, time_us: int, only: int | None = None) -> None:
        """Log each output that has changed, or only that one."""
        was_on, was_flash = self._shown_on, self._shown_flash
        on, flash = self.outputs.on, self.outputs.flash
        if only is not None:
            bit = 1 << only
            on, flash = was_on & ~bit | on & bit, was_flash & ~bit | flash & bit
        if on != was_on or flash != was_flash:
            self._shown_on, self._shown_flash = on, flash
            self._shown, rows = self._switches(self._shown, was_on, was_flash, on, flash)
            for event, channel, detail in rows:
                self.sink(time_us, event, channel, detail)

    def follow_pulses(self, until_us: int) -> None:
        while (due_us := self.outputs.due_us) <= until_us:
            self.outputs.tick()
            self.show_outputs(due_us)

    def record(self, time_us: int, compiled: CompiledActions, train_refused: bool) -> None:
        effect, rows = compiled.effect, compiled.rows
        if effect is NO_EFFECT and not rows:
            return
        rewards_left = self.outputs.rewards_left
        train = None if train_refused else effect.train
        begun = self.outputs.apply(time_us, effect, train is not None)
        for action, row, output in rows:
            if action is row:
                self.write(time_us, row)
            elif type(action) is Switch:
                self.show_outputs(time_us, output)
            elif type(action) is Pulse or type(action) is Stimulate:
                if not (output in begun if type(action) is Pulse else train):
                    self.sink(time_us, f"{row.event}_refused", row.channel, row.detail)
                    continue
                if action.note:
                    self.write(time_us, action.note)
                if row.event == "output":
                    self.show_outputs(time_us, output)
                else:
                    self.sink(time_us, *row)
        for output in begun:
            self._pulse_starts_us[output] = time_us
        rewarded = self.outputs.rewards_left < rewards_left
        if train:
            self.train_end_us = time_us + train.occupies_us
        if train or rewarded:
            self.deliveries.append(make(Delivery, (time_us, train, rewarded)))

    def cut_train(self, time_us: int) -> None:
        if time_us < self.train_end_us:
            self.sink(time_us, "train_cut", "", "")

    def cut_pulses(self, time_us: int) -> None:
        for output in sorted(self.outputs.pulse_ends_us.keys() - {_SYNC}):
            name, given_ms = self._names[output], (time_us - self._pulse_starts_us[output]) / MS
            event, channel = ("feeder_cut", "") if name == "feeder" else ("output_cut", name)
            self.sink(time_us, event, channel, details(given_ms=given_ms))
        self.outputs.cut()
        self.show_outputs(time_us)

    def halt(self, time_us: int) -> Actions:
        """Log the outputs going off. Return the actions that would switch them back."""
        on, flash = self.outputs.switched_on, self.outputs.switched_flash
        undo = tuple(
            Switch(self._names[output], "on" if on >> output & 1 else "flash")
            for output in self._shown
            if (on | flash) >> output & 1
        )
        self.outputs.halt()
        self.show_outputs(time_us)
        return undo

    def begin(self) -> None:
        self.sink(0, "session_start", "", "")
        for (events, channel), is_on in zip(self._edge_rows, self.inputs_on, strict=True):
            if is_on:
                self.sink(0, events[True], channel, "already=1")

"""Turns a task's actions into effects for the board, each with its rows for the log."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from chamber.config.channels import Channels
from chamber.errors import suggest
from chamber.events import LEVER_INPUTS, OUTPUTS, Light, details
from chamber.hardware.board import (
    MAX_EFFECT_PULSES,
    NO_EFFECT,
    REWARD_TRAIN,
    Arc,
    Effect,
    OutputPulse,
)
from chamber.stimulation import Train
from chamber.tasks.actions import Action, Actions, Flags, Mark, Pulse, Rule, Stimulate, Switch
from chamber.tuples import make
from chamber.units import MS, NEVER, duration

LOGGED_AS_PULSES = ("feeder", "sync")
"""Each pulse on these has one row, which gives its length."""


@dataclass(frozen=True, slots=True)
class CompiledActions:
    effect: Effect
    rows: tuple[tuple[Action, Mark, int], ...]
    """Each action, its row, and its output."""


def switch_row(output: str, state: Light) -> Mark:
    if output not in OUTPUTS:
        return Mark("output", output, f"state={state}")
    if output.startswith("extend_"):
        return Mark("lever_in" if state == "off" else "lever_out", output[len("extend_") :], "")
    return Mark("light", output, f"state={state}")


def _pulse_row(pulse: Pulse) -> Mark:
    detail = details(
        duration_ms=pulse.on_us / MS, pulses=pulse.repeats if pulse.repeats > 1 else None
    )
    if pulse.output in LOGGED_AS_PULSES:
        return Mark(pulse.output, "", detail)
    return Mark("output", pulse.output, detail)


def _train_row(train: Train, role: str) -> Mark:
    detail = details(
        role=role,
        frequency_hz=train.frequency_hz,
        **train.stimulus.keyed(train.strength),
        pulse_us=train.pulse_us,
        shape="biphasic" if train.biphasic else None,
        gap_us=train.gap_us or None,
        pulses=train.pulses,
        duration_ms=train.occupies_us / 1000,
    )
    return Mark("train", "", detail)


class ActionCompiler:
    """Checks actions against the session's channels and limits."""

    def __init__(
        self,
        channels: Channels,
        needed: set[str],
        ttl: tuple[str, ...],
        limit: Callable[[Stimulate], Train],
    ) -> None:
        self.channels = channels
        self.compile = lru_cache(maxsize=256)(self._compile)
        self.input_mask = lru_cache(maxsize=256)(self._input_mask)
        self.version = 0
        """What was compiled under an earlier one is out of date."""
        self._needed, self._ttl, self._limit = needed, ttl, limit

    def forget(self) -> None:
        """The session's strength may have changed, and so may each train."""
        self.compile.cache_clear()
        self.version += 1

    def _require(self, name: str, among: tuple[str, ...]) -> int:
        """The rig was checked for the protocol's channels alone."""
        if name not in self._needed or name not in among:
            hint = suggest(name, (other for other in among if other in self._needed - {"sync"}))
            raise ValueError(f"{name} is not among the protocol's channels: {hint}")
        return among.index(name)

    def _input_mask(self, names: tuple[str, ...]) -> int:
        inputs = self.channels.inputs
        bits = {inputs.index(n) if n in LEVER_INPUTS else self._require(n, inputs) for n in names}
        return sum(1 << bit for bit in bits)

    def _switched_output(self, name: str, state: Light) -> int:
        if state == "off" and name in OUTPUTS:
            return OUTPUTS.index(name)
        if name in self.channels.longest_us or name in LOGGED_AS_PULSES:
            raise ValueError(f"{name} has a longest on-time, so it can only be pulsed")
        return self._require(name, self.channels.outputs)

    def output_mask(self, names: tuple[str, ...]) -> int:
        return sum({1 << self._switched_output(name, "on") for name in names})

    def arc(self, rule: Rule, effect: Effect, next_id: int, since_trial: bool = False) -> Arc:
        kind, inputs, wait_us, amount, _ = rule
        mask = self.input_mask(inputs)
        return make(Arc, (kind, mask, wait_us, amount, effect, next_id, since_trial))

    def entry(self, starts_trial: bool) -> Effect:
        """What the board does as a lane enters a state: at most, a TTL copy."""
        copied = "state" in self._ttl or (starts_trial and "trial_start" in self._ttl)
        return Effect(blip=1 << OUTPUTS.index("ttl")) if copied else NO_EFFECT

    def _pulse(self, pulse: Pulse) -> OutputPulse:
        output = self._require(pulse.output, self.channels.outputs)
        if pulse.on_us > (longest_us := self.channels.longest_us.get(pulse.output, NEVER)):
            raise ValueError(
                f"{duration(pulse.on_us)} is above the longest on-time of {pulse.output}, "
                f"{duration(longest_us)}"
            )
        if pulse.role and longest_us == NEVER and pulse.output != "feeder":
            raise ValueError(
                f"{pulse.output} gives a {pulse.role}, so it needs a longest on-time: "
                "list it under `doses`"
            )
        is_reward, rest_us = pulse.role == "reward", self.channels.rest_us(pulse.output)
        waits = pulse.waits and rest_us > 0  # a feeder of format 1 neither rests nor blocks
        times = pulse.on_us, pulse.repeats, pulse.gap_us
        return OutputPulse(output, *times, is_reward, waits, rest_us)

    def _compile(self, actions: Actions) -> CompiledActions:
        masks = dict.fromkeys(("on", "off", "flash", "flags"), 0)
        train: Train | None = None
        pulses: list[OutputPulse] = []
        rows: list[tuple[Action, Mark, int]] = []
        outputs = [action.output for action in actions if isinstance(action, Switch | Pulse)]
        if len(set(outputs)) < len(outputs) or sum(isinstance(a, Stimulate) for a in actions) > 1:
            raise ValueError("one instant can hold only one train, and one action on each output")
        for action in actions:
            match action:
                case Mark():
                    rows.append((action, action, 0))
                case Switch(name, state):
                    masks[state] |= 1 << (output := self._switched_output(name, state))
                    rows.append((action, switch_row(name, state), output))
                case Pulse():
                    pulses.append(self._pulse(action))
                    rows.append((action, _pulse_row(action), pulses[-1].output))
                case Stimulate(_, role):
                    if "pulse" not in self._needed:
                        raise ValueError(
                            "the protocol has no `train`, so its task cannot stimulate"
                        )
                    train = self._limit(action)
                    masks["flags"] |= REWARD_TRAIN * (role == "reward")
                    rows.append((action, _train_row(train, role), 0))
                case Flags(flags):
                    masks["flags"] |= flags
                case _:
                    raise TypeError(f"{action!r} is not an action")
        if len(pulses) > MAX_EFFECT_PULSES:
            raise ValueError(f"one instant can hold at most {MAX_EFFECT_PULSES} pulses")
        notes = (action.note for action in actions if isinstance(action, Pulse | Stimulate))
        copied = any(row and row.event in self._ttl for row in (*notes, *(r[1] for r in rows)))
        copied |= any(isinstance(a, Pulse) and a.output in self._ttl for a in actions)
        blip = copied << OUTPUTS.index("ttl")
        effect = Effect(**masks, blip=blip, pulses=tuple(pulses), train=train)
        return CompiledActions(NO_EFFECT if effect == NO_EFFECT else effect, tuple(rows))

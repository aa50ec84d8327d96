"""Which outputs are on, worked out from stamps alone. The model board and the log share this."""

from chamber.hardware.board import LANES, REWARD_TRAIN, Effect, OutputPulse
from chamber.units import NEVER


class Outputs:
    """An output is on while an effect has switched it on, a lane keeps it on, or a pulse is high.

    One that is both on and flashing is on. Its owner calls `tick` when `due_us` comes.
    """

    def __init__(self) -> None:
        self.on = self.flash = 0
        self.switched_on = self.switched_flash = 0
        self.due_us = NEVER
        self.rewards_left = NEVER
        self.pulse_ends_us: dict[int, int] = {}
        """For each output with a pulse under way, the end of its last repeat."""
        self.busy_until_us: dict[int, int] = {}
        """The same with the rest that follows, for as long as either lasts."""
        self._lanes_on, self._lanes_flash = [0] * LANES, [0] * LANES
        self._kept_on = self._kept_flash = self._high = 0
        self._changes: dict[int, tuple[int, OutputPulse]] = {}

    def _combine(self) -> None:
        self.on = on = self.switched_on | self._kept_on | self._high
        self.flash = (self.switched_flash | self._kept_flash) & ~on

    def blocks(self, effect: Effect) -> bool:
        """Whether an arc with this effect has to wait."""
        if not self.rewards_left and effect.is_reward:
            return True
        return any(pulse.waits and pulse.output in self.busy_until_us for pulse in effect.pulses)

    def apply(self, now_us: int, effect: Effect, train_began: bool) -> list[int]:
        """Return the outputs on which a pulse began."""
        on, off, flash, _, flags, pulses, _ = effect
        if on or off or flash:
            self.switched_on = self.switched_on & ~(off | flash) | on
            self.switched_flash = self.switched_flash & ~(off | on) | flash
        begun, rewarded = [], train_began and flags & REWARD_TRAIN
        for pulse in pulses:
            if pulse.output in self.busy_until_us or (pulse.is_reward and not self.rewards_left):
                continue
            begun.append(pulse.output)
            rewarded |= pulse.is_reward
            length_us = pulse.repeats * (pulse.on_us + pulse.gap_us) - pulse.gap_us
            self.pulse_ends_us[pulse.output] = now_us + length_us
            self.busy_until_us[pulse.output] = now_us + length_us + pulse.rest_us
            self._changes[pulse.output] = now_us + pulse.on_us, pulse
            self._high |= 1 << pulse.output
            self.due_us = min(self.due_us, now_us + pulse.on_us)
        self.rewards_left -= bool(rewarded)
        self._combine()
        return begun

    def keep(self, lane: int, on: int, flash: int) -> None:
        if on != self._lanes_on[lane]:
            self._lanes_on[lane] = on
            a, b, c, d = self._lanes_on  # quicker than a loop
            self._kept_on = a | b | c | d
            self._combine()
        if flash != self._lanes_flash[lane]:
            self._lanes_flash[lane] = flash
            a, b, c, d = self._lanes_flash
            self._kept_flash = a | b | c | d
            self._combine()

    def cancel(self) -> None:
        for lane in range(LANES):
            self.keep(lane, 0, 0)

    def halt(self) -> None:
        self.switched_on = self.switched_flash = 0
        self.cancel()
        self._combine()

    def cut(self, rest_from_us: int | None = None) -> None:
        """With no time, as after a fault, no rest is left either."""
        self.pulse_ends_us.clear()
        self._changes = {
            output: (rest_from_us + pulse.rest_us, pulse)
            for output, (_, pulse) in self._changes.items()
            if pulse.rest_us and rest_from_us is not None
        }
        self.busy_until_us = {output: due_us for output, (due_us, _) in self._changes.items()}
        self._high, self.due_us = 0, min(self.busy_until_us.values(), default=NEVER)
        self._combine()

    def tick(self) -> None:
        """Make every change that is due at `due_us`."""
        now_us, self.due_us = self.due_us, NEVER
        for output, (due_us, pulse) in list(self._changes.items()):
            if due_us != now_us:
                self.due_us = min(self.due_us, due_us)
                continue
            span_us = 0
            if output in self.pulse_ends_us:
                self._high ^= 1 << output
                span_us = pulse.on_us if self._high >> output & 1 else pulse.gap_us
                if now_us == self.pulse_ends_us[output]:
                    del self.pulse_ends_us[output]
                    span_us = pulse.rest_us
            if now_us == self.busy_until_us[output]:
                del self.busy_until_us[output], self._changes[output]
            else:
                self._changes[output] = now_us + span_us, pulse
                self.due_us = min(self.due_us, now_us + span_us)
        self._combine()

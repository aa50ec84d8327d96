"""A rule's pulses and train, held against their bounds and the limits before a session runs."""

from contextlib import suppress
from math import inf

from chamber.protocol.kinds.states import effects
from chamber.protocol.kinds.states.declarations import Declarations
from chamber.protocol.kinds.states.effects import STRENGTHS, TRAIN_KEYS
from chamber.protocol.kinds.states.expression import FAILURES
from chamber.protocol.kinds.states.program import Pulse, Value
from chamber.protocol.kinds.states.quantities import NUMBER, TIME, VOLUME
from chamber.protocol.kinds.states.ranges import Range, rough, some, span
from chamber.protocol.kinds.states.reader import Reader, Reported
from chamber.protocol.kinds.states.written import Formula, WrittenRule
from chamber.stimulation import ELECTRICAL, OPTICAL, STIMULI, Train
from chamber.tasks.actions import MIN_OUTPUT_PULSE_US
from chamber.units import SECOND


class Deliveries:
    def __init__(self, reader: Reader, declared: Declarations) -> None:
        self._reader, self._plan, self._declared = reader, reader.plan, declared

    def _within_bounds(self, value: Value, name: str, is_needed: bool) -> Range:
        """The values that it can have without ending the session."""
        found, kind = span(rough(value.expression, self._declared.ranges)), value.expression.kind
        if not (bounds := self._declared.bounds.get(name)):
            if is_needed and found.most == inf and name not in self._plan.bounds:
                raise ValueError(
                    f"{value.label}: this is computed, so it needs bounds: add "
                    f"`bounds: {{{name}: [least, most]}}` to the protocol"
                )
            return Range(max(found.least, 0), found.most)
        if bounds.kind != kind:
            raise ValueError(
                f"{value.label}: this is {kind}, but its bound is {bounds.kind} ({bounds.where})"
            )
        if found.least == found.most and not self._is_guess(value):
            with self._reader.part(value.label):
                bounds.check(found.most)
        return found.within(Range(bounds.least, bounds.most))

    def _is_guess(self, value: Value) -> bool:
        return "weight" in value.expression.names and not self._plan.weight_g

    def pulse(self, key: str, formula: Formula) -> Pulse:
        outputs = self._reader.value(
            "pulse", Formula(key, formula.where), self._declared.scope, channels="outputs"
        )
        amount = self._reader.value(key, formula, self._declared.scope, TIME, VOLUME, NUMBER)
        possible = some(rough(outputs.expression, self._declared.ranges)).names
        if self._reader.is_absent or not possible:
            return Pulse(outputs, amount, possible, Range(0, 0), False)
        doses, kind = self._plan.doses, amount.expression.kind
        if kind != TIME and (plain := sorted(possible - set(doses))):
            raise ValueError(
                f"{amount.label}: {plain[0]} is not among the doses, so its pulse must be a time, "
                "such as 500 ms"
            )
        ends = span(tuple(self._within_bounds(amount, n, n in doses) for n in sorted(possible)))
        with self._reader.part(amount.label):
            if amount.expression.is_constant:
                effects.check_amount(amount.expression.value, kind)
                if kind == TIME and 0 < amount.expression.value < MIN_OUTPUT_PULSE_US:
                    raise ValueError(f"a pulse must last at least {MIN_OUTPUT_PULSE_US} us")
            elif ends.most < inf:
                effects.check_amount(ends.most // 1, kind)
        return Pulse(outputs, amount, possible, ends, not possible.isdisjoint(doses))

    def rewards_in(self, pulse: Pulse) -> float:
        """The most `reward` rows that it can log at once."""
        rewards = sum(self._plan.doses.get(output) == "reward" for output in pulse.possible)
        at_once = some(rough(pulse.outputs.expression, {})).at_once
        return min(rewards, at_once) if pulse.range.most > 0 else 0

    def train(self, written: WrittenRule) -> dict[str, Value]:
        found, usual = {}, self._plan.train.get("kind")
        stimulus = OPTICAL if "power" in written.train else ELECTRICAL
        if usual and not written.own_strength:
            stimulus = STIMULI[usual.text]
        try:
            if written.train.keys() >= STRENGTHS.keys():
                raise ValueError("give a current or a power, and not both")
            self._plan.ceiling.allows(stimulus)
        except ValueError as error:
            raise ValueError(f"{written.where}: stimulate: {error}") from None
        for key, kind in TRAIN_KEYS.items():
            if key in STRENGTHS and key != stimulus.name:
                continue
            if not (formula := written.train.get(key) or self._plan.train.get(key)):
                raise ValueError(
                    f"{written.where}: stimulate: {key} is missing: give it here, or under train"
                )
            found[key] = self._reader.value(key, formula, self._declared.scope, kind)
        return found

    def extremes(self, train: dict[str, Value], where: str) -> tuple[Train, ...]:
        ceiling = self._plan.ceiling
        limits = {
            "frequency": (ceiling.subject_frequency_hz or ceiling.limits.frequency_hz) / SECOND,
            "pulse": ceiling.longest_pulse_us,
            "duration": ceiling.limits.train_us,
        }
        ends = {
            key: self._within_bounds(value, key, key in STRENGTHS) for key, value in train.items()
        }
        most = {key: limits.get(key, 1) if e.most == inf else e.most for key, e in ends.items()}
        with self._reader.part(f"{where}: stimulate"):
            strongest = effects.train(most, ceiling)
            start = {
                key: span(rough(value.expression, self._declared.ranges | self._declared.starting))
                .within(ends[key])
                .least
                for key, value in train.items()
            }
            weakest = {key: each.least or most[key] / 2 for key, each in ends.items()}
            others = []
            for values in (start, weakest):
                with suppress(*FAILURES):
                    others.append(effects.train(values, ceiling))
            return *others, strongest
        raise Reported

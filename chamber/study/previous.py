"""How the next session differs from the subject's last one, and what in it looks like a mistake."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from chamber.errors import InputError
from chamber.protocol.plan import trains_of
from chamber.record.archive import Archive, StoredSession, in_time_order, moment
from chamber.record.header import Header
from chamber.stimulation import STIMULI
from chamber.study.contribution import outcome_of
from chamber.study.rest import disk_time_s, rest_left_s
from chamber.units import DURATION, FREQUENCY, WEIGHT, Dimension, duration, number

LARGE_RISE = 0.25
SHARP_LOSS = 0.10
FASTEST_GAIN, GAIN_A_DAY = 0.20, 0.03
"""As shares of the last weight. A young rat gains a few per cent in a day."""
PLAUSIBLE_G = 10, 1200
"""From a young mouse to a very large rat."""
LOOK_BACK = 20
"""So many sessions, for a weight, if the last one has none."""


class Doubt(NamedTuple):
    text: str
    value: str = ""
    """If there is one, the operator must type it: a plain "yes" could be typed by habit."""
    dimension: Dimension | None = None

    def is_confirmed_by(self, typed: str) -> bool:
        parse: Callable[[str], object] = self.dimension.parse if self.dimension else int
        try:
            return parse(typed) == parse(self.value)
        except ValueError:
            return False


class _Setting(NamedTuple):
    value: float
    dimension: Dimension | None
    follows: object = None
    """A rise needs no confirmation if this has changed: it follows from something else."""

    def __str__(self) -> str:
        if self.dimension is DURATION:
            return duration(round(self.value))
        for stimulus in STIMULI.values():
            if self.dimension is stimulus.amount_dimension:
                return f"{number(self.value / 1000)} {stimulus.large_amount_unit}"
            if self.dimension is stimulus.dimension:
                return stimulus.words(self.value)
        return f"{number(self.value)} Hz" if self.dimension else number(self.value)


def _settings(header: Header, strength: float | None = None) -> dict[str, _Setting]:
    """Those that bear on the animal's safety. A session that gives no train has none."""
    settings, trains = header.settings, trains_of(*header.plans)
    if not settings or not trains:
        return {}
    stimulus = settings.stimulus
    name, dimension = stimulus.name, stimulus.dimension
    found = {name: _Setting(strength or settings.strength, dimension)}
    if (highest := max(train.strength for train in trains)) > trains[0].strength:
        found[f"highest {name}"] = _Setting(highest, dimension)
    place = header.protocol_name.casefold(), header.parts[0].standing.phase
    # After a crash, the settings hold only what was left of the cap.
    cap = header.extras.get("continues", {}).get("max_amount", settings.max_amount)
    return found | {
        f"max_{name}": _Setting(settings.max_strength, dimension),
        "max_frequency": _Setting(settings.max_frequency_hz, FREQUENCY),
        "highest frequency": _Setting(max(t.frequency_hz for t in trains), FREQUENCY, place),
        "pulse width": _Setting(max(train.pulse_us for train in trains), DURATION),
        stimulus.cap_key: _Setting(cap, stimulus.amount_dimension),
        "max_stimulation_a_minute": _Setting(settings.max_stimulation_us or 0, DURATION),
        "max_trains_a_minute": _Setting(settings.max_trains_a_minute or 0, None),
    }


@dataclass(frozen=True)
class Change:
    name: str
    before: str
    now: str
    doubt: Doubt | None

    def __str__(self) -> str:
        return f"{self.name} {self.before} -> {self.now}"


class Previous:
    """The sessions before the one with this header. A rehearsal is compared with none."""

    def __init__(self, archive: Archive, header: Header) -> None:
        self._header, self._subject, self._data = header, header.subject_id, archive.data
        self._own = [
            session
            for session in archive.of(self._subject)
            if session.subject == self._subject
            and session.facts.origin == header.origin != "simulated"
        ]
        whole = in_time_order([session for session in self._own if not session.damage])
        self._latest_first = sorted(whole, key=lambda each: not each.excluded)[::-1]
        """Those that were excluded come last: they are better than nothing to compare with."""

    def _earlier_settings(self) -> Iterator[tuple[Header, dict[str, _Setting]]]:
        """Not of a session that ran from another rat's file."""
        for session in self._latest_first:
            if session.facts.subject == self._subject:
                with suppress(InputError):
                    header = session.recording().header
                    if _settings(header):
                        yield header, _settings(header, outcome_of(session).strength)

    @cached_property
    def changes(self) -> list[Change]:
        now = _settings(self._header)
        if not now or not (earlier := next(self._earlier_settings(), None)):
            return []
        header, before = earlier
        if (stimulus := header.stimulus) != self._header.stimulus:
            return [Change("stimulation", stimulus.kind, self._header.stimulus.kind, None)]
        strength, cap = stimulus.name, stimulus.cap_key
        before.setdefault(f"highest {strength}", before[strength])
        by_default = not (cap in header.subject or cap in self._header.subject)
        found: list[Change] = []
        for name, new in now.items():
            if (old := before[name]).value == new.value or not old.value:
                continue
            if name == f"max_{strength}" and new.value == now[strength].value:
                continue  # that is said of the strength already
            if not new.value:
                found.append(Change(name, str(old), "none", None))
                continue
            large = new.value > old.value * (1 + LARGE_RISE) and new.follows == old.follows
            large &= not (name == cap and by_default)
            text = f"{self._subject}: {name} rises from {old} in its last session to {new}."
            doubt = Doubt(text, str(new), new.dimension) if large else None
            if not (doubt and doubt.value in (c.now for c in found if c.doubt)):
                found.append(Change(name, str(old), str(new), doubt))
        return found

    def rest_left_s(self) -> float:
        """How long an animal must wait, so that the caps on a minute hold."""
        if self._header.origin != "real" or not trains_of(*self._header.plans):
            return 0
        now_s = disk_time_s(self._data)
        return max((rest_left_s(session, now_s) for session in self._own), default=0)

    def _last_weight(self) -> tuple[StoredSession, float] | None:
        for session in self._latest_first[:LOOK_BACK]:
            with suppress(InputError):
                if weight_g := session.amended.weight_g or outcome_of(session).weight_g:
                    return session, weight_g
        return None

    def _wrong_with(self, weight_g: float) -> str:
        if not (last := self._last_weight()):
            plausible = PLAUSIBLE_G[0] <= weight_g <= PLAUSIBLE_G[1]
            return "" if plausible else "is not the weight of a rat or a mouse"
        started, last_g = last[0].facts.started, last[1]
        days = max(0, (moment(self._header.started) - moment(started)).days)
        share = weight_g / last_g - 1
        if -SHARP_LOSS <= share <= FASTEST_GAIN + GAIN_A_DAY * min(days, 60):
            return ""
        way = "less" if share < 0 else "more"
        return f"is {abs(share) * 100:.0f} % {way} than the {number(last_g)} g of {started[:10]}"

    def weight_doubt(self, weight_g: float | None) -> Doubt | None:
        """A weight that sets a dose must be typed again."""
        header = self._header
        if not weight_g or header.origin == "simulated" or not (why := self._wrong_with(weight_g)):
            return None
        value = f"{number(weight_g)} g"
        if header.uses_weight:
            return Doubt(f"{self._subject}: {value} {why}, and it sets the dose.", value, WEIGHT)
        return Doubt(f"{self._subject}: {value} {why}.")

    @property
    def doubts(self) -> list[Doubt]:
        """Other than of its weight."""
        found = [change.doubt for change in self.changes if change.doubt]
        last = self._latest_first[0].facts if self._latest_first else None
        today = self._header.started[:10]
        if last and last.started[:10] == today and "continues" not in self._header.extras:
            text = (
                f"{self._subject} has already run today: {last.protocol} at {last.started[11:16]}."
            )
            found.append(Doubt(text))
        return found

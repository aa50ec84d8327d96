"""From the arrays of a Med-PC session to its events."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from chamber.errors import InputError
from chamber.events import details
from chamber.exchange.importing.maps import Meaning, MedPc
from chamber.exchange.importing.source import Event, code_of, exact, from_the_start

END_OF_DATA = Decimal("-987.987")
"""A program writes this into an array to end it early."""

Words = list[tuple[str, str]]
"""An array's values as they are written, each with its place in the file."""
Warn = Callable[[str], None]


class _Value(NamedTuple):
    number: Decimal
    where: str


def decimals(word: str) -> int:
    return len(word.replace(",", ".").partition(".")[2])


def has_fixed_width(words: Words) -> bool:
    """In that format, Med-PC drops a decimal each time that a number gains a digit."""
    widths = {len(word) for word, _ in words}
    return len(widths) == 1 and min(widths) > len("12.345")


def _values(words: Words, skip: int) -> list[_Value]:
    values = []
    for word, where in words[skip:]:
        if (number := exact(word, where)) == END_OF_DATA:
            break
        values.append(_Value(number, where))
    return values


def _check_codes_are_whole(words: Words, digits: int) -> None:
    if has_fixed_width(words) and len({decimals(word) for word, _ in words}) > 1:
        for word, where in words:
            if decimals(word) < digits and exact(word, where) != END_OF_DATA:
                raise InputError(f"{where}: {word} is too long for its field: its code was rounded")


def _used(filled: list[bool], values: list[_Value], layout: MedPc, warn: Warn) -> list[int]:
    """Return the places that hold events. A place with nothing but zeros is not `filled`."""
    places = [place for place, is_filled in enumerate(filled) if is_filled]
    if not places or layout.zeros == "gaps":
        return places
    if layout.zeros == "events":
        return [*range(places[-1] + 1)]
    if places[0] > 1:  # placeholders and events at time 0, or the padding of an empty array
        begins = f"{values[0].where}: an array begins with {places[0]} zeros"
        later = f"the {len(places)} values after them"
        if "zeros" not in layout.model_fields_set:
            raise InputError(
                f"{begins}: if {later} are events, put `zeros: gaps` or `zeros: events` in the "
                "map; if they are an earlier session's, put `zeros: padding`"
            )
        warn(f"{begins}, so {later} are left out as an earlier session's")
        return []
    if places[0] and layout.has_array_codes:
        warn(
            f"the 0 that begins an array ({values[0].where}) is left out: say so with "
            f"`skip: {layout.skip + 1}`, or keep it with `zeros: events`"
        )
    used = [place for count, place in enumerate(places) if place == places[0] + count]
    if rest := places[len(used) :]:
        warn(
            f"{len(rest)} values after the padding of zeros, from {values[rest[0]].where}, are "
            "left out as an earlier session's: if they are events, put `zeros: gaps` in the map"
        )
    return used


def _decoded(value: _Value, letter: str, layout: MedPc) -> Event:
    number, where = value
    size, advice = 10 ** (layout.digits or 3), ": check the map's encoding and digits"
    if layout.has_array_codes:
        return Event(number, letter, where)
    left, right = divmod(number * size if layout.encoding == "time.code" else number, size)
    ticks, code = (right, left) if layout.encoding == "code-time" else (left, right)
    return Event(ticks, code_of(code, where, False, advice), where)


def _beside(values: list[_Value], others: list[_Value], letters: str) -> list[_Value]:
    """Return one of the `others` for each value. Only padding may make their lengths differ."""
    if spare := [v.where for v in values[len(others) :] + others[len(values) :] if v.number]:
        raise InputError(f"{spare[0]}: arrays {letters} differ in length")
    return others[: len(values)] + values[len(others) :]


def _events_of(letter: str, arrays: dict[str, Words], layout: MedPc, warn: Warn) -> list[Event]:
    def beside(other: str | None) -> list[_Value]:
        if not other:
            return []
        return _beside(values, _values(arrays[other], layout.skip), f"{letter} and {other}")

    if layout.encoding == "time.code":
        _check_codes_are_whole(arrays[letter], layout.digits or 3)
    values = _values(arrays[letter], layout.skip)
    codes, durations = beside(layout.codes), beside(layout.durations.get(letter))
    filled = [bool(v.number or (codes and codes[n].number)) for n, v in enumerate(values)]
    events: list[Event] = []
    aside: list[str] | None = None
    opening, closing = layout.values_between or (None, None)
    for place in _used(filled, values, layout, warn):
        value = values[place]
        if aside is not None and not _closes(value, events[-1], closing, layout):
            aside.append(f"{value.number}")
            continue
        if aside:
            row = Meaning("values", "", details(values=",".join(aside)))
            events.append(Event(events[-1].ticks * (not layout.relative), "", value.where, row))
        for number, where in (value, *durations[place : place + 1]):
            if number < 0:
                advice = "if it only marks the start of its array, put `skip: 1` in the map"
                raise InputError(f"{where}: {number} is negative: {advice}")
        if codes:
            event = Event(value.number, code_of(*codes[place], True), value.where)
        else:
            event = _decoded(value, letter, layout)
        events.append(event._replace(duration=durations[place].number) if durations else event)
        aside = [] if event.code == opening else None
    if aside is not None:
        raise InputError(f"{events[-1].where}: no code {closing} follows this code {opening}")
    return from_the_start(events, layout.relative)


def _closes(value: _Value, opened: Event, code: str | None, layout: MedPc) -> bool:
    """A setting may look like the closing code, but is then before the opening one."""
    try:
        event = _decoded(value, "", layout)
    except InputError:
        return False
    return event.code == code and (layout.relative or event.ticks >= opened.ticks)


def events_in(arrays: dict[str, Words], layout: MedPc, warn: Warn) -> list[Event]:
    return [event for letter in layout.array for event in _events_of(letter, arrays, layout, warn)]

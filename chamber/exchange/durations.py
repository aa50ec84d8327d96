"""How long each event of a log lasted."""

from collections.abc import Sequence
from math import nan

from chamber.events import Row, has_halted, quantity
from chamber.units import MS, SECOND

_ENDS = {"lever_up": "lever_down", "input_off": "input_on", "lever_in": "lever_out"}
_ENDS |= {"trial_end": "trial_start", "resume": "pause", "alarm_over": "alarm"}
_CUTS = {"train_cut": "train", "feeder_cut": "feeder"}
_LEVELS = ("state", "output", "light")
"""Each of these rows ends the one before it on its channel."""


def durations_s(rows: Sequence[Row]) -> list[float]:
    """Return NaN for an instant, and for whatever has no end in the log."""
    found = [nan] * len(rows)
    begun: dict[tuple[str, str, str], int] = {}
    for place, row in enumerate(rows):
        time_us, event, channel, detail = row
        cause = row.values.get("cause", "") if event.startswith("alarm") else ""
        began = _ENDS.get(event) or _CUTS.get(event) or event
        before = begun.pop((began, channel, cause), None)
        if before is not None and (began != event or event in _LEVELS):
            lasted_s = (time_us - rows[before].time_us) / SECOND
            found[before] = min(found[before], lasted_s) if event in _CUTS else lasted_s
        if has_halted(row):
            begun = {key: value for key, value in begun.items() if key[0] in ("pause", "alarm")}
        if began != event or (event in ("output", "light") and "state=off" in detail):
            continue
        begun[event, channel, cause] = place
        # The row of a dose of several pellets has the length of only one.
        is_series = event == "feeder" and row.values.get("pulses", "1") != "1"
        if "duration_ms=" in detail and not event.endswith("_refused") and not is_series:
            found[place] = quantity(row.values.get("duration_ms", "")) * MS / SECOND
    return found

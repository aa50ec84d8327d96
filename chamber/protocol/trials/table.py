"""The table of trials that `chamber check` shows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from chamber.protocol.plan import Table
from chamber.protocol.rewards import Feed, reward_words
from chamber.protocol.trials.plan import Trial
from chamber.stimulation import Train
from chamber.units import clock, duration, number

SHARED = ("lever", "cue", "p", "schedule", "blackout")
"""These columns become one line under the table, if every trial has the same value."""


def _reward_cells(trial: Trial, swept: set[str]) -> dict[str, str]:
    """A train's current, power, pulse and duration are shown where some trial sweeps them."""
    cells = dict.fromkeys(("reward", "pulses", "current", "power", "width", "train"), "")
    reward = trial.reward
    if isinstance(reward, Train):
        cells["current"] = f"{number(reward.current_ua)} uA" * ("current" in swept)
        cells["power"] = f"{number(reward.power_mw)} mW" * ("power" in swept)
        cells["width"] = duration(reward.pulse_us) * ("pulse" in swept)
        cells["train"] = duration(reward.duration_us) * ("duration" in swept)
    if trial.schedule.kind == "extinction":
        return cells | {"reward": "none"}
    if isinstance(reward, Feed):
        return cells | {"reward": reward_words(reward)}
    return cells | {"reward": f"{number(reward.frequency_hz)} Hz", "pulses": str(reward.pulses)}


def _requirement(trial: Trial) -> str:
    schedule = trial.schedule
    time_us = trial.price_us or schedule.interval_us
    amount = duration(time_us) if time_us else schedule.presses or ""
    return f"{amount}{f' +{schedule.step}' if schedule.step else ''}"


def _cells(trial: Trial, swept: set[str]) -> dict[str, str]:
    return {
        "lever": trial.lever,
        "cue": "steady" if trial.cue == "on" else trial.cue,
        "p": number(trial.probability),
        "schedule": trial.schedule.kind,
        "requirement": _requirement(trial),
        **_reward_cells(trial, swept),
        "length": clock(trial.duration_us),
        "blackout": duration(trial.blackout_us) if trial.blackout_us else "none",
    }


def describe_trials(trials: Sequence[Trial]) -> Iterator[str | Table]:
    counts, swept = Counter(trials), {name for trial in trials for name in trial.swept}
    rows = [_cells(trial, swept) for trial in counts]
    varying = {"trial": [t.sweep or t.kind for t in counts], "n": [*map(str, counts.values())]}
    shared = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        if len(set(cells)) == 1 and heading in SHARED:
            shared.append(f"{heading} {cells[0]}")
        elif any(cells):
            varying[heading] = cells
    yield varying
    if shared:
        yield f"Every trial: {', '.join(shared)}"
    if interval := trials[0].interval:
        times = ", ".join(map(duration, interval.primes_at_us))
        primes = interval.prime and f"; priming at {times} (first: {reward_words(interval.prime)})"
        light = f"house light {interval.house_light}"
        yield f"Before each trial: {duration(interval.duration_us)}, {light}{primes or ''}"

"""The table of trials that `chamber check` shows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from chamber.protocol.plan import Table
from chamber.protocol.rewards import Feed, reward_words
from chamber.protocol.trials.plan import Trial
from chamber.stimulation import Train
from chamber.units import clock, duration, number


def _gives(trial: Trial) -> tuple[str, str]:
    """The reward, and its number of pulses."""
    if trial.schedule.kind == "extinction":
        return "none", ""
    if isinstance(trial.reward, Feed):
        return reward_words(trial.reward), ""
    return f"{number(trial.reward.frequency_hz)} Hz", str(trial.reward.pulses)


def _swept(trial: Trial, shown: set[str]) -> list[str]:
    """The train's current, power, pulse and duration, where some trial sweeps them."""
    if not isinstance(train := trial.reward, Train):
        return [""] * 4
    cells = {
        "current": f"{number(train.current_ua)} uA",
        "power": f"{number(train.power_mw)} mW",
        "pulse": duration(train.pulse_us),
        "duration": duration(train.duration_us),
    }
    return [cell * (name in shown) for name, cell in cells.items()]


def _requirement(trial: Trial) -> str:
    schedule = trial.schedule
    time_us = trial.price_us or schedule.interval_us
    amount = duration(time_us) if time_us else schedule.presses or ""
    return f"{amount}{f' +{schedule.step}' if schedule.step else ''}"


def describe_trials(trials: Sequence[Trial]) -> Iterator[str | Table]:
    counts, swept = Counter(trials), {name for trial in trials for name in trial.swept}
    columns = zip(
        (
            *("lever", "cue", "p", "schedule", "requirement", "reward", "pulses"),
            *("current", "power", "width", "train", "length", "blackout"),
        ),
        *(
            (
                t.lever,
                "steady" if t.cue == "on" else t.cue,
                number(t.probability),
                t.schedule.kind,
                _requirement(t),
                *_gives(t),
                *_swept(t, swept),
                clock(t.duration_us),
                duration(t.blackout_us) if t.blackout_us else "none",
            )
            for t in counts
        ),
        strict=True,
    )
    varying = {"trial": [t.sweep or t.kind for t in counts], "n": [*map(str, counts.values())]}
    shared = []
    for heading, *cells in columns:
        if len(set(cells)) == 1 and heading in ("lever", "cue", "p", "schedule", "blackout"):
            shared.append(f"{heading} {cells[0]}")
        elif any(cells):
            varying[heading] = cells
    yield varying
    if shared:
        yield f"Every trial: {', '.join(shared)}"
    if interval := trials[0].interval:
        times = ", ".join(map(duration, interval.primes_at_us))
        primes = (
            f"; priming at {times} (first: {reward_words(interval.prime)})"
            if interval.prime
            else ""
        )
        light = f"house light {interval.house_light}"
        yield f"Before each trial: {duration(interval.duration_us)}, {light}{primes}"

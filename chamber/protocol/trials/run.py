"""Running one trial, and the interval before it (Breton 2013, sections 2.2.2 and 4.2.1)."""

from math import ceil, log

from chamber.events import Lever
from chamber.protocol.rewards import delivery
from chamber.protocol.trials.plan import Interval, Trial
from chamber.stimulation import Train
from chamber.tasks.actions import (
    Action,
    Actions,
    Rule,
    Stimulate,
    after,
    cancel,
    held,
    lever_in,
    lever_out,
    light,
    mark,
    pressed,
)
from chamber.tasks.box import Box
from chamber.units import HOUR, MS, NEVER, SECOND

PAST_ANY_TRIAL_US = 73 * HOUR


def time_to_stop(box: Box, until_us: int | None) -> bool:
    return box.finishing or box.now_us >= (until_us or NEVER)


def _geometric(chance: float, mean: int) -> int:
    return 1 if mean == 1 else max(1, ceil(log(1 - chance) / log(1 - 1 / mean)))


def _requirement(box: Box, trial: Trial, earned: int) -> Rule:
    """What the rat must do for the reward that follows `earned` others."""
    schedule = trial.schedule
    lever: Lever = trial.lever
    presses, interval_us = schedule.presses or 1, schedule.interval_us or 0
    match schedule.kind:
        case "hold":
            assert trial.price_us
            return held(lever, trial.price_us)
        case "variable-ratio":
            presses = _geometric(box.random("ratio"), presses)
        case "progressive-ratio":
            presses = schedule.ratio(earned)
        case "variable-interval":
            interval_us = round(-interval_us * log(1 - box.random("interval")))
    return pressed(lever, presses, min(interval_us, PAST_ANY_TRIAL_US))


def _swept_values(trial: Trial) -> dict[str, float]:
    """The train's values other than its frequency, where the trial's sweep varies them."""
    if not isinstance(train := trial.reward, Train):
        return {}
    values = {
        train.stimulus.name: (train.stimulus.key, train.strength),
        "pulse": ("pulse_us", train.pulse_us),
        "duration": ("train_ms", train.duration_us / MS),
    }
    return dict(values[name] for name in trial.swept if name in values)


def _interval_begins(interval: Interval) -> Actions:
    return mark("iti_start"), light("house", interval.house_light)


class TrialRunner:
    """Runs trials back to back. The instant that ends one begins the interval before the next."""

    def __init__(self, box: Box, earned: int = 0) -> None:
        self._box = box
        self._in_interval = False
        self._earned_before = earned
        self.clock_us = 0
        """How long the latest trial's clock has run, even if a fault cut the trial."""

    async def run(self, trial: Trial, last: bool = False, **labels: object) -> None:
        box, lever, cue = self._box, trial.lever, f"cue_{trial.lever}"
        start_us = await self._interval(trial.interval) if trial.interval else box.soon_us
        train = trial.reward if isinstance(trial.reward, Train) else None
        begins = mark(
            "trial_start",
            lever,
            trial=box.trials + 1,
            kind=trial.kind,
            schedule=None if trial.schedule.kind == "hold" else trial.schedule.kind,
            price_s=trial.price_us and trial.price_us / SECOND,
            frequency_hz=train and train.frequency_hz,
            **_swept_values(trial),
            probability=trial.probability,
            duration_s=trial.duration_us / SECOND,
            sweep=trial.sweep,
            **labels,
        )
        opening = begins, light("house", "off"), light(cue, trial.cue), lever_out(lever)
        closing: Actions = lever_in(lever), light(cue, "off"), mark("trial_end", lever, complete=1)
        self._in_interval = bool(trial.interval) and not last
        if trial.interval and not last:
            closing += _interval_begins(trial.interval)
        work = _Work(box, trial, self._earned_before)
        run = work.with_blackouts if trial.blackout_us else work.without_blackouts
        try:
            await run(start_us, opening, closing)
        finally:
            self.clock_us = work.clock_us if trial.blackout_us else max(0, box.now_us - start_us)

    async def _interval(self, interval: Interval) -> int:
        """Return the time of its end, well before that comes."""
        box = self._box
        began_us = box.now_us if self._in_interval else box.soon_us
        ahead = [] if self._in_interval else [box.at(began_us, *_interval_begins(interval))]
        for offset_us in interval.primes_at_us:
            assert interval.prime
            if len(ahead) > 1:
                await ahead.pop(0)
            prime = Stimulate(interval.prime, "prime", interval.prime_has_own_current)
            ahead.append(box.at(began_us + offset_us, prime))
        return began_us + interval.duration_us


class _Work:
    """The time from the lever's first coming out to the trial's end."""

    def __init__(self, box: Box, trial: Trial, earned: int) -> None:
        self._box, self._trial, self._earned = box, trial, earned
        given = delivery(trial.reward, own_current=trial.sweeps_strength)
        self._rewarded = mark("reward", trial.lever), given
        self._withheld = (mark("omission", trial.lever),)
        self.clock_us = 0
        """With blackouts: the time that the lever has been out."""

    def _next_reward(self, *also: Action) -> Rule:
        """Whether it will be withheld is drawn now, so that the board need not ask."""
        box, trial = self._box, self._trial
        if trial.schedule.kind == "extinction":
            return after(PAST_ANY_TRIAL_US)
        given = trial.probability == 1 or box.random("reward") < trial.probability
        rule = _requirement(box, trial, self._earned)
        self._earned += 1
        return rule.then(*(self._rewarded if given else self._withheld), *also)

    async def with_blackouts(self, start_us: int, opening: Actions, closing: Actions) -> None:
        box, trial = self._box, self._trial
        retract, extend = lever_in(trial.lever), (lever_out(trial.lever),)
        while left_us := trial.duration_us - self.clock_us:
            time_up = after(min(left_us, trial.schedule.give_up_us or left_us)).then(*closing)
            reward = self._next_reward(retract)
            watch = box.watch(reward, time_up, start_us=start_us, opening=opening)
            try:
                outcome = await watch
            finally:
                self.clock_us += watch.elapsed_us
            if outcome.rule:
                return
            start_us, opening = outcome.time_us + trial.blackout_us, extend
        await box.at(start_us, *closing)

    async def without_blackouts(self, start_us: int, opening: Actions, closing: Actions) -> None:
        """The lever stays out, so the next requirement is always queued on the board."""
        box, trial = self._box, self._trial
        give_up_us = trial.schedule.give_up_us
        give_up = [after(give_up_us).then(cancel(), *closing)] if give_up_us else []
        running = box.watch(self._next_reward(), *give_up, start_us=start_us, opening=opening)
        queued = box.watch(self._next_reward(), *give_up, gap_us=trial.reward.occupies_us)
        box.at(await running.opened() + trial.duration_us, cancel(), *closing)
        while (await running).rule == 0:
            running = queued
            queued = box.watch(self._next_reward(), *give_up, gap_us=trial.reward.occupies_us)

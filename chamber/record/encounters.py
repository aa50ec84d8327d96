"""Work out reward encounters and activities from what the levers did, for a whole log at once.

The trial clock runs only while the trial's lever is out. An encounter is the work for one reward.
It ends when the price is paid, or when the trial ends.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from chamber.events import LEVERS
from chamber.models.dwell import TAP_US
from chamber.record.columns import Array, Columns, Texts
from chamber.record.trials import FREE, LoggedTrial

_START, _EDGE, _STOP, _REWARD, _OMISSION, _END = range(1, 7)
"""The steps of a trial: its clock starts, its lever moves, its clock stops, the price is paid,
and the trial ends."""
OUTCOMES = "reward", "omission", "censored"
ACTIVITIES = "hold", "pause", "tap", "leisure", "censored_bout"
_HOLD, _PAUSE, _TAP, _LEISURE, _CENSORED_BOUT = range(5)

_Spans = dict[str, tuple[Array, Array]]
Table = dict[str, Array]
"""Times are in µs, even under a name that ends in _s. An outcome or an activity is its place among
the `OUTCOMES` or the `ACTIVITIES`."""


def _before(values: Array, first: object = 0) -> Array:
    """Return for each value the one before it."""
    shifted = np.empty_like(values)
    shifted[:1], shifted[1:] = first, values[:-1]
    return shifted


def _switch(on: Array, off: Array, at_first: bool = False) -> tuple[Array, Array]:
    """Return the rows that change a state, and the state before each row and after the last."""
    places = np.flatnonzero(on | off)
    places = places[on[places] != _before(on[places], at_first)]
    states = np.full(len(places) + 1, at_first)
    states[1::2] = not at_first
    return places, states.repeat(np.diff(places, prepend=-1, append=len(on)))


class Lever(NamedTuple):
    edges: Array
    """The rows at which it went down or up."""
    is_down: Array
    moves: Array
    """The rows at which it came out or went in."""
    is_out: Array
    presses: Array
    """The rows at which it went down while it was out."""


def read_lever(log: Columns, name: str, fixed: bool, instant: bool) -> Lever:
    own = log.channel.are(name)
    down, up, out, back = (
        own & log.event.are(f"lever_{word}") for word in ("down", "up", "out", "in")
    )
    moves, is_out = _switch(out, back, fixed)
    if instant:
        edges = downs = np.flatnonzero(down)
        is_down = np.zeros_like(is_out)
    else:
        edges, is_down = _switch(down, up)
        downs = edges[::2]
    return Lever(edges, is_down, moves, is_out, downs[is_out[downs]])


class _Steps(NamedTuple):
    place: Array
    kind: Array
    held: Array
    """Whether the lever was down just before, with the clock running or about to."""


def _steps(log: Columns, spans: _Spans, levers: dict[str, Lever]) -> _Steps:
    """Return the steps in order. `spans` has the first and the last rows of each lever's trials,
    which do not overlap."""
    size = len(log.time_us)
    paying = np.zeros(size + 1, np.int8)
    paying[:-1] = log.event.are("reward") * np.int8(_REWARD)
    paying[:-1] += log.event.are("omission") * np.int8(_OMISSION)
    paying[:-1] *= ~log.detail.containing(FREE)
    parts = [(np.zeros(0, int), np.zeros(0, np.int8), np.zeros(0, bool))]
    for name, (begins, ends) in spans.items():
        edges, is_down, moves, is_out, _ = levers[name]
        kinds = paying.copy()
        for other in {*LEVERS} - {name}:
            kinds[:-1] *= ~log.channel.are(other)
        kinds[edges] = is_out[edges] * np.int8(_EDGE)
        kinds[moves] = np.where(is_out[moves], _STOP, _START)
        lengths = np.diff(np.column_stack([begins, ends]).ravel(), prepend=0, append=size + 1)
        inside = np.flatnonzero((np.arange(len(lengths)) % 2 == 1).repeat(lengths) & (kinds > 0))
        parts.append((2 * inside, kinds[inside], (is_down & (is_out | (kinds == _START)))[inside]))
        # One row can end a trial and begin the next, so each row has two places in the order.
        for places, half, kind in (
            (begins[is_out[begins]], 1, _START),
            (ends[is_out[ends]], 0, _STOP),
            (ends, 0, _END),
        ):
            parts.append((2 * places + half, np.full(len(places), kind, np.int8), is_down[places]))
    key, kinds, held = map(np.concatenate, zip(*parts, strict=True))
    order = key.argsort(kind="stable")
    return _Steps(key[order] >> 1, kinds[order], held[order])


class Work:
    def __init__(
        self,
        log: Columns,
        trials: Sequence[LoggedTrial],
        first_rows: Array,
        last_rows: Array,
        levers: dict[str, Lever],
        instant_levers: Collection[str],
    ) -> None:
        lever = Texts.of([trial.lever for trial in trials])
        rows, has_holds = np.flatnonzero(lever.among(LEVERS)), ~lever.among(instant_levers)
        own = {name: lever.are(name) for name in LEVERS if name in lever.distinct}
        spans: _Spans = {name: (first_rows[on], last_rows[on]) for name, on in own.items()}
        place, kind, held = _steps(log, spans, levers)
        time_us = log.time_us.take(place, mode="clip")
        start, stop, paid = kind == _START, kind == _STOP, (kind == _REWARD) | (kind == _OMISSION)
        moving, after_paid = kind <= _STOP, _before(paid)
        trial_ends = np.flatnonzero(kind == _END)

        # A hold is counted up to the reward. With no blackout, the next encounter begins there.
        counts = moving | (paid & held & ~after_paid)
        counted_us = time_us.copy()
        for_later = np.flatnonzero(~counts)
        counted_us[for_later] = -np.inf
        counted_us = _before(np.maximum.accumulate(counted_us))
        is_open = moving & ~(stop & after_paid & (time_us <= counted_us))
        was_open = _before(is_open)
        begins, ends = np.flatnonzero(is_open > was_open), np.flatnonzero(is_open < was_open)
        encounter = np.arange(len(begins)).repeat(np.diff(begins, append=len(kind)))
        encounter = np.concatenate([np.zeros(len(kind) - len(encounter), int), encounter])

        # An activity ends at an edge or a stop, and began at the start or the edge before that.
        acts = np.flatnonzero(moving)
        began = np.where(start[acts], acts, _before(acts))
        spent_us = time_us[acts] - time_us[began]
        down, censored, starts = held[acts], stop[acts], start[acts]
        waits = ~down & ~starts & is_open[acts]
        brief = spent_us < TAP_US
        firsts = np.flatnonzero(waits | (starts & down))
        paused = encounter[acts[firsts]]
        is_first = paused != _before(paused, -1)
        firsts, paused = firsts[is_first], paused[is_first]

        def totals(steps: Array, amounts_us: Array) -> Array:
            return np.bincount(encounter[steps], amounts_us, len(begins)).astype(float)

        holds = np.flatnonzero(held & counts & ~start & (is_open | paid))
        held_us = totals(holds, time_us[holds] - counted_us[holds])
        clock_us = held_us + totals(acts, spent_us * waits)
        work_us = held_us + totals(acts, spent_us * (waits & brief & ~censored))
        pause_us, pause_censored = np.full(len(begins), np.nan), np.zeros(len(begins), bool)
        pause_us[paused], pause_censored[paused] = spent_us[firsts], censored[firsts]

        trial = trial_ends.searchsorted(begins)
        payments, rewards = np.flatnonzero(paid), np.flatnonzero(log.event.are("reward"))
        paid_by_end = payments.searchsorted(trial_ends)
        number = payments.searchsorted(begins) - _before(paid_by_end)[trial] + 1
        rewards_at_start = rewards.searchsorted(first_rows[rows])
        cut_short = kind[ends] == _END
        # A trial that ends with its reward has no further encounter.
        kept = ~(cut_short & (clock_us == 0) & (number > 1))
        encounters = {
            "trial_row": rows[trial],
            "encounter": number,
            "rewards_before": rewards.searchsorted(place[begins]) - rewards_at_start[trial],
            "start_s": np.where(start[begins], time_us[begins], counted_us[begins]),
            "end_s": time_us[ends],
            **{"clock_s": clock_us, "work_s": work_us, "held_s": held_us, "pause_s": pause_us},
            "pause_censored": pause_censored,
            "outcome": kind[ends] - _REWARD,
        }
        self.encounters: Table = {name: cells[kept] for name, cells in encounters.items()}
        if instant_levers:
            unknown = ~has_holds[self.encounters["trial_row"]]
            self.encounters["work_s"][unknown] = self.encounters["held_s"][unknown] = np.nan

        first = np.zeros(len(acts), bool)
        first[firsts] = True
        activity = ~down * (np.int8(_LEISURE) - brief)
        activity[firsts] = _PAUSE
        belongs_to = encounter[began]
        listed = waits | (down & ~starts)
        if instant_levers:
            listed &= has_holds[rows[trial[belongs_to]]]
        shown = np.flatnonzero((listed | first) & kept[belongs_to])
        last = shown[acts[shown].searchsorted(ends[cut_short & kept]) - 1]
        activity[last[~down[last] & censored[last] & ~brief[last]]] = _CENSORED_BOUT
        self.activities: Table = {
            "encounter_row": (kept.cumsum() - 1)[belongs_to[shown]],
            "activity": activity[shown],
            "start_s": time_us[began[shown]],
            "duration_s": spent_us[shown],
            "censored": censored[shown],
            "first": first[shown],
        }

        is_opening, of_trial = trial != _before(trial, -1), rows[trial]

        def by_trial(amounts: Array, places: Array = of_trial) -> Array:
            return np.bincount(places, amounts, len(trials)).astype(float)

        def allocation(counted: Array) -> Array:
            whole_us = by_trial(clock_us * counted) * has_holds
            return by_trial(work_us * counted) / np.where(whole_us, whole_us, np.nan)

        first_pause_us = np.full(len(trials), np.nan)
        first_pause_us[of_trial[is_opening]] = pause_us[is_opening]
        self.scores: Table = {
            "clock_s": by_trial(clock_us),
            "time_allocation": allocation(np.ones_like(is_opening)),
            "time_allocation_later": allocation(~is_opening),
            "first_pause_s": first_pause_us,
            "first_pause_censored": by_trial(pause_censored & is_opening) > 0,
            # Rewards and omissions that ended an encounter: not the other lever's or the operator's
            "paid": by_trial(np.diff(paid_by_end, prepend=0), rows).astype(int),
            "has_holds": has_holds,
        }

"""Parse a log into trials, reward encounters and activities.

Live sessions use this module, so it must not import pandas.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from math import isnan, nan

import numpy as np

from chamber.events import EDGES, LEVERS, Row
from chamber.record.columns import Array, Columns
from chamber.record.encounters import Work, read_lever
from chamber.record.trials import FREE, REMARKS, Trials
from chamber.stimulation import ELECTRICAL, Stimulus


def _by_channel(log: Columns, chosen: Array) -> dict[str, Array]:
    places = np.flatnonzero(chosen)
    times_us, codes = log.time_us[places], log.channel.codes[places]
    return {
        log.channel.distinct[n]: times_us[codes == n] for n in np.flatnonzero(np.bincount(codes))
    }


class Parsed:
    def __init__(
        self,
        log: Columns | Iterable[Row],
        strength: float = nan,
        fixed_levers: Collection[str] = (),
        lanes: Collection[str] = (),
        instants: Collection[str] = (),
        stimulus: Stimulus = ELECTRICAL,
    ) -> None:
        """`fixed_levers` are always out. Each of a state task's `lanes` can have a trial under way.
        The presses of `instants`, such as `lever_left`, have no length: their only activity is the
        wait for the first."""
        log = log if isinstance(log, Columns) else Columns.of(log)
        event, detail = log.event, log.detail
        counts = np.bincount(event.codes).tolist()
        self.counts = Counter(dict(zip(event.distinct, counts, strict=True)))
        """The number of rows of each event."""
        self.end_us = log.end_us
        is_onset = event.are("input_on") & ~detail.containing("already=1")
        onsets = np.flatnonzero(is_onset)
        self.responses_us = _by_channel(log, is_onset | event.are("lever_down"))
        """By channel, the presses of each lever and the onsets of every other input."""
        self.rewards_us = _by_channel(log, event.are("reward"))
        self.presses = sum(map(len, self.responses_us.values()))
        free = event.codes[detail.containing(FREE)].tolist()
        self.free_doses = sum(event.distinct[n] in ("reward", "omission", "shock") for n in free)

        brief = np.flatnonzero(detail.containing("brief="))
        remarks = event.among(REMARKS)
        remarks[brief] |= np.array(
            [row.event in EDGES and row.values.get("brief") == "1" for row in log.rows(brief)], bool
        )
        self.remarks = log.rows(np.flatnonzero(remarks))
        """The rows about the session's health: faults, alarms, pauses, brief edges and so on."""

        trials = Trials(strength, lanes, stimulus)
        trials.read(log)
        self.trials = trials.all

        instant = {lever for lever in LEVERS if f"lever_{lever}" in instants}
        names = {trial.lever for trial in self.trials} & {*LEVERS}
        names.update(self.responses_us)
        levers = {n: read_lever(log, n, n in fixed_levers, n in instant) for n in names}
        presses = np.sort(np.concatenate([onsets, *(lever.presses for lever in levers.values())]))
        firsts = np.array([trial.first_row for trial in self.trials], int)
        lasts = np.array([trial.last_row for trial in self.trials], int)
        work = Work(log, self.trials, firsts, lasts, levers, instant)
        self.encounters, self.activities = work.encounters, work.activities
        rewards, omissions = (np.flatnonzero(event.are(name)) for name in ("reward", "omission"))
        self.scores = work.scores | {
            name: rows.searchsorted(lasts) - rows.searchsorted(firsts)
            for name, rows in (("presses", presses), ("rewards", rewards), ("omissions", omissions))
        }
        """For each trial, what the animal did in it."""


def allocation_of(rows: Iterable[Row]) -> float | None:
    """Return the time allocation of the last trial in these rows."""
    shares = Parsed(rows).scores["time_allocation"].tolist()
    return shares[-1] if shares and not isnan(shares[-1]) else None

"""What an operant lab looks at first. It needs only the times of responses and rewards, so it suits
every task, and logs that have no releases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf, nan

import numpy as np

from chamber.analysis.arrays import Column, Floats
from chamber.record.parsed import Parsed
from chamber.units import SECOND

MOST_BINS = 24
_WIDTHS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600)


def _seconds(times_us: Mapping[str, Floats]) -> dict[str, Floats]:
    return {channel: times_us[channel] / SECOND for channel in sorted(times_us)}


def _joined(parts: Mapping[str, Floats]) -> tuple[Floats, Column]:
    """Return all the times in order, and the place of each one's channel among the parts."""
    times_s = np.concatenate([[], *parts.values()])
    order = times_s.argsort(kind="stable")
    return times_s[order], np.arange(len(parts)).repeat([*map(len, parts.values())] or 0)[order]


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else nan


@dataclass(frozen=True)
class Responding:
    """One session. Times are in order, by channel. A reward may have '' for its channel."""

    duration_s: float
    responses_s: dict[str, Floats]
    rewards_s: dict[str, Floats]
    stops_s: Floats
    """A row for each time that the session was paused: from when, and until when."""

    @classmethod
    def of(cls, parsed: Parsed) -> "Responding":
        stops_us: list[int] = []
        for row in parsed.remarks:
            if row.event == ("resume" if len(stops_us) % 2 else "pause"):
                stops_us.append(row.time_us)
        stops_us += [parsed.end_us] * (len(stops_us) % 2)
        times = _seconds(parsed.responses_us), _seconds(parsed.rewards_us)
        return cls(parsed.end_us / SECOND, *times, np.reshape(stops_us, (-1, 2)) / SECOND)

    def _unbroken(self, starts_s: Floats, ends_s: Floats) -> Floats:
        """Return the lengths of those intervals in which the session was never paused."""
        begun = self.stops_s[:, 0].searchsorted(ends_s)
        over = self.stops_s[:, 1].searchsorted(starts_s, "right")
        return np.asarray((ends_s - starts_s)[begun <= over])

    def per_minute(self, channel: str) -> float:
        """Return the rate of responses, over the time for which the session was not paused."""
        running_s = self.duration_s - float(np.diff(self.stops_s).sum())
        return 60 * len(self.responses_s.get(channel, ())) / running_s if running_s > 0 else nan

    @property
    def bin_edges_s(self) -> Floats:
        """Bins of a round width. The last ends with the session."""
        fitting = (width for width in _WIDTHS_S if self.duration_s <= width * MOST_BINS)
        width_s = next(fitting, 3600 * ceil(self.duration_s / 3600 / MOST_BINS))
        return np.append(np.arange(0, self.duration_s or 1, width_s), self.duration_s or 1)

    def binned(self, times_s: Floats) -> Column:
        """Count in each bin. A time on an edge is in the later bin."""
        return np.histogram(times_s.clip(0), self.bin_edges_s)[0]

    def intervals_s(self, channel: str) -> Floats:
        """Return the inter-response times: from each onset to the next on the same channel."""
        times_s = self.responses_s.get(channel, np.empty(0))
        return self._unbroken(times_s[:-1], times_s[1:])

    @cached_property
    def earned_s(self) -> dict[str, Floats]:
        """The rewards, by the input that earned them: the one that they name, or else the one that
        had the latest response."""
        (rewards_s, named), (times_s, inputs) = _joined(self.rewards_s), _joined(self.responses_s)
        places = {channel: place for place, channel in enumerate(self.responses_s)}
        own = np.array([places.get(channel, -1) for channel in self.rewards_s], int)[named]
        latest = np.append(-1, inputs)[times_s.searchsorted(rewards_s, "right")]
        earners = np.where(own < 0, latest, own)
        return {channel: rewards_s[earners == place] for channel, place in places.items()}

    def pauses_s(self, channel: str) -> Floats:
        """Return the times from a reward to the next response on the input that earned it.

        A pause that another reward or the session's end cuts short is left out.
        """
        if not len(rewards_s := self.earned_s.get(channel, np.empty(0))):
            return rewards_s
        times_s, every_s = self.responses_s[channel], _joined(self.rewards_s)[0]
        next_s, limit_s = (
            np.append(own, inf)[own.searchsorted(rewards_s, "right")] for own in (times_s, every_s)
        )
        seen = (next_s <= limit_s) & (next_s < inf)
        return self._unbroken(rewards_s[seen], next_s[seen])

    @cached_property
    def medians_s(self) -> dict[str, tuple[float, float]]:
        """For each input that had a response, those of its `intervals_s` and its `pauses_s`."""
        return {
            channel: (_median(self.intervals_s(channel)), _median(self.pauses_s(channel)))
            for channel in self.responses_s
        }

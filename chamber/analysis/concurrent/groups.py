"""The sessions that may be pooled: those of one subject, origin, drug and strength."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from chamber.analysis.concurrent.stays import Timeline
from chamber.analysis.concurrent.transitions import Transition, transitions_of
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import records
from chamber.analysis.labels import STRENGTHS, described
from chamber.units import number


@dataclass(frozen=True)
class SessionGroup:
    subject: str | None
    origin: str | None
    drug: str | None
    currents_ua: tuple[float, ...]
    """More than one if the current was changed during each of its sessions."""
    powers_mw: tuple[float, ...]

    @property
    def labels(self) -> dict[str, Any]:
        both = zip(STRENGTHS, (self.currents_ua, self.powers_mw), strict=True)
        strengths = {key: " and ".join(map(number, values)) or None for key, values in both}
        return {"subject": self.subject, "origin": self.origin} | strengths | {"drug": self.drug}

    @property
    def name(self) -> str:
        return described(self.labels)


class Member(NamedTuple):
    session: str
    row: int
    timeline: Timeline


def session_groups(data: Dataset, rows: Sequence[int]) -> dict[SessionGroup, list[Member]]:
    """Group the sessions at these rows. Protocols and phases are pooled, as fits compare
    schedules."""
    sessions, found = records(data.sessions), dict[SessionGroup, list[Member]]()
    for row, timeline in zip(rows, data.timelines(rows), strict=True):
        own, own_key = sessions[row], data.recordings[row].header.stimulus.key
        strengths = (tuple(sorted(timeline.strengths)) * (key == own_key) for key in STRENGTHS)
        group = SessionGroup(own["subject"], own["origin"], own["drug"], *strengths)
        found.setdefault(group, []).append(Member(own["session"], row, timeline))
    return found


def transitions(members: list[Member]) -> list[Transition]:
    return [found for member in members for found in transitions_of(*member)]

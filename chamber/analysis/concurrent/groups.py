"""The sessions that may be pooled: those of one subject, origin and drug."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from chamber.analysis.concurrent.stays import Course, read_course
from chamber.analysis.concurrent.transitions import Transition, transitions_of
from chamber.analysis.dataset import Dataset
from chamber.analysis.mountain import described


@dataclass(frozen=True)
class Labelled:
    subject: str | None
    origin: str | None
    drug: str | None

    @property
    def name(self) -> str:
        return described({"subject": self.subject, "drug": self.drug, "origin": self.origin})


class Member(NamedTuple):
    session: str
    row: int
    course: Course


def groups(data: Dataset) -> Iterator[tuple[Labelled, list[Member]]]:
    names = data.sessions["session"]
    for labels, rows in data.sessions.groups("subject", "origin", "drug"):
        members = [Member(names[n], n, read_course(data.recordings[n])) for n in rows.tolist()]
        yield Labelled(**labels), members


def transitions(members: list[Member]) -> list[Transition]:
    return [found for member in members for found in transitions_of(*member)]

"""Sessions as DataFrames, which every analysis shares. docs/analyses.md lists the columns."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, groupby, repeat
from operator import add

import numpy as np
import pandas as pd
from pandas import DataFrame

from chamber.analysis import joins, state_task
from chamber.analysis.arrays import Column
from chamber.analysis.concurrent.stays import Timeline, read_timeline, timeline_of
from chamber.analysis.everyday import Responding
from chamber.analysis.frames import frame, pack
from chamber.analysis.reading import (
    LogAgain,
    read_sessions,
    without_garbage_collection,
    workers_for,
)
from chamber.analysis.session_rows import (
    LABELS,
    SESSIONS,
    TRIALS,
    Details,
    SessionRows,
    Sizes,
)
from chamber.analysis.state_task import OwnColumn, OwnTable, state_plan
from chamber.errors import DamageWarning, InputError, RecordWarning
from chamber.events import Row
from chamber.progress import tracked
from chamber.record.archive import damage_message
from chamber.record.columns import Columns
from chamber.record.encounters import Table
from chamber.record.folder import Recording
from chamber.units import SECOND, counted
from chamber.workers import Mapper, T, workers

_TRIAL_TIMES = ("start_s", "end_s", "clock_s", "first_pause_s", "paused_s")
_VISITS = {
    **{"session_row": int, "lane": str, "state": str},
    **{"start_s": float, "end_s": float, "censored": bool},
}
_PIECE_ROWS = 200_000
_NO_RELEASES = "it has presses but no releases, so its trials have no holds and no time allocation"


class Dataset:
    """A column such as `trial_row` holds the index of a row in that other table."""

    def __init__(self, recordings: Sequence[Recording], mapper: Mapper = map) -> None:
        self.mapper = mapper
        """A `map` for long work, which other processes may do."""
        self.recordings: list[Recording] = []
        """Those that could be read. There is a warning for each of the others."""
        self.remarks: list[list[Row]] = []
        """For each session, the rows about its health."""
        self.own_columns: dict[str, list[dict[str, OwnColumn]]] = {"sessions": [], "trials": []}
        """In these two tables, the columns that each session adds."""
        self._own: dict[str, list[DataFrame]] = {"sessions": [], "trials": []}
        self._parts: dict[str, list[Table | Column]] = {"sessions": [], "trials": []}
        self._kept: list[tuple[Columns, Details]] = []
        self._before = [Sizes(0, 0, 0)]
        """For each session, the sizes of all those before it."""
        self._with_one_lever: set[int] = set()
        found = tracked(read_sessions(recordings, mapper), "Reading sessions", len(recordings))
        with without_garbage_collection():
            for rows, recording in zip(found, recordings, strict=True):
                if isinstance(rows, SessionRows):
                    self._add(recording, rows)
                elif not recording.excluded:
                    warnings.warn(
                        damage_message(recording.folder, rows), DamageWarning, stacklevel=2
                    )
        if recordings and not self.recordings:
            raise InputError(f"{recordings[0].folder}: no session here can be used")

    def __repr__(self) -> str:
        tables = "sessions, trials, encounters, activities, stays, visits, events"
        return f"<Dataset of {counted(len(self.recordings), 'session')}, with the tables {tables}>"

    def _add(self, recording: Recording, rows: SessionRows) -> None:
        if not rows.trials["has_holds"].all():
            warnings.warn(f"{recording.folder}: {_NO_RELEASES}", RecordWarning, stacklevel=2)
        row, before = len(self.recordings), self._before[-1]
        self.recordings.append(recording)
        self._parts["sessions"].append(rows.session)
        self._parts["trials"].append(rows.trials | {"session_row": np.full(rows.sizes.trials, row)})
        self._add_own("sessions", rows.own_session, row, [0])
        self._add_own("trials", rows.own_trials, before.trials, rows.own_places)
        self.remarks.append(rows.remarks)
        self._before.append(Sizes(*map(add, before, rows.sizes)))
        if rows.has_one_lever:
            self._with_one_lever.add(row)
        if rows.kept:
            self._kept.append(rows.kept)

    def _add_own(self, name: str, table: OwnTable, first: int, places: Sequence[int]) -> None:
        self.own_columns[name].append(table.columns)
        if table.cells:
            self._own[name].append(DataFrame(table.cells, [first + n for n in places]))

    @cached_property
    def sessions(self) -> DataFrame:
        table = joins.with_own(
            frame(SESSIONS, *self._parts.pop("sessions", ())), self._own["sessions"]
        )
        own = self.own_columns["sessions"]
        summaries = [[name for name in each if each[name].role == "summary"] for each in own]
        if any(summaries):  # only then, since this reads again each header that a worker read
            for row in state_task.summarised_later(self.recordings):  # or it would count twice
                table.loc[row, summaries[row]] = np.nan
        return table

    @cached_property
    def trials(self) -> DataFrame:
        table = frame(TRIALS, *self._parts.pop("trials", ()), in_us=_TRIAL_TIMES)
        table = joins.with_own(table, self._own["trials"])
        return joins.with_labels(table, self.sessions, "session_row", *LABELS)

    @cached_property
    def encounters(self) -> DataFrame:
        work = self._work(range(len(self.recordings)))
        return self._labelled_encounters(joins.encounters(table for table, _ in work))

    @cached_property
    def activities(self) -> DataFrame:
        work = self._work(range(len(self.recordings)))
        return joins.labelled_activities(
            joins.activities(table for _, table in work), self.encounters
        )

    @cached_property
    def events(self) -> DataFrame:
        """Every row of every log."""
        return self._events(self._each("events"))

    @cached_property
    def visits(self) -> DataFrame:
        """Each stay of a state task's lane in a state."""
        return self._visits(self._each("visits"))

    @cached_property
    def stays(self) -> DataFrame:
        """Visits to a lever, on the schedule clock, in sessions that had both levers out."""
        return self._stays(range(len(self.recordings)))

    @cached_property
    def responding(self) -> list[Responding]:
        """For each session, the times of its responses and rewards."""
        return [details.responding for details in self._details(range(len(self.recordings)))]

    def work_in(self, trials: DataFrame) -> tuple[DataFrame, DataFrame]:
        """Return the encounters and the activities of just the sessions that hold these trials,
        with `trial_row` as their only label, and with categories for text. Unlike the whole tables,
        they need little memory."""
        sessions = np.unique(trials["session_row"]).tolist()
        work = [*self._work(sessions)]
        encounters = joins.encounters(table for table, _ in work)
        activities = joins.activities(table for _, table in work)
        activities["trial_row"] = encounters["trial_row"].to_numpy()[activities["encounter_row"]]
        return encounters, activities

    def rows(self, session_row: int) -> list[Row]:
        """Return one session's log."""
        return self._log(session_row).columns().rows()

    def timelines(self, session_rows: Sequence[int]) -> Iterator[Timeline]:
        return self._from_logs(timeline_of, session_rows)

    def pieces(self, name: str) -> Iterator[DataFrame]:
        """Yield a table a few sessions at a time, so that it need not fit in memory."""
        if name in ("sessions", "trials"):
            yield getattr(self, name)
            return
        for _, group in groupby(self._each(name), lambda n: self._before[n].rows // _PIECE_ROWS):
            some = [*group]
            if name in ("encounters", "activities"):
                first = self._before[some[0]].encounters
                work = [*self._work(some, first)]
                table = self._labelled_encounters(joins.encounters(table for table, _ in work))
                table.index += first
                if name == "activities":
                    table = joins.labelled_activities(
                        joins.activities(acts for _, acts in work), table
                    )
                yield table
            else:
                makers = {"events": self._events, "visits": self._visits, "stays": self._stays}
                yield makers[name](some)

    def _each(self, name: str) -> Iterable[int]:
        return tracked(range(len(self.recordings)), f"Listing {name}")

    def _work(self, sessions: Sequence[int], first: int = 0) -> Iterator[tuple[Table, Table]]:
        """Yield the encounters and the activities of each. Encounters count on from `first`."""
        for n, (encounters, acts, _) in zip(sessions, self._details(sessions), strict=True):
            yield (
                encounters | {"trial_row": encounters["trial_row"] + self._before[n].trials},
                acts | {"encounter_row": acts["encounter_row"] + first},
            )
            first += len(encounters["trial_row"])

    def _details(self, sessions: Sequence[int]) -> Iterator[Details]:
        """The sessions must be in order."""
        kept = [self._kept[n][1] for n in sessions if n < len(self._kept)]
        return chain(kept, self._from_logs(Details.in_log, sessions[len(kept) :]))

    def _from_logs(
        self, work: Callable[[Recording, Columns], T], sessions: Sequence[int]
    ) -> Iterator[T]:
        found = self.mapper(LogAgain.given_to, map(self._log, sessions), repeat(work))
        return tracked(found, "Going through the logs", len(sessions))

    def _log(self, n: int) -> LogAgain:
        size = self._before[n + 1].rows - self._before[n].rows
        return LogAgain(self.recordings[n], size, self._kept[n][0] if n < len(self._kept) else None)

    def _labelled_encounters(self, table: DataFrame) -> DataFrame:
        labels = "subject", "session", "trial"
        return joins.with_labels(joins.as_text(table, "outcome"), self.trials, "trial_row", *labels)

    def _events(self, sessions: Iterable[int]) -> DataFrame:
        logs = {n: self._log(n).columns() for n in sessions}
        times_us = [log.time_us for log in logs.values()]
        columns = {
            "session_row": np.repeat([*logs], [*map(len, times_us)]),
            "time_s": np.concatenate(times_us) / SECOND,
        }
        for name in ("event", "channel", "detail"):
            columns[name] = joins.texts([getattr(log, name) for log in logs.values()])
        table = DataFrame(columns, copy=False)
        return joins.with_labels(table, self.sessions, "session_row", "subject", "session")

    def _visits(self, sessions: Iterable[int]) -> DataFrame:
        parts = [
            pack(
                _VISITS,
                ((n, *visit) for visit in state_task.visits(self.rows(n), not state_plan(each))),
            )
            for n in sessions
            if state_plan(each := self.recordings[n]) or ("state", "") in each.imported_events
        ]
        table = joins.in_seconds(_VISITS, parts)
        table = table.sort_values(["session_row", "start_s"], kind="stable", ignore_index=True)
        return joins.with_labels(table, self.sessions, "session_row", "subject", "session")

    def _stays(self, sessions: Iterable[int]) -> DataFrame:
        found = [n for n in sessions if n not in self._with_one_lever]
        parts = {n: own.stays for n, own in zip(found, self.timelines(found), strict=True)}
        parts = parts or {0: read_timeline(self.recordings[0], []).stays}
        table = pd.concat(parts, names=["session_row"]).reset_index(0).reset_index(drop=True)
        return joins.with_labels(
            table, self.sessions, "session_row", "subject", "session", "origin"
        )


@contextmanager
def with_workers(recordings: Sequence[Recording]) -> Iterator[Dataset]:
    """Only a command may use workers, since each would run a user's script again."""
    with workers(workers_for(recordings)) as mapper:
        yield Dataset(recordings, mapper)

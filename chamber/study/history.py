"""Where a subject stands in a study, worked out from its logs, wherever they lie.

Each header says where the subject stood before that session, so usually the last few sessions are
enough. If any was amended, or they come from several folders or computers, all are added up anew.
The phase and its counts are shared by all drug labels, but each label has a survey of its own.
In format 1 they shared one: whichever label runs next goes on with it.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from chamber.errors import InputError, RecordWarning
from chamber.injection import label_key
from chamber.progress import tracked
from chamber.protocol.phases import MAX_IN_A_ROW, Stage
from chamber.protocol.study_progress import StudyProgress
from chamber.record.archive import Archive, StoredSession, has_one_numbering, moment
from chamber.study.contribution import Contribution, outcome_of
from chamber.study.moves import Move, moves_of
from chamber.study.segments import advanced

Entry = StoredSession | Move


def protocol_key(name: str) -> str:
    """As in a folder's name, and in any letter case, since Windows does not tell cases apart."""
    return re.sub(r"[^\w-]+", "-", name).casefold()


@dataclass
class _Survey:
    trial_list: str
    first: int
    """The number of the survey in which `done` begins."""
    done: list[int]
    """How often each test has been completed."""

    @classmethod
    def of(cls, progress: StudyProgress) -> "_Survey":
        done = [int(test not in progress.owed) for test in range(progress.survey_size)]
        return cls(progress.trial_list, progress.survey, done)

    @property
    def finished(self) -> int:
        return min(self.done, default=0)

    def onto(self, progress: StudyProgress) -> StudyProgress:
        return replace(
            progress,
            survey=self.first + self.finished,
            owed=tuple(test for test, count in enumerate(self.done) if count == self.finished),
            survey_size=len(self.done),
            trial_list=self.trial_list,
        )


class _Sum:
    """Adds sessions and moves up, in order, in the phases of `course`."""

    def __init__(self, subject: str, course: Sequence[Stage], entries: Sequence[Entry]) -> None:
        self.shared = StudyProgress()
        self.surveys: dict[str, _Survey] = {}
        self.inherited: _Survey | None = None
        """The survey of format 1, until a label takes it over."""
        self._subject, self._course = subject, list(course)
        self._names = self._last_names = [stage.name for stage in course]
        self._has_begun = False
        self._lost: str | None = None
        for entry in tracked(entries, f"Reading the history of {subject}"):
            if isinstance(entry, Move):
                self._move(entry)
            else:
                self._session(entry)
        if self._lost:
            raise InputError(self._lost)

    def _matching_phase(self, names: list[str], phase: int) -> int | None:
        """Phases are known by name, so that one can be added without moving the subject."""
        old, new = ([name.casefold() for name in each] for each in (names, self._names))
        if old == new:
            return phase
        if phase > len(old):
            return None
        name = old[phase - 1]
        places = [place for place, other in enumerate(new, 1) if other == name]
        if len(places) == old.count(name):
            return places[old[: phase - 1].count(name)]
        if old[:phase] == new[:phase] or len(old) == 1:
            return phase
        if not places and len(old) == len(new) and new[phase - 1] not in old:
            message = (
                f"phase {phase} was {name}, and {self._subject} goes on in it as {new[phase - 1]}"
            )
            warnings.warn(message, RecordWarning, stacklevel=2)
            return phase
        return None

    def _phase(self, names: list[str], phase: int, where: str) -> int | None:
        found, self._last_names = self._matching_phase(names, phase), names
        self._lost = None
        if not found:
            self._lost = (
                f"{where}: {self._subject} was in phase {phase} of {', '.join(names)}, and it is "
                f"not clear which that is among {', '.join(self._names)}: give the phases their "
                "old names, or choose one with `chamber phase --to`"
            )
        return found

    def _move(self, move: Move) -> None:
        names = move.course or self._last_names
        if phase := self._phase(names, max(1, move.phase), f"the move of {move.time[:10]}"):
            self._begin(StudyProgress(phase=phase, kept=move.kept))

    def _begin(self, progress: StudyProgress) -> None:
        self.shared, self.surveys, self.inherited, self._has_begun = progress, {}, None, True

    def _session(self, session: StoredSession) -> None:
        counts = session.subject == self._subject and not session.excluded
        ran_as_own = session.facts.subject == self._subject
        if not counts and (self._has_begun or not ran_as_own):
            return
        try:
            outcome = outcome_of(session)
        except InputError:
            if counts:
                raise
            self._has_begun = True  # the next header counts this session, so it is no guide
            return
        for added in outcome.contributions:
            if not ran_as_own:
                phase = self._matching_phase(outcome.phase_names, added.before.phase)
                if phase != advanced(self._course, self.shared).phase:
                    continue  # it ran in another rat's phase
            elif not (phase := self._phase(outcome.phase_names, added.before.phase, session.path)):
                continue
            if ran_as_own and not self._has_begun:
                self._begin(replace(added.before, phase=phase))
                if outcome.format == 1:
                    self.inherited = _Survey.of(added.before)
                else:
                    self.surveys[label_key(session.facts.drug)] = _Survey.of(added.before)
            self._has_begun = True
            if counts and self._is_next(phase, outcome.phase_names, added.before.phase):
                self._begin(StudyProgress(phase=phase, kept=self.shared.kept))
            if counts and phase == self.shared.phase:
                survey = self._survey(label_key(session.drug), outcome.format)
                self._add(added, survey, ran_as_own)
                if outcome.format == 1:  # this label's next survey must have a number of its own
                    number = survey.first + survey.finished + 1
                    self.surveys[label_key(session.drug)] = _Survey("", number, [])

    def _is_next(self, phase: int, names: list[str], was: int) -> bool:
        """Whether a session's phase comes after the subject's, now or in the order it had then."""
        if phase >= self.shared.phase or names == self._names:
            return phase > self.shared.phase
        return self._names[self.shared.phase - 1] in names[: was - 1]

    def _survey(self, label: str, header_format: int) -> _Survey:
        if header_format == 1:
            self.inherited = self.inherited or _Survey("", 1, [])
            return self.inherited
        if self.inherited:
            self.surveys[label], self.inherited = self.inherited, None
        return self.surveys.setdefault(label, _Survey("", 1, []))

    def _add(self, added: Contribution, survey: _Survey, ran_as_own: bool) -> None:
        shared, before = self.shared, added.before
        if survey.trial_list != before.trial_list and (ran_as_own or not survey.trial_list):
            survey.first += survey.finished + (len(set(survey.done)) > 1)
            survey.trial_list, survey.done = before.trial_list, [0] * before.survey_size
        finished = survey.finished
        for test in added.tests if survey.trial_list == before.trial_list else ():
            survey.done[test] += 1
        summaries = shared.summaries
        if added.summary is not None and added.sessions:
            summaries = *summaries, added.summary
        elif added.summary and summaries and summaries[-1:] == before.summaries[-1:]:
            summaries = *summaries[:-1], added.summary
        self.shared = replace(
            shared,
            sessions=round(shared.sessions + added.sessions, 6),
            surveys=shared.surveys + survey.finished - finished,
            last_vi_us=before.last_vi_us,
            kept=shared.kept | added.kept,
            summaries=summaries[-MAX_IN_A_ROW:],
        )


class History:
    """One subject on one protocol. Real, emulated and simulated sessions are counted apart."""

    def __init__(self, archive: Archive, subject: str, protocol: str, origin: str) -> None:
        self._subject = subject
        every_move = moves_of(archive, subject)
        moves = {path: move for path, move in every_move.items() if move.origin == origin}
        self.names = {protocol_key(protocol)}
        """Its name, and any others that the study has had."""
        renamings = [
            {protocol_key(move.protocol), protocol_key(move.continues)}
            for move in moves.values()
            if move.continues
        ]
        for _ in renamings:
            self.names = self.names.union(*(pair for pair in renamings if pair & self.names))
        found: dict[str, Entry] = {
            path: move
            for path, move in moves.items()
            if protocol_key(move.protocol) in self.names and not move.continues
        }
        found |= {
            session.path: session
            for session in archive.of(subject)
            if session.facts.origin in (origin, "")
            and (protocol_key(session.facts.protocol) in self.names or not session.facts.origin)
        }
        by_number = [found[path] for path in sorted(found)]
        by_time = sorted(by_number, key=_time)
        numbered = has_one_numbering(found)
        if numbered and by_number != by_time:  # a clock was wrong, or a folder has a new number
            numbered = _steps_back(by_number) < _steps_back(by_time)
        self.entries = by_number if numbered else by_time
        # Another computer may have given the number of one of these to anything else.
        own = (s.path for s in archive.of(subject) if s.facts.subject == subject)
        numbered = numbered and has_one_numbering([*every_move, *own])
        self._is_one_chain = numbered and not any(
            (change.excluded, change.subject, change.drug) != (None, None, None)
            for session in self.sessions
            for change in session.amendments
        )

    @property
    def sessions(self) -> list[StoredSession]:
        return [entry for entry in self.entries if isinstance(entry, StoredSession)]

    def _last_of(self, label: str) -> list[Entry]:
        """Return the label's last session since any move. A damaged one could be of any label."""
        for entry in reversed(self.entries):
            if isinstance(entry, Move):
                break
            if label_key(entry.drug) == label or not entry.facts.identity:
                return [entry]
        return []

    def progress(self, course: Sequence[Stage], drug: str | None = None) -> StudyProgress:
        """Raise InputError if a session that it depends on is damaged."""
        label = label_key(drug)
        if not self._is_one_chain:
            whole = own = _Sum(self._subject, course, self.entries)
        else:
            # A move of format 1 is read in the phases of the session before it.
            old_move = self.entries and getattr(self.entries[-1], "course", ()) is None
            whole = own = _Sum(self._subject, course, self.entries[-2 if old_move else -1 :])
            if (last := self._last_of(label)) != self.entries[-1:]:
                own = _Sum(self._subject, (), [])
                if last and isinstance(last[0], StoredSession):
                    outcome_of(last[0])
                    with suppress(InputError):  # its phase is no longer in the study
                        own = _Sum(self._subject, course, last)
        survey = own.surveys.get(label) if own.shared.phase == whole.shared.phase else None
        return (whole.inherited or survey or _Survey("", 1, [])).onto(whole.shared)


def _steps_back(entries: Sequence[Entry]) -> int:
    """Count the sessions that began at an earlier place than the one before had reached."""
    steps, reached = 0, (0, 0.0)
    for entry in entries:
        if isinstance(entry, Move):
            reached = entry.phase, 0
            continue
        with suppress(InputError):
            for added in outcome_of(entry).contributions:
                before = added.before
                steps += (before.phase, before.sessions) < reached
                reached = before.phase, round(before.sessions + added.sessions, 6)
    return steps


def _time(entry: Entry) -> datetime:
    return moment(entry.time if isinstance(entry, Move) else entry.facts.started)

"""Going on with a session that a crash or a power cut left unfinished."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from chamber.errors import InputError
from chamber.events import Row, note_halt
from chamber.injection import Injection, drug_given
from chamber.protocol.plan import strength_of, trains_of
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.record.archive import Archive, StoredSession, in_time_order, moment
from chamber.record.header import Header, Segment
from chamber.record.settings import Settings
from chamber.stimulation import Train
from chamber.study.contribution import outcome_of, whole_tally
from chamber.study.history import protocol_key
from chamber.study.segments import Finished
from chamber.study.unlogged import unlogged_amount, unlogged_doses
from chamber.units import SECOND

STILL_THE_SAME_DAY = timedelta(hours=3)
"""After the last row, even if midnight has passed."""
_MOST_A_DAY = 60


class NearCap(Finished):
    """With what its log may lack, the rat may have reached a cap."""


@dataclass(frozen=True)
class Turn:
    """A place in a box's queue, on one day. A session's header keeps it."""

    day: str
    """When the command first began."""
    number: int


@dataclass(frozen=True)
class TurnSoFar:
    """The sessions that one turn has had: more than one, if it was interrupted before."""

    turn: Turn
    sessions: Sequence[StoredSession]

    @cached_property
    def first(self) -> Header:
        return self.sessions[0].recording().header

    @property
    def is_unfinished(self) -> bool:
        return outcome_of(self.sessions[-1]).ending == "unfinished"

    @property
    def is_between_states(self) -> bool:
        """A halt met a lane between two states, and what its rule set was never logged."""
        return bool(self._logs.lanes_between_states)

    @property
    def is_recent(self) -> bool:
        last, now = self.sessions[-1], datetime.now().astimezone()
        stopped = moment(last.facts.started) + timedelta(microseconds=outcome_of(last).lasted_us)
        return stopped.astimezone().date() == now.date() or now - stopped < STILL_THE_SAME_DAY

    @property
    def strength(self) -> float | None:
        """The operator's last change, if there was one."""
        changes = (outcome_of(session).strength for session in reversed(self.sessions))
        return next(filter(None, changes), None)

    @property
    def weight_g(self) -> float | None:
        first = self.sessions[0]
        return first.amended.weight_g or outcome_of(first).weight_g

    @property
    def counted(self) -> float:
        """How much of a session it has already counted as."""
        return sum(outcome_of(session).contributions[-1].sessions for session in self.sessions)

    @cached_property
    def _logs(self) -> "_Logs":
        return _Logs(self.sessions)

    @property
    def done(self) -> PartDone:
        return self._logs.done

    @property
    def unlogged_doses(self) -> int:
        """Those that its logs may lack. A cap on rewards counts them."""
        return self._logs.unlogged_doses

    def _part_at(self, progress: StudyProgress) -> Segment:
        """Return the part of the first session that the subject is in."""
        for part in self.first.parts:
            if part.standing.phase == progress.phase or self.first.parts[-1].merged:
                return part
        raise Finished(f"{self.first.subject_id} has been moved to another phase")

    def progress_before(self, progress: StudyProgress) -> StudyProgress:
        """Take this turn's counts away, so that it is planned again as it was at first."""
        assert self.first.given
        return replace(
            self._part_at(progress).standing,
            survey=progress.survey,
            owed=progress.owed,
            survey_size=progress.survey_size,
            trial_list=progress.trial_list,
            kept=progress.kept,
            last_vi_us=self.first.given.standing.last_vi_us,
        )

    def _parts_left(self, parts: Sequence[Segment], progress: StudyProgress) -> list[Segment]:
        first, *later = parts
        was, merged = self._part_at(progress), parts[-1].merged
        if was is not self.first.parts[0]:
            first, later = Segment(first.plan.shortened(was.share), first.standing, was.share), []
        done = self._logs.done_in(None if merged else was.standing.phase)
        done.surveys = max(0, progress.surveys - was.standing.surveys)
        if not (plan := first.plan.resumed(done)):
            left = [] if merged else later
        else:
            standing = replace(first.standing, surveys=progress.surveys)
            until_us = first.until_us and max(1, first.until_us - done.lasted_us)
            left = [Segment(plan, standing, first.share, until_us), *later]
        if not (left and self.counted):
            return left
        standing = (parts[-1] if merged else left[0]).standing
        if standing.phase == progress.phase:
            standing = replace(standing, sessions=progress.sessions, summaries=progress.summaries)
        return [Segment(left[0].plan, standing, share=0)]

    def rest_of(self, header: Header, progress: StudyProgress) -> Header:
        """Take what has been done from a whole session. Raise Finished if nothing remains."""
        assert header.settings
        parts, settings = self._parts_left(header.parts, progress), self._settings_left(header)
        if not (parts and settings):
            raise Finished(f"{header.subject_id} had done all of its session")
        continues: dict[str, Any] = {
            "session": self.sessions[-1].folder.name,
            "max_amount": header.settings.max_amount,
        }
        extras: dict[str, Any] = header.extras | {"continues": continues}
        if drug := drug_given(header.extras.get("drug", ""), self.done.injections):
            extras["drug"] = drug
        return replace(header, parts=tuple(parts), settings=settings, extras=extras)

    def _settings_left(self, header: Header) -> Settings | None:
        whole, done = header.settings, self.done
        assert whole
        left = replace(
            whole,
            limit_us=whole.limit_us and whole.limit_us - done.lasted_us,
            max_rewards=whole.max_rewards and whole.max_rewards - done.rewards,
        )
        out_of_time = left.limit_us is not None and left.limit_us < SECOND
        if out_of_time or (left.max_rewards is not None and left.max_rewards < 1):
            return None
        doses, amount = self.unlogged_doses, self._logs.unlogged_amount
        if left.max_rewards:
            if left.max_rewards <= doses:
                raise NearCap(f"{header.subject_id} may have had all of its rewards")
            left = replace(left, max_rewards=left.max_rewards - doses)
        if self.first.stimulus != whole.stimulus:
            return left
        cap = max(0, round(whole.max_amount - done.amount - amount, 3))
        if any(t.with_strength(whole.max_strength).amount > cap for t in trains_of(*header.plans)):
            raise NearCap(f"{header.subject_id} may have reached its {whole.stimulus.cap_key}")
        strength = self._strength_from(whole)
        left = replace(left, current_was_changed=strength != whole.strength)
        return left.giving(whole.stimulus, strength, whole.max_strength, cap)

    def _strength_from(self, whole: Settings) -> float:
        """The operator's raise holds only over the strength that it was made to, and not over
        that of another phase, or of a file that has been edited since."""
        wanted = self.strength or whole.strength
        as_before = all(strength_of(plan) == whole.strength for plan in self.first.plans)
        return wanted if as_before and wanted <= whole.max_strength else min(wanted, whole.strength)


class _Logs:
    """What a turn's logs say. Each is read once."""

    def __init__(self, sessions: Sequence[StoredSession]) -> None:
        self.done = done = PartDone()
        self.lanes_between_states: set[str] = set()
        """At the end of the last log."""
        self.unlogged_doses, self.unlogged_amount = 0, 0.0
        self._by_phase: defaultdict[int, PartDone] = defaultdict(PartDone)
        """Only the times, trials and rewards."""
        self._injected: datetime | None = None
        for session in sessions:
            recording = session.recording()
            header, rows = recording.header, list(recording.rows())
            trains = self._add(header, rows)
            if tally := whole_tally(header, rows):
                done.variables, done.states = tally.variables, tally.states
                done.counts = tally.whole_counts
            if outcome_of(session).ending != "unfinished":
                continue
            settings = header.settings
            assert settings
            trains.update(trains_of(*header.plans))
            self.unlogged_amount += unlogged_amount(trains, settings.max_strength)
            if settings.max_rewards and (tally := tally or header.plans[-1].tally()):
                self.unlogged_doses += unlogged_doses(tally.plan, settings.channels)

    def done_in(self, phase: int | None) -> PartDone:
        """In one phase or in all, as of now: the operator may have taken minutes to go on."""
        part = self.done if phase is None else self._by_phase[phase]
        names = "lasted_us", "running_us", "trials", "rewards", "earned"
        done = replace(self.done, **{name: getattr(part, name) for name in names})
        if self._injected:
            ago = datetime.now().astimezone() - self._injected
            done.since_injection_us = max(0, ago // timedelta(microseconds=1))
        return done

    def _add(self, header: Header, rows: Sequence[Row]) -> set[Train]:
        """Return the trains that it gave. A script's may be larger than its protocol's."""
        done, last_us, trains = self.done, 0, set()
        phase, last_phase = (header.parts[place].standing.phase for place in (0, -1))
        halts: set[str] = set()
        self.lanes_between_states.clear()
        for row in rows:
            event, step_us, last_us = row.event, row.time_us - last_us, row.time_us
            for each in done, self._by_phase[phase]:
                each.lasted_us += step_us
                each.running_us += 0 if halts else step_us
                each.trials += event == "trial_end" and row.detail == "complete=1"
                each.rewards += event == "reward"
                each.earned += event in ("reward", "omission")
            if event == "train":
                trains.add(train := Train.from_row(row.values))
                done.amount += train.amount
            elif event == "injection":
                done.injections.append(Injection.from_row(row.values))
                self._injected = moment(header.started) + timedelta(microseconds=row.time_us)
            elif event == "parameter":
                done.parameters[row.values["name"]] = row.values["value"]
            elif event == "state":
                phase = last_phase
                self.lanes_between_states.discard(row.channel)
            elif event == "missed" and "move" in row.values:
                self.lanes_between_states.add(row.channel)
            elif event == "trial_start" and row.values.get("phase") == str(last_phase):
                phase = last_phase
            else:
                note_halt(halts, row)
        return trains


def latest_turns(archive: Archive, subject: str, protocol: str, origin: str) -> list[TurnSoFar]:
    """Return the subject's turns on its latest day, if that had this protocol."""
    own = [s for s in archive.of(subject) if s.facts.origin == origin and not s.damage]
    found: dict[Turn, list[StoredSession]] = {}
    for session in in_time_order(own)[: -_MOST_A_DAY - 1 : -1]:
        try:
            turn = Turn(**session.recording().header.extras["turn"])
            outcome_of(session)
        except (InputError, KeyError, TypeError):
            break
        if found and turn.day != next(iter(found)).day:
            break
        sessions = found.setdefault(turn, [])
        if session.subject == subject and not session.excluded:
            sessions.insert(0, session)
    return [
        TurnSoFar(turn, sessions)
        for turn, sessions in found.items()
        if sessions and protocol_key(sessions[0].facts.protocol) == protocol_key(protocol)
    ]

"""Which phase, survey and trials a subject's next session holds."""

from dataclasses import replace
from math import inf
from random import Random

from chamber.config.limits import Ceiling
from chamber.errors import InputError
from chamber.protocol.loader import Study
from chamber.protocol.phases import Stage
from chamber.protocol.plan import strength_of
from chamber.protocol.study_progress import StudyProgress
from chamber.record.header import Segment
from chamber.record.settings import Settings
from chamber.units import HOUR, counted, number

LONGEST_WITHOUT_LIMIT_US = 24 * HOUR
NEEDS_A_TIME_LIMIT = (
    "could last over 24 h, so it needs a time limit: "
    "add one such as `stop: {after: 3 h}`, or give --for"
)


class Finished(InputError):
    """The study's last phase is over."""


def _next_phase(progress: StudyProgress) -> StudyProgress:
    return StudyProgress(
        phase=progress.phase + 1, last_vi_us=progress.last_vi_us, kept=progress.kept
    )


def advanced(course: list[Stage], progress: StudyProgress) -> StudyProgress:
    """Return the progress, moved to the next phase if this one is complete."""
    if progress.phase <= len(course) and (until := course[progress.phase - 1].until):
        by_sessions = until.sessions and progress.sessions >= until.sessions
        by_surveys = until.surveys and progress.surveys >= until.surveys
        passed = until.summary and course[progress.phase - 1].passed_in_a_row(progress.summaries)
        if by_sessions or by_surveys or (passed and passed >= until.in_a_row):
            return _next_phase(progress)
    return progress


def _segment(study: Study, progress: StudyProgress, ceiling: Ceiling, seed: int) -> Segment:
    phase = study.phases[progress.phase - 1]
    if phase.lacking:
        raise InputError(*phase.lacking)
    plan = phase.task.for_session(ceiling, progress, Random(f"{seed}/rates/{progress.phase}"))
    return Segment(*plan.continued(progress, phase.until.surveys if phase.until else None))


def segments_of_session(
    study: Study, progress: StudyProgress, ceiling: Ceiling, seed: int
) -> tuple[Segment, ...]:
    progress = advanced(study.course, progress)
    if progress.phase > len(study.phases):
        raise Finished(
            f"{study.name}: the last phase is over; `chamber phase --to` can move the subject"
        )
    phase, first = study.phases[progress.phase - 1], _segment(study, progress, ceiling, seed)
    until, is_last = phase.until, progress.phase == len(study.phases)
    if until and until.sessions and (share := round(until.sessions - progress.sessions, 6)) < 1:
        until_us = round(min(first.plan.length_us()[0], phase.task.stop.after_us or inf) * share)
        first = replace(first, plan=first.plan.shortened(share), share=share, until_us=until_us)
        if is_last:
            return (first,)
        second = _segment(study, _next_phase(first.standing), ceiling, seed)
        second = replace(second, plan=second.plan.shortened(1 - share), share=1 - share)
        if whole := first.plan.joined(second.plan):
            return replace(first, plan=whole), replace(second, merged=True)
        return first, second
    if (
        until
        and until.mid_session
        and not is_last
        and first.plan.ends_phase(progress, until.surveys)
    ):
        return first, _segment(study, _next_phase(first.standing), ceiling, seed)
    return (first,)


def with_limits(
    settings: Settings, study: Study, segments: tuple[Segment, ...], for_us: int | None
) -> Settings:
    """Add what the protocol says of the session's current and of its end."""
    stops = [study.phases[segment.standing.phase - 1].task.stop for segment in segments]
    plans = [segment.plan for segment in segments if not segment.merged]
    limit_us = min(filter(None, (for_us, stops[0].after_us)), default=None)
    rewards = min(filter(None, (stop.rewards for stop in stops)), default=None)
    if (
        not limit_us
        and sum(plan.longest_us(rewards or inf) for plan in plans) > LONGEST_WITHOUT_LIMIT_US
    ):
        where = study.phases[segments[0].standing.phase - 1].where
        raise InputError(f"{where}: a session {NEEDS_A_TIME_LIMIT}")
    strength = settings.stimulus.keyed(strength_of(*plans) or settings.strength)
    return replace(settings, limit_us=limit_us, max_rewards=rewards, **strength)


def _done(count: float, target: float | None, noun: str) -> str:
    return (
        f"{number(count)} of {counted(target, noun)} done"
        if target
        else f"{counted(count, noun)} done"
    )


def _performance(phase: Stage, progress: StudyProgress) -> str:
    assert phase.until
    words = f"until {phase.until.words}"
    if not progress.summaries:
        return words
    last = progress.summaries[-1]
    values = ", ".join(
        f"{name} {number(last[name])} {kind.unit}".strip() if name in last else f"no {name}"
        for name, kind in phase.kinds.items()
    )
    so_far = f"{phase.passed_in_a_row(progress.summaries)} of {phase.until.in_a_row} so far"
    return f"{words}: {so_far} (last session: {values})"


def survey_words(progress: StudyProgress) -> str:
    return f"survey {progress.survey}: {len(progress.owed)} of {progress.survey_size} tests remain"


def describe(course: list[Stage], progress: StudyProgress, with_survey: bool = True) -> str:
    """Say where the next session will begin."""
    progress = advanced(course, progress)
    if progress.phase > len(course):
        return "finished"
    phase, words = course[progress.phase - 1], []
    until = phase.until
    if until:
        words.append(f"phase {progress.phase} of {len(course)} ({phase.name})")
    words.append(_done(progress.sessions, until.sessions if until else None, "session"))
    if progress.owed:
        words.append(_done(progress.surveys, until.surveys if until else None, "survey"))
        words += [survey_words(progress)] * with_survey
    if until and until.summary:
        words.append(_performance(phase, progress))
    if until and until.word_of:
        words.append("ends when you run `chamber phase --to next`")
    return ", ".join(words)

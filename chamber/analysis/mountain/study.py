"""The mountain of a whole study: which sessions count, each fit, and the result across rats."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pandas import DataFrame

from chamber.analysis.arrays import averages
from chamber.analysis.frames import arrays, groups
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.mountain.fit import Fit, fit_by_protocol, fit_mountains
from chamber.analysis.mountain.groups import Group, Risk, compare_groups, weigh_risks
from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.reference import Reference

IDLE_ALLOCATION, IDLE_SHARE, IDLE_TRIALS = 0.2, 0.9, 5
"""A session has almost no responding if time allocation is below the first on that share of its
test trials, and it has at least that many."""


@dataclass(frozen=True)
class LeftOut:
    subject: str
    origin: str | None
    phase: int | str
    """A table may count its sessions afresh in each phase."""
    session: str
    drug: str | None
    reason: str


@dataclass
class MountainStudy:
    fits: list[Fit]
    groups: list[Group]
    risks: list[Risk]
    left_out: list[LeftOut] = field(default_factory=list)
    with_left_out: "MountainStudy | None" = None
    """A strong drug can look like a loose lead, so the result is also given with every session."""


def screen(trials: DataFrame) -> tuple[DataFrame, list[LeftOut]]:
    """Return the trials that count, and the sessions that do not."""
    names = ["subject", "origin", "phase", "session", "drug"]
    session = trials.groupby(names, sort=False, dropna=False).ngroup().to_numpy()
    allocation, *marks = arrays(trials, "time_allocation", "included", "fault")
    size, idle, included, fault = averages(session, allocation < IDLE_ALLOCATION, *marks)
    doubtful = (included == 0) & ((fault > 0) | ((idle >= IDLE_SHARE) & (size >= IDLE_TRIALS)))
    dropped, left_out = doubtful[session] & (trials["session"] != ""), []
    for labels, own in groups(trials[dropped], *names):
        reason = "an apparatus fault" if own["fault"].any() else "almost no responding"
        left_out.append(LeftOut(**labels, reason=reason))
    return trials[~dropped], sorted(left_out, key=lambda session: session.drug or "")


def _say_what_keeps_apart(fits: Sequence[Fit]) -> None:
    """The user asked to compare labels. Say why, if a rat's labels are never in one fit."""
    by_rat: dict[object, list[Fit]] = {}
    for fit in fits:
        by_rat.setdefault((fit.labels.get("subject"), fit.labels.get("origin")), []).append(fit)
    for own in by_rat.values():
        treatments = [{condition.treatment for condition in fit.conditions} for fit in own]
        if max(map(len, treatments)) == 1 and len(set().union(*treatments)) > 1:
            apart = [
                name.partition("_")[0]
                for name in ("protocol", "phase", "drug", *STRENGTHS)
                if len({fit.labels.get(name) for fit in own}) > 1
            ]
            own[-1].messages.append(
                f"there are no shifts, because the labels also differ in {' and '.join(apart)}: "
                f"to compare them all the same, add --pool {' --pool '.join(apart)}"
            )


def study_mountains(trials: DataFrame, asked: Options, by_protocol: bool = False) -> MountainStudy:
    """Take the trials of `observations`. With `by_protocol`, the protocol can choose the form of
    price, as in `fit_by_protocol`."""
    reference = Reference(trials, asked.by, asked.reference)

    def fitted(rows: DataFrame, pool: Sequence[str]) -> list[Fit]:
        return (fit_by_protocol if by_protocol else fit_mountains)(
            *(rows, asked.by, pool, asked.resamples),
            seed=asked.seed,
            subjective=asked.subjective,
            reference=reference,
        )

    def studied(rows: DataFrame) -> MountainStudy:
        fits = each_rat = fitted(rows, asked.pool)
        if "subject" in asked.by:
            return MountainStudy(fits, [], [])
        if "subject" in asked.pool:
            each_rat = fitted(rows, [name for name in asked.pool if name != "subject"])
        _say_what_keeps_apart(each_rat)
        compared = [*compare_groups(each_rat, reference)]
        return MountainStudy(fits, compared, [*weigh_risks(each_rat, reference)])

    kept, left_out = screen(trials)
    study = studied(kept)
    if left_out:
        study.left_out, study.with_left_out = left_out, studied(trials)
    return study

"""The first screen: what the study found, and whether anything stands in its way."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import pandas as pd
from pandas import DataFrame

from chamber.analysis.across import TTest, interval_text, t_text
from chamber.analysis.cohort import Cohort
from chamber.analysis.labels import described
from chamber.analysis.mountain import text
from chamber.analysis.mountain.fit import Fit
from chamber.analysis.mountain.groups import Group
from chamber.analysis.mountain.study import MountainStudy
from chamber.analysis.prose import Caution, Grid
from chamber.analysis.thresholds.groups import DrugStudy
from chamber.errors import DamageWarning
from chamber.record.archive import StoredSession
from chamber.report import everyday, thresholds
from chamber.report.health import COUNTS
from chamber.report.parts import Block, Finding, ReportSection
from chamber.report.shifts import MOST_TOLD, group_plot
from chamber.report.subjects import SubjectPart
from chamber.units import counted

_MEASURES = {"log10_fhm": "Fhm", "log10_pe": "Pe"}


@dataclass(frozen=True)
class Findings:
    parts: Sequence[SubjectPart]
    stored: Sequence[StoredSession]
    study: MountainStudy
    cohorts: Sequence[tuple[str, Cohort]]
    notes: Sequence[str]
    full: bool
    drug_studies: Sequence[DrugStudy] = ()

    @cached_property
    def sessions(self) -> DataFrame:
        tables = [part.sessions for part in self.parts if part.sessions is not None]
        return pd.concat(tables, ignore_index=True) if tables else DataFrame()

    @cached_property
    def damage(self) -> list[str]:
        found = [each.complaint() for each in self.stored if each.damage and not each.excluded]
        warned = (warning for part in self.parts for warning in part.warned)
        return found + [str(warning) for warning in warned if isinstance(warning, DamageWarning)]


def _change(name: str, test: TTest) -> str:
    low, mean, high = (100 * (10**shift - 1) for shift in test.interval)
    if not isfinite(mean):
        return f"{name} is not pinned down"
    if not isfinite(low):
        return f"{name} differs by {mean:+.0f} %, with too few rats for an interval"
    interval = f"95 % interval {low:+.1f} to {high:+.1f} %"
    if test.excludes_zero:
        return f"{name} is {abs(mean):.0f} % {'higher' if mean > 0 else 'lower'} ({interval})"
    return f"{name} shows no clear change ({interval})"


def _told(group: Group, is_alone: bool) -> Finding:
    changes = (_change(_MEASURES[name], found.test) for name, found in group.differences.items())
    title = " against ".join(group.sides) if is_alone else group.title
    return Finding(
        f"{title}, in {group.subjects} rats ({group.design} subjects): {'; '.join(changes)}."
    )


def _of_mountains(study: MountainStudy) -> Iterator[Block]:
    if len(study.groups) > MOST_TOLD:
        yield text.mean_shifts(study.groups)
    elif study.groups:
        yield from (_told(group, len(study.groups) == 1) for group in study.groups)
    elif (each := text.all_shifts(study.fits)).rows:
        yield each
    elif any(condition.fhm_hz or condition.pe_s for f in study.fits for condition in f.conditions):
        yield text.all_estimates(study.fits)


def _of_cohort(what: str, cohort: Cohort) -> Grid:
    """The differences between conditions; with none, the means."""
    outcomes = cohort.measures.values()
    rows: list[Sequence[object]] = [
        (
            *(each.measure.title, f"{name} − {each.across.reference}", found.subjects),
            *(interval_text(found.test.interval, "+.3g"), t_text(found.test)),
        )
        for each in outcomes
        for name, found in each.across.differences.items()
    ]
    headings = ("measure", "condition", "rats", "mean (95 % interval)")
    if rows:
        caption = f"{cohort.title(what)}. The tests are not corrected for their number"
        return Grid(caption, (*headings, "test"), rows)
    rows = [
        (each.measure.title, name, len(each.across.values[name]), interval_text(mean.interval))
        for each in outcomes
        for name, mean in each.across.means.items()
    ]
    return Grid(cohort.title(what), headings, rows)


def _of_latest(sessions: DataFrame) -> Iterator[Finding]:
    latest = sessions.groupby(["subject", "origin"], sort=False).tail(1).head(MOST_TOLD)
    for last in latest.to_dict("records"):
        name = described({key: last[key] for key in ("subject", "origin")})
        words = [counted(last["presses"], "response"), counted(last["rewards"], "reward")]
        words += [f"breakpoint {last['breakpoint']:g}"] * isfinite(last["breakpoint"])
        yield Finding(
            f"{name}, latest session ({last['protocol']}, {last['started'][:10]}): "
            f"{', '.join(words)}, in {last['duration_s'] / 60:.3g} min."
        )


def _exclusions(findings: Findings) -> Iterator[Block]:
    stored, study = findings.stored, findings.study
    reasons = Counter((each.reason, each.drug) for each in study.left_out)
    counts = {
        "damaged and not used": len(findings.damage),
        "excluded by amendment": sum(each.excluded for each in stored),
        "amended and used": sum(bool(each.amendments) and not each.excluded for each in stored),
    }
    for (reason, drug), count in reasons.items():
        counts[f"left out of the mountain for {reason}{f' ({drug})' * bool(drug)}"] = count
    if listed := [f"{count} {words}" for words, count in counts.items() if count]:
        total = f"Of {counted(len(stored), 'session')}" if stored else "Sessions"
        yield Caution(f"{total}: {'; '.join(listed)}. See below.")
    elif stored:
        yield f"{counted(len(stored), 'session')}: none is excluded, amended or damaged."


def _health(sessions: DataFrame) -> Block:
    troubles = {label.lower(): sessions[name] > 0 for name, label in COUNTS.items()}
    del troubles["trials with a pause"]
    troubles["no end to the log"] = sessions["ending"] == "unfinished"
    listed = []
    for label, had in troubles.items():
        if rats := [*sessions["subject"][had].unique()]:
            names = ", ".join(rats) if len(rats) <= MOST_TOLD else f"{len(rats)} subjects"
            listed.append(f"{label} in {counted(int(had.sum()), 'session')} ({names})")
    if listed:
        return Caution(f"Health: {'; '.join(listed)}.")
    return "Health: the logs show no fault, alarm, pause or lost dose."


def _why_no_fit(part: SubjectPart, fits: Sequence[Fit], study: MountainStudy) -> str:
    if fits:
        loose = (f for f in fits if not all(c.fhm_hz and c.pe_s for c in f.conditions))
        return "; ".join(f"{fit.name}: {'; '.join(fit.messages)}" for fit in loose)
    if reasons := dict.fromkeys(e.reason for e in study.left_out if e.subject == part.name):
        return f"every session was left out, for {' or '.join(reasons)}"
    if part.sessions is None:
        return "every session is excluded or damaged"
    return f"no complete test trial in {', '.join(part.sessions['protocol'].unique())}"


def _without_fit(findings: Findings) -> dict[str, str]:
    study = findings.study
    if not (study.fits or study.left_out) or any("subject" not in f.labels for f in study.fits):
        return {}
    found = {}
    for part in findings.parts:
        fits = [fit for fit in study.fits if fit.labels["subject"] == part.name]
        found[part.name] = _why_no_fit(part, fits, study)
    return {name: why for name, why in found.items() if why}


def _result(findings: Findings) -> Iterator[Block]:
    study, sessions = findings.study, findings.sessions
    told, tables = [*_of_mountains(study), *thresholds.findings(findings.drug_studies)], []
    if not told:
        others = [pair for pair in findings.cohorts if pair[0] != everyday.TITLE]
        tables = [_of_cohort(*pair) for pair in (others or findings.cohorts)[-MOST_TOLD:]]
    yield from (block for block in told if isinstance(block, Finding))
    if not (told or tables or sessions.empty):
        yield from _of_latest(sessions)
    yield from map(Caution, findings.notes)
    yield from _exclusions(findings)
    if len(lacking := _without_fit(findings)) > 2:
        yield Caution(f"A fit is missing or not pinned down for {', '.join(lacking)}: see below.")
    else:
        yield from (Caution(f"{name} lacks a fit: {why}.") for name, why in lacking.items())
    if not sessions.empty and (sessions["origin"] != "imported").any():  # those log no health
        yield _health(sessions)
    yield from (block for block in (*told, *tables) if isinstance(block, Grid))
    yield from map(group_plot, study.groups[:MOST_TOLD])
    yield from thresholds.time_courses(findings.drug_studies)


def _record(findings: Findings) -> Iterator[Block]:
    yield from map(Caution, findings.damage)
    rows = [
        (each.subject, each.folder.name, each.drug, a.change, a.why, a.by, a.time[:10])
        for each in findings.stored
        for a in each.amendments
    ]
    yield Grid("Amendments", ("subject", "session", "drug", "change", "why", "by", "on"), rows)
    yield from text.left_out(findings.study)


def _subjects(findings: Findings) -> Iterator[Block]:
    lacking, rows = _without_fit(findings), list[Sequence[object]]()
    for part in findings.parts:
        if (own := part.sessions) is not None:
            days, weights = own["started"].str[:10], own["weight_g"].dropna()
            weight = f"{weights.iloc[0]:g} to {weights.iloc[-1]:g}" if len(weights) else None
            protocols, drugs = (
                ", ".join(filter(None, own[n].unique())) for n in ("protocol", "drug")
            )
            rows.append((part.name, len(own), days.min(), days.max(), protocols, drugs, weight))
    headings = ("subject", "sessions", "first", "latest", "protocols", "drug labels", "weight, g")
    shown = [n for n in range(len(headings)) if any(row[n] for row in rows)]
    yield Grid("Subjects", [headings[n] for n in shown], [[row[n] for n in shown] for row in rows])
    yield Grid("Why a fit is missing", ("subject", "reason"), [*lacking.items()])
    if not findings.full and rows:
        yield "For rasters, bracket trials and the finer analyses, add --full."


def sections(findings: Findings) -> Iterator[ReportSection]:
    yield ReportSection("Result", _result(findings))
    yield ReportSection("Exclusions and amendments", _record(findings))
    if len(findings.parts) > 1:
        yield ReportSection("The study", _subjects(findings))

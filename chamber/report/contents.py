"""A whole report: the study's result first, and then each subject's part."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from pandas import DataFrame

from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.study import study_mountains
from chamber.analysis.observations import observations
from chamber.errors import InputError
from chamber.injection import Spellings
from chamber.report import summary, thresholds
from chamber.report.cohort import cohort_sections, gather_cohorts
from chamber.report.conditions import compared
from chamber.report.mountains import mountains
from chamber.report.page import Page, Rendered, render
from chamber.report.parts import ReportSection
from chamber.report.shifts import shifts
from chamber.report.sources import Sources, is_full
from chamber.report.subjects import SubjectPart, subject_part
from chamber.workers import ALONE, Team

Progress = Callable[[str], None]


def _from_tables(tables: Sequence[Path]) -> DataFrame:
    trials = observations(tables, None)
    if tables and trials.empty:
        raise InputError(f"{', '.join(map(str, tables))}: there are no complete test trials to fit")
    return trials.assign(phase=trials["phase"].astype(str) if trials["phase"].ne(1).any() else "")


def _parts(jobs: "list[partial[SubjectPart]]", team: Team, progress: Progress) -> list[SubjectPart]:
    def here(place: int) -> SubjectPart:
        step = f"Subject {place + 1} of {len(jobs)}, {jobs[place].args[0]}"
        return jobs[place](lambda text: progress(f"{step}: {text}"))

    parts = team.share(jobs, here)
    for warning in (warning for part in parts for warning in part.warned):
        warnings.warn(warning, stacklevel=2)
    return parts


def _mountains(
    sections: Iterable[ReportSection], form: str, team: Team, progress: Progress
) -> list[list[Rendered]]:
    def here(place: int) -> list[Rendered]:
        progress(f"Drawing mountain {place + 1} of {len(jobs)}")
        return jobs[place]()

    return team.share(jobs := [partial(render, [section], form) for section in sections], here)


def _joined(given: DataFrame, parts: Sequence[SubjectPart]) -> DataFrame:
    logged = (part.observations for part in parts if part.observations is not None)
    trials = pd.concat([given, *logged], ignore_index=True)
    spellings = Spellings()
    labels = {drug: spellings.first(drug) for drug in trials["drug"].unique()}
    return trials.assign(drug=trials["drug"].map(labels).astype("str"))


def make_page(
    sources: Sources, form: str, options: Options, full: bool | None, team: Team, progress: Progress
) -> Page:
    """The team shares out the subjects, or the work on a single one."""
    tables, folders, stored, recordings = sources
    given = _from_tables(tables)
    names = [*dict.fromkeys([*recordings, *given["subject"]])]
    full = is_full(full, len(names))
    across, within = (ALONE, team) if sources.has_one_subject else (team, ALONE)
    jobs = [
        partial(subject_part, name, recordings.get(name, []), options, full, form, within)
        for name in names
    ]
    parts = _parts(jobs, across, progress)
    if folders and all(part.sessions is None for part in parts):
        raise InputError(f"{folders[0]}: no session here can be used")
    progress("Fitting the mountains")
    asked = options.reference
    options, notes = compared(trials := _joined(given, parts), options)
    study = study_mountains(trials, options, by_protocol=True)
    drawn = _mountains(mountains(study.fits, options.resamples, full), form, across, progress)
    progress("Drawing the result")
    cohorts = gather_cohorts([each for part in parts for each in part.values], options)
    drugs = thresholds.drug_studies([p.thresholds for p in parts if p.thresholds], asked)
    findings = summary.Findings(parts, stored, study, cohorts, notes, full, drugs)
    title = ", ".join(names) if len(names) <= 4 else f"{len(names)} subjects"
    origins = {*trials["origin"].unique(), *findings.sessions.get("origin", ())}
    page = Page(f"Report on {title}", origins, form)
    across_rats = *shifts(study), thresholds.drug_effects(drugs), *cohort_sections(cohorts)
    page.add(*render((*summary.sections(findings), *across_rats), form))
    by_subject: dict[str | None, list[Rendered]] = {name: [] for name in [None, *names]}
    for fit, rendered in zip(study.fits, drawn, strict=True):
        by_subject[fit.labels.get("subject")] += rendered
    page.add(*by_subject[None])
    for part in parts:
        sections = *by_subject[part.name], *part.sections
        if len(parts) == 1:
            page.add(*sections)
        else:
            page.add_subject(part.name, sections)
    return page

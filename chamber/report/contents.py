"""A whole report: the study's result first, and then each subject's part."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from pandas import DataFrame

from chamber.analysis.mountain.study import Options, study_mountains
from chamber.analysis.observations import observations
from chamber.errors import InputError
from chamber.injection import Spellings
from chamber.record.archive import StoredSession, sessions_at, usable
from chamber.record.folder import Recording, files_and_sessions
from chamber.report import files, summary, thresholds
from chamber.report.cohort import cohort_sections, gather_cohorts
from chamber.report.conditions import compared
from chamber.report.mountains import mountains
from chamber.report.page import Page, Rendered, render
from chamber.report.parts import ReportSection
from chamber.report.shifts import shifts
from chamber.report.subjects import SubjectPart, subject_part
from chamber.workers import Mapper, Team, helper, team

FEW = 3
"""A report on so many subjects is full without being asked."""
SESSIONS_A_WORKER = 150
"""A process repays its start with so much work. Drawing a subject counts as 20 sessions, or 100 in
full."""
SESSIONS_FOR_A_HELPER = 10
"""While one process reads so many, a helper has time to start. It then fits the hidden states."""
_FITTING = "chamber.analysis.states.activity", "scipy.optimize"
Progress = Callable[[str], None]


def _from_tables(tables: Sequence[Path]) -> DataFrame:
    trials = observations(tables, None)
    if tables and trials.empty:
        raise InputError(f"{', '.join(map(str, tables))}: there are no complete test trials to fit")
    return trials.assign(phase=trials["phase"].astype(str) if trials["phase"].ne(1).any() else "")


def _by_subject(stored: list[StoredSession], given: Sequence[Path]) -> dict[str, list[Recording]]:
    found: dict[str, list[Recording]] = {session.subject: [] for session in stored}
    subjects = {session.folder: session.subject for session in stored}
    for recording in usable(stored, given) if given else ():
        found[subjects[recording.folder]].append(recording)
    return found


def _parts(
    jobs: "list[partial[SubjectPart]]", run: Team, fitter: Mapper, progress: Progress
) -> list[SubjectPart]:
    def here(place: int) -> SubjectPart:
        step = f"Subject {place + 1} of {len(jobs)}, {jobs[place].args[0]}"
        return jobs[place](lambda text: progress(f"{step}: {text}"), fitter)

    parts = run(jobs, here)
    for warning in (warning for part in parts for warning in part.warned):
        warnings.warn(warning, stacklevel=2)
    return parts


def _mountains(
    sections: Iterable[ReportSection], form: str, run: Team, progress: Progress
) -> list[list[Rendered]]:
    def here(place: int) -> list[Rendered]:
        progress(f"Drawing mountain {place + 1} of {len(jobs)}")
        return jobs[place]()

    return run(jobs := [partial(render, [section], form) for section in sections], here)


def _joined(given: DataFrame, parts: Sequence[SubjectPart]) -> DataFrame:
    logged = (part.observations for part in parts if part.observations is not None)
    trials = pd.concat([given, *logged], ignore_index=True)
    spellings = Spellings()
    labels = {drug: spellings.first(drug) for drug in trials["drug"].unique()}
    return trials.assign(drug=trials["drug"].map(labels).astype("str"))


def write_report(
    paths: Sequence[Path],
    out: Path,
    form: str,
    options: Options,
    full: bool | None = None,
    progress: Progress = lambda text: None,
) -> list[Path]:
    """Return the figures that it saved, as `form`, beside the page."""
    files.check(out)
    tables, folders = files_and_sessions(paths)
    given, stored = _from_tables(tables), sessions_at(folders)
    recordings = _by_subject(stored, folders)
    names = [*dict.fromkeys([*recordings, *given["subject"]])]
    full = len(names) <= FEW if full is None else full
    jobs = [partial(subject_part, n, recordings.get(n, []), options, full, form) for n in names]
    work = len(stored) + len(names) * (100 if full else 20)
    size = min(len(recordings), work // SESSIONS_A_WORKER)
    wants_helper = full and size < 2 and len(stored) >= SESSIONS_FOR_A_HELPER
    with team(size) as run, helper(wants_helper, _FITTING) as fitter:
        parts = _parts(jobs, run, fitter, progress)
        if folders and all(part.sessions is None for part in parts):
            raise InputError(f"{folders[0]}: no session here can be used")
        progress("Fitting the mountains")
        asked = options.reference
        options, notes = compared(trials := _joined(given, parts), options)
        study = study_mountains(trials, options, by_protocol=True)
        drawn = _mountains(mountains(study.fits, options.resamples, full), form, run, progress)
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
    files.save(out, page.html(), page.figures)
    return [files.figure_folder(out) / name for name in page.figures]

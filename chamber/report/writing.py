"""Write a report. The slow imports wait until any helping processes have started on theirs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from chamber.analysis.mountain.options import Options
from chamber.report import files
from chamber.report.sources import Sources, is_full
from chamber.workers import Team, team

SESSIONS_A_WORKER = 110
"""A process repays its start with so much work. Drawing a subject counts as 20 sessions, or 100 in
full."""
_READING_AND_FITTING = (
    "chamber.analysis.reading",
    "chamber.analysis.states.activity",
    "scipy.optimize",
)


def _team(sources: Sources, full: bool | None) -> AbstractContextManager[Team]:
    subjects = len(sources.recordings)
    work = len(sources.stored) + subjects * (100 if is_full(full, subjects) else 20)
    if subjects == 1:  # one helper reads half of its logs, and fits its hidden states
        return team(1 + (work >= SESSIONS_A_WORKER), _READING_AND_FITTING)
    return team(min(subjects, work // SESSIONS_A_WORKER), ["chamber.report.subjects"])


def write_report(
    paths: Sequence[Path],
    out: Path,
    form: str,
    options: Options,
    full: bool | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> list[Path]:
    """Return the figures that it saved, as `form`, beside the page."""
    files.check(out)
    with _team(sources := Sources.at(paths), full) as own:
        from chamber.report.contents import make_page

        page = make_page(sources, form, options, full, own, progress)
    files.save(out, page.html(), page.figures)
    return [files.figure_folder(out) / name for name in page.figures]

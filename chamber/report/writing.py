"""Write a report. The slow imports wait until any helping processes have started on theirs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from chamber.analysis.mountain.options import Options
from chamber.report import files
from chamber.report.sources import Sources, is_full
from chamber.tuning import skip_matplotlib_docs
from chamber.workers import team

SESSIONS_A_WORKER = 110
"""A process repays its start with so much work. Drawing a subject counts as 20 sessions, or 100 in
full."""


def _processes(sources: Sources, full: bool | None) -> int:
    """With a single subject, one helper reads half of its logs and fits its hidden states."""
    subjects = len(sources.recordings)
    work = len(sources.stored) + subjects * (100 if is_full(full, subjects) else 20)
    helpers = work // SESSIONS_A_WORKER
    return min(2, 1 + helpers) if sources.has_one_subject else min(subjects, helpers)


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
    sources = Sources.at(paths)
    with team(_processes(sources, full)) as own:
        own.prepare(
            "chamber.analysis.reading" if sources.has_one_subject else "chamber.report.subjects"
        )
        skip_matplotlib_docs()
        from chamber.report.contents import make_page

        page = make_page(sources, form, options, full, own, progress)
    files.save(out, page.html(), page.figures)
    return [files.figure_folder(out) / name for name in page.figures]

"""The report's sections, in order. To add some, write a module and name its function here."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from chamber.analysis.report import files
from chamber.analysis.report.brackets import brackets
from chamber.analysis.report.health import health, overview
from chamber.analysis.report.matching import matching
from chamber.analysis.report.mountains import mountains
from chamber.analysis.report.page import Page
from chamber.analysis.report.parts import Context, Options, Section
from chamber.analysis.report.pauses import pauses_and_encounters
from chamber.analysis.report.raster import raster
from chamber.analysis.report.series import series
from chamber.analysis.report.shifts import shifts
from chamber.analysis.report.states import states
from chamber.analysis.report.workers import render_all

SECTIONS: tuple[Callable[[Context], Iterable[Section]], ...] = (
    overview,
    raster,
    series,
    mountains,
    shifts,
    brackets,
    pauses_and_encounters,
    states,
    matching,
    health,
)


def write_report(paths: Sequence[Path], out: Path, form: str, options: Options) -> list[Path]:
    """Returns the figures that it saved, as `form`, beside the page."""
    files.check(out)
    context = Context.read(paths, options)
    names = [*(context.data.sessions["subject"] if context.data else ())]
    names = list(dict.fromkeys([*names, *context.observations["subject"]]))
    title = ", ".join(names) if len(names) <= 4 else f"{len(names)} subjects"
    page = Page(f"Report on {title}", context.origins, form)
    sections = [section for make in SECTIONS for section in make(context)]
    for section, blocks in zip(sections, render_all(sections, form), strict=True):
        page.add(section.title, blocks)
    files.save(out, page.html(), page.figures)
    return [files.figure_folder(out) / name for name in page.figures]

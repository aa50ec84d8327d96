"""`chamber report`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chamber.cli.analyze.mountain import (
    By,
    Observed,
    Pool,
    ReferenceLabels,
    Resamples,
    Subjective,
    columns,
)
from chamber.cli.console import progress, say

if TYPE_CHECKING:
    from chamber.analysis.mountain.options import Options


class FigureFormat(Enum):
    svg = "svg"
    pdf = "pdf"


def report(
    paths: Observed,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page.")] = Path("report.html"),
    figures: Annotated[
        FigureFormat, typer.Option(help="How figures are saved beside it.")
    ] = FigureFormat.svg,
    by: By = None,
    pool: Pool = None,
    reference: ReferenceLabels = None,
    resamples: Resamples = 1000,
    subjective: Subjective = False,
    full: Annotated[
        bool | None,
        typer.Option("--full/--brief", help="Add the finer analyses. By default, up to 3 rats."),
    ] = None,
) -> None:
    """Write one page: the result first, and then each subject.

    Each figure is also saved by itself, for a paper.

    Example: chamber report data/DE15 --out DE15.html --figures pdf
    """
    from chamber.analysis.mountain.options import Options

    options = Options(columns(by), columns(pool), resamples, subjective, reference or ())
    write(paths, out, figures.value, options, full)


def write(
    paths: list[Path], out: Path, form: str, options: "Options", full: bool | None = None
) -> None:
    with progress("Finding the sessions") as tell:
        from chamber.report.writing import write_report

        saved = write_report(paths, out, form, options, full, tell)
    say(f"Report: {out}")
    if saved:
        say(f"Figures: {len(saved)} in {saved[0].parent}")

"""`chamber analyze changes`."""

from pathlib import Path
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.output import (
    ReferenceDrug,
    loaded,
    print_cohorts,
    print_json,
    print_prose,
    require,
)
from chamber.cli.console import say
from chamber.errors import InputError
from chamber.models.changes import CRITERION
from chamber.progress import doing

Sources = Annotated[
    list[Path],
    typer.Argument(metavar="PATH", help="Sessions, folders of them, or files of intervals."),
]
Criterion = Annotated[
    float, typer.Option(metavar="X", help="The logit that marks a change: 2 is odds of 100 to 1.")
]


def changes(
    paths: Sources,
    criterion: Criterion = CRITERION,
    reference: ReferenceDrug = None,
    as_json: opt.Json = False,
) -> None:
    """Changes of rate, in sessions or in a file of intervals.

    Example: chamber analyze changes data/DE15 --criterion 4
    """
    from chamber.analysis.cohort import cohorts
    from chamber.analysis.concurrent import text
    from chamber.analysis.concurrent.changes import analyse_changes, analyse_interval_files
    from chamber.analysis.concurrent.measures import change_measures
    from chamber.record.folder import files_and_sessions

    if not 0 < criterion <= 100:
        raise InputError(f"--criterion: {criterion:g} must be above 0, and at most 100")
    files, folders = files_and_sessions(paths)
    if not folders:
        with doing("Analysing"):
            found = analyse_interval_files(files, criterion)
    else:
        with doing("Analysing"), loaded(folders) as data:
            if files:
                raise InputError(
                    f"{files[0]}: give either files of intervals or sessions, not both"
                )
            found = analyse_changes(data, criterion)
    require(found.series, paths, "there are no rewards or stays here (it skips state tasks)")
    across = cohorts(found.subjects, change_measures, reference)
    if as_json:
        print_json(vars(found) | ({"across_rats": across} if across else {}))
        return
    for name, blocks in text.of_changes(found):
        print_prose(name, blocks)
    print_cohorts(across)
    say(f"\n{text.false_changes(found)}\n{text.CHANGES_KEY}")

"""`chamber analyze thresholds`."""

from enum import Enum
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.output import FIGURES, Csv, loaded, print_prose, print_table, require
from chamber.progress import doing


class Table(Enum):
    series = "series"
    trials = "trials"
    rats = "rats"
    time = "time"
    dose = "dose"


def thresholds(
    paths: opt.Paths,
    table: Annotated[
        Table | None,
        typer.Option(help="Only this table. With --csv or --json, it is series by default."),
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The control: by default saline or vehicle.")
    ] = None,
    as_json: opt.Json = False,
    as_csv: Csv = False,
) -> None:
    """Self-stimulation thresholds and rates, and a drug's effect on them.

    Example: chamber analyze thresholds data --table dose --csv
    """
    from pandas import DataFrame

    from chamber.analysis.frames import groups
    from chamber.analysis.labels import described
    from chamber.analysis.thresholds import groups as drugs
    from chamber.analysis.thresholds import text
    from chamber.analysis.thresholds.table import thresholds

    with doing("Analysing"), loaded(paths) as data:
        found = thresholds(data)
    require(found.series, paths, "there is no rate-frequency series or current threshold here")
    studies = drugs.studies([found], reference)
    if table in (None, Table.series) and not (as_json or as_csv):
        for labels, rows in groups(found.series, "subject", "protocol", "origin"):
            print_prose(described(labels), [text.series_grid(labels["subject"], rows)])
        for study in () if table else studies:
            print_prose(f"Across rats: {study.name}", text.study_text(study))
        return
    if table in (None, Table.series):
        chosen = found.series
    elif table == Table.trials:
        chosen = found.trials
        require(chosen, paths, "there is no rate curve here: see `chamber analyze trials`")
    else:
        rows_of = {"rats": drugs.rat_rows, "time": drugs.time_rows, "dose": drugs.dose_rows}
        chosen = DataFrame([row for study in studies for row in rows_of[table.value](study)])
        require(chosen, paths, "there is no test series with a baseline here")
    hidden = {"session_row", "series_row", "drug" if "treatment" in chosen else "swept"}
    hidden |= {"dose", "dose_unit"}
    shown = {n: FIGURES for n in chosen if n not in hidden and chosen[n].notna().any()}
    print_table(chosen, as_json, as_csv, {str(name): form for name, form in shown.items()})

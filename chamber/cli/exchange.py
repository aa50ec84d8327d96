"""`chamber import` and `chamber export`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.console import complain, say
from chamber.files import yaml_file
from chamber.progress import doing


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Files of Med-PC or pyControl, or tables."),
    ],
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="MAP", help="Its layout, tick and codes, in YAML."),
    ] = None,
    data: opt.Data = opt.DATA,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="In place of the one that the file names.")
    ] = None,
) -> None:
    """Turn earlier records into session folders, marked as imported.

    \b
    Examples:
      chamber import old/R101.txt --map medpc.yaml
      chamber import pycontrol/m1-2023-10-30-214942.tsv
    """
    from chamber.exchange.importing.maps import load_map
    from chamber.exchange.importing.sessions import read_sessions
    from chamber.exchange.importing.store import store
    from chamber.units import SECOND, number

    plan = load_map(map_file)
    if subject:
        plan = plan.model_copy(update={"subject": opt.subject_id(subject)})
    with doing("Importing"):
        sessions, notes, warnings = read_sessions(files, plan)
        store(sessions, data)
    for note in notes:
        say(note)
    for warning in warnings:
        complain(warning)
    for session in sessions:
        counted = f"{session.events} events in {number(session.rows[-1].time_us / SECOND)} s"
        say(f"{session.folder}: {'imported before' if session.earlier else counted}")
        if session.unmapped and not session.earlier:
            codes = sorted(session.unmapped, key=lambda code: (len(code), code))
            listed = ", ".join(f"{code} ({session.unmapped[code]})" for code in codes[:30])
            say(f"  kept as `unmapped`: {listed}{', ...' * (len(codes) > 30)}")
        for name, stored in session.renamed.items():
            say(f"  {name} is kept as {stored}: that name cannot be used in the log")
        for warning in session.warnings:
            complain(f"{session.where}: warning: {warning}")


class ExportFormat(Enum):
    nwb = "nwb"
    csv = "csv"


def export(
    paths: opt.Paths,
    form: Annotated[
        ExportFormat, typer.Option("--format", case_sensitive=False, help="What to write.")
    ] = ExportFormat.nwb,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Or, for one session, a FILE.nwb.")
    ] = Path("export"),
    subject: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A subject file with species, sex and born. Repeat it."),
    ] = None,
    species: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as mouse, or a Latin name.")
    ] = None,
    sex: Annotated[str | None, typer.Option(metavar="M|F|U", help="For NWB.")] = None,
    born: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="For NWB.")] = None,
    experimenter: Annotated[
        list[str] | None,
        typer.Option(metavar='"LAST, FIRST"', help="By default, who ran the session. Repeat it."),
    ] = None,
    institution: Annotated[str | None, typer.Option(metavar="NAME", help="For NWB.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write an NWB file for each session, or tidy CSV tables.

    \b
    Examples:
      chamber export data/DE15 --sex M --born 2026-08-01
      chamber export data --format csv --out tables
    """
    from chamber.config.animal import Day, Sex, Species
    from chamber.config.fields import option
    from chamber.exchange.animals import Animal
    from chamber.exchange.export import export_csv, export_nwb
    from chamber.exchange.provenance import Credits
    from chamber.record.archive import find, sessions_at, usable

    if form == ExportFormat.csv:
        sessions = sessions_at(paths)
        damaged = [session for session in sessions if session.damage]
        written = export_csv(usable(sessions, paths, with_excluded=True), out, force, damaged)
    else:
        animal = Animal(
            species=option(Species, species, "--species") if species else None,
            sex=option(Sex, sex, "--sex") if sex else None,
            born=option(Day, born, "--born") if born else None,
        )
        credits = Credits(experimenter or (), institution)
        files = [yaml_file(path) for path in subject or ()]
        written = export_nwb(find(paths), out, force, animal, files, credits)
    for path in written:
        say(f"Wrote {path}")

"""`chamber analyze matching` and `chamber analyze changes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json
from chamber.cli.console import say, show
from chamber.errors import InputError
from chamber.models.changes import CRITERION

if TYPE_CHECKING:
    from chamber.analysis.concurrent.changes import Changes
    from chamber.analysis.concurrent.text import Listing

MOST_ROWS = 200
Sources = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Sessions, folders of them, or files of intervals."),
]
Criterion = Annotated[
    float, typer.Option(metavar="X", help="The logit that marks a change: 2 is odds of 100 to 1.")
]


def _show(name: str, listing: "Listing") -> None:
    if listing.rows:
        show(listing.headings, listing.rows, f"{name}: {listing.caption.lower()}")


def matching(paths: opt.Paths, as_json: opt.Json = False) -> None:
    """Stays and incomes on two levers, and how soon stays follow a change.

    Example: chamber analyze matching data/DE15
    """
    import chamber
    from chamber.analysis.concurrent import text
    from chamber.analysis.concurrent.matching import analyse_matching

    if not (subjects := analyse_matching(chamber.load(*paths))):
        raise InputError(
            f"{', '.join(map(str, paths))}: there are no stays here: "
            "matching needs presses while both levers are out"
        )
    if as_json:
        print_json({"subjects": subjects})
        return
    for found in subjects:
        for listing in text.sessions(found), text.schedules(found):
            _show(found.name, listing)
        _show(found.name, text.transitions(found.transitions))
        say("\n".join(["", *text.fits(found), *text.lags(found.lags)]))
        for message in found.messages:
            say(f"Note: {message}.", "yellow")
    say("\nTimes are on the schedule clock. In brackets: 95 % intervals.")


def _show_changes(found: "Changes") -> None:
    from chamber.analysis.concurrent import text

    for subject in found.subjects:
        own = [series for series in found.series if series.name == subject.name]
        _show(subject.name, text.series(own))
        _show(subject.name, text.transitions(subject.transitions))
        lags = "\n".join(text.lags(subject.lags))
        say("\n" + (lags or f"{subject.name}: no session has both stays and a change of schedule."))
    for series in found.series if not found.subjects else ():
        _show(series.session, text.series([series]))
        listing = text.points(series)
        _show(series.session, listing._replace(rows=listing.rows[:MOST_ROWS]))
        if len(listing.rows) > MOST_ROWS:
            say(f"… and {len(listing.rows) - MOST_ROWS} more, which --json lists.")
    say(f"\n{text.false_changes(found)}")
    say("ideal logit: log10 of the ideal detector's odds of any change, at the end of the series.")
    say("time: its mode and central 95 %. It means little unless the ideal logit is above 2.")


def changes(paths: Sources, criterion: Criterion = CRITERION, as_json: opt.Json = False) -> None:
    """Changes in the rates of rewards and of leaving, or in a file with one interval a line.

    Example: chamber analyze changes data/DE15 --criterion 4
    """
    import chamber
    from chamber.analysis.concurrent.changes import analyse_changes, analyse_interval_files
    from chamber.events import EVENTS
    from chamber.record.folder import HEADER

    if not 0 < criterion <= 100:
        raise InputError(f"--criterion: {criterion:g} must be above 0, and at most 100")
    files = [path for path in paths if path.is_file() and path.name not in (EVENTS, HEADER)]
    if files == paths:
        found = analyse_interval_files(files, criterion)
    else:
        data = chamber.load(*(path for path in paths if path not in files))
        if files:
            raise InputError(f"{files[0]}: give either files of intervals or sessions, not both")
        found = analyse_changes(data, criterion)
    if not found.series:
        raise InputError(f"{', '.join(map(str, paths))}: there are no rewards or stays here")
    if as_json:
        print_json(found)
    else:
        _show_changes(found)

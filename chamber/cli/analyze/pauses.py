"""`chamber analyze pauses` and `chamber analyze encounters`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json
from chamber.cli.console import say, show
from chamber.errors import InputError

if TYPE_CHECKING:
    from chamber.analysis.pause_text import Titled


def _show(name: str, lines: Iterable[str], tables: "Iterable[Titled]", notes: list[str]) -> None:
    say(f"\n{name}", "bold underline")
    for line in lines:
        say(line)
    for title, headings, rows in tables:
        if rows:
            show(headings, rows, title)
    for note in notes:
        say(f"\nNote: {note}.", "yellow")


def pauses(paths: opt.Paths, as_json: opt.Json = False) -> None:
    """The pause after priming, by kind of trial and by the test trial before.

    Example: chamber analyze pauses data/DE15
    """
    import chamber
    from chamber.analysis import pause_text
    from chamber.analysis.pauses import pauses

    if not (results := pauses(chamber.load(*paths))):
        raise InputError(
            f"{', '.join(map(str, paths))}: there are no complete leading, test or trailing trials"
        )
    if as_json:
        print_json({"results": results})
        return
    for found in results:
        _show(found.name, (), pause_text.pause_tables(found), found.messages)
    say(f"\n{pause_text.PAUSES_KEY}")


def encounters(paths: opt.Paths, as_json: opt.Json = False) -> None:
    """Whether behaviour changes in a step or gradually, as a test trial's rewards come.

    Example: chamber analyze encounters data/DE15
    """
    import chamber
    from chamber.analysis import pause_text
    from chamber.analysis.encounters import encounters

    if not (results := encounters(chamber.load(*paths))):
        raise InputError(
            f"{', '.join(map(str, paths))}: there are no complete test trials with a certain reward"
        )
    if as_json:
        print_json({"results": results})
        return
    for found in results:
        summary, tables = pause_text.encounter_summary(found), pause_text.encounter_tables(found)
        _show(found.name, summary, tables, found.messages)
    say(f"\n{pause_text.ENCOUNTERS_KEY}")

"""`chamber analyze pauses` and `chamber analyze encounters`."""

from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json, print_prose, some
from chamber.cli.console import say


def pauses(paths: opt.Paths, as_json: opt.Json = False) -> None:
    """Pauses after priming, by trial kind and by the test before.

    Example: chamber analyze pauses data/DE15
    """
    import chamber
    from chamber.analysis.pauses import text
    from chamber.analysis.pauses.priming import pauses

    lack = "there are no complete leading, test or trailing trials"
    results = some(pauses(chamber.load(*paths)), paths, lack)
    if as_json:
        print_json({"results": results})
        return
    for found in results:
        print_prose(found.name, text.of_pauses(found))
    say(f"\n{text.PAUSES_KEY}")


def encounters(paths: opt.Paths, as_json: opt.Json = False) -> None:
    """Whether rewards change behaviour in a step, or gradually.

    Example: chamber analyze encounters data/DE15
    """
    import chamber
    from chamber.analysis.pauses import text
    from chamber.analysis.pauses.encounters import encounters

    lack = "there are no complete test trials with a certain reward"
    results = some(encounters(chamber.load(*paths)), paths, lack)
    if as_json:
        print_json({"results": results})
        return
    for found in results:
        print_prose(found.name, text.of_encounters(found))
    say(f"\n{text.ENCOUNTERS_KEY}")

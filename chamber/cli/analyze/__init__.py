"""`chamber analyze`. Analysis code is imported only when a command runs, so start-up is quick.

To add an analysis, write one file that defines an `Analysis`, and add one `register` line below.
An analysis that needs options has a command of its own in this folder.
"""

from pkgutil import resolve_name

from chamber.cli import options as opt
from chamber.cli.analyze import changes, mountain, sessions, states, thresholds, trials
from chamber.cli.analyze.output import (
    ReferenceDrug,
    loaded,
    print_cohorts,
    print_json,
    print_prose,
    require,
)
from chamber.cli.console import say
from chamber.progress import doing

app = opt.make_app("Analyse sessions: a table for people, or --json for programs.")


def register(name: str, where: str, summary: str) -> None:
    """Add the command `name`, which runs the `Analysis` at `where`, given as `module:NAME`."""

    @app.command(name, help=f"{summary}\n\nExample: chamber analyze {name} data/DE15")
    def command(
        paths: opt.Paths, reference: ReferenceDrug = None, as_json: opt.Json = False
    ) -> None:
        from chamber.analysis.cohort import cohorts

        analysis = resolve_name(where)
        with doing("Analysing"), loaded(paths) as data:
            results = analysis.run(data)
        require(results, paths, analysis.if_empty)
        across = cohorts(results, analysis.measures, reference) if analysis.measures else []
        if as_json:
            print_json({analysis.json_key: results} | ({"across_rats": across} if across else {}))
            return
        for result in results:
            print_prose(result.name, analysis.describe(result))
        print_cohorts(across)
        if analysis.footnote:
            say(f"\n{analysis.footnote}")


app.command()(sessions.sessions)
app.command()(trials.trials)
app.command()(mountain.mountain)
app.command()(thresholds.thresholds)
register(
    "pauses",
    "chamber.analysis.pauses.text:PAUSES",
    "Pauses after priming, by trial kind and by the test before.",
)
register(
    "encounters",
    "chamber.analysis.pauses.text:ENCOUNTERS",
    "Whether rewards change behaviour in a step, or gradually.",
)
app.command()(states.states)
register(
    "matching",
    "chamber.analysis.concurrent.text:MATCHING",
    "Stays against incomes, and how soon they follow a change.",
)
app.command()(changes.changes)

"""`chamber analyze`. Each command imports what it needs, so that all of them start quickly."""

from chamber.cli import options as opt
from chamber.cli.analyze import matching, mountain, pauses, states, thresholds, trials

app = opt.make_app("Analyse sessions: a table for people, or --json for programs.")

for _command in (
    trials.trials,
    mountain.mountain,
    thresholds.thresholds,
    pauses.pauses,
    pauses.encounters,
    states.states,
    matching.matching,
    matching.changes,
):
    app.command()(_command)

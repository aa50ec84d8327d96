"""`chamber analyze`. Each command imports what it needs, so that all of them start quickly."""

from chamber.cli import options as opt
from chamber.cli.analyze import mountain, thresholds, trials

app = opt.make_app("Analyse sessions: a table for people, or --json for programs.")

for _command in (trials.trials, mountain.mountain, thresholds.thresholds):
    app.command()(_command)

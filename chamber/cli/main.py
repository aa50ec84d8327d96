"""The `chamber` command. Commands import inside their functions, so that start-up is quick."""

import os
import sys
from typing import Annotated

import typer

from chamber import __version__
from chamber.cli import analyze, console, python
from chamber.cli import options as opt
from chamber.cli import rig as rig_commands
from chamber.cli.aim import aim
from chamber.cli.amend import amend
from chamber.cli.demo import demo
from chamber.cli.exchange import export, import_files
from chamber.cli.file_commands import check, new, protocols, schema
from chamber.cli.phase import phase
from chamber.cli.power import power
from chamber.cli.report import report
from chamber.cli.reproduce import reproduce
from chamber.cli.session_commands import replay, run, simulate
from chamber.cli.status import status
from chamber.cli.wildcards import expanded
from chamber.tuning import tune_for_batch

app = opt.make_app(
    """A real-time operant-chamber controller and data logger.

    \b
    To try it without hardware:
      chamber simulate triads --seed 1
      chamber report data
    """,
    completion=True,
)

app.add_typer(rig_commands.app, name="rig")
app.add_typer(analyze.app, name="analyze")


def _version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


for command in (
    *(demo, protocols, new, check, simulate, run, status, phase, amend, replay, report, aim),
    *(import_files, export, power, reproduce, schema),
):
    app.command("import" if command is import_files else None, cls=opt.Command)(command)
app.command(context_settings=python.SETTINGS, options_metavar="[FILE.py ...]")(python.python)


def main() -> None:
    # Our matrices are small. Further threads only spin, and change a fit's last digits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = sys.argv[1:]
    if words[:1] not in (["run"], ["rig"]):  # for these, a long pause would be a late command
        tune_for_batch()
    if sys.platform == "win32":
        words = list(expanded(words, typer.main.get_command(app)))
    console.run(lambda: app(words))

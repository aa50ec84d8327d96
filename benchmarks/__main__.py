"""`python -m benchmarks`."""

import compileall
import subprocess
import sys
import tempfile
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

import chamber
from chamber.cli import console
from chamber.cli.options import make_app

app = make_app("")


class Name(Enum):
    simulation = "simulation"
    states = "states"
    bootstrap = "bootstrap"
    inference = "inference"
    tables = "tables"
    commands = "commands"
    year = "year"
    report = "report"


@app.command()
def main(names: Annotated[list[Name] | None, typer.Argument()] = None) -> None:
    """Run these benchmarks, or all of them."""
    compileall.compile_dir(Path(chamber.__file__).parent, quiet=1)  # as an installer does
    for name in names or Name:
        # A command's peak memory counts that of its parent, so each benchmark has a new process.
        with tempfile.TemporaryDirectory() as folder:
            script = f"from benchmarks.{name.value} import run; from pathlib import Path; "
            subprocess.run([sys.executable, "-c", f"{script}run(Path({folder!r}))"], check=True)


if __name__ == "__main__":
    console.run(app)

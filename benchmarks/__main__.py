"""`python -m benchmarks`."""

import compileall
import importlib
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
        with tempfile.TemporaryDirectory() as folder:
            importlib.import_module(f"benchmarks.{name.value}").run(Path(folder))


if __name__ == "__main__":
    console.run(app)

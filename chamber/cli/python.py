"""`chamber python`. After an install by uv or pipx, no other Python can import chamber."""

import signal
import subprocess
import sys

import typer

SETTINGS = {
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "allow_interspersed_args": False,
}


def python(context: typer.Context) -> None:
    """Run the Python that has chamber, pandas and matplotlib.

    What follows is given to Python. With nothing, you can type at it.

    Example: chamber python my_analysis.py
    """
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the other Python
    raise typer.Exit(subprocess.call([sys.executable, *context.args]))

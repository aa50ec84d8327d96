"""`chamber reproduce`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from chamber.cli.console import say, show
from chamber.progress import doing


def reproduce(
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the first session.")] = 1,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the sessions here.")
    ] = None,
) -> None:
    """Run both papers' experiments on simulated rats.

    The results are printed beside the published ones.

    Example: chamber reproduce --seed 2
    """
    from chamber.experiments import papers

    say("SIMULATION: no animal took part.", "bold")
    with tempfile.TemporaryDirectory() as scratch, doing("Simulating and analysing"):
        for title, findings in papers.reproduce(data or Path(scratch), seed):
            show(("", "simulated", "published"), findings, title)
    say(
        "\nThese rats were built from the papers, and many published values are their parameters. "
        "Agreement shows that the protocols and analyses work together; it is no replication."
    )

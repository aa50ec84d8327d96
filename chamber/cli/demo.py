"""`chamber demo`."""

import tempfile
import warnings
from pathlib import Path
from typing import Annotated

import typer

from chamber.cli.console import progress, say
from chamber.cli.report import write
from chamber.errors import InputError, RecordWarning


def demo(
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page.")] = Path("demo.html"),
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the sessions in this new folder.")
    ] = None,
) -> None:
    """Simulate a small drug study, and write its report.

    Example: chamber demo --data demo-data
    """
    from chamber.analysis.mountain.options import Options
    from chamber.experiments.demo import LABELS, LOG10_PE, RATS, simulate_study
    from chamber.report.files import check

    check(out)
    if data and data.exists() and (not data.is_dir() or any(data.iterdir())):
        raise InputError(f"--data {data}: is already in use: name a new folder")
    say(
        f"SIMULATION: {len(RATS)} rats run triads under {' and '.join(LABELS)}. The drug is set to "
        f"raise Pe by about {100 * (10**LOG10_PE - 1):.0f} %, and to leave Fhm alone."
    )
    # The report lists the amendment that the demo makes. A warning would name a scratch folder.
    quiet = warnings.catch_warnings(action="ignore", category=RecordWarning)
    with tempfile.TemporaryDirectory() as scratch, quiet:
        with progress("Simulating") as tell:
            for name in simulate_study(data or Path(scratch)):
                tell(f"Simulated {name}")
        write([data or Path(scratch)], out, "svg", Options())

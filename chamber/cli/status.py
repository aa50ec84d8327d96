"""`chamber status`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.console import show_with_remarks


def status(
    subjects: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="By default, every subject.")
    ] = None,
    data: opt.Data = opt.DATA,
    as_json: opt.Json = False,
) -> None:
    """Show what each subject has run, and what comes next.

    Example: chamber status DE15
    """
    from chamber.study.status import statuses

    found = statuses(data, [opt.subject_id(text, "ID") for text in subjects or ()])
    if as_json:
        print(json.dumps([asdict(status) for status in found], indent=1))
        return
    rows = (
        (
            s.subject,
            s.protocol if s.origin == "real" else f"{s.protocol} ({s.origin})",
            s.sessions,
            s.last_started[:10],
            s.last_ending.replace("_", " "),
            s.weight_g and f"{s.weight_g:g} g",
            s.next,
        )
        for s in found
    )
    show_with_remarks(("subject", "protocol", "sessions", "last", "ended", "weight", "next"), rows)

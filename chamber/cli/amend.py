"""`chamber amend`."""

from pathlib import Path
from typing import Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.console import say


def amend(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="The session's folder.")],
    why: Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is kept.")],
    exclude: Annotated[
        bool, typer.Option("--exclude", help="Leave it out of progress and analyses.")
    ] = False,
    include: Annotated[
        bool, typer.Option("--include", help="Bring it back, even if an analysis would drop it.")
    ] = False,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="The rat that was really in the box.")
    ] = None,
    drug: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The right label, or none.")
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="MASS", help='The right weight, such as "412 g".')
    ] = None,
    by: opt.By = None,
) -> None:
    """Correct the record of a session. Its log is not edited.

    Example: chamber amend data/DE15/00007_2027-01-09_triads --exclude --why "lead came off"
    """
    from chamber.errors import InputError
    from chamber.study.amend import amend_session, parts_left_behind

    if exclude and include:
        raise InputError("give only one of --exclude and --include")
    amendment = amend_session(
        session,
        why,
        by,
        excluded=exclude if exclude or include else None,
        subject=None if subject is None else opt.subject_id(subject),
        drug="" if drug and drug.strip().lower() == "none" else drug and drug.strip(),
        weight_g=opt.weight_g(weight),
    )
    say(f"{session}: amended: {amendment}")
    for part in parts_left_behind(session, amendment):
        say(f"A crash split this session. Its part {part} may need the same amendment.", "yellow")

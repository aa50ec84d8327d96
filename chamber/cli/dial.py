"""The operator's word on a current that is set by hand."""

from chamber.cli.console import say
from chamber.errors import InputError
from chamber.units import CURRENT, number

ATTEMPTS = 3


def confirm_dial(box: str, subject_id: str, current_ua: float) -> None:
    """Nothing but the reading itself will do, so that it cannot be confirmed by habit."""
    needed = f"{number(current_ua)} uA"
    say(f"{box}: set the stimulator's dial to {needed} for {subject_id}.", "bold")
    for _ in range(ATTEMPTS):
        try:
            reading_ua = float(
                CURRENT.parse(input("Type what the dial now reads, with its unit: "))
            )
        except EOFError:
            break
        except ValueError as error:
            say(str(error))
            continue
        if reading_ua == current_ua:
            return
        say(f"That is not {needed}.")
    raise InputError(f"{box}: the dial was not confirmed at {needed}, which --yes never does")

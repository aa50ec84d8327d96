"""`chamber replay`."""

from pathlib import Path

from chamber.cli.console import say
from chamber.events import EVENTS, Row, line
from chamber.record.folder import find
from chamber.session.replay import replay


def _shown(row: Row | None) -> str:
    return " ".join(line(*row).split()) if row else "nothing more"


def replay_all(paths: list[Path], trust: bool) -> int:
    status = 0
    for recording in find(paths):
        verdict = replay(recording, trust=trust)
        if verdict.same:
            cut = "" if verdict.finished else ", as far as the log goes: it has no last row"
            say(f"{recording.folder}: all {verdict.rows} rows replay{cut}")
        else:
            status = 1
            say(f"{recording.folder / EVENTS}:{verdict.rows + 2}: this row differs", "red")
            say(f"  logged:   {_shown(verdict.logged)}\n  replayed: {_shown(verdict.replayed)}")
    return status

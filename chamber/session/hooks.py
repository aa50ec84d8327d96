"""The user's own commands, for an alarm and for the end of a session."""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chamber.session.station import News

TIME_LIMIT_S = 60


class Hooks:
    """What a command is told goes in its environment, and is never pasted into its text."""

    def __init__(self, commands: dict[str, str | None], folder: Path) -> None:
        self._commands, self._folder = commands, folder
        self._workers = ThreadPoolExecutor(4)

    def hear(self, news: News, tell: Callable[[News], None]) -> None:
        if command := self._commands.get(news.kind):
            self._workers.submit(self._run, command, news, tell)

    def _run(self, command: str, news: News, tell: Callable[[News], None]) -> None:
        station, result = news.station, news.station.result
        ending = result.ending.reason if result else "fault" if station.failed else "stopped"
        facts = {
            "CHAMBER_BOX": station.booking.box,
            "CHAMBER_SUBJECT": station.booking.subject_id,
            "CHAMBER_ORIGIN": station.header.origin,
            "CHAMBER_MESSAGE": news.text or ending,
            "CHAMBER_FOLDER": str(result.folder.resolve()) if result else "",
        }
        try:
            subprocess.run(
                command,
                shell=True,
                cwd=self._folder,
                env=os.environ | facts,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TIME_LIMIT_S,
                check=True,
                start_new_session=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            tell(News(station, "message", f"on_{news.kind} failed: {error}"))

    def close(self) -> None:
        self._workers.shutdown()

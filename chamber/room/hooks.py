"""The user's own commands, for an alarm and for the end of a session."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from chamber.room.hook_commands import Command, command_for
from chamber.room.live_session import Notification

TIME_LIMIT_S = 60


if sys.platform == "win32":
    # A hidden console of its own, so that Ctrl-C and the closing of ours do not reach it.
    _APART = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP

    def _alive(process: subprocess.Popen[bytes]) -> bool:
        return process.poll() is None

    def _kill(process: subprocess.Popen[bytes]) -> None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)

else:
    _APART = 0  # a new session does that

    def _alive(process: subprocess.Popen[bytes]) -> bool:
        """Return whether the command, or any background process of it, is still running."""
        if process.poll() is None:
            return True
        try:
            os.killpg(process.pid, 0)
        except OSError:
            return False
        return True

    def _kill(process: subprocess.Popen[bytes]) -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _wait_for(process: subprocess.Popen[bytes]) -> str | None:
    """Return what went wrong, if anything."""
    end_s = time.monotonic() + TIME_LIMIT_S
    while _alive(process):
        if time.monotonic() >= end_s:
            _kill(process)
            process.kill()
            process.wait()
            return f"it was stopped after {TIME_LIMIT_S:g} s"
        time.sleep(0.05)
    return f"its exit status was {process.returncode}" if process.returncode else None


class Hooks:
    """Runs the commands. Values go into their environment, never into their text."""

    def __init__(self, commands: dict[str, str | None], folder: Path) -> None:
        self._commands = {k: command_for(text, folder) for k, text in commands.items() if text}
        self._folder = folder
        self._workers: dict[tuple[str, str], ThreadPoolExecutor] = {}
        """By box and kind, so that no alarm waits for another box, or for a backup."""

    def handle(self, notification: Notification) -> None:
        live, kind = notification.live, notification.kind
        if command := self._commands.get(kind):
            workers = self._workers.setdefault((live.request.box, kind), ThreadPoolExecutor(4))
            try:
                workers.submit(self._run, command, notification)
            except RuntimeError as error:  # the system cannot start another thread
                live.notify("message", f"on_{kind} failed: {error}")

    def _run(self, command: Command, notification: Notification) -> None:
        live, result = notification.live, notification.live.result
        ending = result.ending.reason if result else "fault" if live.failed else "stopped"
        variables = {
            "CHAMBER_BOX": live.request.box,
            "CHAMBER_SUBJECT": live.request.subject_id,
            "CHAMBER_ORIGIN": live.header.origin,
            "CHAMBER_MESSAGE": ending if notification.kind == "end" else notification.text,
            "CHAMBER_FOLDER": os.path.realpath(result.stored_in) if result else "",
        }
        try:
            process = subprocess.Popen(
                command.line,
                cwd=self._folder,
                env=os.environ | command.environment(variables),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=_APART,
            )
            problem = _wait_for(process)
        except (OSError, ValueError) as error:
            problem = str(error)
        if problem:
            live.notify("message", f"on_{notification.kind} failed: {problem}")

    def close(self) -> None:
        for workers in self._workers.values():
            workers.shutdown()

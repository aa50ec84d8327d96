"""Answering a task's prompts when there is no live display."""

import re
import signal
import threading
import time
from collections import deque

from chamber.cli.console import say
from chamber.cli.dialogue import read_line
from chamber.errors import InputError
from chamber.room.controls import LiveControls
from chamber.room.live_session import LiveSession
from chamber.room.prompts import Prompts, asks_for_injection, prompt_text
from chamber.room.room import Room

BELL_S = 3


class TypedAnswers:
    """Shows each prompt, rings the bell while one is open, and reads the answers."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._shown: dict[LiveSession, Prompts] = {}
        self._lines: deque[tuple[str, dict[LiveSession, Prompts]]] = deque()
        """Each typed line, with the prompts that had been shown by then."""
        self._ring_s = 0.0
        if hasattr(signal, "SIGTTIN"):  # or reading would freeze a job in the background
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        threading.Thread(target=self._read, daemon=True).start()

    def _words(self, live: LiveSession) -> str:
        return "done" if len(self._room.sessions) == 1 else f"done {live.request.box}"

    def _advice(self, live: LiveSession, prompts: Prompts) -> str:
        words = self._words(live)
        if not asks_for_injection(prompts):
            return f"{words} and Enter"
        named = f"{words} DRUG DOSE, as in {words} cocaine 10 mg/kg"
        return f"{words} and Enter to log {live.drug}; or {named}" if live.drug else named

    def _read(self) -> None:
        while self._room.busy:
            if line := read_line().decode(errors="replace"):
                self._lines.append((" ".join(line.split()), self._shown))
            else:
                time.sleep(0.5)

    def tend(self) -> None:
        while self._lines:
            try:
                self._answer(*self._lines.popleft())
            except InputError as error:
                say(str(error), "yellow")
        before = self._shown
        self._shown = {live: prompts for live in self._room.started if (prompts := live.prompts)}
        for live, prompts in self._shown.items():
            if prompts != before.get(live):
                who = f"{live.request.box} {live.request.subject_id}"
                say(f"{who}: WAITING FOR YOU: {prompt_text(prompts)}", "bold magenta")
                say(f"  Then type {self._advice(live, prompts)}.", "bold magenta")
        if self._shown and time.monotonic() >= self._ring_s:
            self._ring_s = time.monotonic() + BELL_S
            print("\a", end="", flush=True)

    def _answer(self, line: str, shown: dict[LiveSession, Prompts]) -> None:
        choices = {self._words(live): live for live in shown}
        for words, live in choices.items():
            start = f"(?:done {re.escape(live.request.box)}|{re.escape(words)})"
            if match := re.fullmatch(f"{start}(?: (.*))?", line, re.IGNORECASE):
                return LiveControls(live).answer(shown[live], match[1] or "")
        advice = f"type {' or '.join(choices)}" if choices else "no box is waiting for you"
        raise InputError(f"Nothing was done: {advice}.")

"""The two states in which keys mean something else: answering a question, and shaping."""

from collections.abc import Callable

from rich.cells import cell_len
from textual.events import Key
from textual.strip import Strip

from chamber.cli.display import styles
from chamber.cli.display.controls import Dialogue
from chamber.cli.display.notices import subject_in_box
from chamber.errors import InputError
from chamber.room.controls import MAX_NOTE
from chamber.room.live_session import LiveSession

FASTEST_ANSWER_S = 0.2
"""A faster answer counts as pasted, because some terminals do not mark pastes."""
REPEAT_S = 0.75
"""Longer than the usual delay before a held key repeats. Terminals do not mark repeats."""
IDLE_S = 30


class Prompt:
    def __init__(self, dialogue: Dialogue[str], now_s: float) -> None:
        self._dialogue = dialogue
        self._question, self._asked_s = next(dialogue), now_s
        self._typed = self._question.prefilled
        self.outcome: str | None = None
        """The message to show, once the dialogue has ended."""

    def cancel(self) -> None:
        self._dialogue.close()
        self.outcome = "Nothing was done."

    def paste(self, text: str) -> None:
        if not self._question.must_type:
            self._add(styles.printable(text))

    def _add(self, text: str) -> None:
        if len(self._typed) + len(text) > MAX_NOTE:
            self._question = self._question._replace(error=f"at most {MAX_NOTE} characters")
        else:
            self._typed += text

    def press(self, key: Key) -> None:
        if key.key in ("escape", "ctrl+c"):
            self.cancel()
        elif key.key == "enter":
            self._answer(key.time)
        elif key.key == "backspace":
            self._typed = self._typed[:-1]
        elif key.key == "ctrl+u":
            self._typed = ""
        elif key.is_printable and key.character:
            self._add(key.character)

    def _answer(self, now_s: float) -> None:
        if self._question.must_type and now_s - self._asked_s < FASTEST_ANSWER_S:
            self.cancel()
            return
        try:
            self._question, self._asked_s = self._dialogue.send(self._typed.strip()), now_s
            self._typed = self._question.prefilled
        except StopIteration as end:
            self.outcome = end.value

    def lines(self, width: int) -> list[Strip]:
        question = self._question
        typed = self._typed[-width:]
        label = styles.fit(question.label, min(len(question.label), width - 12))
        while typed and cell_len(f" {label}{typed}█") > width:
            typed = typed[1:]
        return [
            *styles.wrapped(question.error, width, styles.WARNING, 4),
            *styles.wrapped(question.text, width, styles.ASKING, 4),
            styles.line(f" {label}{typed}█", width, f"bold {styles.BAR}"),
            styles.line(" Esc cancels  Ctrl-U clears", width, styles.FAINT),
        ]


class Shaping:
    """The space bar gives a reward."""

    def __init__(
        self, live: LiveSession, reward: str, give: Callable[[], None], now_s: float
    ) -> None:
        self._live, self._reward, self._give = live, reward, give
        self._used_s, self._pressed_s = now_s, now_s - REPEAT_S

    def armed(self, now_s: float) -> bool:
        return self._live.state == "running" and now_s - self._used_s < IDLE_S

    def press(self, now_s: float) -> None:
        before_s, self._pressed_s = self._pressed_s, now_s
        if now_s - before_s < REPEAT_S:
            raise InputError(f"Ignored: wait {REPEAT_S} s between presses")
        self._used_s = now_s
        self._give()

    def lines(self, now_s: float, width: int) -> list[Strip]:
        left_s = IDLE_S - (now_s - self._used_s)
        title = f"SHAPING {subject_in_box(self._live)}: SPACE GIVES {self._reward}"
        end = f" Ends on any other key, or in {left_s:.0f} s without a press."
        return [*styles.wrapped(title, width, styles.WARNING), styles.line(end, width)]

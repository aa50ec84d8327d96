"""What the operator is looking at, and what each key does."""

from collections.abc import Callable

from textual.events import Key

from chamber.cli.display import controls
from chamber.cli.display.modes import Prompt, Shaping
from chamber.cli.display.notices import Notices, subject_in_box
from chamber.room.live_session import LiveSession, reason
from chamber.room.room import Room


class KeyHandler:
    def __init__(self, room: Room) -> None:
        self.room = room
        self.notices = Notices()
        self.chosen = 0
        self.steps = 1, 1
        """How many boxes the right arrow and the down arrow move by, in the last layout."""
        self.in_detail = len(room.sessions) == 1
        self.in_help = self.close_up = False
        self.prompt: Prompt | None = None
        self.shaping: Shaping | None = None
        self._other_measure = False
        self._pressed_s = 0.0

    @property
    def live(self) -> LiveSession:
        return list(self.room.sessions.values())[self.chosen]

    @property
    def held(self) -> bool:
        """Whether the record plots held time, which is the default for a task with a price."""
        return self.live.header.plans[0].has_holds != self._other_measure

    def update(self, now_s: float) -> None:
        for _ in range(len(self.room.notifications)):
            notification = self.room.notifications.popleft()
            try:
                self.notices.handle(notification)
            except Exception as error:
                self.notices.say(
                    f"{subject_in_box(notification.live)}: {reason(error)}", warning=True
                )
        if self.shaping and not self.shaping.armed(now_s):
            self.disarm()

    def disarm(self) -> None:
        if self.shaping:
            self.shaping = None
            self.notices.say("Shaping is over.")

    def close(self) -> None:
        if self.prompt:
            self.prompt.cancel()
        self.prompt = None

    def paste(self, text: str) -> None:
        self.disarm()
        if self.prompt:
            self.prompt.paste(text)

    def press(self, key: Key) -> None:
        self._pressed_s = key.time
        try:
            if self.prompt:
                self.prompt.press(key)
                if (outcome := self.prompt.outcome) is not None:
                    self.prompt = None
                    self.notices.say(outcome)
            elif self.shaping and key.key == "space" and self.shaping.armed(key.time):
                self.shaping.press(key.time)
            elif self.shaping:
                self.disarm()
            elif self.in_help:
                self.in_help = False
            elif key.character and key.character.isalpha() and not key.character.isascii():
                self.notices.say("The keys are Latin letters: switch your keyboard.", warning=True)
            elif dialogue := self._control(key):
                self.notices.latest = None
                self.prompt = Prompt(dialogue, key.time)
            else:
                self._navigate(key.key.lower())
        except (Exception, SystemExit) as error:  # the next rat's task may raise anything
            self.close()
            self.notices.say(reason(error), warning=True)

    def _control(self, key: Key) -> controls.Dialogue[str] | None:
        live = self.live

        def arm(reward: str, give: Callable[[], None]) -> None:
            self.shaping = Shaping(live, reward, give, self._pressed_s)

        match key.key.lower():  # Caps Lock may be on
            case "a" if key.key == "A" and len(self.notices.unacknowledged) > 1:
                return controls.acknowledge_all(self.notices)
            case letter if letter in controls.SIMPLE:
                return controls.send_control(live, letter)
            case "h":
                return controls.shape(live, arm)
            case "n":
                return controls.note(live)
            case "c":
                return controls.change_current(live)
            case "f":
                return controls.free_dose(live)
            case "v":
                return controls.change_parameter(live)
            case "y":
                return controls.answer(live)
            case "b":
                return controls.begin(self.room, live.request.box)
            case "q" | "ctrl+c" | "ctrl+q":
                return controls.quit_room(self.room)
        return None

    def _navigate(self, key: str) -> None:
        right, down = (1, 1) if self.in_detail else self.steps
        moves = {"right": right, "down": down, "tab": 1}
        moves |= {"left": -right, "up": -down, "shift+tab": -1}
        match key:
            case _ if key in moves:
                self.chosen = (self.chosen + moves[key]) % len(self.room.sessions)
            case "enter":
                self.in_detail = not self.in_detail
            case "escape":
                self.in_detail, self.notices.latest = False, None
            case "a":
                self.notices.acknowledge()
            case "m":
                self._other_measure = not self._other_measure
            case "z":
                self.close_up = not self.close_up
            case "question_mark":
                self.in_help = True

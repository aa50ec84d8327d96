"""The person who tests a box, and what they type."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from chamber.config.fields import Current, Power, option
from chamber.errors import InputError
from chamber.stimulation import OPTICAL, Stimulus

NO_ANIMAL = "no animal"

T = TypeVar("T")


def parse_yes(answer: str) -> bool:
    if answer.lower() not in ("y", "yes", "n", "no"):
        raise ValueError("answer y or n")
    return answer.lower().startswith("y")


def parse_strength(stimulus: Stimulus, answer: str) -> float:
    """A bare number is in the stimulus' usual unit."""
    bare = answer.replace(".", "", 1).isdecimal()
    kind = Power if stimulus == OPTICAL else Current
    return float(option(kind, f"{answer} {stimulus.unit}" if bare else answer, stimulus.name))


@dataclass(frozen=True)
class Operator:
    say: Callable[[str], None]
    ask: Callable[[str], Awaitable[str]]

    async def until_valid(self, question: str, parse: Callable[[str], T]) -> T:
        while True:
            try:
                return parse((await self.ask(question)).strip())
            except (ValueError, InputError) as error:
                self.say(str(error))

    async def agrees(self, question: str) -> bool:
        return await self.until_valid(f"{question} [y/n]", parse_yes)

    async def types(self, words: str, question: str) -> bool:
        """Ask for whole words, because a y could be left over from the previous question."""
        return (await self.ask(question)).strip().lower() == words

    async def has_no_animal(self, stimulus: Stimulus) -> bool:
        prepare = "Connect a dummy load in place of the electrode"
        if stimulus == OPTICAL:
            prepare = "Protect your eyes, point the fibre at a light sensor"
        return await self.types(
            NO_ANIMAL,
            f"Trains come next. {prepare}, and type "
            f"'{NO_ANIMAL}' to confirm that none is connected (anything else skips them):",
        )

"""All that a task can see of its box: board time, seeded chance, and the three primitives."""

from collections.abc import Generator, Iterable
from operator import index, itemgetter
from random import Random
from typing import Any

from chamber.events import LEVERS, Lever
from chamber.hardware.board import LEAD_US, MAX_CONDITIONS
from chamber.tasks import agenda
from chamber.tasks.actions import Action, Actions, Flags, Mark, Rule, mark
from chamber.tasks.agenda import Agenda, Outcome
from chamber.units import MINUTE

MAX_STEPS = 4
MAX_GAP_US = 17 * MINUTE


class Step:
    """Awaiting it gives the time at which it was taken."""

    def __init__(self, book: Agenda, step: agenda.Step) -> None:
        self._agenda, self._step = book, step

    def __await__(self) -> Generator[Any, None, int]:
        step = self._step
        yield from self._agenda.pump(lambda: step.done_us is not None).__await__()
        assert step.done_us is not None
        return step.done_us


class Watch:
    """Awaiting it gives its Outcome."""

    def __init__(self, book: Agenda, watch: agenda.Watch) -> None:
        self._agenda, self._watch = book, watch

    @property
    def elapsed_us(self) -> int:
        """How long it had run when it ended, or when a fault cut it."""
        return self._watch.elapsed_us

    async def opened(self) -> int:
        """The time at which it began."""
        watch = self._watch
        await self._agenda.pump(lambda: watch.opened_us is not None or watch.outcome)
        return self._agenda.last_end_us if watch.opened_us is None else watch.opened_us

    def __await__(self) -> Generator[Any, None, Outcome]:
        watch = self._watch
        yield from self._agenda.pump(lambda: watch.outcome).__await__()
        assert watch.outcome
        return watch.outcome


class Box:
    """Times are whole microseconds of the session, less any time spent paused."""

    def __init__(self, book: Agenda, seed: int) -> None:
        self.finishing = False
        """The operator has asked for the session to end at the next natural break."""
        self._agenda = book
        self._seed = seed
        self._streams: dict[str, Random] = {}

    @property
    def now_us(self) -> int:
        """The time of whatever was last awaited."""
        return self._agenda.now_us - self._agenda.paused_us

    @property
    def soon_us(self) -> int:
        """The earliest time for which a new command is safely on time; 0 at the start."""
        return self.now_us + LEAD_US

    @property
    def trials(self) -> int:
        """How many trials have begun in this session."""
        return self._agenda.ledger.trials

    @property
    def earned(self) -> int:
        """How many rewards and omissions there have been in this session."""
        return self._agenda.ledger.earned

    def is_down(self, lever: Lever) -> bool:
        return self._agenda.ledger.down[LEVERS.index(lever)]

    def random(self, purpose: str) -> float:
        """Uniform in [0, 1), from the session's seed. Each purpose has a stream of its own."""
        if purpose not in self._streams:
            self._streams[purpose] = Random(f"{self._seed}/{purpose}")
        return self._streams[purpose].random()

    def log(self, event: str, channel: str = "", **values: object) -> None:
        """Writes a row at `now_us`."""
        self._agenda.log(mark(event, channel, **values))

    def at(self, time_us: int, *actions: Action) -> Step:
        """Has the board do these at that time, whether or not the step is awaited."""
        if sum(not step.then for step in self._agenda.steps.values()) >= MAX_STEPS:
            raise ValueError(f"at most {MAX_STEPS} steps can be ahead: await one first")
        step = agenda.Step(index(time_us), actions)
        if not self._agenda.interruption:
            self._agenda.add(step)
        return Step(self._agenda, step)

    def watch(
        self,
        *rules: Rule,
        start_us: int | None = None,
        gap_us: int = 0,
        opening: Actions = (),
        notes: Iterable[tuple[int, Mark]] = (),
    ) -> Watch:
        """Has the board do `opening`, and then watch until the first of the rules is met.

        It begins at `start_us`; or, without that, `gap_us` after the watch before it has ended,
        and can then be queued behind one that is still running. Of rules that are met at the same
        instant, the first wins. Each note is logged if the watch lasts as long as its time.
        """
        follows, ahead = start_us is None, len(self._agenda.watches)
        if not 1 <= len(rules) <= MAX_CONDITIONS:
            raise ValueError(f"a watch takes 1 to {MAX_CONDITIONS} rules")
        if ahead > follows:
            raise ValueError("only one watch can wait behind another, and it takes no start_us")
        if not 0 <= gap_us <= MAX_GAP_US or Flags in map(type, opening):
            raise ValueError("a watch's gap is 0 to 17 min, and its opening cannot cancel")
        timed = sorted(notes, key=itemgetter(0))[::-1] if notes else []
        begins_us = index(gap_us if start_us is None else start_us)
        watch = agenda.Watch(rules, begins_us, follows, opening, timed)
        if not self._agenda.interruption:
            self._agenda.add_watch(watch)
        return Watch(self._agenda, watch)

"""All that a task can see of its box: board time, seeded chance, steps and watches."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from operator import index, itemgetter
from random import Random
from typing import NamedTuple

from chamber.config.channels import Channels
from chamber.errors import InputError
from chamber.events import Sink, details
from chamber.hardware.board import LEAD_US
from chamber.injection import Injection
from chamber.tasks.actions import Action, Actions, Flags, Mark, Rule, input_name, mark
from chamber.tasks.graph import Graph, LaneSource
from chamber.tasks.scheduler import PlannedStep, Scheduler
from chamber.tasks.watches import Outcome, PlannedWatch
from chamber.tuples import make
from chamber.units import MINUTE, MS, NEVER, SECOND

MAX_STEPS = MAX_RULES = 4
MAX_GAP_US = 17 * MINUTE
MAX_CALLS_A_SECOND = 5000
MAX_LATE_A_SECOND = 50
"""Commands for a time that has come already, with no lever's edge between them."""


class Wait(NamedTuple):
    """What a task's `await` hands to the session, which reads the board until it is `over`."""

    over: Callable[[], object]

    def __await__(self) -> Generator["Wait", None, None]:
        yield self


class Step:
    """Awaiting it gives the time at which it was taken."""

    def __init__(self, step: PlannedStep) -> None:
        self._step = step

    def __await__(self) -> Generator[Wait, None, int]:
        step = self._step
        yield Wait(step.is_done)
        assert step.done_us is not None
        return step.done_us


class Watch:
    """Awaiting it gives its Outcome."""

    def __init__(self, watch: PlannedWatch) -> None:
        self._watch = watch

    @property
    def elapsed_us(self) -> int:
        """How long it had run when it ended, or when a fault cut it."""
        return self._watch.elapsed_us

    @property
    def is_over(self) -> bool:
        return self._watch.outcome is not None

    async def opened(self) -> int:
        """The time at which it began."""
        watch = self._watch
        await Wait(lambda: watch.opened_us is not None or watch.outcome)
        if watch.opened_us is not None:
            return watch.opened_us
        assert watch.outcome
        return watch.outcome.time_us

    def __await__(self) -> Generator[Wait, None, Outcome]:
        watch = self._watch
        yield make(Wait, (lambda: watch.outcome,))
        assert watch.outcome
        return watch.outcome


class Box:
    """Times are whole microseconds of the session, less any time spent paused."""

    def __init__(
        self, scheduler: Scheduler, seed: int, follow: Callable[[Mapping[str, Sink]], None]
    ) -> None:
        self.finishing = False
        """The operator has asked for the session to end at the next natural break."""
        self.answer = Injection()
        """What the operator's latest answer to a prompt named."""
        self.connected = True
        """False while the task is being interrupted: its commands then go nowhere."""
        self._scheduler, self._timeline = scheduler, scheduler.timeline
        self.write = self._timeline.log
        """Writes a row that has been checked already."""
        self.follow = follow
        """Takes a sink for each of some events, and from then on passes their rows to it."""
        self.seed = seed
        self._streams: dict[str, Random] = {}
        self._second_end_us = -NEVER
        self._calls = self._late_calls = self._edge_us = 0

    @property
    def now_us(self) -> int:
        """The time of whatever was last awaited."""
        return self._timeline.now_us - self._timeline.paused_us

    @property
    def soon_us(self) -> int:
        """The earliest time for which a new command is safely on time; 0 at the start."""
        return self.now_us + LEAD_US

    @property
    def channels(self) -> Channels:
        return self._timeline.compiler.channels

    @property
    def trials(self) -> int:
        """How many trials have begun in this session."""
        return self._timeline.recorder.trials

    @property
    def earned(self) -> int:
        """How many rewards and omissions there have been in this session."""
        return self._timeline.recorder.earned

    def is_down(self, lever: str) -> bool:
        return self._timeline.recorder.inputs_on[self.channels.inputs.index(input_name(lever))]

    def random(self, purpose: str) -> float:
        """Uniform in [0, 1), from the session's seed. Each purpose has a stream of its own."""
        if purpose not in self._streams:
            self._streams[purpose] = Random(f"{self.seed}/{purpose}")
        return self._streams[purpose].random()

    def _count_call(self, for_us: int = NEVER) -> None:
        """Stop a task that loops without waiting for anything, before it floods the log."""
        now_us = self.now_us
        if now_us >= self._second_end_us:
            self._second_end_us, self._calls, self._late_calls = now_us + SECOND, 0, 0
        self._calls += 1
        if self._calls > MAX_CALLS_A_SECOND:
            raise ValueError(
                f"a task can give at most {MAX_CALLS_A_SECOND} commands and rows in a second"
            )
        if for_us < now_us + MS:
            edge_us = max(self._timeline.recorder.edge_us)
            self._late_calls = self._late_calls + 1 if edge_us == self._edge_us else 1
            self._edge_us = edge_us
            if self._late_calls > MAX_LATE_A_SECOND:
                raise ValueError(
                    "the task keeps giving commands for a time that has come already: "
                    "plan them for box.soon_us or later"
                )

    def log(self, event: str, channel: str = "", **values: object) -> None:
        """Write a row at `now_us`."""
        self._count_call()
        self._timeline.log(mark(event, channel, **values))

    def at(self, time_us: int, *actions: Action) -> Step:
        """Have the board do these at that time, whether or not the step is awaited."""
        if sum(step.of_task for step in self._scheduler.steps.values()) >= MAX_STEPS:
            raise ValueError(f"at most {MAX_STEPS} steps can be ahead: await one first")
        step = PlannedStep(index(time_us), actions, of_task=True)
        self._count_call(step.at_us)
        if self.connected:
            self._scheduler.add(step)
        return Step(step)

    def watch(
        self,
        *rules: Rule,
        start_us: int | None = None,
        gap_us: int = 0,
        opening: Actions = (),
        notes: Iterable[tuple[int, Mark]] = (),
    ) -> Watch:
        """Have the board do `opening`, and then watch until the first of the rules is met.

        It begins at `start_us`; or, without that, `gap_us` after the watch before it has ended,
        and can then be queued behind one that is still running. Of rules that are met at the same
        instant, the first wins. Each note is logged if the watch lasts as long as its time.
        """
        watches = self._scheduler.watches
        follows = start_us is None
        ahead = sum(watch.of_task for watch in watches.queue) if watches.queue else 0
        if not 1 <= len(rules) <= MAX_RULES:
            raise ValueError(f"a watch takes 1 to {MAX_RULES} rules")
        if ahead > follows:
            raise ValueError("only one watch can wait behind another, and it takes no start_us")
        if not 0 <= gap_us <= MAX_GAP_US or Flags in map(type, opening):
            raise ValueError("a watch's gap is 0 to 17 min, and its opening cannot cancel")
        timed = sorted(notes, key=itemgetter(0))[::-1] if notes else []
        if timed and not all(time_us >= 0 and type(row) is Mark for time_us, row in timed):
            raise ValueError("each note is a time of 0 or more, and a mark")
        begins_us = index(gap_us if start_us is None else start_us)
        self._count_call(NEVER if ahead else begins_us + follows * watches.last_end_us)
        watch = PlannedWatch(rules, begins_us, follows, opening, timed)
        if self.connected:
            watches.add(watch)
        return Watch(watch)

    def log_injection(self, lane: str = "") -> None:
        """The operator has just answered a prompt that asked for one."""
        self.write(Mark("injection", lane, details(**self.answer.values)))

    async def walk(self, lanes: Sequence[LaneSource]) -> None:
        """Have the board run a state task, from `soon_us` until one of its lanes ends it."""
        self._scheduler.lanes = graph = Graph(self._timeline, lanes, self.soon_us)
        await Wait(lambda: graph.ended or graph.error)
        if graph.error:
            raise InputError(graph.error)
        self._scheduler.lanes = self._scheduler.watches

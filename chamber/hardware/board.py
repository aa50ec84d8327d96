"""The board interface: commands in, reports out, all in microseconds of session time.

The board takes timed steps, and walks a graph of nodes and arcs in each of its lanes. It knows no
variables: the host sends the nodes ahead of the animal. model.py gives the exact rules.
Inputs and outputs are bits, in the order of config.channels.Channels.
"""

from collections import deque
from typing import NamedTuple, Protocol, TypeAlias

from chamber.stimulation import Train
from chamber.units import MS

LEAD_US = 250 * MS
"""A board's clock starts this long before time 0, so that the first commands are on time."""
FLASH_US = 300 * MS
BLIP_US = 5 * MS

LANES = 4
MAX_EFFECT_PULSES = 4
MAX_REWARDS = 65_000
MAX_REPEATING_OUTPUTS = 6
"""How many of an Uno's outputs may be given pulses that repeat, in one session."""

ROOM = 612
"""The `size` of all the nodes that a task may have on the board, beside the session's steps."""

HOLD, PRESSES, ELAPSED, RELEASES, ANSWER = range(5)
NOWHERE = -1

CANCEL = 1
"""Stops every lane, turns off what their nodes keep on, and drops every node."""
HALT = 2
"""Also drops every other step, and turns every output off. A train or a pulse runs to its end."""
CUT = 4
"""Ends the train and the pulses under way. Each busy output begins its rest afresh."""
ANSWERED = 8
"""Meets the first ANSWER arc in each lane."""
REWARD_TRAIN = 16
"""The effect's train is a reward."""


class OutputPulse(NamedTuple):
    """Its output is busy until its last repeat and its rest are over, and refuses another."""

    output: int
    on_us: int
    repeats: int = 1
    gap_us: int = 0
    is_reward: bool = False
    waits: bool = False
    """An arc with this pulse is blocked while the output is busy."""
    rest_us: int = 0
    """It must be `Channels.rest_us` of its output, which is what the firmware goes by."""


class Effect(NamedTuple):
    """What happens at one instant. An arc heeds CANCEL but not HALT, CUT or ANSWERED."""

    on: int = 0
    off: int = 0
    flash: int = 0
    blip: int = 0
    flags: int = 0
    pulses: tuple[OutputPulse, ...] = ()
    train: Train | None = None

    @property
    def is_reward(self) -> bool:
        return bool(self.flags & REWARD_TRAIN) or any(pulse.is_reward for pulse in self.pulses)

    @property
    def size(self) -> int:
        switches = self.on or self.off or self.flash or self.blip
        pulses = sum([7 if pulse.repeats == 1 else 13 for pulse in self.pulses])
        return 16 * bool(self.train) + 6 * bool(switches) + pulses


NO_EFFECT = Effect()


class TimedStep(NamedTuple):
    id: int
    at_us: int
    effect: Effect


class Arc(NamedTuple):
    """One way out of a node. Nothing counts until `wait_us` has passed.

    HOLD: the input has been on for `amount` us in all (0: is on). PRESSES and RELEASES: any of the
    inputs has come on, or gone off, `amount` times. ELAPSED: at once. ANSWER: see ANSWERED.
    A blocked arc counts no edge and no time held, and is not met until it is free again.
    """

    kind: int
    inputs: int
    wait_us: int
    amount: int
    effect: Effect
    next: int = NOWHERE
    """The id of the node that the lane goes to. It waits there until that node has been sent."""
    since_trial: bool = False
    """The wait counts from the start of the lane's trial, and not from the node's entry."""

    @property
    def size(self) -> int:
        waits, counts = self.since_trial or self.wait_us > 0, self.kind == HOLD or self.amount > 1
        return 7 + 5 * waits + 8 * counts + self.effect.size


class Node(NamedTuple):
    id: int
    lane: int
    start_us: int
    follows: bool
    """Then it is entered `start_us` after an arc that leads to it. Otherwise it is entered at
    `start_us`, by a lane that is in no node."""
    opening: Effect
    arcs: tuple[Arc, ...]
    on: int = 0
    flash: int = 0
    """The lane keeps these outputs on, or flashing, until it enters its next node."""
    trial_us: int | None = None
    """The lane's trial began this long before the entry. None leaves it as it was."""
    number: int = 0
    """Its number among the session's commands. A node with one is dropped when it is left."""

    @property
    def effects(self) -> list[Effect]:
        return [self.opening, *(arc.effect for arc in self.arcs)]

    @property
    def size(self) -> int:
        """Its share of ROOM: the bytes that it takes on an Uno, in whole units of 4. Each arc
        counts as 11 or more, so that the nodes in ROOM cannot name more than an Uno has tags."""
        times = 4 * bool(self.start_us) + 4 * (self.trial_us is not None)
        size = 14 + times + self.opening.size + sum([arc.size for arc in self.arcs])
        return max(size + -size % 4, 11 * len(self.arcs))


class Drop(NamedTuple):
    """Frees nodes that no lane can reach any more. Their ids may be sent again."""

    ids: tuple[int, ...]


class RewardsLeft(NamedTuple):
    """Each effect in which a reward begins takes one. With none left, an arc with a reward is
    blocked, and any other effect's rewards are refused. A board begins with no such limit."""

    rewards: int


Command: TypeAlias = TimedStep | Node | Drop | RewardsLeft


class Edge(NamedTuple):
    time_us: int
    input: int
    on: bool


class Done(NamedTuple):
    """A step was taken."""

    time_us: int
    id: int
    refused: bool = False
    """Its train was not given. The host works out for itself which pulses were not."""
    owed: tuple[tuple[int, ...], ...] = ()
    """If it cancels or halts: for each lane, what was left of the amount of each of its arcs."""


class Entered(NamedTuple):
    time_us: int
    lane: int
    id: int
    refused: bool = False


class Left(NamedTuple):
    time_us: int
    lane: int
    id: int
    arc: int
    refused: bool = False


class Clock(NamedTuple):
    """Everything up to this time has been reported."""

    time_us: int


class Input(NamedTuple):
    """Something from outside the box, as a row for the log. Once the board `has_halted`,
    every earlier command is void; it takes new ones when it has `recovered`."""

    time_us: int
    event: str
    channel: str
    detail: str


Report: TypeAlias = Edge | Done | Entered | Left | Clock | Input


class Board(Protocol):
    async def connect(self) -> str:
        """Find and check the board, moving nothing. Return the version of its firmware."""

    async def start(self) -> None:
        """Set the clock to -LEAD_US."""

    def send(self, command: Command) -> None:
        """A command whose time has passed takes effect as soon as the board can manage."""

    async def next(self) -> Report:
        """Return the next report, in time order."""

    def post(self, event: str, detail: str) -> None:
        """Queue a row, which comes back as an Input at the board's time. Safe from any thread."""

    async def close(self) -> bool:
        """Make the box safe, once any running train or pulse has ended. Return whether the board
        confirmed it."""


class Pending:
    """The steps and nodes that a board may yet report on, for a driver to look their effects up."""

    def __init__(self) -> None:
        self.steps: dict[int, TimedStep] = {}
        self.nodes: dict[int, Node] = {}

    def add(self, command: Command) -> None:
        if isinstance(command, TimedStep):
            self.steps[command.id] = command
        elif isinstance(command, Node):
            self.nodes[command.id] = command
        elif isinstance(command, Drop):
            for node_id in command.ids:
                self.nodes.pop(node_id, None)

    def take(self, report: Done | Entered | Left) -> Effect:
        """Return the effect that the report is about, and forget what the board has dropped."""
        if isinstance(report, Done):
            effect = self.steps.pop(report.id).effect
        elif isinstance(report, Entered):
            effect = self.nodes[report.id].opening
        else:
            effect = self.nodes[report.id].arcs[report.arc].effect
            if self.nodes[report.id].number:
                del self.nodes[report.id]
        self.clear(effect.flags)
        return effect

    def clear(self, flags: int) -> None:
        if flags & (HALT | CANCEL):
            self.nodes.clear()
        if flags & HALT:
            self.steps.clear()


class Mailbox:
    """The `post` of every board."""

    def __init__(self) -> None:
        self.posted: deque[tuple[str, str]] = deque()

    def post(self, event: str, detail: str) -> None:
        self.posted.append((event, detail))

    def collect(self, now_us: int) -> Input:
        event, detail = self.posted.popleft()
        return Input(now_us, event, "", detail)

"""What steps, watches and graphs share: the time, the numbering of commands, and the way out."""

from collections.abc import Callable, Hashable

from chamber.events import details
from chamber.hardware.board import LANES, LEAD_US, Board, Node, TimedStep
from chamber.tasks.actions import Mark
from chamber.tasks.compiler import ActionCompiler
from chamber.tasks.recorder import EventRecorder
from chamber.units import MS

_MOST_NODES = 2
"""Of watches, which is all that an Uno is sure to hold. Those sent in two parts make more."""


class Timeline:
    """Its own times are those of the log. A task's times leave out pauses.

    A command whose trains could pass a cap, together with those already on the board, is held back
    until they are done. So a cap holds however long the computer stalls.
    """

    def __init__(
        self,
        board: Board,
        compiler: ActionCompiler,
        recorder: EventRecorder,
        trains_allowed: Callable[[int], int],
        splits_watches: bool,
    ) -> None:
        self.board, self.compiler, self.recorder = board, compiler, recorder
        self.splits_watches = splits_watches
        self.now_us = -LEAD_US
        self.paused_us = 0
        self.late = 0
        self.moves = [0] * LANES
        """How many nodes each lane has left."""
        self.last_inputs = 0
        """Those of the last rule that an input met."""
        self.trains_ahead: dict[Hashable, int] = {}
        """The most trains that each command or lane on the board could still give."""
        self._trains_allowed = trains_allowed
        self._held: dict[int, tuple[TimedStep | Node, int]] = {}
        self._nodes: set[Hashable] = set()
        """The numbers of the watches' nodes that are on the board."""
        self._next_nodes: dict[Hashable, Node] = {}
        """Those that the caps allow, and that wait for a place there."""
        self._early: list[Mark] | None = []
        """Rows from before time 0, which wait for `session_start`."""
        self._numbers = 0

    @property
    def task_us(self) -> int:
        return self.now_us - self.paused_us

    def begin_log(self) -> None:
        if self._early is not None:
            self.recorder.begin()
            for row in self._early:
                self.recorder.write(0, row)
            self._early = None

    def log(self, row: Mark) -> None:
        if self._early is None:
            self.recorder.write(self.now_us, row)
        else:
            self._early.append(row)

    def log_if_late(self, due_us: int, channel: str = "", **which: int) -> None:
        if self.now_us > due_us:
            self.late += 1
            self.log(Mark("late", channel, details(**which, by_ms=(self.now_us - due_us) / MS)))

    def log_missed(self, channel: str = "", **which: int) -> None:
        """It should have begun by now, but a halt, a cancel or a fault overtook it."""
        self.log(Mark("missed", channel, details(**which)))

    def next_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def has_room_for(self, trains: int) -> bool:
        """Whether the caps are sure to allow these, beside those on the board."""
        if not trains:
            return True
        ahead = sum(self.trains_ahead.values())
        needed = ahead + trains if ahead or self.splits_watches else 1
        return self._trains_allowed(self.now_us) >= needed

    def would_hold_back(self, trains: int, is_node: bool) -> bool:
        behind = self._held and is_node and self._holds_a_node()
        return bool(behind) or not self.has_room_for(trains)

    def send(self, number: int, command: TimedStep | Node, trains: int) -> None:
        if self.would_hold_back(trains, type(command) is Node):
            self._held[number] = command, trains
            return
        if trains:
            self.trains_ahead[number] = trains
        if type(command) is Node:
            self._next_nodes[number] = command
            self._send_nodes()
        else:
            self.board.send(command)

    def _send_nodes(self) -> None:
        while self._next_nodes and len(self._nodes) < _MOST_NODES:
            self._nodes.add(number := next(iter(self._next_nodes)))
            self.board.send(self._next_nodes.pop(number))

    def _holds_a_node(self) -> bool:
        return any(type(command) is Node for command, _ in self._held.values())

    def release(self) -> None:
        """Send each command that was held back, if there is now room for it."""
        if self._next_nodes:
            self._send_nodes()
        if self._held:
            held, self._held = self._held, {}
            for number, (command, trains) in held.items():
                self.send(number, command, trains)

    def forget(self, key: Hashable) -> None:
        """This command or lane will give no more trains."""
        self.trains_ahead.pop(key, None)
        self._nodes.discard(key)
        self._next_nodes.pop(key, None)
        if self._held and isinstance(key, int):
            self._held.pop(key, None)

"""Many boxes, each starting and ending on its own."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from chamber.config.pins import CHIPS
from chamber.errors import Fault, InputError
from chamber.hardware.arduino.connection import PortCache, objection
from chamber.hardware.arduino.flash import look
from chamber.hardware.ports import device_of
from chamber.record.archive import Archive
from chamber.rig.apparatus import ports_of
from chamber.room.hooks import Hooks
from chamber.room.live_session import LiveSession, Notification, reason
from chamber.room.requests import Queues, SessionRequest
from chamber.study.prepare import load_inputs, new_seed

MAX_NOTIFICATIONS = 100_000
"""If a blocked terminal lets more than this pile up, the oldest are dropped."""


class Room:
    def __init__(self, queues: Queues, archive: Archive, seed: int | None, hooks: Hooks) -> None:
        """Lock every box for its first rat, or lock none and raise. Start nothing."""
        self.data = archive.data
        self.sessions: dict[str, LiveSession] = {}
        """The latest session in each box, by the box's name."""
        self.started: list[LiveSession] = []
        self.waiting = {queue[0].box: deque(queue[1:]) for queue in queues}
        self.notifications: deque[Notification] = deque(maxlen=MAX_NOTIFICATIONS)
        """The display removes them from the left."""
        self._stopped_by: str | None = None
        self._hooks = hooks
        self._ports = PortCache()
        self._seeds: Iterator[int] = iter(new_seed, None) if seed is None else count(seed)
        errors: list[Fault | InputError] = []
        for first, *_ in queues:
            try:
                self.sessions[first.box] = self._admit(first, archive)
            except (Fault, InputError) as error:
                errors.append(error)
        for request in (request for queue in self.waiting.values() for request in queue):
            try:
                request.draft(0, archive)  # so that a mistake shows now, and not hours later
            except InputError as error:
                errors.append(error)
        if errors:
            self.close()
            raise type(errors[0])("\n".join(map(str, errors)))

    def _notify(self, notification: Notification) -> None:
        self.notifications.append(notification)
        self._hooks.handle(notification)

    def admit(self, request: SessionRequest) -> LiveSession:
        """Lock the box and the subject. The caller must start the session or release it."""
        return self._admit(request, Archive(self.data))

    def _admit(self, request: SessionRequest, archive: Archive) -> LiveSession:
        return LiveSession(request, next(self._seeds), archive, self._notify, self._ports)

    def request_next(self, box: str, subject: Path, protocol: str) -> SessionRequest:
        """Return a request to run another rat in one of the room's boxes."""
        last = self.sessions[box].request
        inputs = load_inputs(protocol, subject, last.rig_file.path, last.options.assignments)
        request = _in_same_box(last, SessionRequest(inputs))
        return request.with_options(last.options, last.speed)

    def read_again(self, queued: SessionRequest) -> SessionRequest:
        """Return a queued request as its files are now, which may be hours after the day began."""
        if not queued.load:
            return queued
        fresh = _in_same_box(queued, replace(queued, inputs=queued.load()))
        return fresh.rehearsed(queued.speed)

    def start(self, live: LiveSession) -> None:
        box = live.request.box
        if self.closing:
            raise InputError("the room is closing")
        live.start()
        self.sessions[box] = live
        self.started.append(live)
        if self._stopped_by:  # a signal came meanwhile
            live.stop(self._stopped_by)

    @property
    def closing(self) -> bool:
        return self._stopped_by is not None

    @property
    def busy(self) -> bool:
        return any(live.state != "ended" for live in self.started)

    def stop(self, by: str) -> None:
        """Stop every session. This is safe to call from a signal handler."""
        self._stopped_by = by
        for live in self.started:
            with contextlib.suppress(OSError):  # one box's port must not keep the rest running
                live.stop(by)

    def close(self) -> None:
        """Stop every session and wait for it, so that no box runs unwatched."""
        if self.busy:
            self.stop("exit")
        while self.busy:
            time.sleep(0.05)
        for live in self.sessions.values():
            live.release()
        self._hooks.close()

    async def check(self) -> dict[str, str]:
        """Find each board and stimulator, and move nothing. Return the problems by box."""
        await self._locate()
        outcomes = await asyncio.gather(*map(_check_connection, self.sessions.values()))
        return {
            box: problem for box, problem in zip(self.sessions, outcomes, strict=True) if problem
        }

    async def _locate(self) -> None:
        """Ask each port at most once. Separate searches by each box would block each other.

        Opening a port resets its Arduino, so the ports that the rig files name come first. The
        others are asked only for a box that is still missing.
        """
        rigs = [live.request.rig_file.rig for live in self.sessions.values()]
        ours = [rig for rig in rigs if rig.board in CHIPS]
        others = [rig.port for rig in rigs if rig.board == "firmata"]
        others += [rig.stimulator.own_port for rig in rigs]
        taken = {device_of(port) for port in others if port}
        found: set[str] = set()

        async def ask(ports: list[str]) -> None:
            names = {device_of(port): port for port in ports}
            asking = [look(ports_of(ours[0]), names[real]) for real in names.keys() - taken]
            taken.update(names)
            for seen in await asyncio.gather(*asking):
                for rig in ours:
                    if seen.info and seen.info.name == rig.name:
                        found.add(rig.name)
                        if not objection(seen.info, rig.name, rig.chip):
                            self._ports.note(seen.port, rig.name)

        await ask([rig.port for rig in ours if rig.port])
        await ask([p for rig in ours if rig.name not in found for p in ports_of(rig).candidates()])


def _in_same_box(last: SessionRequest, request: SessionRequest) -> SessionRequest:
    if (box := request.box) != last.box:
        raise InputError(f"{last.rig_file.path}: this now names the box {box}, not {last.box}")
    return request


async def _check_connection(live: LiveSession) -> str | None:
    if live.port and live.request.rig_file.rig.stimulator.own_port is None:
        return None
    try:
        await live.try_board()
    except Exception as error:
        named = isinstance(error, Fault)
        return str(error) if named else f"{live.request.box}: {reason(error)}"
    return None


@contextlib.contextmanager
def keep_awake(room: Room, warn: Callable[[str], None]) -> Iterator[None]:
    """Keep the computer from sleeping while a real animal may be in a box."""
    if all(live.header.origin != "real" for live in room.sessions.values()):
        yield
        return
    from wakepy import keep

    advice = "This computer could not be kept awake: turn off its automatic sleep."
    with keep.running(on_fail=lambda result: warn(advice)):
        yield

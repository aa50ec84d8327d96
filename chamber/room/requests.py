"""Requests for sessions, with all their files checked, and loading them from a day file."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from chamber.config.day import Day, Turn, load_day
from chamber.config.document import List, Map
from chamber.config.rig import RigFile
from chamber.errors import InputError
from chamber.protocol.loader import locate, with_suffix
from chamber.record.archive import Archive
from chamber.record.header import Header, login_name
from chamber.study import resume
from chamber.study.prepare import Inputs, draft, load_inputs


@dataclass(frozen=True)
class RunOptions:
    """The command-line options that apply to every session in the room."""

    for_us: int | None = None
    note: str | None = None
    assignments: Sequence[str] = ()
    operator: str | None = None


@dataclass(frozen=True)
class SessionRequest:
    inputs: Inputs
    for_us: int | None = None
    weight_g: float | None = None
    note: str | None = None
    options: RunOptions = RunOptions()
    """Already applied to the other fields."""
    load: Callable[[], Inputs] | None = None
    """Reads its files again."""
    turn: resume.Turn | None = None
    so_far: resume.TurnSoFar | None = None
    """The interrupted sessions that it goes on from."""

    @property
    def rig_file(self) -> RigFile:
        assert self.inputs.rig_file
        return self.inputs.rig_file

    @property
    def box(self) -> str:
        return self.rig_file.rig.name

    @property
    def subject_id(self) -> str:
        return self.inputs.subject_file.subject.id

    @property
    def speed(self) -> float | None:
        """Of a simulated board."""
        rig = self.rig_file.rig
        return rig.speed if rig.board == "simulated" else None

    def rehearsed(self, speed: float | None) -> "SessionRequest":
        """With a speed, simulate the board and the rat."""
        if not speed:
            return self
        rig = self.rig_file.rig
        dial = {"stimulator": rig.stimulator} if rig.has_dial else {}
        rig = rig.model_copy(update={"board": "simulated", "speed": speed, **dial})
        return replace(self, inputs=replace(self.inputs, rig_file=replace(self.rig_file, rig=rig)))

    def with_options(self, options: RunOptions, speed: float | None) -> "SessionRequest":
        return replace(
            self.rehearsed(speed),
            for_us=min(filter(None, (self.for_us, options.for_us)), default=None),
            options=options,
            note="; ".join(filter(None, (self.note, options.note))) or None,
        )

    def draft(self, seed: int, archive: Archive) -> Header:
        origin = self.rig_file.rig.origin
        header = draft(self.inputs, origin, seed, self.for_us, archive, self.so_far)
        extras: dict[str, object] = {"operator": self.options.operator or login_name()}
        if self.turn:
            extras["turn"] = asdict(self.turn)
        return replace(header, extras=header.extras | extras)


Queues = Sequence[Sequence[SessionRequest]]
"""For each box, its requests in turn."""


def in_turns(queues: Queues) -> list[list[SessionRequest]]:
    day = datetime.now(UTC).isoformat(timespec="milliseconds")
    return [
        [replace(request, turn=resume.Turn(day, number)) for number, request in enumerate(queue)]
        for queue in queues
    ]


def _file(beside: Path, tree: Map, key: str) -> Path:
    path = beside / str(tree[key])
    try:
        if path.is_file():
            return path
    except OSError:
        pass
    raise InputError(f"{tree.where_is(key)}: {key}: there is no file {str(path)[:200]}")


def _request(
    beside: Path, box: Map, tree: Map, turn: Turn, assignments: Sequence[str]
) -> SessionRequest:
    rig, subject = _file(beside, box, "rig"), _file(beside, tree, "subject")
    where = f"{tree.where_is('protocol')}: protocol: "
    locate(protocol := with_suffix(turn.protocol, beside, where), beside, where)
    values = tree["set"] if isinstance(tree.get("set"), Map) else Map()
    assert isinstance(values, Map)

    def load() -> Inputs:
        inputs = load_inputs(protocol, subject, rig, assignments, beside, values)
        return replace(inputs, drug=turn.drug)

    return SessionRequest(load(), turn.for_us, turn.weight_g, turn.note, load=load)


def _maps(tree: Map, key: str) -> list[Map]:
    items = tree.get(key)
    return [item for item in items if isinstance(item, Map)] if isinstance(items, List) else []


def load_requests(
    path: Path, assignments: Sequence[str] = ()
) -> tuple[Day, list[list[SessionRequest]]]:
    """Return the day and each box's requests. Raise one InputError for all problems."""
    day, tree = load_day(path)
    queues: list[list[SessionRequest]] = []
    problems: list[str] = []
    places: dict[tuple[str, str], Map] = {}

    def only_once(key: str, name: str, box: Map, where: Map, advice: str) -> None:
        if (first := places.setdefault((key, name.casefold()), box)) is not box:
            problems.append(
                f"{where.where_is(key)}: {key}: {name} is also at {first.where}{advice}"
            )

    for entry, box in zip(day.boxes, _maps(tree, "boxes"), strict=True):
        queues.append([])
        for turn, where in zip((entry, *entry.then), (box, *_maps(box, "then")), strict=True):
            try:
                queues[-1].append(request := _request(path.parent, box, where, turn, assignments))
            except InputError as error:
                problems += error.problems
                continue
            only_once("rig", request.box, box, box, ": list a box's later rats under `then`")
            if where is box:
                only_once("subject", request.subject_id, box, box, "")
    if problems:
        raise InputError(*problems)
    return day, queues

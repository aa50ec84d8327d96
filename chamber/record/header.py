"""session.json: all that is needed to run a session again."""

import getpass
import json
import marshal
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from datetime import datetime, timedelta
from functools import cache, lru_cache, reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import PlainValidator, TypeAdapter, ValidationError

from chamber.config.document import read_bytes
from chamber.errors import InputError
from chamber.events import Origin
from chamber.protocol.kinds import KINDS
from chamber.protocol.plan import Plan
from chamber.protocol.study_progress import StudyProgress
from chamber.record.settings import Settings
from chamber.stimulation import ELECTRICAL, Stimulus

HEADER = "session.json"
FORMAT = 2
"""Format 1 lacks some keys. Their defaults give the behaviour of format 1."""
MAX_BYTES = 32 << 20

_ONLY_IF_USED = {
    "power_mw",
    "max_power_mw",
    "max_energy_mj",
    "max_duty_cycle",
    "biphasic",
    "gap_us",
    "stood",
    "counted",
}


@lru_cache(maxsize=64)
def _plan(packed: bytes) -> Plan:
    """Most of a header is its plan, and a study's sessions share theirs."""
    stored = marshal.loads(packed)
    # A validator is slow to build, so a plan that names its kind gets only that one's.
    named = KINDS.get(str(stored.get("task"))) if isinstance(stored, dict) else None
    kind: Any = named[1] if named else reduce(or_, (plan for _, plan in KINDS.values()))
    plan: Plan = _adapter(kind).validate_python(stored)
    return plan


def _stored(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value or key not in _ONLY_IF_USED}


@dataclass(frozen=True)
class Segment:
    """The stretch of a session that lies in one phase."""

    plan: Annotated[Plan, PlainValidator(lambda stored: _plan(marshal.dumps(stored, 2)))]
    standing: StudyProgress
    share: float = 1
    """How much of a session it counts as."""
    until_us: int | None = None
    """The next segment takes over at the first break between trials after this."""
    merged: bool = False
    """The previous segment's plan runs this one too, so the rat gets no signal of the change."""


@dataclass(frozen=True)
class ProtocolInputs:
    """The inputs that the protocol was resolved with, kept so that an edited one can be
    replayed."""

    subject: dict[str, Any]
    """The subject file as it was written, with nothing rounded."""
    values: dict[str, Any]
    """The values from --set and from a day file."""
    for_us: int | None
    standing: StudyProgress
    """The progress at the end of the previous session."""


@dataclass(frozen=True)
class Header:
    format: int
    origin: Origin | Literal["imported"]
    started: str
    """ISO 8601, with the zone."""
    software: str
    firmware: str | None
    protocol: dict[str, Any]
    """Its name, and its text with every parameter filled in."""
    subject: dict[str, Any]
    rig: dict[str, Any] | None
    seed: int
    settings: Settings | None
    parts: tuple[Segment, ...]
    extras: dict[str, Any] = field(default_factory=dict)
    given: ProtocolInputs | None = None

    @property
    def subject_id(self) -> str:
        return str(self.subject.get("id", ""))

    @property
    def protocol_name(self) -> str:
        return str(self.protocol.get("name", ""))

    @property
    def stimulus(self) -> Stimulus:
        return self.settings.stimulus if self.settings else ELECTRICAL

    @property
    def plans(self) -> list[Plan]:
        return [segment.plan for segment in self.parts]

    @property
    def injects(self) -> bool:
        return any(plan.injects for plan in self.plans)

    @property
    def uses_weight(self) -> bool:
        return any(plan.uses_weight for plan in self.plans)

    @property
    def asks_operator(self) -> bool:
        return any(plan.asks_operator for plan in self.plans)

    def with_rat(self, description: dict[str, Any]) -> "Header":
        return replace(self, extras={**self.extras, "rat": description})

    def begun_at(self, now: datetime) -> "Header":
        """Until then, `started` is when it was planned. No real time passes for a simulated rat."""
        parts = self.parts
        if self.origin != "simulated":
            late_us = (now - datetime.fromisoformat(self.started)) // timedelta(microseconds=1)
            parts = tuple(replace(p, plan=p.plan.begun_late(max(0, late_us))) for p in parts)
        return replace(self, started=now.isoformat(timespec="milliseconds"), parts=parts)

    def text(self) -> str:
        """Return JSON with one line for each key, so that long values do not hide the rest."""
        stored = asdict(self, dict_factory=_stored)
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def valid_text(value: Any) -> Any:
    """Put ? for each character that UTF-8 cannot hold. Python makes those of the stray bytes in a
    file's name, and YAML and JSON have escapes for them."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {valid_text(key): valid_text(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(valid_text, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: valid_text(getattr(value, f.name)) for f in fields(value)})
    return value


def storable(header: Header) -> Header:
    """Return the header with all its text valid. Skip plans with no script, for speed."""
    segments = tuple(valid_text(p) if p.plan.code else p for p in header.parts)
    rest: Header = valid_text(replace(header, parts=()))
    return replace(rest, parts=segments)


def check_name(header: Header) -> None:
    """Refuse a protocol name that cannot be stored unchanged, because history is found by it."""
    if (name := valid_text(header.protocol_name)) != header.protocol_name:
        raise InputError(f"{name}: the name of this protocol's file is not UTF-8: rename it")


_adapter = cache(TypeAdapter[Any])


def format_problem(stored: dict[str, Any]) -> str | None:
    known = stored.get("format", FORMAT) in (1, FORMAT)
    return None if known else f"format {stored['format']} needs a newer release of chamber"


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return "unknown"


def read_header(path: Path) -> Header:
    try:
        stored = json.loads(content := read_bytes(path, MAX_BYTES))
        if isinstance(stored, dict) and (problem := format_problem(stored)):
            raise InputError(f"{path}: {problem}")
        header: Header = _adapter(Header).validate_python(stored)
        return header if content.isascii() and b"\\u" not in content else storable(header)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: not valid JSON") from None

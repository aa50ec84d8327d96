"""The types that every file's model is made of, and the messages for values that do not fit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from chamber import units
from chamber.config.document import List, Map, Node, Text
from chamber.errors import InputError, closest, suggest

T = TypeVar("T")

_NOTHING = ("none", "null", "~")
_NAME = re.compile(r"\w([\w.-]*\w)?")
_WORD = re.compile(r"[a-z][a-z0-9_]{0,39}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def _key(attribute: str) -> str:
    """Return a field's key in a file: its name without the unit, which the value carries."""
    return re.sub(r"_(us|hz|ua|uc|mw|mj|nm|g)?$", "", attribute)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=_key,
        allow_inf_nan=False,
        defer_build=True,
    )
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        return {cls.shorthand: value} if cls.shorthand and isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        if cls.shorthand:
            handler.resolve_ref_schema(schema)["type"] = ["object", "string", "integer"]
        return schema


Finding = tuple[str, tuple[str | int, ...]]
"""A problem's cause, and the path from the value being validated to the wrong one."""


def problems(found: Sequence[Finding]) -> PydanticCustomError:
    causes = "; ".join(cause for cause, _ in found)
    return PydanticCustomError("below", "{causes}", {"causes": causes, "found": found})


def problem(cause: str, *path: str | int) -> PydanticCustomError:
    return problems([(cause, path)])


@contextmanager
def reported_at(*path: str | int) -> Iterator[None]:
    """Report a ValueError as an error in the field at `path`."""
    try:
        yield
    except ValueError as error:
        raise problem(str(error), *path) from None


def _positive(value: float) -> float:
    if not value:
        raise ValueError("must be more than zero")
    return value


def _written(dimension: units.Dimension) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "examples": re.split(", | or ", dimension.example)})


def _quantity(dimension: units.Dimension, unit: str) -> tuple[object, ...]:
    """More than zero, typed in any unit of its dimension, and kept in this one."""
    return (
        PlainValidator(lambda text: float(dimension.parse(text))),
        Positive,
        PlainSerializer(lambda value: f"{units.number(value)} {unit}"),
        _written(dimension),
    )


def _name(text: str) -> str:
    if len(text) > 64 or not _NAME.fullmatch(text) or _WINDOWS_DEVICE.fullmatch(text):
        raise ValueError(
            f"'{text[:80]}' cannot name a folder: use up to 64 letters and digits, "
            "with - _ or . between them"
        )
    return text


def word(text: str) -> str:
    if not _WORD.fullmatch(text.lower()):
        raise ValueError(
            f"'{text[:60]}' cannot be a name: use up to 40 letters, digits and _, "
            "beginning with a letter"
        )
    return text.lower()


def _probability(text: object) -> object:
    if isinstance(text, str) and re.fullmatch(r"\d+(\.\d+)?\s*%", text):
        return float(text.rstrip("%")) / 100
    return text


Positive = AfterValidator(_positive)
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)

Span = Annotated[
    int,
    PlainValidator(lambda text: int(units.DURATION.parse(text))),
    PlainSerializer(units.duration),
    _written(units.DURATION),
]
"""A duration that may be zero."""
Duration = Annotated[Span, Positive]
Frequency = Annotated[float, *_quantity(units.FREQUENCY, "Hz")]
Current = Annotated[float, *_quantity(units.CURRENT, "uA")]
Charge = Annotated[float, *_quantity(units.CHARGE, "uC")]
Power = Annotated[float, *_quantity(units.POWER, "mW")]
Energy = Annotated[float, *_quantity(units.ENERGY, "mJ")]
Wavelength = Annotated[float, *_quantity(units.WAVELENGTH, "nm")]
Weight = Annotated[float, *_quantity(units.WEIGHT, "g")]
Probability = Annotated[
    float,
    Field(gt=0, le=1),
    BeforeValidator(_probability),
    AfterValidator(partial(round, ndigits=6)),
]
Name = Annotated[str, AfterValidator(_name)]
Word = Annotated[str, AfterValidator(word)]


def plain(node: Node) -> Any:
    """Return the tree in built-in types, with None where the file says `none`."""
    if isinstance(node, Map):
        return {str(key): plain(value) for key, value in node.items()}
    if isinstance(node, List):
        return [plain(item) for item in node]
    return None if node.lower() in _NOTHING else str(node)


def _locate(root: Node, path: Sequence[str | int]) -> tuple[Node, str]:
    """Return the deepest node on the path. Steps that name a member of a union are not in the
    file."""
    node, keys = root, []
    for step in path:
        if isinstance(node, Map) and isinstance(step, str) and step in node:
            node = node[step]
            keys.append(step)
        elif isinstance(node, List) and isinstance(step, int) and step < len(node):
            node = node[step]
    return node, ".".join(keys)


def _keys_beside(schema: Mapping[str, Any], under: object, present: set[str]) -> list[str]:
    """Return the keys of the sections that fit a mapping, which has these valid ones and stands
    `under` that key."""
    sections = {
        n: s.get("properties", {}) for n, s in {"": schema, **schema.get("$defs", {})}.items()
    }
    fitting = {name: keys for name, keys in sections.items() if present <= set(keys)}
    uses = str([keys.get(under) for keys in sections.values()])
    best = [keys for name, keys in fitting.items() if f"/{name}'" in uses] or fitting.values()
    return [key for keys in best for key in keys]


def _cause(error: ErrorDetails) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if value is None or value == "":
        return "needs a value"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"'{str(value)[:60]}' is not known: {suggest(str(value), choices)}"
    if kind == "missing":
        return f"{error['loc'][-1]} is missing"
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    if kind in ("model_type", "dict_type", "model_attributes_type"):
        return "needs lines of the form `key: value` below it"
    if kind in ("list_type", "tuple_type"):
        return "needs a list, with - before each item"
    shown = f"{value[:60]} " if isinstance(value, str) else ""
    cause = re.sub(r"^\w+ (?=should)|, unable to .*| after validation", "", error["msg"])
    return shown + cause.replace("valid integer", "whole number").replace(
        "valid boolean", "yes or no"
    )


def _explain(adapter: TypeAdapter[Any], root: Node, errors: list[ErrorDetails]) -> Iterator[str]:
    unknown = {error["loc"] for error in errors if error["type"] == "extra_forbidden"}
    schema = adapter.json_schema() if unknown else {}
    meant = set()
    for *parent, key in sorted(unknown, key=str):
        section, _ = _locate(root, parent)
        assert isinstance(section, Map)
        valid = {name for name in section if (*parent, name) not in unknown}
        beside = _keys_beside(schema, parent[-1] if parent else None, valid)
        choices = [c for c in dict.fromkeys(beside) if c not in valid and c != key]
        meant.add((*parent, closest(str(key), choices)))
        hint = suggest(str(key), choices if valid or closest(str(key), choices) else [])
        yield f"{section.where_is(str(key))}: {key} is not a known key" + (
            f": {hint}" if not hint.startswith("there") else ""
        )
    for error in errors:
        if error["type"] == "extra_forbidden" or error["loc"] in meant:
            continue
        for cause, below in error.get("ctx", {}).get("found") or [(_cause(error), ())]:
            node, keys = _locate(root, (*error["loc"], *below))
            yield f"{node.where}: {keys}: {cause}" if keys else f"{node.where}: {cause}"


def _by_line(message: str) -> tuple[str, int]:
    match = re.match(r"(.*?):(\d+): ", message)
    return (match[1], int(match[2])) if match else ("", 0)


def validate(kind: type[T], root: Node, earlier: Sequence[str] = (), context: object = None) -> T:
    """Return the checked model. Raise InputError with the earlier problems and any new ones."""
    adapter = TypeAdapter(kind)
    found = list(earlier)
    try:
        model = adapter.validate_python(plain(root), context=context)
    except ValidationError as failure:
        # A parameter that could not be filled in has been reported already.
        errors = [e for e in failure.errors() if not (earlier and _unfilled(e["input"]))]
        found += _explain(adapter, root, errors)
    if found:
        raise InputError(*sorted(found, key=_by_line))
    return model


def _unfilled(value: object) -> bool:
    return isinstance(value, str) and value.startswith("$")


def option(kind: Any, text: str, name: str) -> Any:
    """Check a value from the command line like one from a file."""
    return validate(kind, Text.at(text, name))

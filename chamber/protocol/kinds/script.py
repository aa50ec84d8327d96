"""A task that a lab has written in Python: the file, its plan, and the task."""

import ast
import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

from pydantic import Field

from chamber import units
from chamber.config.channels import Channels
from chamber.config.document import read_bytes
from chamber.config.fields import AnyCase, Word, problem, reported_at
from chamber.config.limits import Ceiling
from chamber.config.wires import LINES, USUAL_KINDS
from chamber.errors import InputError, closest
from chamber.events import LEVER_INPUTS, LEVERS, OUTPUTS
from chamber.protocol.file import TaskFile
from chamber.protocol.plan import Plan, Table, Task
from chamber.protocol.rewards import Reward
from chamber.protocol.study_progress import StudyProgress
from chamber.stimulation import Train
from chamber.tasks.actions import SessionStrength
from chamber.tasks.box import Box

SHIPPED = Path(str(files("chamber_protocols")))

_READS = ("pressed", "released", "held", "down")
_DRIVES = ("light", "pulse")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
"""`on` and `off` stay text, because `light` takes them."""


@dataclass(frozen=True)
class Script(Plan):
    file: str
    source: str
    train: Train | None
    channels: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    task: Literal["python"] = "python"
    inputs: tuple[str, ...] = ()
    """Those of its channels that are known to be inputs, and likewise `outputs`."""
    outputs: tuple[str, ...] = ()
    dose_roles: dict[str, str] = field(default_factory=dict)

    @property
    def doses(self) -> dict[str, str]:
        return self.dose_roles

    @property
    def rewards(self) -> list[Reward]:
        return [self.train] if self.train else []

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        return _ScriptTask(self)

    @property
    def needed_channels(self) -> set[str]:
        return super().needed_channels | set(self.channels)

    def check_box(self, channels: Channels) -> list[str]:
        return [
            f"{name} gives a {role}, so give it a longest on-time, such as `longest: 5 s`"
            for name, role in self.doses.items()
            if name not in channels.longest_us
        ]

    @property
    def default_rat(self) -> str:
        """The pressing rat knows only the two-lever box."""
        return "pressing" if {*LEVER_INPUTS, *OUTPUTS}.issuperset(self.channels) else "explorer"

    @property
    def has_breaks(self) -> bool:
        return True

    @property
    def code(self) -> tuple[str, str]:
        return self.file, self.source


class _ScriptTask(Task):
    def __init__(self, plan: Script) -> None:
        self._plan = plan
        self._module: ModuleType | None = None

    async def run(self, box: Box) -> None:
        plan = self._plan
        if not self._module:
            # Dataclasses look their module up by name while they are being defined.
            self._module = sys.modules["chamber_task"] = ModuleType("chamber_task")
            exec(compile(plan.source, plan.file, "exec"), vars(self._module))
        given = dict(plan.settings)
        if plan.train:
            given["train"] = plan.train.with_strength(SessionStrength(plan.train.strength))
        await self._module.task(box, **given)


def read_script(path: Path) -> str:
    return read_bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, str) or not re.match(r"-?\.?\d", value):
        return _TRUTHS.get(str(value).lower(), value)
    for convert in (
        int,
        float,
        lambda text: int(units.DURATION.parse(text)),
        lambda text: float(units.FREQUENCY.parse(text)),
        lambda text: float(units.CURRENT.parse(text)),
        lambda text: float(units.POWER.parse(text)),
    ):
        with contextlib.suppress(ValueError):
            return convert(value)
    raise ValueError(
        f"'{value[:60]}' is neither a number, nor a duration, frequency, current or power"
    )


def _given_to(source: str, actions: tuple[str, ...]) -> set[object]:
    """The names that the script writes out in its calls of these actions."""
    return {
        call.args[0].value
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Constant)
        if isinstance(call.func, ast.Name) and call.func.id in actions
    }


class ScriptProtocol(TaskFile):
    """A task of your own, as a Python coroutine."""

    task: Annotated[Literal["python"], AnyCase]
    script: str = Field(description="A file, beside this one, with `async def task(...)`.")
    channels: list[Word] = Field([], description="Those that the script uses, by any name.")
    inputs: list[Word] = Field([], description="More of them, which are stated to be inputs.")
    outputs: list[Word] = Field([], description="Likewise, outputs.")
    doses: dict[Word, Annotated[Literal["reward", "shock"], AnyCase]] = Field(
        {}, description="The outputs that give something, and so can only be pulsed:"
    )
    settings: dict[str, Any] = Field({}, description="Passed to it by name, in us, Hz, uA or mW.")

    can_be_divided = False

    def _source(self) -> str:
        try:
            source = read_script(Path(self.script))
            tree = ast.parse(source, self.script)
        except SyntaxError as error:
            raise problem(f"{self.script}:{error.lineno}: {error.msg}", "script") from None
        except (InputError, ValueError) as error:
            raise problem(str(error), "script") from None
        if not any(isinstance(n, ast.AsyncFunctionDef) and n.name == "task" for n in tree.body):
            raise problem(f"{self.script} has no `async def task(box, ...)`", "script")
        return source

    def _check_names(self) -> None:
        for key in ("channels", "inputs", "outputs", "doses"):
            for name in getattr(self, key):
                if name in (*LINES, *LEVERS):
                    raise problem(f"{name} has a use of its own, and cannot be here", key)
        for name in self.inputs:
            if name in (*self.outputs, *self.doses, *USUAL_KINDS) and name not in LEVER_INPUTS:
                raise problem(f"{name} is an output", "inputs")
        for name in {*self.outputs, *self.doses} & {*LEVER_INPUTS}:
            raise problem(f"{name} is an input", "outputs" if name in self.outputs else "doses")

    def _with_channels(self, plan: Script) -> Script:
        """A name under `channels` takes its direction from the script's use of it, or the rig."""
        self._check_names()
        inputs, outputs = [*self.inputs], [*dict.fromkeys((*self.outputs, *self.doses))]
        read, driven = _given_to(plan.source, _READS), _given_to(plan.source, _DRIVES)
        for name in self.channels:
            if name in (*USUAL_KINDS, *inputs, *outputs):
                continue
            if (name in read) != (name in driven):
                (inputs if name in read else outputs).append(name)
            elif guess := closest(name, USUAL_KINDS, 0.85):
                cause = f"did you mean {guess}? If not, list {name} under inputs or outputs"
                raise problem(cause, "channels")
        return replace(
            plan,
            channels=tuple(dict.fromkeys((*self.channels, *inputs, *outputs))),
            inputs=tuple(inputs),
            outputs=tuple(outputs),
            dose_roles=dict(self.doses),
        )

    def resolve(self, ceiling: Ceiling) -> Script:
        if self.feeder_us:
            raise problem("a script calls feed() itself: list feeder under channels", "feeder")
        train = self.reward(None, ceiling) if self.train else None
        assert train is None or isinstance(train, Train)
        settings = {}
        for name, value in self.settings.items():
            with reported_at("settings", name):
                settings[name] = _typed(value)
        # A shipped script goes by its name, since each installation keeps it somewhere else.
        path = Path(self.script)
        file = path.name if path.parent == SHIPPED.resolve() else self.script
        return self._with_channels(Script(file, self._source(), train, (), settings))

    def describe(self, ceiling: Ceiling) -> Iterator[str | Table]:
        plan = self.resolve(ceiling)
        yield f"Script: {plan.file}, with {plan.settings}"

"""From the files that the user names to the header of the next session."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from chamber import __version__
from chamber.errors import InputError
from chamber.events import Origin
from chamber.protocol.limits import Ceiling, Limits
from chamber.protocol.loader import Study, load_study, settings
from chamber.protocol.plan import Part, Settings, Standing, Triads, channels_of
from chamber.protocol.rig import RigFile, load_rig
from chamber.protocol.subject import SubjectFile, load_subject
from chamber.record.header import FORMAT, Header


@dataclass(frozen=True)
class Inputs:
    study: Study
    subject: SubjectFile
    rig: RigFile | None


def load_inputs(
    protocol: str,
    subject_path: Path | None,
    rig_path: Path | None,
    assignments: Sequence[str] = (),
    beside: Path = Path(),
) -> Inputs:
    rig = load_rig(rig_path) if rig_path else None
    subject = load_subject(subject_path, rig.ceiling if rig else Ceiling(Limits()))
    inputs = Inputs(load_study(protocol, subject, settings(assignments), beside), subject, rig)
    if rig:
        plans = [phase.task.resolve(subject.ceiling) for phase in inputs.study.phases]
        if lacking := sorted(set().union(*map(channels_of, plans)) - set(rig.rig.wiring)):
            raise InputError(f"{rig.path}: pins: {inputs.study.name} needs {', '.join(lacking)}")
    return inputs


def new_seed() -> int:
    return secrets.randbelow(10**9)


def prepare(inputs: Inputs, origin: Origin, seed: int, for_us: int | None, data: Path) -> Header:
    subject, ceiling = inputs.subject.subject, inputs.subject.ceiling
    phase = inputs.study.phases[0]
    plan = phase.task.resolve(ceiling)
    owed = tuple(range(len(plan.tests))) if isinstance(plan, Triads) else ()
    limits_us = [limit_us for limit_us in (for_us, phase.task.limit_us) if limit_us]
    return Header(
        format=FORMAT,
        origin=origin,
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        software=__version__,
        firmware=None,
        protocol={"name": inputs.study.name, "resolved": [phase.text]},
        subject=subject.model_dump(by_alias=True, exclude_defaults=True),
        rig=inputs.rig.rig.model_dump(by_alias=True, exclude_none=True) if inputs.rig else None,
        seed=seed,
        settings=Settings(
            limit_us=min(limits_us, default=None),
            current_ua=subject.current_ua,
            max_current_ua=subject.current_ua,
            max_frequency_hz=subject.max_frequency_hz,
            max_pulse_us=ceiling.limits.pulse_us,
            max_train_us=ceiling.limits.train_us,
        ),
        parts=(Part(plan, Standing(owed=owed)),),
    )

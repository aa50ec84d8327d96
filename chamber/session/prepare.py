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
from chamber.protocol.loader import Study, load_study
from chamber.protocol.parameters import settings
from chamber.protocol.plan import Plan, Settings, channels_of, trials_of
from chamber.protocol.rig import RigFile, load_rig
from chamber.protocol.subject import SubjectFile, load_subject
from chamber.record.header import FORMAT, Header
from chamber.record.history import standing_of
from chamber.session.phases import parts_of_session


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


def default_rat(plan: Plan) -> str:
    """The model that knows how to work on this plan."""
    holds = [trial.schedule.kind == "hold" for trial in trials_of(plan)]
    return "mountain" if any(holds) else "pressing"


def new_seed() -> int:
    return secrets.randbelow(10**9)


def prepare(inputs: Inputs, origin: Origin, seed: int, for_us: int | None, data: Path) -> Header:
    subject, ceiling = inputs.subject.subject, inputs.subject.ceiling
    study = inputs.study
    standing = standing_of(data, subject.id, study.name, origin)
    parts = parts_of_session(study, standing, ceiling, seed)
    phases = [study.phases[part.standing.phase - 1] for part in parts]
    limits_us = [limit_us for limit_us in (for_us, phases[0].task.limit_us) if limit_us]
    return Header(
        format=FORMAT,
        origin=origin,
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        software=__version__,
        firmware=None,
        protocol={"name": study.name, "resolved": [phase.text for phase in phases]},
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
        parts=parts,
    )

"""From the files that the user names to the header of the next session."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from chamber import __version__
from chamber.config.channels import Channels
from chamber.config.fields import plain
from chamber.config.limits import Ceiling, Limits
from chamber.config.rig import DEBOUNCE_US, RigFile, load_rig
from chamber.config.subject import DEMO_WEIGHT_G, SubjectFile, load_subject
from chamber.errors import InputError
from chamber.events import Origin
from chamber.protocol import parameters
from chamber.protocol.loader import Study, Values, load_study, stimulus_of
from chamber.protocol.plan import Plan, trains_of
from chamber.record.archive import Archive
from chamber.record.header import FORMAT, Header, ProtocolInputs
from chamber.record.settings import Alarms, Settings
from chamber.stimulation import ELECTRICAL
from chamber.study.place import progress_of
from chamber.study.resume import TurnSoFar
from chamber.study.segments import segments_of_session, with_limits
from chamber.study.wiring import (
    board_misfits,
    check_plans,
    in_use,
    session_channels,
    stimulator_misfits,
    undriven,
)
from chamber.units import MINUTE, number


@dataclass(frozen=True)
class Inputs:
    study: Study
    subject_file: SubjectFile
    rig_file: RigFile | None
    values: Values = field(default_factory=dict)
    drug: str | None = None
    """A label for what the animal was given today."""
    weight_g: float | None = None
    """The animal's weight today."""

    @cached_property
    def plans(self) -> list[Plan]:
        """One for each phase."""
        return [phase.task.resolve(self.subject_file.ceiling) for phase in self.study.phases]

    @cached_property
    def channels(self) -> Channels:
        return session_channels(self.study.name, self.plans, self.rig_file, self.subject_file)


def load_inputs(
    protocol: str,
    subject_path: Path | None,
    rig_path: Path | None,
    assignments: Sequence[str] = (),
    beside: Path = Path(),
    values: Values | None = None,
) -> Inputs:
    """The `assignments` of --set override the `values` of a day file."""
    rig_file = load_rig(rig_path) if rig_path else None
    demo = ELECTRICAL if subject_path else stimulus_of(protocol, beside)
    ceiling = rig_file.ceiling if rig_file else Ceiling(Limits())
    subject_file = load_subject(subject_path, ceiling, demo)
    overrides = {**(values or {}), **parameters.settings(assignments)}
    inputs = Inputs(
        load_study(protocol, subject_file, overrides, beside), subject_file, rig_file, overrides
    )
    if rig_file:
        found = [
            *board_misfits(inputs.plans, inputs.channels, rig_file),
            *undriven(f"{inputs.study.name} does not use this", inputs.channels, rig_file),
            *stimulator_misfits(inputs.plans, inputs.study.name, rig_file),
        ]
        if found:
            raise InputError(*found)
    where = rig_file.where("pins") if rig_file else inputs.study.name
    check_plans(inputs.plans, inputs.channels, where)
    return inputs


def with_directions(rig_file: RigFile, protocol: str) -> RigFile:
    """Return the rig with the direction of each channel that the protocol names. No train of the
    protocol is given, so the rig's limits do not apply to it."""
    demo = load_subject(None, Ceiling(Limits()), stimulus_of(protocol))
    inputs = Inputs(load_study(protocol, demo, {}), demo, rig_file)
    if found := [*board_misfits(inputs.plans, inputs.channels, rig_file)]:
        raise InputError(*found)
    check_plans(inputs.plans, inputs.channels, rig_file.where("pins"))
    return replace(rig_file, rig=rig_file.rig.fitted(inputs.channels))


def new_seed() -> int:
    return secrets.randbelow(10**9)


def weighed(header: Header, weight_g: float | None) -> Header:
    """Give the plans today's weight. Raise InputError if they need it, or cannot run with it."""
    if not weight_g:
        if header.uses_weight:
            raise InputError(
                f"{header.protocol_name} needs today's weight of {header.subject_id}: "
                'give --weight "412 g", or `weight` in a day file'
            )
        return header
    assert header.settings
    parts = tuple(replace(part, plan=part.plan.with_weight(weight_g)) for part in header.parts)
    check_plans([part.plan for part in parts], header.settings.channels, header.protocol_name)
    return replace(header, parts=parts)


def prepare(inputs: Inputs, origin: Origin, seed: int, for_us: int | None, data: Path) -> Header:
    usual_g = None if inputs.subject_file.path else DEMO_WEIGHT_G
    return weighed(draft(inputs, origin, seed, for_us, data), inputs.weight_g or usual_g)


def draft(
    inputs: Inputs,
    origin: Origin,
    seed: int,
    for_us: int | None,
    data: Path | Archive,
    so_far: TurnSoFar | None = None,
) -> Header:
    """Return the header as it is before the animal has been weighed."""
    subject, ceiling = inputs.subject_file.subject, inputs.subject_file.ceiling
    study = inputs.study
    progress = progress_of(data, subject.id, study, origin, inputs.drug)
    if so_far:  # with the plan that it began with
        segments = segments_of_session(
            study, so_far.progress_before(progress), ceiling, so_far.first.seed
        )
    else:
        segments = segments_of_session(study, progress, ceiling, seed)
    phases = [study.phases[segment.standing.phase - 1] for segment in segments]
    rig, trains = (
        inputs.rig_file.rig if inputs.rig_file else None,
        trains_of(*(segment.plan for segment in segments)),
    )
    if origin == "real" and (where := inputs.subject_file.example_line(trains)):
        raise InputError(
            f"{where}: example: set the current and the frequencies that suit {subject.id}, "
            "and then delete this line"
        )
    stimulus, cap = ceiling.stimulus, inputs.subject_file.max_amount
    strongest = (train.with_strength(subject.highest_strength) for train in trains)
    if (largest := round(max((train.amount for train in strongest), default=0), 6)) > cap:
        key = stimulus.cap_key
        raise InputError(
            f"{inputs.subject_file.tree.where_is(key)}: {key}: this is less than "
            f"the {number(largest)} {stimulus.amount_unit} of a single train"
        )
    settings = Settings(
        limit_us=None,
        current_ua=0,
        max_current_ua=0,
        max_frequency_hz=0,
        max_pulse_us=ceiling.longest_pulse_us,
        max_train_us=ceiling.limits.train_us,
        max_trains_a_minute=subject.max_trains_a_minute,
        max_stimulation_us=subject.stimulation_cap_us,
        uncounted_train_us=subject.uncounted_train_us,
        max_charge_uc=0,
        dial=bool(rig and trains and rig.has_dial),
        sync_us=rig.sync_us if rig and "sync" in rig.wiring else None,
        ttl=tuple(rig.ttl) if rig else (),
        debounce_us=rig.debounce_us if rig else DEBOUNCE_US,
        alarms=Alarms(still_trials=3, still_us=10 * MINUTE, idle_series=True, idle_us=10 * MINUTE),
        channels=in_use(inputs.channels, [segment.plan for segment in segments]),
        max_duty_cycle=ceiling.highest_duty_cycle,
        biphasic=ceiling.biphasic,
        gap_us=ceiling.gap_us,
        splits_watches=True,
        logs_last_set=True,
    )
    if subject.max_frequency_hz and ceiling.rig_kind in (None, ceiling.kind):
        settings = replace(settings, max_frequency_hz=subject.max_frequency_hz)
        settings = settings.giving(stimulus, subject.strength, subject.highest_strength, cap)
    header = Header(
        format=FORMAT,
        origin=origin,
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        software=__version__,
        firmware=None,
        protocol={
            "name": study.name,
            "course": [stage.model_dump(exclude_defaults=True) for stage in study.course],
            "resolved": [phase.text for phase in phases],
        },
        subject=subject.model_dump(by_alias=True, exclude_defaults=True),
        rig=rig.model_dump(by_alias=True, exclude_none=True) if rig else None,
        seed=seed,
        settings=with_limits(settings, study, segments, for_us),
        parts=segments,
        extras={"drug": inputs.drug.strip()} if inputs.drug else {},
        given=ProtocolInputs(
            plain(inputs.subject_file.tree),
            {name: plain(node) for name, node in inputs.values.items()},
            for_us,
            progress,
        ),
    )
    return so_far.rest_of(header, progress) if so_far else header

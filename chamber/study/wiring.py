"""A session's channels: what its protocol names, held against the rig and the subject."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chamber.config.channels import Channels
from chamber.config.pins import UNO
from chamber.config.rig import Rig, RigFile
from chamber.config.subject import SubjectFile
from chamber.config.wires import MAX_LONGEST_US, USUAL_KINDS, Pin, channels_of
from chamber.errors import InputError, closest, suggest
from chamber.hardware.board import MAX_REPEATING_OUTPUTS
from chamber.protocol.plan import Plan, trains_of
from chamber.units import MS, number

ASSUMED: dict[str, dict[str, float]] = {"mL": {"flow": 0.025}, "pellets": {"pellet_us": 50 * MS}}
"""The calibrations of a simulated box with no pins, by the unit of the protocol's doses."""


def needed_by(plans: Sequence[Plan]) -> set[str]:
    return set().union(*(plan.needed_channels for plan in plans))


def _directions(name: str, plans: Sequence[Plan]) -> dict[str, str]:
    found: dict[str, str] = {}
    for plan in plans:
        found |= dict.fromkeys(plan.inputs, "input") | dict.fromkeys(plan.outputs, "output")
    if both := {n for p in plans for n in p.inputs} & {n for p in plans for n in p.outputs}:
        raise InputError(f"{name}: {min(both)} is an input in one phase, and an output in another")
    return found


def _assumed_wiring(plans: Sequence[Plan]) -> dict[str, Pin]:
    unwired = Pin(pin="")
    wiring = {
        name: unwired.named(name) for name in sorted({*UNO.reference_wiring, *needed_by(plans)})
    }
    for plan in plans:
        for name in (*plan.doses, *plan.needed_calibrations):
            longest: dict[str, float] = {"longest_us": wiring[name].longest_us or MAX_LONGEST_US}
            calibration = ASSUMED.get(plan.needed_calibrations.get(name, ""), {})
            wiring[name] = wiring[name].model_copy(update=longest | calibration)
    return wiring


def _lacking(name: str, needed: set[str], file: RigFile) -> Iterator[str]:
    wiring = file.rig.wiring
    if not (lacking := sorted(needed - set(wiring))):
        return
    yield f"{file.where('pins')}: {name} needs {', '.join(lacking)}"
    for spare in wiring:
        if spare not in {*needed, *USUAL_KINDS} and (guess := closest(spare, lacking)):
            yield f"{file.where_pin(spare)}: {name} does not use this: did you mean {guess}?"


def _swapped(
    subject: SubjectFile, wiring: dict[str, Pin], needed: set[str], rig: str | None
) -> dict[str, str]:
    """Return each swapped name with its partner. With no rig file, a name may be absent."""
    pairs, found = subject.subject.swap, []
    swapped = pairs | {second: first for first, second in pairs.items()}
    for pair in pairs.items():
        if absent := [name for name in pair if name not in wiring]:
            if rig:
                found.append(f"{rig} has no {absent[0]}: {suggest(absent[0], wiring)}")
            continue
        first, second = (wiring[name] for name in pair)
        both = " and ".join(pair)
        if not (first.direction and second.direction):
            found.append(f"say with `is` in the rig file what {both} are, as in `is: lever`")
        elif first.direction != second.direction:
            found.append(f"of {both}, one is an input and the other an output")
        elif bool(first.longest_us) != bool(second.longest_us):
            found.append(f"of {both}, only one has a longest on-time")
    levers = swapped.get("lever_left") == "lever_right"
    extends = swapped.get("extend_left") == "extend_right"
    if levers != extends and {"extend_left", "extend_right"} & needed:
        found.append(
            "the wrong lever would come out: give both `lever_left: lever_right` and "
            "`extend_left: extend_right`"
        )
    if found:
        raise InputError(*(f"{subject.tree.where_is('swap')}: swap: {cause}" for cause in found))
    return {name: partner for name, partner in swapped.items() if {name, partner} <= set(wiring)}


def has_pins(rig: Rig) -> bool:
    return rig.board != "simulated" or rig.pins is not None


def session_channels(
    name: str, plans: Sequence[Plan], rig_file: RigFile | None, subject: SubjectFile
) -> Channels:
    """Return the channels for the protocol of this name. Raise InputError if they do not fit."""
    file = rig_file if rig_file and has_pins(rig_file.rig) else None
    needed, directions = needed_by(plans), _directions(name, plans)
    if file and (lacking := [*_lacking(name, needed, file)]):
        raise InputError(*lacking)
    wired, found = file.rig.wiring if file else _assumed_wiring(plans), []
    wiring = {channel: wired[channel] for channel in (*directions, *wired)}
    for channel, wire in wiring.items():
        where = file.where_pin(channel) if file else name
        if not (direction := directions.get(channel)):
            if channel in needed and not wire.direction:
                found.append(
                    f"{where}: {channel} could be an input or an output: list it under "
                    "`inputs` or `outputs` in the protocol"
                )
        elif wire.direction not in (None, direction):
            found.append(
                f"{where}: this is an {wire.direction}, and {name} has it as an {direction}"
            )
        elif not wire.is_:
            wiring[channel] = wire.model_copy(update={"is_": direction})
    if found:
        raise InputError(*found)
    swapped = _swapped(subject, wiring, needed, str(file.path) if file else None)
    channels = channels_of({n: wiring[swapped.get(n, n)] for n in wiring})
    return replace(channels, swapped=swapped)


def in_use(channels: Channels, plans: Sequence[Plan]) -> Channels:
    """Add what a simulated rat is to find in the box."""
    doses = {name: role for plan in plans for name, role in plan.doses.items()}
    return replace(channels, used=tuple(sorted(needed_by(plans))), doses=doses)


def check_plans(plans: Sequence[Plan], channels: Channels, where: str) -> None:
    """`where` is for the problems that name no line of their own."""
    if found := [problem for plan in plans for problem in plan.check_box(channels)]:
        raise InputError(*(p if re.match(r".+?:\d+: ", p) else f"{where}: {p}" for p in found))


def undriven(cause: str, channels: Channels, file: RigFile) -> Iterator[str]:
    """No level is safe for a pin of unknown direction. If it is driven, a switch can short it. If
    it is pulled up or left floating, a pump or a shocker can come on."""
    if file.rig.board == "simulated":
        return
    for channel, wire in file.rig.fitted(channels).wiring.items():
        if not wire.direction:
            yield (
                f"{file.where_pin(channel)}: {cause}, so the board cannot know "
                "whether to hold it off or to read it: say what it is, as in "
                f"`{{pin: {wire.pin}, is: output}}` or `{{pin: {wire.pin}, is: input}}`"
            )


def board_misfits(plans: Sequence[Plan], channels: Channels, file: RigFile) -> Iterator[str]:
    """What the board cannot do, now that the protocol has given each channel's direction."""
    if not has_pins(file.rig):
        return
    for cause, (key, *below) in file.rig.fitted(channels).misfits():
        name = "".join(map(str, below))
        where = file.where_pin(channels.swapped.get(name, name)) if name else file.where(str(key))
        yield f"{where}: {cause}"
    pellets = sorted(
        {n for plan in plans for n, unit in plan.needed_calibrations.items() if unit == "pellets"}
    )
    if file.rig.board == "uno" and len(pellets) > MAX_REPEATING_OUTPUTS:
        yield (
            f"{file.where('board')}: an Uno can count pellets on at most {MAX_REPEATING_OUTPUTS} "
            f"outputs, and the protocol has {len(pellets)} ({', '.join(pellets)}): use a Mega"
        )
    if file.rig.board == "firmata" and any("shock" in plan.doses.values() for plan in plans):
        yield f"{file.where('board')}: Firmata has no watchdog, so it could leave a shock on"


def stimulator_misfits(plans: Sequence[Plan], name: str, rig_file: RigFile) -> list[str]:
    stimulator, found = rig_file.rig.stimulator, []
    if stimulator.triggered and any(plan.mixes_trains for plan in plans):
        found.append(
            f"{rig_file.where('stimulator')}: this is armed with one train at a time, and "
            f"the states of {name} give different trains"
        )
    trains = trains_of(*plans)
    if rig_file.rig.has_dial and len(strengths := {t.strength for t in trains}) > 1:
        listed = " and ".join(map(number, sorted(strengths)))
        found.append(
            f"{rig_file.where('stimulator')}: a dial gives one {stimulator.stimulus.name}, and "
            f"{name} needs {listed} {stimulator.stimulus.unit}"
        )
    for train in trains:
        try:
            stimulator.check(train)
        except ValueError as error:
            found.append(f"{rig_file.where('stimulator')}: {error}")
    return found

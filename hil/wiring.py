"""An emulated rig for whatever a protocol names."""

from collections.abc import Sequence
from typing import Any

from chamber.config.channels import Channels
from chamber.config.pins import CHIPS, Chip
from chamber.config.rig import Rig
from chamber.errors import InputError
from chamber.events import LEVER_INPUTS
from chamber.study.prepare import Inputs
from chamber.study.wiring import has_pins, needed_by
from chamber.units import duration
from hil.box import reference_rig


def _wire(name: str, pin: str, channels: Channels) -> dict[str, str]:
    wire = {"pin": pin}
    if name in (*channels.more_inputs, *channels.more_outputs):
        wire["is"] = "input" if name in channels.inputs else "output"
    if name in channels.longest_us:
        wire["longest"] = duration(channels.longest_us[name])
    if (calibration := channels.calibrations.get(name)) and calibration.pellet_us:
        wire |= {"pellet": duration(calibration.pellet_us), "gap": duration(calibration.gap_us)}
    elif calibration:
        wire["flow"] = f"{calibration.ml_per_s} mL/s"
    return wire


def _pins(chip: Chip, names: set[str], channels: Channels) -> dict[str, Any] | None:
    """Return None if they do not fit."""
    inputs = [name for name in channels.inputs if name in names]
    outputs = [name for name in channels.outputs if name in names]
    placed = dict(zip(inputs, chip.input_pins[: chip.most_inputs], strict=False))
    taken = {"0", "1", "13", chip.pulse, chip.shunt, *placed.values()}
    free = [pin for pin in chip.codes if pin not in taken]
    placed |= zip(outputs, free[: chip.most_outputs], strict=False)
    if len(placed) < len(inputs) + len(outputs):
        return None
    wires = {name: _wire(name, pin, channels) for name, pin in placed.items()}
    return wires | {"pulse": chip.pulse, "shunt": chip.shunt}


def wired_for(
    inputs: Inputs, board: str | None = None, name: str = "box1", **fields: object
) -> Rig:
    """Wire an Uno if it fits, and else a Mega. The two-lever box keeps its reference wiring."""
    channels = inputs.channels
    if inputs.subject_file.subject.power_mw:
        fields.setdefault("stimulator", "laser")
    pulsed = channels.calibrations or channels.longest_us.keys() - {"feeder"}
    if not (channels.more_inputs or channels.more_outputs or pulsed):
        return reference_rig(name, board=board or "uno", **fields)
    names = needed_by(inputs.plans) | set(channels.swapped)
    boards: Sequence[str] = [board] if board else list(CHIPS)
    for each in boards:
        chip, levers = CHIPS[each], names & {*LEVER_INPUTS} and {*LEVER_INPUTS}
        if pins := _pins(chip, names | levers, channels) or _pins(chip, names, channels):
            return reference_rig(name, board=each, pins=pins, **fields)
    raise InputError(f"{inputs.study.name} has more channels than the {boards[-1]} has pins for")


def rig_of(inputs: Inputs, board: str | None = None) -> Rig:
    """Return the rig file's box, or with no pins to go by, one that is wired for the protocol."""
    if not (file := inputs.rig_file):
        return wired_for(inputs, board)
    if not has_pins(file.rig):
        kept = {"debounce", "limits", "reconnect"} | (
            {"stimulator"} if file.rig.has_dial else set()
        )
        given = file.rig.model_dump(by_alias=True, exclude_unset=True)
        return wired_for(inputs, board, file.rig.name, **{k: given[k] for k in kept & given.keys()})
    if board not in (None, file.rig.chip.name):
        raise InputError(f"--board: {file.path} gives the board, which is not a {board}")
    return file.rig

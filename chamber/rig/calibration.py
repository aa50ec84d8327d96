"""The calibration of an analog stimulator."""

from functools import partial

from chamber.config.rig import RigFile
from chamber.config.stimulators.dac import DAC_TOP, DacDriven
from chamber.errors import InputError
from chamber.hardware.board import Effect
from chamber.hardware.ports import Ports
from chamber.rig.apparatus import make_board
from chamber.rig.manual_board import ManualBoard, manual_settings, manual_train, run_manually
from chamber.rig.operator import Operator, parse_strength
from chamber.stimulation import OPTICAL

FREQUENCY_HZ = 100


def _code(answer: str) -> int | None:
    if answer and not (answer.isdecimal() and 1 <= int(answer) <= DAC_TOP):
        raise ValueError(f"a code is a whole number from 1 to {DAC_TOP}")
    return int(answer) if answer else None


async def calibrate(
    rig_file: RigFile, operator: Operator, ports: Ports | None = None
) -> dict[int, float]:
    """Give trains at the DAC codes that the operator names. Return what each measured."""
    if not isinstance(stimulator := rig_file.rig.stimulator, DacDriven):
        raise InputError(f"{rig_file.path}: only an analog stimulator has a calibration")
    if not await operator.has_no_animal(stimulus := stimulator.stimulus):
        load = "a light sensor" if stimulus == OPTICAL else "a dummy load"
        raise InputError(f"a calibration needs {load}")
    raw = rig_file.rig.model_copy(update={"stimulator": stimulator.uncalibrated()})
    train = manual_train(raw, FREQUENCY_HZ, 1)
    operator.say(f"The rig's {stimulus.name} limit cannot be applied to a bare code, so start low.")

    async def work(manual: ManualBoard) -> dict[int, float]:
        measured: dict[int, float] = {}
        while code := await operator.until_valid("DAC code, or Enter to finish:", _code):
            question = f"How high are the pulses, in {stimulus.unit}?"
            asking = operator.until_valid(question, partial(parse_strength, stimulus))
            effect = Effect(train=train.with_strength(code))
            measured[code] = await manual.repeat(effect, asking)
        return dict(sorted(measured.items()))

    return await run_manually(make_board(raw, manual_settings(raw, DAC_TOP), 1, ports), work)

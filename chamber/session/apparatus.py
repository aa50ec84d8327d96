"""The board and the stimulator that a rig file describes."""

from chamber.hardware import wire
from chamber.hardware.arduino import Arduino
from chamber.hardware.board import Board
from chamber.hardware.connection import Sightings
from chamber.hardware.ports import Ports, SerialPorts
from chamber.hardware.setup import Setup
from chamber.hardware.stimulators import AnalogIsolator, Stimulator
from chamber.protocol.plan import Settings
from chamber.protocol.rig import Rig
from chamber.protocol.stimulators import Analog, Stimjim


def ports_of(rig: Rig) -> SerialPorts:
    return SerialPorts(rig.port, rig.search, wire.BAUD)


def _stimulator(rig: Rig, settings: Settings) -> Stimulator:
    if isinstance(rig.stimulator, Analog):
        return AnalogIsolator(rig.stimulator, settings.max_current_ua)
    if isinstance(rig.stimulator, Stimjim):
        from chamber.hardware.stimjim import StimjimStimulator

        return StimjimStimulator(rig.stimulator)
    return Stimulator()


def make_board(
    rig: Rig,
    settings: Settings,
    clock_factor: float = 1,
    ports: Ports | None = None,
    seen: Sightings | None = None,
) -> Board:
    stimulator = _stimulator(rig, settings)
    if rig.board == "firmata":
        from chamber.hardware.firmata import Firmata

        return stimulator.attach(Firmata(rig))
    setup = Setup(rig, settings.max_frequency_hz, clock_factor, stimulator)
    return stimulator.attach(Arduino(setup, ports or ports_of(rig), seen))

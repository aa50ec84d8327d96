"""A room's boxes, as the display drives them."""

import asyncio
import os
import sys
from contextlib import closing

import pytest
import serial

from chamber.errors import InputError
from chamber.protocol.rig import load_rig
from chamber.session import calibration
from chamber.session.apparatus import make_board, ports_of
from chamber.session.bookings import Booking
from chamber.session.hooks import Hooks
from chamber.session.prepare import load_inputs
from chamber.session.room import Room
from chamber.session.station import Station
from tests.support import SUBJECT, S, header_for, write


def room_of(folder, for_us=None, speed=60):
    rig = write(folder / "box1.yaml", f"name: {folder.name[-12:].strip('_')}\nboard: uno\n")
    subject = write(folder / "rat.yaml", SUBJECT)
    booking = Booking(load_inputs("triads", subject, rig), 5 * S).amended(for_us, None, speed)
    room = Room([[booking]], folder / "data", 1, Hooks({}, folder))
    return closing(room), room.stations[booking.box]


def test_the_next_rat_has_the_rooms_time_limit_and_speed_but_not_the_last_rats(tmp_path):
    opened, first = room_of(tmp_path, 90 * S)
    with opened as room:
        booking = room.book(first.booking.box, tmp_path / "rat.yaml", "screening")
        assert (booking.for_us, booking.rig.rig.speed) == (90 * S, 60)
        assert booking.inputs.subject.path == tmp_path / "rat.yaml"
        write(tmp_path / "box1.yaml", "name: another\nboard: uno\n")
        with pytest.raises(InputError, match="now names the box another"):
            room.book(first.booking.box, tmp_path / "rat.yaml", "screening")


def test_a_signal_that_comes_as_a_box_starts_stops_that_box_too(tmp_path, monkeypatch):
    opened, station = room_of(tmp_path)
    stops = []
    monkeypatch.setattr(Station, "stop", lambda self, by: stops.append(by))
    with opened as room:
        monkeypatch.setattr(Station, "start", lambda self: room.stop("SIGINT"))
        room.start(station)
        station.state = "ended"
        assert stops == ["SIGINT"]


def test_a_first_clock_measurement_looks_where_the_board_was_seen(tmp_path, monkeypatch):
    """Boxes that each searched every port would be in one another's way."""
    asked = []

    async def measure(ports, rig):
        asked.append(ports.candidates()[:1])
        raise InputError("enough")

    monkeypatch.setattr(calibration.clock, "measure", measure)
    opened, station = room_of(tmp_path, speed=None)
    with opened:
        station.port = str(tmp_path / "seen")
        with pytest.raises(InputError):
            asyncio.run(station._connect())
    assert asked == [[station.port]]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pty")
def test_a_box_waits_for_its_own_port_while_another_boxs_search_has_it(tmp_path):
    ends = os.openpty()
    name = os.ttyname(ends[1])
    rig = load_rig(write(tmp_path / "box1.yaml", f"name: box1\nboard: uno\nport: {name}\n")).rig
    searcher = serial.Serial(name, exclusive=True)

    async def connect():
        asyncio.get_running_loop().call_later(0.2, searcher.close)
        await (await ports_of(rig, patient=True).open(name)).close()
        return searcher.is_open

    assert not asyncio.run(connect())
    for end in ends:
        os.close(end)


def test_one_train_at_max_current_must_fit_under_the_charge_cap(tmp_path):
    subject = write(tmp_path / "rat.yaml", f"{SUBJECT}max_current: 800 uA\nmax_charge: 5 uC\n")
    with pytest.raises(InputError, match=r"6\.4 uC of a single train"):
        header_for(tmp_path, "triads", subject=subject)


def test_food_can_be_run_on_an_analog_rig_that_cannot_give_the_rats_current(tmp_path):
    text = (
        "name: box1\nboard: mega\nstimulator:\n  kind: analog\n"
        "  calibration: [{code: 2000, current: 500 uA}, {code: 4000, current: 1000 uA}]\n"
    )
    rig = write(tmp_path / "box1.yaml", text)
    header = header_for(tmp_path, "fixed-ratio-food", rig=rig)
    assert make_board(load_rig(rig).rig, header.settings)._setup.config(0).max_level == 0

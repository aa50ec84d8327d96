"""A room's boxes, as the display drives them."""

import asyncio
from contextlib import closing, suppress
from random import Random
from types import SimpleNamespace

import pytest

from chamber.config.pins import UNO
from chamber.config.rig import load_rig
from chamber.errors import Fault, InputError
from chamber.hardware.arduino import clock, connection
from chamber.record.archive import Archive
from chamber.rig.apparatus import make_board
from chamber.room.hooks import Hooks
from chamber.room.live_session import LiveSession
from chamber.room.requests import RunOptions, SessionRequest
from chamber.room.room import Room
from chamber.study.prepare import load_inputs
from tests.boxes import BARE
from tests.support import SUBJECT, S, header_for, write


def room_of(folder, for_us=None, speed=60):
    rig = write(folder / "box1.yaml", f"name: {folder.name[-12:].strip('_')}\nboard: uno\n")
    subject = write(folder / "rat.yaml", SUBJECT)
    request = SessionRequest(load_inputs("triads", subject, rig), 5 * S).with_options(
        RunOptions(for_us, "wet", ["lever=right"]), speed
    )
    room = Room([[request]], Archive(folder / "data"), 1, Hooks({}, folder))
    return closing(room), room.sessions[request.box]


def test_the_next_rat_has_the_rooms_time_limit_and_speed_but_not_the_last_rats(tmp_path):
    opened, first = room_of(tmp_path, 90 * S)
    with opened as room:
        request = room.request_next(first.request.box, tmp_path / "rat.yaml", "screening")
        assert (request.for_us, request.rig_file.rig.speed) == (90 * S, 60)
        assert (request.note, request.inputs.study.phases[0].task.lever) == ("wet", "right")
        assert request.inputs.subject_file.path == tmp_path / "rat.yaml"
        write(tmp_path / "box1.yaml", "name: another\nboard: uno\n")
        with pytest.raises(InputError, match="now names the box another"):
            room.request_next(first.request.box, tmp_path / "rat.yaml", "screening")


def test_a_signal_that_comes_as_a_box_starts_stops_that_box_too(tmp_path, monkeypatch):
    opened, live = room_of(tmp_path)
    stops = []
    monkeypatch.setattr(LiveSession, "stop", lambda self, by: stops.append(by))
    with opened as room:
        monkeypatch.setattr(LiveSession, "start", lambda self: room.stop("SIGINT"))
        room.start(live)
        live.state = "ended"
        assert stops == ["SIGINT"]


def test_a_first_clock_measurement_looks_where_the_board_was_seen(tmp_path, monkeypatch):
    """Boxes that each searched every port would be in one another's way."""
    asked = []

    async def measure(ports, rig):
        asked.append(ports.candidates()[:1])
        raise InputError("enough")

    monkeypatch.setattr(clock, "measure", measure)
    opened, live = room_of(tmp_path, speed=None)
    plugged = [str(tmp_path / name) for name in ("another", "seen")]
    monkeypatch.setattr("chamber.hardware.ports.arduino_ports", plugged.copy)
    with opened as room:
        room._ports.note(plugged[1], live.request.box)
        with pytest.raises(InputError):
            asyncio.run(live._connect())
    assert asked == [plugged[1:]]


def test_no_output_floats_while_the_clock_is_measured(tmp_path, monkeypatch):
    async def measure(ports, rig):
        raise InputError(*rig.wired("output"))

    monkeypatch.setattr(clock, "measure", measure)
    rig = write(tmp_path / "box1.yaml", "name: box1\nboard: uno\npins: {active: 2, cue: 5}\n")
    task, subject = write(tmp_path / "t.yaml", BARE), write(tmp_path / "rat.yaml", SUBJECT)
    request = SessionRequest(load_inputs(str(task), subject, rig), 5 * S)
    with (
        closing(Room([[request]], Archive(tmp_path / "data"), 1, Hooks({}, tmp_path))) as room,
        pytest.raises(InputError, match="cue"),
    ):
        asyncio.run(room.sessions["box1"]._connect())


class Hub:
    """Ports that one box at a time can have, each of which takes a while to answer."""

    def __init__(self, names):
        self.boards = {f"port{n}": name for n, name in enumerate(names)}
        self.taken, self.resets = set(), 0

    def now_s(self):
        return 0

    async def sleep(self, seconds):
        for _ in range(round(10 * seconds)):
            await asyncio.sleep(0)

    def candidates(self):
        return list(self.boards)

    async def greet(self, ports, port):
        if port in self.taken:
            raise connection.Busy("is in use")
        self.taken.add(port)
        self.resets += 1
        await self.sleep(connection.BOOT_S)

        async def close():
            self.taken.remove(port)

        info = SimpleNamespace(name=self.boards[port], chip=1, build=connection.packaged_build())
        return SimpleNamespace(name=port, info=info, port=SimpleNamespace(close=close))


def test_32_boxes_find_their_boards_in_three_tries_each_when_a_hub_renumbers_them(monkeypatch):
    names, seen = [f"box{n}" for n in range(32)], connection.PortCache()
    for n, name in enumerate(names):
        seen.note(f"port{n}", name)
    hub = Hub(Random(1).sample(names, len(names)))
    monkeypatch.setattr(connection, "greet", hub.greet)

    async def search(name):
        while hub.resets <= 3 * len(names):
            await hub.sleep(0.5)
            with suppress(Fault):
                return (await connection.find(hub, name, UNO, seen)).name
        return None

    async def all_at_once():
        return await asyncio.gather(*map(search, names))

    assert [hub.boards.get(port) for port in asyncio.run(all_at_once())] == names
    assert hub.resets <= 3 * len(names)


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


@pytest.mark.parametrize(
    ("board", "dial"), [("uno", True), ("simulated", False), ("simulated\nstimulator: gated", True)]
)
def test_a_rehearsal_has_a_dial_if_the_real_rig_has_or_it_asks_for_one(tmp_path, board, dial):
    rig = write(tmp_path / "box1.yaml", f"name: dial-{tmp_path.name[-2:]}\nboard: {board}\n")
    request = SessionRequest(load_inputs("triads", write(tmp_path / "rat.yaml", SUBJECT), rig))
    with closing(
        Room([[request.with_options(RunOptions(), 60)]], Archive(tmp_path), 1, Hooks({}, tmp_path))
    ) as room:
        assert room.sessions[request.box].settings.dial == dial

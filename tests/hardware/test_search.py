"""Which ports the search for a board opens. Nothing here is a real port."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from chamber.config.rig import Rig
from chamber.errors import Fault
from chamber.hardware import ports
from chamber.hardware.arduino import connection
from chamber.hardware.arduino.connection import packaged_build
from chamber.hardware.arduino.driver import Arduino
from chamber.hardware.arduino.flash import Sighting
from chamber.hardware.arduino.setup import Setup
from tests.room.days import day_of, room_of
from tests.support import write

UNO, MEGA, CLONE = (0x2341, 0x43), (0x2341, 0x42), (0x1A86, 0x7523)


def usb(port, board, product, serial, socket):
    vid, pid = product
    return SimpleNamespace(
        device=port, board=board, vid=vid, pid=pid, serial_number=serial, location=socket
    )


def opened_in_search(monkeypatch, before, *later):
    """box1 is found on port `a`. Each later list of devices then meets one search."""
    plugged, opened = list(before), []

    async def greet(_, port):
        opened.append(port)
        if not (board := next((each.board for each in plugged if each.device == port), None)):
            raise Fault("does not answer")
        info = SimpleNamespace(name=board, chip=1, build=connection.packaged_build())
        closer = SimpleNamespace(close=lambda: asyncio.sleep(0))
        return SimpleNamespace(name=port, info=info, port=closer)

    async def run():
        setup = Setup(Rig(name="box1", board="uno"), 100)
        driver = Arduino(setup, ports.SerialPorts("a", None, 0))
        await driver.connect()
        opened.clear()
        for plugged[:] in later:
            with suppress(Fault):
                await driver._find()

    monkeypatch.setattr(ports.list_ports, "comports", plugged.copy)
    monkeypatch.setattr(connection, "greet", greet)
    asyncio.run(run())
    return opened


CAMERA = usb("b", None, UNO, "222", "1-2")
TWIN = usb("b", "box2", CLONE, None, "1-2")
OURS, OUR_CLONE = usb("a", "box1", UNO, "111", "1-1"), usb("a", "box1", CLONE, None, "1-1")


@pytest.mark.parametrize(
    ("before", "later", "opened"),
    [
        ([OURS, CAMERA], [[CAMERA], [CAMERA, usb("c", "box1", UNO, "111", "1-7")]], ["c"]),
        ([OURS], [[usb("a", None, UNO, "222", "1-1"), usb("b", None, MEGA, "111", "1-2")]], []),
        ([OUR_CLONE, TWIN], [[TWIN], [TWIN, usb("c", "box1", CLONE, None, "1-7")]], ["c"]),
        (
            [OUR_CLONE, TWIN],
            [[], [usb("a", "box2", CLONE, None, "1-2"), usb("b", "box1", CLONE, None, "1-1")]],
            ["b"],
        ),
        (
            [OUR_CLONE, TWIN],
            [[], [usb("a", "box2", CLONE, None, "1-1"), usb("b", "box1", CLONE, None, "1-2")]],
            ["a", "b"],
        ),
    ],
    ids=["moved", "its port is taken", "a clone moved", "clones renumbered", "clones swapped"],
)
def test_the_search_for_a_lost_board_resets_no_other_arduino(monkeypatch, before, later, opened):
    assert opened_in_search(monkeypatch, before, *later) == opened


@pytest.mark.parametrize(
    ("boards", "build", "opened"),
    [
        (["box1", "box2", None], None, "ab"),
        (["box2", "box1", None], None, "ab"),
        (["box1", "box2", None], "old", "ab"),
        (["box1", None, "box2"], None, "abc"),
    ],
    ids=["as named", "swapped", "old firmware", "moved"],
)
def test_the_first_search_opens_other_ports_only_for_a_missing_board(
    tmp_path, monkeypatch, boards, build, opened
):
    plugged, asked = dict(zip("abc", boards, strict=True)), set()

    async def greet(_, port):
        asked.add(port)
        if not plugged[port]:
            raise Fault("does not answer")
        info = SimpleNamespace(name=plugged[port], chip=1, build=build or packaged_build())
        closer = SimpleNamespace(close=lambda: asyncio.sleep(0))
        return SimpleNamespace(name=port, info=info, port=closer)

    async def look(ports, port):
        with suppress(Fault):
            return Sighting(port, (await greet(ports, port)).info)
        return Sighting(port)

    monkeypatch.setattr(ports, "arduino_ports", lambda: [*plugged])
    monkeypatch.setattr(connection, "greet", greet)
    monkeypatch.setattr("chamber.room.room.look", look)
    day = day_of(tmp_path, "screening", "screening")
    for name, port in ("box1", "a"), ("box2", "b"):
        write(tmp_path / f"{name}.yaml", f"name: {name}\nboard: uno\nport: {port}\n")
    with room_of(day) as room:
        problems = asyncio.run(room.check())
    assert asked == set(opened)
    assert ["rig flash" in text for text in problems.values()] == [True, True] * bool(build)

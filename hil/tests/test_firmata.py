"""The firmata backend against emulated StandardFirmata boards, in real time."""

import asyncio
import os
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from queue import SimpleQueue

import pytest

from chamber.errors import Fault
from chamber.events import OUTPUTS
from chamber.hardware import firmata, firmata_port
from chamber.hardware.board import Effect
from chamber.hardware.firmata import Firmata, Outputs
from chamber.protocol.rig import load_rig
from chamber.record.log import BufferedLog
from chamber.session.recorded import Session
from chamber.session.replay import replay
from hil.serve import Pacer, Socket
from hil.standard_firmata import firmata_box
from hil.tests.support import EDGES, edges
from tests.support import SUBJECT, Ran, edited, header_for, write

RIG = """\
name: {name}
board: firmata
emulated: true
port: {folder}/{name}.port
stimulator: {{kind: stimjim, port: {folder}/{name}.stimjim}}
pins: {{lever_left: 2, lever_right: 3, extend_left: 4, extend_right: 5, house: 6, cue_left: 7,
  cue_right: 8, pulse: 9, ttl: A1}}
ttl: [lever_down]
reconnect: {reconnect}
"""
SHORTER = (
    *("duration: 500 ms", "duration: 100 ms"),
    *("blackout: 2 s", "blackout: 300 ms"),
    *("{prices: 25, at_least: 25 s}", "{prices: 2, at_least: 1 s}"),
    *("duration: 10 s", "duration: 700 ms"),
    *("before_end: 2 s", "before_end: 300 ms"),
    *("price: 1 s", "price: 200 ms"),
    *("4 s", "200 ms"),
    *("$pe", "300 ms"),
)


class Bench:
    """A box whose paw holds one lever down from a moment after it comes out until it goes in."""

    def __init__(self, folder, name="box1", lever="left", reconnect="1 min"):
        text = RIG.format(name=name, folder=folder, reconnect=reconnect)
        path = write(folder / f"{name}.yaml", text)
        self.rig, self.lever, self.data = load_rig(path).rig, lever, folder / name
        self._header = partial(
            header_for,
            self.data,
            edited(folder, "triads", *SHORTER),
            sets=[f"lever={lever}"],
            subject=write(folder / "DE15.yaml", SUBJECT),
            rig=path,
        )
        self.box, self.pins, self.chores = firmata_box(self.rig), [], SimpleQueue()
        self.box.listeners[:] = [self._see]
        self.socket = Socket(self.box, folder / f"{name}.port")

    def _see(self, time_us, name, level):
        self.pins.append((time_us, name, level))
        if name == f"extend_{self.lever}":
            self.box.at(time_us + 50_000, partial(self.box.press, self.lever == "right", level))

    async def run(self, observer):
        header = self._header(for_s=60)
        self.session = Session(header, Firmata(self.rig), self.data, BufferedLog)
        return Ran(await self.session.run(lambda _, event, *rest: observer(self, event)))

    def close(self):
        self.socket.unplug()
        self.box.close()


@contextmanager
def powered(*benches):
    pacer, over = Pacer([bench.socket for bench in benches]), threading.Event()

    def stopped():
        for bench in benches:
            while not bench.chores.empty():
                bench.chores.get()()
        return over.is_set()

    with ExitStack() as stack:
        for bench in benches:
            stack.enter_context(closing(bench))
        thread = threading.Thread(target=pacer.run, args=(stopped,))
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def story(*scenes):
    """An observer that waits for each event in turn, acts on it, and at last stops the session."""
    waiting = [scene if isinstance(scene, tuple) else (scene, lambda: None) for scene in scenes]

    def observe(bench, event):
        if waiting and event == waiting[0][0]:
            waiting.pop(0)[1]()
            if not waiting:
                bench.session.stop("test")

    return observe


def causes(ran):
    return [row.values["cause"] for row in ran.all("fault")]


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not add faults of its own."""
    monkeypatch.setattr(firmata, "FROZEN_US", 1_000_000)
    monkeypatch.setattr(firmata_port, "BOOT_S", 30)


def test_two_boards_run_a_triad_each_and_neither_hears_the_other(tmp_path):
    benches = Bench(tmp_path, "box1", "left"), Bench(tmp_path, "box2", "right")

    async def both():
        return await asyncio.gather(*(bench.run(story(*["trial_end"] * 3)) for bench in benches))

    with powered(*benches):
        sessions = asyncio.run(both())
    for bench, ran in zip(benches, sessions, strict=True):
        assert (causes(ran), ran.result.ending.reason, ran.result.safe) == ([], "stopped", True)
        kinds = [row.values["kind"] for row in ran.all("trial_start")]
        assert kinds[:3] == ["leading", "test", "trailing"]
        assert {row.channel for row in ran.rows if row.event in EDGES} == {bench.lever}
        assert ran.all("reward")
        assert len(edges(bench.pins, "pulse")) == len(ran.all("train"))
        assert len(edges(bench.pins, f"extend_{bench.lever}")) == len(ran.all("lever_out"))
        assert len(edges(bench.pins, "ttl")) == len(ran.all("lever_down"))
        assert not any(on for name, on in bench.box.levels.items() if not name.startswith("lever"))
        assert replay(ran.recording).same


def test_a_frozen_host_is_a_fault_and_not_a_reward_at_a_time_that_never_was(tmp_path):
    bench = Bench(tmp_path)
    with powered(bench):
        freeze = "lever_down", partial(time.sleep, 1.5)
        ran = asyncio.run(bench.run(story(freeze, "recovered", "reward")))
    assert causes(ran) == ["host_silent"]
    assert float(ran.all("fault")[0].values["late_ms"]) > 1000
    assert ran.times("reward")[0] > ran.times("recovered")[0] >= ran.times("lever_down")[0] + 1.5
    assert len(edges(bench.pins, "pulse")) == len(ran.all("train"))
    assert replay(ran.recording).same


def test_a_session_goes_on_when_an_unplugged_board_is_back(tmp_path):
    bench = Bench(tmp_path)
    unplug = "lever_down", partial(bench.chores.put, bench.socket.unplug)
    plug_in = "fault", partial(bench.chores.put, bench.socket.plug_in)
    with powered(bench):
        ran = asyncio.run(bench.run(story(unplug, plug_in, "recovered", "reward")))
    assert (causes(ran), ran.result.ending.reason) == (["unplugged"], "stopped")
    assert ran.times("reward")[-1] > ran.times("recovered")[0]
    assert replay(ran.recording).same


def test_a_board_that_falls_silent_is_given_up_and_not_called_safe(tmp_path):
    bench = Bench(tmp_path, reconnect="200 ms")
    hang = "lever_down", partial(bench.chores.put, bench.box.chip.hang)
    with powered(bench):
        ran = asyncio.run(bench.run(story(hang, "session_end")))
    assert (causes(ran), ran.result.safe) == (["silent", "gave_up"], False)
    assert replay(ran.recording).same


def test_silence_is_refused_and_so_is_a_port_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(firmata_port, "BOOT_S", 0.1)

    async def twice(rig):
        tries = (Firmata(rig).connect() for _ in range(2))
        return await asyncio.gather(*tries, return_exceptions=True)

    with closing(Bench(tmp_path)) as bench:
        errors = asyncio.run(twice(bench.rig))
        sent = os.read(bench.socket.master, 100)
    assert [type(error) for error in errors] == [Fault, Fault]
    assert sorted("nothing answers" in str(error) for error in errors) == [False, True]
    assert sorted("in use" in str(error) for error in errors) == [False, True]
    assert sent == b"\xf0\x79\xf7"


def test_flashes_pulses_and_blips_run_their_course():
    house, feeder, ttl = (1 << OUTPUTS.index(name) for name in ("house", "feeder", "ttl"))
    outputs, seen = Outputs(), []
    outputs.apply(0, Effect(flash=house, pulse=feeder, pulse_ms=50, blip=ttl))
    assert outputs.on == house | feeder | ttl
    while (due_us := outputs.due_us) <= 900_000:
        outputs.tick()
        seen.append((due_us // 1000, outputs.on))
    assert seen == [(5, house | feeder), (50, house), (300, 0), (600, house), (900, 0)]
    outputs.apply(1_000_000, Effect(on=house))
    assert outputs.on == house
    assert outputs.due_us > 10**12

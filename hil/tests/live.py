"""Emulated boxes in real time, each with a Stimjim stand-in on its pulse line."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from queue import SimpleQueue

from chamber.config.rig import load_rig
from chamber.record.log import BufferedLog
from chamber.rig.apparatus import make_board
from chamber.session.session import Session
from chamber.sim.paw import Paw
from hil.box import EmulatedBox
from hil.serve import Pacer, Socket
from hil.standard_firmata import firmata_box
from hil.stimjim import StandIn
from tests.support import SUBJECT, Ran, S, edited, header_for, write

RIG = """\
name: {name}
board: {board}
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
    *("duration: 10 s", "duration: 1 s"),
    *("before_end: 2 s", "before_end: 300 ms"),
    *("price: 1 s", "price: 200 ms"),
    *("4 s", "200 ms"),
    *("$pe", "300 ms"),
)


class LiveBox:
    """A box whose paw holds one lever down from a moment after it comes out until it goes in."""

    def __init__(self, folder, board, name="box1", lever="left", reconnect="1 min"):
        text = RIG.format(name=name, board=board, folder=folder, reconnect=reconnect)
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
        self.pins, self.chores = [], SimpleQueue()
        if board == "firmata":
            self.box = firmata_box(self.rig)
            self.box.listeners.clear()
        else:
            self.box = EmulatedBox(self.rig, Paw([]))
            self.box.starts_afresh = False
        self.box.listeners.append(self._see)
        self.stimjim = StandIn(folder / f"{name}.stimjim")
        self.socket = Socket(self.box, folder / f"{name}.port")

    def _see(self, time_us, name, level):
        self.pins.append((time_us, name, level))
        if name == "pulse" and level:
            self.stimjim.trigger()
        if name == f"extend_{self.lever}":
            self.box.at(time_us + 50_000, partial(self.box.press, self.lever == "right", level))

    async def run(self, observer):
        header = self._header(for_s=120)
        self.session = Session(
            header, make_board(self.rig, header.settings), self.data, BufferedLog
        )
        return Ran(await self.session.run(lambda _, event, *rest: observer(self, event)))

    def resume(self):
        self.session.board.post("operator", "action=resume")

    def close(self):
        self.stimjim.close()
        self.socket.unplug()
        self.box.close()


class Unhurried(Pacer):
    """Forgets the time lost to a stall, since catching up would bunch the triggers together."""

    def step(self):
        behind_s = time.monotonic() - self._began_s - self.sockets[0].box.now_us / S
        self._began_s += max(0, behind_s - 0.02)
        super().step()


@contextmanager
def powered(*live_boxes):
    pacer, over = Unhurried([live.socket for live in live_boxes]), threading.Event()

    def stopped():
        for live in live_boxes:
            while not live.chores.empty():
                live.chores.get()()
        return over.is_set()

    with ExitStack() as stack:
        for live in live_boxes:
            stack.enter_context(closing(live))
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

    def observe(live, event):
        if waiting and event == waiting[0][0]:
            waiting.pop(0)[1]()
            if not waiting:
                live.session.stop("test")

    return observe


def assert_each_train_was_given_and_read_back(live, ran):
    """The Stimjim's output is held against the log, of which it knows nothing."""
    logged = [
        (-float(v["current_ua"]), int(v["pulse_us"]), int(v["pulses"]), False)
        for v in (row.values for row in ran.all("train"))
    ]
    given = live.stimjim.delivered
    assert [(d.current_ua, d.pulse_us, d.pulses, d.spoiled) for d in given] == logged
    for row, train in zip(ran.all("train"), given, strict=True):
        assert abs(train.period_us - S / float(row.values["frequency_hz"])) <= 0.51
    assert [row.values for row in ran.all("readback")] == [
        {"set_ua": "400", "measured_ua": "400", "pulses": str(train.pulses)} for train in given
    ]
    assert live.stimjim.armed == [None, None]

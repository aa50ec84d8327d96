"""A lab whose commands run in this process."""

import io
import sys

import pytest

from chamber.cli import main
from chamber.room import live_session
from chamber.sim.virtual import VirtualBoard
from tests.support import paw, sessions_in, write

RIG = """\
name: box1
board: uno
emulated: true
port: no-such-port
pins:
  {lever_left: 2, lever_right: 3, extend_left: 4, extend_right: 5, cue_left: 6, house: 7,
   pulse: 9, shunt: 10, pump: {pin: A0, longest: 20 s, flow: 0.1 mL in 1 s}}
"""
SHORT = """\
task: free-operant
train: {duration: 100 ms, pulse: $width, frequency: 50 Hz}
parameters: {width: 100 us}
schedule: {kind: fixed-ratio, presses: 1}
duration: 2 s
"""
ONE = "run", "short.yaml", "--rig", "box1.yaml", "--subject", "R1.yaml"
DAY = "run", "--day", "day.yaml", "--yes", "--plain"


class Typed(io.StringIO):
    def isatty(self):
        return True


class Lab:
    """Its boxes count as emulated, and run on the model board in virtual time."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._patch, self._capsys = folder, monkeypatch, capsys
        self.holds = ()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(live_session, "make_board", self._board)
        write(folder / "box1.yaml", RIG)
        write(folder / "short.yaml", SHORT)
        self.rat()

    def _board(self, _, settings, *__, **___):
        rat = paw(*self.holds)
        rat.meet(settings.channels)
        rat.enter(1)
        return VirtualBoard(rat, 5000)

    def rat(self, current=400, frequency=100, more="", name="R1"):
        text = f"id: {name}\ncurrent: {current} uA\nmax_frequency: {frequency} Hz\n{more}\n"
        write(self.folder / f"{name}.yaml", text)

    def chamber(self, *words, typed=None):
        """Return the status, and all that was printed."""
        with self._patch.context() as patch, pytest.raises(SystemExit) as ending:
            patch.setattr(sys, "argv", ["chamber", *map(str, words)])
            patch.setattr(sys, "stdin", io.StringIO() if typed is None else Typed(typed))
            patch.setattr(sys.stdout, "isatty", lambda: typed is not None, raising=False)
            main.main()
        return ending.value.code, " ".join("".join(self._capsys.readouterr()).split())

    def run(self, *words, typed=None):
        return self.chamber(*ONE, "--plain", *words, typed=typed)

    @property
    def sessions(self):
        return sessions_in(self.folder / "data")

    def kill_at(self, session, time_s, *more_rows):
        """Leave a session as `kill -9` would have."""
        log = session.folder / "events.tsv"
        heading, *rows = log.read_text().splitlines(keepends=True)
        kept = [row for row in rows if float(row.split("\t")[0]) <= time_s * 1000]
        ending = [f"{time_s * 1000:.3f}\t{row}\n" for row in (*more_rows, "note\t\ttext=last")]
        write(log, "".join([heading, *kept, *ending]))

    def day(self, protocol, more=""):
        entry = f"rig: box1.yaml, subject: R1.yaml, protocol: {protocol}{more}"
        write(self.folder / "day.yaml", f"boxes:\n  - {{{entry}}}\n")

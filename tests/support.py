"""Sessions in a few lines, for the tests."""

import asyncio
import gc
import io
import subprocess
import sys
import time
import warnings
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pytest

from chamber.cli.console import console
from chamber.cli.main import main
from chamber.errors import InputError
from chamber.events import LEVERS
from chamber.protocol.loader import SHIPPED
from chamber.record.folder import Recording
from chamber.record.log import BufferedLog
from chamber.record.seal import SEAL, SEALED
from chamber.session.session import Result, Session
from chamber.sim.paw import Paw
from chamber.sim.rat import Rat
from chamber.sim.virtual import VirtualBoard
from chamber.study.prepare import load_inputs, prepare
from chamber.units import NEVER

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
needs_recordings = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows: `make test-wine`")
S = 1_000_000

SUBJECT = "id: DE15\ncurrent: 400 uA\nmax_frequency: 160 Hz\nfhm: 60 Hz\npe: 12 s\n"


def write(path, text):
    """A session whose files a test writes by hand has no seal, as after a crash."""
    if path.name in SEALED:
        path.with_name(SEAL).unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def subject_file(folder, name):
    return write(folder / f"{name}.yaml", SUBJECT.replace("DE15", name))


def edited(folder, name, *swaps):
    """A copy of a shipped protocol, with each text replaced by the one after it."""
    text = (SHIPPED / f"{name}.yaml").read_text(encoding="utf-8")
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return str(write(folder / f"{name}.yaml", text))


def paw(*holds, lever="left"):
    """Each hold is (down, up) in seconds, or (down, up, lever); an `up` of None never comes."""
    moves = []
    for down_s, up_s, *own in holds:
        index = LEVERS.index(own[0] if own else lever)
        moves.append((round(down_s * S), index, True))
        if up_s is not None:
            moves.append((round(up_s * S), index, False))
    return Paw(sorted(moves, key=lambda move: move[0]))


class Holder(Rat):
    """Holds each lever from the instant that it comes out until it goes in."""

    def __init__(self):
        super().__init__()
        self.moves = []

    def see_lever(self, time_us, lever, out):
        self.moves.append((lever, out))
        self.due_us = time_us

    def move(self):
        if len(self.moves) == 1:
            self.due_us = NEVER
        return self.moves.pop(0)


def random_moves(seed, until_s, shortest_s=0.0005):
    """Both levers, with everything from bounces to long holds."""
    random, moves = Random(seed), []
    for lever in (0, 1):
        time_s, down = 0.0, False
        while time_s < until_s:
            time_s += shortest_s + random.expovariate(1 / random.choice((0.003, 0.1, 0.7, 2)))
            down = not down
            moves.append((round(time_s * S), lever, down))
    return sorted(moves)


@dataclass
class Ran:
    result: Result

    def __post_init__(self):
        self.folder = self.result.folder
        self.recording = Recording(self.folder)
        self.rows = list(self.recording.rows())

    def all(self, event, channel=None, **values):
        return [
            row
            for row in self.rows
            if row.event == event
            and channel in (None, row.channel)
            and all(row.values.get(key) == str(value) for key, value in values.items())
        ]

    def times(self, event, channel=None, **values):
        return [row.time_us / S for row in self.all(event, channel, **values)]


def header_for(data, protocol, for_s=None, seed=1, sets=(), subject=None, rig=None):
    inputs = load_inputs(protocol, subject, rig, sets)
    return prepare(inputs, "simulated", seed, for_s and round(for_s * S), data)


def conduct(header, board, data, observer=None):
    return Ran(asyncio.run(Session(header, board, data, BufferedLog).run(observer)))


def simulate(data, protocol, rat, for_s=None, debounce_us=5000, **choices):
    header = header_for(data, protocol, for_s, **choices)
    rat.meet(header.settings.channels)
    rat.enter(header.seed)
    return conduct(header, VirtualBoard(rat, debounce_us), data)


def process(*words, module="chamber", **options):
    return subprocess.run(
        [sys.executable, "-m", module, *map(str, words)],
        capture_output=True,
        encoding="utf-8",
        **{"cwd": ROOT, "input": "", **options},
    )


def _show_warning(*warning, **_):
    sys.stderr.write(warnings.formatwarning(*warning[:4]))


def command(*words, **options):
    """As `process`, but in this process, which saves about a second of imports. A command with
    options, or with boxes and their threads, has a process of its own."""
    if options or words[0] in ("run", "rig"):
        return process(*words, **options)
    streams = {name: io.TextIOWrapper(io.BytesIO()) for name in ("stdin", "stdout", "stderr")}
    with pytest.MonkeyPatch.context() as patch, chdir(ROOT), warnings.catch_warnings():
        for name, value in {"argv": ["chamber", *map(str, words)], **streams}.items():
            patch.setattr(sys, name, value)
        warnings.showwarning = _show_warning  # pytest would keep them from stderr
        for unseen in DeprecationWarning, PendingDeprecationWarning, ResourceWarning:
            warnings.simplefilter("ignore", unseen)
        patch.setattr(gc, "set_threshold", lambda *_: None)  # it would outlast the command
        console.cache_clear()
        with pytest.raises(SystemExit) as ending:
            main()
    console.cache_clear()
    printed = (streams[name].detach().getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(words, ending.value.code or 0, *printed)


def refusal(protocol="triads", subject=None, rig=None, sets=()):
    with pytest.raises(InputError) as caught:
        load_inputs(protocol, subject, rig, sets)
    return str(caught.value)


def wait_for(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.05)
    return found


def sessions_in(data):
    return [Recording(path.parent) for path in sorted(data.rglob("events.tsv"))]

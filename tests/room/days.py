"""Day files, and rooms of simulated boxes."""

from contextlib import closing

from chamber.record.archive import Archive
from chamber.room.hooks import Hooks
from chamber.room.requests import load_requests
from chamber.room.room import Room
from tests.support import subject_file, write


def day_of(folder, *protocols, rig="board: simulated\nstimulator: gated", extra=""):
    """Rat Rn is in box n. R0 is in none."""
    text = "boxes:\n"
    subject_file(folder, "R0")
    for n, protocol in enumerate(protocols, 1):
        write(folder / f"box{n}.yaml", f"name: box{n}\n{rig}\n")
        subject_file(folder, f"R{n}")
        text += f" - {{rig: box{n}.yaml, subject: R{n}.yaml, protocol: {protocol}{extra}}}\n"
    return write(folder / "day.yaml", text)


def room_of(day):
    return closing(
        Room(load_requests(day)[1], Archive(day.parent / "data"), 1, Hooks({}, day.parent))
    )

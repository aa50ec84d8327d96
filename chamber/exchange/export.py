"""Export sessions as NWB files or CSV tables."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pandas import DataFrame

from chamber.analysis.dataset import Dataset, with_workers
from chamber.analysis.frames import write_csv
from chamber.errors import InputError
from chamber.exchange.animals import Animal, animals
from chamber.exchange.provenance import Credits, amendments_of
from chamber.files import naming, replacing_all
from chamber.progress import doing, tracked
from chamber.record.archive import StoredSession
from chamber.record.folder import Recording
from chamber.workers import workers

TABLES = (
    "sessions",
    "trials",
    "encounters",
    "activities",
    "stays",
    "visits",
    "events",
    "amendments",
)
SESSIONS_A_WORKER = 3
"""Starting a worker takes about as long as writing this many sessions."""


def _make_room(paths: Sequence[Path], force: bool) -> None:
    if len(set(paths)) < len(paths):
        twice = next(path for path in paths if paths.count(path) > 1)
        raise InputError(f"{twice}: two sessions would have this name: export them to two folders")
    if not force and (taken := [path for path in paths if path.exists()]):
        raise InputError(f"{taken[0]}: this exists already: --force replaces it")
    paths[0].parent.mkdir(parents=True, exist_ok=True)


def export_csv(
    recordings: Sequence[Recording], out: Path, force: bool, damaged: Sequence[StoredSession] = ()
) -> list[Path]:
    """An excluded session is only among the amendments, which say why it is missing."""
    if not (usable := [recording for recording in recordings if not recording.excluded]):
        raise InputError(f"{recordings[0].folder}: no session here can be used")
    amended, paths = amendments_of(recordings, damaged), [out / f"{name}.csv" for name in TABLES]
    with with_workers(usable) as data:
        _make_room(paths, force)
        _write_tables(data, amended, paths)
    return paths


def _write_tables(data: Dataset, amended: DataFrame, paths: list[Path]) -> None:
    with replacing_all(paths) as partials:
        for name, path, unfinished in zip(TABLES, paths, partials, strict=True):
            pieces = [amended] if name == "amendments" else data.pieces(name)
            # Without the byte order mark, Excel misreads every letter beyond ASCII.
            with (
                doing(f"Writing {path.name}"),
                naming(path),
                unfinished.open("w", encoding="utf-8-sig", newline="") as file,
            ):
                for n, piece in enumerate(pieces):
                    write_csv(piece, file, heading=not n)


def _nwb_file(credits: Credits, recording: Recording, animal: Animal, path: Path) -> None:
    from chamber.exchange.nwb import write_nwb

    write_nwb(recording, path, animal, credits)


def export_nwb(
    recordings: Sequence[Recording],
    out: Path,
    force: bool,
    animal: Animal | None = None,
    subject_files: Sequence[Path] = (),
    credits: Credits | None = None,
) -> list[Path]:
    if not find_spec("pynwb"):
        raise InputError(
            "NWB needs pynwb: pip install pynwb, or install chamber with its extra, [nwb]"
        )
    names = [f"{r.header.subject_id}_{r.name}.nwb" for r in recordings]
    paths = [out / Path(name).name for name in names]
    if out.suffix.lower() == ".nwb":
        if len(recordings) > 1:
            raise InputError(f"--out {out}: there are {len(recordings)} sessions, so name a folder")
        paths = [out]
    known = animals(recordings, subject_files, animal or Animal())
    own = [known[recording.header.subject_id] for recording in recordings]
    _make_room(paths, force)
    write = partial(_nwb_file, credits or Credits())
    with replacing_all(paths, ".nwb") as partials, workers(len(paths) // SESSIONS_A_WORKER) as each:
        written = each(write, recordings, own, partials)
        for path in tracked(paths, "Writing sessions"):
            with naming(path):
                next(written)
    return paths

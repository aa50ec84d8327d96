"""One session as a Neurodata Without Borders file."""

import uuid
from collections.abc import Iterator
from datetime import datetime
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
from pynwb import NWBHDF5IO, NWBFile
from pynwb.core import VectorData
from pynwb.epoch import TimeIntervals
from pynwb.event import EventsTable, TimestampVectorData
from pynwb.file import Subject

from chamber import __version__
from chamber.analysis.dataset import Dataset
from chamber.analysis.table import Column, Table
from chamber.errors import InputError
from chamber.events import Row
from chamber.record.folder import HEADER, Recording

RAT = "Rattus norvegicus"
ANY_AGE = "P0D/"
"""An open range, which is all that is known without a date of birth."""
_TRIALS = {
    "trial": "Its number in the session",
    "kind": "Such as leading, test or trailing",
    "sweep": "Such as frequency, price or radial",
    "lever": "left or right",
    "schedule": "The schedule of reinforcement",
    "price_s": "The time for which the lever must be held, in seconds",
    "frequency_hz": "The reward's pulse frequency",
    "current_ua": "The intended current, in microamps; NaN if it was changed during the trial",
    "probability": "That paying the price is rewarded",
    "duration_s": "The planned length on the trial clock, which stops in blackouts",
    "phase": "Of the study",
    "survey": "To which a test trial belongs",
    "series": "To which a trial of a repeating series belongs",
    "complete": "False if it was cut short",
    "rewards": "How many were given",
    "omissions": "How many were earned and withheld",
    "time_allocation": "Holds, and releases of under 1 s, as a share of the trial clock",
    "first_pause_s": "From the lever's coming out to the first press",
    "first_pause_censored": "The trial ended before any press",
}
_TRAINS = {
    "frequency_hz": "Of its pulses",
    "current_ua": "The intended current, in microamps; a readback event has any measurement",
    "pulse_us": "The width of each pulse, in microseconds",
    "pulses": "How many were planned; a train_cut or fault event may have ended it early",
}


def _column(name: str, description: str, values: Column) -> Any:
    data = values.tolist() if values.dtype == object else values
    return VectorData(name=name, description=description, data=data)


def _intervals(name: str, description: str, table: Table, described: dict[str, str]) -> Any:
    """A column with no value in it is left out. pynwb's own ids are a list, and slow to write."""
    described = {"start_time": "In seconds", "stop_time": "In seconds"} | described
    columns = [
        _column(key, text, table[key])
        for key, text in described.items()
        if any(value == value and value != "" for value in table[key].tolist())
    ]
    return TimeIntervals(
        name=name, description=description, columns=columns, id=np.arange(table.size)
    )


def _events(events: Table) -> Iterator[Any]:
    for labels, rows in events.groups("event"):
        own = events.take(rows)
        stamps = TimestampVectorData(
            name="timestamp", description="From the session's start", data=own["time_s"]
        )
        columns = [stamps, _column("log_row", "Its place in the whole log, from 0", rows)]
        for name, text in (
            ("channel", "A lever or a light"),
            ("detail", "Percent-encoded key=value pairs"),
        ):
            columns += [_column(name, text, own[name])] if any(own[name]) else []
        name = (labels["event"] or "blank").replace("/", "_").replace(":", "_")
        yield EventsTable(
            name=name,
            description=f"The {name} rows of chamber's log",
            columns=columns,
            id=np.arange(own.size),
        )


def _trains(events: Table) -> Table:
    own = events.take(events["event"] == "train")
    values = [Row(0, "", "", detail).values for detail in own["detail"]]
    table = Table(
        (key, np.array([float(v.get(key, nan)) for v in values]))
        for key in (*_TRAINS, "duration_ms")
    )
    table["role"] = np.array([v.get("role", "") for v in values], object)
    table["start_time"] = own["time_s"]
    table["stop_time"] = own["time_s"] + table["duration_ms"] / 1000
    return table.take(table["duration_ms"] > 0)


def _started(recording: Recording, born: datetime | None) -> datetime:
    """An imported session's time has no zone, and is taken to be this computer's."""
    try:
        started = datetime.fromisoformat(recording.header.started)
    except ValueError:
        raise InputError(f"{recording.folder / HEADER}: started: this is not a time") from None
    if born and born.date() > started.date():
        raise InputError(f"--born {born.date()}: this is after {recording.folder} began")
    return started if started.tzinfo else started.astimezone()


def write_nwb(
    recording: Recording, path: Path, species: str | None, sex: str, born: datetime | None
) -> None:
    header, data = recording.header, Dataset([recording])
    started, weight_g = _started(recording, born), data.sessions["weight_g"][0]
    unreal = header.origin in ("simulated", "emulated")
    remark = f" {header.origin.upper()}: no animal took part." if unreal else ""
    if header.extras.get("start_known") is False:
        remark += " Its start time is not known: that given is the time of its import."
    file = NWBFile(
        session_description=f"{header.protocol_name} ({header.origin}).{remark}",
        identifier=str(uuid.uuid4()),
        session_start_time=started,
        session_id=data.sessions["session"][0],
        protocol=header.protocol_name,
        pharmacology=header.extras.get("drug"),
        data_collection=(recording.folder / HEADER).read_text("utf-8-sig"),
        was_generated_by=[["operant-chamber", __version__]],
        keywords=["operant conditioning", header.origin],
        subject=Subject(
            subject_id=header.subject_id,
            species=species or (None if header.origin == "imported" else RAT),
            sex=sex,
            age=f"P{(started.date() - born.date()).days}D" if born else ANY_AGE,
            date_of_birth=born and born.replace(tzinfo=started.tzinfo),
            weight=f"{weight_g / 1000:g} kg" if weight_g > 0 else None,
            description=f"{header.subject.get('notes') or 'No notes.'}{remark * unreal}",
        ),
    )
    for table in _events(data.events):
        file.add_events_table(table)
    trials = Table(data.trials, start_time=data.trials["start_s"], stop_time=data.trials["end_s"])
    if trials.size:
        file.trials = _intervals("trials", "From trial_start to trial_end", trials, _TRIALS)
    if (trains := _trains(data.events)).size:
        about = {"role": "reward, prime or manual"} | _TRAINS
        file.add_time_intervals(
            _intervals("stimulation", "Trains of current pulses", trains, about)
        )
    with NWBHDF5IO(path, "w") as io:
        io.write(file)

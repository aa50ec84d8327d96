"""One session as a Neurodata Without Borders file."""

import uuid
from collections.abc import Iterator
from datetime import datetime, time
from math import gcd
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas import DataFrame, Series
from pynwb import NWBHDF5IO, NWBFile
from pynwb.core import DynamicTable, VectorData
from pynwb.epoch import TimeIntervals
from pynwb.event import DurationVectorData, EventsTable, TimestampVectorData
from pynwb.file import Subject

from chamber import __version__
from chamber.analysis.dataset import Dataset
from chamber.analysis.state_task import OWN, OwnColumn
from chamber.errors import InputError
from chamber.events import Row
from chamber.exchange.animals import Animal
from chamber.exchange.durations import durations_s
from chamber.exchange.nwb_light import add_light
from chamber.exchange.provenance import AMENDMENT_COLUMNS, Credits, amendments_of
from chamber.record.folder import Recording
from chamber.record.header import HEADER
from chamber.stimulation import OPTICAL
from chamber.units import MS, SECOND

BOARD_TICK_US = 4
ANY_AGE = "P0D/"
"""An age of 0 days or more, for an animal with no date of birth."""
_TRIALS = {
    "trial": "Its number in the session",
    "kind": "Such as leading, test or trailing",
    "sweep": "Such as frequency, price or radial",
    "lever": "left or right",
    "schedule": "The schedule of reinforcement",
    "price_s": "The time for which the lever must be held, in seconds",
    "frequency_hz": "The reward's pulse frequency",
    "current_ua": "The intended current, in microamps; NaN if it was changed during the trial",
    "power_mw": "The light's intended power, in mW; NaN if it was changed during the trial",
    "probability": "That paying the price is rewarded",
    "duration_s": "The planned length on the trial clock, which stops in blackouts",
    "phase": "Of the study",
    "survey": "To which a test trial belongs",
    "series": "To which a trial of a repeating series belongs",
    "part": "Of a session with an injection: discarded, baseline or test",
    "pulse_us": "The width of the reward's pulses, in microseconds, where a sweep varies it",
    "train_ms": "The length of the reward's train, in milliseconds, where a sweep varies it",
    "complete": "False if it was cut short",
    "rewards": "How many were given",
    "presses": "Of the levers that were out, and onsets of the other inputs",
    "omissions": "How many were earned and withheld",
    "time_allocation": "Holds, and releases of under 1 s, as a share of the trial clock",
    "first_pause_s": "From the lever's coming out to the first press",
    "first_pause_censored": "The trial ended before any press",
    "paused_s": "For how long the session was paused during the trial, in seconds",
    "paused_by": "The causes of those pauses",
}
_TRAINS = {
    "frequency_hz": "Of its pulses",
    "current_ua": "The intended current, in microamps; a readback event has any measurement",
    "power_mw": "The intended power of the light during a pulse, in milliwatts",
    "pulse_us": "The width of each pulse, or of each of its two phases, in microseconds",
    "gap_us": "Between the two phases, in microseconds",
    "pulses": "How many were planned; a train_cut or fault event may have ended it early",
}
_VISITS = {
    "lane": "The lane, of several that run side by side",
    "state": "The state's name",
    "censored": "The session's end or a fault cut the visit short",
}
_SESSION = {
    "presses": "Of the levers, and onsets of the other inputs",
    "rewards": "How many were given",
    "shocks": "How many were given",
    "free_doses": "Of those rewards and shocks, how many the operator gave",
    "breakpoint": "The last ratio completed on a progressive ratio",
}
_TIMES = {"start_s": "start_time", "end_s": "stop_time"}
_RESERVED = {*_TIMES.values(), *dir(TimeIntervals), "tags", "timeseries", "namespace"}
_RESERVED |= {"neurodata_type", "tags_index", "timeseries_index"}
"""Names that mean something else in an NWB table."""


def _column(name: str, description: str, values: "Series | pd.Index") -> Any:
    data = values.tolist() if values.dtype == "str" else values.to_numpy()
    return VectorData(name=name, description=description, data=data)


def _columns(table: DataFrame, described: dict[str, str], own: dict[str, OwnColumn]) -> list[Any]:
    """Leave out standard columns that are empty."""
    columns = [
        _column(key, text, table[key])
        for key, text in described.items()
        if key not in own and (table[key].notna() & (table[key] != "")).any()
    ]
    for key, column in own.items():
        name = key
        while name in _RESERVED or (name != key and name in own):
            name = OWN + name
        columns.append(_column(name, column.description, table[key]))
    return columns


def _intervals(
    name: str,
    description: str,
    table: DataFrame,
    described: dict[str, str],
    own: dict[str, OwnColumn] | None = None,
) -> Any:
    """Pass the ids as an array, since pynwb's own list is slow to write."""
    columns = [_column(name, "In seconds", table[key]) for key, name in _TIMES.items()]
    columns += _columns(table, described, own or {})
    return TimeIntervals(
        name=name, description=description, columns=columns, id=np.arange(len(table))
    )


def _resolution_s(recording: Recording, rows: list[Row]) -> float:
    """An imported time may have fractions of its tick. Firmata's times are those of USB."""
    header = recording.header
    if header.origin == "imported":
        times_us = (row.time_us for row in rows if row.event != "session_end")
        return gcd(header.extras.get("tick_us", SECOND), *times_us) / SECOND
    if (header.rig or {}).get("board") == "firmata" and header.origin != "simulated":
        return MS / SECOND
    return (1 if header.origin == "simulated" else BOARD_TICK_US) / SECOND


def _events(recording: Recording, events: DataFrame) -> Iterator[Any]:
    rows = list(recording.rows())
    events, resolution_s = events.assign(lasted_s=durations_s(rows)), _resolution_s(recording, rows)
    for event, own in events.groupby("event", sort=False):
        stamps = TimestampVectorData(
            name="timestamp",
            description="From the session's start",
            data=own["time_s"].to_numpy(),
            resolution=resolution_s,
        )
        lengths = DurationVectorData(
            name="duration",
            description="NaN for an instant, and if the log does not have its end",
            data=own["lasted_s"].to_numpy(),
            resolution=resolution_s,
        )
        columns = [stamps, *[lengths] * bool(own["lasted_s"].notna().any())]
        columns.append(_column("log_row", "Its place in the whole log, from 0", own.index))
        for name, text in (
            ("channel", "An input, an output or a lane"),
            ("detail", "Percent-encoded key=value pairs"),
        ):
            columns += [_column(name, text, own[name])] if (own[name] != "").any() else []
        name = str(event or "blank").replace("/", "_").replace(":", "_")
        yield EventsTable(
            name=name,
            description=f"The {name} rows of chamber's log",
            columns=columns,
            id=np.arange(len(own)),
        )


def _trains(events: DataFrame) -> DataFrame:
    own = events[events["event"] == "train"]
    values = DataFrame([Row(0, "", "", detail).values for detail in own["detail"]], own.index)
    table = values.reindex(columns=[*_TRAINS, "duration_ms"]).astype(float)
    table["role"], table["pulse_shape"] = values.get("role", ""), values.get("shape", "")
    table["start_s"] = own["time_s"]
    table["end_s"] = own["time_s"] + table["duration_ms"] / 1000
    return table[table["duration_ms"] > 0].fillna({"role": "", "pulse_shape": ""})


def _started(recording: Recording) -> datetime:
    """An imported session's time has no zone, and is taken to be this computer's."""
    try:
        started = datetime.fromisoformat(recording.header.started)
    except ValueError:
        raise InputError(f"{recording.folder / HEADER}: started: this is not a time") from None
    return started if started.tzinfo else started.astimezone()


def write_nwb(recording: Recording, path: Path, animal: Animal, credits: Credits) -> None:
    header, data = recording.header, Dataset([recording])
    started, weight_g = _started(recording), data.sessions["weight_g"][0]
    unreal = header.origin in ("simulated", "emulated")
    remark = f" {header.origin.upper()}: no animal took part." if unreal else ""
    if header.extras.get("start_known") is False:
        remark += " Its start time is not known: that given is the time of its import."
    born, operator = animal.born, header.extras.get("operator")
    amended = amendments_of([recording])
    notes = None if recording.amended.subject else header.subject.get("notes")
    file = NWBFile(
        experimenter=list(credits.experimenters) or ([operator] if operator else None),
        institution=credits.institution,
        experiment_description=f"Operant behaviour under the protocol {header.protocol_name}.",
        session_description=f"{header.protocol_name} ({header.origin}).{remark}",
        identifier=str(uuid.uuid4()),
        session_start_time=started,
        session_id=data.sessions["session"][0],
        protocol=header.protocol_name,
        pharmacology=data.sessions["drug"][0] or None,
        data_collection=(recording.folder / HEADER).read_text("utf-8-sig"),
        was_generated_by=[["operant-chamber", __version__]],
        keywords=["operant conditioning", header.origin],
        subject=Subject(
            subject_id=header.subject_id,
            species=animal.species,
            sex=animal.sex or "U",
            age=f"P{(started.date() - born).days}D" if born else ANY_AGE,
            date_of_birth=born and datetime.combine(born, time(), started.tzinfo),
            weight=f"{weight_g / 1000:g} kg" if weight_g > 0 else None,
            description=f"{notes or 'No notes.'}{remark * unreal}",
        ),
    )
    for table in _events(recording, data.events):
        file.add_events_table(table)
    if len(trials := data.trials):
        (own,) = data.own_columns["trials"]
        file.trials = _intervals("trials", "From trial_start to trial_end", trials, _TRIALS, own)
    if len(visits := data.visits.query("end_s > start_s")):
        about_visits = "Visits to states. Those that took no time are among the events alone."
        file.add_time_intervals(_intervals("states", about_visits, visits, _VISITS))
    totals = _columns(data.sessions, _SESSION, *data.own_columns["sessions"])
    file.create_processing_module("behavior", "What chamber works out from the log").add(
        DynamicTable(name="summary", description="The session's totals", columns=totals)
    )
    if len(amended):
        file.notes = "Amended: " + "; ".join(amended["change"] + " (" + amended["why"] + ")")
        columns = [_column(key, text, amended[key]) for key, text in AMENDMENT_COLUMNS.items()]
        about_amendments = "Corrections since the session. data_collection is as it was before."
        file.processing["behavior"].add(
            DynamicTable(name="amendments", description=about_amendments, columns=columns)
        )
    if len(trains := _trains(data.events)):
        about = {"role": "reward, prime or manual", **_TRAINS, "pulse_shape": "biphasic"}
        made_of = "light" if header.stimulus == OPTICAL else "current"
        file.add_time_intervals(
            _intervals("stimulation", f"Trains of {made_of} pulses", trains, about)
        )
        if header.stimulus == OPTICAL:
            add_light(file, header, trains, data.events)
    with NWBHDF5IO(path, "w") as io:
        io.write(file)

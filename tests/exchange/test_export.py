"""What is exported reads back whole."""

import csv
import json
import shutil

import pandas as pd
import pytest
from nwbinspector import Importance, inspect_nwbfile, load_config
from pynwb import NWBHDF5IO, validate

from chamber.errors import InputError
from chamber.events import Row
from chamber.exchange.animals import Animal, animals
from chamber.exchange.durations import durations_s
from chamber.exchange.export import export_nwb
from tests.support import ROOT, SUBJECT, command, sessions_in, write

GOLDEN = ROOT / "tests" / "golden"


def critical(path):
    options = {"importance_threshold": Importance.CRITICAL, "skip_validate": True}
    return list(inspect_nwbfile(path, config=load_config("dandi"), **options))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nwb")
    shutil.copytree(GOLDEN, folder / "data")
    old, plan = (
        write(folder / "M1.txt", "1.5 1\n2 9\n"),
        "table: {tick: 1 s}\nevents: {1: reward left}",
    )
    command("import", old, "--map", write(folder / "map.yaml", plan), "--data", folder / "data")
    done = command("export", folder / "data", "--out", folder / "out", "--species", "rat")
    assert (done.returncode, done.stderr) == (0, "")
    sessions = sessions_in(folder / "data")
    return [(s, folder / "out" / f"{s.header.subject_id}_{s.folder.name}.nwb") for s in sessions]


def test_each_file_is_valid_and_the_inspector_finds_nothing_critical(exported):
    assert len(exported) == 6
    for _, path in exported:
        assert validate(path=str(path)) == []
        assert critical(path) == []


def test_every_row_trial_and_train_reads_back(exported):
    for session, path in exported:
        rows = list(session.rows())
        with NWBHDF5IO(path) as io:
            file = io.read()
            tables = [t.to_dataframe().assign(event=name) for name, t in file.events.items()]
            log = pd.concat(tables).reindex(
                columns=["log_row", "timestamp", "event", "channel", "detail"]
            )
            back = log.fillna("").sort_values("log_row").itertuples(index=False)
            assert [(round(r[1] * 1e6), *r[2:]) for r in back] == rows
            assert file.subject.subject_id == session.header.subject_id
            assert file.data_collection == (session.folder / "session.json").read_text("utf-8")
            assert ("no animal" in file.session_description) == (
                session.header.origin != "imported"
            )
            if ends := [row.time_us / 1e6 for row in rows if row.event == "trial_end"]:
                assert file.trials["stop_time"][:].tolist() == ends
            if currents := [float(r.values["current_ua"]) for r in rows if r.event == "train"]:
                assert file.intervals["stimulation"]["current_ua"][:].tolist() == currents


def test_the_animal_is_described_and_nothing_is_overwritten(tmp_path):
    words = "export", GOLDEN / "triads", "--out", tmp_path / "one.nwb", "--sex", "f"
    assert command(*words, "--born", "2026-12-01").returncode == 0
    with NWBHDF5IO(tmp_path / "one.nwb") as io:
        subject = io.read().subject
        assert (subject.sex, subject.age, subject.species) == ("F", "P34D", "Rattus norvegicus")
    again = command(*words)
    assert again.returncode == 2 and "exists already" in again.stderr


def test_no_cell_of_the_csv_is_a_formula(tmp_path):
    subject = write(tmp_path / "rat.yaml", SUBJECT.replace("DE15", "Zoë"))
    options = "--subject", subject, "--drug", "=HYPERLINK(1)", "--for", "5 min", "--data", tmp_path
    command("simulate", "triads", *options)
    assert command("export", tmp_path, "--format", "csv", "--out", tmp_path / "csv").returncode == 0
    for path in (tmp_path / "csv").iterdir():
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert not [
                cell for row in csv.reader(file) for cell in row if cell[:1] in tuple("=+-@")
            ]
    events, trials = (pd.read_csv(tmp_path / "csv" / f"{n}.csv") for n in ("events", "trials"))
    assert len(events) == len(list(sessions_in(tmp_path)[0].rows()))
    assert (trials.subject[0], trials.drug[0]) == ("Zoë", "'=HYPERLINK(1)")


def test_an_imported_session_needs_a_species_and_then_meets_dandis_rules(tmp_path):
    case = ROOT / "tests/exchange/cases/presses-only"
    command("import", f"{case}.txt", "--map", f"{case}.yaml", "--data", tmp_path / "data")
    words = "export", tmp_path / "data", "--out", tmp_path / "one.nwb"
    refused = command(*words)
    assert refused.returncode == 2 and "add --species" in refused.stderr
    credits = "--experimenter", "Doe, Jo", "--institution", "A University"
    assert command(*words, "--species", "mouse", *credits).returncode == 0
    assert critical(tmp_path / "one.nwb") == []
    with NWBHDF5IO(tmp_path / "one.nwb") as io:
        file = io.read()
        assert (file.subject.species, file.institution) == ("Mus musculus", "A University")
        assert file.experimenter == ("Doe, Jo",)
        presses = file.events["lever_down"]
        assert presses["timestamp"].resolution == 1 and "duration" not in presses.colnames


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    data = tmp_path_factory.mktemp("described")
    subject = write(data / "m.yaml", f"{SUBJECT}species: Mouse\nsex: female\nborn: 2020-01-31\n")
    paw = write(data / "paw.txt", "time_ms event channel\n1000 lever_down left\n1250 lever_up left")
    for _ in range(2):
        words = "--subject", subject, "--rat", paw, "--for", "5 s", "--data", data
        assert command("simulate", "screening", *words).returncode == 0
    first, second = sessions_in(data)
    command("amend", first.folder, "--weight", "31 g", "--why", "=misread", "--by", "Jo")
    command("amend", second.folder, "--exclude", "--why", "loose cable", "--by", "Al")
    return data


def test_nwb_has_the_subject_file_the_durations_and_the_amendments(described, tmp_path):
    assert command("export", described, "--out", tmp_path / "one.nwb").returncode == 0
    assert critical(tmp_path / "one.nwb") == []
    with NWBHDF5IO(tmp_path / "one.nwb") as io:
        file = io.read()
        assert (file.subject.species, file.subject.sex) == ("Mus musculus", "F")
        assert str(file.subject.date_of_birth.date()) == "2020-01-31"
        assert file.events["lever_down"]["duration"][:].tolist() == [0.25]
        (row,) = file.processing["behavior"]["amendments"].to_dataframe().itertuples()
        assert (row.by, row.change, row.why) == ("Jo", "weight 31 g", "=misread")


def test_csv_lists_the_amendments_of_excluded_sessions_too(described, tmp_path):
    assert command("export", described, "--format", "csv", "--out", tmp_path).returncode == 0
    assert pd.read_csv(tmp_path / "amendments.csv")[
        ["by", "change", "why"]
    ].to_numpy().tolist() == [
        ["Jo", "weight 31 g", "'=misread"],
        ["Al", "excluded", "loose cable"],
    ]
    assert len(pd.read_csv(tmp_path / "sessions.csv")) == 1


def test_a_subject_file_corrects_the_record_and_an_option_cannot(described, tmp_path):
    recordings = sessions_in(described)
    file = write(tmp_path / "new.yaml", f"{SUBJECT}sex: m\n")
    assert animals(recordings, [file], Animal()) == {
        "DE15": Animal(species="Mus musculus", sex="M", born="2020-01-31")
    }
    with pytest.raises(InputError, match="the subject file of DE15 has Mus musculus"):
        animals(recordings, [], Animal(species="rat"))
    for line, words in ("sx: m", "did you mean sex"), ("species: Wistar rat", "a Latin name"):
        with pytest.raises(InputError, match=f"new.yaml:2: .*{words}"):
            animals(recordings, [write(file, f"id: DE15\n{line}")], Animal())


def test_each_event_lasts_until_its_end():
    rows = [
        (Row(0, "state", "", "name=a"), 3),
        (Row(1, "input_on", "poke"), 3),
        (Row(1, "input_on", "lick"), None),
        (Row(2, "output", "pump", "state=on"), 4),
        (Row(3, "state", "", "name=b"), None),
        (Row(4, "input_off", "poke"), None),
        (Row(4, "train", "", "duration_ms=500"), 0.5),
        (Row(5, "train", "", "duration_ms=9000"), 1),
        (Row(6, "train_cut"), None),
        (Row(6, "output", "pump", "state=off"), None),
    ]
    found = durations_s([row._replace(time_us=row.time_us * 10**6) for row, _ in rows])
    assert [None if pd.isna(value) else value for value in found] == [want for _, want in rows]


def test_the_experimenter_is_by_default_who_ran_the_session(tmp_path):
    shutil.copytree(GOLDEN / "drl", tmp_path / "drl")
    header = json.loads((tmp_path / "drl/session.json").read_text("utf-8"))
    write(tmp_path / "drl/session.json", json.dumps(header | {"extras": {"operator": "jo"}}))
    (path,) = export_nwb(sessions_in(tmp_path), tmp_path / "out", False)
    with NWBHDF5IO(path) as io:
        assert io.read().experimenter == ("jo",)


def test_a_header_that_cannot_be_read_does_not_stop_the_other_sessions(described, tmp_path):
    data = shutil.copytree(described, tmp_path / "data")
    folder = sessions_in(data)[1].folder
    (folder / "seal.json").unlink()
    write(folder / "session.json", (folder / "session.json").read_text().replace('"plan"', '"x"'))
    assert command("export", data, "--format", "csv", "--out", tmp_path).returncode == 0
    amended = pd.read_csv(tmp_path / "amendments.csv")
    assert amended["why"][1] == "loose cable" and amended["subject"].nunique() == 1

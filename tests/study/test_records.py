"""A study's progress and tables, whatever a lab does to its folders."""

import json
import re
import shutil
import warnings
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

import chamber
from chamber.analysis.aim.recent import recent
from chamber.errors import DamageWarning, InputError, RecordWarning
from chamber.record import scan
from chamber.record.amendments import AMENDMENTS
from chamber.record.seal import SEAL
from chamber.replay.batch import check
from chamber.sim.virtual import VirtualBoard
from chamber.study.amend import amend_session
from chamber.study.moves import Move, record_move
from chamber.study.place import progress_of
from chamber.study.prepare import load_inputs, prepare
from chamber.study.status import NOT_KNOWN, statuses
from tests.support import ROOT, S, command, conduct, paw, subject_file, write

pytestmark = pytest.mark.filterwarnings("ignore::chamber.errors.RecordWarning")

SMALL = """\
task: triads
train: {duration: 100 ms, pulse: 100 us}
schedule: hold
blackout: 1 s
trial_length: 1 s
iti: {duration: 1 s}
leading: {frequency: 100 Hz, price: 1 s}
trailing: {frequency: 10 Hz, price: 1 s}
test: {sweeps: [{price: 2 s, frequency: [20 Hz, 30 Hz, 40 Hz, 50 Hz, 60 Hz]}]}
stop: {after: 18 s}
"""
"""A triad takes 6 s, so a session finishes 3 of the survey's 5 tests."""
PHASES = {
    name: f"  - {{name: {name}, protocol: small.yaml, until: {{sessions: {count}}}}}\n"
    for name, count in (("habit", 5), ("screen", 1), ("train", 1), ("test", 9))
}


class Lab:
    def __init__(self, folder):
        self.folder, self.data, self.seed = folder, folder / "data", 0
        write(folder / "small.yaml", SMALL)

    def inputs(self, rat, protocol="small.yaml"):
        subject = subject_file(self.folder, rat)
        return load_inputs(str(self.folder / protocol), subject, None)

    def run(self, rat, drug=None, protocol="small.yaml", data=None):
        self.seed += 1
        inputs, data = replace(self.inputs(rat, protocol), drug=drug), data or self.data
        header = prepare(inputs, "emulated", self.seed, None, data)
        return conduct(header, VirtualBoard(paw(), 5000), data)

    def progress(self, rat, drug=None, protocol="small.yaml"):
        return progress_of(self.data, rat, self.inputs(rat, protocol).study, "emulated", drug)

    def study(self, name, *phases):
        write(self.folder / name, "phases:\n" + "".join(PHASES[phase] for phase in phases))


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def points(*ran):
    return [int(row.values["point"]) - 1 for r in ran for row in r.all("trial_start", kind="test")]


def place(progress):
    return progress.sessions, progress.surveys, set(progress.owed)


def expected_place(*ran):
    done = Counter(points(*ran))
    surveys = min(done[test] for test in range(5))
    return len(ran), surveys, {test for test in range(5) if done[test] == surveys} if ran else set()


def test_an_excluded_session_gives_its_tests_back_until_it_is_included(lab):
    first, second, third = (lab.run("R1") for _ in range(3))
    before = [path.read_bytes() for path in sorted(first.folder.iterdir())]
    done = command("amend", first.folder, "--exclude", "--why", "lead off", "--by", "AB")
    assert done.returncode == 0
    assert all(content in [p.read_bytes() for p in first.folder.iterdir()] for content in before)
    assert place(lab.progress("R1")) == expected_place(second, third)
    assert len(chamber.load(lab.data).sessions) == 2
    listed = command("analyze", "sessions", lab.data, "--json")
    assert [each["excluded"] for each in json.loads(listed.stdout)] == ["lead off", None, None]
    assert "amended: excluded" in listed.stderr and "AB: lead off" in listed.stderr
    assert check(first.folder, None, False).result == "same"
    amend_session(first.folder, "it was on", None, excluded=False)
    assert place(lab.progress("R1")) == expected_place(first, second, third)


def test_a_session_that_is_given_to_the_right_rat_counts_for_that_rat_alone(lab):
    own, wrong, other = lab.run("R1"), lab.run("R1"), lab.run("R2")
    amend_session(wrong.folder, "wrong rat", None, subject="R2", drug="saline", weight_g=412)
    assert place(lab.progress("R1")) == expected_place(own)
    assert lab.progress("R2").sessions == 2
    assert set(lab.progress("R2").owed) == expected_place(other)[2]
    assert set(lab.progress("R2", "Saline").owed) == expected_place(wrong)[2]
    assert [(s.subject, s.sessions) for s in statuses(lab.data, [])] == [("R1", 1), ("R2", 2)]
    assert chamber.load(lab.data / "R1").sessions["subject"].tolist() == ["R1"]
    table = chamber.load(lab.data / "R2").sessions
    assert table[["subject", "drug"]].values.tolist() == [["R2", "saline"], ["R2", ""]]
    assert table["weight_g"][0] == 412


def test_a_folder_that_is_moved_to_another_rat_by_hand_is_named(lab):
    first, second, _ = lab.run("R1"), lab.run("R1"), lab.run("R2")
    shutil.move(second.folder, lab.data / "R2")
    with pytest.warns(RecordWarning, match="counts as a session of R1.*--subject R2"):
        assert [(s.subject, s.sessions) for s in statuses(lab.data, [])] == [("R1", 2), ("R2", 1)]
    assert place(lab.progress("R1")) == expected_place(first, second)


def test_each_label_has_its_own_survey_in_any_letter_case(lab):
    saline, drug, again = lab.run("R1", "Saline"), lab.run("R1", "cocaine"), lab.run("R1", "saline")
    assert sorted(points(saline, again)[:5]) == [0, 1, 2, 3, 4]
    assert place(lab.progress("R1", "SALINE")) == (3, 1, expected_place(saline, again)[2])
    assert set(lab.progress("R1", "cocaine").owed) == expected_place(drug)[2]
    assert lab.progress("R1").owed == ()
    assert chamber.load(lab.data).sessions["drug"].tolist() == ["Saline", "cocaine", "Saline"]
    assert "cocaine: survey 1: 2 of 5 tests remain" in statuses(lab.data, [])[0].next


def test_folders_from_two_computers_merge(lab):
    elsewhere = lab.folder / "other"
    ran = [lab.run("R1"), lab.run("R1", data=elsewhere), lab.run("R1", data=elsewhere)]
    ran.append(lab.run("R1"))
    for each in ran[1:3]:
        shutil.copytree(each.folder, lab.data / "R1" / f"{each.folder.name} (2)")
    assert place(lab.progress("R1")) == expected_place(*ran)
    assert chamber.load(lab.data).sessions["started"].is_monotonic_increasing


def in_phase_3(lab):
    lab.study("study.yaml", "screen", "train", "test")
    for _ in range(3):
        lab.run("R1", protocol="study.yaml")


def test_a_history_is_found_after_its_folder_or_its_letter_case_changes(lab):
    in_phase_3(lab)
    (lab.data / "cohort 1").mkdir()
    (lab.data / "R1").rename(lab.data / "cohort 1" / "R1 (old)")
    (lab.folder / "study.yaml").rename(lab.folder / "Study.yaml")
    lab.run("R1", protocol="Study.yaml")
    progress = lab.progress("R1", protocol="Study.yaml")
    assert (progress.phase, progress.sessions) == (3, 2)


def test_phases_are_matched_by_name(lab):
    in_phase_3(lab)
    lab.study("study.yaml", "habit", "screen", "train", "test")
    progress = lab.progress("R1", protocol="study.yaml")
    assert (progress.phase, progress.sessions) == (4, 1)
    lab.study("study.yaml", "screen", "train")
    with pytest.raises(InputError, match=r"was in phase 3 of screen, train, test.*chamber phase"):
        lab.run("R1", protocol="study.yaml")


@pytest.mark.parametrize(("way", "phase"), [(("--from", "study"), 3), (("--to", "1"), 1)])
def test_a_renamed_study_is_refused_until_the_lab_says_which_it_is(lab, way, phase):
    in_phase_3(lab)
    (lab.folder / "study.yaml").rename(lab.folder / "study-v2.yaml")
    with pytest.raises(InputError, match=r"study-v2: R1 has no history.* in study, .*00003"):
        lab.run("R1", protocol="study-v2.yaml")
    words = "phase", "study-v2.yaml", "--subject", "R1.yaml", "--origin", "emulated", *way
    assert command(*words, cwd=lab.folder).returncode == 0
    assert lab.run("R1", protocol="study-v2.yaml").recording.header.parts[0].standing.phase == phase


def swap(name, old, new):
    def change(folder):
        content = (folder / name).read_bytes()
        assert old in content
        (folder / name).write_bytes(content.replace(old, new))

    return change


def sort_by_event(folder):
    heading, *rows = (folder / "events.tsv").read_text().splitlines(keepends=True)
    rows.sort(key=lambda row: (float(row.split("\t")[0]), row.split("\t")[1]))
    (folder / "events.tsv").write_text("".join([heading, *rows]))


DAMAGES = {
    "empty header": lambda folder: (folder / "session.json").write_text(""),
    "no header": lambda folder: (folder / "session.json").unlink(),
    "no log": lambda folder: (folder / "events.tsv").unlink(),
    "point": swap("events.tsv", b"point=", b"point=x"),
    "thousands": swap("events.tsv", b".000\t", b"000\t"),
    "sorted": sort_by_event,
}
EDITS = {
    "subject": swap("session.json", b'"id": "R1"', b'"id": "R2"'),
    "current": swap("session.json", b'"current": "400 uA"', b'"current": "700 uA"'),
    "row": swap("events.tsv", b"kind=test", b"kind=best"),
}


@pytest.mark.parametrize(
    ("name", "sealed"),
    [*((name, True) for name in DAMAGES | EDITS), *((n, False) for n in DAMAGES)],
)
def test_a_damaged_session_is_named_and_the_rest_go_on(lab, name, sealed):
    first, last, other = lab.run("R1"), lab.run("R1"), lab.run("R2")
    if not sealed:
        (last.folder / SEAL).unlink()
    (DAMAGES | EDITS)[name](last.folder)
    named = f"{last.folder.name}: .*chamber amend"
    with pytest.warns(DamageWarning, match=named):
        assert len(chamber.load(lab.data).sessions) == 2
    with pytest.warns(DamageWarning, match=named):
        assert [status.next == NOT_KNOWN for status in statuses(lab.data, [])] == [True, False]
    with pytest.raises(InputError, match=named):
        lab.run("R1")
    assert place(lab.progress("R2")) == expected_place(other)
    if sealed and not name.startswith("no "):
        assert check(last.folder, None, False).result == "different"
    amend_session(last.folder, "damaged", None, excluded=True)
    assert place(lab.progress("R1")) == expected_place(first)


def test_commands_go_on_past_damage_and_end_with_status_1(lab):
    lab.run("R2")
    DAMAGES["empty header"](lab.run("R1").folder)
    for words in ("status", "--data", lab.data), ("analyze", "trials", lab.data):
        done = command(*words)
        assert (done.returncode, done.stderr.count("session.json is empty")) == (1, 1)
        assert "R2" in done.stdout and "Traceback" not in done.stderr


def test_an_unreadable_folder_is_named(lab, monkeypatch):
    lab.run("R1"), lab.run("R2")
    scandir = scan.os.scandir

    def refusing(path):
        if str(path).endswith("R1"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(scan.os, "scandir", refusing)
    with pytest.warns(DamageWarning, match="R1: it cannot be read: Permission denied"):
        assert len(chamber.load(lab.data).sessions) == 1
    with pytest.raises(InputError, match="cannot be read"):
        lab.progress("R1")


def test_other_line_ends_are_no_change_and_the_lab_can_accept_one(lab):
    ran = lab.run("R1")
    for name in "events.tsv", "session.json":
        swap(name, b"\n", b"\r\n")(ran.folder)
    assert check(ran.folder, None, False).result == "same"
    assert place(lab.progress("R1")) == expected_place(ran)
    EDITS["current"](ran.folder)
    amend_session(ran.folder, "the dial was at 700", None, excluded=False)
    assert len(chamber.load(lab.data).sessions) == 1
    EDITS["row"](ran.folder)
    with pytest.raises(InputError), pytest.warns(DamageWarning):
        chamber.load(lab.data)


def test_the_index_only_saves_time(lab, monkeypatch):
    monkeypatch.setattr(scan, "WORTH_AN_INDEX", 1)
    first, _ = lab.run("R1"), lab.run("R1")
    before = statuses(lab.data, [])
    with monkeypatch.context() as patch:
        patch.setattr(scan, "read_facts", None)
        patch.setattr("chamber.study.contribution.read_outcome", None)
        assert statuses(lab.data, []) == before
    EDITS["row"](first.folder)  # which leaves its size as it was
    with pytest.warns(DamageWarning, match=first.folder.name):
        statuses(lab.data, [])
    for text in "", "[]", '{"fields": 1}':
        write(lab.data / scan.INDEX, text)
        assert statuses(lab.data, []) == before


def test_a_few_long_logs_are_worth_an_index(lab, monkeypatch):
    size = (lab.run("R1").folder / "events.tsv").stat().st_size
    statuses(lab.data, [])
    assert not (lab.data / scan.INDEX).exists()
    monkeypatch.setattr(scan, "_BYTES_A_SESSION", size / 200)
    statuses(lab.data, [])
    assert (lab.data / scan.INDEX).exists()


def test_the_outcomes_in_an_older_releases_index_are_not_used(lab, monkeypatch):
    monkeypatch.setattr(scan, "WORTH_AN_INDEX", 1)
    lab.run("R1")
    before = statuses(lab.data, [])
    index = json.loads((lab.data / scan.INDEX).read_text())
    for _, _, notes in index["sessions"].values():
        notes["outcome"]["contributions"][0]["sessions"] = 3
    write(lab.data / scan.INDEX, json.dumps({key: index[key] for key in ("fields", "sessions")}))
    assert statuses(lab.data, []) == before


def test_a_survey_of_format_1_goes_on(tmp_path):
    shutil.copytree(
        ROOT / "tests/golden/triads", tmp_path / "demo/00001_2027-01-04_triads_simulated"
    )
    rows = (ROOT / "tests/golden/triads/events.tsv").read_text().split("kind=test")[1:]
    done = sum("complete=1" in rest.partition("trial_end")[2][:20] for rest in rows)
    header = prepare(load_inputs("triads", None, None), "simulated", 1, S, tmp_path)
    assert len(header.parts[0].standing.owed) == 42 - done < 42


@pytest.mark.parametrize("seed", range(25))
def test_whatever_is_done_to_the_folders_progress_and_tables_are_right(lab, seed):
    random, truth, damaged = Random(seed), {}, set()

    def copies(ran):
        started = json.dumps(ran.recording.header.started)
        return [p.parent for p in lab.data.rglob("session.json") if started in p.read_text()]

    for step in range(14):
        deed = random.choice(("run", "run", "copy", "rename", "nest", "amend", "amend", "damage"))
        folders = sorted(path for path in lab.data.glob("*") if path.is_dir())
        if deed == "run" or not truth:
            rat, drug = random.choice(("R1", "R2")), random.choice((None, None, "Saline", "saline"))
            try:
                ran = lab.run(rat, drug)
            except InputError as error:
                assert damaged and "has been changed" in str(error)
                continue
            truth[ran.recording.header.started] = [ran, rat, drug and "saline", False]
            continue
        key = random.choice(sorted(truth))
        folder = random.choice(sorted(copies(truth[key][0])))
        if deed == "copy":
            source = random.choice((folder, random.choice(folders)))
            shutil.copytree(source, source.with_name(f"{source.name} - Copy {step}"))
        elif deed == "rename":
            source = random.choice((folder, random.choice(folders)))
            source.rename(source.with_name(f"{random.randrange(9):05}_renamed {step}"))
        elif deed == "nest":
            (lab.data / f"nest {step}").mkdir()
            shutil.move(random.choice((folder, random.choice(folders))), lab.data / f"nest {step}")
        elif deed == "amend":
            place_in_truth, name, value = random.choice(
                [(1, "subject", "R1"), (1, "subject", "R2"), (2, "drug", "saline"), (2, "drug", ""),
                 (3, "excluded", True), (3, "excluded", False)]
            )  # fmt: skip
            if key not in damaged:
                amend_session(folder, "test", None, **{name: value})
                truth[key][place_in_truth] = value
        elif random.random() < 0.3:
            damaged.add(key)
            for each in copies(truth[key][0]):
                with (each / "events.tsv").open("a") as file:
                    file.write("99999.000\treward\tleft\t\n")
    counted = {key: entry for key, entry in truth.items() if not entry[3]}
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        sound = sorted((key, e[1], e[2] or "") for key, e in counted.items() if key not in damaged)
        if sound:
            table = chamber.load(lab.data).sessions
            found = zip(table["started"], table["subject"], table["drug"].str.lower(), strict=True)
            assert sorted(found) == sound
            assert sum(w.category is DamageWarning for w in warned) == len(damaged & counted.keys())
    for rat in "R1", "R2":
        own = [entry for entry in counted.values() if entry[1] == rat]
        labels = {drug: [e[0] for e in own if (e[2] or None) == drug] for drug in (None, "saline")}
        for drug, ran in labels.items():
            try:
                progress = lab.progress(rat, drug)
            except InputError as error:
                assert any(counted[key][1] == rat for key in damaged & counted.keys())
                assert "has been changed" in str(error)
                continue
            surveys = sum(expected_place(*each)[1] for each in labels.values())
            assert place(progress)[:2] == (len(own), surveys)
            assert set(progress.owed or range(5)) == (expected_place(*ran)[2] or set(range(5)))


def test_a_phase_that_is_put_before_the_only_one_does_not_move_the_rat(lab):
    lab.study("study.yaml", "test")
    lab.run("R1", protocol="study.yaml")
    lab.study("study.yaml", "habit", "test")
    assert lab.progress("R1", protocol="study.yaml").phase == 2


def test_an_amendment_after_the_phases_are_reordered_does_not_move_the_rat(lab):
    in_phase_3(lab)
    last = lab.run("R1", protocol="study.yaml")
    lab.study("study.yaml", "test", "screen", "train")
    amend_session(last.folder, "lead off", None, excluded=True)
    progress = lab.progress("R1", protocol="study.yaml")
    assert (progress.phase, progress.sessions) == (1, 1)


def test_a_study_that_gets_its_old_name_back_goes_on(lab):
    in_phase_3(lab)
    shutil.copy(lab.folder / "study.yaml", lab.folder / "v2.yaml")
    record_move(lab.data, Move("v2", "emulated", subject="R1", continues="study"))
    lab.run("R1", protocol="v2.yaml")
    assert lab.progress("R1", protocol="study.yaml").sessions == 2


def test_status_follows_a_move_to_a_phase_that_has_been_added(lab):
    in_phase_3(lab)
    names = ["habit", "screen", "train", "test"]
    record_move(lab.data, Move("study", "emulated", 1, subject="R1", course=names))
    assert [each.next for each in statuses(lab.data, [])] == ["the start of phase 1 of 4 (habit)"]


def test_a_rat_whose_id_changes_with_its_folder_does_not_begin_again(lab):
    lab.run("R1")
    (lab.data / "R1").rename(lab.data / "Rat1")
    with pytest.raises(InputError, match=r"Rat1 has no history.*as R1"):
        lab.run("Rat1")
    with pytest.raises(InputError, match="letter case"):
        lab.run("r1")


def test_two_computers_merge_though_the_protocols_own_numbers_do_not_clash(lab):
    first = lab.run("R1")
    shutil.copytree(lab.data, other := lab.folder / "other")
    second = lab.run("R1")
    write(lab.folder / "pilot.yaml", SMALL.replace("18 s", "1 s"))
    record_move(other, Move("pilot", "emulated", subject="R1"))
    third = lab.run("R1", data=other)
    shutil.copytree(other, lab.data, dirs_exist_ok=True)
    assert place(lab.progress("R1")) == expected_place(first, second, third)


def test_a_damaged_first_session_gives_its_tests_back_when_it_is_excluded(lab):
    first, second = lab.run("R1"), lab.run("R1")
    DAMAGES["empty header"](first.folder)
    with pytest.raises(InputError, match="cannot be brought back"):
        amend_session(first.folder, "hope", None, excluded=False)
    amend_session(first.folder, "empty", None, excluded=True)
    assert place(lab.progress("R1")) == expected_place(second)
    done = command("export", lab.data, "--format", "csv", "--out", lab.folder / "out")
    assert done.returncode == 0


def test_an_unsealed_session_with_no_header_is_known_by_its_neighbours(lab):
    _, last = lab.run("R1"), lab.run("R1")
    (last.folder / SEAL).unlink()
    DAMAGES["empty header"](last.folder)
    (lab.data / "R1").rename(lab.data / "first rat")
    with pytest.raises(InputError, match="is empty"):
        lab.progress("R1")


@pytest.mark.parametrize(("name", "sealed"), [("row", True), ("point", False)])
def test_aim_names_a_damaged_log_and_goes_on(lab, name, sealed):
    first, last = lab.run("R1"), lab.run("R1")
    if not sealed:
        (last.folder / SEAL).unlink()
    (DAMAGES | EDITS)[name](last.folder)
    with pytest.warns(DamageWarning, match=last.folder.name):
        found = recent(lab.data, lab.inputs("R1").subject_file.subject, None, 8)
    assert set(found.trials["session"]) == {first.folder.name}


def as_format_1(ran):
    (ran.folder / SEAL).unlink()
    swap("session.json", b'"format": 2', b'"format": 1')(ran.folder)


@pytest.mark.parametrize("added_up", [False, True])
def test_the_survey_that_labels_shared_in_format_1_is_finished_once(lab, added_up):
    old = [lab.run("R1") for _ in range(3)]
    for ran, drug in zip(old, (b"saline", b"pimozide", b"saline"), strict=True):
        as_format_1(ran)
        swap("session.json", b'"extras": {', b'"extras": {"drug": "%s"' % drug)(ran.folder)
    if added_up:
        amend_session(old[0].folder, "sound", None, excluded=False)
    for drug in None, "saline", "pimozide":
        assert place(lab.progress("R1", drug)) == expected_place(*old)
    new = lab.run("R1", "pimozide")
    assert place(lab.progress("R1", "pimozide")) == expected_place(*old, new)
    saline = lab.progress("R1", "saline")
    assert (saline.owed, saline.survey) == ((), 3)


def test_two_sessions_of_one_name_stay_apart(lab):
    own, other = lab.run("R1"), lab.run("R2")
    amend_session(other.folder, "wrong rat", None, subject="R1")
    names = list(chamber.load(lab.data).sessions["session"])
    assert names == [own.folder.name, f"{own.folder.name}_2"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [(SEAL, b'"log_bytes": ', b'"log_bytes": Infinity, "x": '), (AMENDMENTS, b": 400", b": NaN")],
)
def test_a_seal_or_an_amendment_with_no_true_number_is_damaged(lab, name, old, new):
    ran = lab.run("R1")
    amend_session(ran.folder, "scale", None, weight_g=400)
    swap(name, old, new)(ran.folder)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        lab.progress("R1")


def test_an_emptied_amendment_does_not_bring_a_session_back(lab):
    ran = lab.run("R1")
    amend_session(ran.folder, "lead off", None, excluded=True)
    write(ran.folder / AMENDMENTS, "")
    with pytest.raises(InputError, match=f"{AMENDMENTS} is empty"):
        lab.progress("R1")


def test_a_move_that_has_lost_its_phase_is_not_a_move_to_the_first(lab):
    in_phase_3(lab)
    path = record_move(lab.data, Move("study", "emulated", 2, subject="R1"))
    swap(path.name, b'"phase": 2, ', b"")(path.parent)
    with pytest.raises(InputError, match="move between phases is damaged"):
        lab.progress("R1", protocol="study.yaml")


@pytest.mark.parametrize("amended", [False, True])
def test_a_new_number_does_not_put_the_first_session_last(lab, amended):
    first, _ = lab.run("R1").folder, lab.run("R1")
    if amended:
        amend_session(first, "test", None, drug="")
    first.rename(first.with_name(first.name.replace("00001", "00008")))
    assert lab.progress("R1").sessions == 2


def test_a_clock_that_was_set_back_does_not_put_the_last_session_first(lab):
    lab.run("R1"), lab.run("R1")
    header = lab.run("R1").folder / "session.json"
    write(header, re.sub(r'"started": "\d{4}', '"started": "2001', header.read_text()))
    assert lab.progress("R1").sessions == 3


def test_giving_a_session_to_an_unknown_rat_is_remarked_on(lab):
    with pytest.warns(RecordWarning, match="no folder for R22"):
        amend_session(lab.run("R1").folder, "wrong rat", None, subject="R22")


@pytest.mark.parametrize("name", ["empty header", "no log", "sorted"])
def test_a_damaged_session_that_is_excluded_is_among_the_exported_amendments(lab, name):
    lab.run("R1")
    DAMAGES[name](folder := lab.run("R1").folder)
    amend_session(folder, "spoiled", None, excluded=True)
    assert not command(
        "export", lab.data, "--format", "csv", "--out", lab.folder / "out"
    ).returncode
    _, row = (lab.folder / "out" / "amendments.csv").read_text("utf-8-sig").splitlines()
    assert row.startswith(f"R1,{folder.name},") and row.endswith("excluded,spoiled")

"""Small files of each kind that is easy to misread, with results worked out by hand."""

import json
from collections import Counter
from itertools import chain

import pytest

import chamber
from chamber.errors import InputError
from chamber.exchange.importing.maps import load_map
from chamber.exchange.importing.sessions import read_sessions
from chamber.exchange.importing.store import store
from tests.support import ROOT, SHARED, command, needs_recordings, sessions_in, write

CASES = ROOT / "tests/exchange/cases"
ARRAYS = (CASES / "early-quitter.yaml").read_text("utf-8")


def case(name):
    return (CASES / f"{name}.txt").read_text("utf-8")


def med_pc(subject="R1", box=1, start="10:00:00", end="10:10:00", **arrays):
    text = f"Start Date: 03/04/24\nEnd Date: 03/04/24\nSubject: {subject}\nBox: {box}\n"
    text += f"Start Time: {start}\nEnd Time: {end}\nMSN: FR1\n"
    arrays = arrays or {"B": "200 300", "C": "300"}
    return text + "".join(f"{letter}:\n 0: {values}\n" for letter, values in arrays.items())


def bring(folder, text, plan=ARRAYS, name="old"):
    path = write(folder / name, text)
    reading = read_sessions([path], load_map(write(folder / "map.yaml", plan)))
    store(reading.sessions, folder / "data")
    return reading


def bring_case(folder, name, *swap):
    plan = (CASES / f"{name}.yaml").read_text("utf-8")
    return bring(folder, case(name), plan.replace(*swap) if swap else plan)


def times(session, event):
    return [row.time_us / 1e6 for row in session.rows if row.event == event]


@pytest.mark.parametrize(
    ("name", "presses_s", "rewards_s"),
    [
        ("saved-twice", [20, 200, 590], [20, 590]),
        ("irt-arrays", [100, 200, 300, 500], [100, 500]),
        ("stale-tail", [20, 300, 590], [300]),
        ("early-quitter", [10, 40, 70, 100, 130, 160, 200], [40, 130]),
        ("fixed-width", [12.5, 48.1, 97.3, 312.4], [97.3, 312.4]),
        ("condensed", [20, 300, 590], [300]),
        ("mixed-programs", [20, 590], [20]),
    ],
)
def test_each_is_one_session_of_ten_minutes(tmp_path, name, presses_s, rewards_s):
    (session,) = bring_case(tmp_path, name).sessions
    assert (times(session, "lever_down"), times(session, "reward")) == (presses_s, rewards_s)
    assert bool(session.warnings) == (name == "stale-tail")
    (row,) = chamber.load(tmp_path / "data").sessions.itertuples()
    assert (row.subject, row.started, row.protocol) == ("R1", "2024-03-04T10:00:00", "FR1")
    assert (row.duration_s, row.presses, row.rewards) == (600, len(presses_s), len(rewards_s))
    assert bring_case(tmp_path, name).sessions[0].earlier and len(sessions_in(tmp_path)) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("subject-zero", "old:2: this session names no subject"),
        ("ids", "old:16: '12' and '_12' .* would share one folder"),
        ("intervals-as-times", "old:12: .*`relative: yes`"),
        ("code-colon", "old:2: .*`code_first: yes`"),
    ],
)
def test_what_cannot_be_known_is_refused(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        bring_case(tmp_path, name)
    assert not (tmp_path / "data").exists()


def test_the_map_tells_animals_apart(tmp_path):
    for name, subjects, ids in (
        ("subject-zero", "{box 1: A, Box 2: B, box 3: C}", ["A", "B", "C"]),
        ("ids", "{_12: u12, '#12': n12}", ["u12", "12", "n12"]),
    ):
        sessions = bring(tmp_path, case(name), f"{ARRAYS}subjects: {subjects}").sessions
        assert [session.folder.parent.name for session in sessions] == ids


@pytest.mark.parametrize(
    ("first", "second", "more", "words"),
    [
        (med_pc("#12"), med_pc("12", start="09:00:00", end="09:10:00"), "", "share one folder"),
        (med_pc(), med_pc(box=2, start="10:05:00", end="10:15:00"), "", "at once"),
        (med_pc(), med_pc(B="201 300", C="300"), "", "other events|another map"),
        (med_pc(), med_pc("r1", 2), "", "share one folder|letter case"),
        (med_pc(0), med_pc(0, 2), "subject: R1", "at once"),
    ],
)
def test_two_animals_are_not_merged_in_one_import_or_in_two(tmp_path, first, second, more, words):
    with pytest.raises(InputError, match=words):
        bring(tmp_path, first + second, ARRAYS + more)
    bring(tmp_path, first, ARRAYS + more)
    with pytest.raises(InputError, match=words):
        bring(tmp_path, second, ARRAYS + more)
    assert len(sessions_in(tmp_path)) == 1


def test_one_subject_is_not_given_to_several_animals(tmp_path):
    with pytest.raises(InputError, match="sessions of R1, R2, which one subject would merge"):
        bring(tmp_path, med_pc() + med_pc("R2", 2), f"{ARRAYS}subject: R1")


def test_one_session_in_several_files_is_one(tmp_path):
    short = med_pc(end="10:05:00", B="20", C="0")
    bring(tmp_path, case("condensed").replace("BOX:  2", "BOX:  1"))
    for text in short, med_pc(B="20 300 590", C="300"):
        assert bring(tmp_path, text, name="other").sessions[0].earlier
    with pytest.raises(InputError, match=r"from a shorter save .* delete that folder"):
        bring(tmp_path, med_pc(B="20 300 590 595", C="300"))
    bring(tmp_path, med_pc("R2"))
    with pytest.raises(InputError, match="same events, as a session of R2"):
        bring(tmp_path, med_pc("R2"), f"{ARRAYS}subject: R3")
    assert len(sessions_in(tmp_path)) == 2


def test_a_table_saved_again_is_the_same_session(tmp_path):
    bring(tmp_path, "1.50 1\n2.00 11\n", "table: {tick: 1 s}", "M1.txt")
    again = bring(tmp_path, "1,5;1\n2;11\n", "table: {tick: 1 s}", "M1.csv")
    assert again.sessions[0].earlier and len(sessions_in(tmp_path)) == 1


def test_a_session_from_the_first_release_is_recognised(tmp_path):
    (session,) = bring_case(tmp_path, "early-quitter").sessions
    header = json.loads((session.folder / "session.json").read_text("utf-8"))
    old = ("file", "digest", "start_known", "layout", "facts")
    header["extras"] = {key: header["extras"][key] for key in old}
    write(session.folder / "session.json", json.dumps(header))
    log = session.folder / "events.tsv"
    write(log, log.read_text("utf-8").replace("600000.000", "200000.000"))
    (again,) = bring_case(tmp_path, "early-quitter").sessions
    assert again.earlier and "it lasted 600 s" in again.warnings[0]


def test_other_programs_are_skipped_and_named(tmp_path):
    (warning,) = bring_case(tmp_path, "mixed-programs").warnings
    assert "old:16: skipped subject test, program BOXTEST" in warning
    text = med_pc("R2") + med_pc("R3").replace("FR1", "PR")
    reading = bring(tmp_path, text, ARRAYS.replace("tick", "programs: fr*, tick"))
    assert [s.header.subject_id for s in reading.sessions] == ["R2"] and "PR" in reading.warnings[0]
    with pytest.raises(InputError, match="no array C"):
        bring(tmp_path, med_pc("R4") + med_pc("R5", B="1"))


def test_fractional_codes_and_a_table_with_the_code_first(tmp_path):
    (session,) = bring_case(tmp_path, "fraction-codes", "left}", "left, 3.10: lick}").sessions
    assert [(row.event, row.detail) for row in session.rows[1:-1]] == [
        ("lever_down", "code=1"),
        ("lick", "code=3.1"),
        ("unmapped", "code=3.2"),
    ]
    (session,) = bring_case(tmp_path, "code-colon", "ms}", "ms, code_first: yes}").sessions
    assert (times(session, "lever_down"), times(session, "lever_up")) == ([20, 300], [20.15])
    assert session.header.subject_id == "R1"


@pytest.mark.parametrize(
    ("values", "keys", "presses_s", "warning"),
    [
        ("200 0 300 0", "", [200], "1 values after the padding"),
        ("0 0 200 300", "skip: 2,", [200, 300], None),
        ("200 0 300 0", "zeros: gaps,", [200, 300], None),
        ("0 200 0", "", [200], "`skip: 1`"),
        ("0 200 0", "zeros: events,", [0, 200], None),
        ("-1 200", "skip: 1,", [200], None),
        ("200 0 100 0", "zeros: events, relative: yes,", [200, 200, 300], None),
        ("300 200", "sort: yes,", [200, 300], None),
    ],
)
def test_zeros_and_order(tmp_path, values, keys, presses_s, warning):
    plan = f"medpc: {{array: B, encoding: time, {keys} tick: 1 s}}\nevents: {{B: lever_down left}}"
    (session,) = bring(tmp_path, med_pc(B=values), plan).sessions
    assert times(session, "lever_down") == presses_s
    assert [warning in text for text in session.warnings] == [True] * bool(warning)


def test_events_after_a_placeholder_and_a_press_at_time_0_are_not_taken_for_old_ones(tmp_path):
    plan = "medpc: {array: B, encoding: time, tick: 1 s}\nevents: {B: lever_down left}"
    with pytest.raises(InputError, match=r":\d+: an array begins with 2 zeros.*`zeros: padding`"):
        bring(tmp_path, med_pc(B="0 0 200 300"), plan)


def test_an_array_that_begins_with_its_padding_has_no_events(tmp_path):
    plan = "medpc: {array: [B, C], encoding: time, zeros: padding, tick: 1 s}\n"
    plan += "events: {B: lever_down left, C: reward}"
    (session,) = bring(tmp_path, med_pc(B="0 0 0 200 300", C="400"), plan).sessions
    assert (times(session, "lever_down"), times(session, "reward")) == ([], [400])
    assert ["the 2 values after them are left out" in text for text in session.warnings] == [True]


def test_an_array_of_durations_gives_holds(tmp_path):
    plan = "medpc: {array: [C, B], durations: {B: D, C: E}, encoding: time, tick: 1 s}\n"
    plan += "events: {B: lever_down left, C: [reward, output pump state=on]}"
    text = med_pc(B="200 201 0", C="201", D="1 0.25 0", E="3")
    assert [(r.time_us / 1e6, r.event) for r in bring(tmp_path, text, plan).sessions[0].rows] == [
        *((0, "session_start"), (200, "lever_down"), (201, "lever_up"), (201, "lever_down")),
        *((201, "reward"), (201, "output"), (201.25, "lever_up"), (204, "output")),
        (600, "session_end"),
    ]


@pytest.mark.parametrize(
    ("clock_s", "started", "end_s"), [(0, "10:00:30", 570), (36_000, "10:00:00", 600)]
)
def test_the_event_that_is_time_zero(tmp_path, clock_s, started, end_s):
    text = med_pc(A=f"{clock_s + 10}.001 {clock_s + 30}.099 {clock_s + 330}.001")
    plan = "medpc: {array: A, encoding: time.code, tick: 1 s}\nevents: {1: reward}\nzero: 99"
    (session,) = bring(tmp_path, text, plan).sessions
    assert (times(session, "reward"), times(session, "session_end")) == ([300], [end_s])
    assert session.header.started.endswith(started)
    assert session.warnings == ["1 events before the map's `zero` are left out"]


def stripped(*arrays):
    """The format with variable identification. The arrays are A, B and so on."""
    arrays = [*arrays, *[[0]] * (26 - len(arrays))]
    header = [3, 4, 24, 3, 4, 24, "R1", "", "g", 2, 10, "00", "00", 10, 10, "00", 24, 2, ".3"]
    return "".join(f"{v}\n" for v in [*header, *map(len, arrays), *chain(*arrays)])


def test_a_stripped_file_that_gives_its_lengths(tmp_path):
    text = stripped([7], [20, 300.5], [300.5])
    first, second = bring(tmp_path, text + text.replace("R1", "R2")).sessions
    assert (times(first, "lever_down"), times(first, "session_end")) == ([20, 300.5], [600])
    assert (first.header.started, second.header.subject_id) == ("2024-03-04T10:00:00", "R2")
    with pytest.raises(InputError, match="the file ends within array Z"):
        bring(tmp_path, text[:-2])


@pytest.mark.parametrize(
    ("text", "plan", "words"),
    [
        ("1 20\n11 21\n", "table: {tick: 1 s}\nevents: {1: a, 11: b}", "old:1: .*`code_first`"),
        ("500 1\n12.000 1\n", "table: {tick: 1 ms}", "old:2: the point in 12.000 could mark"),
        ("rat,time,code\nA,1,1\nB,2,1\n", "table: {tick: 1 s}", "old:3: rat: 'B' follows 'A'"),
        (med_pc(B="-1 20", C="0"), ARRAYS, "old:9: -1 is negative.*`skip: 1`"),
        (med_pc(), f"{ARRAYS}zero: D", "has no d, the map's `zero`"),
        (
            med_pc(A="1234.011 12345.01"),
            "medpc: {array: A, encoding: time.code, tick: 1 ms}",
            "old:9: 12345.01 is too long for its field",
        ),
    ],
)
def test_a_misreading_is_refused(tmp_path, text, plan, words):
    with pytest.raises(InputError, match=words):
        bring(tmp_path, text, plan)


def real(folder, name, plan):
    words = "--map", write(folder / "map.yaml", plan), "--data", folder
    done = command("import", SHARED / "medpc" / name, *words)
    assert (done.returncode, done.stderr) == (0, "")
    return [[*session.rows()][1:-1] for session in sessions_in(folder)]


@needs_recordings
def test_a_real_stripped_file_of_licks(tmp_path):
    plan = "medpc: {array: [E, F], encoding: time, skip: 1, tick: 1 s}\n"
    (rows,) = real(
        tmp_path, "mccutcheon-stripped", plan + "events: {E: input_on lick, F: input_off lick}"
    )
    assert [row.event for row in rows] == ["input_on", "input_off"] * 3220


@needs_recordings
def test_a_real_stripped_file_of_two_sessions_saved_in_five_parts(tmp_path):
    plan = """medpc: {array: A, encoding: time.code, tick: 10 ms, values_between: [100, 110],
      stripped: {header: 25, lengths: {A: 19}}}"""
    first, second = real(tmp_path, "freestone-stripped", plan)
    codes = Counter(row.values.get("code") for row in first + second)
    assert (codes.total(), *(codes[c] for c in ("1", "3", "21", "23"))) == (3208, 437, 441, 55, 45)
    # One of the 3208 is no event, but the schedule's settings.
    assert [r.detail for r in second if r.event == "values"] == ["values=80,1,360,1,0.006944"]


TABLE = "table: {tick: 1 s}\nevents: {1: lever_down left}\n"


@pytest.mark.parametrize(
    ("said", "subject"),
    [("M7,,", "M7"), ("M7, day 2", "old"), ("M7  Date: 3/4", "old"), ("", "old")],
)
def test_a_table_takes_its_subject_from_a_line_that_says_nothing_else(tmp_path, said, subject):
    (session,) = bring(tmp_path, f"Subject: {said}\n5 1\n", TABLE).sessions
    assert session.header.subject_id == subject


def test_one_subject_does_not_merge_tables_that_name_two(tmp_path):
    plan = load_map(write(tmp_path / "map.yaml", f"{TABLE}subject: M7"))
    paths = [write(tmp_path / f"day{n}", f"Subject: M{n}\n{n} 1\n") for n in (7, 8)]
    with pytest.raises(InputError, match="sessions of M7, M8"):
        read_sessions(paths, plan)


def test_the_next_days_table_with_the_same_start_does_not_ask_to_delete_the_first(tmp_path):
    plan = TABLE.replace("1 s", "1 s, started: 2024-05-01 10:30") + "subject: M7"
    bring(tmp_path, "5 1\n", plan, "day1")
    with pytest.raises(InputError, match=r"its own `started` in the map$"):
        bring(tmp_path, "6 1\n", plan, "day2")

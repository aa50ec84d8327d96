"""The quick ways to read and write give what the plain ways give."""

import io
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chamber
from chamber.analysis import dataset, reading
from chamber.analysis.concurrent.changes import analyse_changes
from chamber.analysis.concurrent.matching import analyse_matching
from chamber.analysis.frames import write_csv
from chamber.analysis.logs import read_columns
from chamber.errors import DamageWarning, InputError
from chamber.exchange.export import export_csv
from chamber.record.archive import find
from chamber.record.folder import Recording
from tests.analysis.two_levers import imported
from tests.support import ROOT, paw, simulate, write

LOG = (
    "time_ms\tevent\tchannel\tdetail\n0.000\tsession_start\t\t\n1.001\tlever_down\tleft\t\n"
    '1.001\tNA\tnan\t"é #\n25.999\ttrain\t\trole=reward\n'
).encode()
STRAY = [b"", b"\t", b"\n", b"\r\n", b"\0", b"\xff", b"9", b"-", b"e", b'"', b" ", b"\n\t\t\t\n"]
STRAY += [b"\x1f", b"\t\t", b"\t\t\t", b"\n\t\n", b"\n1.001\n"]
PAID = "lever_down", "reward", "lever_up"


def outcome(read):
    try:
        return list(read())
    except InputError as error:
        return str(error)


@given(st.lists(st.tuples(st.integers(0, len(LOG)), st.integers(0, 2), st.sampled_from(STRAY))))
def test_a_damaged_log_gives_the_same_rows_or_the_same_error(tmp_path_factory, changes):
    content, recording = LOG, Recording(tmp_path_factory.mktemp("log"))
    for place, lost, stray in changes[:2]:
        content = content[:place] + stray + content[place + lost :]
    (recording.folder / "events.tsv").write_bytes(content)
    assert outcome(lambda: read_columns(recording).rows()) == outcome(recording.rows)


TEXT = st.text('ab é,"\n\0').filter(lambda text: "\0" not in text or text.startswith("a"))


@given(st.lists(st.tuples(TEXT, st.floats(), st.integers(-(2**62), 2**62), st.booleans())))
def test_csv_is_what_pandas_writes(rows):
    kinds = {"a,b": "str", "float": float, "int": int, "bool": bool}
    table, file = pd.DataFrame(rows, columns=[*kinds]).astype(kinds), io.StringIO()
    write_csv(table, file)
    assert file.getvalue() == table.astype({"bool": int}).to_csv(index=False, lineterminator="\n")


def test_tables_are_the_same_in_pieces_and_with_nothing_kept(tmp_path, monkeypatch):
    golden = [ROOT / "tests" / "golden"]
    whole = export_csv(find(golden), tmp_path / "whole", False)
    monkeypatch.setattr(reading, "KEPT_BYTES", 0)
    monkeypatch.setattr(dataset, "_PIECE_ROWS", 1)
    data = chamber.load(*golden)
    assert len([*data.pieces("activities")]) == len(data.sessions) > 1
    for one, other in zip(whole, export_csv(find(golden), tmp_path / "pieces", False), strict=True):
        assert one.read_bytes() == other.read_bytes()


def test_workers_give_the_same_tables_and_warnings(tmp_path, monkeypatch):
    recordings = find([shutil.copytree(ROOT / "tests" / "golden", tmp_path / "data")])
    write(recordings[3].folder / "events.tsv", "time_ms\tevent\tchannel\tdetail\nx\t\t\t\n")
    with pytest.warns(DamageWarning, match=(cause := "events.tsv:2: time_ms: 'x' is not a number")):
        alone = dataset.Dataset(recordings)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(reading, "BYTES_A_WORKER", 1)
    monkeypatch.setattr(reading, "KEPT_BYTES", 1)
    monkeypatch.setattr(reading, "BATCH", 1)
    with pytest.warns(DamageWarning, match=cause), dataset.with_workers(recordings) as shared:
        assert shared.mapper is not map and len(shared.sessions) == len(recordings) - 1 == 4
        for name in "sessions", "trials", "activities", "stays", "events":
            pd.testing.assert_frame_equal(getattr(alone, name), getattr(shared, name))


def test_the_work_in_some_trials_is_that_part_of_the_whole_tables():
    data = chamber.load(ROOT / "tests" / "golden-2")
    busy = data.trials["session_row"][data.encounters["trial_row"]].unique()
    chosen = data.trials[data.trials["session_row"].isin(busy[1::2])]
    encounters, activities = data.work_in(chosen)
    assert len(busy) > 3
    for part, whole in ((encounters, data.encounters), (activities, data.activities)):
        expected = whole[whole["trial_row"].isin(chosen.index)].reset_index(drop=True)
        names = part.columns.drop("encounter_row", errors="ignore")
        texts = {name: "str" for name in ("outcome", "activity") if name in names}
        pd.testing.assert_frame_equal(part[names].astype(texts), expected[names])
    assert [*encounters["trial_row"][activities["encounter_row"]]] == [*expected["trial_row"]]


@pytest.mark.parametrize("cells", [("01", "2", "true"), ("01", "", ""), ("", "", "")])
def test_a_log_of_nothing_but_numbers_is_still_text(tmp_path, cells):
    row = "\t".join(("1.000", *cells))
    write(tmp_path / "events.tsv", f"time_ms\tevent\tchannel\tdetail\n{row}\n")
    assert read_columns(Recording(tmp_path)).rows() == [(1000, *cells)]


def test_two_lever_analyses_are_the_same_with_workers(tmp_path, monkeypatch):
    for name, left_s in ("A", 10), ("B", 25):
        times_s = [*range(1, 200, 4), *range(200, 260)]
        sides = ["left" if t % 40 < left_s else "right" for t in times_s]
        events = [(t, e, side) for t, side in zip(times_s, sides, strict=True) for e in PAID]
        imported(tmp_path, [" ".join(map(str, event)) for event in events], name)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(reading, "BYTES_A_WORKER", 1)
    alone = chamber.load(tmp_path)
    with dataset.with_workers(alone.recordings) as shared:
        for analyse in analyse_matching, analyse_changes:
            assert repr(analyse(shared)) == repr(analyse(alone))
    # Each rat has 110 rewards, and its rate rises fourfold after the 50th or 51st.
    points = analyse_changes(alone).change_points
    assert all(any(abs(point - true) < 8 for point in points) for true in (50, 160))


def test_a_log_that_is_read_again_ends_where_it_did(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "KEPT_BYTES", 0)
    log = simulate(tmp_path, "screening", paw((1, 2), (3, 4)), for_s=5).folder / "events.tsv"
    lines = log.read_text().splitlines(keepends=True)
    write(log, "".join(lines[:-3]))
    growing, shrinking = chamber.load(tmp_path), chamber.load(tmp_path)
    write(log, "".join(lines))
    assert len(growing.events) == len(lines) - 4
    write(log, "".join(lines[:-4]))
    with pytest.raises(InputError, match="its log has changed"):
        len(shrinking.events)

"""A session with presses and no releases has instants, not holds."""

import pytest

import chamber
from chamber.errors import InputError, RecordWarning
from chamber.record.folder import Recording
from chamber.report.raster import _wrapped
from chamber.report.task_raster import lines_of
from chamber.sim.paw import read_paw
from chamber.units import NEVER
from tests.analysis.two_levers import imported
from tests.support import ROOT, command, sessions_in, write

CASE = ROOT / "tests/exchange/cases/presses-only"
PRESSES_S = [20, 50, 51, 140, 200, 260, 330, 400, 470, 590]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    data = tmp_path_factory.mktemp("instants")
    command("import", f"{CASE}.txt", "--map", f"{CASE}.yaml", "--data", data)
    return sessions_in(data)[0]


def moves_of(path):
    paw, moves = read_paw(path), []
    paw.enter(0)
    while paw.due_us < NEVER:
        moves.append((paw.due_us / 1000, paw.move()[1]))
    return moves


def test_every_press_is_played_with_a_stated_hold(session, tmp_path):
    words = "--rat", session.folder, "--for", "10min", "--data", tmp_path
    done = command("simulate", "screening", *words)
    assert done.returncode == 0 and "each press is held for 100 ms" in done.stderr
    rows = list(sessions_in(tmp_path)[0].rows())
    assert [row.time_us / 1e6 for row in rows if row.event == "lever_down"] == PRESSES_S
    assert [row.time_us / 1e6 for row in rows if row.event == "lever_up"] == [
        time_s + 0.1 for time_s in PRESSES_S
    ]


def test_quick_presses_stay_apart_and_one_press_by_hand_is_a_hold(tmp_path):
    text = "time_ms,event,channel\n1000,lever_down,left\n"
    assert moves_of(write(tmp_path / "paw.csv", text)) == [(1000, True)]
    with pytest.warns(RecordWarning, match="no releases of lever_left"):
        moves = moves_of(write(tmp_path / "paw.csv", text + "1060,lever_down,left\n"))
    assert moves == [(1000, True), (1030, False), (1060, True), (1160, False)]


def test_a_paws_point_that_could_mark_thousands_is_refused(tmp_path):
    text = "time_ms;event;channel\n12.000;lever_down;left\n"
    with pytest.raises(InputError, match=r"paw.csv:2: time_ms: the point in 12\.000 could mark"):
        read_paw(write(tmp_path / "paw.csv", text + "13.500;lever_up;left\n"))
    moves = moves_of(write(tmp_path / "paw.csv", text + "1350.000;lever_up;left\n"))
    assert moves == [(12, True), (1350, False)]


def test_the_report_has_a_mark_for_each_press_and_no_matching(session, tmp_path):
    (axes,) = _wrapped(session, [*session.rows()], 600, "").axes
    presses, rewards = axes.lines
    assert (presses.get_xdata() + 60 * presses.get_ydata()).tolist() == PRESSES_S
    assert len(set(rewards.get_xdata().reshape(-1, 3)[:, 0] + 60j * rewards.get_ydata()[::3])) == 9
    assert command("report", session.folder, "--out", tmp_path / "r.html").returncode == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "release was not recorded" in page and ">Matching" not in page


def test_trials_count_every_press_and_have_no_time_allocation(tmp_path):
    rows = ["1 trial_start left", "1 lever_out left", "3 lever_down left", "3.5 lever_down left"]
    rows += ["3.5 reward left", "8 lever_down left", "10 trial_end left"]
    with pytest.warns(RecordWarning, match="presses but no releases"):
        data = chamber.load(imported(tmp_path, rows))
    (trial,) = data.trials.itertuples()
    assert (trial.presses, trial.rewards, trial.clock_s, trial.first_pause_s) == (3, 1, 9, 2)
    assert data.trials.time_allocation.isna().all()
    assert data.encounters[["work_s", "held_s", "time_allocation"]].isna().all(axis=None)
    assert data.activities[["activity", "duration_s"]].to_numpy().tolist() == [
        ["pause", 2],
        ["pause", 4.5],
    ]


def test_a_named_input_has_instants_too(tmp_path):
    rows = ["1 input_on lick", "2 input_on poke", "3 input_on lick", "4 input_off poke"]
    recording = Recording(imported(tmp_path, rows))
    assert lines_of(recording, [*recording.rows()]) == {
        ("Input", "lick"): [(1, 1), (3, 3)],
        ("Input", "poke"): [(2, 4)],
    }

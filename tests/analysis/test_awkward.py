"""Data that can give no number, or that must not be pooled, across the analyses."""

import json
import re
import shutil
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import chamber
from chamber.analysis.concurrent import text
from chamber.analysis.concurrent.changes import analyse_interval_files
from chamber.analysis.concurrent.matching import analyse_matching
from chamber.analysis.mountain.fit import fit_mountains
from chamber.analysis.mountain.options import Options
from chamber.analysis.observations import read_observations
from chamber.analysis.pauses.priming import compare
from chamber.analysis.thresholds.table import thresholds
from chamber.report import writing
from chamber.report.brackets import brackets
from chamber.report.page import render
from chamber.report.pauses import pauses_and_encounters
from chamber.report.series import series
from chamber.report.states import states
from chamber.report.writing import write_report
from chamber.sim.catalogue import load_rat
from tests.report.tables import context_of, table
from tests.support import ROOT, SUBJECT, command, paw, simulate, write

GOLDEN = ROOT / "tests" / "golden"


def at_two_currents(folder, protocol, rat, for_s):
    for current in "400", "300":
        subject = write(folder / "s.yaml", SUBJECT.replace("400", current))
        simulate(folder / "data", protocol, load_rat(rat)[0], for_s, subject=subject)
    return folder / "data"


def test_an_unbroken_hold_is_one_long_stay(tmp_path):
    ran = simulate(tmp_path, "concurrent-vi", paw((1, None)), 100)
    (found,) = analyse_matching(chamber.load(tmp_path))
    left, trains_s = found.sessions[0].left, 0.5 * len(ran.all("train"))
    assert (left.stays, left.departures) == (1, 0)
    assert left.stay_total_s == pytest.approx(ran.rows[-1].time_us / 1e6 - 1 - trains_s, abs=0.5)
    assert "never went" in found.messages[0]
    assert not any("no releases" in message for message in found.messages)


def test_matching_keeps_currents_apart(tmp_path):
    found = analyse_matching(
        chamber.load(at_two_currents(tmp_path, "concurrent-vi", "matching", 90))
    )
    assert [(m.name, len(m.sessions)) for m in found] == [
        ("DE15 (simulated), 400 uA", 1),
        ("DE15 (simulated), 300 uA", 1),
    ]


def test_the_report_keeps_currents_apart_in_brackets_and_names_them_in_sweeps(tmp_path):
    at_two_currents(tmp_path, "triads", "mountain", 100)
    context = context_of(at_two_currents(tmp_path, "frequency-sweep", "mountain", 400))
    *_, grid = next(brackets(context)).blocks
    assert [(row[0][-6:], row[2]) for row in grid.rows if row[1] == "leading"] == [
        ("400 uA", 1),
        ("300 uA", 1),
    ]
    (plot,) = next(series(context)).blocks
    names = [name for name, _ in plot.figure.key]
    assert names == ["Session 3, 400 uA", "Session 4, 300 uA"]


def test_two_sessions_of_one_name_have_thresholds_of_their_own(tmp_path):
    simulate(tmp_path / "a", "rate-frequency", load_rat("pressing")[0], 1100)
    alone = thresholds(chamber.load(tmp_path)).series
    simulate(tmp_path / "b", "rate-frequency", load_rat("pressing")[0], 1100)
    both = thresholds(chamber.load(tmp_path)).series
    assert len(alone) and both["series"].tolist() == 2 * alone["series"].tolist()


def test_a_mean_of_censored_pauses_has_no_standard_error():
    cut, seen = compare({"cut": np.array([25, 25, 25, 3.0]), "seen": np.arange(5.0)}, 25).groups
    assert np.isnan(cut.error_s) and seen.error_s > 0


def test_a_steady_series_is_given_no_time_of_change(tmp_path):
    steady = write(tmp_path / "steady.txt", "1\n2\n" * 30)
    changed = write(tmp_path / "changed.txt", "1\n" * 30 + "20\n" * 30)
    shown = text.of_changes(analyse_interval_files([steady, changed]))
    first, second = (blocks[0].rows[0][-1] for _, blocks in shown)
    assert first == "no change is evident" and abs(float(second.split()[0]) - 30) < 1


def test_too_few_resamples_are_owned_up_to(tmp_path):
    trials = read_observations([table(tmp_path / "t.csv")])
    (few,), (enough,) = (fit_mountains(trials, resamples=count) for count in (1, 40))
    assert "too narrow" in few.messages[0] and not enough.messages


@pytest.fixture(scope="module")
def mixture(tmp_path_factory):
    data = tmp_path_factory.mktemp("mixture")
    shutil.copytree(GOLDEN, data / "golden")
    simulate(data / "never", "triads", paw(), 900)
    simulate(data / "once", "triads", paw((0, 70)), 900)
    simulate(data / "always", "concurrent-vi", paw((0, None)), 60)
    simulate(data / "cut", "triads", paw(), 5)
    write(simulate(data / "empty", "triads", paw(), 1).folder / "events.tsv", "")
    return data


@pytest.mark.parametrize(
    "name", ["trials", "mountain", "pauses", "encounters", "states", "matching", "changes"]
)
def test_a_mixture_of_awkward_sessions_gives_clean_text_and_json(mixture, name):
    shown, as_json = (command("analyze", name, mixture, *more) for more in ([], ["--json"]))
    assert (shown.returncode, shown.stderr, as_json.stderr) == (0, "", "")
    assert not re.search(r"\b(nan|inf|None)\b", shown.stdout)
    assert json.loads(as_json.stdout, parse_constant=pytest.fail)


def test_a_report_is_the_same_from_one_process_as_from_two(tmp_path, monkeypatch):
    def page():
        write_report([GOLDEN / "triads", GOLDEN / "concurrent-vi", other], out, "svg", Options())
        return out.read_text(encoding="utf-8")

    out, other = tmp_path / "r.html", at_two_currents(tmp_path, "screening", "pressing", 10)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    alone = page()
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(writing, "SESSIONS_A_WORKER", 1)
    assert page() == alone and "Matching" in alone


def test_one_rats_report_is_the_same_when_a_helper_reads_and_fits(tmp_path, monkeypatch):
    words = "triads", "--rat", "molecular", "--sessions", 2, "--seed", 1, "--set", "surveys=1"
    command("simulate", *words, "--data", tmp_path / "data")
    monkeypatch.setattr(writing, "SESSIONS_A_WORKER", 1)
    pages, sent, submit = [], set(), ProcessPoolExecutor.submit

    def noted(pool, *job):
        sent.update(re.findall(r"function (\w+)", repr(job)))
        return submit(pool, *job)

    monkeypatch.setattr(ProcessPoolExecutor, "submit", noted)
    for cores in 1, 2:
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        write_report([tmp_path / "data"], tmp_path / "r.html", "svg", Options(resamples=40))
        pages.append((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert pages[0] == pages[1] and ">Hidden states:" in pages[0]
    assert {"_import", "_read_batch", "fit_activity"} <= sent


def test_the_report_leaves_out_what_a_mountain_rat_cannot_show(tmp_path):
    command("simulate", "triads", "--seed", 1, "--data", tmp_path / "data")
    write_report([tmp_path / "data"], tmp_path / "r.html", "svg", Options())
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ">Mountain" in page and not re.search(">(Pauses|Encounters|Hidden states):", page)
    context = context_of(tmp_path / "data")
    *_, encounters = pauses_and_encounters(context)
    text, (drawn, *_) = (s.blocks for s in render([next(states(context)), encounters], "svg"))
    text = "".join(block for block in text if isinstance(block, str))
    assert "the model cannot describe" in text and "limit of the search" in text
    assert re.search(r"Gives up as a hold ends</td><td>\d+</td><td>0.000</td>(<td>-</td>){4}", text)
    assert b"Work bouts" in drawn.svg and b"Bayes" not in drawn.svg

"""The report's first screen, and the everyday figures."""

import re
from dataclasses import replace
from html import unescape

import pytest

from chamber.analysis import logs as log_reader
from chamber.analysis.mountain.options import Options
from chamber.cli.console import progress
from chamber.errors import DamageWarning, RecordWarning
from chamber.experiments.pilot import recorded
from chamber.record import folder
from chamber.report.everyday import everyday
from chamber.report.writing import write_report
from chamber.study.amend import amend_session
from chamber.study.prepare import load_inputs
from tests.analysis.two_levers import imported
from tests.report.tables import context_of, table
from tests.support import command, paw, process, simulate, write


def text_of(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())


def first_screen(out):
    return text_of(out.read_text("utf-8").split("<h2>")[1])


def report(tmp_path, *paths, **options):
    write_report(paths, tmp_path / "r.html", "svg", Options(resamples=40, **options))
    return first_screen(tmp_path / "r.html"), text_of((tmp_path / "r.html").read_text("utf-8"))


def subject(tmp_path, name):
    text = f"id: {name}\ncurrent: 400 uA\nmax_frequency: 160 Hz\nfhm: 60 Hz\npe: 12 s\n"
    return write(tmp_path / f"{name}.yaml", text)


def dosed(tmp_path, control):
    """Three rats whose Pe is 0.4, 0.5 and 0.625 of its usual value under the drug."""
    lines = ["subject,frequency_hz,price_s,probability,time_allocation,drug"]
    for name, share in (("A", 0.4), ("B", 0.5), ("C", 0.625)):
        for row in table(tmp_path / "t.csv", name, (share, 1)).read_text().split()[1:]:
            *point, given, allocation = row.split(",")
            lines.append(",".join([*point, "1", allocation, control if given == "1" else "pim"]))
    return write(tmp_path / "t.csv", "\n".join(lines) + "\n")


def test_the_shift_across_rats_comes_first_without_being_asked_for(tmp_path):
    # In log10: a mean of -0.301, an SD of 0.0969, and t(2) = 4.303, so from -0.542 to -0.060.
    first, _ = report(tmp_path, dosed(tmp_path, "saline"))
    assert first.startswith("Result pim against saline, in 3 rats (within subjects)")
    assert "Pe is 50 % lower (95 % interval -71.3 to -13.0 %)" in first


def test_with_no_obvious_control_the_page_asks_for_one(tmp_path):
    path = dosed(tmp_path, "tween")
    assert "Name it with --reference" in report(tmp_path, path)[0]
    assert "Pe is 100 % higher" in report(tmp_path, path, reference=["PIM"])[0]


def test_phases_are_compared_under_their_own_names(tmp_path):
    phases = (f"- {{name: {n}, protocol: triads, until: {{sessions: 1}}}}" for n in ("pre", "post"))
    study = write(tmp_path / "lesion.yaml", "phases:\n" + "\n".join(phases))
    recorded(load_inputs(str(study), None, None), "mountain", range(2), tmp_path / "data")
    assert "phase 1 (pre), p = 1 phase 2 (post), p = 1" in report(tmp_path, tmp_path / "data")[0]
    first, _ = report(tmp_path, tmp_path / "data", reference=["post"])
    assert "phase 2 (post), p = 1 phase 1 (pre), p = 1" in first


def test_exclusions_damage_and_missing_fits_are_on_the_first_screen(tmp_path):
    data, idle = tmp_path / "data", subject(tmp_path, "idle")
    simulate(data, "triads", paw(), 3600, subject=idle)
    _, gone, torn, odd = (simulate(data, "screening", paw((1, 2)), 5).folder for _ in range(4))
    amend_session(gone, "<wrong> cable", "me", excluded=True)
    write(odd / "events.tsv", "1.000\tcurrent\t\tcurrent_ua=high\n")
    (torn / "session.json").write_text("")
    with pytest.warns(RecordWarning) as warned:
        first, page = report(tmp_path, data)
    assert sum(each.category is DamageWarning for each in warned) == 2
    assert "Of 5 sessions: 2 damaged and not used; 1 excluded by amendment; 1 left out" in first
    assert "idle lacks a fit: every session was left out, for almost no responding" in first
    assert "demo lacks a fit: no complete test trial in screening" in first
    assert "excluded <wrong> cable me" in page and f"{torn}: session.json" in page


def test_a_study_of_ratios_compares_its_labels_and_hides_each_rat(tmp_path):
    script = "time_ms,event,channel\n"
    for rat, presses in enumerate([(2, 3), (2, 4), (2, 5), (2, 4)]):
        inputs = load_inputs("screening", subject(tmp_path, f"R{rat}"), None)
        for drug, count in zip((None, "amph"), presses, strict=True):
            rows = (
                f"{n}0000,lever_down,left\n{n}0100,lever_up,left\n" for n in range(1, count + 1)
            )
            presser = write(tmp_path / "paw.csv", script + "".join(rows))
            recorded(replace(inputs, drug=drug), str(presser), range(1), tmp_path / "data")
    first, page = report(tmp_path, tmp_path / "data")
    assert "Rewards amph − no drug 4 +2 (+0.701 to +3.3)" in first  # 3.182 * 0.816 / 2 = 1.299
    assert "add --full" in page and "Holds and rewards" not in page
    assert (tmp_path / "r.html").read_text("utf-8").count('<details class="part"><summary>R') == 5


def test_the_everyday_figures_show_the_presses_and_the_days(tmp_path):
    simulate(tmp_path, "screening", paw((6, 7)), 60)
    ran = simulate(tmp_path, "screening", paw((6, 7), (12, 13), (30, 31)), 60)
    amend_session(ran.folder, "weighed", "me", weight_g=401)
    with pytest.warns(RecordWarning):
        (section,) = everyday(context_of(tmp_path))
    latest, bins, days, _ = section.blocks
    record = latest.figure.axes[0].lines[0].get_xydata().tolist()
    assert record == [[0, 0], [0.1, 1], [0.2, 2], [0.5, 3], [1, 3]]
    assert [row[2] for row in bins.rows] == [0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0]
    shown = {axes.get_ylabel(): axes.lines[0].get_ydata().tolist() for axes in days.figure.axes}
    assert (shown["Responses a minute"], shown["Median IRT (s)"]) == ([1, 3], [12])
    assert shown["Weight (g)"] == [401] and "Breakpoint" not in shown


@pytest.mark.parametrize("protocol", ["triads", "progressive-ratio"])
def test_each_log_is_parsed_once_but_for_the_latest_raster(tmp_path, monkeypatch, protocol):
    logs = [simulate(tmp_path / "d", protocol, paw((12, 14 + n)), 30).folder for n in range(3)]
    read, by_rows, whole = [], folder.read_rows, log_reader._as_written
    monkeypatch.setattr(folder, "read_rows", lambda p: read.append(p.read_bytes()) or by_rows(p))
    monkeypatch.setattr(log_reader, "_as_written", lambda text: read.append(text) or whole(text))
    report(tmp_path, tmp_path / "d")
    assert [read.count((log / "events.tsv").read_bytes()) for log in logs[:2]] == [1, 1]


def test_progress_with_no_terminal_is_a_line_now_and_then(capsys):
    for every_s, text in ((3600, "quick"), (0, "slow")):
        with progress("", every_s) as tell:
            tell(text)
    assert capsys.readouterr().err == "slow...\n"


@pytest.mark.slow
def test_the_demo_finds_the_effect_that_it_was_given(tmp_path):
    assert command("demo", "--data", write(tmp_path / "used" / "a", "").parent).returncode == 2
    assert process("demo", "--out", tmp_path / "r.html").returncode == 0
    first = first_screen(tmp_path / "r.html")
    low, high = re.search(r"Pe is \d+ % higher \(95 % interval (\S+) to (\S+)", first).groups()
    assert float(low) < 100 * (10**0.2 - 1) < float(high)
    assert "1 excluded by amendment; 1 left out of the mountain for almost no responding" in first


def test_a_rat_with_no_response_counts_as_0_unless_its_protocol_lacks_the_input(tmp_path):
    for name, lever, holds in (
        ("A", "left", [(6, 7), (12, 13)]),
        ("B", "left", []),
        ("C", "right", []),
    ):
        choices = {"subject": subject(tmp_path, name), "sets": [f"lever={lever}"]}
        simulate(tmp_path / "data", "screening", paw(*holds), 60, **choices)
    first, _ = report(tmp_path, tmp_path / "data")
    assert "Responses a minute, left all 2 1 (" in first
    assert "Responses a minute, right all 1 0 (" in first


def test_a_day_whose_protocol_lacks_an_input_has_no_rate_for_it(tmp_path):
    simulate(tmp_path / "data", "screening", paw((6, 7), (12, 13)), 60)
    simulate(tmp_path / "data", "magazine-training", paw(), 60)
    simulate(tmp_path / "data", "screening", paw(), 60)
    (section,) = everyday(context_of(tmp_path / "data"))
    (plot,) = (each for each in section.blocks if getattr(each, "name", "").startswith("days"))
    (rates,) = (axes for axes in plot.figure.axes if axes.get_ylabel() == "Responses a minute")
    assert rates.lines[0].get_xydata().tolist() == [[1, 2], [3, 0]]


def test_imported_rats_of_one_protocol_have_the_same_inputs(tmp_path):
    imported(tmp_path / "data", ["10 lever_down left", "60 lever_down right"], "A")
    imported(tmp_path / "data", ["60 lever_down left"], "B")
    assert "Responses a minute, right all 2 0.5 (" in report(tmp_path, tmp_path / "data")[0]


def test_rats_are_in_natural_order_whatever_folders_their_sessions_are_in(tmp_path):
    data, names = tmp_path / "data", ["R1", "R2", "R3", "R10"]
    files = [subject(tmp_path, name) for name in ("R1", "R1", "R2", "R10")]
    ran = [simulate(data, "screening", paw((1, 2)), 5, subject=file) for file in files]
    with pytest.warns(RecordWarning):
        amend_session(ran[1].folder, "wrong rat", "me", subject="R3")
        assert "Report on R1, R2, R3, R10" in report(tmp_path, data)[1]
    for words in ("status", "--data", data), ("analyze", "sessions", data):
        assert [*dict.fromkeys(re.findall(r"(?m)^\W*(R\d+)", command(*words).stdout))] == names

"""The report on state tasks."""

import re

from chamber.analysis.mountain.options import Options
from chamber.report.task_raster import lines_of
from chamber.report.task_results import task_results
from chamber.report.writing import write_report
from tests.analysis.state_sessions import CHOICE, choice, lanes, run
from tests.report.tables import context_of
from tests.support import write


def report(folder):
    write_report([folder / "data"], folder / "r.html", "svg", Options())
    return (folder / "r.html").read_text(encoding="utf-8")


def test_only_the_sections_that_apply(tmp_path):
    choice(tmp_path), lanes(tmp_path)
    page = report(tmp_path)
    headings = re.findall("<h2[^>]*>([^:<]*)", page)
    assert headings == [
        "Result",
        "Sessions",
        "Responses and rewards",
        "Results",
        "Results",
        "States and channels",
        "Health",
    ]
    assert "0.6667" in page and "No current was measured" not in page


def test_the_figures_have_each_sessions_summary_and_each_trials_latency(tmp_path):
    run(tmp_path, CHOICE, [(1, "far")], "choice"), choice(tmp_path)
    (section,) = task_results(context_of(tmp_path / "data"))
    summary, _, trials = section.blocks
    assert summary.figure.axes[0].lines[0].get_ydata().tolist() == [0, 2 / 3]
    axes = next(a for a in trials.figure.axes if a.get_title() == "outcome: latency (s)")
    points = [line.get_xydata().tolist() for line in axes.lines]
    assert points == [[[1, 1], [4, 1]], [[2, 2]], [[3, 5]], []]


def test_the_raster_has_each_state_and_channel(tmp_path):
    lines = lines_of(recording := choice(tmp_path).recording, [*recording.rows()])
    assert lines["State", "lit"] == lines["Output", "lamp"] == [(0, 1), (4, 6), (9, 14), (17, 18)]
    assert (lines["Input", "far"], lines["Output", "pump"]) == ([(6, 6.1)], [(1, 3), (18, 20)])


def test_health_counts_trouble_on_named_channels(tmp_path):
    folder = choice(tmp_path).folder
    rows = [
        *("input_on\tnear\t", "input_off\tnear\tbrief=1") * 3,
        *("input_on\tfar\tbrief=1", "output_cut\tpump\tgiven_ms=5", "log_restored\t\tcause=gone"),
        *["output_refused\tpump\tduration_ms=50"] * 2,
    ]
    write(folder / "events.tsv", "".join(f"{n}000.000\t{row}\n" for n, row in enumerate(rows)))
    text = " ".join(re.sub("<[^>]*>", " ", report(tmp_path)).split())
    assert "brief presses: 3; brief releases: 1;" in text and "near brief press 3" in text
    assert "doses cut short: 1; doses refused: 2; logs restored: 1" in text

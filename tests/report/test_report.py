"""`chamber report`: what the page says, what it draws, and which files it touches."""

import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

from chamber.analysis.mountain.fit import fit_mountains
from chamber.analysis.mountain.options import Options
from chamber.analysis.observations import read_observations
from chamber.errors import InputError
from chamber.report import files, style
from chamber.report.raster import raster
from chamber.report.sweeps import draw_sweeps
from chamber.report.writing import write_report
from chamber.sim.catalogue import load_rat
from tests.report.tables import allocation, context_of, table
from tests.support import command, paw, simulate, write

EVERYDAY = "Responses and rewards", "Holds and rewards"
QUICK = Options(resamples=50)


def report(tmp_path, *paths, form="svg"):
    figures = write_report(paths, tmp_path / "out" / "r.html", form, QUICK)
    return (tmp_path / "out" / "r.html").read_text(encoding="utf-8"), figures


def headings(page):
    return [title.split(":")[0] for title in re.findall(r"<h2[^>]*>(.*?)</h2>", page)]


def words(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def test_a_table_gives_its_estimates_and_keeps_users_text_as_text(tmp_path):
    name = "<b>$\\x$ ../鼠&"
    page, figures = report(tmp_path, table(tmp_path / "t.csv", name, (1, 0.5)))
    assert headings(page) == ["Result", "Shifts", "Mountain"]
    assert "<td>60 (" in page and "<td>12 (" in page and "<td>6 (" in page
    assert float(re.findall(r"<td>([+-]0\.\d+) \(", page)[1]) == pytest.approx(-0.301, abs=0.005)
    assert name not in page and "&lt;b&gt;$\\x$ ../鼠&amp;" in page
    assert not re.search("<script|https?:|simulated", page)
    assert [b64decode(text) for text in re.findall('base64,([^"]*)', page)] == [
        path.read_bytes() for path in figures
    ]
    assert len(figures) == 3
    for path in figures:
        assert path.parent == tmp_path / "out" / "r-figures" and name in words(path)
        assert "SIMULATED" not in words(path)


def test_curves_follow_the_equation_and_are_absent_without_a_mountain(tmp_path):
    def curves(flat):
        (fit,) = fit_mountains(
            read_observations([table(tmp_path / "t.csv", flat=flat)]), resamples=50
        )
        panels = draw_sweeps(fit).axes
        assert [a.get_title().split()[0] for a in panels] == ["Frequency", "Price", "Radial"]
        lines = (line.get_data() for a in panels for line in a.lines if line.get_ls() != "None")
        return [(x, y) for x, y in lines if not np.isnan(y).any()]  # error bars have gaps

    (hz, by_hz), (price_s, by_price), (radial_s, radial) = curves(flat=False)
    assert by_hz == pytest.approx(allocation(hz, 4, 12), abs=0.002)
    assert by_price == pytest.approx(allocation(160, price_s, 12), abs=0.002)
    radial_hz = 160 / 8 ** np.log10(radial_s / 4)
    assert radial == pytest.approx(allocation(radial_hz, radial_s, 12), abs=0.002)
    assert not curves(flat=True)
    page, figures = report(tmp_path, tmp_path / "t.csv")
    assert "no mountain to fit" in page and "not pinned down" in page and len(figures) == 1


def test_the_raster_puts_a_hold_and_its_reward_where_they_happened(tmp_path):
    simulate(tmp_path, "frequency-sweep", paw((13, 14.5)), for_s=120)
    (section,) = raster(context_of(tmp_path))
    (axes,) = next(iter(section.blocks)).figure.axes
    assert axes.patches[1].get_path().get_extents().extents == pytest.approx(
        [3, 0.6, 4, 1.4], abs=0.01
    )
    assert axes.lines[0].get_xdata()[0] == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize(("most", "as_pixels"), [(1, False), (0, True)])
def test_a_raster_is_saved_as_pixels_only_past_its_limit(tmp_path, monkeypatch, most, as_pixels):
    monkeypatch.setattr("chamber.report.raster.MOST_SHAPES", most)
    simulate(tmp_path, "frequency-sweep", paw((13, 14.5)), for_s=120)
    (section,) = raster(context_of(tmp_path))
    svg = next(iter(section.blocks)).figure.saved([], ["svg"])["svg"]
    assert (b"<image" in svg) == as_pixels


@pytest.mark.parametrize(
    ("protocol", "rat", "for_s", "sections"),
    [
        ("triads", "molecular", 900, [*EVERYDAY, "Bracket trials", "Pauses", "Encounters"]),
        ("price-sweep", "mountain", 900, [*EVERYDAY, "Training sweeps"]),
        ("rate-frequency", "pressing", 1100, [*EVERYDAY, "Rate-frequency curves"]),
        ("concurrent-vi", "matching", 200, [*EVERYDAY, "Matching"]),
        ("screening", "pressing", 30, [*EVERYDAY]),
        ("triads", "mountain", 1, []),
    ],
)
def test_each_procedure_has_its_own_sections_all_marked(tmp_path, protocol, rat, for_s, sections):
    ran = simulate(tmp_path, protocol, load_rat(rat)[0], for_s)
    page, figures = report(tmp_path, ran.folder)
    fitted = ["Mountain"] * (protocol == "triads" and for_s > 1)
    assert headings(page) == ["Result", *fitted, "Sessions", *sections, "Health"]
    assert "holds simulated data" in page and len(figures) == page.count("<figure") >= len(sections)
    assert all("SIMULATED DATA" in words(path) for path in figures)


def test_health_of_cut_and_empty_logs(tmp_path):
    cut, empty = (simulate(tmp_path / "data", "triads", paw(), 1).folder for _ in range(2))
    rows = [
        *(f"readback\t\tset_ua=400 measured_ua={ua} pulses=5" for ua in (200, 380, 404)),
        *("readback\t\tset_ua=400", "late\t\tcommand=1 by_ms=7.5", "link\t\tretries=3"),
        *("fault\t\tcause=unplugged", "alarm\tleft\tcause=lever_stuck"),
        "note\t\ttext=<i>calm weight_g=412",
    ]
    write(cut / "events.tsv", "".join(f"61000.000\t{row}\n" for row in rows) + "62000.0")
    write(empty / "events.tsv", "")
    page, (days, figure) = report(tmp_path, tmp_path / "data")
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "faults: 1; alarms: 1; late commands: 1; retries: 3" in text and "no end: 2 of 2" in text
    for row in ("1 1 1 3 7.5", "3 1 380 50 95 101", "0:01:01 fault unplugged 1", "&lt;i&gt;calm"):
        assert row in text
    assert "Weight (g)" in words(days) and "Measured current" in words(figure)


@pytest.mark.parametrize("form", ["svg", "pdf"])
def test_the_same_data_gives_the_same_bytes(tmp_path, form):
    folder = simulate(tmp_path, "screening", paw((1, 2)), 5).folder
    page, (figure, _) = report(tmp_path, folder, form=form)
    drawn = figure.read_bytes()
    assert drawn.startswith(b"%PDF" if form == "pdf" else b"<?xml")
    assert report(tmp_path, folder, form=form)[0] == page and figure.read_bytes() == drawn


def test_only_an_earlier_reports_own_files_are_replaced(tmp_path):
    out, folder = tmp_path / "r.html", tmp_path / "r-figures"
    files.save(out, "one", {"a.svg": b"a", "stale.svg": b"s"})
    write(folder / "copy.svg", "a")
    files.save(out, "two", {"a.svg": b"b"})
    assert sorted(path.name for path in folder.glob("*.svg")) == ["a.svg", "copy.svg"]
    write(folder / "a.svg", "retouched")
    with pytest.raises(InputError, match="not as a report left it"):
        files.save(out, "three", {"a.svg": b"c"})
    assert (out.read_text(), (folder / "a.svg").read_text()) == ("two", "retouched")


def test_the_command_refuses_to_write_over_another_page(tmp_path):
    mine = write(tmp_path / "report.html", "<html>mine")
    ran = command("report", table(tmp_path / "t.csv"), "--out", mine)
    assert (ran.returncode, mine.read_text()) == (2, "<html>mine")
    assert "is not a report" in ran.stderr


@pytest.mark.parametrize("span", [(0.11, 60), (18, 170), (35, 39), (1e-6, 1e6), (2.9, 12)])
def test_a_log_axis_has_a_few_ticks_within_it(span):
    ticks = style.log_ticks(*span)
    assert 2 <= len(ticks) <= 7 and span[0] <= min(ticks) and max(ticks) <= span[1]


def test_health_counts_pauses_brief_edges_and_lost_doses(tmp_path):
    folder = simulate(tmp_path / "data", "triads", paw(), 1).folder
    rows = [
        *("trial_start\tleft\ttrial=7 kind=test", "lever_out\tleft\t"),
        *("lever_down\tleft\t", "lever_up\tleft\tbrief=1") * 3,
        *("lever_down\tleft\tbrief=1", "feeder_cut\t\t", *["feeder_refused\t\tduration_ms=50"] * 2),
        *("pause\t\tcause=stimulation_cap", "resume\t\t", "session_end\t\treason=time_limit"),
    ]
    write(folder / "events.tsv", "".join(f"{n}000.000\t{row}\n" for n, row in enumerate(rows)))
    text = " ".join(re.sub("<[^>]*>", " ", report(tmp_path, folder)[0]).split())
    assert "pauses: 1; trials with a pause: 1; brief presses: 3; brief releases: 1;" in text
    assert "doses cut short: 1; doses refused: 2" in text and "electrical spike" in text
    assert "7 test 1 stimulation_cap" in text and "time_limit" in text and "no end" not in text

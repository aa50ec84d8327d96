"""The layout of a figure, held against matplotlib's own measures of text and choice of ticks."""

import io
from itertools import combinations

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.study import study_mountains
from chamber.analysis.observations import observations
from chamber.report import style
from chamber.report.lettering import Label, Lettering
from chamber.report.mountains import mountains
from chamber.report.sheet import sheet
from tests.report.tables import table

DPI = 288
WORDS = st.sampled_from(["saline", "WWWWWWWWWWWW", "0.25 mg/kg", "Δ1", "i.p.,", "a_long_name_2026"])
NAMES = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)


def labels_of(figure):
    return figure.findobj(Lettering)[0].labels


def faults(figure):
    """Return each label that is cut off, lies in a panel or touches another."""
    figure.set_dpi(DPI)
    renderer, shapes, found = RendererAgg(1, 1, DPI), [], []
    for x in labels_of(figure):
        weight = "bold" if x.bold else "normal"
        text = Text(0, 0, x.text, size=x.size, ha=x.align, weight=weight, figure=figure)
        level = text.get_window_extent(renderer).padded(-3).corners()[[0, 1, 3, 2, 0]]
        turn = Affine2D().rotate_deg(x.degrees).translate(x.x * DPI / 72, x.y * DPI / 72)
        shapes.append((x.text, shape := Path(turn.transform(level))))
        if figure.bbox.count_contains(shape.vertices) < len(level):
            found.append(("cut off", x.text))
        if any(shape.intersects_bbox(axes.bbox) for axes in figure.axes):
            found.append(("in a panel", x.text))
    pairs = combinations(shapes, 2)
    return found + [(a, b) for (a, one), (b, other) in pairs if one.intersects_path(other)]


@settings(max_examples=12, deadline=None, derandomize=True, phases=[Phase.generate])
@given(NAMES, st.lists(NAMES, min_size=1, max_size=9), st.integers(1, 5), st.integers(-4, 8))
def test_no_text_is_cut_off_or_touches_other_text(title, names, count, power):
    with style.styled():
        figure, panels = sheet(f"{title} {title}", count, height_in=1.8)
        for number, axes in enumerate(panels):
            axes.plot([0, 10.0**power], [0, -(10.0**power)])
            axes.set(title=title, xlabel=names[0], ylabel=style.short(names[-1], 30))
            if number % 2 == 0:
                style.categories(axes, [style.short(name, 24) for name in names])
        figure.key += ((name, style.look(number)) for number, name in enumerate(names))
        figure.saved(["simulated", "emulated"], [])
        assert not faults(figure)


def test_long_names_that_differ_only_in_the_middle_are_told_apart():
    doses = (f"amphetamine sulfate {dose} mg/kg i.p., 15 min before" for dose in ("0.25", "1"))
    assert style.short_apart(["saline", "saline", *doses], 24) == [
        *("saline", "saline", "…0.25 mg/kg i.p., 15 mi…", "…1 mg/kg i.p., 15 min b…")
    ]


def check_numbers(figure):
    """Read the labels of the last panel, and ask matplotlib where it draws those values."""
    figure.saved([], [])
    axes, scale = figure.axes[-1], 72 / figure.dpi
    left, bottom = axes.bbox.p0 * scale
    along = [
        x for x in labels_of(figure) if x.align == "center" and left - 1 < x.x and x.y < bottom
    ]
    for axis, labels in enumerate((along, [x for x in labels_of(figure) if x.align == "right"])):
        values = np.array([float(x.text.replace("−", "-")) for x in labels])
        drawn = axes.transData.transform(np.c_[values, values])[:, axis] * scale
        middles = [(x.x, x.y + 0.3 * x.size)[axis] for x in labels]
        assert len(labels) > 1 and middles == pytest.approx(drawn, abs=0.3)


@settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.sampled_from(["linear", "shared", "log", "symlog"]),
    st.integers(-12, 12) | st.integers(-120, 120),
    st.sampled_from([(0, 1), (-7, 90), (-3, -2), (5, 5), (1000, 1000.1), (0.4, 70), (1, np.nan)]),
    st.booleans(),
)
@example("linear", -9, (0, 1), False)
@example("linear", 120, (0, 1), False)
def test_each_number_stands_where_that_value_is_drawn(scale, power, ends, inverted):
    values, shared = np.multiply(ends, 10.0**power), scale == "shared"
    values = np.abs(values[np.abs(values) > 0]) if scale == "log" else values
    with style.styled():
        figure, panels = sheet("", 1 + shared, 2, sharex=shared, sharey=shared)
        (axes := panels[0]).plot(values, values)
        if scale == "log":
            for which in "xy":
                style.log_axis(axes, which, "", values)
        elif scale == "symlog":  # as for the likelihood ratios
            axes.set(xscale="symlog", xlim=(0, 8 * max(1, *values)))
            axes.xaxis.set_major_formatter("{x:g}")
        if inverted:
            axes.invert_xaxis()
            axes.invert_yaxis()
        check_numbers(figure)


def test_the_mountains_numbers_span_the_prices_and_frequencies_that_were_tested(tmp_path):
    (fit,) = study_mountains(
        observations([table(tmp_path / "t.csv")], None), Options(resamples=20)
    ).fits
    with style.styled():
        (section,) = mountains([fit], 20, full=True)
        *_, plot = section.blocks
        plot.figure.saved([], ["svg"])
    axes = plot.figure.axes[0]
    points, tested = axes.lines[0].get_data_3d(), [(4, 40), (20, 160)]
    for axis, drawn, ends in zip((axes.xaxis, axes.yaxis), points, tested, strict=False):
        values = [float(label.get_text()) for label in axis.get_ticklabels()]
        places = np.interp(np.log(values), np.log(ends), (min(drawn), max(drawn)))
        assert len(values) > 3 and axis.get_ticklocs() == pytest.approx(places)


def test_a_label_is_inked_where_matplotlib_would_put_it():
    def ink(artist):
        figure = Figure((1, 1))
        figure.add_artist(artist)
        figure.savefig(file := io.BytesIO(), format="png", dpi=DPI)
        rows, columns = np.nonzero(imread(io.BytesIO(file.getvalue()))[..., 0] < 0.5)
        return rows.min(), rows.max(), columns.min(), columns.max()

    with style.styled():
        for align, degrees in ("center", 0), ("right", 45), ("center", 90):
            ours = Lettering([Label("Price (s)", 40, 40, 8, align, degrees)])
            how = {"ha": align, "rotation": degrees, "rotation_mode": "anchor"}
            assert ink(ours) == pytest.approx(
                ink(Text(40 / 72, 40 / 72, "Price (s)", **how)), abs=2
            )

"""The layout of a figure, held against matplotlib's own measures of text and choice of ticks."""

import io
from itertools import combinations

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from chamber.report import style
from chamber.report.lettering import Label, Lettering
from chamber.report.sheet import sheet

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


@pytest.mark.parametrize(
    ("scale", "limits"),
    [("linear", (-0.03, 1.03)), ("linear", (90, -7)), ("log", (0.4, 70)), ("linear", (0, 3e6))],
)
def test_each_number_stands_where_that_value_is_drawn(scale, limits):
    with style.styled():
        figure, (axes,) = sheet("", 1, 1)
        if scale == "log":
            style.log_axis(axes, "x", "", limits)
            style.log_axis(axes, "y", "", limits)
        axes.set(xlim=limits, ylim=limits)
        figure.saved([], [])
    for axis, align in enumerate(("center", "right")):
        labels = [x for x in labels_of(figure) if x.align == align]
        values = np.array([float(x.text.replace("−", "-")) for x in labels])
        drawn = axes.transData.transform(np.c_[values, values])[:, axis] * 72 / figure.dpi
        middles = [(x.x, x.y + 0.3 * x.size)[axis] for x in labels]
        assert len(labels) > 3 and middles == pytest.approx(drawn, abs=0.3)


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

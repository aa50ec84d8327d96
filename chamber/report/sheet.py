"""A figure: a title, panels in rows, and a key below them. All lengths are in points."""

import io
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from chamber.analysis.arrays import Floats
from chamber.report import style
from chamber.report.lettering import LEADING, Label, Lettering, stacked, width_of, wrapped
from chamber.report.rulers import SIZE, TICK_SIZE, Rulers

INCH = 72
COLUMN, PAGE = 3.5 * INCH, 7.2 * INCH
"""The widths of a journal's column and of its page."""
_GAP = 5
"""The space that is kept on each side of a panel's labels."""
_USUAL_MARGIN = 30
_SAMPLE, _KEY_ROW = 14, 11.5
"""The length of a line in the key, and the height of a row."""
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class _Panel(Axes):
    """`Rulers` draws the ticks. A new `Axes` makes some, in three quarters of its time, only to set
    them up through these two methods."""

    def grid(self, *args: Any, **kwargs: Any) -> None:
        for axis in self.xaxis, self.yaxis:
            axis.majorTicks, axis.minorTicks = [], []

    def tick_params(self, *args: Any, **kwargs: Any) -> None:
        pass


class Sheet(Figure):
    """It is laid out when it is saved. It then grows taller until all its text has room."""

    def __init__(
        self, title: str, width: float, columns: int, height: float, sharey: bool = False
    ) -> None:
        """`height` is that of each panel. With `sharey`, only a row's first has its numbers."""
        super().__init__((width / INCH, height / INCH))
        self.key: list[tuple[str, dict[str, Any]]] = []
        """Each name, with the look of its line or marker."""
        self._title, self._columns, self._sharey = style.short(title, 180), columns, sharey
        self._width, self._panel_height = width, height
        self._labels: list[Label] = []
        self._lines: list[tuple[Floats, dict[str, Any]]] = []

    def add_panel(self, **how: Any) -> Axes:
        """Add the next panel. For now its width is a guess, by which its ticks are chosen."""
        how = how if "projection" in how else how | {"axes_class": _Panel}
        axes: Axes = self.add_axes((0, 0, 1 / self._columns - 45 / self._width, 1), **how)
        return axes

    def _heading(self, origins: Collection[str | None]) -> float:
        """Like `_panels` and `_key`, it lays out downwards, and returns where it ends.

        A figure of simulated data is stamped, since it may be used away from the page.
        """
        word = style.unreal(origins)
        stamp = f"{word} data".upper().replace(" AND ", " AND\n") if word else ""
        room = self._width - 3 * _GAP - width_of(stamp, 6.5)
        lines, right = wrapped(self._title, room, SIZE, bold=True), self._width - _GAP
        self._labels += stacked(lines, _GAP, -_GAP, SIZE, align="left", bold=True)
        self._labels += stacked(
            stamp.splitlines(), right, -_GAP, 6.5, align="right", colour="#B03000"
        )
        return -_GAP - LEADING * SIZE * max(len(lines), len(stamp.splitlines()))

    def _margins(self, rulers: list[Rulers]) -> tuple[float, list[list[Label]], Floats]:
        """Return the panels' width, their labels, and the room that these need: to the left,
        below, to the right and above, by row and column."""
        rows, height = -(-len(rulers) // self._columns), self._panel_height
        width, margins = self._width / self._columns - 20, np.zeros((rows * self._columns, 4))
        while True:
            labels = [each.labels(width, height) for each in rulers]
            for place, (each, own) in enumerate(zip(rulers, labels, strict=True)):
                # A panel in three dimensions has labels of its own, which stand out of it.
                reach = (width + _USUAL_MARGIN * (each.axes.name == "3d"), height)
                points = np.array([(0, 0), reach, *(p for x in own for p in x.corners())])
                margins[place] = np.append(-points.min(0), points.max(0) - (width, height)) + _GAP
            by_cell = margins.reshape(rows, self._columns, 4)
            room = max(_USUAL_MARGIN, (self._width - by_cell.max(0)[:, ::2].sum()) / self._columns)
            if room >= width:
                return width, labels, by_cell
            width = room - 1

    def _panels(self, top: float) -> tuple[float, list[tuple[float, float, float, float]]]:
        rulers = [
            Rulers(axes, not (self._sharey and place % self._columns))
            for place, axes in enumerate(self.axes)
        ]
        (width, labels, margins), height = self._margins(rulers), self._panel_height
        (left, _, right, _), (_, below, _, above) = margins.max(0).T, margins.max(1).T
        xs = np.cumsum(left + width + right) - width - right
        ys = top - np.cumsum(above + height + below) + below
        boxes, strokes = [], list[tuple[float, float]]()
        for place, (each, own) in enumerate(zip(rulers, labels, strict=True)):
            x, y = float(xs[place % self._columns]), float(ys[place // self._columns])
            boxes.append((x, y, width, height))
            self._labels += (label.moved(x, y) for label in own)
            for x0, y0, x1, y1 in each.strokes(width, height):
                strokes += (x + x0, y + y0), (x + x1, y + y1), (np.nan, np.nan)
        self._lines.append((np.array(strokes), {"color": "k", "lw": 0.6}))
        return float(ys[-1] - below[-1]), boxes

    def _key(self, top: float) -> float:
        if not (names := style.short_apart((name for name, _ in self.key), 48)):
            return top
        wide = _SAMPLE + 4 * _GAP + max(width_of(name, TICK_SIZE) for name in names)
        columns = max(1, min(len(names), int(self._width / wide)))
        rows = -(-len(names) // columns)
        for place, (name, (_, look)) in enumerate(zip(names, self.key, strict=True)):
            x = max(0, self._width - wide * columns) / 2 + wide * (place % columns) + _GAP
            y = top - _KEY_ROW * (place // columns + 0.5)
            sample = np.array([(x + _SAMPLE * share, y) for share in (0, 0.5, 1)])
            self._lines.append((sample, look | {"markevery": [1]}))
            self._labels.append(Label(name, x + _SAMPLE + _GAP, y - 2.4, TICK_SIZE, "left"))
        return top - _KEY_ROW * rows - _GAP / 2

    def saved(self, origins: Collection[str | None], forms: Iterable[str]) -> dict[str, bytes]:
        """Finish the figure, just once. Its data have these origins. Return it in each form."""
        end, boxes = self._panels(self._heading(origins))
        size = np.array([self._width, height := -self._key(end)])
        self.set_size_inches(*size / INCH)
        for axes, (x, y, *lengths) in zip(self.axes, boxes, strict=True):
            axes.set_position((*(x, y + height) / size, *lengths / size))
        for points, look in self._lines:
            self.add_artist(Line2D(*((points + np.array([0, height])) / size).T, **look))
        self.add_artist(Lettering([label.moved(0, height) for label in self._labels]))
        return {form: self._file(form) for form in dict.fromkeys(forms)}

    def _file(self, form: str) -> bytes:
        self.savefig(file := io.BytesIO(), format=form, metadata=_UNDATED.get(form))
        if form != "svg":
            return file.getvalue()
        return re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", file.getvalue())  # XML forbids these


def sheet(
    title: str,
    panels: int = 1,
    columns: int = 3,
    height_in: float = 2.2,
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Sheet, list[Axes]]:
    """Make a figure. It is a page wide, or a column wide if it has one of several columns.

    Four panels never take a row of three and a row of one. `height_in` is that of a row, with its
    usual labels.
    """
    width = COLUMN if panels == 1 and columns > 1 else PAGE
    columns = 2 if (panels, columns) == (4, 3) else min(panels, columns)
    figure = Sheet(title, width, columns, height_in * INCH - _USUAL_MARGIN, sharey)
    first = figure.add_panel()
    shared = {"sharex": first if sharex else None, "sharey": first if sharey else None}
    return figure, [first, *(figure.add_panel(**shared) for _ in range(panels - 1))]

"""What stands round a panel: its two axes with their ticks and labels, and its title.

Lengths are in points, from the panel's lower left corner.
"""

from itertools import pairwise
from math import radians, sin

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedFormatter

from chamber.report.lettering import DESCENT, LEADING, Label, stacked, width_of, wrapped

SIZE, TICK_SIZE = 8, 7
"""The sizes of fonts."""
_TICK, _PAD = 3.5, 3
_OVERHANG = 24
"""A title or a label may be so much longer than its panel."""
Ticks = list[tuple[float, str]]
"""Each one's place, as a share of the axis, and its text."""
Stroke = tuple[float, float, float, float]


def _ticks(axis: Axis, limits: tuple[float, float]) -> Ticks:
    values, formatter = axis.get_major_locator()(), axis.get_major_formatter()
    texts = formatter.format_ticks(list(values))
    # Tiny and huge numbers share a factor, such as 1e-9. Each label gets its exponent.
    texts = [text + formatter.get_offset().removeprefix("1") for text in texts]
    low, high, *places = axis.get_transform().transform(np.append(limits, values)).tolist()
    shares = ((place - low) / (high - low) for place in places)
    return [tick for tick in zip(shares, texts, strict=True) if -1e-9 <= tick[0] <= 1 + 1e-9]


def _crowded(ticks: Ticks, width: float, size: float) -> bool:
    return any(
        abs(at - to) * width < (width_of(one, size) + width_of(other, size)) / 2 + 4
        for (at, one), (to, other) in pairwise(ticks)
    )


def _under(ticks: Ticks, width: float, are_names: bool) -> list[Label]:
    """Where they would touch, numbers are thinned. Names get smaller, and then slant."""
    size, top, every = TICK_SIZE, -_TICK - _PAD, 1
    while not are_names and _crowded(ticks[::every], width, size):
        every += 1
    size -= _crowded(ticks := ticks[::every], width, size)
    if not _crowded(ticks, width, size):
        return [x for at, text in ticks for x in stacked(text.split("\n"), at * width, top, size)]
    apart = width * min(abs(at - to) for (at, _), (to, _) in pairwise(ticks))
    degrees = 45 if apart * sin(radians(45)) > TICK_SIZE else 90
    size, aside = min(TICK_SIZE, int(apart) or 1), sin(radians(degrees)) * TICK_SIZE / 3
    return [
        Label(text.replace("\n", " "), at * width + aside, top - 1, size, "right", degrees)
        for at, text in ticks
    ]


def _beside(ticks: Ticks, height: float) -> list[Label]:
    labels = []
    for at, text in ticks:
        lines = text.split("\n")
        top = at * height + TICK_SIZE * (1 + LEADING * (len(lines) - 1)) / 2
        labels += stacked(lines, -_TICK - _PAD, top, TICK_SIZE, align="right")
    return labels


class Rulers:
    """They take the place of matplotlib's, from the limits, locators and labels that it holds.

    The locators choose the ticks for the size that the panel has now.
    """

    def __init__(self, axes: Axes, numbered: bool) -> None:
        """Unless it is `numbered`, the y axis has ticks with no labels."""
        self.axes, self._numbered, self._is_flat = axes, numbered, axes.name != "3d"
        self._x = _ticks(axes.xaxis, axes.get_xlim()) if self._is_flat else []
        self._y = _ticks(axes.yaxis, axes.get_ylim()) if self._is_flat else []
        axes.title.set_visible(False)
        if self._is_flat:
            axes.set_axis_off()

    def strokes(self, width: float, height: float) -> list[Stroke]:
        return [
            *[(0.0, 0.0, width, 0.0), (0.0, 0.0, 0.0, height)] * self._is_flat,
            *((at * width, 0, at * width, -_TICK) for at, _ in self._x),
            *((0, at * height, -_TICK, at * height) for at, _ in self._y),
        ]

    def labels(self, width: float, height: float) -> list[Label]:
        axes, size = self.axes, float(self.axes.title.get_fontsize())
        lines = wrapped(axes.get_title(), width + _OVERHANG, size)
        title = stacked(lines, width / 2, height + _PAD + size * LEADING * len(lines), size)
        if not self._is_flat:
            return title
        below = _under(self._x, width, isinstance(axes.xaxis.get_major_formatter(), FixedFormatter))
        top = min((y for label in below for _, y in label.corners()), default=-_TICK) - _PAD
        below += stacked(wrapped(axes.get_xlabel(), width + _OVERHANG, SIZE), width / 2, top, SIZE)
        left = _beside(self._y, height) if self._numbered else []
        edge = min((label.corners()[0][0] for label in left), default=-_TICK) - _PAD
        for line in wrapped(axes.get_ylabel(), height + _OVERHANG, SIZE)[::-1]:
            left.append(Label(line, edge - DESCENT * SIZE, height / 2, SIZE, degrees=90))
            edge -= LEADING * SIZE
        return [*title, *below, *left]

"""Lines of text that are quick to measure and to draw. All lengths are in points.

Matplotlib makes an object for each label and five for each tick, and measures them again and again.
That took most of a report's time.
"""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from math import cos, radians, sin
from typing import Any, Literal, NamedTuple

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

LEADING, ASCENT, DESCENT = 1.2, 0.78, 0.22
"""From one line to the next, and above and below the baseline, as shares of the font's size."""
_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


@cache
def _font(size: float, bold: bool) -> FontProperties:
    return FontProperties(size=size, weight="bold" if bold else "normal")


@cache
def _measured(text: str, bold: bool) -> float:
    return text_to_path.get_text_width_height_descent(f"|{text}|", _font(1, bold), False)[0]


def _advance(letter: str, bold: bool) -> float:
    """A letter's width at size 1. It is taken between two others, so that a space counts too."""
    return _measured(letter, bold) - _measured("", bold)


@cache
def width_of(text: str, size: float, bold: bool = False) -> float:
    """Return the width of the longest line."""
    return size * max(sum(_advance(c, bold) for c in line) for line in text.split("\n"))


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    """Return lines that are no wider than `room`."""
    lines, letters = text.splitlines(), len(text)
    while letters > 1 and any(width_of(line, size, bold) > room for line in lines):
        letters = max(map(len, lines)) - 1 or 1
        lines = [part for line in text.splitlines() for part in textwrap.wrap(line, letters)]
    return lines


class Label(NamedTuple):
    """One line. It is aligned to the point (x, y) on its baseline, and turned about that point."""

    text: str
    x: float
    y: float
    size: float
    align: Literal["left", "center", "right"] = "center"
    degrees: float = 0
    bold: bool = False
    colour: str = "k"

    def moved(self, x: float, y: float) -> "Label":
        return self._replace(x=self.x + x, y=self.y + y)

    def corners(self) -> list[tuple[float, float]]:
        """Begin with the start of the baseline, and then go round the text."""
        width, angle = width_of(self.text, self.size, self.bold), radians(self.degrees)
        start, c, s = -width * _BEFORE_ANCHOR[self.align], cos(angle), sin(angle)
        low, high, end = -DESCENT * self.size, ASCENT * self.size, start + width
        own = (start, 0), (start, low), (end, low), (end, high), (start, high)
        return [(self.x + c * x - s * y, self.y + s * x + c * y) for x, y in own]


def stacked(lines: Iterable[str], x: float, top: float, size: float, **how: Any) -> list[Label]:
    """Return level lines, one below another."""
    return [
        Label(line, x, top - size * (ASCENT + LEADING * number), size, **how)
        for number, line in enumerate(lines)
    ]


class Lettering(Artist):
    """Draws all of a figure's labels."""

    def __init__(self, labels: Sequence[Label]) -> None:
        super().__init__()
        self.labels = labels

    def draw(self, renderer: Any) -> None:
        scale, height = renderer.points_to_pixels(1), renderer.get_canvas_width_height()[1]
        # An SVG takes the alignment from this, and so keeps it in another font.
        anchor, pen = Text(rotation_mode="anchor"), renderer.new_gc()
        for label in self.labels:
            x, y = (scale * each for each in label.corners()[0])
            anchor.set_position((scale * label.x, scale * label.y))
            anchor.set_horizontalalignment(label.align)
            pen.set_foreground(label.colour)
            font, y = _font(label.size, label.bold), height - y if renderer.flipy() else y
            renderer.draw_text(pen, x, y, label.text, font, label.degrees, mtext=anchor)
        pen.restore()

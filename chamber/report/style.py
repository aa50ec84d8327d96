"""How every figure looks. Figures must be made and saved inside `styled`."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os.path import commonprefix
from typing import Any, Literal

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator
from numpy.typing import ArrayLike

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
GREY = "#777777"
FREQUENCY, PRICE, ALLOCATION = "Pulse frequency (Hz)", "Price (s)", "Time allocation"
SHARE = (-0.03, 1.03)
"""The limits of an axis from 0 to 1."""
_MARKERS = "os^Dv<>PX"
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "text.parse_math": False,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-6, 9),
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "svg.fonttype": "none",
    "svg.hashsalt": "chamber",
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply our style, and not the user's matplotlibrc. An SVG uses the viewer's fonts."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def look(number: int) -> dict[str, Any]:
    """The colour and marker of a series, so that it is told apart in grey too."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def points(number: int) -> dict[str, Any]:
    """The same with no line."""
    return look(number) | {"ls": ""}


def key(
    names: Iterable[str], looks: Callable[[int], dict[str, Any]] = look
) -> list[tuple[str, dict[str, Any]]]:
    """Return the entries of a figure's key, for series that are numbered from 0."""
    return [(name, looks(number)) for number, name in enumerate(names)]


def shade(number: int, count: int) -> Any:
    """Return a colour for series that have an order, from dark to light."""
    return matplotlib.colormaps["viridis"](0.85 * (number % count) / max(1, count - 1))


def short(text: str, width: int = 60) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def short_apart(names: Iterable[str], width: int) -> list[str]:
    """Shorten names. Those that would become the same are shown from where they differ."""
    names, found = [*names], []
    for name in names:
        alike = {other for other in names if short(other, width) == short(name, width)}
        same = commonprefix([*alike])  # noqa: RUF071 (these are no paths)
        start = max(same.rfind(" ") + 1, len(same) - width // 3)
        rest = name[start : start + width - 2] + "…" * (len(name) > start + width - 2)
        found.append(short(f"…{rest}" if len(alike) > 1 else name, width))
    return found


def patch(colour: str) -> dict[str, Any]:
    """The look of a filled shape, for a key."""
    return {"color": colour, "lw": 5, "solid_capstyle": "butt"}


def error_bars(
    axes: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any
) -> None:
    """Plot points with a bar each, more quickly than `errorbar`. A bar has the width `lw`, and
    is left out if an end is NaN."""
    (line,) = axes.plot(x, y, **look)
    upright(axes, x, low, high, color=line.get_color(), lw=line.get_linewidth(), zorder=1.9)


def upright(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any) -> None:
    """Draw many upright strokes as one line."""
    ys = np.column_stack(np.broadcast_arrays(low, high, np.asarray(x) * np.nan)).ravel()
    axes.plot(np.repeat(x, 3), ys, solid_capstyle="butt", **look)


def named_ticks(axis: Axis, names: Iterable[str], places: Sequence[float] = ()) -> None:
    """Put names at these places, or at 0, 1, 2 and so on."""
    names = [*names]
    axis.set_major_locator(FixedLocator(places or range(len(names))))
    axis.set_major_formatter(FixedFormatter(names))


def categories(axes: Axes, names: Collection[str]) -> None:
    """An x axis of names, at 0, 1, 2 and so on."""
    named_ticks(axes.xaxis, names)
    axes.set_xlim(-0.6, len(names) - 0.4)


def log_ticks(low: float, high: float) -> list[float]:
    """Return round numbers for ticks, as many as a small panel has room for."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    if high / low < 4:
        found = np.asarray(MaxNLocator(4).tick_values(low, high)).tolist()
        return [tick for tick in found if low <= tick <= high]
    for steps in ((1, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        ticks = [s * 10.0**d for d in decades for s in steps if low <= s * 10.0**d <= high]
        if len(ticks) <= 6:
            break
    return ticks[:: 1 + len(ticks) // 7]


def log_axis(axes: Axes, which: Literal["x", "y"], label: str, values: ArrayLike) -> None:
    """Make a log axis that spans these positive values, with plain numbers at the ticks."""
    low, high = float(np.min(np.asarray(values))), float(np.max(np.asarray(values)))
    margin = max((high / low) ** 0.05, 1.05)
    limits = low / margin, high * margin
    axes.set(**{f"{which}scale": "log", f"{which}lim": limits, f"{which}label": label})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(FixedLocator(log_ticks(*limits)))
    axis.set_major_formatter("{x:g}")


def counting() -> MaxNLocator:
    """Ticks at a few round whole numbers."""
    return MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def whole_numbers(axes: Axes, label: str, count: int) -> None:
    """An x axis that counts from 1."""
    axes.set(xlabel=label, xlim=(0.5 - count / 50, count + 0.5 + count / 50))
    axes.xaxis.set_major_locator(counting())


def unreal(origins: Collection[str | None]) -> str:
    """Return a word such as 'simulated', or '' if every session had an animal."""
    found = {origin.lower() for origin in origins if origin}
    return " and ".join(word for word in ("simulated", "emulated") if word in found)

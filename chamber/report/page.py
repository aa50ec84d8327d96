"""Sections as one HTML page, which has no script and fetches nothing."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator
from html import escape
from math import isfinite
from typing import NamedTuple

from chamber import __version__
from chamber.analysis.prose import Caution, Grid, Prose
from chamber.report import style
from chamber.report.files import OPENING
from chamber.report.parts import Finding, Plot, ReportSection

LONG_TABLE = 15
"""A table with more rows than this starts folded."""
_EACH = "<h2>Each subject</h2>"
_PX_PER_IN = 130
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 940px; margin: 1.2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.6em; margin: 0 } h1 + h2 { margin-top: 1em } p { margin: .6em 0 }
h1 small { font-size: .58em; color: #b03000; margin-left: 1em }
h2 { font-size: 1.2em; margin-top: 2.2em; border-bottom: 1px solid #ccc; break-after: avoid }
.finding { font-size: 1.12em; font-weight: 600 }
.part { margin: 0; border-bottom: 1px solid #e2e2e2 } .part[open] { padding-bottom: 2em }
.part > summary { font-size: 1.05em; color: #0063a0; padding: .45em 0 } summary { cursor: pointer }
figure { margin: 1.5em 0; break-inside: avoid } img { max-width: 100%; height: auto }
figcaption, summary, footer { font-size: .88em; color: #444 } footer { margin-top: 3em }
details { margin: 1.2em 0; overflow-x: auto }
table { border-collapse: collapse; font-size: .85em; font-variant-numeric: tabular-nums }
th, td { padding: .2em .55em; text-align: left; border-bottom: 1px solid #e2e2e2 }
th { border-color: #555; vertical-align: bottom } .number { text-align: right }
.caution { background: #fff4e0; border-left: 4px solid #d55e00; padding: .5em .8em }
</style>"""


def _cell(value: object) -> str:
    """A float is given to four figures, and None or NaN is left blank."""
    if isinstance(value, float):
        return "" if not isfinite(value) else f"{value:.0f}" if abs(value) > 999 else f"{value:.4g}"
    return "" if value is None else escape(str(value))


def _grid(grid: Grid) -> str:
    kinds = [
        ' class="number"' if any(isinstance(value, int | float) for value in column) else ""
        for column in zip(*grid.rows, strict=True)
    ]

    def row(tag: str, values: Iterable[object]) -> str:
        cells = (f"<{tag}{k}>{_cell(v)}</{tag}>" for k, v in zip(kinds, values, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    state, count = " open", ""
    if len(grid.rows) > LONG_TABLE:
        state, count = "", f" ({len(grid.rows)} rows)"
    return (
        f"<details{state}><summary>{escape(grid.caption)}{count}</summary><table>\n"
        f"{row('th', grid.headings)}{''.join(row('td', r) for r in grid.rows)}</table></details>"
    )


def _prose(block: Prose | Finding) -> str:
    if isinstance(block, Finding):
        return f'<p class="finding">{escape(block.text)}</p>'
    if isinstance(block, Grid):
        return _grid(block) if block.rows else ""
    if isinstance(block, Caution):
        return f'<p class="caution">{escape(block.text)}</p>'
    return f"<p>{escape(block)}</p>"


class Drawn(NamedTuple):
    name: str
    caption: str
    size_in: tuple[float, float]
    svg: bytes
    file: bytes


def _drawn(plot: Plot, form: str) -> Drawn:
    files = plot.figure.saved(plot.origins, ["svg", form])
    width_in, height_in = plot.figure.get_size_inches()
    return Drawn(plot.name, plot.caption, (width_in, height_in), files["svg"], files[form])


class Rendered(NamedTuple):
    title: str
    blocks: list[str | Drawn]
    folded: bool


def render(sections: Iterable[ReportSection], form: str) -> list[Rendered]:
    """Turn text into HTML and figures into files. This is slow, so it may run in a worker."""
    found = []
    with style.styled():
        for section in sections:
            done = (_drawn(b, form) if isinstance(b, Plot) else _prose(b) for b in section.blocks)
            if blocks := [*filter(None, done)]:
                found.append(Rendered(section.title, blocks, section.folded))
    return found


def _folded(title: str, lines: Iterable[str]) -> list[str]:
    return [f'<details class="part"><summary>{escape(title)}</summary>', *lines, "</details>"]


class Page:
    def __init__(self, title: str, origins: Collection[str], form: str) -> None:
        self.figures: dict[str, bytes] = {}
        """The content of each figure, by file name."""
        self._title, self._origins, self._form = escape(title), origins, form
        self._body: list[str] = []

    def _lines(self, sections: Iterable[Rendered]) -> Iterator[str]:
        for title, blocks, folded in sections:
            lines = [self._figure(b) if isinstance(b, Drawn) else b for b in blocks]
            yield from _folded(title, lines) if folded else [f"<h2>{escape(title)}</h2>", *lines]

    def add(self, *sections: Rendered) -> None:
        self._body += self._lines(sections)

    def add_subject(self, name: str, sections: Iterable[Rendered]) -> None:
        """Put these sections behind the subject's name."""
        if lines := [*self._lines(sections)]:
            self._body += [_EACH] * (_EACH not in self._body)
            self._body += _folded(name, lines)

    def _figure(self, drawn: Drawn) -> str:
        number = len(self.figures) + 1
        words = re.sub(r"[^a-z0-9]+", "-", drawn.name.lower())[:70].strip("-")
        self.figures[f"{number:02}-{words}.{self._form}"] = drawn.file
        width, height = (round(size * _PX_PER_IN) for size in drawn.size_in)
        return (
            f'<figure><img alt="{escape(drawn.name)}" width="{width}" height="{height}" '
            f'src="data:image/svg+xml;base64,{b64encode(drawn.svg).decode()}">\n'
            f"<figcaption><b>Figure {number}.</b> {escape(drawn.caption)}</figcaption></figure>"
        )

    def html(self) -> str:
        banner = ""
        if word := style.unreal(self._origins):
            text = f"This report holds {word} data, which came from no animal."
            banner = f"<small>{text}</small>"
        lines = [
            *(OPENING + _HEAD, f"<title>{self._title}</title>"),
            *(f"<h1>{self._title} {banner}</h1>", *self._body),
            f"<footer>Made by chamber {__version__}.</footer>\n</html>\n",
        ]
        return "\n".join(lines)

"""The plot of `chamber power`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from chamber.errors import InputError
from chamber.files import replacing
from chamber.report import style
from chamber.report.sheet import sheet
from chamber.units import counted

USUAL_POWER = 0.8
_ENDINGS = {".svg": b"<!-- chamber power -->\n", ".pdf": b"% chamber power\n"}
"""A file that ends so is an earlier plot, and may be replaced."""


def check(out: Path) -> None:
    if not (ending := _ENDINGS.get(out.suffix.lower())) or out.is_dir():
        raise InputError(f"--out {out}: must name a file that ends in .svg or .pdf")
    if not out.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")
    if out.exists() and not out.read_bytes().endswith(ending):
        raise InputError(f"{out}: exists, and is not a plot of power: choose another --out")


def save_plot(
    out: Path,
    title: str,
    rats_label: str,
    rats: Sequence[int],
    curves: Mapping[str, Mapping[int, Sequence[float]]],
) -> None:
    """`curves` has the power at each of `rats`, by measure and number of sessions."""
    with style.styled():
        figure, panels = sheet(title, len(curves), sharey=True)
        for axes, (measure, by_sessions) in zip(panels, curves.items(), strict=True):
            for number, shares in enumerate(by_sessions.values()):
                axes.plot(rats, shares, **style.look(number))
            axes.axhline(USUAL_POWER, color=style.GREY, ls="--", lw=0.6)
            axes.set(title=f"Shift in {measure}", xlabel=rats_label, xticks=rats, ylim=style.SHARE)
        panels[0].set_ylabel("Power")
        figure.key += style.key(counted(count, "session") for count in by_sessions)
        (content,) = figure.saved(["simulated"], [out.suffix.lower()[1:]]).values()
    with replacing(out) as partial:
        partial.write_bytes(content + _ENDINGS[out.suffix.lower()])

"""`chamber aim`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json
from chamber.cli.console import complain, say, show
from chamber.files import yaml_file
from chamber.progress import doing
from chamber.units import counted

if TYPE_CHECKING:
    from chamber.analysis.aim.checks import Reach, Stability
    from chamber.analysis.aim.proposal import Aim, Value

_NEW_SURVEY = "A changed trial list starts a new survey: an unfinished one is not carried on."
_VERDICTS = {
    (True, True): "yes",
    (True, False): "no: misses the floor",
    (False, True): "no: misses the ceiling",
    (False, False): "no: misses both",
}


def _range(ends: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))


def _sweep(r: "Reach") -> tuple[object, ...]:
    return (
        *(r.protocol, r.sweep, r.trials, _range(r.frequency_hz), _range(r.price_s)),
        "{:.2f} to {:.2f}".format(*r.time_allocation),
        _VERDICTS[r.reaches_ceiling, r.reaches_floor],
    )


def _show_stability(found: "Stability") -> None:
    from chamber.analysis.prose import figure

    rows = (
        (
            *(s.protocol, s.phase, s.survey, s.trials, figure(s.fhm_hz), figure(s.pe_s)),
            "{:+.3f}, {:+.3f}".format(*s.log10_from_others) if s.log10_from_others else "",
            "stands out" if s.stands_out else "",
        )
        for s in found.surveys
    )
    headings = ("protocol", "phase", "survey", "trials", "Fhm, Hz", "Pe, s", "log10 from others")
    show((*headings, ""), rows, "Surveys")
    if not (found.log10_trend and found.log10_trend_margin):
        say("It takes three surveys to judge stability.")
        return
    trends = zip(("Fhm", "Pe"), found.log10_trend, found.log10_trend_margin, strict=True)
    listed = ", ".join(f"{name} {trend:+.3f} +/- {margin:.3f}" for name, trend, margin in trends)
    verdict = "stable" if found.stable else "drifting" if found.drifting else "not stable"
    say(f"Trend, in log10 units a survey (99 %): {listed}. The surveys are {verdict}.")
    if found.log10_scatter:
        say(
            "Standard deviation about the trend: Fhm {:.3f}, Pe {:.3f}.".format(
                *found.log10_scatter
            )
        )


def _value(key: str, unit: str, value: "Value") -> tuple[str, ...]:
    basis = {"step": "a step, not an estimate", "none": "the data show no better value"}.get(
        value.basis
    )
    if value.interval:
        basis = f"an estimate (95 %: {_range(value.interval)} {unit})"
    shown = (f"{v:g} {unit}" if v else "none" for v in (value.present, value.proposed))
    return key, *shown, basis or ""


def _show(found: "Aim") -> None:
    sessions = counted(len(found.sessions), f"{found.origin} session")
    say(f"{found.subject}: {found.trials} trials from {sessions}, up to {found.sessions[-1]}")
    headings = ("protocol", "sweep", "trials", "Hz", "price, s", "allocation", "ceiling to floor")
    show(headings, map(_sweep, found.sweeps), "Sweeps, as last run")
    if found.stability.surveys:
        _show_stability(found.stability)
    rows = _value("fhm", "Hz", found.fhm_hz), _value("pe", "s", found.pe_s)
    show(("", "now", "proposed", "basis"), rows, "Aim")
    say()
    for message in found.messages:
        say(f"Note: {message}.", "yellow")


def _agrees(question: str) -> bool:
    """Ask on stderr, so that the output of --json stays valid."""
    complain(f"{_NEW_SURVEY}\n{question} [y/N]")
    return bool(sys.stdin) and sys.stdin.buffer.readline(100).strip().lower() in (b"y", b"yes")


def aim(
    file: Annotated[
        Path,
        typer.Argument(metavar="SUBJECT_FILE", help="The file to update.", callback=yaml_file),
    ],
    data: opt.Data = opt.DATA,
    yes: Annotated[bool, typer.Option("--yes", help="Update the file without asking.")] = False,
    as_json: opt.Json = False,
    origin: Annotated[
        opt.OriginName | None, typer.Option(help="By default real, if the subject has any such.")
    ] = None,
    last: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="Use at most this many sessions.")
    ] = 8,
    rig: opt.Rig = None,
) -> None:
    """Propose a subject's fhm and pe from its recent sweeps.

    It asks before it updates the subject's file.

    Example: chamber aim DE15.yaml
    """
    from chamber.analysis.aim.proposal import propose
    from chamber.config.editing import update
    from chamber.config.limits import Ceiling, Limits
    from chamber.config.rig import load_rig
    from chamber.config.subject import load_subject

    subject = load_subject(file, load_rig(rig).ceiling if rig else Ceiling(Limits()))
    with doing("Fitting"):
        found = propose(subject, data, origin.value if origin else None, last)
    if not as_json:
        _show(found)
    listed = " and ".join(f"{key}: {text}" for key, text in found.changes.items())
    what = f"{listed} in {file}, from {found.origin} sessions"
    if updated := bool(listed) and (yes or _agrees(f"Set {what}?")):
        update(file, subject.tree, found.changes, after="max_frequency")
    if as_json:
        found.messages += [_NEW_SURVEY] * updated
        print_json(vars(found) | {"changes": found.changes, "updated": updated})
    else:
        say(f"Set {what}.\n{_NEW_SURVEY}" if updated else f"{file} is unchanged.")

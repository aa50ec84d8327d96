"""`chamber power`."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import partial
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chamber.cli import console
from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json
from chamber.errors import InputError, suggest
from chamber.units import counted

if TYPE_CHECKING:
    from chamber.experiments.power import Power, Question
    from chamber.sim.parameters import DrugEffect, RatFile
    from chamber.workers import Mapper

DAILY_SD, SUBJECT_SD, EFFECT_SHARE = 0.03, 0.1, 0.5
"""Assumed where neither an option nor the rat file says. No variation would promise too much."""
MOST_RATS, MOST_SESSIONS = 100, 50


class Subjects(Enum):
    within = "within"
    between = "between"


def _finite(param: typer.CallbackParam, value: float | None) -> float | None:
    if value is not None and not isfinite(value):
        raise InputError(f"{param.opts[0]} {value}: must be a number")
    return value


def _log10(low: float, high: float, text: str) -> Any:
    return typer.Option(metavar="LOG10", min=low, max=high, help=text, callback=_finite)


def _counts(option: str, text: str, least: int, most: int) -> list[int]:
    words = re.split(r"[,\s]+", text.strip(", "))
    if not all(re.fullmatch(r"\d{1,9}", word) and least <= int(word) <= most for word in words):
        raise InputError(f"{option} {text}: give whole numbers from {least} to {most}, as in 2,4,8")
    return sorted({*map(int, words)})


def _rat_file(rat: str) -> "RatFile":
    from chamber.sim.catalogue import load_rat
    from chamber.sim.molecular import MolecularRat
    from chamber.sim.mountain import MountainRat

    if not isinstance(loaded := load_rat(rat)[0], MountainRat | MolecularRat):
        raise InputError(f"--rat {rat}: power needs a mountain rat or a molecular rat")
    return loaded.usual


def _effect(
    file: "RatFile", drug: str | None, fhm: float | None, pe: float | None, sd: float | None
) -> "DrugEffect":
    from chamber.sim.parameters import DrugEffect

    if (drug is None) == (fhm is None and pe is None):
        raise InputError(
            "give the effect either as --pe-shift and/or --fhm-shift, in log10 units, "
            "or as a --drug of the rat file"
        )
    effect = (
        DrugEffect(log10_fhm=fhm or 0, log10_pe=pe or 0) if drug is None else file.effect_of(drug)
    )
    if not effect:
        known = suggest(str(drug), file.drugs) if file.drugs else "it has no `drugs`"
        raise InputError(f"--drug {drug}: the rat file gives it no effect: {known}")
    usual = EFFECT_SHARE * max(abs(effect.log10_fhm), abs(effect.log10_pe))
    return effect.model_copy(update={"sd": _first(sd, effect.sd, usual)})


def _first(*values: float | None) -> float:
    return next(value for value in values if value is not None)


def _with_progress(
    each: "Mapper", title: str, work: Callable[..., Any], jobs: Iterable[Any]
) -> Iterator[Any]:
    """Like `map`."""
    jobs = list(jobs)
    with console.progress(title) as tell:
        for done, result in enumerate(each(work, jobs), 1):
            tell(f"{title}, {done} of {len(jobs)}")
            yield result


def _show(question: "Question", curves: dict[str, dict[int, list[float]]], rats: str) -> None:
    from chamber.report.power import USUAL_POWER

    effect, variation = question.effect, question.variation
    console.say(
        f"Shifts in log10 units: Fhm {effect.log10_fhm:+g}, Pe {effect.log10_pe:+g}. Standard "
        f"deviations: {variation.daily_sd:g} between days, {variation.subject_sd:g} between rats, "
        f"and {effect.sd:g} in the effect between rats. Power depends on these: use your lab's own."
    )
    for measure, by_sessions in curves.items():
        table = dict(zip(question.rats, zip(*by_sessions.values(), strict=True), strict=True))
        console.show(
            (rats.lower(), *(counted(n, "session") for n in by_sessions)),
            ((count, *(f"{share:.0%}" for share in row)) for count, row in table.items()),
            f"Power to find a shift in {measure}, by sessions a rat in each condition",
        )
        enough = (
            f"{count}, with {counted(sessions, 'session')}"
            for count, row in table.items()
            for sessions, share in zip(by_sessions, row, strict=True)
            if share >= USUAL_POWER and count > 1
        )
        fewest = next(enough, "more than these")
        console.say(f"\n{rats} for {USUAL_POWER:.0%} power: {fewest}.")
    if 1 in question.rats:
        console.say(
            "With one rat, sessions are the sample, and the result is about that rat alone."
        )
    console.say(
        f"Each figure is the share of {question.studies} simulated studies with p < 0.05, "
        f"give or take at most {0.98 / question.studies**0.5:.0%}."
    )


def _curves(question: "Question", found: "list[Power]") -> dict[str, dict[int, list[float]]]:
    """Return power by measure and sessions, for the measures that the drug moves, or else both."""
    from chamber.analysis.mountain.text import NAMES

    moved = [name for name in NAMES if getattr(question.effect, name)] or [*NAMES]
    return {
        NAMES[name]: {
            n: [getattr(each, name) for each in found if each.sessions == n]
            for n in question.sessions
        }
        for name in moved
    }


def power(
    protocol: opt.Protocol,
    pe_shift: Annotated[float | None, _log10(-1, 1, "The effect on log10 Pe.")] = None,
    fhm_shift: Annotated[float | None, _log10(-1, 1, "The effect on log10 Fhm.")] = None,
    drug: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Or take the effect from the rat file.")
    ] = None,
    rat: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="mountain, molecular, or a file of either.")
    ] = "mountain",
    design: Annotated[
        Subjects, typer.Option(help="Whether the same rats get both drug and control.")
    ] = Subjects.within,
    rats: Annotated[str, typer.Option(metavar="N,N", help="Rats in each group.")] = "3,4,6,8,12",
    sessions: Annotated[
        str, typer.Option(metavar="N,N", help="Sessions for each rat in each condition.")
    ] = "2,4,8",
    daily_sd: Annotated[float | None, _log10(0, 0.5, "From day to day.")] = None,
    subject_sd: Annotated[float | None, _log10(0, 0.5, "From rat to rat.")] = None,
    effect_sd: Annotated[float | None, _log10(0, 0.5, "Of the effect, from rat to rat.")] = None,
    studies: Annotated[
        int, typer.Option(metavar="N", min=10, max=100_000, help="How many to simulate.")
    ] = 400,
    subject: opt.Subject = None,
    assignments: opt.Set = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The random seed.")] = 0,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The plot.")] = Path("power.svg"),
    as_json: opt.Json = False,
) -> None:
    """Find how many rats and sessions a study needs.

    Example: chamber power triads --pe-shift 0.1
    """
    from chamber.experiments.draws import Pilot, Variation
    from chamber.experiments.power import Question, powers
    from chamber.protocol.kinds.triads import TriadsProtocol
    from chamber.report import power as plot
    from chamber.study.prepare import load_inputs
    from chamber.workers import workers

    load = partial(load_inputs, protocol, subject, None, assignments or ())
    if not isinstance((study := load().study).phases[0].task, TriadsProtocol):
        raise InputError(f"{protocol}: power is for the mountain, so it needs `task: triads`")
    file, between = _rat_file(rat), design == Subjects.between
    question = Question(
        _effect(file, drug, fhm_shift, pe_shift, effect_sd),
        Variation(
            _first(daily_sd, file.daily_sd, DAILY_SD),
            _first(subject_sd, file.subject_sd, SUBJECT_SD),
        ),
        between,
        _counts("--rats", rats, 1 + between, MOST_RATS),
        _counts("--sessions", sessions, 1, MOST_SESSIONS),
        studies,
        seed,
    )
    plot.check(out)
    with workers(len(question.jobs), every_core=True) as each:
        pilot = Pilot(load, rat, file, seed, partial(_with_progress, each, "Pilot sessions"))
        found = list(powers(pilot, question, partial(_with_progress, each, "Studies")))
    curves, label = _curves(question, found), "Rats in each group" if between else "Rats"
    plot.save_plot(out, f"{study.name}, {design.value} subjects", label, question.rats, curves)
    if as_json:
        asked = {"design": design.value, "studies": studies, "effect": question.effect.model_dump()}
        print_json(asked | vars(question.variation) | {"power": found})
        return
    _show(question, curves, label)
    console.say(f"Plot: {out}")

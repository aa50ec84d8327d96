"""`chamber analyze mountain`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.output import print_json, print_prose
from chamber.cli.console import say
from chamber.progress import doing

if TYPE_CHECKING:
    from chamber.analysis.mountain.fit import Estimate, Fit
    from chamber.analysis.mountain.groups import Group
    from chamber.analysis.mountain.study import MountainStudy


class Label(Enum):
    probability = "probability"
    drug = "drug"
    phase = "phase"
    current = "current"
    power = "power"
    protocol = "protocol"
    subject = "subject"


Observed = Annotated[
    list[Path], typer.Argument(metavar="PATH", help="Sessions, folders of them, or tables.")
]
By = Annotated[
    list[Label] | None, typer.Option(help="Give each value of this its own Fhm and Pe, in one fit.")
]
Pool = Annotated[list[Label] | None, typer.Option(help="Ignore differences in this.")]
ReferenceLabels = Annotated[
    list[str] | None,
    typer.Option("--reference", metavar="LABEL", help="The condition that shifts are taken from."),
]
Resamples = Annotated[
    int, typer.Option(metavar="N", min=1, max=20_000, help="Of the bootstrap, for one session.")
]
Subjective = Annotated[
    bool, typer.Option("--subjective-price", help="Fit that form, and compare it by AIC.")
]


def columns(labels: list[Label] | None) -> list[str]:
    """Probabilities are always kept apart."""
    names = dict.fromkeys(label.value for label in labels or () if label != Label.probability)
    return [{"current": "current_ua", "power": "power_mw"}.get(name, name) for name in names]


def _pairs(estimates: "dict[str, Estimate | None]") -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for name, found in estimates.items():
        pairs |= {name: found and found.value, f"{name}_interval": found and found.interval}
    return pairs


def _fits(fits: "list[Fit]") -> dict[str, Any]:
    document: dict[str, list[dict[str, Any]]] = {"fits": [], "conditions": [], "shifts": []}
    for fit in fits:
        labels = {"subject": None, "phase": None} | fit.labels
        entry = labels | {"r_squared": fit.r_squared, "aic": fit.aic, "messages": fit.messages}
        entry |= {"bic": fit.bic, "free": fit.free, "sample": fit.sample}
        document["fits"].append(entry | _pairs(fit.shared))
        for c in fit.conditions:
            found = _pairs({"fhm_hz": c.fhm_hz, "pe_s": c.pe_s} | c.shape)
            document["conditions"].append(labels | c.labels | {"trials": len(c.trials)} | found)
        for c in fit.conditions[1:] if fit.has_reference else ():
            found = {"log10_fhm": c.log10_fhm_shift, "log10_pe": c.log10_pe_shift}
            document["shifts"].append(
                labels | c.labels | {"from": fit.conditions[0].labels} | found
            )
    return document


def _group(group: "Group") -> dict[str, Any]:
    entry = group.labels | group.to | {"from": group.origin}
    entry |= {"subjects": group.subjects, "design": group.design}
    for name, found in group.differences.items():
        entry[name] = found.test.interval if found.subjects else None
        entry[f"{name}_test"] = {"t": found.test.t, "df": found.test.freedom, "p": found.test.p}
        entry[f"{name}_by_subject"] = found.values
        entry[f"{name}_not_used"] = found.unused
        if found.design == "between":
            entry[f"{name}_from_by_subject"] = found.reference_values
    return entry


def _document(study: "MountainStudy") -> dict[str, Any]:
    return _fits(study.fits) | {
        "groups": [*map(_group, study.groups)],
        "subjective_probability": [
            risk.labels
            | {"probability": risk.probability, "subjects": len(risk.subjective)}
            | {"subjective": risk.mean.interval, "by_subject": risk.subjective}
            for risk in study.risks
        ],
        "left_out": study.left_out,
        "with_left_out": study.with_left_out and _document(study.with_left_out),
    }


def mountain(
    paths: Observed,
    by: By = None,
    pool: Pool = None,
    reference: ReferenceLabels = None,
    resamples: Resamples = 1000,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the bootstrap.")] = 0,
    subjective: Subjective = False,
    as_json: opt.Json = False,
) -> None:
    """The reward mountain, and its shifts, with 95 % intervals.

    Example: chamber analyze mountain data --by drug
    """
    from chamber.analysis.mountain import text
    from chamber.analysis.mountain.options import Options
    from chamber.analysis.mountain.study import study_mountains
    from chamber.analysis.observations import read_observations

    options = Options(columns(by), columns(pool), resamples, subjective, reference or (), seed)
    with doing("Analysing"):
        study = study_mountains(read_observations(paths), options)
    if as_json:
        print_json(_document(study))
        return
    for fit in study.fits:
        print_prose(fit.name, [*text.estimates(fit, resamples), text.shifts(fit)])
    if len({fit.labels.get("drug") for fit in study.fits}) > 1 and not options.by:
        say("\nEach drug label has a fit of its own. For the shifts between them, add --by drug.")
    if study.groups or study.risks:
        print_prose("Across rats" if study.groups else "Risk", text.across_rats(study))
    if study.left_out:
        print_prose("Sessions left out", text.left_out(study))

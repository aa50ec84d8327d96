"""`chamber analyze states`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chamber.cli import options as opt
from chamber.cli.analyze.mountain import Pool, columns
from chamber.cli.analyze.output import (
    ReferenceDrug,
    loaded,
    print_cohorts,
    print_json,
    print_prose,
    require,
)
from chamber.cli.console import complain, say
from chamber.progress import doing

if TYPE_CHECKING:
    from chamber.analysis.states.portrait import Portrait

RatFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write the fit as a new rat file; several are numbered."),
]
Subjective = Annotated[
    bool, typer.Option("--subjective-price", help="Take payoffs from that form of the mountain.")
]


def _entry(portrait: "Portrait") -> dict[str, Any]:
    entry = {k: v for k, v in vars(portrait).items() if k not in ("labels", "samples")}
    entry["activities"] = {
        name: {k: v for k, v in vars(activity).items() if k not in ("mixture", "chances")}
        | {"states": activity.mixture.states, "follows_payoff": activity.follows_payoff}
        for name, activity in portrait.activities.items()
    }
    entry["cells"] = [] if portrait.cells is None else portrait.cells.to_dict("records")
    return portrait.labels | entry


def states(
    paths: opt.Paths,
    pool: Pool = None,
    subjective: Subjective = False,
    rat_file: RatFile = None,
    reference: ReferenceDrug = None,
    as_json: opt.Json = False,
) -> None:
    """Fit hidden states to pauses, holds, taps and leisure bouts.

    Example: chamber analyze states data/DE15 --rat-file DE15-model.yaml
    """
    from chamber.analysis.cohort import cohorts
    from chamber.analysis.states import text
    from chamber.analysis.states.fit import fit_states
    from chamber.analysis.states.measures import state_measures
    from chamber.experiments.likeness import check_name, write_rat_files

    if rat_file:
        check_name(rat_file)
    with doing("Analysing"), loaded(paths) as data:
        portraits = fit_states(data, columns(pool), subjective)
    require(portraits, paths, "there are no complete test trials to fit")
    across = cohorts(portraits, state_measures, reference)
    if as_json:
        fits = [_entry(portrait) for portrait in portraits]
        print_json({"fits": fits} | ({"across_rats": across} if across else {}))
    else:
        for portrait in portraits:
            print_prose(portrait.name, text.of_portrait(portrait))
        print_cohorts(across)
    if rat_file:
        for path, portrait in write_rat_files(portraits, rat_file).items():
            (complain if as_json else say)(f"Wrote {path}, a model of {portrait.name}.")

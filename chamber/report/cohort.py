"""An analysis' results across rats: each rat's value, and the mean with its interval."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter

import numpy as np
from matplotlib.axes import Axes

from chamber.analysis.cohort import Cohort, Measured, Outcome, R, cohorts, of_cohort
from chamber.analysis.labels import APART
from chamber.analysis.mountain.options import Options
from chamber.report import style
from chamber.report.parts import Block, Context, Plot, RatValues, ReportSection
from chamber.report.sheet import sheet


def _panel(axes: Axes, outcome: Outcome) -> None:
    values = outcome.across.values
    rats = dict.fromkeys(rat for own in values.values() for rat in own)
    # One line draws every rat. It has a gap after each.
    y = [[*(own.get(rat, np.nan) for own in values.values()), np.nan] for rat in rats]
    x = np.add.outer(np.linspace(-0.25, 0, len(rats)), np.arange(len(values) + 1))
    axes.plot(x.ravel(), np.ravel(y), "o-", color=style.GREY, lw=0.4, ms=2.6, mew=0)
    for place, test in enumerate(outcome.across.means.values()):
        low, mean, high = test.interval
        style.error_bars(axes, place + 0.18, mean, low, high, **style.look(place))
    if outcome.measure.null is not None:
        axes.axhline(outcome.measure.null, color="k", lw=0.5, ls="--")
    style.categories(axes, style.short_apart(values, 24))
    axes.set_title(outcome.measure.title, size=7)


def _blocks(name: str, cohort: Cohort) -> Iterator[Block]:
    figure, panels = sheet(name, len(cohort.measures), 3, 1.8)
    for axes, outcome in zip(panels, cohort.measures.values(), strict=True):
        _panel(axes, outcome)
    caption = (
        "Grey points are rats, and bars the 95 % intervals of their means. A dashed line is the "
        "value that the mean is tested against."
    )
    yield Plot(name, figure, caption, [cohort.labels["origin"]])
    yield from of_cohort(cohort)


def keep_for_cohort(
    context: Context, what: str, results: Sequence[R], measures: Callable[[R], Measured]
) -> None:
    """Keep one subject's values. Their section is made when every subject has been read."""
    for result in results:
        labels = {name: result.labels.get(name) for name in APART}
        context.values.append(RatValues(what, labels, [*measures(result)]))


def gather_cohorts(values: Sequence[RatValues], options: Options) -> list[tuple[str, Cohort]]:
    found = []
    for what in dict.fromkeys(each.what for each in values):
        own = [each for each in values if each.what == what]
        # The report's references may also name a phase or a current, for the mountain.
        drugs = {(each.labels["drug"] or "").casefold() for each in own}
        asked = (label for label in options.reference if label.strip().casefold() in drugs)
        found += [(what, c) for c in cohorts(own, attrgetter("measured"), next(asked, None))]
    return found


def cohort_sections(found: Iterable[tuple[str, Cohort]]) -> Iterator[ReportSection]:
    for what, cohort in found:
        yield ReportSection(cohort.title(what), _blocks(cohort.title(what), cohort), folded=True)

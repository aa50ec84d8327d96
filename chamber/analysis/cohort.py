"""An analysis' results across rats: the measures that it names, each put through `across`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from chamber.analysis.across import Across, TTest, across, interval_text, mean_of, t_text, tables
from chamber.analysis.labels import Labelled, described, phase_number, reference_drug
from chamber.analysis.prose import Grid, Prose, figure, notes
from chamber.errors import InputError

NO_DRUG, ALL = "no drug", "all"


@dataclass(frozen=True)
class Measure:
    """A number that each rat gives."""

    key: str
    title: str
    null: float | None = None
    """The value that the mean is tested against. With none, only conditions are compared."""


class Count(Measure):
    """A result that does not name it had none, and gives 0."""


Measured = Iterable[tuple[Measure, float | None]]


class HasLabels(Protocol):
    @property
    def labels(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=HasLabels)


@dataclass(frozen=True)
class Outcome:
    measure: Measure
    across: Across
    against_null: dict[str, TTest]
    """For each condition, its mean less the null value."""


@dataclass
class Cohort(Labelled):
    """The rats of one origin and protocol."""

    measures: dict[str, Outcome] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)

    def title(self, what: str) -> str:
        return described({"what": f"{what} across rats"} | self.labels)


def _outcome(
    measure: Measure, rows: list[tuple[str, str, float]], reference: str | None
) -> Outcome:
    found, null = across(rows, reference), measure.null
    if null is None:
        return Outcome(measure, found, {})
    tests = {c: mean_of(v - null for v in own.values()) for c, own in found.values.items()}
    return Outcome(measure, found, tests)


def _conditions(
    cohort: Cohort, labels: list[dict[str, Any]], asked: str | None
) -> tuple[list[str], str | None]:
    """Return each result's condition, and the reference: by drug label, or else by phase."""
    drugs, phases = ([own.get(name) for own in labels] for name in ("drug", "phase"))
    if len(set(drugs)) == 1:
        if len(set(phases)) == 1 or None in phases:
            return [drugs[0] or ALL] * len(labels), None
        names = {own["phase"]: described({"phase": own["phase"]}) for own in labels}
        return [names[phase] for phase in phases], names[min(names, key=phase_number)]
    try:
        reference = reference_drug(drugs, asked) or NO_DRUG
    except InputError as error:
        reference = None
        cohort.messages.append(f"the drug labels are not compared: {error}")
    return [drug or NO_DRUG for drug in drugs], reference


def cohorts(
    results: Sequence[R], measures: Callable[[R], Measured], reference: str | None = None
) -> list[Cohort]:
    """Return a cohort for each origin and protocol that has two or more rats."""
    if reference is not None:
        reference_drug((result.labels.get("drug") for result in results), reference)
    grouped: dict[tuple[str | None, ...], list[R]] = {}
    for result in (result for result in results if result.labels.get("subject")):
        key = result.labels.get("origin"), result.labels.get("protocol")
        grouped.setdefault(key, []).append(result)
    found = []
    for (origin, protocol), own in grouped.items():
        if len({result.labels["subject"] for result in own}) < 2:
            continue
        cohort = Cohort({"protocol": protocol, "origin": origin})
        conditions, base = _conditions(cohort, [result.labels for result in own], reference)
        rows: dict[Measure, list[tuple[str, str, float]]] = {}
        given = [[*measures(result)] for result in own]
        counts = dict.fromkeys(m for each in given for m, _ in each if isinstance(m, Count))
        for result, condition, named in zip(own, conditions, given, strict=True):
            absent = [(count, 0.0) for count in counts if count not in dict(named)]
            for measure, value in *named, *absent:
                if value is not None:
                    rows.setdefault(measure, []).append(
                        (result.labels["subject"], condition, value)
                    )
        outcomes = (_outcome(measure, values, base) for measure, values in rows.items())
        cohort.measures = {each.measure.key: each for each in outcomes if each.across.values}
        if cohort.measures:
            found.append(cohort)
    return found


def of_cohort(cohort: Cohort) -> Iterator[Prose]:
    yield Grid(
        "Means across rats. The tests are not corrected for the number of measures",
        ("measure", "condition", "rats", "mean (95 % interval)", "against", "test"),
        [
            (
                *(each.measure.title, condition, len(each.across.values[condition])),
                *(interval_text(mean.interval), figure(each.measure.null)),
                t_text(each.against_null[condition]) if each.against_null else "-",
            )
            for each in cohort.measures.values()
            for condition, mean in each.across.means.items()
        ],
    )
    for each in cohort.measures.values():
        yield from tables(each.measure.title, each.across)
    yield from notes(cohort.messages)

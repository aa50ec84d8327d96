"""A drug study: the test series of each treatment, for each rat and across rats."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import pandas as pd
from pandas import DataFrame

from chamber.analysis.across import Across, TTest, across
from chamber.analysis.frames import groups
from chamber.analysis.labels import Labelled, reference_drug
from chamber.analysis.thresholds.series import SWEPT
from chamber.analysis.thresholds.table import MEASURES, Thresholds
from chamber.errors import InputError
from chamber.injection import Injection, Spellings, is_control

NO_LABEL = "no label"
_PREFIXES = {"m": 1e-3, "u": 1e-6, "n": 1e-9}


def _is_control(treatment: str) -> bool:
    return treatment == NO_LABEL or is_control(treatment)


def _order(treatment: str) -> tuple[bool, str, float]:
    """The control comes first, and then each drug by its dose."""
    given = Injection.from_label(treatment)
    dose = float(given.dose or 0) * _PREFIXES.get(given.unit[:1], 1)
    return not _is_control(treatment), given.drug.casefold(), dose


def _with_treatments(tests: DataFrame, spellings: Spellings) -> DataFrame:
    """`Cocaine 10mg/kg` and `cocaine 10.0 mg/kg` are one treatment."""
    labels = (Injection.from_label(drug).label or NO_LABEL for drug in tests["drug"])
    return tests.assign(treatment=[spellings.first(n) for n in labels])


def _across(rows: DataFrame, by: str, measure: str, reference: str | None = None) -> Across:
    return across(zip(rows["subject"], rows[by], rows[measure], strict=True), reference)


@dataclass
class DrugStudy(Labelled):
    """The sessions of one origin and one protocol."""

    tests: DataFrame
    trials: DataFrame
    """With those of the baselines."""
    treatments: list[str]
    reference: str | None

    @cached_property
    def measures(self) -> dict[str, str]:
        """The title of each measure that some test series has."""
        swept, tests = self.tests["swept"].iloc[0], self.tests
        return {n: m.title.format(swept) for n, m in MEASURES.items() if tests[n].notna().any()}

    @property
    def swept_column(self) -> str:
        return SWEPT[self.tests["swept"].iloc[0]]

    def by_dose(self, measure: str) -> Across:
        """A rat's value is the mean of its test series."""
        return _across(self.tests, "treatment", measure, self.reference)

    def by_time(self, measure: str, treatment: str) -> Iterator[tuple[int, float, int, TTest]]:
        """Yield each test series' number, its mean minutes, its count of rats, and their mean."""
        own = self.tests[self.tests["treatment"] == treatment]
        minutes, found = own.groupby("test")["minutes"].mean(), _across(own, "test", measure)
        for test in sorted(found.means):
            yield int(test), minutes[test], len(found.values[test]), found.means[test]

    def lacking(self, measure: str) -> dict[str, int]:
        """By treatment, how many test series have a baseline, but no value of this measure."""
        tests = self.tests[self.tests[measure].isna() & (self.tests["baseline_session"] != "")]
        return {str(name): len(rows) for name, rows in tests.groupby("treatment", sort=False)}


def _reference(treatments: list[str], asked: str | None) -> str | None:
    if asked is not None:
        with suppress(InputError):
            return reference_drug(treatments, Injection.from_label(asked).label)
        return None
    controls = [treatment for treatment in treatments if _is_control(treatment)]
    return controls[0] if len(controls) == 1 else None


def studies(found: Sequence[Thresholds], reference: str | None = None) -> list[DrugStudy]:
    """Each subject's sessions must all be in one of `found`."""
    if not found:
        return []
    spellings = Spellings()
    series, every_trial = pd.concat(t.series for t in found), pd.concat(t.trials for t in found)
    tests = _with_treatments(series[series["part"] == "test"].reset_index(drop=True), spellings)
    if reference is not None:
        reference_drug(spellings.values(), Injection.from_label(reference).label)
    made = []
    for labels, own in groups(tests, "protocol", "origin", "swept"):
        treatments = sorted(set(own["treatment"]), key=lambda name: (_order(name), name))
        own = own.iloc[own["treatment"].map(treatments.index).argsort(kind="stable")]
        trials = every_trial.merge(own[["subject", "session_row", "swept"]].drop_duplicates())
        made.append(
            DrugStudy(
                {name: labels[name] for name in ("protocol", "origin")},
                own,
                _with_treatments(trials, spellings),
                treatments,
                _reference(treatments, reference),
            )
        )
    return made


def _labels(study: DrugStudy, treatment: str) -> dict[str, Any]:
    given = Injection.from_label(treatment)
    dose = {"drug": given.drug, "dose": float(given.dose or nan), "dose_unit": given.unit}
    return study.labels | {"treatment": treatment} | dose


def _interval(test: TTest, start: str = "") -> dict[str, float]:
    low, mean, high = test.interval
    return {f"{start}mean": mean, f"{start}low": low, f"{start}high": high}


def rat_rows(study: DrugStudy) -> Iterator[dict[str, Any]]:
    for labels, rows in groups(study.tests, "treatment", "subject"):
        counts = {"subject": labels["subject"], "test_series": len(rows)}
        yield _labels(study, labels["treatment"]) | counts | {n: rows[n].mean() for n in MEASURES}


def time_rows(study: DrugStudy) -> Iterator[dict[str, Any]]:
    for measure in study.measures:
        for treatment in study.treatments:
            for test, minutes, rats, mean in study.by_time(measure, treatment):
                own = {"measure": measure, "test": test, "minutes": minutes, "rats": rats}
                yield _labels(study, treatment) | own | _interval(mean)


def dose_rows(study: DrugStudy) -> Iterator[dict[str, Any]]:
    for measure in study.measures:
        found, lacking = study.by_dose(measure), study.lacking(measure)
        for treatment, mean in found.means.items():
            difference = found.differences.get(treatment)
            test = difference.test if difference else TTest((nan, nan, nan))
            yield {
                **_labels(study, treatment),
                **{"measure": measure, "rats": len(found.values[treatment])},
                **{"series_without": lacking.get(treatment, 0), **_interval(mean)},
                **{"reference": study.reference or "", **_interval(test, "difference_")},
                **{"p": test.p, "p_holm": difference.p_holm if difference else nan},
            }

"""Each series' measures as they are, before any comparison with the baseline."""

from collections.abc import Iterator
from math import isnan
from statistics import fmean
from typing import Any

import numpy as np
from pandas import DataFrame, Series

from chamber.analysis.frames import arrays
from chamber.analysis.labels import STRENGTHS
from chamber.analysis.prose import figure
from chamber.analysis.state_task import OWN
from chamber.analysis.thresholds import curve, staircase

SWEPT = {
    "frequency": "frequency_hz",
    "current": "current_ua",
    "power": "power_mw",
    "pulse": "pulse_us",
    "duration": "train_ms",
}
"""What a series can sweep, and its column in the table of trials."""
LEAST_RATE = 5
"""The rate, in presses a minute, below which a rat is not working."""

Measured = tuple[dict[str, Any], DataFrame]
"""A series' values, and its trials."""


def _strength_changed(trials: DataFrame, swept: list[str]) -> str | None:
    """Return `current` or `power`, if the operator changed it."""
    for name, column in SWEPT.items():
        if column not in STRENGTHS:
            continue
        known = ~np.isnan(values := trials[column].to_numpy())
        if known.any() and (not known.all() or (name not in swept and np.ptp(values))):
            return name
    return None


def _curve(trials: DataFrame, swept: list[str]) -> dict[str, Any]:
    values, presses, clock_s = arrays(trials, SWEPT[swept[0]], "presses", "clock_s")
    rates = 60 * presses / clock_s
    found: dict[str, Any] = {"max_rate_per_min": rates.max()}
    if changed := _strength_changed(trials, swept):
        return found | {"note": f"the {changed} was changed during the series"}
    if rates.max() < LEAST_RATE:
        return found | {"note": "no curve: the rat hardly pressed"}
    half_max, theta0 = curve.crossing(values, rates, 0.5), curve.theta_zero(values, rates)
    if curve.evidence_of_a_curve(values, presses, clock_s) < curve.LEAST_EVIDENCE:
        return found | {"note": f"no curve: the rate did not follow the {swept[0]}"}
    if isnan(half_max):
        return found | {"note": "the rate never fell to half"}
    note = "the rate never fell to a fifth" if isnan(theta0) else ""
    return found | {"half_max": half_max, "theta0": theta0, "note": note}


def _count_presses(trials: DataFrame) -> "Series[bool]":
    return trials["complete"] & trials["series"].notna() & (trials["schedule"] != "hold")


def may_have_series(trials: DataFrame) -> bool:
    """A quick test. If it fails, no session has a curve or a run."""
    return "run" in trials or bool(_count_presses(trials).any())


def curves(session: DataFrame, planned: int | None, resumed: bool) -> Iterator[Measured]:
    """The series that count presses. `planned` has the trials in a series, if known. A `resumed`
    session may begin in the middle of one, which has then lost its highest rates."""
    wanted = _count_presses(session)
    session = session[wanted & (session["clock_s"] > 0) & (session["frequency_hz"] > 0)]
    for _, phase in session.groupby("phase", sort=False):
        size = planned or phase["series"].value_counts().max()
        for number, trials in phase.groupby("series", sort=False):
            named = ["frequency", *trials["sweep"].iloc[0].split("+")]
            if not (swept := [n for n in SWEPT if n in named and trials[SWEPT[n]].nunique() > 1]):
                continue
            found = {"series": number, "swept": swept[0], "part": trials["part"].iloc[0]}
            found |= {c: trials[c].iloc[0] for n, c in SWEPT.items() if n not in swept}
            if resumed and len(trials) < size and trials.index[0] == session.index[0]:
                yield found | {"note": "the rest of an interrupted series"}, trials
                continue
            found |= _curve(trials, swept) | {"max_rewards": trials["rewards"].max()}
            if len(trials) >= size:
                found["total_rewards"] = trials["rewards"].sum()
            else:
                found["note"] = "; ".join(filter(None, ("cut short", found["note"])))
            yield found, trials


def _run(trials: DataFrame, column: str) -> dict[str, Any]:
    answered = trials["outcome"] == staircase.RESPONSE
    each = list(
        staircase.series_thresholds(
            [
                staircase.levels(own[column].tolist(), answered[own.index].tolist())
                for _, own in trials.groupby(OWN + "series", sort=False)
            ]
        )
    )
    known = [threshold for threshold in each if not isnan(threshold)]
    found: dict[str, Any] = {
        "latency_s": trials["outcome_latency_s"][answered].mean(),
        "each_series": " ".join(figure(threshold, "g") for threshold in each),
    }
    # Descending and ascending series err in opposite ways, so a mean needs both.
    if all(np.isfinite(each[way::2]).any() for way in (0, 1)):
        note = f"from {len(known)} of {len(each)} series" * (len(known) < len(each))
        return found | {"threshold": fmean(known), "note": note}
    if not answered.any():
        return found | {"note": "no threshold: the rat never responded"}
    return found | {"note": "no threshold: it takes a descending series and an ascending one"}


def runs(session: DataFrame) -> Iterator[Measured]:
    """The runs of a state task whose trials have the columns and outcomes of `current-threshold`.
    The current is that of each free train, as it was logged."""
    if not {"run", OWN + "series", "outcome"} <= set(session):
        return
    session = session[session["outcome"].isin([staircase.RESPONSE, staircase.NO_RESPONSE])]
    for name, column in SWEPT.items():
        if column in STRENGTHS:
            for number, trials in session[session[column] > 0].groupby("run", sort=False):
                if str(number).removesuffix(".0").isdigit():
                    yield (
                        {"series": float(str(number)), "swept": name} | _run(trials, column),
                        trials,
                    )

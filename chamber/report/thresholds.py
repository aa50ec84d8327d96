"""Rate curves and staircases with their thresholds, and a drug's effect on them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from math import isfinite

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from chamber.analysis.across import Interval, across, interval_text
from chamber.analysis.dataset import Dataset
from chamber.analysis.frames import groups, records
from chamber.analysis.labels import STRENGTHS, described
from chamber.analysis.thresholds import text
from chamber.analysis.thresholds.groups import DrugStudy, studies
from chamber.analysis.thresholds.series import SWEPT
from chamber.analysis.thresholds.staircase import NO_RESPONSE, RESPONSE
from chamber.analysis.thresholds.table import Thresholds, in_unit
from chamber.errors import InputError
from chamber.report import style
from chamber.report.parts import Block, Finding, Plot, ReportSection
from chamber.report.sheet import Sheet, sheet
from chamber.report.sweeps import means
from chamber.units import counted

_PERCENT = "% of baseline"
_MARKS = "Thin lines are rats. Marks are means across rats, with 95 % intervals."
_MAIN = ("theta0_pct", "max_rate_pct", "total_rewards_pct", "threshold_pct", "latency_pct")
"""The measures that the first screen gives."""


def _axis(swept: str) -> str:
    return style.FREQUENCY if swept == "frequency" else f"Train's {swept} ({text.UNITS[swept]})"


def _curves(axes: Axes, latest: DataFrame, trials: DataFrame, swept: str) -> None:
    along, trials = SWEPT[swept], trials[trials["series_row"].isin(latest.index)]
    for number, (row, series) in enumerate(zip(latest.index, records(latest), strict=True)):
        colour = style.shade(number, len(latest))
        cells = means(trials[trials["series_row"] == row], "rate_per_min", along)
        axes.plot(cells[along], cells["mean"], ".-", color=colour, lw=0.7)
        if threshold := series[in_unit("half_max", swept)]:
            half = series["max_rate_per_min"] / 2
            axes.plot(threshold, half, "D", color=colour, mec="k", mew=0.5, zorder=3)
    style.log_axis(axes, "x", _axis(swept), trials[along].dropna())
    axes.set(ylabel="Presses a minute", ylim=(0, None))


def _staircase(axes: Axes, trials: DataFrame, swept: str) -> None:
    for outcome, face in ((RESPONSE, style.COLOURS[0]), (NO_RESPONSE, "none")):
        own = trials[trials["outcome"] == outcome]
        look = {"color": style.COLOURS[0], "mfc": face, "mew": 0.4}
        axes.plot(own["start_s"] / 60, own[SWEPT[swept]], "o", ms=2, **look)  # type: ignore[arg-type]
    axes.set(xlabel="Minutes in the session", ylabel=_axis(swept))


def _trend(figure: Sheet, axes: Axes, series: DataFrame, column: str, label: str) -> None:
    series = series.reset_index(drop=True)
    series["drug"] = series["drug"].mask(series["part"].isin(["discarded", "baseline"]), "")
    drugs = [*groups(series, "drug", *STRENGTHS)]
    for number, (_, rows) in enumerate(drugs):
        axes.plot(rows.index + 1, rows[column], **style.points(number))
    if len(known := series[column].dropna()):
        style.log_axis(axes, "y", label, [known.min() / 1.2, known.max() * 1.2])
    else:
        axes.set(ylabel=label, yticks=[])
    style.whole_numbers(axes, "Series, in order", len(series))
    axes.set_title("All sessions" if len(known) else "No series has a threshold")
    if len(drugs) > 1:
        names = (described(labels) or "no drug" for labels, _ in drugs)
        figure.key += style.key(names, style.points)


def of_subjects(data: Dataset, found: Thresholds, has_runs: bool) -> Iterator[Block]:
    """Either the runs of the discrete-trial procedure, or the rate curves."""
    series = found.series[(found.series["each_series"] != "") == has_runs]
    for labels, own in groups(series, "subject", "origin", "swept"):
        name, swept = described({n: labels[n] for n in ("subject", "origin")}), labels["swept"]
        figure, (left, right) = sheet(name, 2)
        last, unit = own["session_row"].iloc[-1], text.UNITS[swept]
        if has_runs:
            _staircase(left, data.trials[data.trials["session_row"] == last], swept)
            _trend(figure, right, own, in_unit("threshold", swept), f"Threshold ({unit})")
            title, caption = "staircase", "each trial of the latest session, filled if answered"
        else:
            _curves(left, own[own["session_row"] == last], found.trials, swept)
            _trend(figure, right, own, in_unit("half_max", swept), f"Half-maximal {swept} ({unit})")
            title = f"rate-{swept}"
            caption = (
                "each series of the latest session, from dark (first) to light (last); a diamond "
                "marks its threshold"
            )
        left.set_title("Latest session")
        caption = f"Left: {caption}. Right: the threshold of every series that has one."
        yield Plot(f"{title} {name}", figure, caption, [labels["origin"]])
        yield text.series_grid(name, own)


def _means(axes: Axes, places: list[float], intervals: list[Interval], look: int) -> None:
    low, mean, high = np.reshape(intervals, (-1, 3)).T
    style.error_bars(axes, places, mean, low, high, lw=0.9, **style.look(look))


def _panels(study: DrugStudy, title: str) -> tuple[Sheet, dict[str, Axes]]:
    figure, panels = sheet(f"{study.name}: {title}", len(study.measures))
    for axes, name in zip(panels, study.measures.values(), strict=True):
        axes.axhline(100, color=style.GREY, lw=0.6, zorder=0)
        axes.set(title=name, ylabel=_PERCENT)
    return figure, dict(zip(study.measures, panels, strict=True))


def _draw_time(study: DrugStudy) -> Sheet:
    figure, panels = _panels(study, "time course")
    along = "minutes" if study.tests["minutes"].notna().all() else "test"
    for measure, axes in panels.items():
        for look, treatment in enumerate(study.treatments):
            own = study.tests[study.tests["treatment"] == treatment]
            for _, rat in own.groupby("subject"):
                line = rat.groupby("test", as_index=False)[["minutes", measure]].mean()
                colour = style.look(look)["color"]
                axes.plot(line[along], line[measure], ".-", ms=2, lw=0.4, alpha=0.4, color=colour)
            points = [*study.by_time(measure, treatment)]
            places = [minutes if along == "minutes" else test for test, minutes, _, _ in points]
            _means(axes, places, [mean.interval for *_, mean in points], look)
        axes.set_xlabel("Minutes since the injection" if along == "minutes" else "Test series")
        axes.set_xlim(left=0)
    figure.key += style.key(study.treatments)
    return figure


def _draw_doses(study: DrugStudy) -> Sheet:
    figure, panels = _panels(study, "doses")
    places = range(len(study.treatments))
    for measure, axes in panels.items():
        found = study.by_dose(measure)
        for rat in study.tests["subject"].unique():
            own = [found.values.get(name, {}).get(rat, np.nan) for name in study.treatments]
            axes.plot(places, own, ".-", ms=2, lw=0.4, color=style.GREY)
        for place, name in enumerate(study.treatments):
            if name in found.means:
                _means(axes, [place + 0.12], [found.means[name].interval], place)
        style.categories(axes, style.short_apart(study.treatments, 24))
    return figure


def _draw_mcr(study: DrugStudy) -> Sheet:
    figure, (axes,) = sheet(f"{study.name}: %MCR")
    trials, along = study.trials[study.trials["mcr_pct"].notna()], study.swept_column
    tests = trials[trials["part"] == "test"]
    parts = [tests[tests["treatment"] == name] for name in study.treatments]
    for look, own in enumerate([*parts, trials[trials["part"] == "baseline"]]):
        found = across(zip(own["subject"], own[along], own["mcr_pct"], strict=True)).means
        values = sorted(value for value in found if isfinite(float(value)))
        _means(axes, [*map(float, values)], [found[value].interval for value in values], look)
    style.log_axis(axes, "x", _axis(study.tests["swept"].iloc[0]), trials[along].dropna())
    axes.set_ylabel("Rewards, %MCR")
    baseline = ["baseline"] * bool((trials["part"] == "baseline").any())
    figure.key += style.key([*study.treatments, *baseline])
    return figure


def drug_studies(found: Sequence[Thresholds], references: Sequence[str]) -> list[DrugStudy]:
    """Each of `references` may be meant for another analysis, such as a phase of the mountain."""
    for reference in references:
        with suppress(InputError):
            return studies(found, reference)
    return studies(found)


def _told(study: DrugStudy, treatment: str) -> Iterator[str]:
    for measure in (name for name in _MAIN if name in study.measures):
        found, title = study.by_dose(measure), study.measures[measure]
        if not (mean := found.means.get(treatment)):
            yield f"{title} could not be measured"
            continue
        words = f"{title} {interval_text(mean.interval, '.0f')}"
        if (difference := found.differences.get(treatment)) and isfinite(difference.p_holm):
            words += f", Holm's p = {difference.p_holm:.2g} against {study.reference}"
        lacking = study.lacking(measure).get(treatment)
        yield words + f", without {lacking} series that had none" * bool(lacking)


def findings(found: Sequence[DrugStudy]) -> Iterator[Finding]:
    for study in (each for each in found if each.measures):
        for name in [n for n in study.treatments if n != study.reference] or study.treatments:
            rats = counted(
                study.tests["subject"][study.tests["treatment"] == name].nunique(), "rat"
            )
            told = "; ".join(_told(study, name))
            yield Finding(f"{study.name}, {name}, in {rats}, as % of baseline: {told}.")


def time_courses(found: Sequence[DrugStudy]) -> Iterator[Plot]:
    for study in (each for each in found if each.measures):
        name, caption = study.labels["protocol"], f"Each test series, at its middle. {_MARKS}"
        yield Plot(f"time course {name}", _draw_time(study), caption, [study.labels["origin"]])


def _of_study(study: DrugStudy) -> Iterator[Block]:
    origins, name = [study.labels["origin"]], study.labels["protocol"]
    if study.measures:
        caption = f"The mean of each rat's test series. {_MARKS}"
        yield Plot(f"doses {name}", _draw_doses(study), caption, origins)
    if "mcr_pct" in study.measures:
        caption = (
            "Each trial's rewards, as a percentage of the baseline series' mean highest count: "
            "means across rats, with 95 % intervals."
        )
        yield Plot(f"MCR {name}", _draw_mcr(study), caption, origins)
    yield from text.study_text(study)


def drug_effects(found: Sequence[DrugStudy]) -> ReportSection:
    return ReportSection("Drug effects", chain.from_iterable(map(_of_study, found)))

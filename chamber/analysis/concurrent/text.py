"""The tables and sentences that the commands and the report share."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

from chamber.analysis.concurrent.changes import Changes, Searched
from chamber.analysis.concurrent.lines import Line
from chamber.analysis.concurrent.matching import Matching, Pooled
from chamber.analysis.concurrent.transitions import CERTAIN, Lags, Transition

MOST_POINTS = 8
"""Listed on one row of a table."""


class Listing(NamedTuple):
    caption: str
    headings: Sequence[str]
    rows: list[list[str]]


def _cell(value: float | None, form: str) -> str:
    return "" if value is None or isnan(value) else f"{value:{form}}"


def _bounded(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.3g} [{interval[0]:.3g}, {interval[1]:.3g}]"


def schedule(pool: Pooled) -> str:
    return (
        f"VI {pool.vi_s:g} s against {pool.other_vi_s:g} s" if pool.vi_s else f"{pool.side} lever"
    )


def sessions(found: Matching) -> Listing:
    rows = [
        [
            *(whole.session if lever == "left" else "", lever),
            *map(str, (side.responses, side.rewards, side.stays)),
            *(_cell(s, ".2f") for s in (side.stay_total_s, side.mean_stay_s, side.mean_travel_s)),
            *(_cell(60 * hz, ".2f") for hz in (side.income_hz, side.leaving_hz)),
        ]
        for whole in found.sessions
        for lever, side in (("left", whole.left), ("right", whole.right))
    ]
    headings = ("session", "lever", "responses", "rewards", "stays", "total s", "mean s")
    return Listing("Stays", (*headings, "travel s", "income /min", "leaving /min"), rows)


def schedules(found: Matching) -> Listing:
    rows = [
        [
            *(schedule(pool), str(pool.stays), _cell(pool.mean_stay_s, ".2f")),
            *(
                _cell(v, ".2f")
                for v in (pool.variation, pool.mean_travel_s, pool.shortest_travel_s)
            ),
        ]
        for pool in found.schedules
    ]
    headings = ("side", "stays", "mean s", "SD / mean", "travel s", "least travel s")
    return Listing("Stays by schedule", headings, rows)


def transitions(found: list[Transition]) -> Listing:
    rows = [
        [
            t.session,
            *(_cell(s, ".0f") for s in (t.scheduled_s, t.reward_change_s, t.stay_change_s)),
            *(_cell(t.lag, ".2f"), _cell(t.rat_changed_s, ".0f"), _cell(t.probability, ".3f")),
            t.note,
        ]
        for t in found
    ]
    headings = ("session", "scheduled s", "rewards s", "stays s", "lag", "rat changed s")
    return Listing("When rewards and stays changed", (*headings, "P(change) then", "note"), rows)


def lags(found: Lags) -> Iterator[str]:
    if found.transitions:
        yield f"Both rewards and stays show {found.measured} of {found.transitions} changes."
    if found.measured:
        yield (
            f"Median lag {found.median_lag:.2f}, or {found.median_delay_s:.0f} s; "
            f"{found.share_positive:.0%} of lags are positive."
        )
        yield (
            "When the rat changed, the ideal detector's probability of a change had a median of "
            f"{found.median_probability:.3f}, and was below {CERTAIN} "
            f"in {found.share_uncertain:.0%}."
        )


def _equation_2(title: str, line: Line) -> str:
    return (
        f"{title}: a = {_bounded(line.slope, line.slope_interval)}, "
        f"b = {_bounded(line.intercept, line.intercept_interval)} a second; "
        f"R² {line.r_squared:.2f} over {line.points} conditions."
    )


def fits(found: Matching) -> Iterator[str]:
    if line := found.equation_1:
        yield (
            f"Equation 1: log stay ratio on log income ratio has slope "
            f"{_bounded(line.slope, line.slope_interval)}, where 1 is matching, and bias to the "
            f"left {_bounded(line.intercept, line.intercept_interval)}; "
            f"R² {line.r_squared:.2f} over {line.points} conditions."
        )
    if found.equation_2:
        yield _equation_2("Equation 2", found.equation_2)
    if found.equation_2_lower:
        yield _equation_2("Without the highest overall rate", found.equation_2_lower)
    if last := found.preceding:
        yield (
            "Preceding intervals: log stay on their log ratio has slope "
            f"{_bounded(last.slope, last.slope_interval)}, where 0 is no effect and full "
            f"tracking gives up to 0.5; R² {last.r_squared:.4f} over {last.stays} unrewarded stays."
        )


def series(found: list[Searched]) -> Listing:
    rows = []
    for own in found:
        points, time = own.change_points, own.change_time
        listed = " ".join(map(str, points[:MOST_POINTS])) + " …" * (len(points) > MOST_POINTS)
        rows.append(
            [
                *(own.session, f"{own.lever or ''} {own.kind}".strip(), str(own.events)),
                *(str(len(points)), listed, _cell(own.ideal_logit, ".1f")),
                "{:.5g} [{:.5g}, {:.5g}]".format(time.mode, *time.interval) if time else own.note,
            ]
        )
    headings = ("source", "series", "events", "changes", "after events", "ideal logit")
    return Listing("Changes of rate", (*headings, "time, if one change"), rows)


def points(found: Searched) -> Listing:
    rows = [
        [
            *(str(p.event), f"{p.time:.6g}", f"{p.logit:.2f}", str(p.noticed)),
            *(f"{p.rate_before:.3g}", f"{p.rate_after:.3g}"),
        ]
        for p in found.changes
    ]
    headings = ("after event", "time", "logit", "noticed at", "rate before", "rate after")
    return Listing("Change points", headings, rows)


def false_changes(found: Changes) -> str:
    stable = found.false_changes
    often = f"a change about once in {stable.one_in:.0f} events" if stable.one_in else "no change"
    return (
        f"Where the rate is constant, a criterion of {found.criterion:g} finds {often} "
        f"({stable.changes} in {stable.events} simulated events, in series of "
        f"{stable.series_length})."
    )

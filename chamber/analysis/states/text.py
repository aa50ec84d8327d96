"""A portrait as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator
from math import isnan

from chamber.analysis.states.portrait import Portrait

Listing = tuple[str, tuple[str, ...], list[tuple[str, ...]]]
"""A caption, headings and rows."""

CHANCES = {
    "quit_at_start": "Gives up as the lever returns",
    "no_pause": "Otherwise, presses at once",
    "quit_on_release": "Gives up as a hold ends",
    "tap_on_release": "Otherwise, the release is a tap",
}


def _figure(value: float | None, form: str) -> str:
    return "" if value is None or isnan(value) else f"{value:{form}}"


def _states(portrait: Portrait) -> Iterator[tuple[str, ...]]:
    for name, activity in portrait.activities.items():
        own = name, str(activity.dwells), str(activity.censored), f"{activity.aic:.1f}"
        lead: tuple[str, ...] = (*own, _figure(activity.payoff_gain, ".1f"))
        for state in activity.mixture.states:
            mean = f"{state.mean_s:.3g}" + (f" to {state.longest_s:.3g}" if state.longest_s else "")
            curve = _figure(state.slope, ".2f"), _figure(state.middle, ".2f")
            yield *lead, f"{state.weight:.2f}", f"{state.shape:.3g}", mean, *curve
            lead = ("",) * len(lead)


def listings(portrait: Portrait) -> Iterator[Listing]:
    if portrait.activities:
        yield (
            "Hidden states. A shape of 1 is exponential. Gain is the fall in AIC if means follow "
            "the payoff; slope and middle are in log10 payoff.",
            (
                *("activity", "dwells", "censored", "AIC", "gain"),
                *("weight", "shape", "mean (s)", "slope", "middle"),
            ),
            list(_states(portrait)),
        )
    chances: list[tuple[str, ...]] = [
        (
            *(CHANCES[name], f"{c.occasions.sum():.0f}", f"{c.overall:.3f}"),
            *(f"{value:.2f}" for value in (c.odds.intercept, c.odds.slope, c.slope_error)),
            _figure(c.r_squared, ".3f"),
        )
        for name, c in portrait.chances.items()
    ]
    if chances:
        yield (
            "Probabilities, whose log odds are intercept + slope × log10 payoff.",
            ("event", "occasions", "overall", "intercept", "slope", "its SE", "R²"),
            chances,
        )
    checks: list[tuple[str, ...]] = []
    for name, c in portrait.markov.items():
        if not c:
            checks.append((name, *[""] * 6, "too few pairs to tell"))
            continue
        shares = c.payoff_beyond_work, c.work_alone, c.work_beyond_payoff, c.work_within_cells
        verdict = "holds" if c.holds else "fails"
        checks.append(
            (name, str(c.pairs), *(f"{s:.4f}" for s in shares), f"{c.p_value:.2g}", verdict)
        )
    if checks:
        yield (
            "Markov checks: the share of variance in log duration that the payoff and the work "
            "bout just before explain.",
            (
                *("activity", "pairs", "payoff beyond work", "work alone", "work beyond payoff"),
                *("work within cells", "p", "Markov property"),
            ),
            checks,
        )


def extrapolation(portrait: Portrait) -> str:
    ways = {
        "with the chain run through the trial": portrait.r_squared,
        "from one encounter, as in the paper": portrait.r_squared_paper,
    }
    found = [f"R² = {value:.3f} {way}" for way, value in ways.items() if value is not None]
    return f"Extrapolated time allocation: {'; '.join(found)}." if found else ""

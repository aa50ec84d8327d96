"""Hidden states: the figures of Breton's chapter 5."""

from collections.abc import Iterator

import numpy as np

from chamber.analysis.states import survival, text
from chamber.analysis.states.fit import PortraitData, gather, portray
from chamber.analysis.states.measures import state_measures
from chamber.analysis.states.portrait import PLURALS, Portrait
from chamber.report import style
from chamber.report.cohort import keep_for_cohort
from chamber.report.parts import Block, Context, Plot, ReportSection, choose_drawn
from chamber.report.sheet import Sheet, sheet

PAYOFF = "log10 payoff"
_BANDS = (-0.15, 0.15)
_BAND_NAMES = ("log10 payoff below −0.15", "−0.15 to 0.15", "above 0.15")
_LEAST_IN_BAND = 5


def _survivors(portrait: Portrait) -> Sheet:
    figure, panels = sheet(portrait.name, len(portrait.activities), 4, 1.9, sharey=True)
    looks = [style.look(band) | {"color": style.shade(band, 3)} for band in range(3)]
    for axes, (name, activity) in zip(panels, portrait.activities.items(), strict=True):
        sample = portrait.samples[name]
        bands = np.digitize(sample.log_payoff, _BANDS)
        ends_s = np.percentile(sample.duration_s[sample.ended], [2, 100])
        for band, look in enumerate(looks):
            rows = np.flatnonzero(sample.entered & (bands == band))
            if len(rows) < _LEAST_IN_BAND:
                continue
            time_s = np.geomspace(ends_s[0], min(ends_s[1], sample.duration_s[rows].max()), 97)
            seen = survival.observed(sample, rows, time_s[::4])
            axes.plot(time_s[::4], np.where(seen > 0, seen, np.nan), ls="", ms=2, **look)
            curve = survival.fitted(activity, sample, rows, time_s)
            axes.plot(time_s, np.maximum(curve, 1e-9), color=look["color"], lw=0.8)
        style.log_axis(axes, "x", "Duration (s)", ends_s)
        axes.set_title(PLURALS[name].capitalize())
    style.log_axis(panels[0], "y", "Share that last longer", [0.003, 1])
    figure.key += zip(_BAND_NAMES, looks, strict=True)
    return figure


def _means(portrait: Portrait) -> Sheet:
    figure, panels = sheet(portrait.name, len(portrait.activities), 4, 1.9, sharex=True)
    for axes, (name, activity) in zip(panels, portrait.activities.items(), strict=True):
        tried = portrait.samples[name].log_payoff
        x = np.linspace(tried.min(), tried.max(), 80)
        mean_s = activity.mixture.mean_s(x)
        states_s = [state.mean_at_s(x) for state in activity.mixture.states]
        if len(states_s) > 1:
            axes.plot(x, np.transpose(states_s), ":", color=style.GREY, lw=0.8)
        axes.plot(x, mean_s, color="k")
        axes.plot(activity.log_payoff, activity.means_s, **style.points(0))
        style.log_axis(axes, "y", "", np.concatenate([mean_s, activity.means_s, *states_s]))
        axes.set(title=PLURALS[name].capitalize(), xlabel=PAYOFF)
        axes.locator_params("x", nbins=3)
    panels[0].set_ylabel("Mean duration (s)")
    return figure


def _ratios(portrait: Portrait) -> Sheet:
    figure, (axes,) = sheet(portrait.name, height_in=1.3)
    ratios = [activity.log_likelihood_ratio for activity in portrait.activities.values()]
    bars = axes.barh(range(len(ratios)), ratios, 0.6)
    style.named_ticks(axes.yaxis, (PLURALS[name].capitalize() for name in portrait.activities))
    axes.bar_label(bars, fmt="%.0f", padding=2, size=7)
    axes.set(xscale="symlog", xlabel="ln likelihood ratio", xlim=(0, 8 * max(1, *ratios)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    return figure


def _chances(portrait: Portrait) -> Sheet:
    figure, panels = sheet(portrait.name, len(portrait.chances), 4, 1.9, sharey=True)
    for axes, (name, chance) in zip(panels, portrait.chances.items(), strict=True):
        seen = chance.occasions >= 1
        counts, z = chance.occasions[seen], 1.96
        share = np.clip(chance.events[seen] / counts, 0, 1)
        centre = (share * counts + z**2 / 2) / (counts + z**2)
        half = z * np.sqrt(counts * share * (1 - share) + z**2 / 4) / (counts + z**2)
        bars = share, centre - half, centre + half
        style.error_bars(axes, chance.log_payoff[seen], *bars, lw=0.5, ms=2.4, **style.points(0))
        x = np.linspace(chance.log_payoff.min(), chance.log_payoff.max(), 80)
        axes.plot(x, chance.odds.at(x), color="k")
        axes.set(xlabel=PAYOFF, ylim=style.SHARE)
        axes.locator_params("x", nbins=3)
        axes.set_title(text.CHANCES[name], size=7)
    panels[0].set_ylabel("Probability")
    return figure


def _extrapolated(portrait: Portrait) -> Sheet:
    cells = portrait.cells
    assert cells is not None
    figure, panels = sheet(portrait.name, 2, height_in=3.3)
    ways = (
        ("extrapolated", "time_allocation_later", "Through the trial", portrait.r_squared),
        ("extrapolated_paper", "time_allocation", "From one encounter", portrait.r_squared_paper),
    )
    labels = "Observed, from the first reward on", "Observed, in whole trials"
    for axes, (x, y, title, r_squared), label in zip(panels, ways, labels, strict=True):
        axes.plot([0, 1], [0, 1], color=style.GREY, lw=0.6)
        axes.plot(cells[x], cells[y], **style.points(0))
        axes.set(xlim=style.SHARE, ylim=style.SHARE, ylabel=label)
        axes.set_xlabel("Extrapolated time allocation")
        axes.set_title(title if r_squared is None else f"{title}: R² = {r_squared:.2f}")
    return figure


_FIGURES = {
    "survivors": (
        _survivors,
        "Log-survivor plots, after each trial's first reward. Points are Kaplan–Meier estimates, "
        "and lines the fit. A curve levels off where the rat has given up.",
    ),
    "dwell times": (
        _means,
        "Mean duration against payoff. Points are observed means, in which a censored dwell "
        "counts for as long as the fit expects. The line is the fit, and dotted lines its states.",
    ),
    "likelihood ratios": (
        _ratios,
        "How much better each mixture fits than one exponential that ignores the payoff.",
    ),
    "probabilities": (
        _chances,
        "How encounters start and holds end: shares with Wilson's 95 % intervals, and the fit.",
    ),
    "extrapolation": (
        _extrapolated,
        "Time allocation, observed against extrapolated: a point for each frequency and price.",
    ),
}


def _blocks(portrait: Portrait, drawn: bool) -> Iterator[Block]:
    yield from text.of_portrait(portrait)
    wanted = *[portrait.activities] * 3, portrait.chances, portrait.cells is not None
    for (name, (draw, caption)), data in zip(_FIGURES.items(), wanted, strict=True):
        if drawn and data:
            origins = [portrait.labels["origin"]]
            yield Plot(f"{name} {portrait.name}", draw(portrait), caption, origins)


def _sections(context: Context, begun: list[PortraitData]) -> Iterator[ReportSection]:
    drawn = [fit for fit, wanted in choose_drawn(context.session_fits) if wanted]
    fits = [(own.fit, portray(own)) for own in begun]
    keep_for_cohort(context, "Hidden states", [own for _, own in fits], state_measures)
    for fit, portrait in fits:
        job = _blocks(portrait, any(fit is other for other in drawn))
        yield ReportSection(f"Hidden states: {fit.name}", job)


def states(context: Context) -> Iterator[ReportSection]:
    """A section for each fit that found a mountain. A helper can begin to fit them at once."""
    return _sections(context, [*gather(context.data, context.session_fits, context.team.ahead)])

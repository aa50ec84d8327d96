"""Pauses after priming, and reward encounters: Breton's figures 3.3 to 3.9 and 4.2 to 4.7."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from chamber.analysis.pauses import text
from chamber.analysis.pauses.encounters import CHANGES, Encounters, encounters
from chamber.analysis.pauses.measures import encounter_measures, pause_measures
from chamber.analysis.pauses.priming import Comparison, Pauses, pauses
from chamber.report import style
from chamber.report.cohort import keep_for_cohort
from chamber.report.parts import Block, Context, Plot, ReportSection, choose_drawn
from chamber.report.sheet import Sheet, sheet

_PAUSE = "Pause after priming (s)"


def _bars(axes: Axes, comparison: Comparison, colours: Sequence[str]) -> None:
    for place, group in enumerate(comparison.groups):
        if group.trials:
            error, cut = group.error_s, group.mean_censored
            edge, face = colours[place], "w" if cut else colours[place]
            axes.bar(place, group.mean_s, 0.65, hatch="////" * cut, ec=edge, fc=face)
            style.upright(axes, place, group.mean_s - error, group.mean_s + error, color="k")
    names = [str(g.level).capitalize().replace(" ", "\n") for g in comparison.groups]
    counts = [f"{g.censored}/{g.trials}" for g in comparison.groups]
    style.categories(axes, [f"{c}\n{n}" for c, n in zip(counts, names, strict=True)])


def _gradient(axes: Axes, comparison: Comparison, label: str) -> None:
    x, y, error, cut = np.array(
        [(g.level, g.mean_s, g.error_s, g.mean_censored) for g in comparison.groups], float
    ).T
    colour = style.COLOURS[2]
    style.error_bars(axes, x, y, y - error, y + error, color=colour)
    axes.plot(x[cut == 0], y[cut == 0], "o", color=colour, zorder=3)
    axes.plot(x[cut == 1], y[cut == 1], "^", color=colour, mfc="w", ms=4.5, zorder=3)
    style.log_axis(axes, "x", label, x)


def _draw_pauses(found: Pauses) -> Sheet:
    price = "Price of the test before (s)"
    panels = [
        ("By kind of trial", "", found.by_kind),
        ("Trailing, by the test before", "", found.by_test_before),
        (
            "Trailing, after the same price",
            "Test's pulse frequency (Hz)",
            found.by_frequency_before,
        ),
        ("Trailing, after a strong train", price, found.by_price_of_strong),
        ("Trailing, after a weak train", price, found.by_price_of_weak),
    ]
    shown = [(title, label, comparison) for title, label, comparison in panels if comparison]
    figure, every = sheet(found.name, len(shown))
    for axes, (title, label, comparison) in zip(every, shown, strict=True):
        if label:
            _gradient(axes, comparison, label)
        else:
            _bars(axes, comparison, style.COLOURS if axes is every[0] else style.COLOURS[2:3] * 3)
        if axes is not every[0]:
            for group, colour in zip(found.by_kind.groups[:2], style.COLOURS, strict=False):
                axes.axhline(group.mean_s, color=colour, ls="--", lw=0.7)
        axes.set(title=title, ylabel=_PAUSE)
    top = max(axes.get_ylim()[1] for axes in every)
    for axes in every:
        axes.set_ylim(-0.03 * top, top)
    if len(shown) > 1:
        for kind, colour in zip(("leading", "test"), style.COLOURS, strict=False):
            figure.key.append((f"Mean on {kind} trials", {"color": colour, "ls": "--", "lw": 0.7}))
    return figure


def _draw_costs(found: Pauses) -> Sheet:
    count = 2 * bool(found.by_cost) + bool(found.by_low_payoff)
    figure, panels = sheet(found.name, count, sharey=True)
    if found.by_cost:
        for number, train in enumerate(("strong", "weak")):
            rows = [
                (p.log10_cost_ratio, p.log10_price_ratio, p.pauses.mean_s, p.pauses.error_s)
                for p in found.by_cost
                if p.train == train
            ]
            figure.key.append((f"After a {train} train", style.look(number)))
            *ratios, y, error = np.reshape(rows, (-1, 4)).T
            for axes, x in zip(panels, ratios, strict=False):
                style.error_bars(axes, x, y, y - error, y + error, **style.look(number))
        for axes, name in zip(panels, ("subjective price", "price"), strict=False):
            axes.axvline(0, color=style.GREY, lw=0.6)
            axes.set(title=f"Trailing, by {name}", xlabel="log10 of test over bracket")
    if found.by_low_payoff:
        _bars(panels[-1], found.by_low_payoff, [style.COLOURS[0], *style.COLOURS[2:3] * 3])
        panels[-1].set_title("After a low payoff")
    panels[0].set_ylabel(_PAUSE)
    return figure


def _draw_settling(odds_axes: Axes, count_axes: Axes, found: Encounters) -> None:
    odds = [c.log10_bayes_factor for c in found.cells if c.log10_bayes_factor is not None]
    counts = [c.rewards_to_settle for c in found.cells if c.rewards_to_settle]
    finite = np.clip([x for x in odds if np.isfinite(x)], -2.25, 2.25)
    odds_axes.hist(finite, np.arange(-2.5, 2.6, 0.5).tolist(), rwidth=0.9)
    odds_axes.bar(3.25, len(odds) - len(finite), 0.45, color=style.GREY)
    odds_axes.axvline(0, color="k", lw=0.5)
    names = "<−2", "−1", "0", "1", ">2", "∞"
    style.named_ticks(odds_axes.xaxis, names, [-2.25, -1, 0, 1, 2.25, 3.25])
    odds_axes.set_xlabel("log10 Bayes factor (above 0: step)")
    count_axes.bar(*np.unique(counts, return_counts=True))
    style.whole_numbers(count_axes, "Rewards before pauses settle", most := max([CHANGES, *counts]))
    count_axes.xaxis.set_major_locator(FixedLocator(range(1, most + 1, 1 + most // 13)))
    for axes in (odds_axes, count_axes):
        axes.set(ylabel="Frequency and price pairs", ylim=(0, max(1, axes.get_ylim()[1])))
        axes.yaxis.set_major_locator(style.counting())


def _has_odds(found: Encounters) -> bool:
    return any(cell.log10_bayes_factor is not None for cell in found.cells)


def _draw_encounters(found: Encounters) -> Sheet:
    figure, panels = sheet(found.name, 4 if _has_odds(found) else 2, 2, 2.0)
    changes, work = panels[-2:]
    if _has_odds(found):
        _draw_settling(panels[0], panels[1], found)
    x, y, error = np.reshape([(c.reward, c.mean, c.error) for c in found.changes], (-1, 3)).T
    style.error_bars(changes, x, y, y - error, y + error, **style.look(0))
    changes.set(ylabel="Change in time allocation", ylim=(0, 1.1 * changes.get_ylim()[1]))
    style.whole_numbers(changes, "Reward", CHANGES)
    changes.xaxis.set_major_locator(FixedLocator(range(1, CHANGES + 1)))
    kinds = {"the first reward": found.first_work, "later rewards": found.later_work}
    for number, (name, own) in enumerate(kinds.items()):
        points = [(b.price_s, b.mean, *b.interval) for b in own.by_price if b.rewards]
        x, y, low, high = np.reshape(points, (-1, 4)).T
        aside = x * 1.02 ** (2 * number - 1)
        style.error_bars(work, aside, y, low, high, lw=0.5, **style.points(number))
        figure.key.append((f"Work bouts for {name}", style.points(number)))
    work.axhline(2, color=style.GREY, ls="--", lw=0.6)
    work.set(ylabel="Work bouts for a reward", ylim=(0, None))
    style.log_axis(work, "x", style.PRICE, [b.price_s for b in found.first_work.by_price])
    return figure


def _pauses(found: Pauses, drawn: bool) -> Iterator[Block]:
    if drawn:
        caption = (
            "Robust means, with their standard errors. Hatched bars and open triangles rest on "
            f"pauses censored at {found.limit_s:.4g} s, and are lower bounds. Below each bar: "
            "censored pauses / trials."
        )
        yield Plot(f"pauses {found.name}", _draw_pauses(found), caption, [found.labels["origin"]])
    if drawn and (found.by_cost or found.by_low_payoff):
        caption = (
            "Cost against payoff. A rat that goes by subjective price and strength pauses briefly "
            "only after a test that cost as much as a bracket trial. One that goes by payoff alone "
            "also does so after the dearest tests of the price sweep (strong) and of the radial "
            f"sweep (weak). A mean of {found.limit_s:.4g} s is a lower bound."
        )
        yield Plot(f"costs {found.name}", _draw_costs(found), caption, [found.labels["origin"]])
    yield from text.of_pauses(found)
    yield text.PAUSES_KEY


def _encounters(found: Encounters, drawn: bool) -> Iterator[Block]:
    if drawn:
        caption = (
            "The unsigned change from the encounter before each reward to the one after, with "
            "standard errors; and work bouts for a trial's first reward and for later ones, with "
            "95 % family-wise intervals."
        )
        if _has_odds(found):
            caption += (
                " Above them: Breton's comparison of step and gradual change, which is infinite "
                "where no trial earned a second reward."
            )
        origins = [found.labels["origin"]]
        yield Plot(f"encounters {found.name}", _draw_encounters(found), caption, origins)
    yield from text.of_encounters(found)
    yield text.ENCOUNTERS_KEY


def pauses_and_encounters(context: Context) -> Iterator[ReportSection]:
    of_pauses, of_encounters = pauses(context.data), encounters(context.data)
    keep_for_cohort(context, "Pauses", of_pauses, pause_measures)
    for primed, drawn in choose_drawn(of_pauses):
        yield ReportSection(f"Pauses: {primed.name}", _pauses(primed, drawn))
    keep_for_cohort(context, "Encounters", of_encounters, encounter_measures)
    for found, drawn in choose_drawn(of_encounters):
        yield ReportSection(f"Encounters: {found.name}", _encounters(found, drawn))

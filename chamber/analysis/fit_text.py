"""A fit of the mountain in words and rows, for the terminal and the report alike."""

from chamber.analysis.mountain import Estimate, Fit, Interval

Rows = tuple[tuple[str, ...], list[tuple[object, ...]]]
"""Headings, and the rows below them."""


def _estimate(estimate: Estimate | None) -> str:
    if not estimate:
        return "not pinned down"
    return f"{estimate.value:.3g} ({estimate.interval[0]:.3g} to {estimate.interval[2]:.3g})"


def _shift(interval: Interval | None) -> str:
    return "{1:+.3f} ({0:+.3f} to {2:+.3f})".format(*interval) if interval else ""


def conditions(fit: Fit) -> Rows:
    return ("condition", "trials", "Fhm, Hz", "Pe, s"), [
        (c.name, c.trials.size, _estimate(c.fhm_hz), _estimate(c.pe_s)) for c in fit.conditions
    ]


def shifts(fit: Fit) -> Rows:
    return (f"shift from {fit.conditions[0].name}", "log10 Fhm", "log10 Pe"), [
        (c.name, _shift(c.log10_fhm_shift), _shift(c.log10_pe_shift))
        for c in fit.conditions
        if c.log10_fhm_shift or c.log10_pe_shift
    ]


def remarks(fit: Fit) -> list[str]:
    """The shared parameters, and how good the fit is."""
    lines = []
    if fit.r_squared is not None:
        lines.append("; ".join(f"{name} {_estimate(e)}" for name, e in fit.shared.items() if e))
        lines.append(f"R2 over cell means {fit.r_squared:.3f}")
    if len(fit.aic) > 1:
        (better, low), (worse, high) = sorted(fit.aic.items(), key=lambda item: item[1])
        text = f"AIC prefers the {better} ({low:.1f}) to the {worse} ({high:.1f})"
        lines.append(text.replace("_", " "))
    return [line for line in lines if line]

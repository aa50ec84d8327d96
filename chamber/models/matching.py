"""From incomes to leaving rates (Gallistel et al. 2001, equations 2 and 3).

An income is rewards a second times their intensity. A leaving rate is departures a second of stay.
Each function takes plain numbers or NumPy arrays.
"""

from chamber.models.mountain import Values


def total_leaving_hz(total_income: Values, a: Values, b_hz: Values) -> Values:
    """Equation 2: the sum of the two leaving rates is linear in the sum of the incomes."""
    return a * total_income + b_hz


def leaving_hz(
    here: Values, there: Values, a: Values, b_hz: Values, sensitivity: Values = 1
) -> Values:
    """Equation 3: the rate of leaving the side whose income is `here`. Incomes are above zero.

    The ratio of stays is the ratio of incomes to the power of `sensitivity`, which the paper has
    as 1.
    """
    pull = there**sensitivity
    return total_leaving_hz(here + there, a, b_hz) * pull / (here**sensitivity + pull)

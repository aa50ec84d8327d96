"""A table of trials whose mountain is known, and the input of a report's section."""

import numpy as np

from chamber.analysis.mountain.options import Options
from chamber.record.archive import find
from chamber.report.parts import Context
from tests.support import write


def allocation(hz, price_s, pe_s):
    """Breton's equation, with Fhm 60 Hz, g 4 and a 3."""
    worth = (hz**4 / (hz**4 + 60**4)) ** 3
    return 0.1 + 0.8 * worth / (worth + (price_s / pe_s) ** 3)


def table(path, subject="DE15", probabilities=(1,), flat=False):
    hz, price_s = np.geomspace(20, 160, 9), np.geomspace(4, 40, 9)
    points = [(f, 4) for f in hz] + [(160, s) for s in price_s]
    points += zip(hz[::-1], price_s, strict=True)
    rows = (
        f"{subject},{f},{s},{p},{error + (0.5 if flat else allocation(f, s, 12 * p))}\n"
        for p in probabilities
        for f, s in points
        for error in (-0.01, 0.01)
    )
    return write(path, "subject,frequency_hz,price_s,probability,time_allocation\n" + "".join(rows))


def context_of(folder):
    return Context.of(find([folder]), Options())

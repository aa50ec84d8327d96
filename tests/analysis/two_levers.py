"""Sessions on two levers, simulated or written row by row."""

from dataclasses import replace
from itertools import count

import chamber
from chamber.analysis.concurrent.matching import analyse_matching
from chamber.events import EVENTS, line
from chamber.record.folder import create
from chamber.record.header import Header
from chamber.sim.matching import MatchingRatFile
from tests.support import S, simulate, write

HEADER = Header(1, "imported", "2020-01-01T00:00:00+00:00", "", None, {}, {}, None, 0, None, ())
_SEEDS = count()
REVERSAL = ["vi_left=7.1 s", "vi_right=62.5 s", "vi_left_after=62.5 s", "vi_right_after=7.1 s"]


def imported(data, rows, subject="M1", origin="imported"):
    """Each row is 'seconds event [channel [detail]]', with - for no channel."""
    folder = create(
        data, replace(HEADER, subject={"id": subject}, origin=origin, seed=next(_SEEDS))
    )
    fields = [[*row.split(), "", ""][:4] for row in rows]
    text = "".join(line(round(float(t) * S), e, c.strip("-"), d) for t, e, c, d in fields)
    write(folder / EVENTS, text)
    return folder


def sessions(data, sets, seeds=range(1, 5), **parameters):
    for seed in seeds:
        rat = MatchingRatFile.model_validate(parameters).rat()
        simulate(data, "concurrent-vi", rat, seed=seed, sets=sets)
    return data


def analysed(data):
    (found,) = analyse_matching(chamber.load(data))
    return found

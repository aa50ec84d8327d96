"""Reading a whole log quickly, with pandas."""

from contextlib import suppress
from csv import QUOTE_NONE
from io import BytesIO
from typing import cast

import numpy as np
import pandas as pd

from chamber.events import COLUMNS, EVENTS
from chamber.record.columns import Columns, Texts
from chamber.record.folder import EARLIEST_US, Recording

_HEADING = "\t".join(COLUMNS).encode() + b"\n"


def _as_written(content: bytes) -> Columns | None:
    """Return None unless the log is just as chamber writes one."""
    if not content.startswith(_HEADING) or b"\r" in content or b"\0" in content:
        return None
    content = content[: content.rfind(b"\n") + 1]
    table = pd.read_csv(
        BytesIO(content),
        sep="\t",
        header=None,
        skiprows=1,
        dtype=dict.fromkeys((1, 2, 3), "category"),
        na_filter=False,
        quoting=QUOTE_NONE,
        low_memory=False,
    )
    # pandas refuses a row with too many cells, but fills up one with too few.
    tabs = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\t"))
    if table.shape[1] != len(COLUMNS) or tabs != 3 * (len(table) + 1) or table[0].dtype != float:
        return None
    exact_us = table[0].to_numpy() * 1000
    time_us = np.rint(exact_us) + 0.0  # no -0.0
    in_order = EARLIEST_US <= time_us[0] <= time_us[-1] < 1e14 and (np.diff(time_us) >= 0).all()
    if not in_order or np.abs(exact_us - time_us).max() > 0.25:
        return None
    texts = [cast(pd.Categorical, table[n].array) for n in (1, 2, 3)]
    if any(each.categories.dtype != "str" for each in texts):  # pandas took them for numbers
        return None
    return Columns(time_us, *(Texts(np.asarray(t.categories).tolist(), t.codes) for t in texts))


def read_columns(recording: Recording) -> Columns:
    """Any unusual log is read row by row, which gives an error its line and its cause."""
    with suppress(OSError, ValueError), np.errstate(all="ignore"):
        if columns := _as_written((recording.folder / EVENTS).read_bytes()):
            return columns
    return Columns.of(recording.rows())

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
_TAB, _APART = ord("\t"), "\x1f"
_UNUSUAL = b"\r\0" + _APART.encode()


def _as_written(content: bytes) -> Columns | None:
    """Return None unless the log is just as chamber writes one.

    Few rows differ in more than their time. So pandas reads the rest of a row as one cell, and only
    the distinct ones are split.
    """
    if not content.startswith(_HEADING) or any(byte in content for byte in _UNUSUAL):
        return None
    (file := BytesIO(content)).truncate(content.rfind(b"\n") + 1)
    marked = np.frombuffer(file.getbuffer(), np.uint8)
    marked[np.flatnonzero(marked == _TAB)[:: len(COLUMNS) - 1]] = ord(_APART)
    table = pd.read_csv(
        file,
        sep=_APART,
        header=None,
        skiprows=1,
        dtype={1: "category"},
        na_filter=False,
        quoting=QUOTE_NONE,
        low_memory=False,
    )
    if table.shape[1] != 2 or (time_ms := table[0].to_numpy()).dtype != float:
        return None
    exact_us = time_ms * 1000
    time_us = np.rint(exact_us) + 0.0  # no -0.0
    in_order = EARLIEST_US <= time_us[0] <= time_us[-1] < 1e14 and (np.diff(time_us) >= 0).all()
    if not in_order or np.abs(exact_us - time_us).max() > 0.25:
        return None
    rests = cast(pd.Categorical, table[1].array)
    if rests.categories.dtype != "str":  # pandas took them for numbers
        return None
    cells = [rest.split("\t") for rest in np.asarray(rests.categories).tolist()]
    event, channel, detail = zip(*cells, strict=True)  # a ValueError if a row has too few or many
    codes = rests.codes.astype(np.intp)
    return Columns(time_us, *(Texts.of(each).take(codes) for each in (event, channel, detail)))


def read_columns(recording: Recording) -> Columns:
    """Any unusual log is read row by row, which gives an error its line and its cause."""
    with suppress(OSError, ValueError), np.errstate(all="ignore"):
        if columns := _as_written((recording.folder / EVENTS).read_bytes()):
            return columns
    return Columns.of(recording.rows())

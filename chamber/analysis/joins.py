"""Joining what each session adds to a table of a Dataset."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas import DataFrame, Series

from chamber.analysis.arrays import Column
from chamber.analysis.frames import Kinds, frame
from chamber.record.columns import Texts
from chamber.record.encounters import ACTIVITIES, OUTCOMES, Table

_ENCOUNTERS = {
    **dict.fromkeys(("trial_row", "encounter", "rewards_before"), int),
    **dict.fromkeys(("start_s", "end_s", "clock_s", "work_s", "held_s", "pause_s"), float),
    **{"pause_censored": bool, "outcome": np.int8},
}
_ACTIVITIES = {
    **{"encounter_row": int, "activity": np.int8, "start_s": float, "duration_s": float},
    **{"censored": bool, "first": bool},
}


def in_seconds(kinds: Kinds, parts: Iterable[Table | Column]) -> DataFrame:
    """Join parts whose times are still in microseconds."""
    return frame(kinds, *parts, in_us=[name for name in kinds if name.endswith("_s")])


def encounters(parts: Iterable[Table]) -> DataFrame:
    table = in_seconds(_ENCOUNTERS, parts)
    table["time_allocation"] = table["work_s"] / table["clock_s"]
    table["outcome"] = pd.Categorical.from_codes(table["outcome"], pd.Index(OUTCOMES))
    table["censored"] = table["outcome"] == "censored"
    return table


def activities(parts: Iterable[Table]) -> DataFrame:
    table = in_seconds(_ACTIVITIES, parts)
    table["activity"] = pd.Categorical.from_codes(table["activity"], pd.Index(ACTIVITIES))
    return table


def as_text(table: DataFrame, name: str) -> DataFrame:
    """Categories are quick to compare, but plain text holds fewer surprises for a user."""
    words = table[name].cat
    text = words.categories.array.take(words.codes.to_numpy())
    return table.assign(**{name: Series(text, table.index, copy=False)})


def labelled_activities(table: DataFrame, parents: DataFrame) -> DataFrame:
    labels = "subject", "session", "trial", "encounter", "trial_row"
    return with_labels(as_text(table, "activity"), parents, "encounter_row", *labels)


def texts(parts: Sequence[Texts]) -> Any:
    distinct, codes = list[str](), np.concatenate([part.codes for part in parts], dtype=np.intp)
    ends = np.cumsum([len(part.codes) for part in parts])
    for part, own in zip(parts, np.split(codes, ends[:-1]), strict=True):
        own += len(distinct)
        distinct += part.distinct
    return pd.array(distinct, "str").take(codes)


def with_labels(table: DataFrame, parent: DataFrame, key: str, *names: str) -> DataFrame:
    """Put these columns of each row's parent in front. The column `key` has the parent's row, and
    is in order."""
    counts = np.diff(table[key].to_numpy().searchsorted(parent.index), append=len(table))
    labels = {name: parent[name].array.repeat(counts) for name in names}
    return pd.concat([DataFrame(labels, table.index, copy=False), table], axis=1)


def with_own(table: DataFrame, parts: Sequence[DataFrame]) -> DataFrame:
    """Add the columns that only some sessions have. One that holds any text is all text."""
    if not parts:
        return table
    own = pd.concat(parts).reindex(table.index)
    for name in own.columns.difference(own.select_dtypes("number").columns):
        own[name] = own[name].astype("str").fillna("")
    return pd.concat([table, own.copy()], axis=1)

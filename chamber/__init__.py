"""A real-time operant-chamber controller and data logger."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chamber.analysis.dataset import Dataset

__version__ = "0.3.1"


def load(path: str | PathLike[str], *more: str | PathLike[str]) -> "Dataset":
    """Read sessions as pandas DataFrames.

    Each path is a session, or a folder with sessions anywhere below it. The result has the tables
    `sessions`, `trials`, `encounters`, `activities`, `stays`, `visits` and `events`.
    """
    from chamber.analysis.dataset import Dataset
    from chamber.record.archive import find

    return Dataset(find(map(Path, (path, *more))))

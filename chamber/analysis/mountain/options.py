"""What a user may ask of a fit of the mountain."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    by: Sequence[str] = ()
    pool: Sequence[str] = ()
    resamples: int = 1000
    subjective: bool = False
    reference: Sequence[str] = ()
    seed: int = 0

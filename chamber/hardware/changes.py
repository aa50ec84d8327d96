"""Which outputs differ between two moments, for the log and for a simulated rat."""

from functools import lru_cache

from chamber.events import Light

Changes = tuple[tuple[int, Light], ...]


def _state_of(output: int, on: int, flash: int) -> Light:
    return "on" if on >> output & 1 else "flash" if flash >> output & 1 else "off"


@lru_cache(maxsize=1024)
def changes(was_on: int, was_flash: int, on: int, flash: int) -> Changes:
    """Return each output that has changed, lowest first, with its new state."""
    changed = was_on ^ on | was_flash ^ flash
    outputs = (output for output in range(changed.bit_length()) if changed >> output & 1)
    return tuple((output, _state_of(output, on, flash)) for output in outputs)

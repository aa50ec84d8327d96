"""What --rat can name."""

from pathlib import Path
from typing import Any

from chamber.errors import InputError, suggest
from chamber.models.mountain import Mountain
from chamber.sim.mountain import MountainRat
from chamber.sim.paw import read_paw
from chamber.sim.pressing import PressingRat
from chamber.sim.rat import Rat

MODELS = ("mountain", "pressing")


def load_rat(
    name: str | None, beside: Path = Path(), where: str = "--rat"
) -> tuple[Rat, dict[str, Any]]:
    """The rat, and a description of it for the session's header."""
    mountain = Mountain(60, 12, 3, 4, 0.1, 0.9)
    if name is None or name.lower() == "mountain":
        return MountainRat(mountain, 0.08), {"model": "mountain"}
    if name.lower() == "pressing":
        return PressingRat(mountain), {"model": "pressing"}
    if not (beside / name).exists():
        raise InputError(f"{where} {name}: there is no such file or model: {suggest(name, MODELS)}")
    return read_paw(beside / name), {"script": name}

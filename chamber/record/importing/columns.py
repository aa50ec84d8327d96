"""Files with a time and a code on each line, as Gallistel's laboratory keeps them."""

import re
from pathlib import Path

from chamber.errors import InputError
from chamber.record.delimited import COMMENT, HEADING_WITHIN, read_lines, to_number
from chamber.record.importing.maps import TimeTable
from chamber.record.importing.source import Source, code_of, exact, is_number


def _cells(text: str) -> list[str]:
    """A comma separates only where nothing else does: otherwise it marks decimals."""
    text = text.replace('"', "").strip().rstrip(",;|")
    apart = re.split(r"\s*[;|]\s*|,?\s+", text)
    return apart if len(apart) > 1 else text.split(",")


def read_columns(path: Path, layout: TimeTable) -> list[Source]:
    source = Source(f"{path}:1", subject=path.stem, started=layout.started)
    heading, code_first = [""], False
    for number, text in enumerate(read_lines(path), 1):
        cells, where = _cells(text), f"{path}:{number}"
        if not any(cells) or COMMENT.match(cells[0]) or cells == heading:
            continue
        is_data = is_number(cells[0]) or (len(cells) == 2 and is_number(cells[1]))
        if not is_data and not source.events and number <= HEADING_WITHIN:
            heading, code_first = cells, bool(re.search(r"^\W*(code|event)\W+time", text, re.I))
            continue
        if len(cells) != 2:
            raise InputError(
                f"{where}: a line needs a time and a code, and this has {len(cells)} values"
            )
        time, code = cells[::-1] if code_first else cells
        if to_number(time, where) < 0:
            raise InputError(f"{where}: the time {time} is negative")
        source.events.append((exact(time, where), code_of(exact(code, where), where)))
    if not source.events:
        raise InputError(f"{path}:1: no line has a time and a code")
    return [source]

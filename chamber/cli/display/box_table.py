"""Many boxes, a line each, with as many columns as the width allows."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from textual.strip import Strip

from chamber.cli.display import styles
from chamber.cli.display.box_status import BoxStatus

MIN_WIDTH = 39
LONGEST_NAME = 12
SUMMARY_HEIGHT = 3


class _Column(NamedTuple):
    heading: str
    rank: int
    """When space is short, the column with the highest rank is dropped first."""
    width: int
    text: Callable[[BoxStatus], str]


def _input_signs(box: BoxStatus) -> str:
    return "".join("○●"[on] for on in box.task.inputs.values()) if box.task else ""


def _now(box: BoxStatus) -> str:
    return "/".join(box.task.states) or _input_signs(box) if box.task else box.lever_signs


def _columns(boxes: Sequence[BoxStatus], width: int) -> list[_Column]:
    def named(heading: str, text: Callable[[BoxStatus], str]) -> _Column:
        longest = max(len(heading), *(len(text(box)) for box in boxes))
        return _Column(heading, 0, min(LONGEST_NAME, longest), text)

    def fitted(heading: str, rank: int, most: int, text: Callable[[BoxStatus], str]) -> _Column:
        longest = max(len(text(box)) for box in boxes)
        return _Column(heading, rank, longest and min(most, max(len(heading), longest)), text)

    tasks = [box.task for box in boxes if box.task]
    levers = len(tasks) < len(boxes)
    # It has the width of the longest name, so that the columns stand still.
    states_width = max((task.states_width for task in tasks), default=0)
    now = "/".join(["LR"] * levers + ["now"] * bool(tasks))
    columns = [
        named("box", lambda b: b.box),
        named("rat", lambda b: f"{b.subject} {b.drug}".rstrip()),
        _Column("state", 0, 7, lambda b: b.state.replace("starting", "start")),
        _Column("", 0, 3 * any(box.origin for box in boxes), lambda b: b.origin[:3]),
        _Column("trial", 4, 5, lambda b: b.trial.rjust(5)),
        _Column("  price", 6, 7 * levers, lambda b: b.price.rjust(7)),
        _Column("    freq", 7, 8 * levers, lambda b: b.frequency.rjust(8)),
        _Column(now, 1, max(len(now), min(states_width, 10 if width < 70 else 20)), _now),
        fitted("in", 5, 12, lambda b: _input_signs(b) if b.task and b.task.tally else ""),
        _Column("paid", 3, 4 * levers, lambda b: "" if b.paid is None else styles.meter(b.paid, 4)),
        _Column("  rew", 2, 5, lambda b: f"{b.rewards:5}"),
        _Column("summary", 5, 24 * bool(tasks), lambda b: "".join(b.figures[:1])),
        _Column("TA", 8, 6 * levers, lambda b: b.allocation),
        _Column("recent", 10, 8 * levers, lambda b: styles.bars(b.allocations)[0]),
        _Column("survey", 9, 7 * levers, lambda b: b.survey_done),
        _Column("ends", 5, 5, lambda b: b.ends),
        _Column("", 11, 20, lambda b: b.remark or b.protocol),
    ]
    columns = [column for column in columns if column.width]
    while sum(column.width + 1 for column in columns) > width:
        if not (least := max(columns, key=lambda column: column.rank)).rank:
            break
        columns.remove(least)
    return columns


def summary(box: BoxStatus, width: int) -> list[Strip]:
    """Return all of one box's values, in three lines."""

    def joined(*parts: str) -> str:
        return " " + "  ".join(filter(None, parts))

    paid = "" if box.paid is None else f"paid {box.paid:.0%}"
    terms = f"price {box.terms}" if box.price else box.terms
    now = joined(box.trial_text, terms, paid, box.lever_text)
    so_far = box.rewards_text, box.allocation_text, box.survey_text, box.end_text
    last = joined(*so_far, box.responses_text)
    if box.task:
        now = joined(box.trial_text, box.task.states_text, box.on_text)
        last = joined(*so_far, *box.figures, box.responses_text)
    head = joined(box.box, box.subject, box.drug, box.state, box.origin, box.current, box.protocol)
    return [
        styles.line(styles.left_right(head, f"{box.elapsed} ", width), width, box.header_style),
        styles.line(joined(box.remark, now.strip()), width, box.body_style),
        styles.line(last, width, box.body_style),
    ]


def table_shape(count: int, width: int, height: int) -> tuple[int, int]:
    """Return the number of blocks side by side, and the boxes in each."""
    most = max(1, (width + 1) // (MIN_WIDTH + 1))
    across = min(most, ceil(count / max(1, height - 1 - SUMMARY_HEIGHT)))
    return across, max(1, min(height - 1, ceil(count / across)))


def box_table(boxes: Sequence[BoxStatus], chosen: int, width: int, height: int) -> list[Strip]:
    across, down = table_shape(len(boxes), width, height)
    wide, page = (width + 1) // across - 1, across * down
    columns = _columns(boxes, wide)
    heading = " ".join(styles.fit(column.heading, column.width) for column in columns)

    def entry(place: int) -> Strip:
        box = boxes[place]
        text = " ".join(styles.fit(column.text(box), column.width) for column in columns)
        if box.header_style == styles.ALARM:
            return styles.line(f"{'▶' if place == chosen else '!'}{text}", wide, styles.ALARM)
        if place == chosen:
            return styles.line(f"▶{text}", wide, styles.CHOSEN)
        calm = box.state in ("running", "ending")
        return styles.line(f" {text}", wide, box.body_style if calm else box.header_style)

    start = chosen // page * page
    blocks = []
    for first in range(start, start + page, down):
        entries = [entry(place) for place in range(first, min(first + down, len(boxes)))]
        block = [styles.line(f" {heading}", wide, styles.FAINT), *entries]
        blocks.append(styles.filled(block, wide, down + 1))
    lines = styles.beside(blocks, width)
    if height - len(lines) > SUMMARY_HEIGHT:
        lines.append(styles.line("", width))
    return [*lines, *summary(boxes[chosen], width)]

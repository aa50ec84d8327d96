"""A few boxes, each as a large tile in the colour of its state."""

from collections.abc import Sequence
from math import ceil

from textual.renderables.digits import DIGITS, DIGITS3X3_BOLD
from textual.strip import Strip

from chamber.cli.display import styles
from chamber.cli.display.box_status import BoxStatus, signs
from chamber.cli.display.cumulative_record import sketch
from chamber.room.task_view import TaskView

MIN_WIDTH, MIN_HEIGHT = 19, 9
LARGE_WIDTH, LARGE_HEIGHT = 27, 14


def _size(count: int, across: int, width: int, height: int) -> tuple[int, int]:
    return (width + 1) // across - 1, (height + 1) // ceil(count / across) - 1


def tiles_across(count: int, width: int, height: int) -> int | None:
    """Return the number of columns that gives the largest tiles, or None if none fits."""

    def scale(across: int) -> float:
        wide, high = _size(count, across, width, height)
        fits = wide >= MIN_WIDTH and high >= MIN_HEIGHT
        return fits * min(wide / LARGE_WIDTH, high / LARGE_HEIGHT)

    best = max(range(1, count + 1), key=scale)
    return best if scale(best) else None


def _big_digits(value: int) -> list[str]:
    places = [3 * DIGITS.index(digit) for digit in str(value)]
    return ["".join(DIGITS3X3_BOLD[place + row].ljust(3) for place in places) for row in range(3)]


def _progress(box: BoxStatus, width: int) -> str:
    if box.paid is None:
        return "" if box.survey else box.responses_text
    return f"{styles.meter(box.paid, width - 5)} {box.paid:4.0%}"


def _small(box: BoxStatus, width: int) -> list[str]:
    return [
        box.trial_text or box.protocol,
        box.terms,
        " ".join(box.lever_text.split()),
        _progress(box, width),
        styles.left_right(f"{box.rewards} rew", box.allocation and f"TA {box.allocation}", width),
        box.survey_text,
        box.end_text,
    ]


def _rewards(box: BoxStatus, width: int) -> list[str]:
    top, middle, bottom = _big_digits(box.rewards)
    return [styles.left_right(box.protocol, box.current, width), top, middle, f"{bottom} rewards"]


def _large(box: BoxStatus, width: int, height: int) -> list[str]:
    lines = [
        *_rewards(box, width),
        box.trial_text,
        f"price {box.terms}" if box.price else box.terms,
        box.lever_text,
        _progress(box, width),
    ]
    last = styles.left_right(box.survey_text, box.end_text, width)
    if (spare := height - len(lines) - 2) < 2:
        return [*lines, box.allocation_text, *[""] * spare, last]
    if not box.allocations and not box.survey:
        return [*lines, box.allocation_text, *sketch(box.record, width, spare), last]
    chart = styles.bars(box.allocations, spare, max(1, (width + 1) // 8 - 1))
    return [*lines, box.allocation and f"time allocation {box.allocation}", *chart, last]


def _small_named(box: BoxStatus, task: TaskView, width: int, height: int) -> list[str]:
    lines = [box.trial_text or box.protocol, task.states_text, box.on_text]
    figures = styles.packed(box.figures, width)[: max(0, height - len(lines) - 2)]
    counts = styles.left_right(f"{box.rewards} rew", f"{box.presses} resp", width)
    return [*lines, counts, *figures, box.end_text]


def _large_named(box: BoxStatus, task: TaskView, width: int, height: int) -> list[str]:
    """With little room, it names only the channels that are on."""
    lines = [*_rewards(box, width), "  ".join(filter(None, (box.trial_text, task.states_text)))]
    figures, spare = styles.packed(box.figures, width), height - len(lines) - 1
    channels = [
        *styles.packed(signs(task.inputs), width),
        *styles.packed(signs(task.outputs), width),
    ]
    if len(channels) + len(figures) > spare:
        channels = [box.on_text]
    rest = [*channels, *figures][:spare]
    left = spare - len(rest)
    rest += sketch(box.record, width, left) if left > 1 else [""] * left
    return [*lines, *rest, styles.left_right(box.responses_text, box.end_text, width)]


def _tile(box: BoxStatus, chosen: bool, width: int, height: int) -> list[Strip]:
    large = width >= LARGE_WIDTH and height >= LARGE_HEIGHT - 2
    margin = " " * (width > MIN_WIDTH + 1)
    inner = width - 2 * len(margin)
    name = f"{'▶ ' * chosen}{box.box}  {box.subject}  {box.drug}".rstrip()
    head = [name, styles.left_right(box.state, box.origin, inner)]
    if large and height >= LARGE_HEIGHT + 4:
        head = ["", *head, ""]
    room = height - len(head)
    if box.task:
        body = (_large_named if large else _small_named)(box, box.task, inner, room)
    else:
        body = _large(box, inner, room) if large else _small(box, inner)
    if not large and len(body) < room:
        body.insert(0, styles.left_right(box.protocol, box.current, inner))
        body[1] = box.trial_text
    spare = max(0, room - len(body))
    lines = [styles.line(margin + text, width, box.header_style) for text in head]
    if chosen:
        lines[head.index(name)] = styles.line(margin + name, width, styles.CHOSEN)
    remark = styles.wrapped(
        box.remark, width, f"bold {box.body_style}", (3 if large else 2) + spare
    )
    if remark and large:
        body[:4] = "", "", "", box.rewards_text
    # With no room to spare, a remark replaces the first lines, which matter least.
    kept = body[max(0, len(remark) - spare) :]
    lines += [*remark, *(styles.line(margin + text, width, box.body_style) for text in kept)]
    return styles.filled(lines, width, height, box.body_style)


def tiles(
    boxes: Sequence[BoxStatus], chosen: int, across: int, width: int, height: int
) -> list[Strip]:
    wide, high = _size(len(boxes), across, width, height)
    drawn = [_tile(box, place == chosen, wide, high) for place, box in enumerate(boxes)]
    lines: list[Strip] = []
    for first in range(0, len(drawn), across):
        lines += [*styles.beside(drawn[first : first + across], width), styles.line("", width)]
    return lines

"""What remains of a day whose command was killed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from chamber.record.archive import Archive
from chamber.room.requests import Queues, SessionRequest
from chamber.study.resume import NearCap, TurnSoFar, latest_turns
from chamber.study.segments import Finished
from chamber.units import clock


@dataclass(frozen=True)
class RestOfDay:
    queues: Queues
    lines: list[str]
    """What each rat that had begun will do."""


def _so_far(archive: Archive, request: SessionRequest) -> TurnSoFar | None:
    name, origin = request.inputs.study.name, request.rig_file.rig.origin
    for each in latest_turns(archive, request.subject_id, name, origin):
        same_box = (each.first.rig or {}).get("name") == request.box
        if request.turn and each.turn.number == request.turn.number and same_box:
            return each
    return None


def _going_on(archive: Archive, request: SessionRequest) -> tuple[bool, str]:
    """Return whether it can go on, and say how, or why not."""
    assert request.so_far
    if not request.so_far.is_unfinished:
        return False, "has finished"
    try:
        settings = request.draft(0, archive).settings
    except NearCap as near:
        return False, f"cannot go on: {near} in the seconds that its log lacks"
    except Finished:
        return False, "has finished"
    if request.so_far.is_between_states:  # its last train or dose could come twice
        return False, "cannot go on: its log ends between two states"
    assert settings
    words = f"goes on after {clock(request.so_far.done.lasted_us)}"
    if settings.current_was_changed:
        words += f", at the {settings.stimulus.words(settings.strength)} that the operator had set"
    for name, value in request.so_far.done.parameters.items():
        words += f", with the operator's {name} of {value}"
    if settings.limit_us:
        words += f", for at most {clock(settings.limit_us)}"
    if doses := request.so_far.unlogged_doses:
        words += f", with {doses} of its rewards held back for those that its log may lack"
    return True, words


def _cut_short(turns: Sequence[TurnSoFar | None], can_start_next: bool) -> Iterator[TurnSoFar]:
    """Those of a box's turns that did not end, or whose next rat never began."""
    for place, each in enumerate(turns):
        if each and each.is_recent:
            later = (other and other.turn.day for other in turns[place + 1 : place + 2])
            left_waiting = any(day != each.turn.day for day in later)
            is_rehearsal = each.first.origin == "simulated"
            if each.is_unfinished or (left_waiting and can_start_next and not is_rehearsal):
                yield each


def rest_of_day(queues: Queues, archive: Archive, at_terminal: bool) -> RestOfDay | None:
    """Return None unless these same requests were interrupted today."""
    begun = [[_so_far(archive, request) for request in queue] for queue in queues]
    days = (each.turn.day for turns in begun for each in _cut_short(turns, at_terminal))
    if not (day := max(days, default=None)):
        return None
    rest, lines = [], []
    for queue, turns in zip(queues, begun, strict=True):
        left = []
        for request, so_far in zip(queue, turns, strict=True):
            assert request.turn
            request = replace(request, turn=replace(request.turn, day=day))
            if not so_far or so_far.turn.day != day:
                left.append(request)
                continue
            weight_g = request.weight_g or so_far.weight_g
            request = replace(request, so_far=so_far, weight_g=weight_g)
            goes_on, words = _going_on(archive, request)
            lines.append(f"{request.subject_id} in {request.box} {words}")
            if goes_on:
                left.insert(0, request)
        rest += [left] if left else []
    return RestOfDay(rest, lines)

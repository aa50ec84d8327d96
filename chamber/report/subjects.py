"""One subject's part of the report. It may be made in another process, and only what the study
needs comes back, so a report holds few subjects' logs in memory at once."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pkgutil import resolve_name

from pandas import DataFrame

from chamber.analysis.concurrent.stays import may_have_two_levers
from chamber.analysis.mountain.options import Options
from chamber.analysis.thresholds.table import Thresholds
from chamber.errors import InputError, RecordWarning
from chamber.record.folder import Recording
from chamber.report.page import Rendered, render
from chamber.report.parts import Context, RatValues, ReportSection
from chamber.workers import Team

SECTIONS = {
    "health:overview": False,
    "everyday:everyday": False,
    "raster:raster": True,
    "task_results:task_results": False,
    "task_raster:task_raster": True,
    "series:series": False,
    "brackets:brackets": True,
    "pauses:pauses_and_encounters": True,
    "states:states": True,
    "matching:matching": False,
    "health:health": False,
}
"""Each is `module:function` in this folder, and whether only a full report has it. It takes one
subject's `Context`, and yields `ReportSection`s. All are called before any is drawn, so that one
can give a helper its work early."""
_FITTING = "chamber.analysis.states.activity", "scipy.optimize"


@dataclass
class SubjectPart:
    name: str
    sessions: DataFrame | None = None
    """None if no session could be used."""
    observations: DataFrame | None = None
    thresholds: Thresholds | None = None
    sections: list[Rendered] = field(default_factory=list)
    values: list[RatValues] = field(default_factory=list)
    warned: list[Warning] = field(default_factory=list)


def _left_out(recordings: Sequence[Recording]) -> Iterator[str]:
    """Yield the modules that have nothing to say of these sessions. They need not be imported."""
    rats = (recording.header.extras.get("rat") for recording in recordings)
    if all(isinstance(rat, dict) and rat.get("model") == "mountain" for rat in rats):
        yield from ("pauses", "states")  # that simulated rat models time allocation alone
    if not any(map(may_have_two_levers, recordings)):
        yield "matching"


def _sections(context: Context, progress: Callable[[str], None]) -> Iterator[ReportSection]:
    left_out = tuple(_left_out(context.data.recordings))
    begun = [
        resolve_name(f"{__package__}.{name}")(context)
        for name, needs_full in SECTIONS.items()
        if (context.full or not needs_full) and not name.startswith(left_out)
    ]
    for section in chain(*begun):
        progress(section.title)
        yield section


def subject_part(
    name: str,
    recordings: Sequence[Recording],
    options: Options,
    full: bool,
    form: str,
    team: Team,
    progress: Callable[[str], None] = lambda text: None,
) -> SubjectPart:
    part = SubjectPart(name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecordWarning)
        progress(f"reading {len(recordings)} sessions")
        try:
            context = Context.of(recordings, options, full, team) if recordings else None
        except InputError:  # each session has had its warning
            context = None
        if context:
            if full:
                team.prepare(*_FITTING)
            part.sessions, part.observations = context.data.sessions, context.observations
            part.sections = render(_sections(context, progress), form)
            part.values, part.thresholds = context.values, context.thresholds
    part.warned = [each.message for each in caught if isinstance(each.message, Warning)]
    return part

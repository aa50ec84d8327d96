"""What is printed when a session has ended."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean

from chamber.cli.console import complain, say, show
from chamber.config.channels import Channels
from chamber.events import EVENTS, Row
from chamber.record.folder import Recording
from chamber.record.header import Header
from chamber.record.parsed import Parsed
from chamber.record.trials import LoggedTrial
from chamber.room.alarms import alarm_text, is_notice
from chamber.room.doses import Doses
from chamber.room.live_session import reason
from chamber.room.task_view import figure, has_names
from chamber.session.session import Result
from chamber.study.contribution import summary_values
from chamber.study.place import progress_of
from chamber.study.prepare import Inputs
from chamber.study.segments import describe
from chamber.units import clock, counted

_REASONS = {
    "complete": "complete",
    "time_limit": "reached its time limit",
    "stopped": "stopped by the operator",
    "fault": "ended by a fault",
}
_OWN_EVENTS = {"reward", "shock", "output_cut", "feeder_cut", "summary", "alarm"}


def _point(trial: LoggedTrial) -> tuple[str, float, float, float]:
    values = trial.values
    probability, price_s, frequency_hz = (
        float(values.get(key, 0)) for key in ("probability", "price_s", "frequency_hz")
    )
    return values.get("sweep", values.get("kind", "")), -probability, price_s, -frequency_hz


def _show_allocation(parsed: Parsed) -> None:
    trials, scores, points = parsed.trials, parsed.scores, defaultdict(list)
    for place, trial in enumerate(trials):
        if trial.complete and scores["clock_s"][place]:
            points[_point(trial)].append(place)
    rows = []
    for (name, probability, price_s, frequency_hz), alike in sorted(
        points.items(), key=lambda item: ("sweep" not in trials[item[1][0]].values, item[0])
    ):
        share = fmean(scores["time_allocation"][alike])
        price = f"{price_s:.3f}" if price_s else ""
        frequency = f"{-frequency_hz:.1f}" if frequency_hz else ""
        rewards = f"{fmean(scores['rewards'][alike]):.1f}"
        bar = f"{share:.2f} {'#' * round(20 * share):.<20}"
        rows.append((name, f"{-probability:g}", price, frequency, len(alike), rewards, bar))
    if rows:
        headings = "sweep", "p", "price s", "Hz", "trials", "rewards", "time allocation"
        show(headings, rows, "Time allocation in complete trials")


class _Own:
    """What a task gave, and what it says of itself."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._doses = Doses(header.settings.channels if header.settings else Channels())
        self._summary: Row | None = None
        self.notices = 0

    def reading(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if row.event in _OWN_EVENTS:
                self._doses.add(row)
                if row.event == "summary":
                    self._summary = row
                elif row.event == "alarm":
                    self.notices += is_notice(row.values.get("cause", ""), row.channel)
            yield row

    def lines(self) -> Iterator[str]:
        if self._summary and (kinds := self._header.plans[-1].summary_kinds):
            values = summary_values(self._summary)
            yield "Summary: " + ", ".join(figure(n, values.get(n), kinds[n].unit) for n in kinds)
        if given := self._doses.given:
            yield "Given: " + "; ".join(f"{output} {each}" for output, each in given.items())


def _scores(result: Result, own: _Own, brief: bool) -> tuple[str, Counter[str]]:
    """Show the trials. Return the totals in words, and the count of each event."""
    folder, header = result.stored_in, result.header
    (folder / EVENTS).stat()  # a missing log would be read as an empty one
    parsed = Parsed(own.reading(Recording(folder).rows()))
    counts, trials = Counter(parsed.counts), parsed.trials
    if not brief and not header.plans[0].tally():
        _show_allocation(parsed)
        say()
    complete = counted(sum(trial.complete for trial in trials), "complete trial") + ", "
    named = header.settings and has_names(header.plans[-1], header.settings.channels)
    responses = counted(counts["lever_down"] + counts["input_on"], "response" if named else "press")
    totals = f"{responses}, {counted(counts['reward'], 'reward')}"
    return f"{complete if len(trials) > 1 else ''}{totals}", counts


def summarise(result: Result, brief: bool = False) -> None:
    """Print the summary, even if the files are gone: other boxes may still be running."""
    header, ending = result.header, result.ending
    own = _Own(header)
    try:
        totals, counts = _scores(result, own, brief)
    except Exception as error:
        totals, counts = f"no totals ({reason(error)})", Counter()
    origin = "" if header.origin == "real" else f" ({header.origin})"
    say(
        f"{header.subject_id}, {header.protocol_name}{origin}: {_REASONS[ending.reason]} after "
        f"{clock(ending.time_us)}; {totals}; seed {header.seed}"
    )
    for line in own.lines():
        say(line)
    troubles = {
        "late commands": ending.late,
        "refused trains": counts["train_refused"],
        "refused pulses": counts["output_refused"] + counts["feeder_refused"],
        "alarms": counts["alarm"] - own.notices + len(result.restored),
        "times that an input stayed on for minutes": own.notices,
        f"faults ({', '.join(dict.fromkeys(ending.faults))})": len(ending.faults),
    }
    if any(troubles.values()):
        say("; ".join(f"{name}: {count}" for name, count in troubles.items() if count), "yellow")
    for cause in dict.fromkeys(row.values["cause"] for row in result.restored):
        say(f"Note: {alarm_text(cause)}", "yellow")
    if kept := [row.values["kept"] for row in result.restored if "kept" in row.values]:
        say(f"What the other program wrote was kept as {', '.join(kept)}", "yellow")
    if ending.error:
        complain(f"The task failed:\n{ending.error}")
    if result.log_problem:
        complain(f"Events could not be stored: {result.log_problem}")
    if result.spare:
        complain(f"The whole session is in a temporary folder. Move it to {result.folder}")
    if not result.safe:
        complain("The box did not confirm the safe state. Look at it, and unplug the animal.")
    say(f"Data: {result.stored_in}")


def say_what_is_next(inputs: Inputs, origin: str, data: Path) -> None:
    progress = progress_of(data, inputs.subject_file.subject.id, inputs.study, origin, inputs.drug)
    say(f"Next: {describe(inputs.study.course, progress)}")

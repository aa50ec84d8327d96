"""One box's state and values as text, shared by all the views."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from chamber.cli.display import styles
from chamber.events import LEVERS, quantity
from chamber.room.live_session import LiveSession, reason
from chamber.room.live_stats import LiveStats
from chamber.room.prompts import prompt_text
from chamber.room.task_view import TaskView
from chamber.room.totals import Total
from chamber.units import clock, counted, number

_RUNNING = ("bold #000000 on #00d75f", "#ffffff on #005f00")
_WAITING = (styles.WARNING, "#ffffff on #875f00")
_FAILING = (styles.ALARM, "#ffffff on #870000")
_FREE = (styles.ASKING, "#ffffff on #005f87")
_COLOURS = {
    **dict.fromkeys(("running", "ending"), _RUNNING),
    **dict.fromkeys(("PAUSED", "starting"), _WAITING),
    **dict.fromkeys(("ALARM", "FAILED"), _FAILING),
    **dict.fromkeys(("done", "stopped"), _FREE),
    "WAITING": (styles.PROMPT, "#ffffff on #870087"),
}


def signs(channels: dict[str, bool]) -> list[str]:
    return [f"{'○●'[on]} {name}" for name, on in channels.items()]


@dataclass
class BoxStatus:
    """A value that the task does not have is empty, or None."""

    box: str
    subject: str
    drug: str
    protocol: str
    origin: str
    state: str
    remark: str
    """What is wrong, or who is next."""
    current: str
    elapsed: str
    levers: tuple[tuple[bool, bool], ...]
    """Whether each is out, and whether it is down."""
    rewards: int
    presses: int
    record: tuple[Total, ...]
    trial: str = ""
    kind: str = ""
    price: str = ""
    frequency: str = ""
    schedule: str = ""
    paid: float | None = None
    allocations: tuple[float, ...] = ()
    allocation: str = ""
    survey: str = ""
    survey_done: str = ""
    ends: str = ""
    prompt: str = ""
    doses: tuple[str, ...] = ()
    task: TaskView | None = None
    """For a task with named channels, which is not shown as two levers."""
    columns: tuple[str, ...] = ()
    """The values of a state task's trial."""

    @property
    def responses_text(self) -> str:
        return counted(self.presses, "response" if self.task else "press")

    @property
    def rewards_text(self) -> str:
        return counted(self.rewards, "reward")

    @property
    def figures(self) -> list[str]:
        """The task's own, the most telling first."""
        return [*self.task.summary, *self.doses, *self.task.counts] if self.task else []

    @property
    def on_text(self) -> str:
        channels = self.task.inputs | self.task.outputs if self.task else {}
        return " ".join(f"●{name}" for name, on in channels.items() if on)

    @property
    def header_style(self) -> str:
        return _COLOURS[self.state][0]

    @property
    def body_style(self) -> str:
        return _COLOURS[self.state][1]

    @property
    def trial_text(self) -> str:
        return f"trial {self.trial} {self.kind}".strip() if self.trial else self.kind

    @property
    def terms(self) -> str:
        return "  ".join(filter(None, (self.price or self.schedule, self.frequency)))

    @property
    def lever_text(self) -> str:
        return " ".join(
            f"{name[0].upper()} {'out' if out else 'in'},{'down' if down else 'up'}".ljust(10)
            for name, (out, down) in zip(LEVERS, self.levers, strict=True)
        ).rstrip()

    @property
    def lever_signs(self) -> str:
        return "".join("·_○●"[2 * out + down] for out, down in self.levers)

    @property
    def allocation_text(self) -> str:
        return f"TA {self.allocation} {styles.bars(self.allocations)[0]}" if self.allocation else ""

    @property
    def survey_text(self) -> str:
        return f"survey {self.survey}: {self.survey_done}" if self.survey else ""

    @property
    def end_text(self) -> str:
        return f"ends {self.ends}" if self.ends else f"ran {self.elapsed}"


def _state(live: LiveSession) -> str:
    stats, result = live.stats, live.result
    if live.state == "ended":
        if live.failed:
            return "FAILED"
        return "done" if result and result.ending.reason != "stopped" else "stopped"
    if live.state != "running":
        return "starting"
    if stats.alarmed:
        return "ALARM"
    if stats.paused_by:
        return "PAUSED"
    return "WAITING" if live.prompts else "ending" if stats.finishing else "running"


def _remark(live: LiveSession, next_rat: str) -> str:
    stats, words = live.stats, []
    if live.problem:
        words.append(live.problem.strip().splitlines()[-1])
    if live.state != "ended" or live.failed:
        words += stats.alarms.values()
    if live.state == "ended":
        words.append(f"next: {next_rat}" if next_rat else "free")
    elif left_s := live.rest_left_s:
        words.append(f"begins in {left_s} s")
    elif stats.alarmed and stats.paused_by:
        words.insert(0, "PAUSED")
    if live.prompts:
        words.append(prompt_text(live.prompts))
    if stats.late:
        words.append(f"{stats.late} late")
    return "; ".join(words)


def _ends(live: LiveSession) -> str:
    stats, now_us = live.stats, live.now_us
    end_us = stats.forecast.end_us(now_us, stats.totals.now.rewards, stats.paused_us)
    if end_us is None:
        return ""
    rig = live.request.rig_file.rig
    speed = rig.speed if rig.board == "simulated" else 1
    left = timedelta(microseconds=(end_us - now_us) / speed)
    return f"+{left.days} d" if left.days else f"{datetime.now() + left:%H:%M}"


def _allocation(stats: LiveStats, so_far: float | None) -> str:
    if stats.vi_s:
        held_us = stats.totals.held_us
        both_us = sum(held_us.values())
        return f"{held_us['left'] / both_us:.2f} L" if both_us else ""
    latest = stats.allocations[-1] if stats.allocations else so_far
    return "" if latest is None else f"{latest:.2f}"


def _rounded(text: str | None, unit: str) -> str:
    value = quantity(text or "")
    return f"{number(round(value, 2 if value < 10 else 1))} {unit}" if value >= 0 else ""


def status_of(live: LiveSession, alarm: bool, so_far: float | None, next_rat: str) -> BoxStatus:
    """Describe a box. `so_far` is the time allocation of its current trial."""
    stats, running = live.stats, live.state == "running"
    box = BoxStatus(
        box=live.request.box,
        subject=live.request.subject_id,
        drug=live.drug,
        protocol=live.header.protocol_name,
        origin="" if live.header.origin == "real" else live.header.origin.upper(),
        state="ALARM" if alarm else _state(live),
        remark=_remark(live, next_rat),
        current=live.current_text,
        elapsed=clock(live.now_us),
        levers=tuple((running and stats.out[n], running and stats.down[n]) for n in LEVERS),
        rewards=stats.totals.now.rewards,
        presses=stats.totals.now.presses,
        record=stats.totals.record,
        prompt=prompt_text(live.prompts),
        doses=tuple(f"{output} {given.total}" for output, given in stats.doses.given.items()),
        task=stats.task,
    )
    trial, size = stats.trial if running else {}, stats.forecast.survey_size
    box.trial = trial.get("trial", "")
    if stats.has_states:
        box.columns = tuple(f"{name} {value}" for name, value in trial.items() if name != "trial")
        box.ends = _ends(live) if running else ""
        return box
    try:
        box.kind = trial.get("kind", "between trials" if running and size and not trial else "")
        box.price = _rounded(trial.get("price_s"), "s")
        box.frequency = _rounded(trial.get("frequency_hz"), "Hz")
        rates = [_rounded(stats.vi_s.get(lever), "").strip() or "-" for lever in LEVERS]
        box.schedule = f"VI {'/'.join(rates)} s" if stats.vi_s else trial.get("schedule", "")
        box.allocations, box.allocation = stats.allocations, _allocation(stats, so_far)
        if size:
            box.survey = str(stats.forecast.survey)
            box.survey_done = f"{size - stats.forecast.remaining}/{size}"
        if running:
            paid = stats.paid_share(live.now_us)
            box.paid, box.ends = paid and max(0, paid), _ends(live)
    except Exception as error:  # a lab's own task can write any values into its rows
        box.remark = "; ".join(filter(None, (box.remark, f"values missing: {reason(error)}")))
    return box

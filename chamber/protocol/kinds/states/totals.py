"""A state task's counts, variables and summary, from the rows of its log alone."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from chamber.events import Row, Sink, note_halt
from chamber.protocol.kinds.states.expression import Closure
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.kinds.states.program import summarised
from chamber.protocol.kinds.states.written import END


class Totals:
    def __init__(self, plan: States) -> None:
        self.plan, self._program = plan, plan.program
        self.counts = dict.fromkeys((*plan.counts, *plan.outcomes), 0)
        """Of each count and each outcome."""
        self.states = {lane.name: lane.first for lane in self._program.lanes}
        self._values = dict(self._program.starting)
        self._read_state = lru_cache(maxsize=256)(self._name_and_changes)
        self._counts_of = lru_cache(maxsize=256)(self._possible_counts)
        self._halts: set[str] = set()
        self._has_ended = False
        self.followers: dict[str, Sink] = {
            **dict.fromkeys(("input_on", "lever_down"), self._onset),
            **dict.fromkeys(("pause", "fault", "resume", "recovered"), self._follow_halts),
            "state": self._state,
            "variables": self._variables,
            "outcome": self._outcome,
            "summary": self._summary,
            "parameter": self._parameter,
        }

    @property
    def variables(self) -> dict[str, object]:
        """As the log shows them."""
        return {name: self._program.kinds[name].logged(v) for name, v in self._values.items()}

    @property
    def whole_counts(self) -> dict[str, int]:
        """With those from before a crash."""
        return {name: n + self.plan.counted.get(name, 0) for name, n in self.counts.items()}

    def summary(self) -> dict[str, float | None]:
        return summarised(self._program.summary, self._named(self.whole_counts))

    def _named(self, counts: dict[str, int]) -> dict[str, Any]:
        return {name: float(count) for name, count in counts.items()} | self._values

    def write(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if event in self.followers:
            self.followers[event](time_us, event, channel, detail)

    def _onset(self, time_us: int, event: str, channel: str, detail: str) -> None:
        if self._halts or self._has_ended or "already=1" in detail:
            return
        channel = channel if event == "input_on" else f"lever_{channel}"
        for name, inputs in self._counts_of(channel, *self.states.values()):
            try:
                if inputs and channel not in inputs(self._values):
                    continue
            except ValueError:
                continue  # A variable that points outside its group names no channel.
            self._count_onset(time_us, name)

    def _possible_counts(self, channel: str, *states: str) -> list[tuple[str, Closure | None]]:
        """Those that an onset may add to in these states, each with its inputs if they vary."""
        possible: list[tuple[str, Closure | None]] = []
        for name, count in self._program.counts.items():
            if count.states and count.states.isdisjoint(zip(self.states, states, strict=True)):
                continue
            if not count.inputs.expression.is_constant:
                possible.append((name, count.inputs.work_out))
            elif channel in count.inputs.work_out({}):
                possible.append((name, None))
        return possible

    def _count_onset(self, time_us: int, name: str) -> None:
        self.counts[name] += 1

    def _state(self, time_us: int, event: str, lane: str, detail: str) -> None:
        self.states[lane], changed = self._read_state(detail)
        if changed:
            self._values.update(changed)
        if self.states[lane] == END:
            self._has_ended = True

    def _variables(self, time_us: int, event: str, lane: str, detail: str) -> None:
        self._values.update(self._read_state(detail)[1])

    def _name_and_changes(self, detail: str) -> tuple[str, dict[str, Any]]:
        values, changed = Row(0, "state", "", detail).values, {}
        for variable, text in values.items():
            if variable in self._values:
                with suppress(ValueError):
                    changed[variable] = self._program.kinds[variable].from_log(text)
        return values.get("name", ""), changed

    def _outcome(self, time_us: int, event: str, lane: str, detail: str) -> None:
        self._count_outcome(time_us, lane, _name_in(detail))

    def _count_outcome(self, time_us: int, lane: str, name: str) -> None:
        self.counts[name] = self.counts.get(name, 0) + 1

    def _summary(self, *row: Any) -> None:
        """The task is over, though the session may yet wait for a dose to end."""
        self._has_ended = True

    def _follow_halts(self, *row: Any) -> None:
        note_halt(self._halts, Row(*row))

    def _parameter(self, *row: Any) -> None:
        values = Row(*row).values
        with suppress(ValueError):
            self.plan = self.plan.with_parameter(values.get("name", ""), values.get("value", ""))
            self._program = self.plan.program
            self._counts_of.cache_clear()


@lru_cache(maxsize=256)
def _name_in(detail: str) -> str:
    return Row(0, "outcome", "", detail).values.get("name", "")

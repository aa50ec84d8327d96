"""A plain interpreter of state tasks, written from the rules of the language alone.

It shares no code with `chamber`, plans nothing ahead, and knows no board. Times are microseconds.
"""

import re
from collections import Counter
from dataclasses import dataclass
from math import inf

UNITS = {"us": 1, "ms": 1000, "s": 1_000_000, "min": 60_000_000}
REST = 20_000
"""After a dose."""


class FromOne(list):
    def __getitem__(self, index):
        return super().__getitem__(index - 1)


def evaluate(text, names):
    if isinstance(text, list):
        return FromOne(evaluate(item, names) for item in text)
    text = re.sub(r"(\d+) (us|ms|s|min)\b", lambda m: str(int(m[1]) * UNITS[m[2]]), str(text))
    return eval(text, {}, names)


def listed(value):
    return value if isinstance(value, list) else [value]


def groups(declared):
    sizes = declared if isinstance(declared, dict) else dict.fromkeys(declared, 1)
    found = {
        name: FromOne(f"{name}{n + 1}" for n in range(size)) if size > 1 else FromOne([name])
        for name, size in sizes.items()
    }
    return found | {channel: channel for group in found.values() for channel in group}


@dataclass
class Rule:
    """A rule as it was worked out for one visit. `after` is on the visit's clock."""

    text: dict
    channels: list
    after: int
    times: int
    held: int | None
    pulses: dict


@dataclass
class Lane:
    name: str
    states: dict
    state: str = ""
    visit_us: int = 0
    trial_us: int = 0
    rules: tuple = ()
    outputs: tuple = ()
    moves: int = 0
    going: tuple = ()
    """The state that it has yet to enter, and the new values."""


class Reference:
    """`rows` are (time, event, channel, values).

    A lane that ran off the board's graph waits, with no rules. `late` says until when, by the
    lane's name and its count of moves; a resume also ends the wait.
    """

    def __init__(self, task, late):
        self.task, self.late = task, late
        self.names = groups(task["inputs"]) | groups(task["outputs"])
        self.names |= {k: evaluate(v, {}) for k, v in task.get("parameters", {}).items()}
        self.variables = {k: evaluate(v, {}) for k, v in task.get("variables", {}).items()}
        lanes = task.get("lanes") or {"": task["states"]}
        self.lanes = [Lane(name, states) for name, states in lanes.items()]
        self.limit = evaluate(task["stop"]["after"], self.names)
        self.now, self.paused, self.reason = 0, False, None
        self.inputs_on, self.outputs_on = set(), set()
        self.pulse_ends, self.train_end = {}, 0
        self.tally, self.rewards, self.rows = Counter(), 0, []

    def log(self, event, channel="", **values):
        self.rows.append((self.now, event, channel, values))

    def value(self, text):
        return evaluate(text, self.names | self.variables)

    def channels(self, texts):
        return [name for text in listed(texts) for name in listed(self.value(text))]

    def enter(self, lane, name, new):
        changed = {key: value for key, value in new.items() if value != self.variables[key]}
        self.variables |= new
        lane.state, lane.visit_us, lane.going = name, 0, ()
        self.log("state", lane.name, name=name, **changed)
        if name == "end":
            self.reason = "complete"
            return
        state = lane.states[name]
        if "trial" in state:
            lane.trial_us = 0
            self.log("trial_start", lane.name)
        lane.outputs = self.channels(state.get("with", []))
        lane.rules = [self.work_out(lane, r) for r in state["when"] if self.value(r.get("if", 1))]

    def work_out(self, lane, text):
        after = self.value(text.get("after", 0))
        return Rule(
            text,
            self.channels(text.get("input", text.get("release", []))),
            after - lane.trial_us if "since" in text else after,
            self.value(text.get("times", 1)),
            self.value(text["held"]) if "held" in text else None,
            {self.value(k): self.value(v) for k, v in text.get("pulse", {}).items()},
        )

    def pulsing(self, output):
        return self.pulse_ends.get(output, 0) > self.now

    def dose(self, output):
        return self.task.get("doses", {}).get(output)

    def free_at(self, output):
        return self.pulse_ends.get(output, -inf) + (REST if self.dose(output) else 0)

    def wait(self, lane, rule):
        """How long until the rule is open: past its `after`, and past any dose that it gives."""
        doses = [self.free_at(out) - self.now for out in rule.pulses if self.dose(out)]
        return max(0, rule.after - lane.visit_us, *doses)

    def due_in(self, lane, rule):
        """How long until time alone meets the rule."""
        if self.paused or "operator" in rule.text:
            return inf
        if not rule.channels:
            return self.wait(lane, rule)
        if rule.held is not None and (rule.held <= 0 or rule.channels[0] in self.inputs_on):
            return self.wait(lane, rule) + rule.held
        return inf

    def meet(self, lane, rule):
        text, rewarded = rule.text, False
        new = {name: self.value(value) for name, value in text.get("set", {}).items()}
        for output, length in rule.pulses.items():
            if self.free_at(output) > self.now:
                self.log("refused", output)
            else:
                self.pulse_ends[output] = self.now + length
                self.log("pulse", output, length=length)
                rewarded |= self.dose(output) == "reward"
        if "stimulate" in text:
            train = self.task["train"] | ({} if text["stimulate"] is True else text["stimulate"])
            if self.train_end > self.now:
                self.log("train_refused")
            else:
                self.train_end = self.now + self.value(train["duration"])
                self.log("train", role=train.get("role", "reward"))
                rewarded |= train.get("role", "reward") == "reward"
        if rewarded:
            self.rewards += 1
            self.log("reward")
        if "outcome" in text:
            self.tally[text["outcome"]] += 1
            self.log("outcome", lane.name, name=text["outcome"])
        lane.moves, lane.rules, lane.going = lane.moves + 1, (), (text["go"], new)
        if (lane.name, lane.moves) not in self.late:
            self.enter(lane, *lane.going)
        if self.rewards >= self.task["stop"].get("rewards", inf):
            self.reason = "complete"

    def settle(self):
        """Meet every timer and hold that is due now."""
        while not self.reason:
            for lane in self.lanes:
                if self.arrival(lane) <= self.now:
                    self.enter(lane, *lane.going)
                    break
                if due := [rule for rule in lane.rules if not self.due_in(lane, rule)]:
                    self.meet(lane, due[0])
                    break
            else:
                return

    def arrival(self, lane):
        return self.late[lane.name, lane.moves] if lane.going and not self.paused else inf

    def edge(self, channel, on):
        (self.inputs_on.add if on else self.inputs_on.discard)(channel)
        states = {f"{lane.name}.{lane.state}".lstrip(".") for lane in self.lanes}
        for name, count in self.task.get("count", {}).items():
            if on and not self.paused and channel in self.channels(count["input"]):
                self.tally[name] += bool(states & set(listed(count.get("in", list(states)))))
        for lane in self.lanes:
            for rule in () if self.paused or self.reason else lane.rules:
                listens = ("input" if on else "release") in rule.text and rule.held is None
                if listens and channel in rule.channels and not self.wait(lane, rule):
                    rule.times -= 1
                    if not rule.times:
                        self.meet(lane, rule)
                        break

    def show(self):
        on = {output for output in self.pulse_ends if self.pulsing(output)}
        if not self.paused and not self.reason:
            on |= {output for lane in self.lanes for output in lane.outputs}
        for output in sorted(on ^ self.outputs_on):
            self.log("output", output, state="on" if output in on else "off")
        self.outputs_on = on

    def advance(self, until):
        passed = 0 if self.paused else until - self.now
        for lane in self.lanes:
            for rule in lane.rules:
                if rule.held is not None and rule.channels[0] in self.inputs_on:
                    rule.held -= max(0, passed - self.wait(lane, rule))
            lane.visit_us += passed
            lane.trial_us += passed
        self.now = until

    def run(self, edges, pauses=(), already=()):
        """`edges` are (time, channel, on), and `pauses` are (time, paused)."""
        edges, pauses, self.inputs_on = list(edges), list(pauses), set(already)
        for lane in self.lanes:
            self.enter(lane, next(iter(lane.states)), {})
        while True:
            if self.now == self.limit:
                self.reason = "time_limit"
            while pauses and pauses[0][0] == self.now:
                self.paused = pauses.pop(0)[1]
                self.late |= {(a.name, a.moves): self.now for a in self.lanes if a.going}
            self.settle()
            while edges and edges[0][0] == self.now and not self.reason:
                self.edge(*edges.pop(0)[1:])
                self.settle()
            self.show()
            if self.reason:
                break
            times = [self.now + self.due_in(a, rule) for a in self.lanes for rule in a.rules]
            times += map(self.arrival, self.lanes)
            times += [end for end in self.pulse_ends.values() if end > self.now]
            self.advance(min(self.limit, *times, *(row[0] for row in edges[:1] + pauses[:1]), inf))
        self.ended_us = self.now
        for lane in self.lanes:
            self.variables |= lane.going[1] if lane.going else {}
        for end in sorted(end for end in self.pulse_ends.values() if end > self.ended_us):
            self.now = end
            self.show()
        return self

    def summary(self):
        names = Counter(self.names | self.variables | self.tally)
        return {name: evaluate(text, names) for name, text in self.task.get("summary", {}).items()}

"""Seeded random state tasks, and random responses to them.

Most times are whole multiples of one grid, so that timers, holds, doses and edges often tie.
"""

from random import Random

INPUTS = ("hole1", "hole2", "hole3", "bar")
GRID_MS = 20


class Machine:
    """`task` is what the protocol file holds."""

    def __init__(self, seed, for_s, grid_ms=GRID_MS, prompts=False):
        self.random = random = Random(f"machine {seed}")
        self.grid_ms, self.prompts = grid_ms, prompts
        names = "abcd"[: random.choice((1, 1, 1, 2, 2, 2, 3, 4))]
        self.outcomes = set()
        self.most_rules = 6 if len(names) < 3 else 2
        """Beside the one or two that every state may get. All the lanes share the board's room."""
        self.wrap = "" if self.chance(0.1) else " % 8"
        lanes = {f"lane_{name}": self.lane(name) for name in names}
        places = [f"{lane}.{state}" for lane in lanes for state in lanes[lane]]
        body = {"lanes": lanes}
        if len(lanes) == 1:
            body, places = {"states": lanes["lane_a"]}, list(lanes["lane_a"])
        variables = {f"{kind}_{name}": 1 for name in names for kind in ("place", "total")}
        counts = {
            "pokes": {"input": "hole"},
            "presses": {"input": "bar", "in": random.sample(places, 2)},
        }
        self.task = {
            "task": "states",
            "inputs": {"hole": 3, "bar": 1},
            "outputs": {"lamp": 3, "tone": 1, "pump": 1, "grid": 1},
            "doses": {"pump": "reward", "grid": "shock"},
            "train": {"duration": "100 ms", "pulse": "100 us", "frequency": "100 Hz"},
            "parameters": {"ratio": random.randint(1, 3), "waits": [self.time() for _ in range(3)]},
            "variables": variables,
            **body,
            "count": counts,
            "summary": {
                f"all_{name}": name for name in (*variables, *counts, *sorted(self.outcomes))
            },
            "stop": {"after": f"{for_s} s"},
        }
        if self.chance(0.2):
            self.task["stop"]["rewards"] = random.randint(1, 12)

    def chance(self, probability):
        return self.random.random() < probability

    def time(self, most=20):
        return f"{self.random.randint(1, most) * self.grid_ms} ms"

    def lane(self, lane):
        random = self.random
        names = [f"s{number}" for number in range(random.randint(2, 5))]
        states, has_trials = {}, self.chance(0.5)
        for index, name in enumerate(names):
            state = states[name] = {}
            if has_trials and (not index or self.chance(0.2)):
                state["trial"] = [f"place_{lane}"]
            lit = random.choice(("lamp1", "lamp2", "lamp", f"lamp[place_{lane}]"))
            if outputs := random.sample([lit, "tone"], random.randint(0, 2)):
                state["with"] = outputs
            goes = [
                random.choice(names)
                for _ in range(random.choice((0, 1, 1, 2, 2, 2, self.most_rules)))
            ]
            rules = [self.rule(lane, go, names.index(go) > index, has_trials) for go in goes]
            for rule in rules:
                if self.chance(0.3):
                    tests = (f"place_{lane} == 2", f"total_{lane} % 2 == 0", f"total_{lane} > 4")
                    rule["if"] = random.choice(tests)
            onward = names[(index + 1) % len(names)]
            rules.insert(
                random.randint(0, len(rules)), self.rule(lane, onward, onward != "s0", has_trials)
            )
            if self.chance(0.08):
                last = self.rule(lane, "end", True, has_trials) | {"if": f"total_{lane} > 5"}
                rules.insert(0, last)
            state["when"] = rules
        return states

    def rule(self, lane, go, forwards, has_trials):
        """Only a rule that goes forwards may take no time, so every loop takes some."""
        return self.trigger(lane, forwards, has_trials) | self.effects(lane) | {"go": go}

    def trigger(self, lane, forwards, has_trials):
        random = self.random
        one = random.choice((*INPUTS, f"hole[place_{lane}]"))
        time = random.choice((self.time(), self.time(), f"waits[place_{lane}]"))
        kind = random.choice(("after", "after", "input", "input", "input", "release", "held"))
        if self.prompts and self.chance(0.1):
            return {"operator": "Go on?"}
        if kind == "after":
            if forwards and self.chance(0.2):
                return {"after": "0 s"}
            if forwards and has_trials and self.chance(0.4):
                return {"after": self.time(40), "since": "trial"}
            return {"after": time}
        if kind == "held":
            trigger = {"input": one, "held": time}
        else:
            trigger = {kind: random.choice((one, one, "hole", random.sample(INPUTS, 2)))}
            if self.chance(0.4):
                trigger["times"] = random.choice((2, 3, "ratio", f"place_{lane}"))
        return trigger | ({"after": self.time(8)} if self.chance(0.2) else {})

    def effects(self, lane):
        random, effects = self.random, {}
        if self.chance(0.4):
            outputs = random.sample(("pump", "pump", "grid", "tone", "lamp1"), 2)
            effects["pulse"] = dict.fromkeys(outputs[: random.choice((1, 1, 1, 2))], self.time())
        if self.chance(0.12):
            effects["stimulate"] = random.choice((True, {"duration": "60 ms", "role": "prime"}))
        if self.chance(0.3):
            effects["outcome"] = random.choice(("hit", "miss"))
            self.outcomes.add(effects["outcome"])
        place, total = f"place_{lane}", f"total_{lane}"
        changes = {place: random.choice((f"{place} % 3 + 1", f"{total} % 3 + 1", 2))}
        changes[total] = random.choice((f"({total} + 1)", f"({total} + {place})")) + self.wrap
        if chosen := {name: value for name, value in changes.items() if self.chance(0.35)}:
            effects["set"] = chosen
        return effects


def responses(seed, for_s, grid_ms=GRID_MS, together=0.25):
    """Edges (time, input, on), at least one grid step apart unless they come `together`."""
    random, edges, on, time_us = Random(f"responses {seed}"), [], set(), 0
    while time_us < for_s * 1_000_000:
        time_us += random.choice((1, 1, 2, 3, 5, 8)) * grid_ms * 1000
        off_grid_us = random.choice((0, 0, 0, 0, -1, 1)) if together else 0
        for name in random.sample(INPUTS, 2 if random.random() < together else 1):
            on ^= {name}
            edges.append((time_us + off_grid_us, name, name in on))
    return edges

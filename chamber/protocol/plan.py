"""A resolved protocol: plain numbers, as a task runs them and session.json stores them."""

from collections.abc import Mapping
from math import inf
from typing import TYPE_CHECKING, Self

from chamber.config.channels import Channels
from chamber.protocol.dose import Dose
from chamber.protocol.rewards import Feed, Reward
from chamber.protocol.study_progress import PartDone, StudyProgress
from chamber.stimulation import Train
from chamber.tasks.actions import feed
from chamber.tasks.box import Box
from chamber.units import clock, duration

if TYPE_CHECKING:
    from chamber.protocol.kinds.states.quantities import Kind
    from chamber.protocol.kinds.states.tally import Tally

_NO_PARAMETERS = "only a state task's parameters can be changed while it runs"


def time_range(shortest_us: float, longest_us: float) -> str:
    if longest_us == inf:
        return f"at least {clock(int(shortest_us))}"
    return " to ".join(dict.fromkeys(clock(int(time_us)) for time_us in (shortest_us, longest_us)))


Table = dict[str, list[str]]
"""The cells of each column, by its heading."""


class Task:
    async def run(self, box: Box) -> None:
        """After a lost board is found, this is called again, and goes on from where it stood."""
        raise NotImplementedError

    def log_variables(self) -> None:
        """Before `close`: write any value that the log does not show yet."""

    def close(self, box: Box) -> None:
        """Write any last rows, however the session has ended."""

    def remarks(self) -> list[str]:
        return []

    def change(self, name: str, text: str) -> None:
        """Give a parameter a new value, or raise ValueError."""
        raise ValueError(_NO_PARAMETERS)

    def free_dose(self, output: str) -> Dose | None:
        """Return the dose for the operator to give, if a change of parameter can alter it."""
        return None


class Plan:
    """What every kind of task tells the rest of the program. Each kind is a frozen dataclass.

    The defaults suit a task with no trials, of which nothing is known but its rewards.
    """

    @property
    def rewards(self) -> list[Reward]:
        """Everything that it can deliver: the rewards first, then any primes."""
        raise NotImplementedError

    def start(self, progress: StudyProgress, until_us: int | None) -> Task:
        """Return a task that hands over at its first break after `until_us`."""
        raise NotImplementedError

    @property
    def trains(self) -> list[Train]:
        return list(dict.fromkeys(reward for reward in self.rewards if isinstance(reward, Train)))

    @property
    def needed_channels(self) -> set[str]:
        """The rig's channels that it needs."""
        return {"pulse" if isinstance(reward, Train) else "feeder" for reward in self.rewards}

    @property
    def inputs(self) -> tuple[str, ...]:
        """Those that it says are inputs. The two-lever box's own channels need not be listed."""
        return ()

    @property
    def outputs(self) -> tuple[str, ...]:
        return ()

    @property
    def doses(self) -> dict[str, str]:
        """For each output that gives something, `reward` or `shock`."""
        return {}

    @property
    def needed_calibrations(self) -> dict[str, str]:
        """For each output whose dose is an amount, `mL` or `pellets`."""
        return {}

    @property
    def uses_weight(self) -> bool:
        return False

    def with_weight(self, weight_g: float) -> Self:
        return self

    @property
    def mixes_trains(self) -> bool:
        """Whether any two of its trains may have to be ready at the same time."""
        return False

    def check_box(self, channels: Channels) -> list[str]:
        """Why a box with these channels cannot run it."""
        longest_us = channels.longest_us
        found = [
            f"this protocol switches {name} on and off, so take away its `longest` in the rig file"
            for name in sorted(self.needed_channels & longest_us.keys() - {"feeder"})
        ]
        feeder_us = max((r.feeder_us for r in self.rewards if isinstance(r, Feed)), default=0)
        if feeder_us > longest_us.get("feeder", inf):
            found.append(
                f"a feeder pulse of {duration(feeder_us)} is above the feeder's longest on-time, "
                f"{duration(longest_us['feeder'])}: under pins in the rig file, write "
                f"`feeder: {{pin: ..., longest: {duration(feeder_us)}}}`"
            )
        return found

    @property
    def default_rat(self) -> str:
        """The simulated rat that knows how to work on it."""
        return "pressing"

    @property
    def has_trials(self) -> bool:
        return False

    @property
    def has_breaks(self) -> bool:
        """Whether the task heeds `box.finishing`. If not, the operator's `end` stops it at once."""
        return self.has_trials

    @property
    def has_holds(self) -> bool:
        """Whether its rewards are earned by time held, and not by presses."""
        return False

    @property
    def code(self) -> tuple[str, str] | None:
        """The file name and the source of any Python that it runs."""
        return None

    @property
    def asks_operator(self) -> bool:
        return False

    @property
    def injects(self) -> bool:
        """Whether the day's drug is given during the session, at one of its prompts."""
        return False

    @property
    def rewards_offered(self) -> tuple[float, ...]:
        """For each trial of a repeating series, about how many a rat could earn at most."""
        return ()

    @property
    def expects_steady_work(self) -> bool:
        """Whether minutes with no response at all mean that something is wrong."""
        return False

    @property
    def summary_kinds(self) -> "dict[str, Kind]":
        """The kind of each value in its `summary` row, if that is known before it runs."""
        return {}

    @property
    def changeable(self) -> dict[str, str]:
        """The parameters that the operator may change during a session, with their values."""
        return {}

    def changed(self, name: str, text: str, channels: Channels) -> "Plan":
        """Raise ValueError, with the reason, if the session would refuse this change."""
        raise ValueError(_NO_PARAMETERS)

    def free_doses(self, channels: Channels) -> dict[str, Dose]:
        """What the operator's pulse gives, by output."""
        doses = {
            output: Dose(
                output, calibration.pellet_us, 1, calibration.gap_us, "reward", 1, "pellets"
            )
            for output, calibration in channels.calibrations.items()
            if calibration.pellet_us and output in self.needed_channels
        }
        if usual := next((reward for reward in self.rewards if isinstance(reward, Feed)), None):
            doses["feeder"] = Dose("feeder", feed(usual.feeder_us).on_us, 1, 0, "reward", None, "")
        return doses

    def tally(self) -> "Tally | None":
        """Return a new reader of its rows, if it has states, counts and a summary of its own."""
        return None

    def has_own_current(self, train: Train) -> bool:
        """Whether this train keeps its current when the operator raises the session's."""
        return False

    def length_us(self) -> tuple[float, float]:
        """With no reward earned, and with every one that is programmed."""
        return 0, inf

    def longest_us(self, most_rewards: float) -> float:
        """The most real time that it could take, pauses aside."""
        return inf

    def remaining_us(
        self, progress: StudyProgress, surveys_done: int, share: float
    ) -> float | None:
        """The time that is left, if that depends on the progress and on the `share` earned."""
        return None

    def most_amount(self, limit_us: float) -> float:
        """The charge or energy of a rat that takes every reward as early as it can, at most."""
        return max(((limit_us / t.occupies_us + 1) * t.amount for t in self.trains), default=0)

    def quickest_trains(self) -> list[tuple[Train, int, bool]]:
        """Each reward train, the least time from one to the next, and whether it takes a press."""
        return []

    def continued(self, progress: StudyProgress, surveys: int | None) -> tuple[Self, StudyProgress]:
        """Fit it to where the subject stands, in a phase that ends after so many surveys."""
        return self, progress

    def after_trial(self, progress: StudyProgress, values: Mapping[str, str]) -> StudyProgress:
        """Return the progress once the trial with these `trial_start` values is complete."""
        return progress

    def ends_phase(self, progress: StudyProgress, surveys: int | None) -> bool:
        """Whether running it to its end completes a phase of so many surveys."""
        return False

    def shortened(self, share: float) -> Self:
        """For a task that has no breaks at which the next phase could take over."""
        return self

    def resumed(self, done: PartDone) -> Self | None:
        """Return the plan for the rest of an interrupted session, or None if nothing remains."""
        return self

    def begun_late(self, late_us: int) -> Self:
        """Return the plan for a session that begins so long after it was planned."""
        return self

    def joined(self, later: "Plan") -> Self | None:
        """Return one plan for both, if the rat is not to notice the change between them."""
        return None


def trains_of(*plans: Plan) -> list[Train]:
    return list(dict.fromkeys(train for plan in plans for train in plan.trains))


def strength_of(*plans: Plan) -> float | None:
    """The current or power of the rewards; or of the primes, where nothing else stimulates."""
    return next((train.strength for train in trains_of(*plans)), None)

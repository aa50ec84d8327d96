"""Where a subject stands in its study, and in a session that was interrupted."""

from dataclasses import dataclass, field, replace

from chamber.injection import Injection


@dataclass(frozen=True)
class StudyProgress:
    """Where a subject stands in a study."""

    phase: int = 1
    sessions: float = 0
    """Done in this phase, as are `surveys`."""
    surveys: int = 0
    survey: int = 1
    owed: tuple[int, ...] = ()
    """The test trials that this survey still lacks, as indices into the plan's `tests`."""
    survey_size: int = 0
    trial_list: str = ""
    """A digest of those `tests`."""
    last_vi_us: tuple[int, int] | None = None
    kept: dict[str, object] = field(default_factory=dict)
    """The last value of each variable of the study's state tasks, as the log shows it."""
    summaries: tuple[dict[str, float], ...] = ()
    """Of the latest sessions that counted in this phase, oldest first. No value is missing."""

    def after_test(self, test: int) -> "StudyProgress":
        """Return the progress once this test trial is complete. The last one ends the survey."""
        if owed := tuple(index for index in self.owed if index != test):
            return replace(self, owed=owed)
        every_test = tuple(range(self.survey_size))
        return replace(self, surveys=self.surveys + 1, survey=self.survey + 1, owed=every_test)


@dataclass
class PartDone:
    """How far a session had come when it was interrupted."""

    lasted_us: int = 0
    running_us: int = 0
    """Without pauses and faults."""
    trials: int = 0
    surveys: int = 0
    rewards: int = 0
    earned: int = 0
    """With the rewards that were withheld."""
    amount: float = 0
    """Of charge or energy."""
    variables: dict[str, object] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    """Of each lane of a state task."""
    counts: dict[str, int] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    """The operator's changes."""
    injections: list[Injection] = field(default_factory=list)
    since_injection_us: int | None = None
    """Until now, by the computer's clock."""

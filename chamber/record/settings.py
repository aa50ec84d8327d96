"""Everything that affects a session's log, other than its plans and its seed."""

from dataclasses import dataclass, field, replace

from chamber.config.channels import Channels
from chamber.stimulation import ELECTRICAL, OPTICAL, Stimulus
from chamber.units import MINUTE


@dataclass(frozen=True)
class Alarms:
    """Stored with each session, so that a replay raises the same ones."""

    stuck_us: int = 2 * MINUTE
    chatter_edges: int = 40
    """So many edges in a second raise the alarm. The quickest rat makes about 20."""
    idle_trials: int = 3
    idle_share: float = 0.2
    """A leading trial is idle if it earns less than this share of the rewards that it offers."""
    still_trials: int | None = None
    still_us: int | None = None
    """A lever that goes on earning with no edge for so many trials, or so long, is stuck."""
    idle_series: bool = False
    """Every trial of a series is judged too, and a whole series of idle ones raises the alarm."""
    idle_us: int | None = None
    """Where a task expects steady work, so long with no response raises it."""


@dataclass(frozen=True)
class Settings:
    limit_us: int | None
    current_ua: float
    """The current of the rewards when the session begins. 0 if it can give no current."""
    max_current_ua: float
    max_frequency_hz: float
    """0 if it can give no train."""
    max_pulse_us: int
    max_train_us: int
    max_trains_a_minute: int | None
    max_charge_uc: float
    dial: bool = False
    """The strength is set by hand, so every train has the same."""
    sync_us: int | None = None
    ttl: tuple[str, ...] = ()
    alarms: Alarms = Alarms()
    max_rewards: int | None = None
    max_stimulation_us: int | None = None
    """The most stimulation in any minute."""
    uncounted_train_us: int = 0
    """A train up to this long does not count towards that limit, if it follows a new press."""
    debounce_us: int | None = None
    current_was_changed: bool = False
    """The operator set the strength, in an interrupted session that this one goes on from."""
    channels: Channels = field(default_factory=Channels)
    power_mw: float = 0
    """For light, this and the next two take the place of the currents and the charge."""
    max_power_mw: float = 0
    max_energy_mj: float = 0
    max_duty_cycle: float | None = None
    biphasic: bool = False
    gap_us: int = 0
    splits_watches: bool = False
    """Near a cap, a watch with two trains is sent in two parts. Older sessions sent it whole."""
    logs_last_set: bool = False
    """A session that ends between two states logs what the rule set. Older sessions did not."""

    @property
    def stimulus(self) -> Stimulus:
        return OPTICAL if self.power_mw else ELECTRICAL

    @property
    def strength(self) -> float:
        return self.power_mw or self.current_ua

    @property
    def max_strength(self) -> float:
        return self.max_power_mw or self.max_current_ua

    @property
    def max_amount(self) -> float:
        return self.max_energy_mj or self.max_charge_uc

    def giving(self, stimulus: Stimulus, strength: float, most: float, cap: float) -> "Settings":
        """Return them with a strength, the highest strength, and the cap on the amount."""
        if stimulus == OPTICAL:
            return replace(self, power_mw=strength, max_power_mw=most, max_energy_mj=cap)
        return replace(self, current_ua=strength, max_current_ua=most, max_charge_uc=cap)

"""The subject's caps on the rate of trains, and on a session's charge."""

from collections import deque
from collections.abc import Iterable

from chamber.protocol.plan import Settings
from chamber.session.supervisor import Supervisor
from chamber.stimulation import Train
from chamber.units import MINUTE


class Caps:
    """Each acts on the last train that it allows, so that the next is never given."""

    def __init__(
        self, supervisor: Supervisor, settings: Settings, planned: Iterable[Train]
    ) -> None:
        self._supervisor = supervisor
        self._recent_us: deque[int] = deque(maxlen=settings.max_trains_a_minute)
        self._left_uc = settings.max_charge_uc
        self._scale = settings.max_current_ua / settings.current_ua
        """By how much the operator could yet raise a train's charge."""
        self._largest_uc = max((train.charge_uc * self._scale for train in planned), default=0)

    def expect(self, train: Train) -> None:
        """A script may plan a larger train than its protocol names."""
        if (charge_uc := train.charge_uc * self._scale) > self._largest_uc:
            if round(self._left_uc - charge_uc, 6) < 0:
                raise ValueError("this train could pass the subject's max_charge")
            self._largest_uc = charge_uc

    def count(self, time_us: int, train: Train) -> None:
        recent_us = self._recent_us
        recent_us.append(time_us)
        self._left_uc -= train.charge_uc
        if round(self._left_uc - self._largest_uc, 6) < 0:
            self._supervisor.abort("charge_cap")
        elif len(recent_us) == recent_us.maxlen and time_us - recent_us[0] < MINUTE:
            self._supervisor.rest("train_rate_cap", time_us + MINUTE)

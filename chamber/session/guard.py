"""The last check on every train before it is planned."""

from dataclasses import replace

from chamber.protocol.limits import Ceiling, Limits
from chamber.protocol.plan import Settings
from chamber.stimulation import Train
from chamber.units import number


class Guard:
    def __init__(self, settings: Settings) -> None:
        self.current_ua = settings.current_ua
        """The operator may change this."""
        self._settings = settings
        limits = Limits.model_construct(
            current_ua=settings.max_current_ua,
            frequency_hz=settings.max_frequency_hz,
            pulse_us=settings.max_pulse_us,
            train_us=settings.max_train_us,
        )
        self.ceiling = Ceiling(limits, "the session", subject_file="the session")

    def vet(self, train: Train) -> Train:
        """The train as it is to be given, or a ValueError."""
        usual_ua = self._settings.current_ua
        self.ceiling.train(train)
        if self._settings.dial and train.current_ua != usual_ua:
            raise ValueError(f"the dial is at {number(usual_ua)} uA, so no train can differ")
        if self.current_ua == usual_ua:
            return train
        # Trains with a current of their own keep it, but a lowered current lowers them too.
        own_ua = (
            min(train.current_ua, self.current_ua)
            if self.current_ua < usual_ua
            else train.current_ua
        )
        return replace(
            train, current_ua=self.current_ua if train.current_ua == usual_ua else own_ua
        )

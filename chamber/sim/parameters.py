"""What every rat file has: how the animal values stimulation, and how that varies."""

from collections.abc import Callable
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from chamber.config.fields import Current, Duration, Frequency, Power, Section, Span, problem
from chamber.errors import InputError, suggest
from chamber.injection import Injection, is_control
from chamber.models.mountain import Mountain, strength_duration
from chamber.sim.rat import Rat
from chamber.stimulation import ELECTRICAL, OPTICAL, Train
from chamber.units import NEVER, SECOND

ABSORB_EVERY_US = 5 * SECOND

Exponent = Annotated[float, Field(gt=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[float, Field(ge=0, le=0.5)]
Log10Shift = Annotated[float, Field(ge=-2, le=2)]


class Shift(NamedTuple):
    """How far a rat's mountain is from the one in its file."""

    log10_fhm: float = 0
    log10_pe: float = 0
    ceiling: float = 0

    def plus(self, other: "Shift") -> "Shift":
        return Shift(*(a + b for a, b in zip(self, other, strict=True)))

    def times(self, share: float) -> "Shift":
        return Shift(*(share * each for each in self))


def scatter(sd: float | None, normal: Callable[[], float]) -> Shift:
    """Fhm and Pe vary independently. `normal` draws a standard normal number."""
    return Shift((sd or 0) * normal(), (sd or 0) * normal())


class DrugEffect(Section):
    """What a drug does to the rat."""

    log10_fhm: Log10Shift = Field(0, description="Added to log10 `fhm`.")
    log10_pe: Log10Shift = Field(0, description="Added to log10 `pe`.")
    ceiling: float = Field(0, ge=-1, le=1, description="Added to a mountain rat's `ceiling`.")
    sd: Spread | None = Field(None, description="Of both log10 shifts, from rat to rat.")
    speed: float = Field(
        1, ge=0.05, le=5, description="Multiplies how fast a pressing or primed rat moves."
    )
    peak_us: Span = Field(0, description="The effect rises evenly, and is whole after this long.")
    half_life_us: Duration | None = Field(
        None, description="It then halves in each such time. By default it lasts all session."
    )

    def share(self, since_us: int) -> float:
        """How much of the effect there is, this long after the injection."""
        if since_us < self.peak_us:
            return max(0, since_us) / self.peak_us
        return 0.5 ** ((since_us - self.peak_us) / self.half_life_us) if self.half_life_us else 1

    def on_rat(self, normal: Callable[[], float]) -> Shift:
        return Shift(self.log10_fhm, self.log10_pe, self.ceiling).plus(scatter(self.sd, normal))


class RatFile(Section):
    has_speed: ClassVar[bool] = False

    fhm_hz: Frequency = Field(60.0, description="The frequency of a half-maximal reward.")
    current_ua: Current = Field(
        400.0, description="The current at which `fhm` holds. Twice the current halves it."
    )
    power_mw: Power = Field(5.0, description="Likewise, for light.")
    chronaxie_us: Duration | None = Field(
        1500, description="Of pulses of current. `fhm` holds at 100 us; with `none`, at any width."
    )
    light_chronaxie_us: Duration | None = Field(
        5000, description="Of pulses of light. `fhm` holds at 5 ms; with `none`, at any width."
    )
    train_chronaxie_us: Duration | None = Field(
        None, description="Of trains. With one, `fhm` holds at 500 ms, or at 1 s of light."
    )
    g: Exponent = Field(4, description="How sharply intensity follows frequency.")

    daily_sd: Spread | None = Field(
        None, description="Of log10 `fhm` and log10 `pe`, from session to session."
    )
    subject_sd: Spread | None = Field(
        None, description="The same from rat to rat. A subject's id decides its values."
    )
    drugs: dict[str, DrugEffect] | None = Field(
        None, description="The effect of each label, or of a drug at any dose. `{}` is no effect."
    )

    @model_validator(mode="after")
    def _drugs_can_act(self) -> Self:
        for label, effect in (self.drugs or {}).items():
            if self.effect_of(label) is not effect:
                raise problem("another label differs from this only in spelling", "drugs", label)
            for key, needed in (("log10_pe", "pe_us"), ("ceiling", "ceiling")):
                if getattr(effect, key) and not hasattr(self, needed):
                    raise problem("this model of rat has no such value", "drugs", label, key)
            if effect.speed != 1 and not self.has_speed:
                raise problem("this model of rat has no such value", "drugs", label, "speed")
        return self

    def rat(self) -> Rat:
        raise NotImplementedError

    def effect_of(self, drug: str | None) -> DrugEffect | None:
        given, drugs = Injection.from_label(drug), self.drugs or {}
        effects = {Injection.from_label(key).label.casefold(): drugs[key] for key in drugs}
        return effects.get(given.label.casefold()) or effects.get(given.drug.casefold())

    def check_drug(self, drug: str) -> None:
        """A misspelt drug would pass for one with no effect."""
        if self.drugs and not (self.effect_of(drug) or is_control(drug)):
            advice = suggest(Injection.from_label(drug).drug, self.drugs)
            raise InputError(
                f"the simulated rat's file has no drug '{drug[:60]}': {advice}\n"
                f"  If it is to have no effect, add `{drug[:60]}: {{}}` under `drugs`."
            )

    def _moved(self, shift: Shift) -> dict[str, Any]:
        return {"fhm_hz": self.fhm_hz * 10**shift.log10_fhm}

    def shifted(self, shift: Shift) -> Self:
        return self.model_copy(update=self._moved(shift))

    def fhm_for(self, train: Train) -> float:
        """The counter model: the reward counts firings, however they are shared among axons.

        Axons are recruited in proportion to the strength, over the strength that a pulse of this
        width needs. A second phase fires none.
        """
        stimulus = train.stimulus
        usual, chronaxie_us = {
            ELECTRICAL.kind: (self.current_ua, self.chronaxie_us),
            OPTICAL.kind: (self.power_mw, self.light_chronaxie_us),
        }[stimulus.kind]
        fhm_hz = self.fhm_hz * usual / train.strength
        for time_us, usual_us, own_us in (
            (train.pulse_us, stimulus.usual_pulse_us, chronaxie_us or 0),
            (train.duration_us, stimulus.usual_train_us, self.train_chronaxie_us or 0),
        ):
            fhm_hz *= strength_duration(time_us, own_us) / strength_duration(usual_us, own_us)
        return fhm_hz

    def intensity(self, train: Train) -> float:
        return float(Mountain(self.fhm_for(train), 1, 1, self.g).intensity(train.frequency_hz))


class SubjectivePrice(Section):
    """Short prices all feel alike."""

    least_us: Duration = Field(1_800_000, description="What the shortest price feels like.")
    bend_us: Duration = Field(500_000, description="How gradually longer ones come to differ.")


class PricedRatFile(RatFile):
    pe_us: Duration = Field(
        12 * SECOND, description="The price at which it works half the time for the best reward."
    )
    subjective_price: SubjectivePrice | None = Field(None, description="Or `none`.")

    def mountain(self, a: float = 1, floor: float = 0, ceiling: float = 1) -> Mountain:
        price = self.subjective_price
        felt = (price.least_us / SECOND, price.bend_us / SECOND) if price else ()
        return Mountain(self.fhm_hz, self.pe_us / SECOND, a, self.g, floor, ceiling, *felt)

    def _moved(self, shift: Shift) -> dict[str, Any]:
        return super()._moved(shift) | {"pe_us": max(1, round(self.pe_us * 10**shift.log10_pe))}


class ModelRat(Rat):
    """A rat that a file describes. It can change, and still keep what it has learned."""

    def __init__(self, file: RatFile) -> None:
        super().__init__()
        self.usual = file
        self.speed = 1.0
        """Of its movements, where 1 is its usual."""
        self._subject, self._today = "", Shift()
        self._given: list[tuple[int, DrugEffect, Shift]] = []
        """Each injection's time, its effect, and the whole shift that it gives this rat."""
        self._absorb_us = NEVER
        self.become(file)

    def become(self, file: Any) -> None:
        """Take the values of this file, which is of the rat's own model, from now on."""
        raise NotImplementedError

    def begin_day(self, subject: str, drug: str | None, seed: int) -> None:
        """These draws have streams of their own, so they leave the rat's other draws alone."""
        file = self.usual
        shift = scatter(file.subject_sd, Random(f"{subject}/subject").gauss)
        self._today = shift.plus(scatter(file.daily_sd, Random(f"{subject}/{seed}/day").gauss))
        self._subject, self._given = subject, []
        self.inject(0, drug or "")

    def inject(self, time_us: int, drug: str) -> None:
        if effect := self.usual.effect_of(drug):
            normal = Random(f"{self._subject}/{drug.casefold()}/drug").gauss
            self._given.append((time_us, effect, effect.on_rat(normal)))
        self._absorb_us = time_us
        self.absorb(time_us)

    def absorb(self, time_us: int) -> None:
        if time_us < self._absorb_us:
            return
        shift, self.speed, self._absorb_us = self._today, 1.0, NEVER
        for given_us, effect, whole in self._given:
            share = effect.share(time_us - given_us)
            shift, self.speed = shift.plus(whole.times(share)), self.speed * effect.speed**share
            if effect.peak_us or effect.half_life_us:
                self._absorb_us = time_us + ABSORB_EVERY_US
        self.become(self.usual.shifted(shift))

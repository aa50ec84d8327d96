"""What an animal was given: a drug and a dose, as the operator or a `--drug` label words them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

MAX_LABEL = 200
CONTROLS = ("vehicle", "veh", "saline", "sal", "control", "placebo", "sham", "baseline", "none")

_DOSE = re.compile(
    r"(?<![\w.])(\d+(?:[.,]\d+)?|\.\d+) ?((?:mc|[munµμ])?(?:g|l|mol)|iu)(?: ?/ ?(\w+))?\b",
    re.IGNORECASE,
)


def label_key(drug: str | None) -> str:
    """Letter case and spacing make no difference to a drug's label."""
    return " ".join((drug or "").casefold().split())


class Spellings(dict[str, str]):
    def first(self, label: str) -> str:
        """Return a label as it was first spelt."""
        return self.setdefault(label_key(label), label)


class Injection(NamedTuple):
    """Its fields are the keys of an `injection` row. Any of them may be empty."""

    drug: str = ""
    dose: str = ""
    unit: str = ""

    @classmethod
    def from_label(cls, label: str | None) -> "Injection":
        """`cocaine 10 mg/kg` has a dose. A mixture, or a number with a comma, stays as words."""
        text = " ".join((label or "").split())
        doses = list(_DOSE.finditer(text))
        if len(doses) != 1 or "," in doses[0][1]:
            return cls(text)
        before, after = text[: doses[0].start()], text[doses[0].end() :]
        drug = " ".join(filter(None, (before.rstrip(" ,;:-("), after.lstrip(" ,;:)"))))
        amount, unit, per = doses[0].groups()
        unit = re.sub("^(mc|µ|μ)", "u", unit.lower()) + (f"/{per.lower()}" if per else "")
        return cls(drug, f"{Decimal(amount).normalize():f}", unit)

    @classmethod
    def from_answer(cls, text: str) -> "Injection":
        """Raise ValueError if the operator's words cannot go into the record."""
        if len(text) > MAX_LABEL:
            raise ValueError(f"a drug and its dose can have at most {MAX_LABEL} characters")
        if any("," in dose[1] for dose in _DOSE.finditer(text)):
            raise ValueError("in a dose, use a point for decimals, and nothing for thousands")
        if not (given := cls.from_label(text)).drug:
            raise ValueError("name the drug, as in saline or cocaine 10 mg/kg")
        return given

    @classmethod
    def from_row(cls, values: Mapping[str, str]) -> "Injection":
        return cls(*(values.get(key, "") for key in cls._fields))

    @property
    def values(self) -> dict[str, str]:
        return {key: text for key, text in zip(self._fields, self, strict=True) if text}

    @property
    def label(self) -> str:
        return " ".join(filter(None, self))


def is_control(label: str) -> bool:
    """No drug was given: there is no label, or it names a vehicle or a dose of 0."""
    given = Injection.from_label(label)
    return not label or given.drug.casefold() in CONTROLS or given.dose == "0"


def drug_given(label: str, injections: Iterable[Injection]) -> str:
    """What the operator logged outranks the session's label. Only an amendment outranks both."""
    logged = "; ".join(each.label for each in injections if each.drug)
    is_same = logged.casefold() in ("", Injection.from_label(label).label.casefold())
    return label if is_same else logged

"""A length of time, as a user writes it: `90d`, `12 weeks`, `3 months`, or a plain number."""

import re
from typing import NamedTuple

STEPS = "steps"  # the table's own times, each of which counts as one
SECONDS_IN = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
MONTHS_IN = {"years": 12, "quarters": 3, "months": 1}

# A lone `m` could be minutes or months, so it is neither.
_SHORT_UNITS = {
    "years": "y yr",
    "quarters": "q",
    "months": "mo mon",
    "weeks": "w wk",
    "days": "d",
    "hours": "h hr",
    "minutes": "min",
    "seconds": "s sec",
    STEPS: "",
}
_UNITS = {
    word + ending: unit
    for unit, short in _SHORT_UNITS.items()
    for word in (unit.removesuffix("s"), *short.split())
    for ending in ("", "s")
}
_WRITTEN = re.compile(r"(?a)(?P<amount>\d{1,15}(?:\.\d+)?)[ _-]?(?P<unit>[a-z]*)")


class Span(NamedTuple):
    amount: float
    unit: str | None = None  # with none, it is in the unit of a column of numbers

    @classmethod
    def parse(cls, text: str) -> Span:
        """Read a span, or raise a ValueError that says how to write one."""
        written = _WRITTEN.fullmatch(text.strip().lower())
        if not written or written["unit"] not in ("", *_UNITS):
            raise ValueError(
                "Give a span such as 90d, 6h, '12 weeks' or '3 months', or a plain number where "
                "the times are numbers."
            )
        amount = float(written["amount"])
        unit = _UNITS.get(written["unit"])
        if unit in (*MONTHS_IN, STEPS) and not (amount * MONTHS_IN.get(unit, 1)).is_integer():
            raise ValueError(f"{unit.capitalize()} differ in length, so give whole ones.")
        return cls(amount, unit)

    @classmethod
    def of_seconds(cls, seconds: float) -> Span:
        """Give it in the longest unit of which it is a whole number."""
        for unit, length in SECONDS_IN.items():
            if seconds % length == 0:
                return cls(seconds / length, unit)
        return cls(seconds, "seconds")

    def __str__(self) -> str:
        """Give the one spelling that is stored and shown, which `parse` reads too."""
        number = f"{self.amount:.9f}".rstrip("0").rstrip(".")
        if self.unit is None or not self.amount:
            return number
        if self.amount == 1:
            return f"1 {self.unit.removesuffix('s')}"
        return f"{number} {self.unit}"

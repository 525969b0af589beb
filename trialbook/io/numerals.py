"""Numbers as people write them: either decimal mark, thousands marks, currency and percent."""

import datetime
import numbers
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from trialbook.io.cells import is_gap

_UNIT = r"(?:[A-Z]{0,2}\$|[%‰£¥€₹₩₽₺₪₫₴₦₱฿¢円元]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|zł|Kč|kr\.?|Rs\.?)"
_DRESSED = re.compile(
    rf"(\()?([+-])? ?({_UNIT})? ?(\()?([+-])?([\d.,](?:[\d.,' ]*[\d.,])?(?:[eE][+-]?\d+)?)"
    rf"(-)? ?({_UNIT})?(\))?",
    re.ASCII,
)
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}(?:[%s' ]\d{3})+"
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_WITH_POINT = re.compile(rf"(?:(?:\d+|{_GROUPED % ','}|{_LAKHS})(?:\.\d*)?|\.\d+){_EXPONENT}")
_WITH_COMMA = re.compile(rf"(?:(?:\d+|{_GROUPED % '.'})(?:,\d+)?|,\d+){_EXPONENT}")
_DROP_FOR_POINT = str.maketrans("", "", ",' ")
_DROP_FOR_COMMA = str.maketrans(",", ".", ".' ")
_TYPOGRAPHY = str.maketrans("−–’٫٬٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹०१२३४५६७८९", "--'.," + "0123456789" * 3)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_NOTHING = (np.nan, np.nan, "")

DURATION = "duration"  # as a unit; the number is then in seconds
# As pandas, Python and ISO 8601 write one.
_DURATION = re.compile(
    r"(-?\d+) days?(?:,? \+?(\d+):(\d\d):(\d\d(?:\.\d+)?))?"
    r"|P(-?\d+)DT(\d+)H(\d+)M(\d+(?:\.\d+)?)S"
)
_CLOCK = re.compile(r"(-?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?")


def read_duration(value: Any) -> float:
    """In seconds, or NaN. For a cell that is known to hold one, so `26:01:00` will do."""
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    text = str(value)
    if clock := _CLOCK.fullmatch(text):
        sign, *parts = clock.groups()
        return (-1 if sign else 1) * _seconds("0", *parts)
    if match := _DURATION.fullmatch(text):
        return _seconds(*(match.groups()[:4] if match[1] else match.groups()[4:]))
    return np.nan


def _seconds(*parts: str | None) -> float:
    return sum(float(p or 0) * unit for p, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))


def read_number(text: str) -> tuple[float, float, str]:
    """The text's value with a decimal point and with a decimal comma (or NaN), and its unit."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if not (match := _DRESSED.fullmatch(text)):
        if _DURATION.fullmatch(text) and not text.endswith(("day", "days")):
            return read_duration(text), read_duration(text), DURATION
        return (np.inf, np.inf, "") if _INFINITY.fullmatch(text) else _NOTHING
    opened, sign, before, opened_late, sign_late, digits, sign_last, after, closed = match.groups()
    signs = [mark for mark in (sign, sign_late, sign_last) if mark]
    if bool(opened or opened_late) != bool(closed) or len(signs) > 1:
        return _NOTHING
    if sign_last and len(digits) == 1:  # 2- is a grade
        return _NOTHING
    factor = -1 if closed or "-" in signs else 1  # accountants write (5) or 5.00- for -5
    point = float(digits.translate(_DROP_FOR_POINT)) if _WITH_POINT.fullmatch(digits) else np.nan
    comma = float(digits.translate(_DROP_FOR_COMMA)) if _WITH_COMMA.fullmatch(digits) else np.nan
    return factor * point, factor * comma, before or after or ""


def is_number(text: str) -> bool:
    point, comma, _ = read_number(text)
    return point == point or comma == comma


@dataclass(frozen=True)
class Numerals:
    """Distinct values read under both decimal marks. NaN where a reading does not exist."""

    point: np.ndarray
    comma: np.ndarray
    units: set[str] = field(default_factory=set)  # "" stands for a bare number

    @property
    def readable(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> np.ndarray:
        """Values such as 1,234, which the two marks read differently."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some value proves."""
        no_point = np.isnan(self.point)
        no_comma = np.isnan(self.comma)
        proofs = {".": no_comma & ~no_point, ",": no_point & ~no_comma}
        return {mark for mark, proof in proofs.items() if proof.any()}

    def under(self, mark: str) -> np.ndarray:
        """The values by this mark, and by the other where only the other makes sense."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first)


def read_numerals(values: Sequence[Any]) -> Numerals:
    return _read_plain(values) or _read_each(values)


def _read_plain(values: Sequence[Any]) -> Numerals | None:
    """The common case, at Arrow's speed: text in the form that programs write."""
    try:
        texts = pa.array([None if is_gap(value) else value for value in values], pa.string())
        point = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return None
    comma = point.copy()
    for position, text in enumerate(values):
        if "." in text:
            grouped = text[-4:-3] == "." and _MAY_BE_THOUSANDS.fullmatch(text)
            comma[position] = float(text.replace(".", "")) if grouped else np.nan
    return Numerals(point, comma, {""})


def _read_each(values: Sequence[Any]) -> Numerals:
    point, comma = np.full((2, len(values)), np.nan)
    units = set()
    for position, value in enumerate(values):
        if isinstance(value, str):
            with_point, with_comma, unit = read_number(value)
            if with_point == with_point or with_comma == with_comma:
                point[position] = with_point
                comma[position] = with_comma
                units.add(unit)
        elif isinstance(value, datetime.timedelta):
            point[position] = comma[position] = value.total_seconds()
            units.add(DURATION)
        elif isinstance(value, numbers.Real | Decimal | np.bool_):
            point[position] = comma[position] = float(str(value)) if _is_huge(value) else value
            units.add("")
    return Numerals(point, comma, units)


def _is_huge(value: Any) -> bool:
    """An int that float() would refuse, where its text reads as infinity."""
    return isinstance(value, int) and value.bit_length() > 1000


def typed_numbers(cells: Any) -> np.ndarray | None:
    """A Series that already holds numbers, as float64; None for any other."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def finite(values: np.ndarray) -> np.ndarray:
    """The values with infinities made missing; the same array where there are none."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values

"""Numbers as people write them: either decimal mark, thousands marks, currency and percent."""

import datetime
import math
import numbers
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from trialbook.io.arrow import has_arrow
from trialbook.io.cells import is_gap

SIGN = r"(?:[A-Z]{0,2}\$|[%‰£¥€₹₩₽₺₪₫₴₦₱฿¢円元]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|zł|Kč|kr\.?|Rs\.?)"
_DRESSED = re.compile(
    rf"(\()?([+-])? ?({SIGN})? ?(\()?([+-])?([\d.,](?:[\d.,' ]*[\d.,])?(?:[eE][+-]?\d+)?)"
    rf"(-)? ?({SIGN})?(\))?",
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
CLOCK = re.compile(
    r"(?P<sign>-?)(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE | re.ASCII,
)


def read_duration(value: Any, minutes_first: bool = False) -> float:
    """Give the seconds in a duration or a time of day, or NaN.

    `12:30` has hours and minutes, or with `minutes_first` minutes and seconds.
    """
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    text = str(value)
    clock = CLOCK.fullmatch(text)
    if clock:
        return _clock_seconds(clock, minutes_first)
    match = _DURATION.fullmatch(text)
    if not match:
        return np.nan
    as_python = match.groups()[:4]
    as_iso = match.groups()[4:]
    return _seconds(*(as_python if match[1] else as_iso))


def _clock_seconds(clock: re.Match[str], minutes_first: bool) -> float:
    parts = [clock["first"], clock["second"], clock["third"]]
    if clock["half"]:
        afternoon = 12 if clock["half"].lower() == "p" else 0
        parts[0] = str(int(parts[0]) % 12 + afternoon)
    elif not clock["third"] and (minutes_first or clock["fraction"]):
        parts = [None, *parts[:2]]
    seconds = _seconds(None, *parts) + float((clock["fraction"] or "0").replace(",", "."))
    return -seconds if clock["sign"] else seconds


def _seconds(*parts: str | None) -> float:
    """Add up days, hours, minutes and seconds."""
    units = (86_400, 3600, 60, 1)
    return sum(float(part or 0) * unit for part, unit in zip(parts, units, strict=True))


def read_number(text: str) -> tuple[float, float, str]:
    """Give the value with a decimal point and with a decimal comma (or NaN), and the unit."""
    text = in_plain_type(text)
    match = _DRESSED.fullmatch(text)
    if not match:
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


def in_plain_type(text: str) -> str:
    """Give the text with the digits, dashes and marks of ASCII."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def is_number(text: str) -> bool:
    point, comma, _ = read_number(text)
    return not (math.isnan(point) and math.isnan(comma))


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
        """Which values the two marks read differently, as they do 1,234."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some value proves."""
        no_point = np.isnan(self.point)
        no_comma = np.isnan(self.comma)
        proofs = {".": no_comma & ~no_point, ",": no_point & ~no_comma}
        return {mark for mark, proof in proofs.items() if proof.any()}

    def show_points_between_thousands(self, values: list[Any]) -> bool:
        """Whoever writes the decimals of 1.250 in full does not write a bare 750."""
        ambiguous = [values[at] for at in np.flatnonzero(self.ambiguous)]
        has_bare = len(ambiguous) < self.readable.sum()
        return has_bare and any("." in text and text.endswith("0") for text in ambiguous)

    def under(self, mark: str) -> np.ndarray:
        """Give the values by this mark, and by the other where only the other makes sense."""
        if mark == ",":
            return np.where(np.isnan(self.comma), self.point, self.comma)
        return np.where(np.isnan(self.point), self.comma, self.point)


def read_numerals(values: Sequence[Any]) -> Numerals:
    return read_plain_numerals(values) or _read_one_by_one(values)


def read_plain_numerals(values: Sequence[Any]) -> Numerals | None:
    """Read the common case at Arrow's speed: text in the form that programs write."""
    if not has_arrow():
        return None
    import pyarrow as pa

    try:
        texts = pa.array([None if is_gap(value) else value for value in values], pa.string())
        point = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid, pa.ArrowTypeError:
        return None
    comma = point.copy()
    for position, text in enumerate(values):
        if "." in text:
            grouped = text[-4:-3] == "." and _MAY_BE_THOUSANDS.fullmatch(text)
            comma[position] = float(text.replace(".", "")) if grouped else np.nan
    return Numerals(point, comma, {""})


def _read_one_by_one(values: Sequence[Any]) -> Numerals:
    point, comma = np.full((2, len(values)), np.nan)
    units = set()
    for position, value in enumerate(values):
        with_point, with_comma, unit = _read_any(value)
        if not (math.isnan(with_point) and math.isnan(with_comma)):
            point[position] = with_point
            comma[position] = with_comma
            units.add(unit)
    return Numerals(point, comma, units)


def _read_any(value: Any) -> tuple[float, float, str]:
    if isinstance(value, str):
        return read_number(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds(), value.total_seconds(), DURATION
    if not isinstance(value, numbers.Real | Decimal | np.bool_):
        return _NOTHING
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    return number, number, ""


def typed_numbers(cells: Any) -> np.ndarray | None:
    """Give a Series that already holds numbers, as float64; None for any other."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def finite(values: np.ndarray) -> np.ndarray:
    """Give the values with infinities made missing; the same array where there are none."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values

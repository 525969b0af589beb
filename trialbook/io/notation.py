"""What a column's numbers are dressed in: percent signs, a unit, a clock, accounting's dashes.

The notation is found once, in training, and is saved in the column's spelling. So a cell is later
read the same way alone as among any others. Its keys are:

    percent: "fraction"     12% is 0.12, as a spreadsheet stores it; without this key it is 12
    suffix: "km"            the unit that follows each number
    clock: "h:m" or "m:s"   times of day and durations, and what the two parts of 12:30 are
    dash: "zero"            a lone dash is 0, not a gap
    minus: "last"           returns are written 12-, so 2- is no grade
"""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import Labelled, is_gap
from trialbook.io.numerals import (
    CLOCK,
    SIGN,
    Numerals,
    in_plain_type,
    is_number,
    read_duration,
    read_numerals,
    read_plain_numerals,
)

_SAMPLE = 1000  # distinct values that a notation is judged from
_FEW_LEVELS = 12  # so few numbers with a unit, such as 36 months and 60 months, are categories
_UNIT_SHARE = 0.9  # of the distinct values, that must have the unit unless --kind says number
_LARGEST_FRACTION = 1.5  # bare numbers that are typically larger are percentage points
_MULTIPLIERS = ("k", "m", "mn", "b", "bn")  # 5k beside 900 is no number with a unit

_WITH_UNIT = re.compile(r"(.*?\d\)?)( ?)((?:[^\W\d_]|[°/\"'′″])\D{0,14}[23]?)")
_ACCOUNTING_ZERO = re.compile(rf"{SIGN} ?-|- ?{SIGN}")
_DIGITS = re.compile(r"[\d.,' ]*\d")
_DIGIT_AND_MINUS = re.compile(r"\d-")
_EXPONENTS = {"%": "e-2", "‰": "e-3"}
_PADDED_DASH = " -   "  # as Excel's accounting formats write 0 to a CSV file


def find_notation(values: Sequence[Any], declared: bool = False) -> dict[str, str]:
    """Find the notation of a column's distinct values, which --kind may have `declared` numbers."""
    sample = [value for value in values[:: len(values) // _SAMPLE + 1] if not is_gap(value)]
    texts = [in_plain_type(str(value)) for value in sample]
    clock = _clock_of(texts)
    if clock:
        return {"clock": clock}
    suffix = _suffix_of(texts, declared)
    if suffix:
        return {"suffix": suffix}
    bare = read_numerals([text for text in texts if not _exponent_of(text)])
    percent = percent_notation(bare.under(min(bare.marks, default=".")))
    return percent | minus_notation(values, declared)


def percent_notation(bare: np.ndarray) -> dict[str, str]:
    """Say what a percent sign means beside a column's bare numbers, which may be none."""
    sizes = np.abs(bare[:: len(bare) // _SAMPLE + 1])
    sizes = sizes[sizes > 0]
    if len(sizes) and np.median(sizes) > _LARGEST_FRACTION:
        return {}
    return {"percent": "fraction"}


def dash_notation(cells: pd.Series, values: Sequence[Any]) -> dict[str, str]:
    """Say whether a dash is 0: it is padded as accounting pads it, and no other cell is 0."""
    if "-" not in values or not (cells == _PADDED_DASH).any():
        return {}
    has_zero = (read_numerals(values).under(".") == 0).any()
    return {} if has_zero else {"dash": "zero"}


def minus_notation(values: Sequence[Any], declared: bool = False) -> dict[str, str]:
    """Say whether 2- is -2. Grades have few values without a sign, or also a 2+."""
    texts = [value for value in values if isinstance(value, str)]
    signed = [text for text in texts if text.endswith(("+", "-"))]
    signs = {text[-1] for text in signed if is_number(text[:-1])}
    are_amounts = declared or len(values) - len(signed) > _FEW_LEVELS
    return {"minus": "last"} if signs == {"-"} and are_amounts else {}


def read_in_notation(values: Sequence[Any], spelling: Mapping[str, Any]) -> Numerals:
    values = [float(value) if isinstance(value, Labelled) else value for value in values]
    plain = None if "dash" in spelling else read_plain_numerals(values)
    return plain or read_numerals([_undressed(value, spelling) for value in values])


def _undressed(value: Any, spelling: Mapping[str, Any]) -> Any:
    """Give the cell in a form that `read_numerals` reads."""
    if "clock" in spelling:
        seconds = read_duration(value, minutes_first=spelling["clock"] == "m:s")
        if abs(seconds) < datetime.timedelta.max.total_seconds():
            return datetime.timedelta(seconds=seconds)
    if not isinstance(value, str) or value in spelling.get("missing", ()):
        return value
    text = " ".join(in_plain_type(value).split())
    if _ACCOUNTING_ZERO.fullmatch(text) or (text == "-" and "dash" in spelling):
        return text.replace("-", "0")
    if "minus" in spelling and _DIGIT_AND_MINUS.fullmatch(text):
        return f"-{text[0]}"
    if "suffix" in spelling:
        match = _WITH_UNIT.fullmatch(text)
        if match and _unit_key(match[3]) == _unit_key(spelling["suffix"]):
            return match[1]
    exponent = _exponent_of(text)
    if exponent and "percent" in spelling:  # a division would not give 0.123 exactly
        return _DIGITS.sub(lambda digits: digits[0] + exponent, text, count=1)
    return text


def _exponent_of(text: str) -> str | None:
    return next((exponent for sign, exponent in _EXPONENTS.items() if sign in text), None)


def _clock_of(texts: list[str]) -> str | None:
    clocks = [clock for clock in map(CLOCK.fullmatch, texts) if clock]
    if len(clocks) <= len(texts) / 2:
        return None
    leading = [int(clock["first"]) for clock in clocks if not clock["third"]]
    is_mixed = 0 < len(leading) < len(clocks)
    return "m:s" if is_mixed and max(leading) > 24 else "h:m"  # a race: 59:43 beside 1:12:43


def _suffix_of(texts: list[str], declared: bool) -> str | None:
    """Find the unit that nearly all the numbers have. A cell with another is then unreadable."""
    worded = [text for text in texts if not is_number(text)]
    matches = [match for match in map(_WITH_UNIT.fullmatch, worded) if match]
    matches = [match for match in matches if is_number(match[1])]
    units = Counter(_unit_key(match[3]) for match in matches)
    if not units:
        return None
    commonest, count = units.most_common(1)[0]
    if commonest in _MULTIPLIERS and sum(map(is_number, set(texts) - {"0"})):
        return None
    _, space, unit = next(match for match in matches if _unit_key(match[3]) == commonest).groups()
    if declared:
        return unit
    is_code = not space and len(unit) == 1 and unit.isupper()  # a seat or a flat, such as 12A
    is_measure = count > _FEW_LEVELS and count >= _UNIT_SHARE * len(texts)
    return unit if is_measure and not is_code else None


def _unit_key(unit: str) -> str:
    """Letter case and the plural do not count: 1 Year is like 2 years, but 5 ms is not 5 m."""
    key = unit.casefold().rstrip(".")
    return key.removesuffix("s") if len(key) > 2 else key

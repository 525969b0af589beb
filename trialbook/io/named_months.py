"""Months as a spreadsheet shows them, such as Jan-21, which could also be 21 January."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from trialbook.io.cells import is_gap
from trialbook.io.dates import read_date

_NAME = r"(?P<name>[^\W\d_]{3,9})"
_NUMBER = r"(?P<number>\d\d)"
_PATTERNS = (re.compile(rf"{_NAME}[- ']{{0,2}}{_NUMBER}"), re.compile(rf"{_NUMBER}-{_NAME}"))
_CENTURY = 100
_MOST_APART = 4  # months on average: quarters are near enough, and the 1st and 15th as years not


def month_and_number(value: Any) -> tuple[int, int] | None:
    for pattern in _PATTERNS:
        match = isinstance(value, str) and pattern.fullmatch(value)
        if match and (date := read_date(f"1 {match['name']} 2000")[0]):
            return date.month, int(match["number"])
    return None


def names_a_month(word: str) -> bool:
    return month_and_number(f"{word} 01") is not None


def first_year_of(values: Sequence[Any]) -> int | None:
    """Give the first of the hundred years around these months; None unless all are months."""
    found = [month_and_number(value) for value in values if not is_gap(value)]
    if not found or None in found:
        return None
    months, numbers = np.array(found).T
    years = full_years(numbers)
    if numbers.min() >= 1 and numbers.max() <= 31:  # the reading with fewer holes was meant
        months_spanned = np.ptp(12 * years + months)
        days_spanned = np.ptp(np.round(30.5 * months) + numbers)
        if days_spanned < months_spanned or months_spanned > _MOST_APART * len(found):
            return None
    return int(years.min() + years.max() - _CENTURY) // 2 + 1


def as_month(value: Any, first_year: int) -> Any:
    """Give a named month's first day, and any other value as it is."""
    found = month_and_number(value)
    if found is None:
        return value
    month, number = found
    return dt.datetime(first_year + (number - first_year) % _CENTURY, month, 1)


def full_years(short: np.ndarray) -> np.ndarray:
    """Give years of two digits their centuries: they begin after their longest break, by now."""
    present = np.unique(short)
    breaks = (present - np.roll(present, 1)) % _CENTURY
    first = 2000 + present[breaks.argmax()]
    if first > dt.date.today().year + 1:
        first -= _CENTURY
    return first + (short - first) % _CENTURY

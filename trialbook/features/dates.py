"""Dates → numbers: their parts, and the days between them."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from trialbook.data.extremes import ordinary_ranges
from trialbook.data.levels import Levels
from trialbook.data.rows import TypedRows, as_days
from trialbook.data.table import Column
from trialbook.features.encoder import Feature

DAYS = "days since 1970"
_MOST_COMPARED = 8  # date columns


def _months(dates: np.ndarray) -> np.ndarray:
    return dates.astype("datetime64[M]")


_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    DAYS: as_days,
    "month": lambda dates: _months(dates).view(np.int64) % 12 + 1,
    "day of month": lambda dates: np.floor(as_days(dates)) - as_days(_months(dates)) + 1,
    "weekday": lambda dates: (np.floor(as_days(dates)) + 3) % 7,
    "hour": lambda dates: _hours(dates.astype("datetime64[m]").view(np.int64) % 1440),
}

# The length in days of the cycle that each part goes round.
_CYCLE_DAYS = {"month": 365.25, "day of month": 30.44, "weekday": 7, "hour": 1}
# Within one cycle a part rises with time itself, so a model would take a trend for the cycle, and
# fall back when it begins again. With this many, half of the cycle is seen twice.
_FEWEST_CYCLES = 1.5
_STRAY_SHARE = 0.02  # of the dates at either end, which do not count towards their span


def _hours(minutes: np.ndarray) -> np.ndarray:
    return minutes // 60 + minutes % 60 / 60


class Number(NamedTuple):
    """A column of numbers, a `part` of a date, the days to a date from an `earlier` one, or a
    category's place among ordered `levels`."""

    column: str
    part: str | None = None
    earlier: str | None = None
    levels: Sequence[str] = ()

    @property
    def feature(self) -> Feature:
        if self.earlier:
            name = f"days from {self.earlier} to {self.column}"
            return Feature(name, (self.earlier, self.column))
        if self.levels:
            return Feature(f"{self.column} = {self.levels[-1]}", (self.column,))
        return Feature(f"{self.column} ({self.part})" if self.part else self.column, (self.column,))

    def values(self, rows: TypedRows) -> np.ndarray:
        values = rows[self.column]
        if self.earlier:
            return as_days(values) - as_days(rows[self.earlier])
        if self.part:
            return np.where(np.isnat(values), np.nan, _PARTS[self.part](values))
        if self.levels:
            places = Levels(list(self.levels), had_gaps=False).match(values)
            return np.where(places < 0, np.nan, places)
        return values


def numbers_of(rows: TypedRows, columns: Sequence[Column]) -> list[Number]:
    """List the numbers that the columns give. A date that is no feature is only counted to."""
    numbers = []
    for column in columns:
        if column.used and column.kind == "number":
            numbers.append(Number(column.name))
        elif column.used and column.kind == "date":
            numbers += _parts_of_date(rows, column)
    dates = [column for column in columns if column.kind == "date"]
    dates.sort(key=lambda column: column.used)
    pairs = combinations(dates[:_MOST_COMPARED], 2)
    spans = [Number(later.name, earlier=earlier.name) for later, earlier in pairs]
    return numbers + [span for span in spans if _varies(span, rows)]


def _parts_of_date(rows: TypedRows, column: Column) -> list[Number]:
    """List the day count, and the cycles that vary and that these rows can tell from a trend."""
    span = _days_spanned(rows[column.name])
    cycles = [part for part, days in _CYCLE_DAYS.items() if span >= _FEWEST_CYCLES * days]
    parts = [Number(column.name, part) for part in cycles]
    return [Number(column.name, DAYS), *(part for part in parts if _varies(part, rows))]


def _days_spanned(dates: np.ndarray) -> float:
    """Measure the time that the dates cover, without placeholders and a few strays."""
    days = np.sort(as_days(dates))
    (low,), (high,) = ordinary_ranges(days[None])
    days = days[(days >= low) & (days <= high)]
    if not len(days):
        return 0.0
    first, last = np.quantile(days, [_STRAY_SHARE, 1 - _STRAY_SHARE])
    return float(last - first) / (1 - 2 * _STRAY_SHARE)


def _varies(number: Number, rows: TypedRows) -> bool:
    values = number.values(rows)
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))

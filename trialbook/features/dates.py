"""Dates → numbers: their parts, and the days between them."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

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


def _hours(minutes: np.ndarray) -> np.ndarray:
    return minutes // 60 + minutes % 60 / 60


class Number(NamedTuple):
    """A column of numbers, a `part` of a date, or the days to a date from an `earlier` one."""

    column: str
    part: str | None = None
    earlier: str | None = None

    @property
    def feature(self) -> Feature:
        if self.earlier:
            return Feature(
                f"days from {self.earlier} to {self.column}", (self.earlier, self.column)
            )
        return Feature(f"{self.column} ({self.part})" if self.part else self.column, (self.column,))

    def values(self, rows: TypedRows) -> np.ndarray:
        values = rows[self.column]
        if self.earlier:
            return as_days(values) - as_days(rows[self.earlier])
        return (
            np.where(np.isnat(values), np.nan, _PARTS[self.part](values)) if self.part else values
        )


def numbers_of(rows: TypedRows, columns: Sequence[Column], between_dates: bool) -> list[Number]:
    """Of a date, only what varies. A date that is no feature serves only to count days to."""

    def varies(number: Number) -> bool:
        values = number.values(rows)
        return bool(np.fmin.reduce(values) < np.fmax.reduce(values))

    numbers = []
    for column in (each for each in columns if each.used):
        if column.kind == "number":
            numbers.append(Number(column.name))
        elif column.kind == "date":
            parts = [Number(column.name, part) for part in _PARTS]
            numbers += [*filter(varies, parts)] or parts[:1]
    dates = sorted((c for c in columns if c.kind == "date" and between_dates), key=lambda c: c.used)
    spans = (Number(a.name, None, b.name) for a, b in combinations(dates[:_MOST_COMPARED], 2))
    return [*numbers, *filter(varies, spans)]

"""Columns that together are a date, such as a year, a month and a day."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trialbook.data.evidence import names
from trialbook.data.split import subsample
from trialbook.data.table import Column, Table
from trialbook.data.units import are_years, as_time, time_values

# The first and the last value of each part that goes round.
_CYCLES = {
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "day of year": (1, 366),
    "hour": (0, 24),
    "minute": (0, 60),
}
# What may follow each part, the likeliest first.
_FINER = {
    "year": ("month", "week", "day of year", "quarter"),
    "month": ("day",),
    "day": ("hour",),
    "day of year": ("hour",),
}
_ROWS = 5000
_MOST_OF_A_CYCLE = 0.85  # of its values occur: a table may end before the 31st, or lack week 53
_EVEN = 0.75  # the effective number of values, as a share of their number
_MOST_SHORT_YEARS = 12
_LAST_DAYS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def dates_in_parts(table: Table, columns: list[Column]) -> list[tuple[str, ...]]:
    """List sets of columns, each from its coarsest part to its finest, and the fullest first."""
    sets = dict.fromkeys([*_by_names(table, columns), *_PartsByValues(table, columns).dates()])
    fullest = [parts for parts in sets if not any(set(parts) < set(other) for other in sets)]
    return sorted(fullest, key=len, reverse=True)


def is_even(values: np.ndarray) -> bool:
    """Time passes at one rate, so each month or day has about as many rows as the next."""
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    return bool(len(counts) and counts.sum() ** 2 >= _EVEN * len(counts) * (counts**2).sum())


class _PartsByValues:
    """Which part a column may be, by a sample of its values and whatever its name."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        rows = subsample(np.arange(len(table)), _ROWS)
        self.places = {column.name: place for place, column in enumerate(columns)}
        self.values: dict[str, np.ndarray] = {}
        for column in columns:
            if column.kind != "date" and not names.names_a_group(column.name):
                values = time_values(table, column.name)[rows]
                if not np.isnan(values).all() and not (values % 1 > 0).any():
                    self.values[column.name] = values
        ends = {name: (np.nanmin(own), np.nanmax(own)) for name, own in self.values.items()}
        self.within = {
            part: [name for name, (low, high) in ends.items() if first <= low < high <= last]
            for part, (first, last) in _CYCLES.items()
        }
        self.going_round = {
            part: [name for name in self.within[part] if self._goes_round(part, name)]
            for part in _CYCLES
        }

    def dates(self) -> Iterator[tuple[str, ...]]:
        """Start from each column of years, and from each of months, which needs its days."""
        years = [name for name, values in self.values.items() if are_years(values)]
        short_years = [name for name, values in self.values.items() if _are_short_years(values)]
        for name in [*years, *short_years]:
            if names.names_an_attribute(name):
                continue
            parts = self._from("year", name)
            if parts[1:] and self._nearest([*years, *short_years], parts[1]) != name:
                parts = (name,)  # the month is another year's
            if len(parts) > 2 or (name in years and (parts[1:] or is_even(self.values[name]))):
                yield parts
        for name in self.within["month"]:
            if self._days_of(name):
                yield self._from("month", name)

    def _from(self, part: str, name: str, coarser: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Add the nearest column that may be the next finer part, and so on."""
        taken = (*coarser, name)
        for finer in _FINER.get(part, ()):
            options = [other for other in self._options(finer, name) if other not in taken]
            if finer == "quarter":  # many a scale has four values
                options = [other for other in options if self._distance(name, other) == 1]
            if options:
                return self._from(finer, self._nearest(options, name), taken)
        return taken

    def _nearest(self, options: list[str], name: str) -> str:
        return min(options, key=lambda other: self._distance(name, other))

    def _distance(self, name: str, other: str) -> int:
        return abs(self.places[name] - self.places[other])

    def _options(self, part: str, coarser: str) -> list[str]:
        if part == "day":
            return self._days_of(coarser)
        if part == "month" and not self.going_round[part]:  # a few months are told by their days
            return [name for name in self.within[part] if self._days_of(name)]
        return self.going_round[part]

    def _days_of(self, month: str) -> list[str]:
        """There is no 30 February and no 31 April."""
        last_days = np.array(_LAST_DAYS)[np.nan_to_num(self.values[month], nan=1).astype(int) - 1]
        return [day for day in self.going_round["day"] if not (self.values[day] > last_days).any()]

    def _goes_round(self, part: str, name: str) -> bool:
        values = self.values[name]
        count = len(np.unique(values[~np.isnan(values)]))
        return count >= _MOST_OF_A_CYCLE * _CYCLES[part][1] and is_even(values)


def _are_short_years(values: np.ndarray) -> bool:
    """A few years of two digits, one after another."""
    years = np.unique(values[~np.isnan(values)])
    has_two_digits = years[0] >= 10 and years[-1] <= 99
    return bool(has_two_digits and np.ptp(years) + 1 == len(years) <= _MOST_SHORT_YEARS)


def _by_names(table: Table, columns: list[Column]) -> Iterator[tuple[str, ...]]:
    """A name tells what values cannot, such as years 0 and 1. A month alone is no time."""
    dates: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        found = names.date_part_in(column.name)
        if found and column.kind != "date" and as_time(table.frame[column.name]).notna().any():
            part, subject = found
            dates[subject].setdefault(part, column.name)
    for subject, named in dates.items():
        if subject and len(named) == 1:  # `hours per week`, or `year built`
            continue
        values = {part: as_time(table.frame[name]) for part, name in named.items()}
        parts = _unbroken([part for part in names.DATE_PARTS if part in named], values)
        coarsest = values[parts[0]]
        counts_on = parts[0] == "year" or coarsest.nunique() > _CYCLES[parts[0]][1]
        if counts_on or coarsest.is_monotonic_increasing or {"month", "day"} <= set(parts):
            yield tuple(named[part] for part in parts)


def _unbroken(parts: list[str], values: dict[str, pd.Series]) -> list[str]:
    """An hour puts no rows in order without its day, nor a day of the month without its month."""
    for place, part in enumerate(parts[1:], 1):
        lacks_day = part == "hour" and "day" not in parts
        lacks_month = part == "day" and not {"month", "week"} & set(parts)
        if lacks_day or (lacks_month and values[part].nunique() <= _CYCLES[part][1]):
            return parts[:place]
    return parts

"""What may put a table's rows in time: a date, its parts, a counter, or the file's order."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from trialbook.data.evidence import names
from trialbook.data.evidence.date_parts import dates_in_parts, is_even
from trialbook.data.evidence.probe import FEWEST_ROWS
from trialbook.data.moments import DATES_AS_NUMBERS, lies_within
from trialbook.data.split import subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.data.units import time_numbers, time_values

_FEWEST_TIMES = 6
_FEWEST_SNAPSHOTS = 3  # times: in two, a label that carries over is like a level of its own
_MOST_CLOCKS = 3
_ROWS_SEEN_FIRST = 2000


@dataclass(frozen=True, eq=False)
class Clock:
    columns: tuple[str, ...]
    times: np.ndarray  # a place for each of the table's rows, or -1
    only_counts: bool = False  # nothing says that it is a time

    @property
    def is_attribute(self) -> bool:
        return any(map(names.names_an_attribute, self.columns))

    def dated(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.times[rows] >= 0]

    def dates_most_of(self, rows: np.ndarray) -> bool:
        return 2 * len(self.dated(rows)) >= len(rows)

    def has_times(self, rows: np.ndarray, fewest: int) -> bool:
        times = self.times[self.dated(rows)]
        return len(times) >= min(FEWEST_ROWS, len(rows)) and np.ptp(times) + 1 >= fewest


def clocks_of(table: Table, rows: np.ndarray, reserved: Collection[str]) -> list[Clock]:
    """List what may be the rows' time, the likeliest first."""
    columns = [column for column in table.columns if column.name not in reserved]
    wanted: list[tuple[str, ...]] = [(c.name,) for c in columns if _holds_dates(table, c)]
    mostly_blank = {column.name for column in columns if 2 * column.missing > len(table)}

    def is_doubtful(parts: tuple[str, ...]) -> bool:
        return any(name in mostly_blank or names.names_an_attribute(name) for name in parts)

    in_parts = dates_in_parts(table, columns)
    if not all(map(is_doubtful, wanted)):  # beside a date, a lone year or hour is its part
        in_parts = [parts for parts in in_parts if len(parts) > 1]
    wanted += in_parts
    numbers = [column.name for column in columns if column.kind == "number"]
    wanted += [(name,) for name in numbers if names.names_a_clock(name) and (name,) not in wanted]
    wanted.sort(key=is_doubtful)
    clocks = [Clock(parts, time_numbers(table, parts)) for parts in wanted[: 2 * _MOST_CLOCKS]]
    return [clock for clock in clocks if clock.has_times(rows, _FEWEST_SNAPSHOTS)]


def long_clocks(clocks: list[Clock], rows: np.ndarray) -> list[Clock]:
    """Keep the first few that have enough times for a log."""
    return [clock for clock in clocks if clock.has_times(rows, _FEWEST_TIMES)][:_MOST_CLOCKS]


def row_counters(table: Table, rows: np.ndarray) -> Iterator[Clock]:
    """Give the file's order, and the first column of row numbers that has another."""
    yield Clock((), time_numbers(table, ()), only_counts=True)
    for column in table.columns:
        values = table.frame[column.name]
        if column.kind == "number" and column.reason is LeftOut.IDENTIFIER and not column.missing:
            if not values.take(rows).is_monotonic_increasing:
                yield Clock((column.name,), time_numbers(table, [column.name]), only_counts=True)
            return


def step_counters(table: Table, rows: np.ndarray, reserved: Collection[str]) -> list[Clock]:
    """List columns that may number a panel's steps, such as weeks 1 to 36: the fewest first."""
    sample = subsample(rows, _ROWS_SEEN_FIRST)
    counters = []
    for column in table.columns:
        if column.kind != "number" or column.name in reserved or names.names_a_group(column.name):
            continue
        values = table.rows[column.name][sample]
        steps = np.unique(values[~np.isnan(values)])
        is_unbroken = len(steps) >= _FEWEST_TIMES and (np.diff(steps) == 1).all()
        if is_unbroken and is_even(values):
            counters.append((not names.date_part_in(column.name), len(steps), column.name))
    return [
        Clock((name,), time_numbers(table, [name]), only_counts)
        for only_counts, _, name in sorted(counters)[:_MOST_CLOCKS]
    ]


def _holds_dates(table: Table, column: Column) -> bool:
    """Dates may also be written as numbers, or as periods such as 2024Q3."""
    if column.kind == "date":
        return True
    if names.names_a_group(column.name):
        return False
    first = time_values(table, column.name)[:_ROWS_SEEN_FIRST]
    return any(lies_within(first, ends) for ends in DATES_AS_NUMBERS)

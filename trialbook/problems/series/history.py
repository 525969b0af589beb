"""Series side by side on one line of steps, and the roles that a table's columns have in them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.io.cells import listed
from trialbook.problems.series.frequency import Frequency
from trialbook.problems.series.periods import Periods
from trialbook.problems.series.time_parts import TimePart, parted, parts_for
from trialbook.problems.series.times import in_zone, time_in_words, wall_clock


def periods_of(time: Column) -> Periods | None:
    saved = time.spelling.get("periods")
    return Periods.from_dict(saved) if saved else None


def spelled(moment: Any, time: Column) -> str:
    """Give one time as its column spells it, for a message."""
    periods = periods_of(time)
    if periods:
        return str(replace(periods, type="str").written(np.array([moment]))[0])
    return time_in_words(moment)


@dataclass(frozen=True)
class Layout:
    """What each column of a table of series is for. It is saved with a model."""

    time: Column
    target: Column
    frequency: Frequency
    series: tuple[Column, ...] = ()  # together they name a series
    attributes: tuple[Column, ...] = ()  # have one value in each series
    known: tuple[Column, ...] = ()  # are known for the steps to come
    observed: tuple[Column, ...] = ()  # are known only once a step has passed
    time_parts: tuple[TimePart, ...] = ()  # the columns that `time` is joined from, if it is
    every: str | None = None  # the step that rows are summed to, if they are
    counts_rows: bool = False  # the target is the number of rows in a step
    # Where rows are summed, the position of each series' first step, by the series' name.
    first_steps: dict[str, int] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Layout:
        def columns(role: str) -> tuple[Column, ...]:
            return tuple(Column(**column) for column in saved[role])

        return cls(
            Column(**saved["time"]),
            Column(**saved["target"]),
            Frequency.from_dict(saved["frequency"]),
            columns("series"),
            columns("attributes"),
            columns("known"),
            columns("observed"),
            tuple(TimePart(**part) for part in saved.get("time_parts", ())),
            saved.get("every"),
            saved.get("counts_rows", False),
            saved.get("first_steps", {}),
        )

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.time, self.target, *self.series, *self.attributes, *self.known, *self.observed)

    @property
    def sent_columns(self) -> tuple[Column, ...]:
        """The columns as a user sends them, with the time in its parts."""
        return (*self.sent_times, *self.columns[1:])

    @property
    def sent_times(self) -> tuple[Column, ...]:
        return tuple(Column(part.name, part.kind) for part in self.written_parts) or (self.time,)

    @property
    def keys(self) -> list[str]:
        """The names of the columns that tell the rows apart."""
        return [*self.time_names, *(column.name for column in self.series)]

    @property
    def time_names(self) -> list[str]:
        """The names of the columns that a forecast has its times in."""
        return [column.name for column in self.sent_times]

    @property
    def written_parts(self) -> tuple[TimePart, ...]:
        if self._has_dates_for_periods:
            return ()
        return parts_for(self.time_parts, self.frequency) if self.every else self.time_parts

    @property
    def _has_dates_for_periods(self) -> bool:
        """A month that is summed from numbered weeks has no such number."""
        periods = periods_of(self.time)
        is_by_months = self.frequency.unit == "month" and not self.frequency.timetable
        return bool(self.every and is_by_months and periods and periods.numbering)

    @property
    def zone(self) -> str | None:
        """The zone of the table that the model was trained on."""
        return self.time.spelling.get("clock") or self.time.spelling.get("zone")

    def written(self, positions: np.ndarray, zone: str | None) -> Any:
        """Give the times of some steps as the table had them."""
        times = self.frequency.times(positions)
        periods = periods_of(self.time)
        if periods and not self._has_dates_for_periods:
            return periods.written(times)
        return in_zone(times, zone, self.frequency.is_counted_in_utc)

    def time_columns(self, positions: np.ndarray, zone: str | None) -> dict[str, Any]:
        """Give those times by column, under the `time_names`."""
        if not self.written_parts:
            return {self.time.name: self.written(positions, zone)}
        return parted(self.frequency.times(positions), self.written_parts, periods_of(self.time))


@dataclass(frozen=True, eq=False)
class History:
    """Arrays are (series, steps), with NaN where a step has no value. `varying` may reach further
    than `values`, for the known columns' future."""

    layout: Layout
    start: int  # the position of the first step
    values: np.ndarray
    fixed: pd.DataFrame  # a row for each series: its typed names and attributes
    names: pd.DataFrame  # the --series columns as the user wrote them
    varying: dict[str, np.ndarray]  # the known and observed columns; a category holds its codes
    levels: dict[str, list[str]]  # of those categories
    row_numbers: np.ndarray  # in the user's table, or 0
    header: tuple[str, ...]  # of that table
    zone: str | None = None  # of its times
    has_holidays_ahead: bool = True  # False asks what the forecast would be without them

    @property
    def length(self) -> int:
        return self.values.shape[1]

    def times(self, steps: np.ndarray) -> np.ndarray:
        return self.layout.frequency.times(self.start + steps)

    def local_times(self, steps: np.ndarray) -> np.ndarray:
        """Give the steps' times by the wall clock."""
        in_utc = self.layout.frequency.is_counted_in_utc
        return wall_clock(self.times(steps), self.zone) if in_utc else self.times(steps)

    def when(self, step: int) -> str:
        return spelled(self.local_times(np.array([step]))[0], self.layout.time)

    @cached_property
    def clock_shifts(self) -> np.ndarray:
        """For each step, those to come too, by how many steps the clock has been put forward."""
        steps = np.arange(self.row_numbers.shape[1])
        offsets = (self.local_times(steps) - self.times(steps)).astype(float)
        return ((offsets - offsets[0]) / self.layout.frequency.step).astype(int)

    def table(self, series: np.ndarray, steps: np.ndarray, more: dict[str, Any]) -> pd.DataFrame:
        """Give the time and series columns of some steps under the user's names, and then more."""
        table = self.names.take(series).reset_index(drop=True)
        times = self.layout.time_columns(self.start + steps, self.zone)
        for position, (name, values) in enumerate(times.items()):
            table.insert(position, name, values)
        for name, values in more.items():
            table[f"{name}_new" if name in table else name] = values
        return table

    @cached_property
    def series_names(self) -> list[str]:
        cells = self.fixed[[column.name for column in self.layout.series]].to_numpy(object)
        return [" / ".join(map(str, row)) or self.layout.target.name for row in cells]

    def named(self, is_chosen: np.ndarray) -> str:
        """List some of the series, for a message."""
        return listed([self.series_names[series] for series in np.flatnonzero(is_chosen)])

    @property
    def last_seen(self) -> np.ndarray:
        """Each series' last step with a value, or -1."""
        return np.where(np.isnan(self.values), -1, np.arange(self.length)).max(axis=1)

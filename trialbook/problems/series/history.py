"""Series side by side on one line of steps, and the roles that a table's columns have in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.problems.series.frequency import Frequency
from trialbook.problems.series.times import as_written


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

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.time, self.target, *self.series, *self.attributes, *self.known, *self.observed)

    @property
    def zone(self) -> str | None:
        return self.time.spelling.get("zone")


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

    @property
    def length(self) -> int:
        return self.values.shape[1]

    def times(self, steps: np.ndarray) -> np.ndarray:
        return self.layout.frequency.times(self.start + steps)

    def table(self, series: np.ndarray, steps: np.ndarray, more: dict[str, Any]) -> pd.DataFrame:
        """Give the time and series columns of some steps under the user's names, and then more."""
        layout = self.layout
        times = as_written(self.times(steps), layout.zone, layout.frequency.is_counted_in_utc)
        table = self.names.take(series).reset_index(drop=True)
        table.insert(0, layout.time.name, times)
        for name, values in more.items():
            table[f"{name}_new" if name in table else name] = values
        return table

    @cached_property
    def series_names(self) -> list[str]:
        cells = self.fixed[[column.name for column in self.layout.series]].to_numpy(object)
        return [" / ".join(map(str, row)) or self.layout.target.name for row in cells]

    @property
    def last_seen(self) -> np.ndarray:
        """Each series' last step with a value, or -1."""
        return np.where(np.isnan(self.values), -1, np.arange(self.length)).max(axis=1)

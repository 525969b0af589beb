"""Sums over the horizon: of each series, of each value of a series column or attribute, and of all.

A *level* is one way to group the series, and a *total* is one group's sum from one origin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.problems.series.history import History

ALL = "all"
SERIES = "series"
_NO_NAME = "(blank)"  # since a blank stands for all values


@dataclass(frozen=True, eq=False)
class Groups:
    names: pd.DataFrame  # a row for each group: all series, then each column's values, then each
    levels: dict[str, np.ndarray]  # for each series, its group's row in `names`, or else -1

    @classmethod
    def of(cls, history: History, series: np.ndarray) -> Groups:
        """Group the given series. One that is left out is in no group."""
        series = np.unique(series)
        typed = history.fixed.take(series)
        written = typed.assign(
            **{name: cells.array[series] for name, cells in history.names.items()}
        )
        written = written.astype(object).where(typed.notna(), _NO_NAME)

        columns_of_level: dict[str, list[str]] = {}
        if history.layout.series:
            columns_of_level[ALL] = []
        for name in typed:
            if [name] != list(history.names):
                columns_of_level[f"by {name}"] = [name]
        columns_of_level[SERIES] = list(typed)

        names: list[pd.DataFrame] = []
        levels = {}
        for level, columns in columns_of_level.items():
            numbers = np.zeros(len(series), int)
            if columns:
                numbers = typed.groupby(columns, dropna=False, sort=level != SERIES).ngroup()
            _, first = np.unique(numbers, return_index=True)
            levels[level] = np.full(len(history.values), -1)
            levels[level][series] = numbers + sum(map(len, names))
            names.append(written[columns].take(first))
        return cls(pd.concat(names, ignore_index=True)[list(typed)], levels)

    @property
    def members(self) -> sparse.csr_array:
        """(groups, series), with 1 where the group holds the series."""
        groups = np.array(list(self.levels.values()))
        level, series = np.nonzero(groups >= 0)
        shape = (len(self.names), groups.shape[1])
        return sparse.csr_array((np.ones(len(series)), (groups[level, series], series)), shape)

    def table(self, answers: dict[str, Any]) -> pd.DataFrame:
        table = self.names.copy()
        for name, values in answers.items():
            table[f"{name}_new" if name in table else name] = values
        return table

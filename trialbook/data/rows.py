"""Typed rows as plain arrays. pandas takes longer to hand over a column than a small model takes
to answer, which shows on a wide table and on a request of one row."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.dates import DATE_TYPE


@dataclass(frozen=True, eq=False)
class Categories:
    codes: np.ndarray  # positions in `levels`; -1 where missing
    levels: pd.Index | list[str]
    # What depends on the levels alone, such as their n-grams. All subsets of the rows share it.
    cache: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Categories:
        return Categories(self.codes[rows], self.levels, self.cache)

    @property
    def names(self) -> list[str]:
        if isinstance(self.levels, list):
            return self.levels
        if "names" not in self.cache:
            self.cache["names"] = self.levels.tolist()
        return self.cache["names"]

    def to_pandas(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, pd.Index(self.levels, dtype="str"))


class TypedRows:
    """Columns by name: float64 for numbers, datetime64 for dates, and `Categories`."""

    def __init__(self, columns: dict[str, Any], length: int) -> None:
        self.columns = columns
        self._length = length

    @classmethod
    def of(cls, frame: pd.DataFrame | TypedRows) -> TypedRows:
        """Take the arrays of a frame that is typed as `Table.frame` is."""
        if isinstance(frame, TypedRows):
            return frame
        columns = {}
        for name, cells in frame.items():
            if isinstance(cells.dtype, pd.CategoricalDtype):
                columns[name] = Categories(cells.array.codes, cells.array.categories)
            else:
                columns[name] = cells.to_numpy()
        return cls(columns, len(frame))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def take(self, rows: np.ndarray, names: Iterable[str] | None = None) -> TypedRows:
        wanted = self.columns if names is None else names
        return TypedRows({name: self.columns[name][rows] for name in wanted}, len(rows))

    def to_frame(self) -> pd.DataFrame:
        columns = {
            name: values.to_pandas() if isinstance(values, Categories) else values
            for name, values in self.columns.items()
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def followed_by(self, others: TypedRows) -> TypedRows:
        """Give the columns that `others` has, with its rows after these."""
        columns: dict[str, Any] = {}
        for name, added in others.columns.items():
            own = self.columns[name]
            if isinstance(own, Categories):
                shifted = np.where(added.codes < 0, -1, added.codes.astype(int) + len(own.levels))
                codes = np.concatenate([own.codes, shifted])
                columns[name] = Categories(codes, [*own.names, *added.names])
            else:
                columns[name] = np.concatenate([own, added])
        return TypedRows(columns, len(self) + len(others))


def is_missing(values: Any) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Categories) else np.isnan(values)


def as_days(dates: np.ndarray) -> np.ndarray:
    """Give days since 1970, or NaN. pandas would go through nanoseconds, which end in 2262."""
    micros = dates.astype(DATE_TYPE, copy=False)
    return np.where(np.isnat(micros), np.nan, micros.view(np.int64) / 86_400e6)


def from_days(days: np.ndarray) -> np.ndarray:
    return np.round(days * 86_400).astype("datetime64[s]").astype(DATE_TYPE)


def as_floats(values: np.ndarray) -> np.ndarray:
    """Give a column of numbers as it is, and one of dates in days."""
    return as_days(values) if values.dtype.kind == "M" else values

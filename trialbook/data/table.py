"""A table as trialbook understands it: typed columns, labels and where each row came from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from trialbook.data.digest import digest_of
from trialbook.errors import Notice

Kind = Literal["number", "category", "date", "text"]
LabelType = Literal["str", "int", "float", "bool"]


@dataclass(frozen=True)
class Column:
    """One column other than the target. It is saved with a model, so it holds plain JSON values."""

    name: str
    kind: Kind
    missing: int = 0
    left_out: str | None = None  # why it is not a feature, in words
    spelling: dict[str, Any] = field(default_factory=dict)  # decimal mark, order of a date's parts

    @property
    def used(self) -> bool:
        return self.left_out is None


@dataclass(frozen=True, eq=False)
class Table:
    """The labelled rows of a file, in file order.

    `frame` has every column but the target, used or not, under a RangeIndex: numbers as float64,
    categories and text as `pd.Categorical` of str, dates as naive datetime64.
    """

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    target: str
    labels: np.ndarray  # (rows,) positions in `classes`
    classes: tuple[str, ...]  # as written; sorted, as numbers if all are
    label_type: LabelType  # what a prediction is given back as
    row_numbers: np.ndarray  # (rows,) as an editor or a spreadsheet shows them
    name: str  # the file's name, "iris" or "DataFrame"
    path: str | None  # absolute; None for Iris and for a DataFrame
    warnings: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()  # how the file was read, in sentences
    header: tuple[str, ...] = ()  # every column's name in file order, the target's too
    requested: tuple[str, ...] = ()  # the names given to --features: used whatever they look like

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def digest(self) -> str:
        """Of the values and labels: the same for any spelling of one table."""
        return digest_of(self.frame, self.labels, self.classes)

    @property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    def as_numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Any column's values as floats in the values' order, with NaN for a missing one."""
        cells = self.frame[name].array
        if isinstance(cells, pd.Categorical):
            return np.where((codes := cells.codes[rows]) < 0, np.nan, codes)
        values = np.asarray(cells)[rows]
        return np.where(np.isnan(values), np.nan, values.astype(float))

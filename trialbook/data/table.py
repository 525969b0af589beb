"""A table as trialbook understands it: typed columns, labels and where each row came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from trialbook.data.digest import digest_of, digests_of_columns, hashes_of_rows
from trialbook.data.rows import TypedRows
from trialbook.errors import Notice
from trialbook.io.options import ReadOptions

Kind = Literal["number", "category", "date", "text"]
LabelType = Literal["str", "int", "float", "bool"]


class LeftOut(Enum):
    """Why a column is not a feature."""

    DROPPED = "named in --drop"
    NOT_REQUESTED = "not named in --features"
    RESERVED = "reserved"
    IDENTIFIER = "identifier"
    FREE_TEXT = "free text"
    TOO_MANY_CATEGORIES = "too many categories"
    CONSTANT = "constant"
    EMPTY = "empty"


@dataclass(frozen=True)
class Column:
    """One column other than the target. It is saved with a model."""

    name: str
    kind: Kind
    missing: int = 0
    left_out: str | None = None  # why it is not a feature, in words
    spelling: dict[str, Any] = field(default_factory=dict)  # decimal mark, order of a date's parts
    reason: LeftOut | None = None  # `left_out`, for code
    ngrams: bool = False  # its values are also read as words
    char_ngrams: bool = False  # and as runs of characters, where the text is short enough
    is_time: bool = False  # the split is by it, or it grows with time: later rows will differ
    formula: str | None = None  # of a column of --derive
    inputs: tuple[Column, ...] = ()  # that the formula reads

    def without(self, reason: LeftOut, words: str | None = None) -> Column:
        return replace(self, reason=reason, left_out=words or reason.value, ngrams=False)

    @property
    def used(self) -> bool:
        return self.left_out is None

    @property
    def is_percentage(self) -> bool:
        """Whether the table wrote 12% for what is read as 0.12."""
        return self.spelling.get("unit") == "%" and "percent" in self.spelling

    def to_dict(self) -> dict[str, Any]:
        inputs = [column.to_dict() for column in self.inputs]
        return vars(self) | {"reason": self.reason and self.reason.name, "inputs": inputs}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Column:
        inputs = tuple(map(cls.from_dict, saved.get("inputs", ())))
        restored: dict[str, Any] = {
            "reason": saved["reason"] and LeftOut[saved["reason"]],
            "inputs": inputs,
        }
        return cls(**saved | restored)


def formulas_of(columns: Sequence[Column]) -> dict[str, str]:
    """Give the --derive that makes these columns, in an order in which it can be worked out."""
    formulas: dict[str, str] = {}
    for column in columns:
        if column.formula:
            formulas |= formulas_of(column.inputs) | {column.name: column.formula}
    return formulas


def given_columns(columns: Sequence[Column]) -> list[Column]:
    """List the columns that rows must bring: in place of a derived one, those that it reads."""
    given = {column.name: column for column in columns if not column.formula}
    for column in columns:
        for part in given_columns(column.inputs) if column.formula else ():
            given.setdefault(part.name, part)
    return list(given.values())


@dataclass(frozen=True, eq=False)
class Table:
    """The labelled rows of a file, in file order.

    `frame` has every column but the target, used or not, under a RangeIndex: numbers as float64,
    categories and text as `pd.Categorical` of str, dates as naive datetime64.

    A problem with its own task may make `labels` an array of records: a target of several columns,
    and whatever else its metrics need to know of a row. Only that task looks inside them. A field
    that it works out itself has a name that begins with `_`, and is no part of a digest.
    """

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    target: str
    labels: np.ndarray  # (rows,) positions in `classes`; without classes, the target's numbers
    classes: tuple[str, ...]  # as written; sorted, as numbers if all are
    label_type: LabelType  # what a prediction is given back as
    row_numbers: np.ndarray  # (rows,) as an editor or a spreadsheet shows them
    name: str  # the file's name, "iris" or "DataFrame"
    path: str | None  # absolute; None for Iris and for a DataFrame
    warnings: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()  # how the file was read, in sentences
    header: tuple[str, ...] = ()  # every column's name in file order, the target's too
    requested: tuple[str, ...] = ()  # the names given to --features: used whatever they look like
    task: str = "classification"
    target_spelling: dict[str, Any] = field(default_factory=dict)  # of a target of numbers
    reading: ReadOptions = field(default_factory=ReadOptions)  # `kind` is under exact names
    weights: np.ndarray | None = None  # (rows,) from --weight

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def digest(self) -> str:
        """Of the values and labels: the same for any spelling of one table."""
        return digest_of(self.column_digests, self.labels, self.classes)

    @cached_property
    def content_keys(self) -> np.ndarray:
        return hashes_of_rows(self.frame, self.labels)

    @cached_property
    def column_digests(self) -> list[str]:
        return digests_of_columns(self.frame)

    @cached_property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    @cached_property
    def rows(self) -> TypedRows:
        return TypedRows.of(self.frame)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        """With a mean of 1, so that their unit changes no penalty's strength."""
        if self.weights is None or not (weights := self.weights[rows]).any():
            return None
        return weights / weights.mean()

    def with_rows(self, is_kept: np.ndarray) -> Table:
        frame = self.frame[is_kept].reset_index(drop=True)
        for category in frame.select_dtypes("category"):
            frame[category] = frame[category].cat.remove_unused_categories()
        gaps = frame.isna().sum()
        return replace(
            self,
            frame=frame,
            columns=tuple(
                replace(column, missing=int(gaps[column.name])) for column in self.columns
            ),
            labels=self.labels[is_kept],
            row_numbers=self.row_numbers[is_kept],
        )

    def without_columns(self, why: Mapping[str, str], reason: LeftOut) -> Table:
        """`why` has the words for each column that is to be no feature."""
        if not why:
            return self
        columns = [
            column.without(reason, why[column.name])
            if column.used and column.name in why
            else column
            for column in self.columns
        ]
        return replace(self, columns=tuple(columns))

    def as_numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Any column's values as floats in the values' order, with NaN for a missing one."""
        cells = self.frame[name].array
        if isinstance(cells, pd.Categorical):
            return np.where((codes := cells.codes[rows]) < 0, np.nan, codes)
        values = np.asarray(cells)[rows]
        return np.where(np.isnan(values), np.nan, values.astype(float))


@dataclass(frozen=True)
class Target:
    """What a task makes of the target's cells."""

    task: str
    labels: np.ndarray  # (rows,) as in `Table`, where `known`
    known: np.ndarray  # (rows,) whether a row has a label
    classes: tuple[str, ...] = ()
    label_type: LabelType = "float"
    spelling: dict[str, Any] = field(default_factory=dict)

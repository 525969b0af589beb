"""A whole model: rows in; outputs, and the user's own labels, out."""

import math
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.families.family import Predictor
from trialbook.features.preparation import Preparation
from trialbook.io.records import as_frame
from trialbook.models.fitted_rows import FittedRows
from trialbook.models.fitted_times import FittedTimes
from trialbook.models.profile import Profile
from trialbook.problems.interface import TABLE, Answers, Problem
from trialbook.tasks.task import Decision, TargetTransform, Task

# Rows are answered in parts of about this many cells, which bounds the memory that encoding takes.
_CELLS_AT_ONCE = 5_000_000
_FEWEST_ROWS_AT_ONCE = 1000
_MOST_ROWS_AT_ONCE = 100_000
_LARGEST = 1e30  # that single precision holds with room to spare
_LEAST_ERROR = 0.05  # of the typical one, since a size of 0 would stand for certainty


@dataclass(frozen=True, eq=False)
class Member:
    """One fitted model with its preparation. A blend has several."""

    family: str
    preparation: Preparation
    predictor: Predictor
    target: TargetTransform
    weight: float = 1.0

    @property
    def native(self) -> Any:
        """The `Booster`, the weights or the estimator. It takes `preparation.transform(rows)`."""
        return self.predictor.native

    def outputs(self, rows: TypedRows | pd.DataFrame) -> np.ndarray:
        rows = TypedRows.of(rows)
        return self.outputs_of(self.preparation.transform(rows), rows)

    def outputs_of(self, x: Any, rows: TypedRows) -> np.ndarray:
        """`x` is what its preparation makes of the rows."""
        outputs = self.target.decode(self.predictor.outputs(x))
        return self.preparation.encoding.absolute(outputs, rows)


def mixed_outputs(members: Sequence[Member], rows: TypedRows) -> np.ndarray:
    """Give the weighted mean of the members' outputs. A shared preparation is applied once."""
    step = _CELLS_AT_ONCE // max(len(rows.columns), 1)
    step = min(max(step, _FEWEST_ROWS_AT_ONCE), _MOST_ROWS_AT_ONCE)
    if len(rows) > step:
        parts = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / step))
        return np.vstack([mixed_outputs(members, rows.take(part)) for part in parts])
    total: Any = 0
    for preparation in dict.fromkeys(member.preparation for member in members):
        x = preparation.transform(rows)
        for member in members:
            if member.preparation is preparation:
                total = total + member.weight * member.outputs_of(x, rows)
    return total


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """It predicts the size of a model's error, from the row and from the model's answer."""

    preparation: Preparation
    predictor: Predictor
    answers: tuple[float, float]  # the mean and the scale that answers are z-scored with
    typical: float  # error, which the predictor's outputs are multiples of

    def matrix(self, rows: TypedRows, outputs: np.ndarray) -> np.ndarray:
        mean, scale = self.answers
        answers = ((outputs - mean) / scale).clip(-_LARGEST, _LARGEST)
        return np.hstack([self.preparation.transform(rows), answers.astype(np.float32)])

    def sizes(self, rows: TypedRows, outputs: np.ndarray) -> np.ndarray:
        return self.as_sizes(self.predictor.outputs(self.matrix(rows, outputs)))

    def as_sizes(self, predicted: np.ndarray) -> np.ndarray:
        return (predicted[:, 0] + _LEAST_ERROR) * self.typical


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`predict`, `predict_proba`, `classes_` and `members` are public."""

    members: tuple[Member, ...]
    columns: tuple[Column, ...]  # that it reads
    task: Task
    target: str
    header: tuple[str, ...]  # all of the training file's columns, in its order
    decision: Decision
    error_model: ErrorModel | None = None
    profile: Profile | None = None  # format 1 had none
    fitted_rows: FittedRows | None = None  # of a logged model, from format 3
    problem: Problem = TABLE
    problem_state: dict[str, Any] | None = None  # in JSON's terms: how it makes its rows
    fitted_times: FittedTimes | None = None  # of a logged model whose rows have times

    def __post_init__(self) -> None:
        for preparation in {member.preparation for member in self.members}:
            preparation.read_as(self.columns)

    def predict(self, X: Any) -> np.ndarray:
        """The labels or numbers that it predicts for raw rows."""
        return self.task.own_labels(self.decision.labels(self._outputs_of_raw(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        if not self.task.classes:
            raise InputError(
                f"{self.target!r} is a number, which has no probabilities. Use predict."
            )
        return self._outputs_of_raw(X)

    @property
    def classes_(self) -> np.ndarray:
        return self.task.own_labels(np.arange(len(self.task.classes)))

    def answers(self) -> Answers:
        """Give what takes a user's tables and requests to this model's answers."""
        return self.problem.answers(self)

    def read(self, rows: Any) -> tuple[TypedRows, list[Notice]]:
        """Type raw rows as in training, and give the warnings about how they were read."""
        ranges = self.profile.ranges if self.profile else None
        return conform(self.as_frame(rows), self.columns, ranges)

    def as_frame(self, rows: Any) -> pd.DataFrame:
        """Rows come as a table, as columns by name, as one record, or as a list of rows."""
        rows = as_frame(rows)
        if isinstance(rows, pd.DataFrame):
            return rows
        if isinstance(rows, dict):
            return pd.DataFrame(
                {name: np.atleast_1d(np.array(cells, object)) for name, cells in rows.items()}
            )
        if isinstance(rows, str | os.PathLike) or not isinstance(rows, Iterable):
            raise InputError(
                "Give the rows as a table or a list of records. trialbook.predict reads files."
            )
        rows = list(rows)
        if rows and all(isinstance(row, dict) for row in rows):
            for keys in {tuple(row) for row in rows}:  # a record that lacks a field is refused
                self.read(pd.DataFrame([dict.fromkeys(keys)]))
        frame = pd.DataFrame(rows)
        features = [name for name in self.header if name != self.target]
        if isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] == len(features):
            frame.columns = features
        return frame

    def raw_outputs(self, rows: TypedRows | pd.DataFrame) -> np.ndarray:
        """Give the outputs before calibration, for rows that are typed as in `Table.frame`."""
        if not len(rows):
            return np.empty((0, self.task.n_outputs))
        return mixed_outputs(self.members, TypedRows.of(rows))

    def outputs(self, rows: TypedRows | pd.DataFrame) -> np.ndarray:
        return self.decision.calibrate(self.raw_outputs(rows))

    def error_sizes(self, rows: TypedRows, outputs: np.ndarray) -> np.ndarray | None:
        if not self.error_model:
            return None
        return self.error_model.sizes(rows, outputs) if len(rows) else np.empty(0)

    def output_columns(self, rows: TypedRows, outputs: np.ndarray) -> dict[str, Any]:
        return self.task.output_columns(outputs, self.decision, self.error_sizes(rows, outputs))

    def _outputs_of_raw(self, rows: Any) -> np.ndarray:
        typed, notices = self.read(rows)
        for notice in notices:
            warnings.warn(f"[{notice.code}] {notice.message}", stacklevel=3)
        return self.outputs(typed)

    def __repr__(self) -> str:
        families = ", ".join(dict.fromkeys(member.family for member in self.members))
        return f"<trialbook model of {self.target!r}: {families}>"

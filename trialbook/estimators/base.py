"""What the estimators share: rows and labels in scikit-learn's forms, and a `Model` to answer."""

import os
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.cells import as_text
from trialbook.io.grid import positional_names
from trialbook.io.records import as_frame
from trialbook.models.model import Member, Model
from trialbook.tasks.stored import load_task, saved_task

_FEWEST_ROWS = 2


class ModelEstimator(BaseEstimator):
    """After a fit, `model_` answers. Columns go by their names, or in an array by position."""

    model_: Model
    _task: str

    @property
    def members(self) -> tuple[Member, ...]:
        """The fitted models, each with its `family`, `weight`, `preparation` and `native`."""
        return self.model_.members

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _keep(self, model: Model) -> None:
        """The task is made afresh, since its metrics hold functions that cannot be pickled."""
        self.model_ = replace(model, task=load_task(saved_task(model.task)))

    def _training_table(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """Give the rows, with their labels in the last column, and the labels as given."""
        X = as_frame(X)
        if not isinstance(X, pd.DataFrame):
            X = _as_array(X, _FEWEST_ROWS)
        validate_data(self, X, y, skip_check_array=True)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(X, labels)
        table = pd.DataFrame(X).reset_index(drop=True)
        if isinstance(table.columns, pd.RangeIndex):
            table.columns = positional_names(table.shape[1])
        self._columns = list(table.columns)
        target = unused_name(str(getattr(y, "name", None) or "target"), table)
        return table.assign(**{target: self._target_cells(labels)}), labels

    def _target_cells(self, labels: np.ndarray) -> Any:
        return check_array(labels, ensure_2d=False, input_name="y")

    def _learn_labels(self, table: Table, labels: np.ndarray) -> None:
        """Note how the table's labels stand for those that were given."""

    def _rows(self, X: Any) -> Any:
        """Records, and tables with named columns, are left for the model to read."""
        check_is_fitted(self, "model_")
        X = as_frame(X)
        if isinstance(X, Iterator):
            X = list(X)
        is_records = isinstance(X, list | tuple) and (not X or isinstance(X[0], dict))
        if is_records or isinstance(X, dict | str | os.PathLike):
            return X
        if isinstance(X, pd.DataFrame):
            has_names = not isinstance(X.columns, pd.RangeIndex)
            if has_names and self._columns != positional_names(len(self._columns)):
                return X
        else:
            X = _as_array(X, 1)
        return pd.DataFrame(X).set_axis(self._names_by_position(X.shape[1]), axis=1)

    def _names_by_position(self, count: int) -> list[str]:
        if count != len(self._columns):
            raise InputError(
                f"X has {count} features, but {type(self).__name__} is expecting "
                f"{len(self._columns)} features as input. Give those, or a table with their names."
            )
        return self._columns


class Classifier(ClassifierMixin, ModelEstimator):
    classes_: np.ndarray
    _task = "classification"

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's class, by the model's threshold or costs where it has such."""
        outputs = self._outputs(X)
        return self._labels[self.model_.decision.labels(outputs)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give (rows, classes), in the order of `classes_`."""
        return self._outputs(X)[:, np.argsort(self._labels)]

    def __call__(self, X: Any) -> np.ndarray:
        """SHAP's general explainer calls its model."""
        return self.predict_proba(X)

    def _outputs(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)

    def _target_cells(self, labels: np.ndarray) -> Any:
        if labels.dtype.kind in "fc":
            check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
        return pd.Categorical([as_text(label) for label in labels.tolist()])

    def _learn_labels(self, table: Table, labels: np.ndarray) -> None:
        first_of_each_class = np.unique_all(table.labels).indices
        self._set_labels(labels[table.row_numbers[first_of_each_class] - 1])

    def _set_labels(self, labels: np.ndarray) -> None:
        """`labels` are in the model's order."""
        self._labels = labels
        self.classes_ = np.sort(labels)


class Regressor(RegressorMixin, ModelEstimator):
    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's number."""
        rows = self._rows(X)
        return self.model_.predict(rows)

    def __call__(self, X: Any) -> np.ndarray:
        """SHAP's general explainer calls its model."""
        return self.predict(X)


def add_row_values(
    table: pd.DataFrame, labels: np.ndarray, sample_weight: Any, groups: Any = None
) -> dict[str, str]:
    """Add the weights and groups as columns, and give the options that name those columns."""
    options = {}
    given = [("weight", "sample_weight", sample_weight), ("group", "groups", groups)]
    for option, keyword, values in given:
        if values is not None:
            values = column_or_1d(np.asarray(values), input_name=keyword)
            check_consistent_length(table, values)
            options[option] = unused_name(keyword, table)
            table[options[option]] = values
    if sample_weight is not None:
        counted_labels = labels[table[options["weight"]].to_numpy() != 0]
        if len(pd.unique(counted_labels)) < 2:
            raise InputError(
                "Without the rows whose sample_weight is zero, y has no more than one class or "
                "value. Give more rows a weight."
            )
    return options


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _as_array(X: Any, fewest_rows: int) -> np.ndarray:
    if isinstance(X, list | tuple):  # NumPy would turn the numbers beside a word into words
        X = np.array(X, object)
    return check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)

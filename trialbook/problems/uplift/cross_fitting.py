"""Quick models of the outcome and of who was treated, which no row's own answer has seen.

Each is a mix of a linear model and boosted trees. A training row is answered by the models of the
folds that lack it, and any other row by the mean of them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import lightgbm as lgb
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from trialbook.data.split import subsample
from trialbook.data.table import Column, Table
from trialbook.families.logistic import penalty
from trialbook.features.encoder import Encoding, Matrix, Supervision
from trialbook.features.preparation import Preparation

_FOLDS = 5
_MOST_FITTED = 50_000  # rows
_ROWS_AT_ONCE = 50_000
_PENALTY = 10.0  # of the ridge, on columns with a spread of 1
_MOST_ROUNDS = 400
_PATIENCE = 10
_TREES = {"num_leaves": 12, "learning_rate": 0.1, "min_data_in_leaf": 30, "max_bin": 63}
_TREES |= {"verbosity": -1, "deterministic": True, "force_col_wise": True}
_FOR_TREES = Encoding("native", categories="target")
_FOR_LINES = Encoding(numbers="robust", categories="target", text="compact")

Answer = Callable[[Matrix], np.ndarray]


@dataclass(frozen=True)
class CrossFit:
    table: Table
    train: np.ndarray
    groups: np.ndarray | None  # of all rows, which each stay in one fold
    columns: Sequence[Column]

    @cached_property
    def fold_of_rows(self) -> np.ndarray:
        """It is -1 for a row that is no training row."""
        units = np.arange(len(self.train))
        if self.groups is not None and len(np.unique(self.groups[self.train])) >= _FOLDS:
            units = np.unique_inverse(self.groups[self.train]).inverse_indices
        folds = np.full(len(self.table), -1)
        folds[self.train] = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
        return folds

    def answers(self, y: np.ndarray, arms: np.ndarray | None = None) -> np.ndarray:
        """Predict `y` for all rows, as (rows, 1), or as (rows, arms) had each been in each arm."""
        fitted = subsample(self.train, _MOST_FITTED)
        folds = self.fold_of_rows[fitted]
        marks = np.zeros((1, 0)) if arms is None else np.eye(arms.max() + 1)
        own_arms = np.zeros(len(fitted), int) if arms is None else arms[fitted]
        parts = []
        for encoding, fit in ((_FOR_LINES, _lines), (_FOR_TREES, _trees)):
            rows = self.table.rows.take(fitted)
            supervision = Supervision(lambda: y[fitted, None])
            preparation, x = Preparation.fit(rows, self.columns, encoding, supervision)
            models = fit(_with(x, marks[own_arms]), y[fitted], folds, preparation)
            answers = self._of_all_rows(models, preparation, marks, fitted, x)
            parts.append(answers)
        lines, trees = parts
        own = (fitted, own_arms)
        difference = trees[own] - lines[own]
        share = difference @ (y[fitted] - lines[own]) / (difference @ difference + 1e-300)
        return lines + np.clip(share, 0, 1) * (trees - lines)

    def _of_all_rows(
        self,
        models: list[Answer],
        preparation: Preparation,
        marks: np.ndarray,
        fitted: np.ndarray,
        fitted_x: Matrix,
    ) -> np.ndarray:
        """The fitted rows keep their matrix, in which no row is encoded with its own label."""
        answers = np.zeros((len(self.table), len(marks)))

        def answer(rows: np.ndarray, x: Matrix) -> None:
            for fold, model in enumerate(models):
                folds = self.fold_of_rows[rows]
                shares = np.where(folds < 0, 1 / len(models), folds == fold)
                asked = np.flatnonzero(shares)
                for arm, mark in enumerate(marks if len(asked) else ()):
                    as_if = _with(x[asked], np.tile(mark, (len(asked), 1)))
                    answers[rows[asked], arm] += shares[asked] * model(as_if)

        answer(fitted, fitted_x)
        others = np.setdiff1d(np.arange(len(self.table)), fitted)
        for start in range(0, len(others), _ROWS_AT_ONCE):
            rows = others[start : start + _ROWS_AT_ONCE]
            answer(rows, preparation.transform(self.table.rows.take(rows)))
        return answers


def _with(x: Matrix, marks: np.ndarray) -> Matrix:
    return sparse.hstack([x, marks], "csr") if sparse.issparse(x) else np.hstack([x, marks])


def _is_chance(y: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all())


def _lines(x: Matrix, y: np.ndarray, folds: np.ndarray, _: Preparation) -> list[Answer]:
    def fit(rows: np.ndarray) -> Answer:
        if _is_chance(y) and np.ptp(y[rows]):
            model = LogisticRegression(**penalty(1.0), max_iter=500).fit(x[rows], y[rows])
            return lambda asked: model.predict_proba(asked)[:, 1]
        return Ridge(_PENALTY).fit(x[rows], y[rows]).predict

    return [fit(np.flatnonzero(folds != fold)) for fold in range(_FOLDS)]


def _trees(x: Matrix, y: np.ndarray, folds: np.ndarray, preparation: Preparation) -> list[Answer]:
    """The folds stop at one number of rounds."""
    categories = [at for at, feature in enumerate(preparation.features) if feature.is_category]
    history: Any = lgb.cv(
        _TREES | {"objective": "binary" if _is_chance(y) else "regression"},
        lgb.Dataset(x, y, categorical_feature=categories),
        _MOST_ROUNDS,
        [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(_FOLDS)],
        callbacks=[lgb.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    together = history["cvbooster"]
    return [
        partial(one.predict, num_iteration=together.best_iteration) for one in together.boosters
    ]

"""Columns that give the target away, judged by how well each one alone predicts it."""

import numpy as np
import pandas as pd

from trialbook.problems import Notice
from trialbook.tables.table import Table

_SAMPLE_ROWS = 3000
_MIN_CLASS_ROWS = 5


def leaks(table: Table, rows: np.ndarray, reserved: set[str]) -> list[Notice]:
    rows = _balanced_sample(table.labels, rows)
    labels = np.unique(table.labels[rows], return_inverse=True)[1]
    n_classes = labels.max(initial=0) + 1
    if n_classes < 2:
        return []
    frame = table.frame.take(rows)
    found = []
    errors = {column.name: _error(frame[column.name], labels) for column in table.features}
    ranked = sorted(errors.values())
    for name, error in errors.items():
        # A strong measurement errs near a class's edge, and others come close to it. A leak is
        # all but perfect, or stands far above the rest; a coarse one may be a noisy copy.
        coarse = frame[name].nunique() <= 2 * n_classes or frame[name].dtype == "category"
        alone = len(ranked) > 1 and error == ranked[0] and ranked[1] > max(0.1, 4 * error)
        if error <= 0.005 or (alone and error <= (0.07 if coarse else 0.02)):
            message = (
                f"{name!r} alone predicts the target with {1 - error:.1%} balanced accuracy. If "
                "it is not known when a prediction is needed, the scores are too good to be "
                "true: leave it out with --drop."
            )
            found.append(Notice("target_leak", name, message))
    chance = 1 - 1 / n_classes
    for column in table.columns:
        identifier = (column.left_out or "").startswith("identifier")
        if identifier and column.name not in reserved:
            error = _error_of_neighbours(_ranks(frame[column.name]), labels)
            if error < chance / 2 and (chance - error) * np.sqrt(len(rows)) > 2:
                message = (
                    f"The identifier {column.name!r} predicts the target with {1 - error:.1%} "
                    "balanced accuracy, because the rows were numbered class by class. It is "
                    "not used, since that would not hold for new rows."
                )
                found.append(Notice("identifier_leak", column.name, message))
    return found


def _balanced_sample(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """In random order, so that the file's order lends nothing to rows that tie."""
    rows = np.random.default_rng(0).permutation(rows)
    counts = np.bincount(labels[rows])
    place = pd.Series(labels[rows]).groupby(labels[rows]).cumcount().to_numpy()
    most = max(_SAMPLE_ROWS // len(counts), 30)
    return rows[(place < most) & (counts[labels[rows]] >= _MIN_CLASS_ROWS)]


def _error(values: pd.Series, labels: np.ndarray) -> float:
    """The leave-one-out balanced error of the best simple rule on one column."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    error = _error_of_majority(codes, labels)
    if values.dtype != "category":
        error = min(error, _error_of_neighbours(_ranks(values), labels))
    return error


def _error_of_majority(codes: np.ndarray, labels: np.ndarray) -> float:
    """Each row is given the commonest class among the other rows that share its value."""
    counts = np.zeros((codes.max() + 1, labels.max() + 1))
    np.add.at(counts, (codes, labels), 1)
    others = counts[codes]
    others[np.arange(len(labels)), labels] -= 1
    guesses = (others / np.bincount(labels)).argmax(axis=1)
    return _balanced_error(np.where(others.any(axis=1), guesses, -1), labels)


def _error_of_neighbours(values: np.ndarray, labels: np.ndarray) -> float:
    """Each row is given the class of the row with the nearest value."""
    order = np.argsort(values, kind="stable")
    gaps = np.concatenate([[np.inf], np.diff(values[order]), [np.inf]])
    nearest = np.arange(len(order)) + np.where(gaps[:-1] <= gaps[1:], -1, 1)
    return _balanced_error(labels[order][nearest], labels[order])


def _balanced_error(guesses: np.ndarray, labels: np.ndarray) -> float:
    return float((np.bincount(labels, guesses != labels) / np.bincount(labels)).mean())


def _ranks(values: pd.Series) -> np.ndarray:
    """Numbers as they are and other values by their order, with missing ones far below."""
    if values.dtype == float:
        return np.nan_to_num(values.to_numpy(), nan=-1e300)
    plain = values.astype(object) if values.dtype == "category" else values
    return pd.factorize(plain, sort=True)[0].astype(float)

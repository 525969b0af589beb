"""Columns that give the target away, judged by how well each one alone predicts it."""

import numpy as np
from scipy import special

from trialbook.data.selection import is_identifier
from trialbook.data.table import Table
from trialbook.errors import Notice

_SAMPLE_ROWS = 3000
_MOST_CLASSES = 60  # the commonest ones are enough to show a leak
_MIN_CLASS_ROWS = 5
_BY_CHANCE = 0.001  # the most often that any of a table's columns may look this good by luck

# Balanced errors up to which a column is a leak. A strong measurement, such as a petal's length,
# errs near a class's edge, and other measurements come close to it.
_PERFECT = 0.005
_NOISY_COPY = 0.08  # for a column with about one value a class, or a category far above the rest
_FAR_ABOVE_THE_REST = 0.02


def leaks(
    table: Table, rows: np.ndarray, groups: np.ndarray | None, strata: np.ndarray
) -> list[Notice]:
    """`strata` are the classes to predict."""
    identifiers = [column for column in table.columns if is_identifier(table, column, rows)]
    rows = _balanced_sample(strata, rows)
    labels = np.unique_inverse(strata[rows]).inverse_indices
    n_classes = labels.max(initial=0) + 1
    if n_classes < 2:
        return []
    units = rows if groups is None else groups[rows]
    chance = 1 - 1 / n_classes
    evidence = n_classes**2 / (1 / np.bincount(labels)).sum()  # as so many rows of equal classes

    def beyond_luck(error: float, columns: int) -> bool:
        luck = special.betainc(evidence * (1 - error) + 1e-9, evidence * error + 1, 1 - chance)
        return bool(luck * columns < _BY_CHANCE)

    found = []
    features = [c for c in table.features if c not in identifiers and c.kind != "text"]
    errors = [
        _error(table.as_numbers(column.name, rows), labels, units, column.kind != "category")
        for column in features
    ]
    ranked = sorted(errors)
    for column, error in zip(features, errors, strict=True):
        if error > _NOISY_COPY or not beyond_luck(error, len(features)):
            continue
        levels = table.frame[column.name].take(rows).nunique()
        alone = len(ranked) > 1 and error == ranked[0] and ranked[1] > max(0.15, 4 * error)
        copy = levels <= n_classes + 1 or (alone and column.kind == "category")
        if error <= _PERFECT or copy or (alone and error <= _FAR_ABOVE_THE_REST):
            found.append(_target_leak(column.name, error))
    for column in identifiers:
        error = _error(table.as_numbers(column.name, rows), labels, units, ordered=True)
        if error < 0.6 * chance and beyond_luck(error, 1):
            found.append(_identifier_leak(column.name, error, column.used))
    return found


def _balanced_sample(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(rows)
    own = labels[rows]
    counts = np.bincount(own)
    classes = [k for k in np.argsort(-counts)[:_MOST_CLASSES] if counts[k] >= _MIN_CLASS_ROWS]
    return np.concatenate(
        [rows[:0], *(rows[own == k][: _SAMPLE_ROWS // len(classes)] for k in classes)]
    )


def _error(values: np.ndarray, labels: np.ndarray, units: np.ndarray, ordered: bool) -> float:
    """The balanced error of guessing each row's class from rows of other units (rows or groups).

    The rows asked are those with the same value. A number that few rows share could be
    remembered that way, from copies or from one group, so there the nearest other number is asked.
    """
    distinct, codes = np.unique(values, return_inverse=True)  # missing values are one, the last
    counts = _counts(codes, labels)
    pairs = np.unique_inverse(codes * (units.max() + 1) + units).inverse_indices
    votes = counts[codes] - _counts(pairs, labels)[pairs]
    numbers = distinct[~np.isnan(distinct)]
    if ordered and len(numbers) > 1:
        # Among few rows, classes that do overlap may happen not to.
        if len(labels) >= 100 and _in_ranges(counts, len(numbers)):
            return 0.0
        rare = counts.sum(axis=1) < len(labels) / (10 * counts.shape[1])
        asks = ~np.isnan(values) & (rare[codes] | ~votes.any(axis=1))
        votes[asks] = counts[_nearest(numbers)[codes[asks]]]
    wrong = (votes / np.bincount(labels)).argmax(axis=1) != labels
    judged = votes.any(axis=1)
    rows = np.bincount(labels, judged)
    if (rows < 0.7 * np.bincount(labels)).any():  # too many rows have a value of their own
        return 1.0
    return float((np.bincount(labels, wrong & judged) / rows).mean())


def _counts(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(codes, classes)."""
    k = labels.max() + 1
    return np.bincount(codes * k + labels, minlength=(codes.max() + 1) * k).reshape(-1, k)


def _in_ranges(counts: np.ndarray, numbers: int) -> bool:
    """Whether each class has a range of the numbers to itself, as if it were cut from them."""
    if (np.count_nonzero(counts, axis=1) > 1).any():
        return False
    return np.count_nonzero(np.diff(counts[:numbers].argmax(axis=1))) < counts.shape[1]


def _nearest(numbers: np.ndarray) -> np.ndarray:
    """For each of some sorted numbers, the position of the nearest other."""
    gaps = np.concatenate([[np.inf], np.diff(numbers / 2), [np.inf]])
    return np.arange(len(numbers)) + np.where(gaps[:-1] <= gaps[1:], -1, 1)


def _target_leak(name: str, error: float) -> Notice:
    message = (
        f"{name!r} alone predicts the target with {1 - error:.1%} balanced accuracy. If it is not "
        "known when a prediction is needed, the scores are too good to be true: leave it out "
        "with --drop."
    )
    return Notice("target_leak", name, message)


def _identifier_leak(name: str, error: float, used: bool) -> Notice:
    remedy = "Take it out of --features" if used else "It is not used"
    message = (
        f"The identifier {name!r} predicts the target with {1 - error:.1%} balanced accuracy, as "
        f"when rows are numbered class by class. {remedy}, since that will not hold for new rows."
    )
    return Notice("identifier_leak", name, message)

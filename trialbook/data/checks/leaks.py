"""Columns that give the target away, judged by how well each one alone predicts it."""

import numpy as np
from scipy import special

from trialbook.data.selection import is_identifier
from trialbook.data.split import Split
from trialbook.data.table import Column, Table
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
# A column is far above the rest if the next best errs this much, and so many times as often.
_NEXT_BEST = 0.15
_TIMES_AS_WRONG = 4
_TELLING_IDENTIFIER = 0.6  # of the error of guessing
_ROWS_FOR_RANGES = 100  # among fewer, classes that do overlap may happen not to
_LEAST_JUDGED = 0.7  # of a class's rows must share their value with another row


def leaks(table: Table, split: Split, strata: np.ndarray) -> list[Notice]:
    """Find features that give the classes away, and identifiers that do. `strata` are the classes.

    Of a numeric target, which has checks of its own, only the identifiers are judged.
    """
    identifiers = [column for column in table.columns if is_identifier(table, column, split.train)]
    rows = _balanced_sample(strata, split.train)
    labels = np.unique_inverse(strata[rows]).inverse_indices
    n_classes = labels.max(initial=0) + 1
    if n_classes < 2:
        return []
    units = rows if split.groups is None else split.groups[rows]
    found = []
    if table.classes:
        features = [column for column in table.features if column not in identifiers]
        found = _leaking_features(table, features, rows, labels, units)
    if split.times is not None:  # in a log, the rows' numbers go with whatever changes in time
        return found
    by_guessing = 1 - 1 / n_classes
    for column in identifiers:
        error = _error(table.as_numbers(column.name, rows), labels, units, ordered=True)
        if error < _TELLING_IDENTIFIER * by_guessing and _p_value(error, labels) < _BY_CHANCE:
            found.append(_identifier_leak(table, column, error))
    return found


def _leaking_features(
    table: Table, features: list[Column], rows: np.ndarray, labels: np.ndarray, units: np.ndarray
) -> list[Notice]:
    errors = {}
    for column in features:
        if column.kind != "text":
            values = table.as_numbers(column.name, rows)
            errors[column.name] = _error(values, labels, units, column.kind != "category")
    ranked = sorted(errors.values())
    found = []
    for column in features:
        error = errors.get(column.name, 1.0)
        if error > _NOISY_COPY or _p_value(error, labels) * len(errors) >= _BY_CHANCE:
            continue
        is_best = len(ranked) > 1 and error == ranked[0]
        stands_out = is_best and ranked[1] > max(_NEXT_BEST, _TIMES_AS_WRONG * error)
        one_value_a_class = table.frame[column.name].take(rows).nunique() <= labels.max() + 2
        is_copy = one_value_a_class or (stands_out and column.kind == "category")
        if error <= _PERFECT or is_copy or (stands_out and error <= _FAR_ABOVE_THE_REST):
            found.append(_target_leak(column.name, error))
    return found


def _p_value(error: float, labels: np.ndarray) -> float:
    """Give the chance that guessing has so low a balanced error."""
    counts = np.bincount(labels)
    rows = len(counts) ** 2 / (1 / counts).sum()  # as so many rows of equal classes
    return float(special.betainc(rows * (1 - error) + 1e-9, rows * error + 1, 1 / len(counts)))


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
        if len(labels) >= _ROWS_FOR_RANGES and _in_ranges(counts, len(numbers)):
            return 0.0
        rare = counts.sum(axis=1) < len(labels) / (10 * counts.shape[1])
        asks = ~np.isnan(values) & (rare[codes] | ~votes.any(axis=1))
        votes[asks] = counts[_nearest(numbers)[codes[asks]]]
    wrong = (votes / np.bincount(labels)).argmax(axis=1) != labels
    judged = votes.any(axis=1)
    rows = np.bincount(labels, judged)
    if (rows < _LEAST_JUDGED * np.bincount(labels)).any():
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


def _identifier_leak(table: Table, column: Column, error: float) -> Notice:
    if table.classes:
        finding = (
            f"predicts the target with {1 - error:.1%} balanced accuracy, as when rows are "
            "numbered class by class"
        )
    else:
        finding = f"goes with the size of {table.target!r}, as when rows are sorted and numbered"
    remedy = "Take it out of --features" if column.used else "It is not used"
    message = (
        f"The identifier {column.name!r} {finding}. {remedy}, since that will not hold for new "
        "rows."
    )
    return Notice("identifier_leak", column.name, message)

"""Warnings about a numeric target: columns that give it away, and cells far from the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.checks.audit import audit, few_test_rows
from trialbook.data.checks.durations import unfinished_durations
from trialbook.data.checks.leaks import leaks
from trialbook.data.extremes import REACH, ordinary_ranges
from trialbook.data.rows import as_floats
from trialbook.data.split import Split, subsample
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.io.cells import as_text, listed, rows_named

_ROWS = 3000
_MOST_SUMMED = 5
_MOST_COLUMNS = 300
# Shares of the target's variance that are left unexplained, up to which columns are a leak.
_EXACT = 1e-4  # by a weighted sum
_ALONE = 0.005  # by one column, on ranks or by its categories' means


def check_amounts(table: Table, split: Split, strata: np.ndarray) -> list[Notice]:
    rows = subsample(split.train, _ROWS)
    return [
        *unfinished_durations(table),
        *exact_leaks(table, rows),
        *leaks(table, split, strata),
        *audit(table, split),
        *extreme_targets(table, split.train),
        *few_test_rows(split, "A single large error can move every score"),
    ]


def exact_leaks(table: Table, rows: np.ndarray) -> list[Notice]:
    return _single_columns(table, rows) or _sums(table, rows) if len(rows) >= 20 else []


def _single_columns(table: Table, rows: np.ndarray) -> list[Notice]:
    found = []
    y = table.labels[rows]
    ranks = pd.Series(y).rank().to_numpy()
    for column in table.features:
        values = table.as_numbers(column.name, rows)
        known = ~np.isnan(values)
        if known.mean() < 0.7 or not np.ptp(y[known]) or column.kind == "text" or column.is_time:
            continue
        _, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        if column.kind == "category":  # each row is predicted by the others of its category
            own = y[known] - y[known].mean()
            others = (np.bincount(codes, own)[codes] - own) / (counts[codes] - 1).clip(1)
            left = ((own - others) ** 2).sum() / (own**2).sum()
        else:
            places = (counts.cumsum() - counts / 2)[codes]
            left = 1 - np.corrcoef(places, ranks[known])[0, 1] ** 2 if len(counts) > 1 else 1
        if left <= _ALONE:
            found.append(_leak([column.name], left))
    return found


def _sums(table: Table, rows: np.ndarray) -> list[Notice]:
    """A few columns whose weighted sum, or product, is the target. They are chosen greedily."""
    names = [
        column.name
        for column in table.features
        if column.kind != "category" and column.kind != "text"
    ]
    names = names[:_MOST_COLUMNS]
    if len(names) < 2:
        return []
    x = np.column_stack([as_floats(table.rows[name][rows]) for name in names]).clip(-1e150, 1e150)
    y = table.labels[rows]
    with np.errstate(divide="ignore", invalid="ignore"):
        versions = [(x, y), *([(np.log(x), np.log(y))] if y.min() > 0 else [])]
    for columns, target in versions:
        chosen, left = _forward_selection(np.where(np.isfinite(columns), columns, np.nan), target)
        if left <= _EXACT and len(rows) >= 10 * len(chosen):
            return [
                replace(_leak([names[at] for at in chosen], left), column=names[at])
                for at in chosen
            ]
    return []


def _forward_selection(x: np.ndarray, y: np.ndarray) -> tuple[list[int], float]:
    """The columns taken, and the share of the variance that they leave."""
    known = ~np.isnan(x)
    x = np.where(known, x, 0)
    x = np.where(known, x - x.sum(axis=0) / known.sum(axis=0).clip(1), 0)
    x /= np.linalg.norm(x, axis=0).clip(1e-300)
    left = (y - y.mean()) / (np.linalg.norm(y - y.mean()) or 1)
    chosen: list[int] = []
    whole = x.copy()
    target = left.copy()
    while len(chosen) < _MOST_SUMMED and left @ left > _EXACT:
        lengths = np.linalg.norm(x, axis=0)
        best = int((np.abs(left @ x) / lengths.clip(1e-6)).argmax())
        chosen.append(best)
        direction = x[:, best] / max(lengths[best], 1e-6)
        left -= direction * (direction @ left)
        x -= np.outer(direction, direction @ x)
    weights = np.linalg.lstsq(whole[:, chosen], target)[0]
    needed = [at for at, weight in zip(chosen, weights, strict=True) if abs(weight) > 0.005]
    return sorted(needed), float(left @ left)


def _leak(names: list[str], left: float) -> Notice:
    who = (
        f"{names[0]!r} alone explains"
        if len(names) == 1
        else f"{listed(names, _MOST_SUMMED)} together explain"
    )
    message = (
        f"{who} {1 - left:.1%} of the target's variation. If that is not known when a prediction "
        "is needed, the scores are too good to be true: leave it out with --drop."
    )
    return Notice("target_leak", names[0], message)


def extreme_targets(table: Table, rows: np.ndarray) -> list[Notice]:
    (low,), (high,) = ordinary_ranges(np.sort(table.labels[rows])[None])
    reach = REACH * (high - low)
    far = np.flatnonzero((table.labels < low - reach) | (table.labels > high + reach))
    if not len(far):
        return []
    message = (
        f"The target is {listed(dict.fromkeys(map(as_text, table.labels[far[:50]])))} in "
        f"{rows_named(table.row_numbers[far])}, far from all its other values, and will dominate "
        "the fit and the scores. If it stands for unknown, leave those cells blank."
    )
    return [Notice("extreme_values", table.target, message)]

"""Which features tell most about the target, judged on the training rows and by no model.

The rows are sorted into cells: a number's quantile bins, a category's values, or both features'
cells crossed. With n rows in a row's cell, m of them of its class, and p that class's share,

    information = mean over rows of  log( (m - 1 + a·p) / (n - 1 + a) / p )

Each row is left out of its own cell, so a column of unique values earns nothing.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from trialbook.data.rows import Categories
from trialbook.data.split import Split, subsample
from trialbook.data.table import Table
from trialbook.tasks.registry import strata_of

_ROWS = 5000
_PRIOR_ROWS = 3  # a, above
_ROWS_A_CELL = 3  # on average, where two numbers' bins are crossed
_MOST_BINS = 12
_PAIRED = 12  # only so many of the best single features are tried in pairs


@dataclass(frozen=True)
class FeatureRanking:
    """The lists run from the most informative to the least. A lone feature makes no pair."""

    features: list[str]  # free text, which cannot be judged so, comes first
    plotted: list[str]  # the same, without free text
    pairs: list[tuple[str, str]]


_KNOWN: WeakKeyDictionary[Split, FeatureRanking] = WeakKeyDictionary()


def rank_features(table: Table, split: Split) -> FeatureRanking:
    """Rank a table's features. Every model of one split shares the result."""
    if split not in _KNOWN:
        _KNOWN[split] = _rank(table, subsample(split.train, _ROWS))
    return _KNOWN[split]


def _rank(table: Table, rows: np.ndarray) -> FeatureRanking:
    labels = strata_of(table, rows)
    texts = [column.name for column in table.features if column.kind == "text"]
    bins = int(np.clip(np.sqrt(len(rows) / _ROWS_A_CELL), 2, _MOST_BINS))
    names = [column.name for column in table.features if column.kind != "text"]
    cells = {name: _cells(table.rows[name][rows], bins) for name in names}
    alone = {name: information(cells[name], labels) for name in names}
    features = sorted(names, key=lambda name: -alone[name])

    def worth(pair: tuple[str, str]) -> float:
        """Sum what the two tell alone and together, so that a near copy adds little."""
        first, second = pair
        crossed = cells[first] * (cells[second].max() + 1) + cells[second]
        return information(crossed, labels) + alone[first] + alone[second]

    pairs = sorted(combinations(features[:_PAIRED], 2), key=worth, reverse=True)
    return FeatureRanking(texts + features, features, pairs)


def information(cells: np.ndarray, labels: np.ndarray) -> float:
    share = np.bincount(labels)[labels] / len(labels)
    alike = _others(cells * (labels.max() + 1) + labels)
    neighbours = _others(cells)
    return float(np.log((alike / share + _PRIOR_ROWS) / (neighbours + _PRIOR_ROWS)).mean())


def _others(keys: np.ndarray) -> np.ndarray:
    """Count for each row the other rows that have its key."""
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which] - 1


def _cells(values: Any, bins: int) -> np.ndarray:
    """Number each row's cell from 1, and give 0 to a missing value."""
    if isinstance(values, Categories):
        return values.codes.astype(np.int64) + 1
    known = ~np.isnan(values)
    distinct, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2) / max(known.sum(), 1)
    cells = np.zeros(len(values), np.int64)
    cells[known] = codes + 1 if len(distinct) <= bins else np.ceil(ranks * bins)[codes]
    return cells

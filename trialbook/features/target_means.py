"""Categories, and pairs of them → the target's mean for the value, and how often it occurs.

    mean = (sum of the value's targets + m · overall mean) / (its rows + m)

A training row is encoded from other rows only, so that a value of its own tells it nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.features.categories import CategoryEncoder
from trialbook.features.encoder import Encoder, Feature, Matrix, Supervision

_PRIOR_ROWS = 2  # m, above
_INNER_FOLDS = 10
MOST_PAIRED = 12
_MOST_MEANS = 300


@dataclass(eq=False)
class TargetMeanEncoder(Encoder):
    levels: dict[str, list[str]]
    missing_level: list[str]
    terms: list[list[int]]  # one or two positions in `levels`
    keys: np.ndarray  # sorted; one for each term's value that training had
    values: np.ndarray  # (keys + 1, targets + 1): scaled means and log count; the last is unseen

    @classmethod
    def fit(
        cls, rows: TypedRows, levels: dict[str, list[str]], pairs: bool, supervision: Supervision
    ) -> tuple[TargetMeanEncoder, Matrix]:
        """Give the encoder, and the cross-fitted encoding of these rows."""
        targets = supervision.targets
        terms = [[at] for at in range(len(levels))]
        if pairs:
            terms += _richest_pairs(levels)[: _MOST_MEANS // targets.shape[1]]
        gaps = CategoryEncoder.fit(rows, levels, False).missing_level
        encoder = cls(levels, gaps, terms, np.empty(0), np.empty(0))
        encoder.keys, which = np.unique(encoder._keys(rows), return_inverse=True)  # (terms, rows)
        inner_folds = supervision.inner_folds(_INNER_FOLDS)
        in_fold, _ = pd.factorize((which * _INNER_FOLDS + inner_folds).ravel())

        def sums(of_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Sum for each key; and for each term and row, without that row's inner fold."""
            tiled = np.tile(of_rows, len(terms))
            whole = np.bincount(which.ravel(), tiled)
            own_fold = np.bincount(in_fold, tiled)[in_fold].reshape(which.shape)
            return whole, whole[which] - own_fold

        weights = np.ones(len(rows)) if supervision.weights is None else supervision.weights
        centred = targets - np.average(targets, axis=0, weights=weights)
        weight_of_key, weight_of_others = sums(weights)
        by_key = []
        by_row = []
        for target in (centred / targets.std(axis=0).clip(1e-9)).T:
            of_key, of_others = sums(weights * target)
            by_key.append(of_key / (weight_of_key + _PRIOR_ROWS))
            by_row.append(of_others / (weight_of_others + _PRIOR_ROWS))
        counts = np.bincount(which.ravel())
        by_key.append(_log_count(counts))
        by_row.append(_log_count(counts - 1)[which])
        encoder.values = np.pad(np.transpose(by_key), [(0, 1), (0, 0)]).astype(np.float32)
        return encoder, np.array(by_row, np.float32).T.reshape(len(rows), -1)

    def transform(self, rows: TypedRows) -> Matrix:
        keys = self._keys(rows)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        places[self.keys[places] != keys] = -1
        return self.values[places.T].reshape(len(rows), -1)

    @property
    def features(self) -> list[Feature]:
        names = list(self.levels)
        means = self.values.shape[1] - 1
        parts = ["target mean"] if means == 1 else [f"target mean {k + 1}" for k in range(means)]
        found = []
        for term in self.terms:
            columns = tuple(names[at] for at in term)
            found += [
                Feature(f"{' × '.join(columns)} ({part})", columns) for part in [*parts, "count"]
            ]
        return found

    @cached_property
    def _categories(self) -> CategoryEncoder:
        return CategoryEncoder(self.levels, self.missing_level, False)

    def _keys(self, rows: TypedRows) -> np.ndarray:
        """(terms, rows): a number that stands for the term and its values, or -1 if unseen."""
        codes = self._categories.codes(rows).astype(np.int64)
        base = int(self._categories.widths.max())
        first = codes[[term[0] for term in self.terms]]
        last = codes[[term[-1] for term in self.terms]]
        keys = (np.arange(len(self.terms))[:, None] * base + first) * base + last
        return np.where((first < 0) | (last < 0), -1, keys)


def _richest_pairs(levels: dict[str, list[str]]) -> list[list[int]]:
    """Pair the categories that have most levels, by their positions."""
    sizes = [len(names) for names in levels.values()]
    richest = sorted(range(len(sizes)), key=lambda at: -sizes[at])[:MOST_PAIRED]
    return [list(pair) for pair in combinations(richest, 2)]


def _log_count(counts: np.ndarray) -> np.ndarray:
    """A third of the logarithm is about as large as the z-scored means beside it."""
    return np.log1p(counts) / 3

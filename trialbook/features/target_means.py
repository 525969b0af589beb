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
    ) -> tuple["TargetMeanEncoder", Matrix]:
        """The encoder, and the cross-fitted encoding of these rows."""
        targets = supervision.targets
        names = list(levels)
        terms = [[at] for at in range(len(names))]
        if pairs:
            richest = sorted(range(len(names)), key=lambda at: -len(levels[names[at]]))[
                :MOST_PAIRED
            ]
            terms += [list(pair) for pair in combinations(richest, 2)][
                : _MOST_MEANS // targets.shape[1]
            ]
        gaps = CategoryEncoder.fit(rows, levels, False).missing_level
        encoder = cls(levels, gaps, terms, np.empty(0), np.empty(0))
        encoder.keys, which = np.unique(encoder._keys(rows), return_inverse=True)
        weights = np.ones(len(rows)) if supervision.weights is None else supervision.weights
        centred = (targets - np.average(targets, axis=0, weights=weights)) / targets.std(
            axis=0
        ).clip(1e-9)
        in_fold = pd.factorize(
            (which * _INNER_FOLDS + supervision.inner_folds(_INNER_FOLDS)).ravel()
        )[0]

        def sums(of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """For each key; and for each term and row, without that row's inner fold."""
            tiled = np.tile(of, len(terms))
            whole = np.bincount(which.ravel(), tiled)
            return whole, whole[which] - np.bincount(in_fold, tiled)[in_fold].reshape(which.shape)

        total, others = sums(weights)
        means = [sums(weights * column) for column in centred.T]
        counts = np.bincount(which.ravel())
        saved = [*(whole / (total + _PRIOR_ROWS) for whole, _ in means), _log_count(counts)]
        encoder.values = np.pad(np.transpose(saved), [(0, 1), (0, 0)]).astype(np.float32)
        own = [*(rest / (others + _PRIOR_ROWS) for _, rest in means), _log_count(counts - 1)[which]]
        return encoder, np.array(own, np.float32).T.reshape(len(rows), -1)

    def transform(self, rows: TypedRows) -> Matrix:
        keys = self._keys(rows)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.values[np.where(self.keys[places] == keys, places, -1).T].reshape(len(rows), -1)

    @property
    def features(self) -> list[Feature]:
        names = list(self.levels)
        means = self.values.shape[1] - 1
        parts = [
            *(f"target mean {k + 1}" if means > 1 else "target mean" for k in range(means)),
            "count",
        ]
        made_of = [tuple(names[at] for at in term) for term in self.terms]
        return [Feature(f"{' × '.join(each)} ({part})", each) for each in made_of for part in parts]

    @cached_property
    def _categories(self) -> CategoryEncoder:
        return CategoryEncoder(self.levels, self.missing_level, False)

    def _keys(self, rows: TypedRows) -> np.ndarray:
        """(terms, rows): a number that stands for the term and its values, or -1 if unseen."""
        codes = self._categories.codes(rows).astype(np.int64)
        base = int(self._categories.widths.max())
        first, last = (codes[[term[end] for term in self.terms]] for end in (0, -1))
        keys = (np.arange(len(self.terms))[:, None] * base + first) * base + last
        return np.where((first < 0) | (last < 0), -1, keys)


def _log_count(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts) / 3

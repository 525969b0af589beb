"""Categories → codes, or one-hot columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from trialbook.data.levels import MISSING_LEVEL, NO_VALUE, Levels
from trialbook.data.rows import TypedRows, is_missing
from trialbook.features.encoder import Encoder, Feature, Matrix

_SPARSE_FROM_WIDTH = 64


@dataclass(eq=False)
class CategoryEncoder(Encoder):
    levels: dict[str, list[str]]
    missing_level: list[str]  # the categories that have a one-hot column for "missing"
    one_hot: bool

    @classmethod
    def fit(cls, rows: TypedRows, levels: dict[str, list[str]], one_hot: bool) -> CategoryEncoder:
        return cls(levels, [name for name in levels if is_missing(rows[name]).any()], one_hot)

    def codes(self, rows: TypedRows) -> np.ndarray:
        """Give (categories, rows). A gap comes after the levels where training had any; otherwise
        it is negative, as an unseen value is."""
        codes = self._matches(rows)
        had_gaps = np.array([name in self.missing_level for name in self.levels])
        gap_codes = np.where(had_gaps, self.widths - 1, NO_VALUE)
        return np.where(codes == NO_VALUE, gap_codes[:, None], codes)

    @property
    def widths(self) -> np.ndarray:
        """How many one-hot columns each category has."""
        return np.array(
            [len(levels) + (name in self.missing_level) for name, levels in self.levels.items()]
        )

    def transform(self, rows: TypedRows) -> Matrix:
        if not self.one_hot:
            codes = self._matches(rows).astype(np.float32)
            return np.where(codes < 0, np.nan, codes).T
        codes = self.codes(rows).T
        widths = self.widths
        known = codes >= 0
        places = codes + (widths.cumsum() - widths)
        starts = np.concatenate([[0], known.sum(axis=1).cumsum()])
        matrix = sparse.csr_matrix(
            (np.ones(starts[-1]), places[known], starts), (len(rows), widths.sum())
        )
        return matrix if widths.sum() >= _SPARSE_FROM_WIDTH else matrix.toarray()

    @property
    def features(self) -> list[Feature]:
        if not self.one_hot:
            return [Feature(name, (name,), is_category=True) for name in self.levels]
        found = []
        for name, levels in self.levels.items():
            found += [Feature(f"{name} = {level}", (name,)) for level in levels]
            if name in self.missing_level:
                found.append(Feature(f"{name} = {MISSING_LEVEL}", (name,)))
        return found

    @cached_property
    def _matchers(self) -> dict[str, Levels]:
        return {
            name: Levels(levels, name in self.missing_level) for name, levels in self.levels.items()
        }

    def _matches(self, rows: TypedRows) -> np.ndarray:
        return np.array([matcher.match(rows[name]) for name, matcher in self._matchers.items()])

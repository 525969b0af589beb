"""Free text → TF-IDF of its n-grams; or, compact, its main directions and a linear score."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.rows import TypedRows
from trialbook.data.split import subsample
from trialbook.data.table import Column
from trialbook.features.encoder import Encoder, Feature, Matrix, Supervision
from trialbook.features.ngrams import BUCKETS, ngram_counts

_MOST_NGRAMS = 50_000  # of words, and as many of characters
_LENGTH = 3  # of a row's vector, so that one penalty suits it and z-scored numbers alike
_DIRECTIONS = 24
_SVD_NGRAMS = 4000
_SVD_ROWS = 3000
_PENALTY = 1.5 * _LENGTH**2


@dataclass(eq=False)
class TextEncoder(Encoder):
    column: str
    characters: bool
    buckets: np.ndarray  # of the n-grams that are kept, sorted
    idf: np.ndarray
    symbols: bool = field(default=False, kw_only=True)  # emoticons count; not in older models

    @classmethod
    def fit(cls, rows: TypedRows, column: Column) -> tuple[TextEncoder, Matrix]:
        counts = ngram_counts(rows[column.name], column.char_ngrams, symbols=True)
        buckets, texts = np.unique(counts.indices, return_counts=True)
        kept = []
        for part in (buckets < BUCKETS, buckets >= BUCKETS):
            repeated = np.flatnonzero(part & (texts > 1))
            kept.append(repeated[np.argsort(-texts[repeated], kind="stable")[:_MOST_NGRAMS]])
        chosen = np.sort(np.concatenate(kept))
        idf = (1 + np.log((1 + len(rows)) / (1 + texts[chosen]))).astype(np.float32)
        # A last bucket that no n-gram has, so that the matrix always has a column.
        encoder = cls(
            column.name,
            column.char_ngrams,
            np.append(buckets[chosen], np.int64(2 * BUCKETS)),
            np.append(idf, np.float32(1)),
            symbols=True,
        )
        return encoder, encoder._weighed(counts)

    def transform(self, rows: TypedRows) -> Matrix:
        """Each distinct text is encoded once, since explanations repeat a text many times."""
        values = rows[self.column]
        _, first, which = np.unique(values.codes, return_index=True, return_inverse=True)
        counts = ngram_counts(values[first], self.characters, self.symbols)
        return self._encoded(self._weighed(counts))[which]

    def _encoded(self, weighed: sparse.csr_matrix) -> Matrix:
        return weighed

    @property
    def features(self) -> list[Feature]:
        """N-grams are known by their hashes alone. `inspection.top_words` finds their words."""
        return [Feature(f"{self.column} (an n-gram)", (self.column,))] * len(self.buckets)

    def _weighed(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """Words and characters each get half of a row's length."""
        places = pd.Index(self.buckets).get_indexer(counts.indices).astype(np.int32)
        known = places >= 0
        starts = np.append(0, known.cumsum())[counts.indptr]
        places = places[known]
        values = counts.data[known] * self.idf[places]
        part = 2 * np.arange(counts.shape[0]).repeat(np.diff(starts)) + (
            self.buckets[places] >= BUCKETS
        )
        lengths = (
            np.sqrt(np.bincount(part, values**2).clip(1e-12) * (1 + self.characters)) / _LENGTH
        )
        values /= lengths.astype(np.float32)[part]
        return sparse.csr_matrix((values, places, starts), (counts.shape[0], len(self.buckets)))


@dataclass(eq=False)
class CompactTextEncoder(TextEncoder):
    weights: np.ndarray  # (buckets, targets), of a ridge regression
    common: np.ndarray  # positions in `buckets`
    directions: np.ndarray  # (common, directions)

    @classmethod
    def fit_with(
        cls, rows: TypedRows, column: Column, supervision: Supervision
    ) -> tuple[CompactTextEncoder, Matrix]:
        """The encoder, and these rows' encoding, with scores from fits that did not see them."""
        from sklearn.utils.extmath import randomized_svd

        values = rows[column.name]
        key = ("compact", hash(values.codes.tobytes()), hash(supervision.targets.tobytes()))
        if key not in values.cache:  # families that want other numbers share the text of a fold
            plain, x = TextEncoder.fit(rows, column)
            weights, scores = cross_fitted_ridge(x, supervision)
            common = np.sort(np.argsort(plain.idf, kind="stable")[:_SVD_NGRAMS])
            frequent = x[:, common]
            sample = frequent[subsample(np.arange(len(rows)), _SVD_ROWS)]
            count = min(_DIRECTIONS, *sample.shape)
            directions = randomized_svd(
                sample, count, n_iter=2, power_iteration_normalizer="QR", random_state=0
            )[2].T
            encoder = cls(
                plain.column,
                plain.characters,
                plain.buckets,
                plain.idf,
                weights,
                common,
                directions,
                symbols=plain.symbols,
            )
            values.cache[key] = (
                encoder,
                np.hstack([scores, frequent @ directions]).astype(np.float32),
            )
        return values.cache[key]

    def _encoded(self, weighed: sparse.csr_matrix) -> Matrix:
        return np.hstack([weighed @ self.weights, weighed[:, self.common] @ self.directions])

    @property
    def features(self) -> list[Feature]:
        parts = [f"word score {k + 1}" for k in range(self.weights.shape[1])]
        parts += [f"topic {k + 1}" for k in range(self.directions.shape[1])]
        return [Feature(f"{self.column} ({part})", (self.column,)) for part in parts]


def cross_fitted_ridge(x: Matrix, supervision: Supervision) -> tuple[np.ndarray, np.ndarray]:
    """The mean weights of fits on the inner folds, and each row's score from the fit without it."""
    from sklearn.linear_model import Ridge

    targets = supervision.targets
    folds = supervision.inner_folds()
    targets = ((targets - targets.mean(axis=0)) / targets.std(axis=0).clip(1e-9)).astype(np.float32)
    weights = []
    scores = np.zeros(targets.shape)
    for fold in np.unique(folds):
        held = folds == fold
        counted = (
            None if supervision.weights is None else supervision.weights[~held].astype(np.float32)
        )
        ridge = Ridge(_PENALTY, fit_intercept=False, solver="sparse_cg", tol=0.02, copy_X=False)
        weights.append(ridge.fit(x[~held], targets[~held], counted).coef_.reshape(-1, x.shape[1]).T)
        scores[held] = x[held] @ weights[-1]
    return np.mean(weights, axis=0), scores


def text_helps(rows: TypedRows, column: Column, supervision: Supervision) -> bool:
    """Whether the words predict the target on held-out rows, by three standard errors."""
    scores = cross_fitted_ridge(TextEncoder.fit(rows, column)[1], supervision)[1]
    products = (scores - scores.mean(axis=0)) * (
        supervision.targets - supervision.targets.mean(axis=0)
    )
    products = products.sum(axis=1)
    return bool(products.mean() > 3 * products.std() / math.sqrt(len(products)))

"""Typed rows → the matrix that a model is fitted on. Fitted on training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.levels import find_levels
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.features.categories import CategoryEncoder
from trialbook.features.dates import numbers_of
from trialbook.features.encoder import Encoder, Encoding, Feature, Matrix, Supervision
from trialbook.features.numbers import NumberEncoder
from trialbook.features.target_means import TargetMeanEncoder
from trialbook.features.text import CompactTextEncoder, TextEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "numbers": NumberEncoder,
    "categories": CategoryEncoder,
    "target_means": TargetMeanEncoder,
    "text": TextEncoder,
    "compact_text": CompactTextEncoder,
}

Chosen = TypeVar("Chosen", bound=Encoder)

MANY_LEVELS = 10  # a category with more is worth its target means
_MOST_KEPT_LEVELS = 32  # beside those means, a category with more loses its codes


@dataclass(eq=False)
class Preparation:
    """Its matrix has its encoders' columns in turn: numbers, categories, target means, text."""

    encoding: Encoding
    encoders: list[Encoder]
    columns: list[str]  # that it reads, in the table's order
    texts: list[str] = field(default_factory=list)  # of those, under the "columns" encoding

    @classmethod
    def fit(
        cls,
        rows: TypedRows,
        columns: Sequence[Column],
        encoding: Encoding,
        supervision: Supervision,
        between_dates: bool = True,
    ) -> tuple["Preparation", Matrix]:
        """The preparation, and the matrix to fit on. Where an encoder uses the labels, that
        differs from what `transform` would make of the same rows."""
        names = [column.name for column in columns]
        if encoding.kind in ("columns", "nothing"):
            texts = [c.name for c in columns if c.kind == "text" or c.ngrams]
            preparation = cls(encoding, [], names, texts)
            return preparation, preparation.transform(rows)
        fitted: list[tuple[Encoder, Matrix]] = []
        if numbers := numbers_of(rows, columns, between_dates):
            fitted.append(
                (encoder := NumberEncoder.fit(rows, numbers, encoding), encoder.transform(rows))
            )
        levels = {c.name: find_levels(rows[c.name]) for c in columns if c.kind == "category"}
        plain = encoding.categories == "plain"
        pairs = encoding.categories == "pairs"
        if kept := {
            name: each for name, each in levels.items() if plain or len(each) <= _MOST_KEPT_LEVELS
        }:
            categories = CategoryEncoder.fit(rows, kept, encoding.kind == "scaled")
            fitted.append((categories, categories.transform(rows)))
        if not plain and (
            many := {n: each for n, each in levels.items() if pairs or len(each) > MANY_LEVELS}
        ):
            fitted.append(TargetMeanEncoder.fit(rows, many, pairs, supervision))
        for column in (each for each in columns if each.ngrams):
            is_sparse = encoding.kind == "scaled" and encoding.text == "sparse"
            fitted.append(
                TextEncoder.fit(rows, column)
                if is_sparse
                else CompactTextEncoder.fit_with(rows, column, supervision)
            )
        preparation = cls(encoding, [encoder for encoder, _ in fitted], names)
        return preparation, preparation._joined([block for _, block in fitted], len(rows))

    def transform(self, rows: TypedRows | pd.DataFrame) -> Matrix:
        rows = TypedRows.of(rows)
        if self.encoding.kind != "columns":
            return self._joined([encoder.transform(rows) for encoder in self.encoders], len(rows))
        frame = TypedRows({name: rows[name] for name in self.columns}, len(rows)).to_frame()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
        return frame.fillna(dict.fromkeys(self.texts, ""))

    @cached_property
    def features(self) -> list[Feature]:
        """The matrix's columns."""
        return [feature for encoder in self.encoders for feature in encoder.features]

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def encoder(self, kind: type[Chosen]) -> Chosen | None:
        return next((each for each in self.encoders if isinstance(each, kind)), None)

    def _joined(self, blocks: list[Matrix], rows: int) -> Matrix:
        dtype = np.float32 if self.encoding.kind == "native" else np.float64
        thin = sum(block.shape[1] for block in blocks if sparse.issparse(block))
        if thin and 2 * thin >= sum(block.shape[1] for block in blocks):
            return sparse.hstack([sparse.csr_matrix(block) for block in blocks], "csr", dtype)
        dense = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        matrix = dense[0] if len(dense) == 1 else np.hstack([np.empty((rows, 0), dtype), *dense])
        return np.ascontiguousarray(matrix, dtype)

"""Typed rows → the matrix that a model is fitted on. Fitted on training rows only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.conform import conform
from trialbook.data.levels import find_levels
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.features.arithmetic import ArithmeticEncoder
from trialbook.features.bounds import Bounds, fit_bound_encoder
from trialbook.features.categories import CategoryEncoder
from trialbook.features.dates import numbers_of
from trialbook.features.encoder import Encoder, Encoding, Feature, Matrix, Supervision
from trialbook.features.layers import in_layers, layer_features
from trialbook.features.numbers import NumberEncoder
from trialbook.features.plain import PlainEncoder
from trialbook.features.target_means import TargetMeanEncoder
from trialbook.features.text import CompactTextEncoder, TextEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "numbers": NumberEncoder,
    "arithmetic": ArithmeticEncoder,
    "categories": CategoryEncoder,
    "target_means": TargetMeanEncoder,
    "plain": PlainEncoder,
    "text": TextEncoder,
    "compact_text": CompactTextEncoder,
}


MANY_LEVELS = 10  # a category with more is worth its target means
_MOST_KEPT_LEVELS = 32  # beside those means, a category with more loses its codes


@dataclass(eq=False)
class Preparation:
    """Its matrix has its encoders' columns in turn: numbers, categories, target means, text."""

    encoding: Encoding
    encoders: list[Encoder]
    columns: list[str]  # that it reads, in the table's order
    texts: list[str] = field(default_factory=list)  # of those, under the "columns" encoding

    def __post_init__(self) -> None:
        self._as_trained: list[Column] = []

    @classmethod
    def fit(
        cls,
        rows: TypedRows,
        columns: Sequence[Column],
        encoding: Encoding,
        supervision: Supervision,
        bounds: Bounds = MappingProxyType({}),
    ) -> tuple[Preparation, Matrix]:
        """Give the preparation, and the matrix to fit on, in one layer. Where an encoder uses the
        labels, that differs from what `transform` would make of the same rows."""
        names = [column.name for column in columns]
        if encoding.kind in ("columns", "nothing"):
            texts = [column.name for column in columns if column.kind == "text" or column.ngrams]
            preparation = cls(encoding, [], names, texts)
            return preparation, preparation._encoded(rows)
        if encoding.kind == "plain":
            preparation = cls(encoding, [PlainEncoder.fit(rows, columns, bounds)], names)
            return preparation, preparation._encoded(rows)

        free = [column for column in columns if column.name not in bounds]
        bound = [column for column in columns if column.name in bounds]
        numbers = numbers_of(rows, free)
        of_numbers: list[Encoder] = []
        if numbers:
            of_numbers.append(NumberEncoder.fit(rows, numbers, encoding))
        if bound:
            of_numbers.append(fit_bound_encoder(rows, bound, bounds, encoding))
        if encoding.generated == "arithmetic":
            arithmetic = ArithmeticEncoder.fit(rows, numbers, supervision)
            if arithmetic.pairs:
                of_numbers.append(arithmetic)
        fitted = [(encoder, encoder.transform(rows)) for encoder in of_numbers]
        fitted += _fit_categories(rows, free, encoding, supervision)
        fitted += _fit_texts(rows, free, encoding, supervision)
        preparation = cls(encoding, [encoder for encoder, _ in fitted], names)
        return preparation, preparation._joined([block for _, block in fitted], len(rows))

    def transform(self, rows: TypedRows | pd.DataFrame) -> Matrix:
        """A DataFrame is read as `predict` reads it, once the preparation is part of a model."""
        if isinstance(rows, pd.DataFrame) and self._as_trained:
            rows, _ = conform(rows, self._as_trained)
        x = self._encoded(TypedRows.of(rows))
        if self.encoding.layers < 2:
            return x
        return in_layers(x, np.ones((x.shape[0], self.encoding.layers), bool), self.encoding)

    def _encoded(self, rows: TypedRows) -> Matrix:
        if self.encoding.kind != "columns":
            return self._joined([encoder.transform(rows) for encoder in self.encoders], len(rows))
        frame = TypedRows({name: rows[name] for name in self.columns}, len(rows)).to_frame()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
        return frame.fillna(dict.fromkeys(self.texts, ""))

    def read_as(self, columns: Sequence[Column]) -> None:
        """Take the kinds and spellings of its columns from the model's, which are saved."""
        own = set(self.columns)
        self._as_trained = [column for column in columns if column.name in own]

    def encoder[Chosen: Encoder](self, kind: type[Chosen]) -> Chosen | None:
        return next((encoder for encoder in self.encoders if isinstance(encoder, kind)), None)

    @cached_property
    def features(self) -> list[Feature]:
        """The matrix's columns."""
        encoded = [feature for encoder in self.encoders for feature in encoder.features]
        return encoded + layer_features(encoded, self.encoding)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def _joined(self, blocks: list[Matrix], rows: int) -> Matrix:
        dtype = np.float32 if self.encoding.kind == "native" else np.float64
        thin = sum(block.shape[1] for block in blocks if sparse.issparse(block))
        if thin and 2 * thin >= sum(block.shape[1] for block in blocks):
            return sparse.hstack([sparse.csr_matrix(block) for block in blocks], "csr", dtype)
        dense = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        matrix = dense[0] if len(dense) == 1 else np.hstack([np.empty((rows, 0), dtype), *dense])
        return np.ascontiguousarray(matrix, dtype)


def _fit_categories(
    rows: TypedRows, columns: Sequence[Column], encoding: Encoding, supervision: Supervision
) -> Iterator[tuple[Encoder, Matrix]]:
    levels = {
        column.name: find_levels(rows[column.name])
        for column in columns
        if column.kind == "category"
    }
    is_plain = encoding.categories == "plain"
    in_pairs = encoding.categories == "pairs"
    coded = {
        name: levels[name] for name in levels if is_plain or len(levels[name]) <= _MOST_KEPT_LEVELS
    }
    if coded:
        encoder = CategoryEncoder.fit(rows, coded, one_hot=encoding.kind == "scaled")
        yield encoder, encoder.transform(rows)
    averaged = {
        name: levels[name] for name in levels if in_pairs or len(levels[name]) > MANY_LEVELS
    }
    if averaged and not is_plain:
        yield TargetMeanEncoder.fit(rows, averaged, in_pairs, supervision)


def _fit_texts(
    rows: TypedRows, columns: Sequence[Column], encoding: Encoding, supervision: Supervision
) -> Iterator[tuple[Encoder, Matrix]]:
    is_sparse = encoding.kind == "scaled" and encoding.text == "sparse"
    for column in columns:
        if column.ngrams and is_sparse:
            yield TextEncoder.fit(rows, column)
        elif column.ngrams:
            yield CompactTextEncoder.fit_with(rows, column, supervision)

"""What a family wants to be given, and what an encoder is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from trialbook.data.rows import TypedRows

Matrix = Any  # an array, a CSR matrix, or a DataFrame under the "columns" encoding

_INNER_FOLDS = 5


@dataclass(frozen=True)
class Encoding:
    """How rows are prepared. The kinds are:

    scaled: numbers imputed with the median, z-scored and raised to `degree`; categories
        one-hot, in a sparse matrix where that is mostly zeros.
    native: float32 numbers and categories as codes, with NaN for missing and unseen.
    plain: numbers in their own units and categories as codes, with no text.
    columns: the typed columns themselves, with the `named` ones even if they are no features.
    nothing: a matrix with no columns.
    """

    kind: Literal["scaled", "native", "plain", "columns", "nothing"] = "scaled"
    degree: int = 1
    numbers: str = "standard"  # or robust, or piecewise
    categories: str = "plain"  # or target, or pairs
    text: str = "sparse"  # or compact
    target: str = "standard"  # or log, or raw, or positive: divided by its mean
    generated: str = "none"  # or arithmetic
    offset: str | None = None  # a column that the model only adds to: it is taken off the labels
    named: tuple[str, ...] = ()  # under any other kind than "columns", the only ones to be read
    ratio_to: str | None = None  # a column that the model gives a multiple of
    ratio_shift: float = 0.0  # added to that column, so that it is never 0
    layers: int = 0  # in which each row is repeated: see `TargetTransform`
    has_slopes_by_layer: bool = False

    @property
    def anchor(self) -> str | None:
        """The column that the labels are measured against, if any."""
        return self.offset or self.ratio_to

    def relative(self, labels: np.ndarray, rows: TypedRows) -> np.ndarray:
        """Give the labels as a model learns them."""
        if self.ratio_to:
            return labels / self._scales(rows)
        return labels - rows[self.offset] if self.offset else labels

    def absolute(self, outputs: np.ndarray, rows: TypedRows) -> np.ndarray:
        """Undo `relative`, for a model's outputs."""
        if self.ratio_to:
            return outputs * self._scales(rows)[:, None]
        return outputs + rows[self.offset][:, None] if self.offset else outputs

    def _scales(self, rows: TypedRows) -> np.ndarray:
        assert self.ratio_to
        return np.fmax(rows[self.ratio_to], 0) + self.ratio_shift


class Feature(NamedTuple):
    """One column of a matrix."""

    name: str  # under the user's names
    columns: tuple[str, ...]  # that it is made of
    is_category: bool = False  # it holds codes


@dataclass(frozen=True)
class Supervision:
    """The labels of the rows that an encoder is fitted on, for those that use them."""

    outputs: Callable[[], np.ndarray]  # (rows, outputs): the exactly right ones
    weights: np.ndarray | None = None

    @cached_property
    def targets(self) -> np.ndarray:
        """One column for a number or two classes, or else one for each of the commonest classes."""
        outputs = self.outputs().astype(float)
        if outputs.shape[1] <= 2:
            return outputs[:, -1:]
        return outputs[:, np.sort(np.argsort(-outputs.sum(axis=0), kind="stable")[:10])]

    def inner_folds(self, count: int = _INNER_FOLDS) -> np.ndarray:
        """Each row's fold, for cross-fitting: no row is encoded with its own label."""
        return np.random.default_rng(0).permutation(len(self.targets)) % count


class Encoder(ABC):
    """A dataclass whose fields, arrays and JSON values, are its saved form."""

    @abstractmethod
    def transform(self, rows: TypedRows) -> Matrix: ...

    @property
    @abstractmethod
    def features(self) -> list[Feature]: ...

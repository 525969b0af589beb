"""A model's answers on some rows, beside the truth."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    labels: np.ndarray
    outputs: np.ndarray  # (rows, outputs): each class's probability, or the one predicted number
    predicted: np.ndarray  # in the terms of `labels`
    weights: np.ndarray | None = field(default=None, kw_only=True)
    # With --coverage: whether a row's set or interval holds its label, and how large that is.
    covered: np.ndarray | None = field(default=None, kw_only=True)
    sizes: np.ndarray | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of the total weight."""
        if self.weights is None or not self.weights.any():
            return np.full(len(self), 1 / len(self))
        return self.weights / self.weights.sum()

    def mean(self, values: np.ndarray) -> float:
        if self.weights is None:
            return float(values.mean())
        return float(np.average(values, weights=self.shares))  # exactly 1 where all values are

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Give each row's influence on the mean of the values."""
        return self.shares * (values - self.mean(values))

    def take(self, rows: np.ndarray) -> Self:
        values = {declared.name: getattr(self, declared.name) for declared in fields(self)}
        by_row = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[rows] for name, value in by_row.items()})

"""Rows made ready for a family, with everything that trials on them can share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.features.preparation import Encoding, Matrix, Preparation


@dataclass(frozen=True)
class SeenClasses:
    """The classes among a fit's rows. Families see only these, numbered from 0."""

    classes: tuple[int, ...]
    n_classes: int  # in the whole table
    rows: int

    def widen(self, probabilities: np.ndarray) -> np.ndarray:
        """Add a column for each class that the fit never saw, worth half a row."""
        if len(self.classes) == self.n_classes:
            return probabilities
        wide = np.full((len(probabilities), self.n_classes), 0.5 / self.rows)
        wide[:, self.classes] = probabilities
        return wide / wide.sum(axis=1, keepdims=True)

    def narrow(self, labels: np.ndarray) -> np.ndarray:
        """The table's labels as the fit numbers them; -1 for a class that it never saw."""
        numbers = np.full(self.n_classes, -1)
        numbers[list(self.classes)] = np.arange(len(self.classes))
        return numbers[labels]


@dataclass(eq=False)
class FoldData:
    """`x` and `y` are fitted; `held_x` and `held_y` are only ever scored."""

    preparation: Preparation
    seen: SeenClasses
    x: Matrix
    y: np.ndarray
    held_x: Matrix
    held_y: np.ndarray
    shared: dict[Any, Any] = field(default_factory=dict)  # a family's own, kept between trials

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        columns: Sequence[Column],
        labels: np.ndarray,
        n_classes: int,
        rows: tuple[np.ndarray, np.ndarray],
        encoding: Encoding,
    ) -> "FoldData":
        """Prepare the first of `rows` for fitting, and the second in the same way for scoring."""
        fitted, held = rows
        columns = () if encoding.kind == "nothing" else columns
        frame = frame[[column.name for column in columns]]
        training = frame.take(fitted)
        preparation = Preparation.fit(training, columns, encoding)
        seen = SeenClasses(tuple(np.unique(labels[fitted]).tolist()), n_classes, len(fitted))
        return cls(
            preparation,
            seen,
            preparation.transform(training),
            seen.narrow(labels[fitted]),
            preparation.transform(frame.take(held)),
            seen.narrow(labels[held]),
        )

    @property
    def n_classes(self) -> int:
        return len(self.seen.classes)

    def watched(self) -> tuple[Matrix, np.ndarray]:
        """The held rows on which a loss can be computed."""
        known = self.held_y >= 0
        if known.all():
            return self.held_x, self.held_y
        return self.held_x[known], self.held_y[known]


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Row weights with a mean of 1 that give every class the same total."""
    counts = np.bincount(labels)
    return len(labels) / (np.count_nonzero(counts) * counts[labels])

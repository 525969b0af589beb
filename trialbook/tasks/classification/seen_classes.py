"""The classes among a fit's rows. Families see only these, numbered from 0."""

from dataclasses import dataclass

import numpy as np

from trialbook.tasks.task import TargetTransform


@dataclass(frozen=True)
class SeenClasses(TargetTransform):
    classes: tuple[int, ...]
    n_classes: int  # in the whole table
    rows: int
    loss_unit = 1.0

    @property
    def n_outputs(self) -> int:  # type: ignore[override]
        return len(self.classes)

    @property
    def is_constant(self) -> bool:  # type: ignore[override]
        return len(self.classes) == 1

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """-1 for a class that the fit never saw."""
        numbers = np.full(self.n_classes, -1)
        numbers[list(self.classes)] = np.arange(len(self.classes))
        return numbers[labels]

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Add a column for each class that the fit never saw, worth half a row."""
        if len(self.classes) == self.n_classes:
            return outputs
        wide = np.full((len(outputs), self.n_classes), 0.5 / self.rows)
        wide[:, self.classes] = outputs
        return wide / wide.sum(axis=1, keepdims=True)

    def as_outputs(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] == np.arange(len(self.classes))).astype(np.float32)

    def can_score(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

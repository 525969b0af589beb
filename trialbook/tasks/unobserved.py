"""What the tasks share whose answer no single row shows, such as a curve or an effect.

Their labels are records, and their loss is a mean of squares, several for each row.
"""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.tasks.failure import Failure
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Decision, Task


@dataclass(frozen=True, eq=False, kw_only=True)
class Unobserved(Task):
    stratifies = True
    takes_scorers = False
    estimator_type = "regressor"

    def check(self, table: Table, split: Split) -> list[Notice]:
        """Its problem checks the table, since that may leave out columns."""
        return []

    def mean_layers(self, labels: np.ndarray) -> float:
        weights = self.fit_target(labels, "standard").layer_weights(labels)
        return np.count_nonzero(weights) / len(labels)

    def mixing_loss(self, terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The terms, (rows, numbers), are taken for normal errors of unknown size."""
        mean = weights @ (terms**2).sum(axis=1) + 1e-300
        return math.log(mean) / 2, weights[:, None] * terms / mean

    def failures(self, predictions: Predictions, target: str) -> list[Failure]:
        return []

    def choose_decision(self, folds: OutOfFold, error_sizes: np.ndarray | None = None) -> Decision:
        return self.plain_decision()

    def example_predictions(self) -> NoReturn:
        raise NotImplementedError("It takes no scorers.")

    def as_estimator(self, predictions: Any, own_labels: bool) -> NoReturn:
        raise NotImplementedError("It takes no scorers.")

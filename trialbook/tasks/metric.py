"""What a metric is, and what the rest of trialbook needs to know of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.tasks.predictions import Predictions

# From a metric, its value, the predictions, and each row's group if there are any.
Interval = Callable[["Metric", float, Predictions, np.ndarray | None], tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    score: Callable[[Any], float]  # of `Predictions`; NaN where it is undefined
    interval_of: Interval
    # Each row's first-order term in the metric's error. The terms sum to 0.
    influence: Callable[[Any], np.ndarray] | None = None
    meaning: str = ""  # for a reader who knows no statistics
    tested_on: str = "at its test"  # where a saved model's own score comes from, in words
    sign: int = -1  # sign × the metric is a loss: lower is better
    perfect: float = 1.0
    worst: float = 0.0
    # How much two similar models' scores differ on one row. If `relative`, the metric has no
    # natural scale, and this is a share of a score's distance from `perfect`.
    row_spread: float = 0.3
    relative: bool = False
    in_target_units: bool = False  # so it doubles when the labels and the predictions do
    of_confusion: Callable[[np.ndarray], np.ndarray] | None = None  # if a threshold is tuned for it
    threshold_step: int = 1  # where `of_confusion` is slow, only every so many thresholds are tried
    quantile: float | None = None  # of the outcomes, where that scores better than their mean
    steadier: Metric | None = None  # of the same errors, and less swayed by a few large ones
    of_guessing: Callable[[Any], float] | None = None  # where guessing beats the baseline
    without_model: float | None = None  # the score then, where only a lead over that means much

    def __call__(self, predictions: Predictions) -> float:
        return float(self.score(predictions))

    def interval(
        self, predictions: Predictions, groups: np.ndarray | None = None
    ) -> tuple[float, float]:
        """The 95% interval."""
        if len(predictions) < 2 or (groups is not None and np.ptp(groups) == 0):
            return min(self.perfect, self.worst), max(self.perfect, self.worst)
        units = None if groups is None else np.unique_inverse(groups).inverse_indices
        return self.interval_of(self, self(predictions), predictions, units)

    def as_loss(self, score: float) -> float:
        """How far a score is from perfect."""
        return max(self.sign * (score - self.perfect), 0)

    @property
    def is_gain(self) -> bool:
        return self.without_model == 0

    def size(self, score: float) -> float:
        """What a tie's margin, or a notable change, is a share of."""
        if self.without_model is None:
            return self.as_loss(score)
        return abs(score - self.without_model)

    def unit(self, score: float) -> float:
        """The size that margins near this score are measured in."""
        return self.as_loss(score) if self.relative else 1.0

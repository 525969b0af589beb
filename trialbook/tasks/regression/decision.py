"""How a model's raw number becomes its answer and its interval."""

from dataclasses import dataclass

import numpy as np

from trialbook.tasks.task import Decision


@dataclass(frozen=True)
class NumberDecision(Decision):
    floor: float | None = None  # 0, with intervals or a quantile of a target that is never negative
    shift: float = 0.0  # for --quantile: added, so that the asked share of outcomes lies below

    def calibrate(self, outputs: np.ndarray) -> np.ndarray:
        return self._floored(outputs + self.shift if self.shift else outputs)

    def interval(
        self, values: np.ndarray, error_sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the lower and upper bounds around calibrated predictions."""
        assert self.cut is not None
        reach = self.cut * error_sizes
        return self._floored(values - reach), values + reach

    def _floored(self, values: np.ndarray) -> np.ndarray:
        return values if self.floor is None else np.maximum(values, self.floor)

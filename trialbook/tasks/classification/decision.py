"""How a model's raw probabilities become its answers."""

from dataclasses import dataclass

import numpy as np

from trialbook.tasks.classification.probabilities import safe_log, softmax
from trialbook.tasks.task import Decision


@dataclass(frozen=True)
class Calibration:
    """p ← softmax(sharpness · log p), after adding `shift` to the last class's score."""

    sharpness: float
    shift: float = 0.0

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        scores = self.sharpness * safe_log(probabilities)
        scores[:, -1] += self.shift
        return softmax(scores)


@dataclass(frozen=True)
class ClassDecision(Decision):
    calibration: Calibration | None = None
    positive: int | None = None  # for two classes: the one that matters
    threshold: float | None = None  # the probability of `positive` from which it is predicted
    costs: list[list[float]] | None = None  # by true class, then predicted; `threshold` overrules
    class_cuts: list[float] | None = None

    def calibrate(self, outputs: np.ndarray) -> np.ndarray:
        return self.calibration.apply(outputs) if self.calibration else outputs

    def labels(self, outputs: np.ndarray) -> np.ndarray:
        if self.threshold is not None and self.positive is not None:
            found = outputs[:, self.positive] >= self.threshold
            return np.where(found, self.positive, 1 - self.positive)
        return (outputs @ self.costs).argmin(axis=1) if self.costs else outputs.argmax(axis=1)

    @property
    def cuts(self) -> np.ndarray:
        """One conformal cut for each class. A model of format 2 has one for all."""
        return np.array(self.class_cuts or self.cut)

    def sets(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, classes): whether a class is in the row's conformal set."""
        assert self.cut is not None
        return 1 - outputs <= self.cuts + 1e-12

    @property
    def metrics(self) -> dict[str, float]:
        found = {}
        if self.threshold is not None:
            found["threshold"] = self.threshold
        if self.calibration:
            found["calibration_sharpness"] = self.calibration.sharpness
        return found

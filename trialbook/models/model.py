"""A whole model: typed rows in, probabilities and the user's own labels out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform
from trialbook.data.table import Column, LabelType
from trialbook.families.family import Predictor
from trialbook.families.fold_data import SeenClasses
from trialbook.features.preparation import Preparation
from trialbook.tasks.classification.probabilities import safe_log, softmax

_ROWS_AT_ONCE = 100_000
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda label: label == "True",
}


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
class Decision:
    """How a model's raw probabilities become its answers."""

    calibration: Calibration | None = None
    positive: int | None = None  # for two classes: the one that matters
    threshold: float | None = None  # the probability of `positive` from which it is predicted

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Positions in the classes, from calibrated probabilities."""
        if self.threshold is None or self.positive is None:
            return probabilities.argmax(axis=1)
        found = probabilities[:, self.positive] >= self.threshold
        return np.where(found, self.positive, 1 - self.positive)


@dataclass(frozen=True)
class Member:
    """One family's fitted model with its preparation. A blend has several."""

    family: str
    preparation: Preparation
    predictor: Predictor
    seen: SeenClasses
    weight: float = 1.0

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        return self.seen.widen(self.predictor.probabilities(self.preparation.transform(frame)))


@dataclass(frozen=True)
class Model:
    members: tuple[Member, ...]
    columns: tuple[Column, ...]  # the features
    classes: tuple[str, ...]
    label_type: LabelType
    target: str
    header: tuple[str, ...]  # all of the training file's columns, in its order
    decision: Decision = field(default_factory=Decision)

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, classes), for rows typed as in `Table.frame`."""
        frame = frame[[column.name for column in self.columns]]
        total = np.zeros((len(frame), len(self.classes)))
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for member in self.members:
                total[rows] += member.weight * member.probabilities(frame.iloc[rows])
        return self.decision.calibrate(total)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`prediction` and a `probability_<class>` column for each class, for raw rows."""
        probabilities = self.probabilities(conform(rows, self.columns))
        names = [f"probability_{label}" for label in self.classes]
        answers = pd.DataFrame(probabilities, columns=names, index=rows.index)
        labels = pd.Series([_FROM_TEXT[self.label_type](label) for label in self.classes])
        answers.insert(0, "prediction", labels.array[self.decision.labels(probabilities)])
        return answers

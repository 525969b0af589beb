"""Estimators that give answers which are already known, since a scorer asks an estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class FixedClassifier(ClassifierMixin, BaseEstimator):
    def __init__(
        self, predicted: np.ndarray, probabilities: np.ndarray, classes: np.ndarray
    ) -> None:
        self.predicted = predicted
        self.probabilities = probabilities
        self.classes = classes
        self.classes_ = classes

    def predict(self, X: Any) -> np.ndarray:
        return self.predicted

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities


class FixedRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, predicted: np.ndarray) -> None:
        self.predicted = predicted

    def predict(self, X: Any) -> np.ndarray:
        return self.predicted

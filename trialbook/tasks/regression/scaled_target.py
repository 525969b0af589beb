"""A numeric target, z-scored, so that no family's defaults or ranges depend on its unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from trialbook.data.split import subsample
from trialbook.errors import InputError
from trialbook.tasks.task import TargetTransform

_SMEARING_ROWS = 2000


@dataclass(frozen=True)
class ScaledTarget(TargetTransform):
    """y = (label - mean) / scale; with a `log_shift`, the label is log(label + log_shift)."""

    mean: float = 0.0
    scale: float = 1.0
    log_shift: float | None = None
    highest: float = 0.0  # logarithm that is predicted, lest a wild row overflow
    smearing: float = 1.0  # exp of a mean logarithm is below the mean, by this factor
    is_constant: bool = False
    n_outputs = 1

    @classmethod
    def fit(cls, labels: np.ndarray, log: bool) -> "ScaledTarget":
        shift = None
        if log:
            if labels.min() < 0 or not labels.any():
                raise InputError("target_transform=log needs a target that is never negative.")
            shift = 0.0 if labels.min() > 0 else float(labels[labels > 0].min())
            labels = np.log(labels + shift)
        constant = not np.ptp(labels)
        scale = 1.0 if constant else float(labels.std())
        return cls(
            float(labels.mean()), scale, shift, float(labels.max() + scale), is_constant=constant
        )

    @property
    def loss_unit(self) -> float | None:  # type: ignore[override]
        return self.scale if self.log_shift is None else None

    def encode(self, labels: np.ndarray) -> np.ndarray:
        if self.log_shift is not None:
            lowest = math.exp(self.mean - 10 * self.scale)  # for a held row of 0 or less
            labels = np.log(np.maximum(labels + self.log_shift, lowest))
        return (labels - self.mean) / self.scale

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs * self.scale + self.mean
        if self.log_shift is None:
            return values
        return np.maximum(np.exp(values.clip(max=self.highest)) * self.smearing - self.log_shift, 0)

    def as_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def fitted_to(
        self, y: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> "ScaledTarget":
        if self.log_shift is None:
            return self
        rows = subsample(np.arange(len(y)), _SMEARING_ROWS)
        top = (self.highest - self.mean) / self.scale
        true, said = (
            np.exp((each.clip(max=top) - top) * self.scale).sum()
            for each in (y[rows], predict(rows))
        )
        return replace(self, smearing=float(np.clip(true / said, 0.5, 10)))

"""A numeric target, z-scored, so that no family's defaults or ranges depend on its unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from trialbook.data.split import subsample
from trialbook.errors import InputError
from trialbook.tasks.task import TargetTransform

_SMEARING_ROWS = 2000
_SMEARING_RANGE = (0.5, 10)  # a factor beyond this comes from a failed fit, not from noise
_LOWEST_SCORE = -10  # the z-score of a held row of 0 or less, which has no logarithm


@dataclass(frozen=True)
class ScaledTarget(TargetTransform):
    """y = (label - mean) / scale; with a `log_shift`, the label is log(label + log_shift)."""

    mean: float = 0.0
    scale: float = 1.0
    log_shift: float | None = None
    highest: float = 0.0  # logarithm that is predicted, lest a wild row overflow
    smearing: float = 1.0  # exp of a mean logarithm is below the mean, by this factor
    is_constant: bool = False
    is_weighted: bool = False  # whether weights count in the smearing
    n_outputs = 1

    @classmethod
    def fit(cls, labels: np.ndarray, log: bool, weights: np.ndarray | None = None) -> ScaledTarget:
        shift = None
        if log:
            if labels.min() < 0 or not labels.any():
                raise InputError("target_transform=log needs a target that is never negative.")
            shift = 0.0 if labels.min() > 0 else float(labels[labels > 0].min())
            labels = np.log(labels + shift)
        mean = float(np.average(labels, weights=weights))
        is_constant = not np.ptp(labels)
        scale = 1.0
        if not is_constant:
            scale = math.sqrt(np.average((labels - mean) ** 2, weights=weights)) or 1.0
        return cls(
            mean,
            scale,
            shift,
            highest=float(labels.max() + scale),
            is_constant=is_constant,
            is_weighted=weights is not None,
        )

    @classmethod
    def positive(cls, labels: np.ndarray, weights: np.ndarray | None) -> ScaledTarget:
        """Only divide by the mean, for the losses of counts."""
        if labels.min() < 0:
            raise InputError("loss=poisson and loss=tweedie need a target that is never negative.")
        scale = float(np.average(labels, weights=weights)) or 1.0
        return cls(scale=scale, is_constant=not np.ptp(labels))

    @property
    def loss_unit(self) -> float | None:  # type: ignore[override]
        return self.scale if self.log_shift is None else None

    def encode(self, labels: np.ndarray) -> np.ndarray:
        if self.log_shift is not None:
            lowest = math.exp(self.mean + _LOWEST_SCORE * self.scale)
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
        self, y: np.ndarray, predict: Callable[[np.ndarray], np.ndarray], weights: np.ndarray | None
    ) -> ScaledTarget:
        if self.log_shift is None:
            return self
        rows = subsample(np.arange(len(y)), _SMEARING_ROWS)
        counted = weights[rows] if weights is not None and self.is_weighted else 1
        top = (self.highest - self.mean) / self.scale

        def total(logarithms: np.ndarray) -> float:
            return (counted * np.exp((logarithms.clip(max=top) - top) * self.scale)).sum()

        smearing = total(y[rows]) / total(predict(rows).ravel())
        return replace(self, smearing=float(np.clip(smearing, *_SMEARING_RANGE)))

"""Calibration, chosen on out-of-fold predictions."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special
from scipy.optimize import minimize
from scipy.special import expit

from trialbook.tasks.classification.decision import Calibration
from trialbook.tasks.classification.probabilities import fit_sharpness, row_losses, safe_log
from trialbook.tasks.out_of_fold import OutOfFold

_EVIDENCE = 1.645  # standard errors: a one-sided test at 5%
_WORTHWHILE = 0.002  # of the log loss
# Of the logarithm of the sharpness and of the shift: how hard each is pulled to 0, and its bounds.
_PULLS = np.array([1, 0.1])
_BOUNDS = [(-5, 4), (-30, 30)]
_SHARPEST_MEAN = 2.0


def choose_calibration(held: OutOfFold) -> Calibration | None:
    if not calibration_helps(held):
        return None
    return fit_calibration(*held.pooled(), held.distinct_rows)


def calibration_helps(held: OutOfFold) -> bool:
    """Say whether each fold, calibrated by the others, has a clearly lower log loss."""
    calibrated = []
    for fold, outputs in enumerate(held.outputs):
        others = held.pooled(held.others(fold))
        calibrated.append(fit_calibration(*others, len(others.labels)).apply(outputs))
    labels, outputs, weights = held.pooled()
    before = row_losses(labels, outputs)
    gains = before - row_losses(labels, np.vstack(calibrated))
    if weights is not None:
        before = before * weights
        gains = gains * weights
    noise = _EVIDENCE * gains.std() / np.sqrt(held.distinct_rows)
    return bool(gains.mean() > max(noise, _WORTHWHILE * before.mean()))


def fit_calibration(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None, rows: int
) -> Calibration:
    """Fit Platt's scaling of the log odds for two classes, or one temperature for more."""
    logs = safe_log(probabilities)
    if logs.shape[1] > 2:
        return Calibration(fit_sharpness(logs, labels, rows, weights=weights))
    odds = logs[:, 1] - logs[:, 0]
    shares = np.full(len(odds), 1 / len(odds)) if weights is None else weights / weights.sum()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(point[0]) * odds
        z = scaled + point[1]
        miss = (expit(z) - labels) * shares
        prior = point * _PULLS / rows
        value = (np.logaddexp(0, z) - labels * z) @ shares + prior @ point
        return value, np.array([miss @ scaled, miss.sum()]) + 2 * prior

    log_sharpness, shift = minimize(
        loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=_BOUNDS
    ).x
    return Calibration(round(float(np.exp(log_sharpness)), 4), round(float(shift), 4))


def sharpened_for_mean(calibration: Calibration | None, singles: np.ndarray) -> Calibration:
    """Suit the calibration of single models to their mean, given (models, rows, classes).

    The folds show how sure single models should be. Their mean is less sure than they are wherever
    they disagree, and no less right. So it is first made as sure as they are, and then calibrated.
    """
    calibration = calibration or Calibration(1.0)
    return replace(calibration, sharpness=round(calibration.sharpness * _sharpening(singles), 4))


def _sharpening(singles: np.ndarray) -> float:
    """Find the sharpness at which the mean of (models, rows, classes) has the models' entropy."""
    mean = singles.mean(axis=0)
    wanted = special.entr(singles).mean()

    def excess_entropy(sharpness: float) -> float:
        return float(special.entr(Calibration(sharpness).apply(mean)).mean() - wanted)

    if excess_entropy(1) <= 0:
        return 1.0
    if excess_entropy(_SHARPEST_MEAN) >= 0:
        return _SHARPEST_MEAN
    return float(optimize.brentq(excess_entropy, 1, _SHARPEST_MEAN, xtol=1e-4))

"""Calibration, chosen on out-of-fold predictions.

The labels are smoothed, as in Platt (1999): they count as if half a row more had its class guessed.
Without that, folds that have no mistake would call for certainty, however few their rows.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize, special
from scipy.optimize import minimize
from scipy.special import expit

from trialbook.tasks.classification.decision import Calibration
from trialbook.tasks.classification.probabilities import fit_sharpness, row_losses, safe_log
from trialbook.tasks.out_of_fold import OutOfFold

_WORTHWHILE = 0.002  # of the log loss
_GUESSED_ROWS = 0.5
# Of the logarithm of the sharpness and of the shift: how hard each is pulled to 0, and its bounds.
_PULLS = np.array([1, 0.1])
_BOUNDS = [(-5, 4), (-30, 30)]
_SHARPEST_MEAN = 2.0


def choose_calibration(held: OutOfFold) -> Calibration | None:
    """Give none where it would hardly lower the log loss."""
    labels, outputs, weights = held.pooled()
    smoothing = _GUESSED_ROWS / (held.distinct_rows + _GUESSED_ROWS)
    calibration = fit_calibration(labels, outputs, weights, held.distinct_rows, smoothing)

    def loss(probabilities: np.ndarray) -> float:
        of_guess = -safe_log(probabilities).mean(axis=1)
        losses = (1 - smoothing) * row_losses(labels, probabilities) + smoothing * of_guess
        return float(np.average(losses, weights=weights))

    helps = loss(calibration.apply(outputs)) < (1 - _WORTHWHILE) * loss(outputs)
    return calibration if helps else None


def fit_calibration(
    labels: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray | None,
    rows: int,
    smoothing: float,
) -> Calibration:
    """Fit Platt's scaling of the log odds for two classes, or one temperature for more."""
    logs = safe_log(probabilities)
    if logs.shape[1] > 2:
        return Calibration(fit_sharpness(logs, labels, rows, weights=weights, smoothing=smoothing))
    targets = (1 - smoothing) * labels + smoothing / 2
    odds = logs[:, 1] - logs[:, 0]
    shares = np.full(len(odds), 1 / len(odds)) if weights is None else weights / weights.sum()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(point[0]) * odds
        z = scaled + point[1]
        miss = (expit(z) - targets) * shares
        prior = point * _PULLS / rows
        value = (np.logaddexp(0, z) - targets * z) @ shares + prior @ point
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

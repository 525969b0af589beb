"""Calibration, chosen on out-of-fold predictions.

The labels are smoothed, as in Platt (1999): they count as if half a row more had its class guessed.
Without that, folds that have no mistake would call for certainty, however few their rows.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from trialbook.data.split import subsample
from trialbook.tasks.classification.decision import Calibration
from trialbook.tasks.classification.probabilities import safe_log
from trialbook.tasks.out_of_fold import OutOfFold

_WORTHWHILE = 0.002  # of the log loss
_GUESSED_ROWS = 0.5
_FITTING_CELLS = 1_000_000
_LOG_SHARPNESSES = (-5, 4)
_SHIFTS = (-30, 30)
_SHARPEST_MEAN = 2.0


def choose_calibration(held: OutOfFold) -> Calibration | None:
    """Fit a sharpness, and for two classes a shift. Give none if that would hardly help."""
    labels, outputs, weights = held.pooled()
    classes = outputs.shape[1]
    rows = subsample(np.arange(len(labels)), _FITTING_CELLS // classes)
    logs = safe_log(outputs[rows])
    shares = np.ones(len(rows)) if weights is None else weights[rows] + 1e-12
    shares = shares[:, None] / shares.sum()
    smoothing = _GUESSED_ROWS / (held.distinct_rows + _GUESSED_ROWS)
    is_label = labels[rows, None] == np.arange(classes)
    targets = (1 - smoothing) * is_label + smoothing / classes

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_sharpness, shift = point
        scaled = np.exp(log_sharpness) * logs
        calibrated = special.log_softmax(scaled + shift * (np.arange(classes) == 1), axis=1)
        misses = shares * (np.exp(calibrated) - targets)
        slopes = np.array([(misses * scaled).sum(), misses[:, 1].sum()])
        pull = point / held.distinct_rows  # of a normal prior, towards no change
        return pull @ point - (shares * targets * calibrated).sum(), slopes + 2 * pull

    start = np.zeros(2)
    bounds = [_LOG_SHARPNESSES, _SHIFTS if classes == 2 else (0, 0)]
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    if best.fun > (1 - _WORTHWHILE) * loss(start)[0]:
        return None
    log_sharpness, shift = best.x.tolist()
    return Calibration(round(math.exp(log_sharpness), 4), round(shift, 4))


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

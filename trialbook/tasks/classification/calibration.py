"""Calibration and the threshold, chosen on out-of-fold predictions."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from trialbook.models.model import Calibration, Decision
from trialbook.tasks.classification.metrics import Metric
from trialbook.tasks.classification.probabilities import fit_sharpness, row_losses, safe_log
from trialbook.tasks.classification.threshold import best_threshold
from trialbook.tasks.out_of_fold import OutOfFold

_EVIDENCE = 1.645  # standard errors: a one-sided test at 5%
_WORTHWHILE = 0.002  # of the log loss


def choose_decision(held: OutOfFold, metric: Metric, positive: int | None) -> Decision:
    calibration = None
    if calibration_helps(held):
        calibration = fit_calibration(*held.pooled(), held.distinct_rows)
        held = held.mapped(calibration.apply)
    if positive is None or not metric.of_confusion:
        return Decision(calibration, positive)
    return Decision(calibration, positive, best_threshold(*held.pooled(), metric, positive))


def calibration_helps(held: OutOfFold) -> bool:
    """Whether each fold, calibrated by the others, has a clearly lower log loss."""
    before, after = [], []
    for fold, (labels, own) in enumerate(zip(held.labels, held.probabilities, strict=True)):
        others = held.pooled(held.others(fold))
        before.append(row_losses(labels, own))
        after.append(row_losses(labels, fit_calibration(*others, len(others[0])).apply(own)))
    gains = np.concatenate(before) - np.concatenate(after)
    noise = _EVIDENCE * gains.std() / np.sqrt(held.distinct_rows)
    return bool(gains.mean() > max(noise, _WORTHWHILE * np.concatenate(before).mean()))


def fit_calibration(labels: np.ndarray, probabilities: np.ndarray, rows: int) -> Calibration:
    """Platt's scaling of the log odds for two classes; one temperature for more."""
    logs = safe_log(probabilities)
    if logs.shape[1] > 2:
        return Calibration(fit_sharpness(logs, labels, rows))
    odds = logs[:, 1] - logs[:, 0]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(point[0]) * odds
        z = scaled + point[1]
        miss, prior = expit(z) - labels, point * [1, 0.1] / rows
        value = (np.logaddexp(0, z) - labels * z).mean() + prior @ point
        return value, np.array([(miss * scaled).mean(), miss.mean()]) + 2 * prior

    log_sharpness, shift = minimize(
        loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-5, 4), (-30, 30)]
    ).x
    return Calibration(round(float(np.exp(log_sharpness)), 4), round(float(shift), 4))

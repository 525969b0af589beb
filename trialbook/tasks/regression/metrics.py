"""The metrics of numbers, each with its rows' influence. The tests hold them to scikit-learn's."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from trialbook.tasks.intervals import loss_interval, plain_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions


def _errors(answers: Predictions) -> np.ndarray:
    return answers.predicted - answers.labels


def _log_errors(answers: Predictions) -> np.ndarray:
    """A negative prediction counts as 0. With a negative label, the metric is undefined."""
    if answers.labels.min() < 0:
        return np.full(len(answers), np.nan)
    return np.log1p(answers.predicted.clip(0)) - np.log1p(answers.labels)


def _loss(name: str, title: str, score: Any, influence: Any, meaning: str) -> Metric:
    return Metric(
        name,
        title,
        score,
        loss_interval,
        influence,
        meaning,
        sign=1,
        perfect=0,
        worst=math.inf,
        row_spread=0.15,
        relative=True,
    )


def root_mean_square(
    name: str, title: str, errors: Callable[[Predictions], np.ndarray], meaning: str
) -> Metric:
    def score(answers: Predictions) -> float:
        return math.sqrt(answers.mean(errors(answers) ** 2))

    def influence(answers: Predictions) -> np.ndarray:
        return answers.deviations(errors(answers) ** 2) / (2 * score(answers) or 1)

    return _loss(name, title, score, influence, meaning)


def _squares(answers: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Of the model's errors, and of those that the labels' own mean makes."""
    return _errors(answers) ** 2, (answers.labels - answers.mean(answers.labels)) ** 2


def _r2(answers: Predictions) -> float:
    errors, spread = map(answers.mean, _squares(answers))
    return 1 - errors / spread if np.ptp(answers.labels) and spread else math.nan


def _r2_influence(answers: Predictions) -> np.ndarray:
    errors, spread = _squares(answers)
    return answers.deviations((1 - _r2(answers)) * spread - errors) / answers.mean(spread)


BIAS = Metric(
    "bias",
    "mean error",
    lambda answers: answers.mean(_errors(answers)),
    plain_interval,
    lambda answers: answers.deviations(_errors(answers)),
    in_target_units=True,
)

_MAE = _loss(
    "mae",
    "MAE",
    lambda answers: answers.mean(np.abs(_errors(answers))),
    lambda answers: answers.deviations(np.abs(_errors(answers))),
    "the average size of an error, in the target's units",
)
_RMSE = root_mean_square(
    "rmse",
    "RMSE",
    _errors,
    "the size of an error, in the target's units, with large errors counting most",
)
_R2 = Metric(
    "r2",
    "R²",
    _r2,
    loss_interval,
    _r2_influence,
    "the share of the target's variation that it explains; 1 is perfect, and 0 no better than the "
    "average",
    worst=-math.inf,
    relative=True,
)
_RMSLE = root_mean_square(
    "rmsle",
    "RMSLE",
    _log_errors,
    "the size of an error in proportion to the true value: 0.1 is about 10%",
)

REGRESSION_METRICS = {
    "rmse": replace(_RMSE, steadier=_MAE, in_target_units=True),
    "mae": replace(_MAE, quantile=0.5, in_target_units=True),
    "r2": replace(_R2, steadier=_MAE),
    "rmsle": _RMSLE,
}

"""A forecast's metrics.

    MASE  = mean(|error| / scale)               which a median makes least
    RMSSE = sqrt(mean((error / rms_scale)²))    which an expected value makes least

Both are Hyndman and Koehler's (2006). The interval score is Gneiting and Raftery's (2007).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialbook.tasks.intervals import plain_interval, share_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS, root_mean_square

_MAE = REGRESSION_METRICS["mae"]


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastPredictions(Predictions):
    """These are in the target's units. Plain `Predictions` are of labels, which are scaled."""

    scales: np.ndarray  # the mean of each series' seasonal naive errors so far
    rms_scales: np.ndarray  # their root mean square
    interval_scores: np.ndarray | None = None  # with --coverage, in scales
    is_below: np.ndarray | None = None  # with --quantile: whether the truth was no higher

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> ForecastPredictions:
        """Put some backtests' forecasts together, without their ranges."""
        names = ("labels", "outputs", "predicted", "scales", "rms_scales")
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        )


def _errors(answers: Predictions) -> np.ndarray:
    return answers.predicted - answers.labels


def _absolute_errors(answers: Predictions) -> np.ndarray:
    return np.abs(_errors(answers))


def _errors_in_scales(answers: Predictions) -> np.ndarray:
    return _absolute_errors(answers) / getattr(answers, "scales", 1)


def _errors_in_rms_scales(answers: Predictions) -> np.ndarray:
    return _errors(answers) / getattr(answers, "rms_scales", 1)


def _mae_in_units(answers: Predictions) -> float:
    return _MAE(answers) if isinstance(answers, ForecastPredictions) else math.nan


def _as_share(metric: Metric, amounts: Callable[[Predictions], np.ndarray]) -> Metric:
    """Let the metric be the sum of some amounts, as a share of the sum of the true values."""

    def score(answers: Predictions) -> float:
        whole = answers.mean(np.abs(answers.labels))
        is_defined = whole and isinstance(answers, ForecastPredictions)
        return answers.mean(amounts(answers)) / whole if is_defined else math.nan

    def influence(answers: Predictions) -> np.ndarray:
        sizes = np.abs(answers.labels)
        return answers.deviations(amounts(answers) - score(answers) * sizes) / answers.mean(sizes)

    return replace(metric, score=score, influence=influence)


def _as_mean(metric: Metric, name: str) -> Metric:
    """Let the metric be the mean of one of the predictions' optional arrays."""

    def score(answers: Predictions) -> float:
        values = getattr(answers, name, None)
        return math.nan if values is None else answers.mean(values)

    return replace(
        metric, score=score, influence=lambda answers: answers.deviations(getattr(answers, name))
    )


MAE = replace(_MAE, score=_mae_in_units)
MASE = replace(
    _MAE,
    name="mase",
    title="MASE",
    tested_on="over its backtests",
    score=lambda answers: answers.mean(_errors_in_scales(answers)),
    influence=lambda answers: answers.deviations(_errors_in_scales(answers)),
    meaning="the average error, as a multiple of how far its series usually moved over a season",
)
RMSSE = replace(
    root_mean_square(
        "rmsse",
        "RMSSE",
        _errors_in_rms_scales,
        "the size of an error, as a multiple of how far its series usually moved over a season, "
        "with large errors counting most",
    ),
    tested_on="over its backtests",
)
ERROR_SHARE = _as_share(
    replace(
        _MAE,
        name="error_share",
        title="error share",
        meaning="the sum of the errors' sizes, as a share of the sum of the true values",
    ),
    _absolute_errors,
)
BIAS = _as_share(
    replace(
        _MAE,
        name="bias",
        title="bias",
        interval_of=plain_interval,
        perfect=-math.inf,
        meaning="by what share the forecasts' sum was too high; below 0 it was too low",
    ),
    _errors,
)
INTERVAL_SCORE = _as_mean(
    replace(
        _MAE,
        name="interval_score",
        title="interval score",
        meaning="a band's width, plus a price for each value outside it, in the scale of MASE",
    ),
    "interval_scores",
)
SHARE_BELOW = _as_mean(
    Metric(
        "share_below",
        "share below",
        _mae_in_units,
        share_interval,
        meaning="the share of values that were no higher than their quantile",
    ),
    "is_below",
)

"""--quantile: the pinball loss, and the correction that puts the asked share of outcomes below."""

import math

import numpy as np

from trialbook.tasks.intervals import loss_interval, share_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import Pooled
from trialbook.tasks.predictions import Predictions


def pinball(labels: np.ndarray, predicted: np.ndarray, quantile: float) -> np.ndarray:
    """Give each row's loss: a unit too low costs `quantile`, and a unit too high the rest of 1."""
    excess = labels - predicted
    return np.maximum(quantile * excess, (quantile - 1) * excess)


def pinball_metric(quantile: float) -> Metric:
    def losses(answers: Predictions) -> np.ndarray:
        return pinball(answers.labels, answers.predicted, quantile)

    return Metric(
        "pinball",
        "pinball loss",
        lambda answers: answers.mean(losses(answers)),
        loss_interval,
        lambda answers: answers.deviations(losses(answers)),
        f"the average error, where too low an answer counts {quantile:g} times and too high a one "
        f"{1 - quantile:g} times",
        sign=1,
        perfect=0,
        worst=math.inf,
        row_spread=0.3,
        relative=True,
        in_target_units=True,
        quantile=quantile,
    )


def _is_below(answers: Predictions) -> np.ndarray:
    return answers.labels <= answers.predicted


SHARE_BELOW = Metric(
    "share_below",
    "share below",
    lambda answers: answers.mean(_is_below(answers)),
    share_interval,
    lambda answers: answers.deviations(_is_below(answers)),
    "the share of outcomes that are no higher than their prediction",
)


def quantile_shift(pooled: Pooled, quantile: float) -> float:
    """Give what must be added to these predictions for that share of outcomes to lie below."""
    excess = pooled.labels - pooled.outputs[:, 0]
    return float(np.quantile(excess, quantile, weights=pooled.weights, method="inverted_cdf"))

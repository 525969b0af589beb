"""Conformal prediction, on the out-of-fold scores of how wrong each answer is."""

import math

import numpy as np

from trialbook.errors import InputError
from trialbook.tasks.intervals import share_interval
from trialbook.tasks.metric import Metric

COVERAGE = Metric(
    "coverage",
    "coverage",
    lambda predictions: predictions.mean(predictions.covered),
    share_interval,
    lambda predictions: predictions.deviations(predictions.covered),
    "the share of rows whose set or interval holds the truth",
)


def conformal_cut(
    scores: np.ndarray, weights: np.ndarray | None, rows: int, coverage: float
) -> float:
    """The score that a new row stays within as often as `coverage`.

    `rows` counts the distinct rows, since repeated folds score each several times.
    """
    level = math.ceil((rows + 1) * coverage - 1e-9) / rows
    if level > 1:
        raise InputError(
            f"--coverage {coverage:g} needs {math.ceil(coverage / (1 - coverage))} training rows, "
            f"and there are {rows}. Ask for less, or bring more rows."
        )
    return float(np.quantile(scores, level - 1e-12, weights=weights, method="inverted_cdf"))

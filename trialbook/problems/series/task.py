"""Forecasting, as a `Task`: a regression on the rows of `rows.py`, judged by MASE."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.problems.series.families import SeasonalNaive, Smoothing
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.tasks.regression.task import Regression

_MAE = REGRESSION_METRICS["mae"]


@dataclass(frozen=True, eq=False)
class ForecastPredictions(Predictions):
    """These are in the target's units. Plain `Predictions` are of labels, which are scaled."""

    scales: np.ndarray = field(kw_only=True)  # each series' seasonal naive error so far

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> "ForecastPredictions":
        """Put some backtests' forecasts together, without their ranges."""
        labels = np.concatenate([part.labels for part in parts])
        predicted = np.concatenate([part.predicted for part in parts])
        scales = np.concatenate([part.scales for part in parts])
        return cls(labels, predicted[:, None], predicted, scales=scales)


def _scaled_errors(answers: Predictions) -> np.ndarray:
    errors = np.abs(answers.predicted - answers.labels)
    return errors / answers.scales if isinstance(answers, ForecastPredictions) else errors


def _mae_in_units(answers: Predictions) -> float:
    return _MAE(answers) if isinstance(answers, ForecastPredictions) else math.nan


MASE = replace(
    _MAE,
    name="mase",
    title="MASE",
    tested_on="over its backtests",
    score=lambda answers: answers.mean(_scaled_errors(answers)),
    influence=lambda answers: answers.deviations(_scaled_errors(answers)),
    meaning="the average error, as a multiple of how far its series usually moved over a season",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecast(Regression):
    name = "forecast"
    loss = MASE
    headline = MASE
    own_families = {"ets": Smoothing(), "baseline": SeasonalNaive()}
    # On twelve tables of series these trailed the others by a tenth or more.
    poor_families = ("svm", "gd")
    independent_rows = 10  # about the number of windows that the folds hold
    everyday_metric = replace(_MAE, score=_mae_in_units)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in (MASE, self.everyday_metric, COVERAGE)}

    @property
    def baseline_params(self) -> dict[str, str]:
        return {}

    def read_predictions(self, frame: pd.DataFrame) -> Predictions:
        predicted = frame["prediction"].to_numpy()
        return ForecastPredictions(
            frame["true"].to_numpy(),
            predicted[:, None],
            predicted,
            scales=frame["scale"].to_numpy(),
        )


TASK = Forecast

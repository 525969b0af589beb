"""Forecasting, as a `Task`: a regression on the rows of `rows.py`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from trialbook.errors import InputError
from trialbook.problems.series.families import Pretrained, ReadyMade, SeasonalNaive
from trialbook.problems.series.metrics import (
    BIAS,
    ERROR_SHARE,
    INTERVAL_SCORE,
    MAE,
    MASE,
    RMSSE,
    SHARE_BELOW,
    ForecastPredictions,
)
from trialbook.problems.series.rows import CHRONOS, SIMPLE_MEDIAN, SMOOTHING, THETA
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.task import Regression


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecast(Regression):
    name = "forecast"
    own_families = {
        "ets": ReadyMade("ets", SMOOTHING),
        "theta": ReadyMade("theta", THETA),
        "simple_median": ReadyMade("simple_median", SIMPLE_MEDIAN),
        "chronos": Pretrained("chronos", CHRONOS, complexity=9),
        "baseline": SeasonalNaive(),
    }
    # On twelve tables of series these trailed the others by a tenth or more.
    poor_families = ("svm", "gd", "scorecard")
    independent_rows = 10  # about the number of windows that the folds hold
    everyday_metric = MAE

    medians: bool = False  # are forecast, in place of expected values

    @classmethod
    def judged_by(cls, metric: Any) -> Forecast:
        name = str(metric or RMSSE.name).lower()
        if name not in (RMSSE.name, MASE.name):
            raise InputError(
                f"--metric {metric} does not apply to a forecast. Give rmsse for expected values, "
                "which add up, or mase for medians."
            )
        return cls(medians=name == MASE.name)

    @property
    def loss(self) -> Metric:  # type: ignore[override]
        return MASE if self.medians else RMSSE

    @property
    def headline(self) -> Metric:  # type: ignore[override]
        return self.loss

    @property
    def refit_metric(self) -> Metric:
        """Such a variant has only labels, which are in their series' scales."""
        return self.loss

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        of_errors = (self.loss, RMSSE, MASE, MAE, ERROR_SHARE, BIAS)
        of_ranges = (COVERAGE, INTERVAL_SCORE, SHARE_BELOW)
        return {metric.name: metric for metric in (*of_errors, *of_ranges)}

    @property
    def baseline_params(self) -> dict[str, str]:
        return {}

    def read_predictions(self, frame: pd.DataFrame) -> Predictions:
        """A run of format 3 has only the scale of MASE."""
        predicted = frame["prediction"].to_numpy()
        return ForecastPredictions(
            frame["true"].to_numpy(),
            predicted[:, None],
            predicted,
            scales=frame["scale"].to_numpy(),
            rms_scales=frame.get("rms_scale", frame["scale"]).to_numpy(),
        )


TASK = Forecast

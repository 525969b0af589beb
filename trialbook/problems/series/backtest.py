"""Forecasts of steps that have passed, beside what came, in the target's units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trialbook.problems.series.bands import BacktestErrors
from trialbook.problems.series.forecasting import Forecasts
from trialbook.problems.series.history import History
from trialbook.problems.series.rows import SeriesRows
from trialbook.problems.series.task import ForecastPredictions


@dataclass(frozen=True, eq=False)
class Backtest:
    history: History
    rows: SeriesRows
    forecasts: Forecasts

    @cached_property
    def true(self) -> np.ndarray:
        return self.history.values[self.rows.targets.series, self.rows.targets.times]

    @property
    def windows(self) -> int:
        return len(np.unique(self.rows.targets.origins))

    @cached_property
    def predictions(self) -> ForecastPredictions:
        prediction, low, high, _ = self.forecasts
        found = self._as_predictions(prediction)
        if low is None or high is None:
            return found
        return replace(found, covered=(low <= self.true) & (self.true <= high), sizes=high - low)

    @property
    def baseline(self) -> ForecastPredictions:
        return self._as_predictions(self.rows.naive)

    @property
    def errors(self) -> BacktestErrors:
        sizes = np.abs(self.forecasts.prediction - self.true) / self.rows.error_size
        return BacktestErrors(self.rows.targets.origins, self.rows.targets.steps, sizes)

    @cached_property
    def by_step(self) -> pd.DataFrame:
        return self._scores.groupby(self.rows.targets.steps).mean().reset_index(names="steps_ahead")

    @cached_property
    def by_series(self) -> pd.DataFrame:
        """The series with the largest errors comes first."""
        scores = self._scores.groupby(self.rows.targets.series).mean()
        scores.insert(0, "series", [self.history.series_names[series] for series in scores.index])
        return scores.sort_values("mae", ascending=False, kind="stable", ignore_index=True)

    def table(self, **more: np.ndarray) -> pd.DataFrame:
        """`row_hash` stands for the series, the time and the steps ahead, so that runs pair up."""
        history = self.history
        targets = self.rows.targets
        names = np.array(history.series_names, object)[targets.series]
        keys = {"series": names, "time": history.start + targets.times, "steps": targets.steps}
        columns = {"steps_ahead": targets.steps, "true": self.true} | self.forecasts.columns()
        columns |= {"seasonal_naive": self.rows.naive, "scale": self.rows.scale} | more
        columns["row_hash"] = pd.util.hash_pandas_object(pd.DataFrame(keys), index=False).to_numpy()
        return history.table(targets.series, targets.times, columns)

    def _as_predictions(self, values: np.ndarray) -> ForecastPredictions:
        return ForecastPredictions(self.true, values[:, None], values, scales=self.rows.scale)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        errors = np.abs(self.forecasts.prediction - self.true)
        naive_errors = np.abs(self.rows.naive - self.true)
        scores = {
            "mae": errors,
            "mase": errors / self.rows.scale,
            "baseline_mae": naive_errors,
            "baseline_mase": naive_errors / self.rows.scale,
        }
        if self.predictions.covered is not None:
            scores["coverage"] = self.predictions.covered
        return pd.DataFrame(scores)

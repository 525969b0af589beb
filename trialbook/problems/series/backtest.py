"""Forecasts of steps that have passed, beside what came, in the target's units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.forecasting import Forecasting
from trialbook.problems.series.history import History
from trialbook.problems.series.metrics import ForecastPredictions
from trialbook.problems.series.rows import SeriesRows
from trialbook.problems.series.totals import Groups


@dataclass(frozen=True, eq=False)
class Backtest:
    history: History
    rows: SeriesRows
    forecasts: Forecasts
    forecasting: Forecasting  # that made them

    @cached_property
    def true(self) -> np.ndarray:
        return self.history.values[self.rows.targets.series, self.rows.targets.times]

    @property
    def windows(self) -> int:
        return len(np.unique(self.rows.targets.origins))

    @cached_property
    def predictions(self) -> ForecastPredictions:
        prediction, low, high, quantile = self.forecasts
        true = self.true
        predictions = self._as_predictions(prediction)
        if quantile is not None:
            predictions = replace(predictions, is_below=true <= quantile)
        coverage = self.forecasting.coverage
        if low is None or high is None or not coverage:
            return predictions
        outside = np.abs(true - true.clip(low, high))
        scores = (high - low + 2 / (1 - coverage) * outside) / self.rows.scale
        return replace(predictions, covered=outside == 0, sizes=high - low, interval_scores=scores)

    @property
    def baseline(self) -> ForecastPredictions:
        return self._as_predictions(self.rows.naive)

    def scores_of_totals(self) -> dict[str, float]:
        """Say how often the bands and quantiles of all totals held."""
        groups = Groups.of(self.history, self.rows.targets.series)
        true = self.forecasting.totals(groups, self.rows, self.true).prediction
        _, low, high, quantile = self.forecasting.totals(
            groups, self.rows, self.forecasts.prediction
        )
        scores = {}
        if low is not None:
            scores["test_totals_coverage"] = float(np.mean((low <= true) & (true <= high)))
        if quantile is not None:
            scores["test_totals_share_below"] = float(np.mean(true <= quantile))
        return scores

    @cached_property
    def by_step(self) -> pd.DataFrame:
        return self._scores_by(self.rows.targets.steps).reset_index(names="steps_ahead")

    @cached_property
    def by_series(self) -> pd.DataFrame:
        """The series with the largest errors comes first."""
        scores = self._scores_by(self.rows.targets.series)
        scores.insert(0, "series", [self.history.series_names[series] for series in scores.index])
        return scores.sort_values("mae", ascending=False, kind="stable", ignore_index=True)

    def table(self, **more: np.ndarray) -> pd.DataFrame:
        """`row_hash` stands for the series, the time and the steps ahead, so that runs pair up."""
        history = self.history
        targets = self.rows.targets
        names = np.array(history.series_names, object)[targets.series]
        keys = {"series": names, "time": history.start + targets.times, "steps": targets.steps}
        columns = {"steps_ahead": targets.steps, "true": self.true} | self.forecasts.columns()
        columns |= {"seasonal_naive": self.rows.naive, "scale": self.rows.scale}
        columns |= {"rms_scale": self.rows.rms_scale} | more
        columns["row_hash"] = pd.util.hash_pandas_object(pd.DataFrame(keys), index=False).to_numpy()
        return history.table(targets.series, targets.times, columns)

    def _as_predictions(self, values: np.ndarray) -> ForecastPredictions:
        rows = self.rows
        return ForecastPredictions(
            self.true, values[:, None], values, scales=rows.scale, rms_scales=rows.rms_scale
        )

    def _scores_by(self, keys: np.ndarray) -> pd.DataFrame:
        errors = self.forecasts.prediction - self.true
        naive_errors = self.rows.naive - self.true
        terms = {
            "mae": np.abs(errors),
            "mase": np.abs(errors) / self.rows.scale,
            "baseline_mae": np.abs(naive_errors),
            "baseline_mase": np.abs(naive_errors) / self.rows.scale,
            "rmsse": (errors / self.rows.rms_scale) ** 2,
            "baseline_rmsse": (naive_errors / self.rows.rms_scale) ** 2,
            "error_share": np.abs(errors),
            "bias": errors,
        }
        if self.predictions.covered is not None:
            terms["coverage"] = self.predictions.covered
        scores = pd.DataFrame(terms).groupby(keys).mean()
        scores[["rmsse", "baseline_rmsse"]] **= 0.5
        amounts = pd.Series(np.abs(self.true)).groupby(keys).mean()
        for share in ("error_share", "bias"):
            scores[share] /= amounts.where(amounts > 0)
        return scores

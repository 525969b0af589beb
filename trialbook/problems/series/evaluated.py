"""A finished forecasting model: its backtests in the target's units, its band, and its forecast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel, scores_with_intervals
from trialbook.fitting.final_fit import FinalFit
from trialbook.models.model import Model
from trialbook.problems.series.backtest import Backtest
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.dataset import SeriesDataset
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.forecasting import Forecasting
from trialbook.problems.series.largest_parts import largest_parts
from trialbook.problems.series.metrics import ERROR_SHARE, MAE, MASE, RMSSE, ForecastPredictions
from trialbook.problems.series.rows import CHRONOS, SeriesRows
from trialbook.problems.series.totals import Groups
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.backtests import beats_in_backtests, sample_of_backtests
from trialbook.verdicts.change import Sample
from trialbook.verdicts.skill import Skill


@dataclass(eq=False)
class EvaluatedForecast(EvaluatedModel):
    dataset: SeriesDataset
    backtest: Backtest = field(kw_only=True)  # on the test windows
    of_folds: Backtest | None = field(default=None, kw_only=True)

    @property
    def coming(self) -> SeriesRows | None:
        return self.dataset.coming.rows if self.dataset.coming else None

    @cached_property
    def checked(self) -> tuple[Forecasts | None, list[Notice]]:
        """The forecasts of the coming steps, and the warnings about them."""
        coming = self.dataset.coming
        return Forecaster(self.logged_model).checked(coming) if coming else (None, [])

    @property
    def forecasts(self) -> Forecasts | None:
        return self.checked[0]

    @cached_property
    def forecast_table(self) -> pd.DataFrame | None:
        """The next steps. It is None if a retraining was not given the known columns' future."""
        if not (self.coming and self.forecasts):
            return None
        targets = self.coming.targets
        return self.dataset.history.table(targets.series, targets.times, self.forecasts.columns())

    @cached_property
    def groups(self) -> Groups | None:
        """The series that each row of `totals_table` sums."""
        if not self.coming:
            return None
        return Groups.of(self.dataset.history, self.coming.targets.series)

    @cached_property
    def totals(self) -> Forecasts | None:
        if not (self.coming and self.forecasts and self.groups):
            return None
        forecasting = Forecaster(self.logged_model).forecasting
        return forecasting.totals(self.groups, self.coming, self.forecasts.prediction)

    @cached_property
    def totals_table(self) -> pd.DataFrame | None:
        return self.groups.table(self.totals.columns()) if self.groups and self.totals else None

    @cached_property
    def parts(self) -> dict[str, np.ndarray]:
        """What each coming row is made of. Of very many series, the smaller ones have NaN."""
        assert self.dataset.coming
        assert self.forecasts
        forecaster = Forecaster(self.logged_model)
        return largest_parts(forecaster, self.dataset.coming, self.forecasts.prediction)

    @cached_property
    def baseline(self) -> Predictions:
        return self.backtest.baseline

    @cached_property
    def skill(self) -> Skill:
        if not self.of_folds:
            return Skill.of(self._leads())
        baseline = ForecastPredictions.joined([self.of_folds.baseline, self.baseline])
        is_shown = beats_in_backtests(self.task.metric, baseline, *self._all_backtests())
        return Skill(is_shown or self.skilled_on_folds, self._leads())

    def samples(self) -> dict[str, Sample]:
        samples = super().samples()
        loss = self.task.loss
        if self.of_folds and loss.name in samples:
            tested = samples[loss.name]
            samples[loss.name] = sample_of_backtests(loss, *self._all_backtests(), tested)
        return samples

    def _all_backtests(self) -> tuple[Predictions, np.ndarray]:
        """Give the folds' forecasts and then the test's, and the times that they are for."""
        assert self.of_folds
        predictions = ForecastPredictions.joined([self.of_folds.predictions, self.test])
        times = [backtest.rows.targets.times for backtest in (self.of_folds, self.backtest)]
        return predictions, np.concatenate(times)

    def _rival(self, metric: Metric, quantile: float | None) -> Predictions:
        return self.baseline

    def refit(self, fits: Sequence[tuple[FinalFit, float]]) -> None:
        """Its band then has the test's errors to go by as well."""
        super().refit(fits)
        assert self.refitted
        history = self.dataset.history
        forecasting = self._calibrated_on_all(self.backtest.forecasting)
        forecasting = replace(forecasting, last_position=history.start + history.length - 1)
        self.refitted = replace(self.refitted, problem_state=forecasting.to_dict())

    def with_band(self, coverage: float) -> tuple[Forecasts, Forecasts]:
        """Give the coming steps and their totals with a band, though none was asked for."""
        assert self.coming
        assert self.forecasts
        assert self.groups
        assert self.totals
        forecasting = self._calibrated_on_all(replace(self.backtest.forecasting, coverage=coverage))
        steps = forecasting.steps(self.coming, self.forecasts.prediction)
        totals = forecasting.totals(self.groups, self.coming, self.forecasts.prediction)
        return (
            steps._replace(quantile=self.forecasts.quantile),
            totals._replace(quantile=self.totals.quantile),
        )

    def _calibrated_on_all(self, forecasting: Forecasting) -> Forecasting:
        assert self.of_folds
        backtests = (self.of_folds, self.backtest)
        rows = SeriesRows.joined([backtest.rows for backtest in backtests])
        prediction = np.concatenate([backtest.forecasts.prediction for backtest in backtests])
        return forecasting.calibrated(self.dataset.history, rows, prediction)


def forecast_of(evaluated: EvaluatedModel) -> EvaluatedForecast:
    """Every model of this problem is one, once it has been scored."""
    assert isinstance(evaluated, EvaluatedForecast)
    return evaluated


def as_forecast(evaluated: EvaluatedModel) -> EvaluatedForecast:
    """Complete a model that was fitted on a `SeriesDataset`. Its band is that of the folds."""
    dataset = evaluated.dataset
    assert isinstance(dataset, SeriesDataset)
    assert evaluated.out_of_fold
    history = dataset.history
    tested = dataset.test_rows
    last_position = history.start + int(tested.targets.origins.min())
    settings = dataset.settings
    design = dataset.design
    if CHRONOS not in [member.family for member in evaluated.model.members]:
        design = replace(design, chronos=None)
    forecasting = Forecasting(design, last_position, settings.coverage, settings.quantile)
    held = dataset.fold_rows
    outputs = evaluated.out_of_fold.pooled().outputs
    of_folds = Backtest(history, held, forecasting.forecasts(held, outputs), forecasting)
    forecasting = forecasting.calibrated(history, held, of_folds.forecasts.prediction)
    forecasts = forecasting.forecasts(tested, evaluated.test.outputs)
    backtest = Backtest(history, tested, forecasts, forecasting)
    changed: dict[str, Any] = {
        "model": replace(evaluated.model, problem_state=forecasting.to_dict()),
        "test": backtest.predictions,
        "metrics": evaluated.metrics | _scores(backtest, dataset),
    }
    return EvaluatedForecast(**vars(evaluated) | changed, backtest=backtest, of_folds=of_folds)


def score_forecasts(
    model: Model, dataset: SeriesDataset, family: str, forecasts: Forecasts
) -> EvaluatedForecast:
    """Score a saved model's forecasts of the test rows."""
    tested = dataset.test_rows
    backtest = Backtest(dataset.history, tested, forecasts, Forecaster(model).forecasting)
    scores = _scores(backtest, dataset)
    return EvaluatedForecast(
        family, {}, model, dataset, backtest.predictions, scores, backtest=backtest
    )


def _scores(backtest: Backtest, dataset: SeriesDataset) -> dict[str, float]:
    """A window's errors go together, over its steps and often over the series too. So each
    interval is at least as wide as the differences between the windows call for."""
    task = dataset.task
    predictions = backtest.predictions
    scores = scores_with_intervals(task, predictions, *dataset.split.related(dataset.split.test))
    for name, metric in task.metrics.items():
        key = f"test_{name}"
        if key in scores and backtest.windows > 1:
            low, high = metric.interval(predictions, backtest.rows.targets.origins)
            scores[f"{key}_low"] = min(low, scores.get(f"{key}_low", math.inf))
            scores[f"{key}_high"] = max(high, scores.get(f"{key}_high", -math.inf))
    for metric in (RMSSE, MASE, MAE, ERROR_SHARE):
        scores[f"baseline_{metric.name}"] = metric(backtest.baseline)
    scores |= backtest.scores_of_totals()
    return {name: score for name, score in scores.items() if math.isfinite(score)}

"""A finished forecasting model: its backtests in the target's units, its band, and its forecast."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.evaluation.backtest import Backtest
from trialbook.evaluation.evaluated_model import EvaluatedModel, scores_with_intervals
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.series_dataset import SeriesDataset
from trialbook.models.forecaster import Forecaster
from trialbook.models.model import Model
from trialbook.series.bands import BacktestErrors, reaches_of
from trialbook.series.forecasting import Forecasting, Forecasts
from trialbook.series.rows import SeriesRows
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.forecast import ForecastPredictions
from trialbook.verdicts.backtests import beats_in_backtests, sample_of_backtests
from trialbook.verdicts.change import Sample
from trialbook.verdicts.skill import Skill


@dataclass(eq=False)
class EvaluatedForecast(EvaluatedModel):
    dataset: SeriesDataset
    backtest: Backtest = field(kw_only=True)  # on the test windows
    of_folds: Backtest | None = field(default=None, kw_only=True)
    coming: SeriesRows | None = field(default=None, kw_only=True)  # the steps after the history

    @cached_property
    def forecasts(self) -> Forecasts | None:
        return Forecaster(self.logged_model).forecasts(self.coming) if self.coming else None

    def forecast_table(self) -> pd.DataFrame | None:
        if not (self.coming and self.forecasts):
            return None
        targets = self.coming.targets
        return self.dataset.history.table(targets.series, targets.times, self.forecasts.columns())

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

    def refit(self, run: Callable[[FinalFitJob], FinalFit]) -> None:
        """Fit it on the whole history. Its band then has the test's errors to go by as well."""
        dataset = self.dataset
        scored = [dataset.split.test, *(held for _, held in dataset.folds.rows)]
        others = np.setdiff1d(np.arange(len(dataset.table)), np.concatenate(scored))
        super().refit(lambda job: run(_OnRows(**vars(job), fitted=others)))
        assert self.refitted
        assert self.of_folds
        history = dataset.history
        forecasting = replace(
            _with_band(Forecaster(self.model).forecasting, [self.of_folds, self.backtest]),
            last_position=history.start + history.length - 1,
        )
        self.refitted = replace(self.refitted, forecasting=forecasting)


@dataclass(frozen=True)
class _OnRows(FinalFitJob):
    """Beside the training and the test rows, a table has those that lie across the test period."""

    fitted: np.ndarray = field(kw_only=True)

    def __call__(self, context: JobContext, stop: threading.Event) -> FinalFit:
        context.clear()
        wider = replace(context, split=replace(context.split, train=self.fitted))
        return super().__call__(wider, stop)


def as_forecast(evaluated: EvaluatedModel, coming: SeriesRows | None) -> EvaluatedForecast:
    """Complete a model that was fitted on a `SeriesDataset`. Its band is that of the folds."""
    dataset = evaluated.dataset
    assert isinstance(dataset, SeriesDataset)
    assert evaluated.out_of_fold
    history = dataset.history
    tested = dataset.rows.take(dataset.split.test)
    last_position = history.start + int(tested.targets.origins.min())
    forecasting = Forecasting(dataset.design, last_position, dataset.settings.coverage)
    held = dataset.rows.take(np.concatenate([rows for _, rows in dataset.folds.rows]))
    outputs = evaluated.out_of_fold.pooled().outputs
    of_folds = Backtest(history, held, forecasting.forecasts(held, outputs))
    forecasting = _with_band(forecasting, [of_folds])
    backtest = Backtest(history, tested, forecasting.forecasts(tested, evaluated.test.outputs))
    changed: dict[str, Any] = {
        "model": replace(evaluated.model, forecasting=forecasting),
        "test": backtest.predictions,
        "metrics": evaluated.metrics | _scores(backtest, dataset),
    }
    return EvaluatedForecast(
        **vars(evaluated) | changed, backtest=backtest, of_folds=of_folds, coming=coming
    )


def score_forecasts(model: Model, dataset: SeriesDataset, family: str) -> EvaluatedForecast:
    """Score a saved model on later windows."""
    backtest = Backtest(dataset.history, dataset.rows, Forecaster(model).forecasts(dataset.rows))
    scores = _scores(backtest, dataset)
    return EvaluatedForecast(
        family, {}, model, dataset, backtest.predictions, scores, backtest=backtest
    )


def _with_band(forecasting: Forecasting, backtests: list[Backtest]) -> Forecasting:
    if not forecasting.coverage:
        return forecasting
    errors = BacktestErrors.joined([backtest.errors for backtest in backtests])
    reaches = reaches_of(errors, forecasting.design.horizon, forecasting.coverage)
    return replace(forecasting, reaches=reaches)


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
    for metric in (task.loss, task.everyday_metric):
        scores[f"baseline_{metric.name}"] = metric(backtest.baseline)
    return scores

"""A history becomes rows and backtests, and a model of those rows becomes a forecast."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.precedent import Precedent
from trialbook.io.writing import write_table
from trialbook.models.model import Model
from trialbook.problems.interface import Training
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.dataset import SeriesDataset, series_dataset
from trialbook.problems.series.evaluated import as_forecast, forecast_of
from trialbook.problems.series.files import check_outputs, read_future
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.forecasting import next_steps
from trialbook.problems.series.future import check_future, with_future
from trialbook.problems.series.reading import read_history
from trialbook.settings import OF_RELATED, Settings
from trialbook.tasks.out_of_fold import OutOfFold


class SeriesTraining(Training):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> SeriesDataset:
        if precedent.command == "rerun":  # a band needs the folds' errors, which only a study has
            raise InputError(
                "rerun does not apply to a forecast. Run `forecast` again with the same options, "
                "or `retrain` its model."
            )
        settings.refuse(OF_RELATED, "does not apply to a forecast")
        check_outputs(settings, source)
        history, notes, warnings = read_history(source, precedent.for_reading(settings))
        if settings.future is not None:
            future = read_future(settings.future, history.layout, settings.reading)
            history, of_future = with_future(history, future)
            warnings += of_future
        dataset = series_dataset(source, history, settings, notes, warnings, precedent)
        asks_for_forecast = settings.output or settings.totals or settings.future is not None
        is_optional = precedent.command is not None and not asks_for_forecast
        return _with_coming_steps(dataset, is_optional)

    def scored(self, evaluated: EvaluatedModel) -> EvaluatedModel:
        return as_forecast(evaluated)

    def review(self, chosen: EvaluatedModel) -> list[Notice]:
        _, warnings = forecast_of(chosen).checked
        return warnings

    def test_table(self, evaluated: EvaluatedModel) -> pd.DataFrame:
        return forecast_of(evaluated).backtest.table()

    def folds_table(self, evaluated: EvaluatedModel, held: OutOfFold) -> pd.DataFrame:
        of_folds = forecast_of(evaluated).of_folds
        assert of_folds
        return of_folds.table(fold=held.fold_of_rows)

    def model_to_save(self, evaluated: EvaluatedModel) -> Model:
        """It knows the last step that it was fitted on."""
        return evaluated.logged_model

    def estimator(self, evaluated: EvaluatedModel) -> Forecaster:
        return Forecaster(evaluated.logged_model)

    def write_output(self, evaluated: EvaluatedModel) -> None:
        settings = evaluated.dataset.settings
        forecast = forecast_of(evaluated)
        if settings.output and forecast.forecast_table is not None:
            write_table(forecast.forecast_table, Path(settings.output))
        if settings.totals and forecast.totals_table is not None:
            write_table(forecast.totals_table, Path(settings.totals))


def _with_coming_steps(dataset: SeriesDataset, is_optional: bool) -> SeriesDataset:
    """Add the rows of the steps after the history. A command that repeats a run can do without."""
    history = dataset.history
    targets, warnings = next_steps(history, dataset.design)
    warnings = [*dataset.warnings, *warnings]
    try:
        warnings += check_future(history, dataset.design, targets)
    except InputError as error:
        if not is_optional:
            raise
        message = f"The model is trained, but this run has no forecast. {error}"
        return replace(dataset, warnings=[*warnings, Notice("no_forecast", None, message)])
    return replace(dataset, warnings=warnings, coming=Coming.of(history, dataset.design, targets))


TRAINING = SeriesTraining()

"""Saved forecasts on the windows that came after their training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError, Notice
from trialbook.evaluation.earlier_test import earlier_test
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.model_pair import ModelPair, TooFewNewRows
from trialbook.fitting.dataset import Dataset
from trialbook.io.options import ReadOptions
from trialbook.models.model import Model
from trialbook.problems.interface import Judging
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.cells import with_index
from trialbook.problems.series.dataset import SeriesDataset, later_dataset
from trialbook.problems.series.evaluated import EvaluatedForecast, forecast_of, score_forecasts
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.forecasting import enough_history
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import make_rows
from trialbook.problems.series.task import Forecast
from trialbook.problems.series.windows import last_windows
from trialbook.reporting.later_rows import LaterRows, LaterScores
from trialbook.settings import Settings

_OF_OTHER_MODELS = ("labels", "id", "group", "weight", "by", "metric", "protected")
_NO_DRIFT = "A forecast is judged by its errors alone, since its series are expected to move."


class SeriesJudging(Judging):
    def on_later_rows(self, known: KnownModel, source: Any, settings: Settings) -> LaterScores:
        (evaluated,) = _on_later_windows([known], source, settings)
        dataset = evaluated.dataset
        table = dataset.table
        then = earlier_test(known, dataset.task)
        findings = LaterRows(known.model, known.uri, table, len(table), then.scores, _NO_DRIFT)
        return LaterScores(findings, dataset, evaluated, then.samples, dataset.warnings)

    def pair(self, models: Sequence[KnownModel], source: Any, settings: Settings) -> ModelPair:
        """Both are scaled as the challenger's errors are, though their seasons may differ."""
        forecasts = _on_later_windows(models, source, settings)
        holder = forecasts[0]
        challenger = forecasts[-1]
        if not np.array_equal(holder.backtest.rows.targets, challenger.backtest.rows.targets):
            raise InputError(
                "The models cannot be scored on the same steps. Give a longer history."
            )
        a = replace(
            holder.test, scales=challenger.test.scales, rms_scales=challenger.test.rms_scales
        )
        return ModelPair(models, challenger, a, 0, challenger.dataset.warnings)

    def check_replacement(self, pair: ModelPair) -> None:
        holder = pair.models[0]
        in_use = Forecaster(holder.model).forecasting
        new = Forecaster(pair.models[-1].model).forecasting
        before = in_use.design
        after = new.design
        if after.horizon < before.horizon:
            span = before.layout.frequency.steps_in_words
            raise InputError(
                f"The one in use forecasts {span(before.horizon)}, and the new one only "
                f"{span(after.horizon)}. Give it --horizon {before.horizon}, or another alias."
            )
        if after.medians != before.medians:
            kinds = [
                "medians" if design.medians else "expected values" for design in (before, after)
            ]
            raise InputError(
                f"The one in use forecasts {kinds[0]}, and the new one {kinds[1]}. Give it "
                f"--metric {Forecast(medians=before.medians).loss.name}, or another alias."
            )
        if in_use.quantile and new.quantile != in_use.quantile:
            raise InputError(
                "The one in use gives a quantity to order, and the new one not the same. Give it "
                f"--quantile {in_use.quantile:g}, or another alias."
            )
        names = [column.name for column in before.layout.series]
        if pair.are_test_rows and names and holder.run and holder.run.test is not None:
            served = len(holder.run.test[names].drop_duplicates())
            tested = len(forecast_of(pair.challenger).backtest.by_series)
            if tested < served / 2:
                raise InputError(
                    f"The new one was tested on only {tested:,} series, and the one in use on "
                    f"{served:,}."
                )

    def on_test_rows_of(self, tested: EvaluatedModel, rival: KnownModel) -> pd.DataFrame:
        """The rival forecasts from the same origins, the values that came after its training."""
        dataset = forecast_of(tested).dataset
        forecaster = Forecaster(rival.model)
        _check_alike(Forecaster(tested.model), forecaster)
        history, _ = _history_of(forecaster, dataset.source, dataset.settings.reading)
        targets = _within(history, dataset.test_rows.targets, dataset.history)

        design = forecaster.forecasting.design
        is_new = history.start + targets.times > forecaster.forecasting.last_position
        has_history = (targets.series >= 0) & (targets.origins + 1 >= enough_history(design))
        positions = np.flatnonzero(is_new & has_history & (targets.steps <= design.horizon))
        if not len(positions):
            return pd.DataFrame()
        forecasts = forecaster.forecasts(make_rows(history, design, targets.take(positions)))
        return pd.DataFrame(forecasts.columns(), index=positions)

    def from_stored(self, model: Model, dataset: Dataset, stored: pd.DataFrame) -> EvaluatedModel:
        assert isinstance(dataset, SeriesDataset)
        return score_forecasts(model, dataset, "", Forecasts(stored["prediction"].to_numpy()))


def _on_later_windows(
    models: Sequence[KnownModel], source: Any, settings: Settings
) -> list[EvaluatedForecast]:
    """Score each model on the same windows, after the last value that any was fitted on.

    The rows before those windows serve as their history.
    """
    for name in _OF_OTHER_MODELS:
        if settings[name] is not None and settings[name] != ():
            raise InputError(f"--{name} does not apply to a forecast. Leave it out.")
    forecasters = [Forecaster(known.model) for known in models]
    _check_alike(forecasters[0], forecasters[-1])
    readings = [_history_of(forecaster, source, settings.reading) for forecaster in forecasters]
    targets = _later_windows(readings[0][0], forecasters)

    scored = []
    for known, forecaster, (history, warnings) in zip(models, forecasters, readings, strict=True):
        design = forecaster.forecasting.design
        dataset = later_dataset(source, history, design, targets, settings, warnings)
        forecasts = forecaster.forecasts(dataset.rows)
        scored.append(score_forecasts(known.model, dataset, known.family, forecasts))
    return scored


def _history_of(
    forecaster: Forecaster, source: Any, reading: ReadOptions
) -> tuple[History, list[Notice]]:
    source = with_index(source, forecaster.forecasting.design.layout.keys)
    (grid,) = read_new_rows(source, reading, forecaster.model.header, forecaster.model.target)
    history, warnings = forecaster.read(frame_of(grid))
    return history, [*grid.warnings, *warnings]


def _later_windows(history: History, forecasters: Sequence[Forecaster]) -> Targets:
    designs = [forecaster.forecasting.design for forecaster in forecasters]
    last_fitted = max(forecaster.forecasting.last_position for forecaster in forecasters)
    needed = max(map(enough_history, designs))
    start = max(last_fitted + 1 - history.start, needed)
    if start >= history.length:
        frequency = history.layout.frequency
        end = history.when(last_fitted - history.start)
        raise TooFewNewRows(
            f"No step can be scored: training went up to {end}. Give later rows, with at least "
            f"{frequency.steps_in_words(needed)} of history before them."
        )
    return last_windows(history, start, min(design.horizon for design in designs))


def _within(history: History, targets: Targets, other: History) -> Targets:
    """Find another history's targets in this one. A series that it lacks gets the number -1."""
    numbers = pd.Index(history.series_names).get_indexer(pd.Index(other.series_names))
    origins = targets.origins + other.start - history.start
    return Targets(numbers[targets.series], origins, targets.steps)


def _check_alike(first: Forecaster, second: Forecaster) -> None:
    def question(forecaster: Forecaster) -> Any:
        layout = forecaster.forecasting.design.layout
        return [column.name for column in layout.series], layout.frequency

    if question(first) != question(second):
        raise InputError(
            "The models do not forecast the same series by the same steps. Give two that do."
        )


JUDGING = SeriesJudging()

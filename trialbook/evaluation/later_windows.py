"""Saved forecasting models on the windows that came after their training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError
from trialbook.fitting.series_dataset import SeriesDataset, later_dataset
from trialbook.models.forecaster import Forecaster
from trialbook.models.model import Model
from trialbook.series.backtests import last_windows
from trialbook.series.forecasting import enough_history
from trialbook.series.times import time_in_words
from trialbook.settings import Settings

_OF_OTHER_MODELS = ("labels", "id", "group", "weight", "by", "metric")


def later_windows(models: Sequence[Model], source: Any, settings: Settings) -> list[SeriesDataset]:
    """Give each model's rows for the same windows, after the last value that any was fitted on.

    The rows before those windows serve as their history.
    """
    for name in _OF_OTHER_MODELS:
        if settings[name] is not None and settings[name] != ():
            raise InputError(f"--{name} does not apply to a forecast. Leave it out.")
    _check_alike(models)
    forecasters = [Forecaster(model) for model in models]
    designs = [forecaster.forecasting.design for forecaster in forecasters]
    (grid,) = read_new_rows(source, settings.reading, models[0].header, models[0].target)
    readings = [forecaster.read(frame_of(grid, settings.reading)) for forecaster in forecasters]
    history = readings[0][0]
    last_fitted = max(forecaster.forecasting.last_position for forecaster in forecasters)
    frequency = history.layout.frequency
    needed = max(map(enough_history, designs))
    start = max(last_fitted + 1 - history.start, needed)
    if start >= history.length:
        end = time_in_words(frequency.times(np.array([last_fitted]))[0])
        raise InputError(
            f"No step can be scored: training went up to {end}. Give later rows, with at least "
            f"{frequency.steps_in_words(needed)} of history before them."
        )
    targets = last_windows(history, start, min(design.horizon for design in designs))
    return [
        later_dataset(source, own, design, targets, settings, [*grid.warnings, *doubts])
        for (own, doubts), design in zip(readings, designs, strict=True)
    ]


def _check_alike(models: Sequence[Model]) -> None:
    def question(model: Model) -> Any:
        if not model.forecasting:
            return None
        design = model.forecasting.design
        names = [column.name for column in design.layout.series]
        return model.target, names, design.layout.frequency

    if question(models[0]) != question(models[-1]):
        raise InputError(
            "The models are not forecasts of one target, by the same series and steps. Give two "
            "that are."
        )

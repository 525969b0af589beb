"""What makes a regression model a forecasting one, and which forecasts it is asked for."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trialbook.errors import Notice
from trialbook.io.cells import listed
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.rows import SMOOTHING, SeriesRows, Targets

_ENOUGH_SEASONS = 2  # of recent history: with fewer, no seasonal error can be measured
_ENOUGH_STEPS = 8


class Forecasts(NamedTuple):
    """In the target's units, with an entry a row."""

    prediction: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    is_far: np.ndarray | None = None  # whether the model's answer was outside the plausible range

    def columns(self) -> dict[str, np.ndarray]:
        if self.low is None or self.high is None:
            return {"prediction": self.prediction}
        return {
            "prediction": self.prediction,
            "prediction_low": self.low,
            "prediction_high": self.high,
        }


@dataclass(frozen=True)
class Forecasting:
    """It is saved with the model, and holds no value of any series."""

    design: Design
    last_position: int  # of the last step that the model was fitted on
    coverage: float | None = None
    half_widths: tuple[float, ...] = ()  # of the band, for each step ahead

    def forecasts(self, rows: SeriesRows, outputs: np.ndarray) -> Forecasts:
        """Turn a model's outputs on these rows into the target's units."""
        floor = np.where(self.design.never_negative & (rows.lowest >= 0), 0, -np.inf)
        prediction = np.maximum(rows.values(outputs[:, 0]), floor)
        low, high = _plausible_range(rows, self.design)
        is_far = (prediction < low) | (prediction > high)
        if not self.design.layout.known:  # a plan may well take a series where it has never been
            smoothed = rows.values(rows.frame[SMOOTHING].to_numpy())
            prediction = np.where(is_far, smoothed.clip(low, high).clip(floor), prediction)
        if not self.half_widths:
            return Forecasts(prediction, is_far=is_far)
        half_width = rows.error_size * np.array(self.half_widths)[rows.targets.steps - 1]
        lower_end = np.maximum(prediction - half_width, floor)
        return Forecasts(prediction, lower_end, prediction + half_width, is_far)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"design": self.design.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Forecasting":
        design = Design.from_dict(saved["design"])
        return cls(design, saved["last_position"], saved["coverage"], tuple(saved["half_widths"]))


def enough_history(design: Design) -> int:
    return max(_ENOUGH_SEASONS * design.season, _ENOUGH_STEPS)


def _plausible_range(rows: SeriesRows, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Give the range of each series' values so far, widened on each side by its own width.

    That is more than a straight trend adds. Steady growth by a factor widens it further.
    """
    width = np.maximum(rows.highest - rows.lowest, rows.scale)
    width = width * np.maximum(rows.targets.steps / rows.count.clip(1), 1)
    is_checked = (rows.count >= enough_history(design)) & bool(design.largest_label)
    width = np.where(is_checked, width, np.inf)
    return rows.lowest - width, (rows.highest + width) * rows.steady_growth


def far_forecasts(history: History, targets: Targets, forecasts: Forecasts) -> list[Notice]:
    if forecasts.is_far is None or not forecasts.is_far.any():
        return []
    is_far = np.isin(np.arange(len(history.values)), targets.series[forecasts.is_far])
    outcome = "Exponential smoothing's answer is given for those steps, within a plausible range."
    if history.layout.known:
        outcome = "Check the known columns' future, which may be the cause."
    message = (
        f"The model's forecast for {_named(history, is_far)} lies far outside all values so far. "
        f"{outcome}"
    )
    return [Notice("far_forecast", None, message)]


def next_steps(history: History, design: Design) -> tuple[Targets, list[Notice]]:
    """Give the steps after the history's end, for each series that is still running."""
    steps_in_words = design.layout.frequency.steps_in_words
    patience = max(design.horizon, design.season)
    is_running = history.last_seen >= max(history.length - 1 - patience, 0)
    series = np.flatnonzero(is_running)
    targets = Targets.windows(series, np.full(len(series), history.length - 1), design.horizon)
    warnings = []
    if not is_running.all():
        message = (
            f"There is no forecast for {_named(history, ~is_running)}, with no value in the last "
            f"{steps_in_words(patience + 1)}. For a series that goes on, add rows up to the end."
        )
        warnings.append(Notice("stopped_series", None, message))
    enough = enough_history(design)
    is_young = is_running & (np.count_nonzero(~np.isnan(history.values), axis=1) < enough)
    if is_young.any():
        message = (
            f"The history of {_named(history, is_young)} is under {steps_in_words(enough)}, so "
            "the forecast and its band are rough. Give more, if there is any."
        )
        warnings.append(Notice("young_series", None, message))
    return targets, warnings


def _named(history: History, chosen: np.ndarray) -> str:
    return listed([history.series_names[series] for series in np.flatnonzero(chosen)])

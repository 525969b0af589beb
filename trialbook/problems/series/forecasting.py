"""What makes a regression model a forecasting one, and which forecasts it is asked for."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trialbook.errors import InputError, Notice
from trialbook.io.cells import listed
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.rows import SeriesRows, Targets
from trialbook.problems.series.times import time_in_words

_ENOUGH_SEASONS = 2  # of recent history: with fewer, no seasonal error can be measured
_ENOUGH_STEPS = 8


class Forecasts(NamedTuple):
    """In the target's units, with an entry a row."""

    prediction: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None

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
        prediction = rows.values(outputs[:, 0])
        floor = np.where(self.design.never_negative & ~rows.was_negative, 0, -np.inf)
        prediction = np.maximum(prediction, floor)
        if not self.half_widths:
            return Forecasts(prediction)
        half_width = rows.error_size * np.array(self.half_widths)[rows.targets.steps - 1]
        low = np.maximum(prediction - half_width, floor)
        return Forecasts(prediction, low, prediction + half_width)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"design": self.design.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Forecasting":
        design = Design.from_dict(saved["design"])
        return cls(design, saved["last_position"], saved["coverage"], tuple(saved["half_widths"]))


def enough_history(design: Design) -> int:
    return max(_ENOUGH_SEASONS * design.season, _ENOUGH_STEPS)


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


def check_future(history: History, targets: Targets) -> None:
    """Refuse to forecast a step for which no row gives the known columns."""
    known = [column.name for column in history.layout.known]
    is_absent = history.row_numbers[targets.series, targets.times] == 0
    if not known or not is_absent.any():
        return
    first = targets.take(np.flatnonzero(is_absent)[:1])
    when = time_in_words(history.times(first.times)[0])
    if history.layout.series:
        when += f" in {history.series_names[first.series[0]]!r}"
    span = history.layout.frequency.steps_in_words(int(targets.steps.max()))
    raise InputError(
        f"The forecast needs {listed(known)} for the next {span}, and has no row for {when}. Give "
        f"those rows in --future, or after the history with {history.layout.target.name!r} blank."
    )


def _named(history: History, chosen: np.ndarray) -> str:
    return listed([history.series_names[series] for series in np.flatnonzero(chosen)])

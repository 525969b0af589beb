"""The forecast that is handed over, checked series by series.

One model serves all series, so it can miss one that has just been launched or dropped. Each series'
last few values are therefore forecast too, by the model and by exponential smoothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.errors import Notice
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecasting import Forecasting, enough_history
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import SMOOTHING, SeriesRows, make_rows

_CHECKED_STEPS = 3
# The model has lost track of a series if its error is so many times smoothing's, and the usual one.
_TIMES_AS_FAR_OFF = 3


@dataclass(frozen=True, eq=False)
class Coming:
    history: History
    rows: SeriesRows  # of the steps after the history
    recent: SeriesRows  # of its last steps, each from the one before

    @classmethod
    def of(cls, history: History, design: Design, targets: Targets) -> Coming:
        series = np.unique(targets.series)
        origins = np.arange(max(history.length - 1 - _CHECKED_STEPS, 0), history.length - 1)
        recent = Targets.windows(series.repeat(len(origins)), np.tile(origins, len(series)), 1)
        is_coming = np.repeat([True, False], [len(targets.series), len(recent.series)])
        rows = make_rows(history, design, Targets.joined([targets, recent]), is_coming)
        coming = rows.take(np.flatnonzero(is_coming))
        return cls(history, coming, rows.take(np.flatnonzero(~is_coming)))

    def forecasts(
        self, forecasting: Forecasting, outputs_of: Callable[[SeriesRows], np.ndarray]
    ) -> tuple[Forecasts, list[Notice]]:
        """Give the checked forecasts, and what the checks found."""
        series = self.rows.targets.series
        is_lost = self._is_lost(forecasting, outputs_of)
        smoothing = self.rows.frame[[SMOOTHING]].to_numpy()
        outputs = np.where(is_lost[series, None], smoothing, outputs_of(self.rows))
        _, is_far_step = forecasting.predictions(self.rows, outputs)
        warnings = []
        if is_lost.any():
            message = (
                f"The model is far off on the latest values of {self.history.named(is_lost)}, as "
                "after a launch or an end of sales. Exponential smoothing follows them, so its "
                "forecast is given."
            )
            warnings.append(Notice("changed_series", None, message))
        is_far = np.isin(np.arange(len(is_lost)), series[is_far_step])
        if is_far.any():
            outcome = "Exponential smoothing's is given for those steps, within a plausible range."
            if self.history.layout.known:
                outcome = "Check the known columns' future, which may be the cause."
            message = (
                f"The model's forecast for {self.history.named(is_far)} lies far outside all "
                f"values so far. {outcome}"
            )
            warnings.append(Notice("far_forecast", None, message))
        return forecasting.forecasts(self.rows, outputs), warnings

    def _is_lost(
        self, forecasting: Forecasting, outputs_of: Callable[[SeriesRows], np.ndarray]
    ) -> np.ndarray:
        """Tell for each series whether the model missed most of its last steps by far."""
        recent = self.recent
        every = np.arange(len(self.history.values))
        if not (forecasting.design.largest_label and len(recent.frame)):
            return np.zeros(len(every), bool)
        true = self.history.values[recent.targets.series, recent.targets.times]
        error = np.abs(forecasting.predictions(recent, outputs_of(recent)).prediction - true)
        allowed = _TIMES_AS_FAR_OFF * np.maximum(np.abs(recent.smoothed - true), recent.error_size)
        is_missed = (error > allowed) & (recent.count >= enough_history(forecasting.design))
        shares = pd.Series(is_missed).groupby(recent.targets.series).mean()
        return np.isin(every, shares.index[shares > 0.5])

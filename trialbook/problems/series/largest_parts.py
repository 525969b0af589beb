"""The parts of as many series as a report can afford, the largest first.

They take a pass over the history for the level, and a forecast for the holidays and for each known
column.
"""

from dataclasses import replace

import numpy as np

from trialbook.problems.series.coming import Coming
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.history import History
from trialbook.problems.series.parts import parts_of
from trialbook.problems.series.rows import SeriesRows

_MOST_VALUES = 2_000_000  # that all passes go over
_PASSES_OF_CHRONOS = 50  # that one of its forecasts counts as


def largest_parts(
    forecaster: Forecaster, coming: Coming, prediction: np.ndarray
) -> dict[str, np.ndarray]:
    """Give each part for each coming row, with NaN for the series that are left out."""
    design = forecaster.forecasting.design
    targets = coming.rows.targets
    forecasts = bool(design.holidays) + len(design.layout.known)
    passes = 1 + forecasts * (_PASSES_OF_CHRONOS if design.chronos else 1)
    affordable = max(_MOST_VALUES // (passes * coming.history.length), 1)
    largest = np.sort(targets.largest_series(prediction, affordable))
    of_largest = replace(
        coming,
        history=_history_of(coming.history, largest),
        rows=_rows_of(coming.rows, largest),
        recent=_rows_of(coming.recent, largest),
    )
    parts = {}
    for name, values in parts_of(forecaster, of_largest).items():
        parts[name] = np.full(len(prediction), np.nan)
        parts[name][np.isin(targets.series, largest)] = values
    return parts


def _rows_of(rows: SeriesRows, series: np.ndarray) -> SeriesRows:
    """Number the series anew, as `_history_of` does."""
    kept = rows.take(np.flatnonzero(np.isin(rows.targets.series, series)))
    numbers = np.searchsorted(series, kept.targets.series)
    return replace(kept, targets=kept.targets._replace(series=numbers))


def _history_of(history: History, series: np.ndarray) -> History:
    return replace(
        history,
        values=history.values[series],
        fixed=history.fixed.take(series).reset_index(drop=True),
        names=history.names.take(series).reset_index(drop=True),
        varying={name: values[series] for name, values in history.varying.items()},
        row_numbers=history.row_numbers[series],
    )

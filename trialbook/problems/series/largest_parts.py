"""The parts of as many series as a report can afford, the largest first.

They take a forecast of each series, and another for the holidays and for each known column.
"""

from dataclasses import replace

import numpy as np

from trialbook.problems.series.coming import Coming
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.history import History
from trialbook.problems.series.parts import parts_of

_MOST_FORECASTS = 3000  # each of one series


def largest_parts(
    forecaster: Forecaster, coming: Coming, prediction: np.ndarray
) -> dict[str, np.ndarray]:
    """Give each part for each coming row, with NaN for the series that are left out."""
    design = forecaster.forecasting.design
    targets = coming.rows.targets
    forecasts_a_series = 1 + bool(design.holidays) + len(design.layout.known)
    affordable = max(_MOST_FORECASTS // forecasts_a_series, 1)
    present, place = np.unique_inverse(targets.series)
    if len(present) <= affordable:
        return parts_of(forecaster, coming)

    sizes = np.bincount(place, np.abs(prediction))
    largest = np.sort(present[np.argsort(-sizes, kind="stable")[:affordable]])
    rows = np.flatnonzero(np.isin(targets.series, largest))
    renumbered = targets.take(rows)._replace(series=np.searchsorted(largest, targets.series[rows]))
    of_largest = Coming.of(_of_series(coming.history, largest), design, renumbered)
    parts = {}
    for name, values in parts_of(forecaster, of_largest).items():
        parts[name] = np.full(len(prediction), np.nan)
        parts[name][rows] = values
    return parts


def _of_series(history: History, series: np.ndarray) -> History:
    return replace(
        history,
        values=history.values[series],
        fixed=history.fixed.take(series).reset_index(drop=True),
        names=history.names.take(series).reset_index(drop=True),
        varying={name: values[series] for name, values in history.varying.items()},
        row_numbers=history.row_numbers[series],
    )

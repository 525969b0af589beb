"""Columns that give the target away, such as tomorrow's sales in today's row.

Backtests would find such a column filled in, and be far better than any real forecast.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trialbook.data.table import Column
from trialbook.errors import Notice
from trialbook.problems.series.history import History

_MOST_STEPS = 31  # before and after a row, that its value may be made of
_FEWEST_STEPS = 7
_ROWS_A_COEFFICIENT = 5
_MOST_ROWS = 5000
_MOST_SERIES = 100
_UNEXPLAINED = 0.05  # of what the target's past leaves of a column's variance
_NEGLIGIBLE = 1e-6  # of that variance: what is left of a rounded copy
_NEARLY_ALL = 0.9


def without_lookahead(
    history: History, horizon: int, test_start: int
) -> tuple[History, list[Notice]]:
    """Leave out the observed columns that look ahead, and warn of the known ones that do.

    Values are looked at only up to the `test_start`.
    """
    layout = history.layout
    target = layout.target.name
    warnings = []
    observed = []
    for column in layout.observed:
        if _is_made_of_target(history, column, horizon, test_start, first_lead=1):
            cause = f"is made of later values of {target!r}"
        elif _is_blank_at_the_end(history, column):
            cause = "is blank in the newest rows, so it is not yet known when a forecast is made"
        else:
            observed.append(column)
            continue
        message = (
            f"{column.name!r} {cause}, and is left out. If it is known in time, move it to the "
            "rows that it is about, and pass it as --known."
        )
        warnings.append(Notice("looks_ahead", column.name, message))
    for column in layout.known:
        if _is_made_of_target(history, column, horizon, test_start, first_lead=0):
            message = (
                f"--known {column.name!r} gives {target!r} away. The scores hold only if its "
                "future values are as exact as its past ones. If they are guesses, leave it out."
            )
            warnings.append(Notice("looks_ahead", column.name, message))
    return replace(history, layout=replace(layout, observed=tuple(observed))), warnings


def _is_blank_at_the_end(history: History, column: Column) -> bool:
    has_value = ~np.isnan(history.values)
    is_filled = ~np.isnan(history.varying[column.name][:, : history.length])
    is_running = history.row_numbers[:, history.length - 1] > 0
    at_the_end = is_filled[is_running, -1].mean()
    return bool(at_the_end <= 1 - _NEARLY_ALL and is_filled[has_value].mean() >= _NEARLY_ALL)


def _is_made_of_target(
    history: History, column: Column, horizon: int, test_start: int, first_lead: int
) -> bool:
    """Tell whether the target from `first_lead` steps ahead on explains nearly all of the column
    that the target's earlier values do not. That finds copies, sums, means and changes."""
    every = len(history.values) // _MOST_SERIES + 1
    values = history.values[::every, :test_start]
    most_steps = int(np.count_nonzero(~np.isnan(values))) // (2 * _ROWS_A_COEFFICIENT + 2) - 1
    steps = min(max(horizon, _FEWEST_STEPS), _MOST_STEPS, most_steps, test_start // 4)
    if column.kind != "number" or steps < 1:
        return False
    windows = sliding_window_view(values, 2 * steps + 1, axis=1)
    own = history.varying[column.name][::every, steps : test_start - steps]
    places = np.argwhere(~np.isnan(own + windows.sum(axis=2)))
    series, times = places[:: len(places) // _MOST_ROWS + 1].T
    if len(series) < _ROWS_A_COEFFICIENT * windows.shape[2]:
        return False
    windows = windows[series, times]
    own = own[series, times]
    by_the_past = _unexplained(own, windows[:, : steps + first_lead])
    is_new = by_the_past > _NEGLIGIBLE * own.var()
    return bool(is_new and _unexplained(own, windows) < _UNEXPLAINED * by_the_past)


def _unexplained(values: np.ndarray, others: np.ndarray) -> float:
    """Give the variance that is left by least squares."""
    values = values - values.mean()
    others = others - others.mean(axis=0)
    residuals = values - others @ np.linalg.lstsq(others, values)[0]
    return float(residuals @ residuals / (len(values) - others.shape[1] - 1))

"""Cells that lie far from all the others, such as 999999 or 9999-12-31 for "unknown"."""

from collections.abc import Sequence

import numpy as np

REACH = 5  # a cell is extreme beyond a gap of this many times the range of the ordinary ones
_FEWEST_VALUES = 8


def ordinary_ranges(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest ordinary value; 0 for an empty column.

    `ordered` is (columns, rows), each column sorted with its NaNs last. A long tail has no such
    gap, so it is ordinary.
    """
    low, first, ninth, high = quantiles(ordered, [0, 0.1, 0.9, 1]).T.copy()
    steps = np.nan_to_num(np.diff(ordered / 4, axis=1), copy=False)  # quartered, lest they overflow
    span = high / 4 - low / 4
    spread_out = span / (REACH + 1) > ninth / 4 - first / 4
    suspect = spread_out | (steps.max(axis=1, initial=0) > 0.4 * span)
    for at in np.flatnonzero(suspect & (np.count_nonzero(steps, axis=1) + 1 >= _FEWEST_VALUES)):
        values = np.unique(ordered[at][~np.isnan(ordered[at])])
        low[at] = -_last_ordinary(-values[::-1])
        high[at] = _last_ordinary(values)
    return low, high


def quantiles(ordered: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """(columns, shares): the nearest value at or below each share."""
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    places = np.outer(last, shares).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=1))


def _last_ordinary(values: np.ndarray) -> float:
    """Of sorted distinct values: the one before the first great gap in their top fifth."""
    outer = max(len(values) // 5, 1)
    top = values[-outer - 1 :] / 4
    beyond = np.diff(top) / REACH > top[:-1] - values[outer] / 4
    return values[-outer - 1 + beyond.argmax()] if beyond.any() else values[-1]

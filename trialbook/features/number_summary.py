"""What the number encoder learns of its columns from the training rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trialbook.data.extremes import ordinary_ranges, quantiles
from trialbook.data.rows import TypedRows
from trialbook.features.dates import Number
from trialbook.features.encoder import Encoding

_LARGEST = 1e150  # its square is finite
_CELLS_AT_ONCE = 2_000_000
_NORMAL_INTERQUARTILE_RANGE = 1.35  # in standard deviations

# Single precision blurs a column that is this narrow, this far from 0 for its width, or this large.
_NARROWEST = 1e-2
_FARTHEST = 1e3
_LARGEST_SINGLE = 1e30


class NumberSummary(NamedTuple):
    """Each field has a value for each number, along its last axis."""

    low: np.ndarray  # the ordinary range
    high: np.ndarray
    extremes: np.ndarray  # (2, numbers): how many values lie below it, and above
    medians: np.ndarray
    centres: np.ndarray  # to subtract
    scales: np.ndarray  # to divide by
    edges: np.ndarray  # (bins + 1, numbers), of bins that hold equally many rows
    blanks: np.ndarray  # what a blank means in a column of one value and blanks; else NaN


def summarise(
    rows: TypedRows, numbers: Sequence[Number], encoding: Encoding, bins: int
) -> NumberSummary:
    """Work on a few columns at a time, so that a large table is never copied whole."""
    step = _CELLS_AT_ONCE // len(rows) + 1
    parts = []
    for start in range(0, len(numbers), step):
        ordered = np.array([number.values(rows) for number in numbers[start : start + step]])
        ordered = ordered.clip(-_LARGEST, _LARGEST)
        ordered.sort()
        if encoding.kind == "scaled":
            parts.append(_for_scaling(ordered, encoding.numbers != "standard", bins))
        else:
            parts.append(_for_trees(ordered))
    return NumberSummary(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _for_trees(ordered: np.ndarray) -> NumberSummary:
    """Shift and scale only the columns that single precision would blur."""
    low, high = ordinary_ranges(ordered)
    span = np.where(high > low, high - low, 1)
    size = np.maximum(np.abs(low), np.abs(high))
    is_blurred = (span < _NARROWEST) | (size > _FARTHEST * span) | (size > _LARGEST_SINGLE)
    centres = np.where(is_blurred, low, 0)
    scales = np.where(is_blurred, 2 ** np.round(np.log2(span)), 1)
    unused = np.zeros((2, len(low)))
    blanks = meanings_of_blanks(ordered)
    return NumberSummary(low, high, unused, unused[0], centres, scales, unused, blanks)


def _for_scaling(ordered: np.ndarray, robust: bool, bins: int) -> NumberSummary:
    """`ordered` is (numbers, rows), sorted with its gaps last. It is overwritten."""
    blanks = meanings_of_blanks(ordered)
    for at in np.flatnonzero(~np.isnan(blanks)):
        ordered[at] = np.sort(np.nan_to_num(ordered[at], nan=blanks[at]))
    low, high = ordinary_ranges(ordered)
    below = (ordered < low[:, None]).sum(axis=1)
    above = (ordered > high[:, None]).sum(axis=1)
    ordered.clip(low[:, None], high[:, None], out=ordered)

    gaps = np.isnan(ordered)
    count = (ordered.shape[1] - gaps.sum(axis=1)).clip(1)
    middle = np.take_along_axis(ordered, np.column_stack([(count - 1) // 2, count // 2]), axis=1)
    medians = np.nan_to_num(middle.mean(axis=1))
    edges = quantiles(ordered, np.linspace(0, 1, bins + 1)).T
    quartiles = quantiles(ordered, [0.25, 0.75])

    # In units of the range, so that no square overflows or vanishes.
    span = np.where(high > low, high - low, 1)
    np.copyto(ordered, medians[:, None], where=gaps)
    ordered -= medians[:, None]
    ordered /= span[:, None]
    centres = medians + span * ordered.mean(axis=1)
    scales = span * np.where(high > low, ordered.std(axis=1), 1)
    if robust:
        spread = np.ptp(quartiles, axis=1) / _NORMAL_INTERQUARTILE_RANGE
        centres = medians
        scales = np.where(spread > 0, spread, scales)
    extremes = np.array([below, above])
    return NumberSummary(low, high, extremes, medians, centres, scales, edges, blanks)


def meanings_of_blanks(ordered: np.ndarray) -> np.ndarray:
    """Beside a single value, such as a fee of 25, a blank means 0. Beside 0, it means 1."""
    first = ordered[:, 0]
    has_one_value = first == np.fmax.reduce(ordered, axis=1)
    has_gaps = np.isnan(ordered[:, -1])
    return np.where(has_one_value & has_gaps, first == 0, np.nan)

"""Lays a table's rows side by side, as a `History`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.problems.series.cells import Rows
from trialbook.problems.series.every import every_flag
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.last_step import (
    without_extreme_last_values,
    without_months_to_come,
    without_unfinished_step,
)
from trialbook.problems.series.repeats import refuse_repeats
from trialbook.problems.series.step_rows import MOST_CELLS, StepRows, too_many_steps
from trialbook.problems.series.summing import summed_rows
from trialbook.problems.series.timeline import place_rows, zone_of

_FEW_CELLS = 2_000_000
_CELLS_A_ROW = 10
_MANY_MISSING = 0.1  # of the steps within the series' lives


def assemble(
    rows: Rows, layout: Layout, horizon: int, series: np.ndarray, others: Sequence[Column] = ()
) -> tuple[History, list[Notice]]:
    """`series` numbers each row's. Rows after the target's last give the known columns' future."""
    target = layout.target.name
    _check_has_values(rows.typed[target], target)
    if layout.every:
        steps, warnings = summed_rows(rows, layout, series, horizon)
    else:
        steps, warnings = _placed_rows(rows, layout, series)
    _check_has_values(steps.values[target], target)
    steps, of_zeros = without_months_to_come(steps, layout)
    warnings += of_zeros
    valued = steps.positions[~np.isnan(steps.values[target])]
    first, last = int(valued.min()), int(valued.max())
    del valued
    steps = steps.where((steps.positions >= first) & (steps.positions <= last + horizon))
    steps, of_size = _within_limit(steps, layout, horizon)
    start = int(steps.positions.min())
    length = last - start + 1
    places = np.cumsum(np.bincount(steps.series) > 0) - 1  # of the series that are left
    shape = (places[-1] + 1, length + horizon)
    cells = places[steps.series] * shape[1] + (steps.positions - start)
    refuse_repeats(rows, steps.origins, cells, layout, others)

    names = [column.name for column in layout.series]
    first_rows = np.full(shape[0], len(rows.numbers))
    np.minimum.at(first_rows, places[steps.series], steps.origins)
    fixed = [column.name for column in (*layout.series, *layout.attributes)]
    varying = {
        column.name: steps.values[column.name] for column in (*layout.known, *layout.observed)
    }
    written = {name: rows.cells[name].iloc[first_rows].array for name in names}
    row_numbers = np.zeros(shape, np.int64)
    row_numbers.ravel()[cells] = rows.numbers[steps.origins]
    history = History(
        layout,
        start,
        _side_by_side(steps.values[target], cells, shape)[:, :length],
        rows.typed.take(first_rows, fixed).to_frame(),
        pd.DataFrame(written, index=pd.RangeIndex(len(first_rows))),
        {name: _side_by_side(values, cells, shape) for name, values in varying.items()},
        {name: values.names for name, values in varying.items() if isinstance(values, Categories)},
        row_numbers,
        tuple(rows.cells),
        zone_of(rows, layout.time),
    )
    if all(notice.code != "unfinished_step" for notice in warnings):
        history, of_last_step = without_unfinished_step(history)
        warnings += of_last_step
    history, of_last_values = without_extreme_last_values(history)
    return history, [*warnings, *of_size, *of_last_values, *_missing_steps(history)]


def _check_has_values(values: np.ndarray, target: str) -> None:
    if np.isnan(values).all():
        raise InputError(f"{target!r} has no values. Give the series' history.")


def _placed_rows(rows: Rows, layout: Layout, series: np.ndarray) -> tuple[StepRows, list[Notice]]:
    (positions, _, is_open), warnings = place_rows(rows, layout, series)
    columns = (layout.target, *layout.known, *layout.observed)
    values = {column.name: rows.typed[column.name] for column in columns}
    return StepRows(np.arange(len(series)), series, positions, values).where(is_open), warnings


def _side_by_side(values: Any, cells: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The hour that a clock change repeats gets the mean of its two rows, or the later code."""
    size = shape[0] * shape[1]
    if isinstance(values, Categories):
        codes = np.full(size, np.nan)
        codes[cells] = np.where(values.codes < 0, np.nan, values.codes)
        return codes.reshape(shape)
    is_known = ~np.isnan(values)
    sums = np.bincount(cells, np.where(is_known, values, 0), size).astype(float, copy=False)
    with np.errstate(invalid="ignore"):
        sums /= np.bincount(cells, is_known, size)
    return sums.reshape(shape)


def _within_limit(steps: StepRows, layout: Layout, horizon: int) -> tuple[StepRows, list[Notice]]:
    """Leave out the series that stopped longest ago, where they would be most of the arrays.

    Those have a cell for every series and step, so series that come and go make them mostly empty.
    """
    lives = pd.Series(steps.positions).groupby(steps.series).agg(["min", "max"])
    lives = lives.sort_values("max", ascending=False, kind="stable")
    end = lives["max"].iloc[0]
    spans = end - lives["min"].cummin() + 1
    sizes = np.arange(1, len(lives) + 1) * spans
    patience = horizon + max(horizon, next(iter(layout.frequency.seasons.values()), 1))
    is_running = lives["max"] >= end - patience
    if sizes[is_running].iloc[-1] > MOST_CELLS:
        raise too_many_steps(is_running.sum(), int(spans[is_running].max()), layout.frequency)
    is_used = is_running | (
        sizes <= np.clip(_CELLS_A_ROW * len(steps.series), _FEW_CELLS, MOST_CELLS)
    )
    if is_used.all():
        return steps, []
    message = (
        f"The table has many short series, so the {(~is_used).sum():,} of {len(lives):,} that "
        "stopped longest ago are not learned from. They would get no forecast in any case."
    )
    used = np.isin(steps.series, lives.index[is_used])
    return steps.where(used), [Notice("old_series", None, message)]


def _missing_steps(history: History) -> list[Notice]:
    """Sales are often exported without their days of no sale, which changes every forecast."""
    is_seen = ~np.isnan(history.values)
    lives = np.where(is_seen.any(axis=1), history.last_seen - is_seen.argmax(axis=1) + 1, 0)
    share = 1 - is_seen.sum() / lives.sum()
    if history.layout.every or share < _MANY_MISSING or np.nanmin(history.values) <= 0:
        return []
    name = history.layout.target.name
    frequency = history.layout.frequency
    remedy = "add those rows" if frequency.unit == "number" else f"pass {every_flag(frequency)}"
    message = (
        f"{share:.0%} of the steps have no value of {name!r}, and none is 0. They are taken as "
        f"unknown. If no row means 0, {remedy}, or the forecasts will be too high."
    )
    return [Notice("missing_steps", name, message)]

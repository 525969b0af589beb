"""Lays a table's rows side by side, as a `History`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.problems.series.cells import Rows
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.last_step import without_extreme_last_values, without_unfinished_step
from trialbook.problems.series.repeats import refuse_repeats
from trialbook.problems.series.timeline import place_rows, zone_of

# A *cell* is one step of one series, whether or not it has a row.
MOST_CELLS = 30_000_000
_FEW_CELLS = 2_000_000
_CELLS_A_ROW = 10
_MANY_MISSING = 0.1  # of the steps within the series' lives


def assemble(
    rows: Rows, layout: Layout, horizon: int, others: Sequence[Column] = ()
) -> tuple[History, list[Notice]]:
    """Rows after the last value of the target give the known columns' future."""
    names = [column.name for column in layout.series]
    numbers = rows.series_numbers(names)
    (positions, _, is_open), warnings = place_rows(rows, layout, numbers)
    target = rows.typed[layout.target.name]
    has_value = is_open & ~np.isnan(target)
    if not has_value.any():
        raise InputError(f"{layout.target.name!r} has no values. Give the series' history.")
    first = positions[has_value].min()
    last = positions[has_value].max()
    kept = np.flatnonzero(is_open & (positions >= first) & (positions <= last + horizon))
    kept, of_size = _within_limit(kept, numbers, positions, layout, horizon)
    start = int(positions[kept].min())
    length = int(last) - start + 1
    series = np.unique_inverse(numbers[kept]).inverse_indices
    shape = (series.max() + 1, length + horizon)
    cells = np.ravel_multi_index((series, positions[kept] - start), shape)
    refuse_repeats(rows, kept, cells, layout, others)

    def side_by_side(values: Any) -> np.ndarray:
        """The hour that a clock change repeats gets the mean of its two rows, or the later code."""
        if isinstance(values, Categories):
            spread = np.full(shape, np.nan)
            spread.flat[cells] = np.where(values.codes < 0, np.nan, values.codes)[kept]
            return spread
        is_known = ~np.isnan(values[kept])
        counts = np.bincount(cells[is_known], minlength=np.prod(shape))
        sums = np.bincount(cells[is_known], values[kept][is_known], np.prod(shape))
        return np.where(counts > 0, sums / counts.clip(1), np.nan).reshape(shape)

    first_rows = kept[np.unique(series, return_index=True)[1]]
    fixed = [column.name for column in (*layout.series, *layout.attributes)]
    varying = [column.name for column in (*layout.known, *layout.observed)]
    written = {name: rows.cells[name].iloc[first_rows].array for name in names}
    row_numbers = np.zeros(shape, np.int64)
    row_numbers.flat[cells] = rows.numbers[kept]
    history = History(
        layout,
        start,
        side_by_side(target)[:, :length],
        rows.typed.take(first_rows, fixed).to_frame(),
        pd.DataFrame(written, index=pd.RangeIndex(len(first_rows))),
        {name: side_by_side(rows.typed[name]) for name in varying},
        {
            name: rows.typed[name].names
            for name in varying
            if isinstance(rows.typed[name], Categories)
        },
        row_numbers,
        tuple(rows.cells),
        zone_of(rows, layout.time),
    )
    history, of_last_step = without_unfinished_step(history)
    history, of_last_values = without_extreme_last_values(history)
    return history, [*warnings, *of_size, *of_last_step, *of_last_values, *_missing_steps(history)]


def _within_limit(
    kept: np.ndarray, series: np.ndarray, positions: np.ndarray, layout: Layout, horizon: int
) -> tuple[np.ndarray, list[Notice]]:
    """Leave out the series that stopped longest ago, where they would be most of the arrays.

    Those have a cell for every series and step, so series that come and go make them mostly empty.
    """
    lives = pd.Series(positions[kept]).groupby(series[kept]).agg(["min", "max"])
    lives = lives.sort_values("max", ascending=False, kind="stable")
    end = lives["max"].iloc[0]
    spans = end - lives["min"].cummin() + 1
    sizes = np.arange(1, len(lives) + 1) * spans
    patience = horizon + max(horizon, next(iter(layout.frequency.seasons.values()), 1))
    is_running = lives["max"] >= end - patience
    if sizes[is_running].iloc[-1] > MOST_CELLS:
        span = layout.frequency.steps_in_words(int(spans[is_running].max()))
        raise InputError(
            f"{is_running.sum():,} series over {span} make more than {MOST_CELLS:,} steps in all, "
            "which is the limit. Leave out the oldest rows, or sum the rows by a longer step."
        )
    is_used = is_running | (sizes <= np.clip(_CELLS_A_ROW * len(kept), _FEW_CELLS, MOST_CELLS))
    if is_used.all():
        return kept, []
    message = (
        f"The table has many short series, so the {(~is_used).sum():,} of {len(lives):,} that "
        "stopped longest ago are not learned from. They would get no forecast in any case."
    )
    used = np.isin(series[kept], lives.index[is_used])
    return kept[used], [Notice("old_series", None, message)]


def _missing_steps(history: History) -> list[Notice]:
    """Sales are often exported without their days of no sale, which changes every forecast."""
    is_seen = ~np.isnan(history.values)
    lives = np.where(is_seen.any(axis=1), history.last_seen - is_seen.argmax(axis=1) + 1, 0)
    share = 1 - is_seen.sum() / lives.sum()
    if share < _MANY_MISSING or np.nanmin(history.values) <= 0:
        return []
    name = history.layout.target.name
    message = (
        f"{share:.0%} of the steps have no value of {name!r}, and none is 0. They are taken as "
        "unknown. If no row means 0, add those rows, or the forecasts will be too high."
    )
    return [Notice("missing_steps", name, message)]

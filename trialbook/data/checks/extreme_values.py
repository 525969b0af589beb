"""A warning for the cells that `data.extremes` finds."""

import numpy as np

from trialbook.data.extremes import REACH, ordinary_ranges
from trialbook.data.rows import as_floats
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.io.cells import as_text, listed, rows_named

_SAMPLE_ROWS = 20_000
_CELLS_READ = 50  # for the message
_CELLS_AT_ONCE = 2_000_000


def extreme_values(table: Table, rows: np.ndarray) -> list[Notice]:
    """Judge the ordinary range on these `rows`, and hold every row to it."""
    measured = [column for column in table.features if column.kind in ("number", "date")]
    names = [column.name for column in measured if not column.is_time]
    sample = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    found = []
    step = _CELLS_AT_ONCE // len(sample) + 1
    for start in range(0, len(names), step):
        some = names[start : start + step]
        ordered = np.sort([as_floats(table.rows[name][sample]) for name in some])
        for name, low, high in zip(some, *ordinary_ranges(ordered), strict=True):
            found += _far_cells(table, name, float(low), float(high))
    return found


def _far_cells(table: Table, name: str, low: float, high: float) -> list[Notice]:
    values = as_floats(table.rows[name])
    reach = REACH * (high - low)
    far = np.flatnonzero((values < low - reach) | (values > high + reach))
    if not reach or not len(far):
        return []
    cells = dict.fromkeys(as_text(cell) for cell in table.frame[name].iloc[far[:_CELLS_READ]])
    message = (
        f"{name!r} has {listed(cells)} in {rows_named(table.row_numbers[far])}, far from all its "
        "other values, so that counts as the nearest ordinary one. If it stands for unknown, "
        "leave those cells blank."
    )
    return [Notice("extreme_values", name, message)]

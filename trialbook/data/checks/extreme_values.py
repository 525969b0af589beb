"""A warning for the cells that `data.extremes` finds."""

import numpy as np

from trialbook.data.extremes import REACH, ordinary_ranges
from trialbook.data.rows import as_floats
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.io.cells import as_text, listed, rows_named

_PROBE_ROWS = 20_000
_CELLS_AT_ONCE = 2_000_000


def extreme_values(table: Table, rows: np.ndarray) -> list[Notice]:
    """The ordinary range is judged on the training `rows`, and every row is held to it."""
    names = [column.name for column in table.features if column.kind in ("number", "date")]
    probe = rows[:: len(rows) // _PROBE_ROWS + 1]
    found = []
    step = _CELLS_AT_ONCE // len(probe) + 1
    for start in range(0, len(names), step):
        some = names[start : start + step]
        ordered = np.sort([as_floats(table.rows[name][probe]) for name in some])
        for name, low, high in zip(some, *ordinary_ranges(ordered), strict=True):
            values = as_floats(table.rows[name])
            reach = REACH * (float(high) - float(low))
            below = float(low) - reach
            above = float(high) + reach
            if not reach or not (np.fmin.reduce(values) < below or np.fmax.reduce(values) > above):
                continue
            far = np.flatnonzero((values < below) | (values > above))
            cells = dict.fromkeys(as_text(cell) for cell in table.frame[name].iloc[far[:50]])
            message = (
                f"{name!r} has {listed(cells)} in {rows_named(table.row_numbers[far])}, far from "
                "all its other values, so that counts as the nearest ordinary one. If it stands "
                "for unknown, leave those cells blank."
            )
            found.append(Notice("extreme_values", name, message))
    return found

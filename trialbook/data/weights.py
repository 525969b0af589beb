"""A row of weight 0 might as well be absent, so it is left out before anything is decided."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.kinds import type_columns
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions


def drop_weightless_cells(grid: Grid, name: str, options: ReadOptions) -> None:
    """Drop the rows whose cell in the named column is 0. Other faults of weights show later."""
    cells = grid.cells[grid.names.index(name)]
    alone = replace(grid, names=[name], cells=[cells], notes=[], warnings=[])
    frame, _ = type_columns(alone, options, ignored=[name])
    weightless = _zeros(frame[name], name)
    if weightless.any():
        grid.notes.append(_note(weightless, name))
        grid.keep_rows(~weightless)


def without_weightless_rows(table: Table, name: str) -> Table:
    """Do the same for a table that was loaded without naming its weights."""
    weightless = _zeros(table.frame[name], name)
    if not weightless.any():
        return table
    table = table.with_rows(~weightless)
    labels = table.labels
    classes = table.classes
    if classes:
        present, labels = np.unique(labels, return_inverse=True)
        classes = tuple(classes[position] for position in present)
    notes = (*table.notes, _note(weightless, name))
    return replace(table, labels=labels, classes=classes, notes=notes)


def _zeros(weights: pd.Series, name: str) -> np.ndarray:
    if weights.dtype.kind != "f":
        return np.zeros(len(weights), bool)
    zeros = weights.to_numpy() == 0
    if zeros.all():
        raise InputError(f"--weight {name!r} is 0 in every row. Name another column.")
    return zeros


def _note(weightless: np.ndarray, name: str) -> str:
    return (
        f"Left out for a weight of 0 in {name!r}: {weightless.sum():,} of {len(weightless):,} rows."
    )

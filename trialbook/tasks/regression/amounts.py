"""The target's cells → numbers, read as any column of numbers is."""

from dataclasses import replace
from typing import Any

import numpy as np

from trialbook.data.conform import ColumnReader
from trialbook.data.kinds import type_columns
from trialbook.data.table import Column, Target
from trialbook.data.unlabelled import report_unlabelled
from trialbook.errors import InputError
from trialbook.io.cells import distinct, listed, rows_named
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions

_LARGEST = 1e150  # its square must be finite


def read_amounts(grid: Grid, target: str, options: ReadOptions) -> Target:
    cells = grid.cells[grid.names.index(target)]
    alone = replace(grid, names=[target], cells=[cells], warnings=[])
    try:
        frame, (column,) = type_columns(alone, replace(options, kind={target: "number"}), ())
    except InputError:
        raise InputError(
            f"Regression needs numbers, and the target {target!r} has "
            f"{listed(distinct(cells)[1])}. Name another --target, or pass --task classification."
        ) from None
    grid.warnings += alone.warnings
    found = _as_target(grid, target, frame[target].to_numpy(), column.spelling)
    if len(np.unique(found.labels[found.known])) < 2:
        raise InputError(
            f"The target {target!r} has fewer than two different numbers. Name another --target."
        )
    return found


def match_amounts(grid: Grid, target: str, spelling: dict[str, Any], source: str) -> Target:
    reader = ColumnReader(grid.row_numbers, grid.spelling, {}, grid.warnings)
    try:
        values = reader.read(
            grid.cells[grid.names.index(target)], Column(target, "number", spelling=spelling)
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if np.isnan(values).all():
        raise InputError(f"{source} has no labels in {target!r}. Test rows need theirs.")
    return _as_target(grid, target, values, spelling)


def _as_target(grid: Grid, target: str, values: np.ndarray, spelling: dict[str, Any]) -> Target:
    huge = np.abs(values) > _LARGEST
    if huge.any():
        raise InputError(
            f"The target {target!r} is beyond {_LARGEST:g} in "
            f"{rows_named(grid.row_numbers[huge])}. Correct those cells, or leave them blank."
        )
    report_unlabelled(grid, target, ~np.isnan(values), set())
    return Target("regression", values, ~np.isnan(values), spelling=spelling)

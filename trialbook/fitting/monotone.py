"""--monotone: which columns are bound, and the check that a model obeys."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trialbook.data.levels import find_levels
from trialbook.data.loading import find_column
from trialbook.data.rows import Categories, TypedRows, as_floats, from_days
from trialbook.data.split import subsample
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.features.bounds import Bound, Bounds, in_rising_order
from trialbook.models.model import Model
from trialbook.tasks.task import Task

CHECKED_ROWS = 100
_STEPS = 21
_BEYOND = (1, 10)  # times the training range, at which a column is also tried on both sides
_ROUNDING = 1e-6  # of the answers' size: boosters add up in single precision


def bounds_of(table: Table, task: Task, rows: np.ndarray, monotone: Mapping[str, int]) -> Bounds:
    """Check the option against the table, whose training rows are `rows`."""
    if monotone and task.main_output is None:
        raise InputError(
            f"--monotone is for a number or two classes, and {table.target!r} has "
            f"{len(table.classes)} classes. Leave it out, or pass --task regression for a scale."
        )
    bounds = {}
    for given, direction in monotone.items():
        column = find_column(table, given, "--monotone")
        if not column.used:
            raise InputError(
                f"--monotone names {column.name!r}, which the model does not use "
                f"({column.left_out}). Name a feature."
            )
        levels: tuple[str, ...] = ()
        if column.kind in ("category", "text"):
            levels = in_rising_order(find_levels(table.rows[column.name][rows]))
            if len(levels) != 2:
                raise InputError(
                    f"--monotone names {column.name!r}, which has {len(levels):,} different values "
                    "in no order. Write them as numbers, or name a category of two levels."
                )
        bounds[column.name] = Bound(direction, levels)
    return bounds


def check_monotone(model: Model, table: Table, rows: np.ndarray, bounds: Bounds) -> None:
    """Move each bound column through its range in real rows, and refuse a model that disobeys."""
    sample = subsample(rows, CHECKED_ROWS)
    names = [column.name for column in model.columns]
    for name in bounds.keys() & names:
        sweep = _sweep(table.rows[name][rows], bounds[name])
        varied = table.rows.take(sample.repeat(len(sweep)), names)
        varied.columns[name] = sweep[np.tile(np.arange(len(sweep)), len(sample))]
        for answer, values in _bound_answers(model, varied).items():
            steps = bounds[name].direction * np.diff(values.reshape(len(sample), -1))
            if steps.min() < -_ROUNDING * np.abs(values).max():
                raise InputError(
                    f"The model's {answer} does not obey --monotone for {name!r}, so it is not "
                    "kept. Use other parameters, or another family."
                )


def _sweep(values: Any, bound: Bound) -> Any:
    """Give rising values of a column, typed as it is."""
    if bound.levels:
        return Categories(np.arange(2), list(bound.levels))
    within = np.nanquantile(as_floats(values), np.linspace(0, 1, _STEPS))
    beyond = np.ptp(within) * np.array(_BEYOND)
    sweep = np.unique([*(within[0] - beyond), *within, *(within[-1] + beyond)])
    return from_days(sweep) if values.dtype.kind == "M" else sweep


def _bound_answers(model: Model, rows: TypedRows) -> dict[str, np.ndarray]:
    outputs = model.outputs(rows)
    return model.task.bound_answers(outputs, model.output_columns(rows, outputs))

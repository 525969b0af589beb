"""What each kind of mistake costs: a matrix by true class, then by predicted class."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.io.cells import as_text, listed, match_loosely
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation
from trialbook.io.numerals import read_numerals
from trialbook.io.options import ReadOptions
from trialbook.options.rules import Pairs, Text
from trialbook.tasks.intervals import share_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

_FORMS = (
    "Give fn=…,fp=… for two classes, or a file with true classes in rows and predicted ones in "
    "columns."
)


def read_costs(given: Any, classes: Sequence[str], positive: int | None) -> list[list[float]]:
    """Read `fn=500,fp=50`, the same as a mapping, a file, a DataFrame, or the matrix itself."""
    if isinstance(given, str) and "=" in given and not os.path.exists(given):
        given = Pairs(Text(), Text()).parse("--cost", given.replace(";", ",").split(","))
    if isinstance(given, Mapping):
        cells = _of_two_classes(given, positive, len(classes))
    elif isinstance(given, pd.DataFrame):
        labelled = not isinstance(given.index, pd.RangeIndex) or given.shape[1] == len(classes)
        given = given if labelled else given.set_index(given.columns[0])
        cells = _by_label(list(given.index), list(given.columns), given.to_numpy(), classes)
    elif isinstance(given, str | os.PathLike):
        options = ReadOptions(header=True, skip_rows=(0,))
        grid = read_grid(given, options, Expectation(verbatim=True))
        if len(grid.cells) < 2:
            raise InputError(f"--cost {given} has one column. {_FORMS}")
        cells = _by_label(
            grid.cells[0].tolist(), grid.names[1:], np.transpose(grid.cells[1:]), classes
        )
    else:
        cells = np.array(given, object)
    if cells.shape != (len(classes),) * 2:
        raise InputError(f"--cost needs {len(classes)} rows of {len(classes)} numbers. {_FORMS}")
    numerals = read_numerals([as_text(cell) or "0" for cell in cells.ravel()])
    costs = numerals.under(min(numerals.marks, default=".")).reshape(cells.shape)
    if not np.isfinite(costs).all():
        raise InputError(f"--cost has {listed(cells[~np.isfinite(costs)])}, which is no number.")
    cheaper = costs.min(axis=1) < costs.diagonal()
    if cheaper.any() or not np.ptp(costs, axis=1).any():
        label = classes[cheaper.argmax()]
        raise InputError(
            f"With this --cost, being right about {label!r} costs no less than being wrong. Give "
            "what each mistake costs, as a positive number."
        )
    return costs.tolist()


def _of_two_classes(given: Mapping[str, Any], positive: int | None, count: int) -> np.ndarray:
    if positive is None:
        raise InputError(f"--cost fn=…,fp=… is for two classes, and there are {count}. {_FORMS}")
    named = {str(name).lower(): value for name, value in given.items()}
    if not {"fn", "fp"} <= named.keys() <= {"fn", "fp", "tp", "tn"}:
        raise InputError(
            f"--cost names {listed(named, 4)}. Give both fn (a missed positive) and fp (a false "
            "alarm), and tp or tn if being right costs something."
        )
    cells = np.array(
        [[named.get(name, 0) for name in row] for row in (("tn", "fp"), ("fn", "tp"))], object
    )
    return cells if positive else cells[::-1, ::-1]


def _by_label(
    rows: list[Any], columns: list[Any], cells: np.ndarray, classes: Sequence[str]
) -> np.ndarray:
    orders = []
    for side, labels in (("row", rows), ("column", columns)):
        texts = [as_text(label) for label in labels]
        found = match_loosely(classes, texts)
        found |= {label: texts.index(label) for label in classes if label in texts}
        absent = [label for label in classes if label not in found]
        if absent:
            raise InputError(f"The matrix of --cost has no {side} for {listed(absent)}. {_FORMS}")
        orders.append([found[label] for label in classes])
    return np.asarray(cells, object)[np.ix_(*orders)]


def cost_metric(costs: list[list[float]]) -> Metric:
    matrix = np.array(costs)

    def row_costs(answers: Predictions) -> np.ndarray:
        return matrix[answers.labels, answers.predicted]

    def interval(
        metric: Metric, value: float, answers: Predictions, units: np.ndarray | None
    ) -> tuple[float, float]:
        """Wilson's interval, for the cost as a share of the way from the least to the greatest."""
        least = matrix.min()
        span = np.ptp(matrix)
        scaled = replace(metric, influence=lambda rows: rows.deviations(row_costs(rows)) / span)
        low, high = share_interval(
            scaled,
            (value - least) / span,
            answers,
            units,
            most=math.inf if np.ptp(row_costs(answers)) else None,
        )
        return float(least + low * span), float(least + high * span)

    return Metric(
        "cost",
        "cost per row",
        lambda answers: answers.mean(row_costs(answers)),
        interval,
        lambda answers: answers.deviations(row_costs(answers)),
        "what its mistakes cost, on average over all rows",
        sign=1,
        perfect=float(matrix.min()),
        worst=float(matrix.max()),
        row_spread=1.5,
        relative=True,
    )


def cost_threshold(costs: list[list[float]], positive: int) -> float:
    """Give the probability of `positive` from which predicting it is expected to cost less."""
    miss = costs[positive][1 - positive] - costs[positive][positive]
    alarm = costs[1 - positive][positive] - costs[1 - positive][1 - positive]
    return alarm / (alarm + miss)

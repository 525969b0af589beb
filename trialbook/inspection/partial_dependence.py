"""How a model's mean outputs move with one column, the others staying as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.data.levels import find_levels
from trialbook.data.rows import Categories, TypedRows, is_missing
from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel

_QUANTILES = np.linspace(0.02, 0.98, 11)  # at which a number is tried
_FEW_VALUES = 32  # a number with no more values, such as an hour or a day, is tried at each
_MOST_LEVELS = 8
_TYPICAL_ROWS = 5000  # whose values are tried
_ROWS = 80  # over which each mean is taken
_MOST_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Dependence:
    column: str
    values: Any  # an array of numbers or dates, or a list of levels
    means: np.ndarray  # (values, outputs)

    @property
    def is_category(self) -> bool:
        return isinstance(self.values, list)


def partial_dependence(evaluated: EvaluatedModel, leading: Sequence[str]) -> list[Dependence]:
    """Vary each of the first columns that the model reads, but for free text."""
    table = evaluated.table
    model = evaluated.model
    typical = subsample(evaluated.split.train, _TYPICAL_ROWS)
    plotted = {column.name for column in model.columns if column.kind != "text"}
    names = [name for name in leading if name in plotted]
    names = [name for name in names if not is_missing(table.rows[name][typical]).all()]
    rows = subsample(evaluated.split.train, _ROWS)
    read = [column.name for column in model.columns]
    found = []
    for name in names[:_MOST_COLUMNS]:
        grid = _grid(table.rows[name][typical])
        varied: TypedRows = table.rows.take(np.tile(rows, len(grid)), read)
        varied.columns[name] = grid[np.arange(len(grid)).repeat(len(rows))]
        outputs = model.outputs(varied).reshape(len(grid), len(rows), -1)
        means = np.average(outputs, axis=1, weights=table.weights_of(rows))
        found.append(Dependence(name, grid.names if isinstance(grid, Categories) else grid, means))
    return found


def _grid(values: Any) -> Any:
    """Pick a category's commonest levels, or values that span a column's numbers or dates."""
    if isinstance(values, Categories):
        levels = find_levels(values)[:_MOST_LEVELS]
        return Categories(np.arange(len(levels)), levels)
    ordered = np.sort(values[~np.isnan(values)])
    if len(np.unique(ordered)) <= _FEW_VALUES:
        return np.unique(ordered)
    spanning = np.unique(ordered[(_QUANTILES * len(ordered)).astype(int)])
    return spanning if len(spanning) > 1 else np.unique(ordered[[0, -1]])

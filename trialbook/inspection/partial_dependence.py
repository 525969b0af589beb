"""How a model's mean answer moves with one column, the others staying as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.data.levels import find_levels
from trialbook.data.rows import Categories
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.sampling import sample

_POINTS = 15
_MOST_LEVELS = 8
_ROWS = 100


@dataclass(frozen=True, eq=False)
class Dependence:
    column: str
    values: Any  # numbers, dates, or a list of levels
    means: np.ndarray


def partial_dependence(evaluated: EvaluatedModel, name: str) -> Dependence:
    table = evaluated.table
    model = evaluated.model
    own = table.rows[name][sample(evaluated.split.train, 5000)]
    if isinstance(own, Categories):
        shown_values: Any = find_levels(own)[:_MOST_LEVELS]
        grid: Any = Categories(np.arange(len(shown_values)), shown_values)
    else:
        ordered = np.sort(own[~np.isnan(own)])
        grid = shown_values = np.unique(
            ordered[(np.linspace(0.02, 0.98, _POINTS) * len(ordered)).astype(int)]
        )
    rows = sample(evaluated.split.train, _ROWS)
    varied = table.rows.take(np.tile(rows, len(grid)), [column.name for column in model.columns])
    varied.columns[name] = grid[np.arange(len(grid)).repeat(len(rows))]
    return Dependence(
        name, shown_values, model.outputs(varied)[:, -1].reshape(len(grid), -1).mean(axis=1)
    )

"""Permutation importance: how far the test loss rises when one column is shuffled.

It works on the user's own columns, before any preparation, so families can be compared.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows, sample

_PREDICTED_ROWS, _PREDICTED_FOR_A_RIVAL = 60_000, 16_000  # in all: rows × shuffles × columns
_FEWEST_ROWS = 50
_MOST_ROWS = 1000
_FEWEST_SHUFFLES = 2
_MOST_SHUFFLES = 10
_MOST_COLUMNS = 100
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class Permutations:
    # column, <loss>_rise, its std over the shuffles, and <headline>_drop; the greatest rise first
    table: pd.DataFrame
    rows: int
    shuffles: int

    @property
    def rises(self) -> pd.Series:
        return self.table.set_index("column").iloc[:, 0]


def shared_rows(rivals: Iterable[EvaluatedModel]) -> int:
    """The rows to predict that all of them can afford, so that they get the same shuffles."""
    return min(affordable_rows(each, _PREDICTED_FOR_A_RIVAL, seconds=0.7) for each in rivals)


def by_family(found: Mapping[str, Permutations]) -> pd.DataFrame:
    """The rise in the loss: a row for each column, and a column for each family."""
    rises = pd.DataFrame({name: each.rises for name, each in found.items()}).fillna(0)
    return rises.iloc[np.argsort(-rises.mean(axis=1).to_numpy(), kind="stable")].reset_index()


def permutation_importance(
    evaluated: EvaluatedModel, predicted_rows: int | None = None
) -> Permutations:
    table = evaluated.table
    model = evaluated.model
    task = evaluated.task
    read = [column.name for column in model.columns]
    ranked = rank_features(table, evaluated.split).features
    names = [name for name in dict.fromkeys([*ranked, *read]) if name in set(read)][:_MOST_COLUMNS]
    each = (predicted_rows or affordable_rows(evaluated, _PREDICTED_ROWS, seconds=2.5)) // len(
        names
    )
    rows = sample(evaluated.split.test, int(np.clip(each // 3, _FEWEST_ROWS, _MOST_ROWS)))
    shuffles = int(np.clip(each // len(rows), _FEWEST_SHUFFLES, _MOST_SHUFFLES))
    random = np.random.default_rng(0)
    labels = table.labels[rows]
    weights = table.weights_of(rows)
    in_place = np.tile(rows, shuffles)
    shuffled = np.concatenate([random.permutation(rows) for _ in range(shuffles)])

    def scored(outputs: np.ndarray) -> tuple[float, float]:
        found = task.predictions(labels, outputs, model.decision, weights)
        return task.loss(found), task.headline(found)

    def scores(moved: list[str]) -> np.ndarray:
        """(columns, shuffles, 2), with each column shuffled in turn."""
        columns = {
            name: table.rows[name][
                np.concatenate([shuffled if name == one else in_place for one in moved])
            ]
            for name in read
        }
        outputs = model.outputs(TypedRows(columns, len(moved) * len(in_place)))
        return np.reshape(
            [*map(scored, np.split(outputs, len(moved) * shuffles))], (len(moved), shuffles, 2)
        )

    step = max(min(_ROWS_AT_ONCE, 5_000_000 // len(read)) // len(in_place), 1)
    changes = np.vstack([scores(names[i : i + step]) for i in range(0, len(names), step)])
    changes -= scored(model.outputs(table.rows.take(rows, read)))
    rise = f"{task.loss.name}_rise"
    found = {
        "column": names,
        rise: changes[..., 0].mean(axis=1),
        f"{rise}_std": changes[..., 0].std(axis=1),
        f"{task.headline.name}_drop": -changes[..., 1].mean(axis=1),
    }
    ordered = pd.DataFrame(found).sort_values(rise, ascending=False, kind="stable")
    return Permutations(ordered.reset_index(drop=True), len(rows), shuffles)

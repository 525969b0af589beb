"""Permutation importance: how far the test loss rises when one column is shuffled.

It works on the user's own columns, before any preparation, so families can be compared.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows

# The rows that a model predicts in all, as rows × shuffles × columns, and the seconds that a slow
# one may take for them.
_PREDICTED = 30_000
_SECONDS = 1.0
_PREDICTED_BY_A_RIVAL = 3_000

_FEWEST_ROWS = 50
_MOST_ROWS = 1000
_FEWEST_SHUFFLES = 2
_USUAL_SHUFFLES = 3  # beyond these, more rows tell more than more shuffles do
_MOST_SHUFFLES = 5
_MOST_COLUMNS = 100
_MOST_COMPARED = 12  # columns, among families
_ROWS_AT_ONCE = 10_000
_CELLS_AT_ONCE = 5_000_000
_NOTABLE = 0.05  # of the greatest rise


@dataclass(frozen=True, eq=False)
class Permutations:
    # column, <loss>_rise, its std over the shuffles, and <headline>_drop; the greatest rise first
    table: pd.DataFrame
    rows: int
    shuffles: int

    @property
    def rises(self) -> pd.Series:
        return self.table.set_index("column").iloc[:, 0]

    @property
    def spreads(self) -> np.ndarray:
        return self.table.iloc[:, 2].to_numpy()

    @property
    def clear_columns(self) -> list[str]:
        """The columns whose rise is notable, and two standard errors above none."""
        rises = self.rises
        least = np.maximum(2 * self.spreads / math.sqrt(self.shuffles), _NOTABLE * rises.max())
        return list(rises.index[rises > least])


def permutation_importance(evaluated: EvaluatedModel) -> Permutations:
    """Shuffle each column that the model reads; of very many, those that tell most."""
    read = [column.name for column in evaluated.model.columns]
    ranked = rank_features(evaluated.table, evaluated.split).features
    places = {name: place for place, name in enumerate(ranked)}
    names = sorted(read, key=lambda name: places.get(name, len(places)))[:_MOST_COLUMNS]
    return _shuffled(evaluated, names, affordable_rows(evaluated, _PREDICTED, _SECONDS))


def by_family(rivals: Mapping[str, EvaluatedModel], leading: Sequence[str]) -> pd.DataFrame:
    """Give each family's rise in the loss for the leading columns, from the same shuffles."""
    names = leading[:_MOST_COMPARED]
    rises = pd.DataFrame(
        {
            family: _shuffled(evaluated, names, _PREDICTED_BY_A_RIVAL).rises
            for family, evaluated in rivals.items()
        }
    )
    return rises.iloc[np.argsort(-rises.mean(axis=1).to_numpy(), kind="stable")].reset_index()


def _shuffled(evaluated: EvaluatedModel, names: Sequence[str], predicted: int) -> Permutations:
    table = evaluated.table
    model = evaluated.model
    task = evaluated.task
    read = [column.name for column in model.columns]
    per_column = predicted // len(names)
    count = int(np.clip(per_column // _USUAL_SHUFFLES, _FEWEST_ROWS, _MOST_ROWS))
    positions = subsample(np.arange(len(evaluated.test)), count)
    rows = evaluated.split.test[positions]
    shuffles = int(np.clip(per_column // len(rows), _FEWEST_SHUFFLES, _MOST_SHUFFLES))
    random = np.random.default_rng(0)
    in_place = np.tile(rows, shuffles)
    shuffled = np.concatenate([random.permutation(rows) for _ in range(shuffles)])

    def scored(outputs: np.ndarray) -> tuple[float, float]:
        found = task.predictions(
            table.labels[rows], outputs, model.decision, table.weights_of(rows)
        )
        return task.loss(found), task.headline(found)

    def scores(moved: Sequence[str]) -> np.ndarray:
        """Shuffle each of these columns in turn, and give (columns, shuffles, 2) scores."""
        columns = {}
        for name in read:
            sources = [shuffled if name == one else in_place for one in moved]
            columns[name] = table.rows[name][np.concatenate(sources)]
        outputs = model.outputs(TypedRows(columns, len(moved) * len(in_place)))
        parts = np.split(outputs, len(moved) * shuffles)
        return np.reshape(list(map(scored, parts)), (len(moved), shuffles, 2))

    step = max(min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(read)) // len(in_place), 1)
    changes = np.vstack([scores(names[at : at + step]) for at in range(0, len(names), step)])
    changes -= scored(evaluated.test.outputs[positions])
    rise = f"{task.loss.name}_rise"
    found = {
        "column": names,
        rise: changes[..., 0].mean(axis=1),
        f"{rise}_std": changes[..., 0].std(axis=1),
        f"{task.headline.name}_drop": -changes[..., 1].mean(axis=1),
    }
    ordered = pd.DataFrame(found).sort_values(rise, ascending=False, kind="stable")
    return Permutations(ordered.reset_index(drop=True), len(rows), shuffles)

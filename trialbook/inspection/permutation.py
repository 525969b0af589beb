"""Permutation importance: how far the test log loss rises when one column is shuffled.

It works on the user's own columns, before any preparation, so families can be compared.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows, sample
from trialbook.tasks.classification.probabilities import row_losses

_PREDICTED_ROWS, _PREDICTED_FOR_A_RIVAL = 60_000, 16_000  # in all: rows × shuffles × columns
_FEWEST_ROWS, _MOST_ROWS = 50, 1000
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 2, 10
_MOST_COLUMNS = 100
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class Permutations:
    table: pd.DataFrame  # column, log_loss_rise, its std over shuffles, accuracy_drop; best first
    rows: int
    shuffles: int


def by_family(rivals: Mapping[str, EvaluatedModel]) -> pd.DataFrame:
    """The rise in log loss: a row for each column, and a column for each family.

    All of the families are given the same rows and the same shuffles.
    """
    each = min(affordable_rows(o, _PREDICTED_FOR_A_RIVAL, seconds=0.7) for o in rivals.values())
    rises = pd.DataFrame(
        {
            name: permutation_importance(evaluated, each).table.set_index("column")["log_loss_rise"]
            for name, evaluated in rivals.items()
        }
    )
    return rises.iloc[np.argsort(-rises.mean(axis=1).to_numpy(), kind="stable")].reset_index()


def permutation_importance(
    evaluated: EvaluatedModel, predicted_rows: int | None = None
) -> Permutations:
    table, model = evaluated.table, evaluated.model
    names = rank_features(table, evaluated.split).features[:_MOST_COLUMNS]
    each = (predicted_rows or affordable_rows(evaluated, _PREDICTED_ROWS, seconds=2.5)) // len(
        names
    )
    rows = sample(evaluated.split.test, int(np.clip(each // 3, _FEWEST_ROWS, _MOST_ROWS)))
    shuffles = int(np.clip(each // len(rows), _FEWEST_SHUFFLES, _MOST_SHUFFLES))
    random = np.random.default_rng(0)
    in_place = np.tile(rows, shuffles)
    shuffled = np.concatenate([random.permutation(rows) for _ in range(shuffles)])
    features = table.frame[[column.name for column in model.columns]]

    def scores(moved: list[str]) -> np.ndarray:
        """(2, columns, shuffles): log loss and accuracy, with each column shuffled in turn."""
        frame = {
            name: values.array.take(
                np.concatenate([shuffled if name == one else in_place for one in moved])
            )
            for name, values in features.items()
        }
        labels = np.tile(table.labels[in_place], len(moved))
        probabilities = model.probabilities(pd.DataFrame(frame))
        by_row = [row_losses(labels, probabilities), model.decision.labels(probabilities) == labels]
        return np.reshape(by_row, (2, len(moved), shuffles, len(rows))).mean(axis=3)

    step = max(_ROWS_AT_ONCE // len(in_place), 1)
    loss, accuracy = np.hstack([scores(names[i : i + step]) for i in range(0, len(names), step)])
    untouched = model.probabilities(features.take(rows))
    right = model.decision.labels(untouched) == table.labels[rows]
    found = {
        "column": names,
        "log_loss_rise": loss.mean(axis=1) - row_losses(table.labels[rows], untouched).mean(),
        "log_loss_rise_std": loss.std(axis=1),
        "accuracy_drop": right.mean() - accuracy.mean(axis=1),
    }
    ranked = pd.DataFrame(found).sort_values("log_loss_rise", ascending=False, kind="stable")
    return Permutations(ranked.reset_index(drop=True), len(rows), shuffles)

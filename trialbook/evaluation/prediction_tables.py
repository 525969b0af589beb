"""A model's predictions on the test rows and on the folds, as tables with their rows' keys."""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.verdicts.rows import Related

TEST_FILE = "test_predictions.parquet"
OUT_OF_FOLD_FILE = "oof_predictions.parquet"


def table_of_test_rows(evaluated: EvaluatedModel) -> pd.DataFrame:
    model = evaluated.model
    test = evaluated.split.test
    needed = [column.name for column in model.columns] if model.error_model else []
    answers = model.output_columns(evaluated.table.rows.take(test, needed), evaluated.test.outputs)
    answers |= evaluated.task.stored_outputs(evaluated.test.outputs)
    return _with_keys(evaluated.dataset, test, answers)


def table_of_folds(evaluated: EvaluatedModel, held: OutOfFold) -> pd.DataFrame:
    """Before calibration, as the folds were scored. With repeated folds a row comes once a pass."""
    dataset = evaluated.dataset
    task = evaluated.task
    rows = np.concatenate([held_rows for _, held_rows in dataset.folds.rows])
    outputs = held.pooled().outputs
    answers = task.output_columns(outputs, task.plain_decision()) | task.stored_outputs(outputs)
    predicted = [predictions.predicted for predictions in task.fold_predictions(held)]
    answers["prediction"] = task.own_labels(np.concatenate(predicted))

    return _with_keys(dataset, rows, {"fold": held.fold_of_rows} | answers)


def related_rows(*tables: pd.DataFrame) -> Related:
    """Read the groups and times of some rows, from the first of their tables that has each."""

    def column(name: str) -> np.ndarray | None:
        return next((table[name].to_numpy() for table in tables if name in table), None)

    return Related(column("group"), column("time_order"))


def _with_keys(dataset: Dataset, rows: np.ndarray, answers: dict[str, Any]) -> pd.DataFrame:
    table = dataset.table
    keys = {"row": table.row_numbers[rows], "row_hash": table.content_keys[rows]}
    optional = {
        "id": dataset.ids,
        "group": dataset.split.dependent,
        "time_order": dataset.split.times,
        "weight": table.weights,
    }
    keys |= {name: values[rows] for name, values in optional.items() if values is not None}
    return pd.DataFrame(keys | dataset.task.stored_labels(table.labels[rows]) | answers)

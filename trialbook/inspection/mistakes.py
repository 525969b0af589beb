"""Where a model fails: by class, and row by row."""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.tasks.classification.predictions import ClassPredictions

_MOST_MISTAKES = 10_000  # that are listed


def class_scores(evaluated: EvaluatedModel) -> pd.DataFrame:
    assert isinstance(evaluated.test, ClassPredictions)
    return pd.DataFrame({"class": evaluated.table.classes} | evaluated.test.class_scores())


def class_report(evaluated: EvaluatedModel) -> dict[str, Any]:
    """Make scikit-learn's classification report, under the user's labels."""
    from sklearn.metrics import classification_report

    test = evaluated.test
    classes = evaluated.table.classes
    return classification_report(
        test.labels,
        test.predicted,
        labels=range(len(classes)),
        target_names=classes,
        sample_weight=test.weights,
        output_dict=True,
        zero_division=0,
    )


def misclassified(evaluated: EvaluatedModel) -> pd.DataFrame:
    """List the test rows that the model got wrong, the most confident first, with their cells."""
    table = evaluated.table
    test = evaluated.test
    classes = np.array(table.classes, dtype=object)
    confidence = test.outputs[np.arange(len(test)), test.predicted]
    wrong = np.flatnonzero(test.predicted != test.labels)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")][:_MOST_MISTAKES]
    rows = evaluated.split.test[wrong]
    verdicts = {
        "row": table.row_numbers[rows],
        "true_class": classes[test.labels[wrong]],
        "predicted_class": classes[test.predicted[wrong]],
        "probability_of_predicted": confidence[wrong],
        "probability_of_true": test.outputs[wrong, test.labels[wrong]],
    }
    cells = table.frame.take(rows).reset_index(drop=True)
    cells = cells.rename(columns={name: f"{name} (in the table)" for name in verdicts})
    return pd.concat([pd.DataFrame(verdicts), cells], axis=1)

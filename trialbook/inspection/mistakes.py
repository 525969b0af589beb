"""Where a model fails: by class, and row by row."""

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel


def class_scores(evaluated: EvaluatedModel) -> pd.DataFrame:
    """As in scikit-learn, a score with nothing to divide by is 0."""
    confusion = evaluated.answers.confusion
    right, present, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return pd.DataFrame(
        {
            "class": evaluated.table.classes,
            "precision": right / predicted.clip(1),
            "recall": right / present.clip(1),
            "f1": 2 * right / (present + predicted).clip(1),
            "test_rows": present,
        }
    )


def misclassified(evaluated: EvaluatedModel) -> pd.DataFrame:
    """The test rows that the model got wrong, the most confident first, with all their columns."""
    answers, table = evaluated.answers, evaluated.table
    confidence = answers.probabilities[np.arange(len(answers.labels)), answers.predicted]
    wrong = np.flatnonzero(answers.predicted != answers.labels)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")]
    rows, classes = evaluated.split.test[wrong], np.array(table.classes, dtype=object)
    verdicts = {
        "row": table.row_numbers[rows],
        "true_class": classes[answers.labels[wrong]],
        "predicted_class": classes[answers.predicted[wrong]],
        "probability_of_predicted": confidence[wrong],
        "probability_of_true": answers.probabilities[wrong, answers.labels[wrong]],
    }
    cells = table.frame.take(rows).reset_index(drop=True)
    cells = cells.rename(columns={name: f"{name} (in the table)" for name in verdicts})
    return pd.concat([pd.DataFrame(verdicts), cells], axis=1)

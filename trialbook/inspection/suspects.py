"""The rows whose labels look wrong, by the predictions of models that were not fitted on them.

A class's doubt is the probability that the model gives to all the other classes. A number's doubt
is its error in multiples of the usual error of rows like it, so that a row which is hard to
predict is not taken for a wrong one.
"""

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tuning.trial import cross_validate

# A small forest predicts the logarithm of an error's size. Its leaves are so large, and the
# logarithm so tame, that a wrong label hardly raises its own row's usual error.
_TREES = 20
_LEAF_ROWS = 25
_ROWS_A_TREE = 3000
_COLUMNS = 10
_FLOOR = 0.2  # of the median error, added to each error so that an exact hit has a logarithm


def held_predictions(evaluated: EvaluatedModel) -> OutOfFold:
    """Give the folds' predictions. A run that had no need of folds is cross-validated now."""
    if evaluated.out_of_fold:
        return evaluated.out_of_fold
    job = evaluated.fits[0][0].job
    return cross_validate(evaluated.dataset.job_context(), job.family, job.params)


def suspect_rows(evaluated: EvaluatedModel, held: OutOfFold | None) -> pd.DataFrame:
    """Rank the test rows and the folds' held rows. The index is their position in the table."""
    table = evaluated.table
    task = evaluated.task
    rows, outputs = _held_out(evaluated, held)
    labels = table.labels[rows]
    if table.classes:
        predicted = outputs.argmax(axis=1)
        doubt = 1 - outputs[np.arange(len(rows)), labels]
    else:
        predicted = outputs[:, 0]
        doubt = _relative_errors(evaluated, rows, predicted)
    columns = {"row": table.row_numbers[rows]}
    if evaluated.dataset.ids is not None:
        columns["id"] = evaluated.dataset.ids[rows]
    columns["true"] = task.own_labels(labels)
    columns["prediction"] = task.own_labels(predicted)
    columns["doubt"] = doubt
    return pd.DataFrame(columns, rows).sort_values("doubt", ascending=False, kind="stable")


def _held_out(evaluated: EvaluatedModel, held: OutOfFold | None) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows and their outputs. A row that was held out in several passes gets the mean."""
    rows = evaluated.split.test
    outputs = evaluated.test.outputs
    if held:
        held_rows = [fold_rows for _, fold_rows in evaluated.dataset.folds.rows]
        rows = np.concatenate([rows, *held_rows[: len(held.labels)]])
        outputs = np.vstack([outputs, evaluated.model.decision.calibrate(held.pooled().outputs)])
    means = pd.DataFrame(outputs).groupby(rows).mean()
    return means.index.to_numpy(), means.to_numpy()


def _relative_errors(
    evaluated: EvaluatedModel, rows: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    from sklearn.ensemble import RandomForestRegressor

    table = evaluated.table
    labels = table.labels[rows]
    errors = labels - predicted
    if labels.min() > 0:
        errors = _as_ratios(labels, predicted)
    sizes = np.abs(errors - np.median(errors))
    floor = _FLOOR * (np.median(sizes) or sizes.mean())
    if not floor:
        return sizes
    names = rank_features(table, evaluated.split).plotted[:_COLUMNS]
    described = np.column_stack([predicted, *(table.as_numbers(name, rows) for name in names)])
    ranks = pd.DataFrame(described).rank().fillna(0).to_numpy()
    forest = RandomForestRegressor(
        _TREES,
        min_samples_leaf=_LEAF_ROWS,
        max_features=0.5,
        max_samples=min(len(rows), _ROWS_A_TREE),
        random_state=0,
    )
    usual = np.exp(forest.fit(ranks, np.log(sizes + floor)).predict(ranks))
    return sizes / usual


def _as_ratios(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Measure errors in positive amounts by their ratio, as a slip of the decimal point does.

    Wrong labels that are far too large drag their neighbours' predictions up. As ratios, those
    neighbours' errors stay smaller than the wrong labels' own.
    """
    return np.log(labels) - np.log(predicted.clip(labels.min()))

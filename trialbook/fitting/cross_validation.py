"""One setting, fitted on the folds and scored on their held rows."""

import numpy as np

from trialbook.data.split import subsample
from trialbook.errors import InputError
from trialbook.families.family import CrossValidation
from trialbook.families.fold_data import FoldData
from trialbook.fitting.job_context import JobContext
from trialbook.tasks.out_of_fold import OutOfFold, mean_score


def extend_to(
    count: int,
    validation: CrossValidation,
    context: JobContext,
    rows: int | None,
    to_beat: float | None = None,
) -> OutOfFold:
    """Run the cross-validation up to `count` folds, fitting at most `rows` of each."""
    to_come = len(context.folds) - count
    encoding = validation.family.encoding(validation.params)
    folds = []
    for index in range(count):
        validation.resources.check_time()
        folds.append(context.fold(index, encoding, rows))
    # A fold whose rows all have one label has nothing to fit.
    fitted = [fold for fold in folds if not fold.target.is_constant]
    new = fitted[len(validation.folds) :]
    share = len(new) / (len(new) + to_come or 1)
    found = iter(validation.extend(new, to_beat, share) if fitted else [])
    outputs = [_constant(fold) if fold.target.is_constant else next(found) for fold in folds]
    if not all(np.isfinite(each).all() for each in outputs):
        raise InputError("The model's answers are not all finite numbers.")
    table = context.table
    held = [held for _, held in context.folds.rows[:count]]
    weights = None
    if table.weights is not None:
        weights = [table.weights[each] / table.weights[context.split.train].mean() for each in held]
    return OutOfFold(
        [table.labels[each] for each in held], outputs, context.folds.per_pass, weights
    )


def training_loss(
    validation: CrossValidation, context: JobContext, rows: int | None
) -> float | None:
    """The mean loss on the first of the folds' own rows, where the family measures that."""
    if len(validation.training_outputs) != len(validation.folds) or not validation.folds:
        return None
    table = context.table
    losses = []
    own = (subsample(fitted, rows) for fitted, _ in context.folds.rows)
    varied = (fitted[:1000] for fitted in own if np.ptp(table.labels[fitted]))
    for outputs, fitted in zip(validation.training_outputs, varied, strict=False):
        losses.append(context.task.loss_of(table.labels[fitted], outputs, table.weights_of(fitted)))
    return mean_score(losses)


def _constant(fold: FoldData) -> np.ndarray:
    return fold.target.decode(fold.target.as_outputs(fold.y[:1]).astype(float)).repeat(
        len(fold.held_y), axis=0
    )

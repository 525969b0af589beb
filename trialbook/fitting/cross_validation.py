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
    encoding = validation.family.encoding(validation.params)
    folds = []
    for index in range(count):
        validation.resources.check_time()
        folds.append(context.fold(index, encoding, rows))
    # A fold whose rows all have one label has nothing to fit.
    fitted = [fold for fold in folds if not fold.target.is_constant]
    new = fitted[len(validation.folds) :]
    to_come = len(context.folds) - count
    share_of_time = len(new) / (len(new) + to_come or 1)
    found = iter(validation.extend(new, to_beat, share_of_time) if fitted else [])
    outputs = [_constant(fold) if fold.target.is_constant else next(found) for fold in folds]
    if not all(np.isfinite(fold_outputs).all() for fold_outputs in outputs):
        raise InputError("The model's answers are not all finite numbers.")

    table = context.table
    held_rows = [held for _, held in context.folds.rows[:count]]
    if encoding.anchor:
        outputs = [
            fold.preparation.encoding.absolute(relative, table.rows.take(held, [encoding.anchor]))
            for fold, relative, held in zip(folds, outputs, held_rows, strict=True)
        ]
    weights = None
    if table.weights is not None:
        typical = table.weights[context.split.train].mean()
        weights = [table.weights[held] / typical for held in held_rows]
    labels = [table.labels[held] for held in held_rows]
    return OutOfFold(labels, outputs, context.folds.per_pass, weights, context.folds.forward)


def training_loss(
    validation: CrossValidation, context: JobContext, rows: int | None
) -> float | None:
    """Give the mean loss on the first of the folds' own rows, where the family measures that."""
    is_measured = 0 < len(validation.training_outputs) == len(validation.folds)
    if not is_measured or validation.family.encoding(validation.params).anchor:
        return None
    table = context.table
    samples = [subsample(fitted, rows) for fitted, _ in context.folds.rows]
    varied = [
        fitted for fitted in samples if (table.labels[fitted] != table.labels[fitted[0]]).any()
    ]
    losses = []
    for outputs, fitted in zip(validation.training_outputs, varied, strict=False):
        scored = fitted[: len(outputs)]
        losses.append(context.task.loss_of(table.labels[scored], outputs, table.weights_of(scored)))
    return mean_score(losses)


def _constant(fold: FoldData) -> np.ndarray:
    only_answer = fold.target.decode(fold.target.as_outputs(fold.y[:1]).astype(float))
    return only_answer.repeat(len(fold.held_y), axis=0)

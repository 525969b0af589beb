"""The decision of a model that is the mean of its folds' models."""

from collections.abc import Sequence

import numpy as np

from trialbook.data.rows import TypedRows
from trialbook.fitting.final_fit import FinalFit
from trialbook.fitting.job_context import JobContext
from trialbook.tasks.task import Decision

_ROWS = 1000
_SWAPPED_SHARE = 0.15  # of the cells, so that no model has been fitted on the rows


def for_mean_of_folds(
    decision: Decision, fits: Sequence[tuple[FinalFit, float]], context: JobContext
) -> Decision:
    """Give the decision as it is, unless some of the fits are means of folds."""
    if not any(fit.job.on_folds for fit, _ in fits):
        return decision
    return context.task.for_mean_of_models(decision, lambda: _single_outputs(fits, context))


def _single_outputs(fits: Sequence[tuple[FinalFit, float]], context: JobContext) -> np.ndarray:
    """Give (folds, rows, outputs): the blend as it would be with each fold's models alone."""
    rows = _unseen_rows(context)
    singles = np.zeros((context.folds.per_pass, len(rows), context.task.n_outputs))
    for fit, weight in fits:
        outputs = np.array([member.outputs(rows) for member in fit.members])
        if len(outputs) != len(singles):
            outputs = outputs.mean(axis=0)
        singles += weight * outputs
    return singles


def _unseen_rows(context: JobContext) -> TypedRows:
    """Take training rows, and replace some of their cells by those of other training rows."""
    random = np.random.default_rng(0)
    train = context.split.train
    taken = random.choice(train, _ROWS)
    columns = {}
    for name, values in context.table.rows.columns.items():
        swapped = random.random(_ROWS) < _SWAPPED_SHARE
        columns[name] = values[np.where(swapped, random.choice(train, _ROWS), taken)]
    return TypedRows(columns, _ROWS)

"""Calibration for a model that is the mean of its folds' models.

The folds show how sure single models should be. Their mean is less sure than they are wherever
they disagree, and no less right. So it is first made as sure as they are, and then calibrated.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from trialbook.data.rows import TypedRows
from trialbook.fitting.final_fit import FinalFit
from trialbook.fitting.job_context import JobContext
from trialbook.tasks.classification.decision import Calibration, ClassDecision
from trialbook.tasks.task import Decision

_ROWS = 1000
_SWAPPED_SHARE = 0.15  # of the cells, so that no model has been fitted on the rows
_SHARPEST = 2.0


def for_mean_of_folds(
    decision: Decision, fits: Sequence[tuple[FinalFit, float]], context: JobContext
) -> Decision:
    """Give the decision as it is, unless some of a classifier's fits are means of folds."""
    if not isinstance(decision, ClassDecision) or not any(fit.job.on_folds for fit, _ in fits):
        return decision
    rows = _unseen_rows(context)
    singles = np.zeros((context.folds.per_pass, len(rows), len(context.table.classes)))
    for fit, weight in fits:
        outputs = np.array([member.outputs(rows) for member in fit.members])
        if len(outputs) != len(singles):
            outputs = outputs.mean(axis=0)
        singles += weight * outputs
    calibration = decision.calibration or Calibration(1.0)
    sharpness = round(calibration.sharpness * _sharpening(singles), 4)
    return replace(decision, calibration=replace(calibration, sharpness=sharpness))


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


def _sharpening(singles: np.ndarray) -> float:
    """Find the sharpness at which the mean of (models, rows, classes) has the models' entropy."""
    mean = singles.mean(axis=0)
    wanted = special.entr(singles).mean()

    def excess_entropy(sharpness: float) -> float:
        return float(special.entr(Calibration(sharpness).apply(mean)).mean() - wanted)

    if excess_entropy(1) <= 0:
        return 1.0
    if excess_entropy(_SHARPEST) >= 0:
        return _SHARPEST
    return float(optimize.brentq(excess_entropy, 1, _SHARPEST, xtol=1e-4))

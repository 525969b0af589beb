"""One setting, fitted and scored as `train` does it, without MLflow."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trialbook.evaluation.evaluated_model import EvaluatedModel, evaluate_fits
from trialbook.families.registry import get_family
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.dataset import Dataset, prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.tuning.trial import TrialJob, checked
from trialbook.verdicts.difference import Difference

Shares = dict[str, float]


def evaluated_on(dataset: Dataset, family: str, **given: Any) -> EvaluatedModel:
    known = get_family(family, dataset.task.name)
    params = known.complete(known.parse(given))
    context = dataset.job_context(dataset.task.needs_folds)
    decision = dataset.task.plain_decision()
    errors = None
    held = None
    if dataset.task.needs_folds:
        held = checked(TrialJob(family, params)(context, threading.Event()), family)
        decision, errors = choose_decision(held, context)
    fit = FinalFitJob(family, params)(context, threading.Event())
    return evaluate_fits(dataset, family, [(fit, 1.0)], decision, errors, held)


def trained(
    table: Any, family: str, params: Mapping[str, Any] | None = None, **options: Any
) -> EvaluatedModel:
    return evaluated_on(prepare_dataset(table, Settings.of(options)), family, **params or {})


def shares(found: Mapping[str, Sequence[Any]]) -> Shares:
    return {name: float(np.mean(outcomes)) for name, outcomes in found.items()}


def is_told_apart(difference: Difference | None) -> bool:
    return difference is not None and difference.verdict in ("a_better", "b_better")


def line(x: np.ndarray, y: np.ndarray, fitted: np.ndarray, held: np.ndarray) -> Predictions:
    """Fit a line through one column. Through a column of zeros, it is the mean."""
    design = np.column_stack([x, np.ones(len(x))])
    predicted = design[held] @ np.linalg.lstsq(design[fitted], y[fitted])[0]
    return Predictions(y[held], predicted[:, None], predicted)

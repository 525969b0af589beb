"""`train`: one setting, fitted on the training rows and scored on the test rows."""

import math
from contextlib import closing
from typing import Any

from trialbook.evaluation.evaluated_model import evaluate_fits
from trialbook.families.custom import estimator_label
from trialbook.families.parameters import AUTO, COUNT_LOSSES, TARGET_TRANSFORM, Params
from trialbook.families.registry import CUSTOM, family_name, get_family
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.reporting.results import TrainResult
from trialbook.reporting.run_report import label_of, model_report
from trialbook.selection.chosen import finish_chosen
from trialbook.tasks.metric import Metric
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publish_alone
from trialbook.tuning.runners import Runner, ThreadRunner
from trialbook.tuning.trial import TrialJob, checked

_DECIDING_ROWS = 20_000  # of a fold, on which the target's logarithm is tried


def train(call: Invocation, model: Any, source: Any, given: Params) -> TrainResult:
    name = family_name(model) if isinstance(model, str) else CUSTOM
    dataset = prepare_dataset(source, call.settings)
    family = get_family(name, dataset.task.name)
    given = family.parse(given if name != CUSTOM else given | {"estimator": model})
    params = family.complete(given)
    defaults = family.complete({})
    family.check_device(call.settings.device)
    context = dataset.job_context(with_folds=False)
    context.check(family, params)
    is_open = "target_transform" in family.options and "target_transform" not in given
    tries_log = context.shape.skewed and is_open and params.get("loss") not in COUNT_LOSSES
    if tries_log or dataset.task.needs_folds:
        context = dataset.job_context()

    with closing(ThreadRunner(context)) as runner:
        if tries_log:
            params = _with_best_transform(runner, name, params, dataset.task.metric)
        held = None
        decision = dataset.task.plain_decision()
        errors = None
        if dataset.task.needs_folds:
            trial = runner.run(TrialJob(name, params))
            held = checked(trial, name)
            decision, errors = choose_decision(held, context)
            # The decision suits the model as the folds settled it, such as with their sharpness.
            params |= {key: trial.record.params[key] for key in params if params[key] == AUTO}
        fit = runner.run(FinalFitJob(name, params))
        evaluated = evaluate_fits(dataset, name, [(fit, 1.0)], decision, errors, held)
        finish_chosen(evaluated, runner.run)

    own = {key: value for key, value in given.items() if value != defaults.get(key)}
    evaluated.label = label_of(name, own) if name != CUSTOM else estimator_label(given["estimator"])
    report = model_report(evaluated)
    return TrainResult.of(report, publish_alone(call, report))


def _with_best_transform(runner: Runner, family: str, params: Params, metric: Metric) -> Params:
    """Let the folds decide between the target and its logarithm."""

    def loss(setting: Params) -> float:
        score = runner.run(TrialJob(family, setting, rows=_DECIDING_ROWS)).record.score
        return math.inf if score is None else metric.sign * score

    return min((params | {"target_transform": word} for word in TARGET_TRANSFORM.words), key=loss)

"""`train`: one setting, fitted on the training rows and scored on the test rows."""

import uuid
from contextlib import closing
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.recipe import Finalist
from trialbook.families.parameters import Params
from trialbook.families.registry import family_name, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.models.model import Decision
from trialbook.reporting.results import TrainResult
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.classification.calibration import choose_decision
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publishing
from trialbook.tuning.runners import ThreadRunner
from trialbook.tuning.trial import TrialJob


def train(call: Invocation, model: Any, source: Any, given: Params) -> TrainResult:
    if isinstance(model, str):
        family = get_family(family_name(model))
    else:
        family, given = get_family("custom"), given | {"estimator": model}
    params = family.complete(family.parse(given))
    family.check_device(call.settings.device)
    dataset = prepare_dataset(source, call.settings)
    metric = METRICS[call.settings.metric]
    tunes_threshold = bool(metric.of_confusion) and dataset.positive is not None
    fold_cache = dataset.fold_cache(with_folds=tunes_threshold)
    fold_cache.check(family, params)
    with closing(ThreadRunner(fold_cache)) as runner:
        decision = Decision(positive=dataset.positive)
        if tunes_threshold:
            job = TrialJob(family.name, params, metric.name, dataset.positive)
            record, held = runner.submit(job).result()
            if not held:
                raise InputError(f"The {family.name} model cannot be fitted. {record.reason}")
            decision = choose_decision(held, metric, dataset.positive)
        refit = runner.submit(FinalFitJob(family.name, params)).result()
    return publish_alone(call, Finalist.of(dataset, refit, decision), [])


def publish_alone(
    call: Invocation, finalist: Finalist, warnings: list[Notice], **tags: Any
) -> TrainResult:
    dataset, evaluated, key = finalist.dataset, finalist.evaluated, uuid.uuid4().hex
    warnings = [*warnings, *dataset.warnings, *evaluated.warnings]
    with publishing(call, dataset) as publisher:
        name = f"{evaluated.params.get('estimator', evaluated.family)} on {dataset.table.name}"
        publisher.open(key, "train", name, **tags)
        run = publisher.submit(
            key, finalist, RunReport("", evaluated, finalist.in_words(), warnings)
        )
        publisher.finish(run, register=True)
    return TrainResult(**run.result_fields())

"""`train`: one setting, fitted on the training rows and scored on the test rows."""

import uuid
from contextlib import closing
from typing import Any

from trialbook.evaluation.calibration import choose_decision
from trialbook.evaluation.findings import Findings
from trialbook.evaluation.metrics import METRICS
from trialbook.models.model import Decision
from trialbook.models.parameters import Params
from trialbook.models.registry import family_name, get_family
from trialbook.problems import InputError, Notice
from trialbook.tuning.refit import RefitJob
from trialbook.tuning.runners import ThreadRunner
from trialbook.tuning.trial import TrialJob
from trialbook.workflows.call import Call
from trialbook.workflows.finalist import Finalist
from trialbook.workflows.problem import pose
from trialbook.workflows.publishing import publishing
from trialbook.workflows.results import TrainResult


def train(call: Call, model: Any, source: Any, given: Params) -> TrainResult:
    if isinstance(model, str):
        family = get_family(family_name(model))
    else:
        family, given = get_family("custom"), given | {"estimator": model}
    params = family.complete(family.parse(given))
    family.check_device(call.settings.device)
    problem = pose(source, call.settings)
    metric = METRICS[call.settings.metric]
    tunes_threshold = bool(metric.of_confusion) and problem.positive is not None
    bench = problem.bench(with_folds=tunes_threshold)
    bench.check(family, params)
    with closing(ThreadRunner(bench)) as runner:
        decision = Decision(positive=problem.positive)
        if tunes_threshold:
            job = TrialJob(family.name, params, metric.name, problem.positive)
            record, held = runner.submit(job).result()
            if not held:
                raise InputError(f"The {family.name} model cannot be fitted. {record.reason}")
            decision = choose_decision(held, metric, problem.positive)
        refit = runner.submit(RefitJob(family.name, params)).result()
    return publish_alone(call, Finalist.of(problem, refit, decision), [])


def publish_alone(
    call: Call, finalist: Finalist, warnings: list[Notice], **tags: Any
) -> TrainResult:
    problem, outcome, key = finalist.problem, finalist.outcome, uuid.uuid4().hex
    warnings = [*warnings, *problem.warnings, *outcome.warnings]
    with publishing(call, problem) as publisher:
        name = f"{outcome.params.get('estimator', outcome.family)} on {problem.table.name}"
        publisher.open(key, "train", name, **tags)
        run = publisher.submit(key, finalist, Findings("", outcome, finalist.in_words(), warnings))
        publisher.finish(run, register=True)
    return TrainResult(**run.result_fields())

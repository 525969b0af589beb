"""`rerun`: make a run's model again from what was logged, and say whether the scores agree."""

import math
import os
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import evaluate_fits
from trialbook.evaluation.recipe import settings_of
from trialbook.families.registry import CUSTOM
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.io.urls import is_database_url
from trialbook.reporting.results import TrainResult
from trialbook.reporting.run_report import model_report
from trialbook.settings import options_for
from trialbook.tracking.fetching import fetch_model, fetch_run, present_path
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import MODEL_TAG
from trialbook.tracking.publishing import publish_alone
from trialbook.tuning.runners import ThreadRunner
from trialbook.versions import library_versions


def rerun(call: Invocation, run_id: str, source: Any) -> TrainResult:
    run = fetch_run(run_id)
    run_id = run.run_id
    recipe = run.recipe
    given = call.settings
    table = recipe["table"] | {"path": present_path(recipe["table"]["path"], run)}
    test_data = given.test_data or present_path(recipe["test_data"], run)
    if (source is None and table["name"] == "DataFrame") or test_data == "DataFrame":
        raise InputError(
            f"The run {run_id} read a DataFrame, which is not logged. Save it as a file and give "
            "that after the run id, and test rows with --test-data."
        )
    for path, how in ((source or table["path"], "after the run id"), (test_data, "as --test-data")):
        is_stored = path and path in (table["path"], recipe["test_data"])
        if is_stored and not (is_database_url(path) or os.path.exists(path)):
            raise InputError(f"The run read {path}, which is gone. Give its new path {how}.")
    own = {name: given[name] for name in options_for("rerun")} | {"test_data": test_data}
    dataset = prepare_dataset(source or table["path"], replace(settings_of(recipe), **own))
    if recipe["decision"].get("positive") is not None and len(dataset.table.classes) != 2:
        raise InputError(
            f"The table has changed since run {run_id}: it has more classes. Train afresh."
        )
    saved = cache(lambda: fetch_model(run.tags[MODEL_TAG]).model)
    estimators = (
        (_refittable(member.native) for member in saved().members if member.family == CUSTOM)
        if any("estimator" in each["params"] for each in recipe["members"])
        else iter(())
    )
    jobs = [
        FinalFitJob(
            each["family"],
            {"estimator": next(estimators)} if "estimator" in each["params"] else each["params"],
            each["rows"],
            on_folds=each.get("on_folds", False),
        )
        for each in recipe["members"]
    ]
    decision = dataset.task.load_decision(recipe["decision"])
    with closing(
        ThreadRunner(dataset.job_context(with_folds=any(job.on_folds for job in jobs)))
    ) as runner:
        fits = [
            (runner.run(job), each["weight"])
            for job, each in zip(jobs, recipe["members"], strict=True)
        ]
        evaluated = evaluate_fits(
            dataset,
            recipe["family"],
            fits,
            decision,
            saved().error_model if decision.coverage else None,
        )
        if dataset.settings.refit:
            evaluated.refit(runner.run)
    report = model_report(evaluated)
    moved = _disagreement(run_id, run.metrics, evaluated.metrics)
    changes = _changes(recipe, dataset.table.digest, given.device, test_data)
    conclusion = "" if moved else f"This reproduces the metrics of run {run_id}."
    report = replace(report, warnings=[*changes, *moved, *report.warnings], conclusion=conclusion)
    evaluated.label = str(evaluated.params.get("estimator", ""))
    return TrainResult.of(report, publish_alone(call, report, rerun_of=run_id))


def _refittable(estimator: Any) -> Any:
    try:
        estimator.get_params()
    except AttributeError as error:
        raise InputError(
            f"The run's estimator was saved by another version of its library ({error}). Install "
            "the model's requirements.txt, or train it afresh."
        ) from None
    return estimator


def _changes(recipe: dict[str, Any], digest: str, device: str, test_data: Any) -> list[Notice]:
    found = []
    if digest != recipe["table"]["digest"]:
        what = f"The table {recipe['table']['name']} has"
        if test_data:  # the digest covers both tables
            what = (
                f"The test rows in {os.path.basename(test_data)}, or the training rows, have"
                if recipe["test_data"]
                else "With other test rows, the split has"
            )
        message = (
            f"{what} changed since the run: the digest was "
            f"{recipe['table']['digest']} and is now {digest}. This rerun uses the rows as they "
            "are now."
        )
        found.append(Notice("table_changed", None, message))
    then = recipe["versions"] | {"the device": recipe["device"]}
    now = library_versions() | {"the device": device}
    if changed := [
        f"{k} was {v} and is now {now.get(k)}" for k, v in then.items() if now.get(k) != v
    ]:
        message = (
            f"A version has changed since the run, which can move results: {'; '.join(changed)}."
        )
        found.append(Notice("version_changed", None, message))
    return found


def _disagreement(run_id: str, logged: dict[str, float], found: dict[str, float]) -> list[Notice]:
    moved = [
        f"{name} was {logged[name]:.6g} and is now {value:.6g}"
        for name, value in found.items()
        if name in logged
        and name.startswith(("test_", "threshold"))
        and not name.endswith(("_low", "_high"))
        if not math.isclose(value, logged[name], rel_tol=1e-6, abs_tol=1e-12)
    ]
    message = f"The metrics of run {run_id} are not reproduced: {'; '.join(moved)}."
    return [Notice("not_reproduced", None, message)] if moved else []

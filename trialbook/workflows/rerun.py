"""`rerun`: make a run's model again from what was logged, and say whether the scores agree."""

import math
import os
from dataclasses import replace
from functools import cache, partial
from typing import Any

from trialbook.data.loading import identify
from trialbook.errors import InputError, Notice
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.recipe import precedent_of, settings_of
from trialbook.families.registry import CUSTOM
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.io.urls import is_database_url
from trialbook.models.model import Model
from trialbook.pipeline.plan import Plan
from trialbook.pipeline.steps import carry_out
from trialbook.pipeline.unsearched import Repetition
from trialbook.problems.interface import PROBLEMS
from trialbook.reporting.results import TrainResult
from trialbook.reporting.run_report import RunReport
from trialbook.settings import options_for
from trialbook.tasks.stored import load_decision, load_task
from trialbook.tracking.fetching import fetch_model, fetch_run, present_path
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import MODEL_TAG
from trialbook.tracking.observer import Tracking
from trialbook.versions import library_versions

_TOLERANCE = 1e-6  # relative, within which a score counts as reproduced


def rerun(call: Invocation, run_id: str, source: Any) -> TrainResult:
    run = fetch_run(run_id)
    recipe = run.recipe
    if not recipe["settings"]["test_size"]:
        raise InputError(
            f"The run {run.run_id} is an estimator's fit, with no test scores to reproduce. Fit "
            "the estimator again, or `retrain` its model."
        )
    given = call.settings
    table = recipe["table"]
    if source is None:
        stored = "DataFrame" if table["name"] == "DataFrame" else table["path"]
        source = _stored_source(stored, run, "after the run id")
    test_data = given.test_data
    if test_data is None:
        test_data = _stored_source(recipe["test_data"], run, "as --test-data")
    options = {name: given[name] for name in options_for("rerun")} | {"test_data": test_data}
    if given.related is None:
        options["related"] = _stored_related(run)
    settings = replace(settings_of(recipe), **options)

    precedent = precedent_of(run, "rerun")
    if test_data is not None:
        precedent = replace(precedent, test_rows=None)
    plan = Plan(source, settings, _repetition(run), PROBLEMS[recipe["problem"]], precedent)
    return carry_out(plan, Tracking(call, {"rerun_of": run.run_id}, partial(_beside_run, run)))


def _beside_run(run: LoggedRun, report: RunReport) -> RunReport:
    """Add to a report what differs from the run that it repeats."""
    dataset = report.evaluated.dataset
    moved = _disagreement(run, report.evaluated.metrics)
    changes = _changed_table(run.recipe, dataset)
    if run.recipe.get("has_earlier_rules"):
        changes = [_changed_rules(run, is_same_table=not changes)]
    changes += _changed_versions(run.recipe, dataset.settings.device)
    conclusion = "" if moved else f"This reproduces the metrics of run {run.run_id}."
    return replace(report, warnings=[*changes, *moved, *report.warnings], conclusion=conclusion)


def own_estimators(model: Model) -> list[Any]:
    """Give the user's own estimators among a saved model's members, to be fitted again."""
    estimators = [member.native for member in model.members if member.family == CUSTOM]
    try:
        for estimator in estimators:
            estimator.get_params()
    except AttributeError as error:
        raise InputError(
            f"The run's estimator was saved by another version of its library ({error}). Install "
            "the model's requirements.txt, or train it afresh."
        ) from None
    return estimators


def _stored_source(stored: str | None, run: LoggedRun, how_to_give: str) -> str | None:
    """Say where a table that the run read is now."""
    if stored == "DataFrame":
        raise InputError(
            f"The run {run.run_id} read a DataFrame, which is not logged. Save it as a file, and "
            f"give that {how_to_give}."
        )
    path = present_path(stored, run)
    if path and not (is_database_url(path) or os.path.exists(path)):
        raise InputError(f"The run read {path}, which is gone. Give its new path {how_to_give}.")
    return path


def _stored_related(run: LoggedRun) -> Any:
    """A name that is no path is that of a sheet, or of a database's table."""

    def present(stored: str) -> str | None:
        is_part = stored != "DataFrame" and not os.path.isabs(stored)
        return stored if is_part else _stored_source(stored, run, "with --related")

    related = run.recipe.get("related")
    if isinstance(related, dict):
        return {name: present(stored) for name, stored in related.items()}
    return related and [present(stored) for stored in related]


def _repetition(run: LoggedRun) -> Repetition:
    """Estimators and the model of the errors come from the saved model, and all else from the
    recipe."""
    recipe = run.recipe
    saved = cache(lambda: fetch_model(run.tags[MODEL_TAG]).model)
    estimators = []
    if any("estimator" in member["params"] for member in recipe["members"]):
        estimators = own_estimators(saved())
    jobs = []
    for member in recipe["members"]:
        params = member["params"]
        if "estimator" in params:
            params = {"estimator": estimators.pop(0)}
        on_folds = member.get("on_folds", False)
        job = FinalFitJob(member["family"], params, member["rows"], on_folds=on_folds)
        jobs.append((job, member["weight"]))

    refitted = recipe["worked_out"]["refit"]
    if recipe.get("has_earlier_rules") and recipe.get("folds"):
        # Its calibration and cuts were chosen for the outputs that those rules gave.
        return Repetition(recipe["family"], jobs, None, None, was_refitted=refitted)
    decision = load_decision(load_task(recipe["task"]), recipe["decision"])
    classes = None if recipe["decision"].get("positive") is None else 2
    errors = saved().error_model if decision.coverage else None
    kinds = {column.name: column.kind for column in saved().columns} if errors else {}
    return Repetition(recipe["family"], jobs, decision, classes, errors, kinds, refitted)


def _changed_rules(run: LoggedRun, is_same_table: bool) -> Notice:
    message = (
        f"The run {run.run_id} was made under an earlier release's rules. This rerun has its "
        "split and settings, and follows today's rules, so the scores may differ."
    )
    if not is_same_table:
        message += " The table's values differ too, by those rules or because it has changed."
    return Notice("rules_changed", None, message)


def _changed_table(recipe: dict[str, Any], dataset: Dataset) -> list[Notice]:
    """The digest covers the test table too."""
    old = recipe["table"]["digest"]
    new = dataset.table.digest
    if new == old:
        return []
    test_data = dataset.settings.test_data
    if test_data is None:
        what = f"The table {recipe['table']['name']} has"
    elif recipe["test_data"]:
        what = f"The test rows in {identify(test_data)[0]}, or the training rows, have"
    else:
        what = "With other test rows, the split has"
    message = (
        f"{what} changed since the run: the digest was {old} and is now {new}. This rerun uses the "
        "rows as they are now."
    )
    return [Notice("table_changed", None, message)]


def _changed_versions(recipe: dict[str, Any], device: str) -> list[Notice]:
    then = recipe["versions"] | {"the device": recipe["device"]}
    now = library_versions() | {"the device": device}
    changed = [
        f"{name} was {version} and is now {now.get(name)}"
        for name, version in then.items()
        if now.get(name) != version
    ]
    message = f"A version has changed since the run, which can move results: {'; '.join(changed)}."
    return [Notice("version_changed", None, message)] if changed else []


def _disagreement(run: LoggedRun, scores: dict[str, float]) -> list[Notice]:
    moved = []
    for name, value in scores.items():
        logged = run.metrics.get(name, value)
        is_score = name.startswith(("test_", "threshold")) and not name.endswith(("_low", "_high"))
        if is_score and not math.isclose(value, logged, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2):
            moved.append(f"{name} was {logged:.6g} and is now {value:.6g}")
    message = f"The metrics of run {run.run_id} are not reproduced: {'; '.join(moved)}."
    return [Notice("not_reproduced", None, message)] if moved else []

"""`rerun`: make a run's model again from what was logged, and say whether the scores agree."""

import math
import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.recipe import Finalist
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.models.saved import load_decision
from trialbook.reporting.results import TrainResult
from trialbook.settings import Settings
from trialbook.tracking.fetching import fetch_model, fetch_recipe
from trialbook.tracking.invocation import Invocation
from trialbook.tuning.runners import ThreadRunner
from trialbook.versions import library_versions
from trialbook.workflows.train import publish_alone


def rerun(call: Invocation, run_id: str, source: Any) -> TrainResult:
    recipe, logged, model_uri = fetch_recipe(run_id)
    table, given = recipe["table"], call.settings
    test_data = given.test_data or recipe["test_data"]
    if (source is None and table["name"] == "DataFrame") or test_data == "DataFrame":
        raise InputError(
            f"The run {run_id} read a DataFrame, which is not logged. Save it as a file and give "
            "that after the run id, and test rows with --test-data."
        )
    for path, how in ((source or table["path"], "after the run id"), (test_data, "as --test-data")):
        if path in (table["path"], recipe["test_data"]) and path and not os.path.exists(path):
            raise InputError(f"The run read {path}, which is gone. Give its new path {how}.")
    own = {name: getattr(given, name) for name in ("plots", "experiment", "register", "device")}
    settings = Settings.of(recipe["settings"] | own | {"test_data": test_data})
    dataset = prepare_dataset(
        source or table["path"], replace(settings, plot_features=given.plot_features)
    )
    with closing(ThreadRunner(dataset.fold_cache(with_folds=False))) as runner:
        refits = []
        for member in recipe["members"]:
            params = member["params"]
            if "estimator" in params:
                saved: Any = fetch_model(model_uri).members[0].predictor
                params = {"estimator": saved.estimator}
            refits.append(
                runner.submit(FinalFitJob(member["family"], params, member["rows"])).result()
            )
    weights = [member["weight"] for member in recipe["members"]]
    decision = load_decision(recipe["decision"])
    if decision.positive is not None and dataset.positive is None:
        raise InputError(
            f"The table has changed since run {run_id}: it has more classes. Train afresh."
        )
    finalist = Finalist.mixed(dataset, recipe["family"], refits, weights, decision)
    warnings = _changes(recipe, dataset.table.digest, given.device)
    warnings += _disagreement(run_id, logged, finalist.evaluated.metrics)
    result = publish_alone(call, finalist, warnings, rerun_of=run_id)
    if not any(notice.code == "not_reproduced" for notice in warnings):
        result._report.verdict += f" This reproduces the metrics of run {run_id}."
    return result


def _changes(recipe: dict[str, Any], digest: str, device: str) -> list[Notice]:
    found = []
    if digest != recipe["table"]["digest"]:
        message = (
            f"The table {recipe['table']['name']} has changed since the run: its digest was "
            f"{recipe['table']['digest']} and is now {digest}. This rerun uses it as it is now."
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
        if name in logged and name != "fit_seconds" and not name.endswith(("_low", "_high"))
        if not math.isclose(value, logged[name], rel_tol=1e-6, abs_tol=1e-9)
    ]
    message = f"The metrics of run {run_id} are not reproduced: {'; '.join(moved)}."
    return [Notice("not_reproduced", None, message)] if moved else []

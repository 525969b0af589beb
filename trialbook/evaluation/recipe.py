"""All that makes a model again, and that tells two runs apart: the artifact `run.json`."""

import hashlib
from dataclasses import asdict
from typing import Any

from trialbook.data.table import LeftOut
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.custom import describe
from trialbook.settings import Settings
from trialbook.tasks.stored import saved_task
from trialbook.versions import FORMAT, library_versions

RECIPE_FILE = "run.json"
_OF_THE_STUDY = ("trials", "seconds", "prefer", "pruning", "vary", "search_params")  # for `retrain`


def recipe_of(evaluated: EvaluatedModel) -> dict[str, Any]:
    table = evaluated.table
    settings = evaluated.dataset.settings
    members = [
        {
            "family": fit.job.family,
            "weight": weight,
            "params": describe(fit.job.params),
            "rows": fit.job.rows,
            "on_folds": fit.job.on_folds,
        }
        for fit, weight in evaluated.fits
    ]
    test_data = settings.test_data
    dropped = [column.name for column in table.columns if column.reason is LeftOut.DROPPED]
    as_understood = {
        "features": list(table.requested),
        "drop": dropped or list(settings.drop),  # a forecast's table has none of the user's columns
        "metric": stored_metric(evaluated),
        "cost": getattr(evaluated.task, "costs", None),
    }
    return {
        "format": FORMAT,
        "family": evaluated.family,
        "members": members,
        "decision": asdict(evaluated.model.decision),
        "table": {
            "name": table.name,
            "path": table.path,
            "digest": table.digest,
            "rows": len(table),
        },
        "task": saved_task(evaluated.task),
        "features": [column.name for column in table.features],
        "columns": {
            column.name: {"kind": column.kind, "digest": digest}
            for column, digest in zip(table.columns, table.column_digests, strict=True)
        },
        "labels": hashlib.sha256(table.labels.tobytes()).hexdigest()[:16],
        "test_data": test_data if isinstance(test_data, str | None) else "DataFrame",
        "settings": settings.for_rerun() | as_understood,
        "study": {name: settings[name] for name in _OF_THE_STUDY},
        "folds": _folds_of(evaluated),
        "device": settings.device,
        "versions": library_versions(),
    }


def stored_metric(evaluated: EvaluatedModel) -> str | None:
    """Give the metric's name, unless it was a function, which no name brings back."""
    is_named = isinstance(evaluated.dataset.settings.metric, str | None)
    return evaluated.task.metric.name if is_named else None


def without_nan(value: Any) -> Any:
    """JSON has no NaN, and PostgreSQL's tools refuse one."""
    if isinstance(value, dict):
        return {name: without_nan(part) for name, part in value.items()}
    if isinstance(value, list):
        return [without_nan(part) for part in value]
    return None if value != value else value


def _folds_of(evaluated: EvaluatedModel) -> dict[str, Any] | None:
    if not evaluated.out_of_fold:
        return None
    scores = evaluated.task.fold_scores(evaluated.out_of_fold)
    return {"held_share": evaluated.dataset.folds.held_share, "scores": without_nan(scores)}


def settings_of(recipe: dict[str, Any]) -> Settings:
    """Give the settings that repeat the run."""
    return Settings.restored(recipe["settings"], recipe["format"])

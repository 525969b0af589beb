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


def recipe_of(evaluated: EvaluatedModel) -> dict[str, Any]:
    table = evaluated.table
    settings = evaluated.dataset.settings
    task = evaluated.task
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
    held = evaluated.out_of_fold
    dropped = [column.name for column in table.columns if column.reason is LeftOut.DROPPED]
    named = isinstance(settings.metric, str | None)
    own = {
        "features": list(table.requested),
        "drop": dropped,
        "metric": task.metric.name if named else None,
        "cost": task.costs,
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
        "task": saved_task(task),
        "features": [column.name for column in table.features],
        "columns": {
            column.name: {"kind": column.kind, "digest": digest}
            for column, digest in zip(table.columns, table.column_digests, strict=True)
        },
        "labels": hashlib.sha256(table.labels.tobytes()).hexdigest()[:16],
        "test_data": test_data if isinstance(test_data, str | None) else "DataFrame",
        "settings": settings.for_rerun() | own,
        "folds": held
        and {
            "held_share": evaluated.dataset.folds.held_share,
            "scores": without_nan(task.fold_scores(held)),
        },
        "device": settings.device,
        "versions": library_versions(),
    }


def without_nan(value: Any) -> Any:
    """JSON has no NaN, and PostgreSQL's tools refuse one."""
    if isinstance(value, dict):
        return {name: without_nan(each) for name, each in value.items()}
    if isinstance(value, list):
        return [without_nan(each) for each in value]
    return None if value != value else value


def settings_of(recipe: dict[str, Any]) -> Settings:
    """Give the settings that repeat the run."""
    return Settings.restored(recipe["settings"], recipe["format"])

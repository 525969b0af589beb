"""All that makes a model again, and that tells two runs apart: the artifact `run.json`."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from trialbook.data.digest import bytes_of
from trialbook.data.loading import identify
from trialbook.data.table import LeftOut, formulas_of
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.families.custom import describe
from trialbook.fitting.precedent import Precedent
from trialbook.io.urls import is_database_url
from trialbook.settings import Settings
from trialbook.tasks.stored import saved_task
from trialbook.versions import FORMAT, library_versions

RECIPE_FILE = "run.json"
_OF_THE_STUDY = ("trials", "seconds", "prefer", "pruning", "vary")  # for `retrain`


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
            "tuned": fit.job.tuned and describe(fit.job.tuned),
        }
        for fit, weight in evaluated.fits
    ]
    test_data = settings.test_data
    dropped = [column.name for column in table.columns if column.reason is LeftOut.DROPPED]
    # These are what the user asked too, in a form that JSON can hold.
    as_understood = {
        "features": list(table.requested or settings.features),
        "drop": dropped or list(settings.drop),  # a forecast's table has none of the user's columns
        "metric": stored_metric(evaluated),
        "cost": evaluated.task.costs or settings.cost,
        "derive": settings.derive or formulas_of(table.columns),  # `load_table` may have had it
    }
    if settings.related:  # these may name the other tables' columns too
        as_understood |= {"features": list(settings.features), "drop": list(settings.drop)}
    of_the_search = {
        "search_params": evaluated.search_params,
        "families": _names_among(settings.families),
    }
    return {
        "format": FORMAT,
        "problem": evaluated.problem.name,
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
        "labels": hashlib.sha256(bytes_of(table.labels)).hexdigest()[:16],
        "test_data": test_data if isinstance(test_data, str | None) else "DataFrame",
        "related": _stored_sources(settings.related),
        "settings": settings.for_rerun() | as_understood,
        "worked_out": {
            "target": table.target,
            "split_plan": evaluated.split.plan.to_dict(),
            "refit": evaluated.refitted is not None,
            "of_problem": evaluated.dataset.worked_out,
        },
        "study": {name: settings[name] for name in _OF_THE_STUDY} | of_the_search,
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


def _stored_sources(related: Any) -> Any:
    """Give files by their absolute paths, and no password. A DataFrame is only named."""

    def stored(table: Any) -> str:
        name, path = identify(table)
        is_part = path and not is_database_url(table) and not os.path.exists(path)
        return str(table) if is_part else path or name

    if isinstance(related, Mapping):
        return {str(name): stored(table) for name, table in related.items()}
    return related and [stored(table) for table in related]


def _names_among(families: Any) -> list[str] | None:
    """A user's own estimators have no name that brings them back."""
    if isinstance(families, Mapping):
        families = list(families.values())
    if not isinstance(families, list | tuple):
        families = [families]
    return [family for family in families if isinstance(family, str)] or None


def _folds_of(evaluated: EvaluatedModel) -> dict[str, Any] | None:
    if not evaluated.out_of_fold:
        return None
    scores = evaluated.task.fold_scores(evaluated.out_of_fold)
    return {"held_share": evaluated.dataset.folds.held_share, "scores": without_nan(scores)}


def settings_of(recipe: dict[str, Any]) -> Settings:
    """Give the options that the run was given."""
    return Settings.restored(recipe["settings"])


def precedent_of(run: LoggedRun, command: str) -> Precedent:
    """Give what the run worked out, for a command that repeats it."""
    recipe = run.recipe
    task = recipe["task"]
    test_rows = None
    if run.test is not None and "row" in run.test and not recipe["test_data"]:
        test_rows = run.test.set_index("row")["true"]
    is_of_format_3 = recipe["format"] == 3 and not recipe["has_earlier_rules"]
    return Precedent(
        command,
        target=recipe["worked_out"]["target"],
        task=task["name"],
        positive=None if task.get("positive") is None else task["classes"][task["positive"]],
        split_plan=recipe["worked_out"]["split_plan"],
        features=tuple(recipe["features"]) if is_of_format_3 else None,
        test_rows=test_rows,
        of_problem=recipe["worked_out"].get("of_problem", {}),
        digest=None if recipe.get("has_earlier_rules") else recipe["table"]["digest"],
    )

"""Models and runs, back out of MLflow."""

import json
import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from trialbook.errors import InputError, one_line
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.old_recipes import upgraded
from trialbook.evaluation.prediction_tables import OUT_OF_FOLD_FILE, TEST_FILE
from trialbook.evaluation.recipe import RECIPE_FILE
from trialbook.io.urls import is_database_url
from trialbook.logins import without_secrets
from trialbook.tracking.connection import ask
from trialbook.tracking.location import (
    STORE_REMEDY,
    folder_of_store,
    local_path,
    sqlite_file,
    store_exists,
    tracking_uri,
)
from trialbook.tracking.messages import (
    KIND_TAG,
    MODEL_TAG,
    FindChildRuns,
    FindHolder,
    FindModel,
    FindModelRecord,
    FindRun,
    FoundModel,
    FoundRun,
    MetricHistory,
    ModelRecord,
    Version,
)
from trialbook.tracking.opening import open_model
from trialbook.versions import check_format

_RUN_REMEDY = "Give a run id that trialbook printed, from the folder or the store that it used."
_MODEL_REMEDY = "Give the model URI that a run printed, from the folder or the store that it used."
_REPORT = "report.html"
_FOLDS_OF_FORMAT_1 = 5  # at most, in each of its one to three passes


@dataclass(frozen=True, eq=False)
class FetchedModel(KnownModel):
    found: FoundModel
    model_id: str | None
    run_id: str | None

    @cached_property
    def record(self) -> ModelRecord:
        """What the store in use knows of it: nothing, if it was logged in another."""
        known = ModelRecord(None, [])
        if self.model_id and store_exists():
            query = FindModelRecord(self.model_id, self.run_id)
            known = ask(query, f"The model {self.uri}", STORE_REMEDY)
        if self.found.version and self.found.version not in known.versions:
            known.versions.append(self.found.version)
        return known

    @cached_property
    def run(self) -> LoggedRun | None:
        """The run that made it, if the store in use has that."""
        try:
            return fetch_run(self.run_id) if self.run_id else None
        except InputError:
            return None


def fetch_model(uri: str) -> FetchedModel:
    shown_uri = without_secrets(uri)
    with tempfile.TemporaryDirectory() as scratch:
        if os.path.isdir(uri):
            found = FoundModel(uri, os.path.abspath(uri), None)
        else:
            in_store = uri.startswith(("models:", "runs:"))
            found = ask(FindModel(uri, scratch), f"The model {uri}", _MODEL_REMEDY, in_store)
        root = Path(found.folder)
        if not (root / "data" / "model" / "model.json").exists():
            raise InputError(f"{shown_uri} is not a trialbook model. {_MODEL_REMEDY}")
        described = _description(root / "MLmodel", shown_uri)
        model = open_model(root / "data" / "model", shown_uri)
    metadata = described.get("metadata") or {}
    return FetchedModel(
        model, shown_uri, metadata, found, described.get("model_id"), described.get("run_id")
    )


def fetch_holder(name: str, alias: str) -> Version | None:
    return ask(FindHolder(name, alias), f"The alias {name}@{alias}", STORE_REMEDY, False)


def fetch_run(given: str) -> LoggedRun:
    """Fetch a finished run by its id, the first characters of that, or its name."""
    with tempfile.TemporaryDirectory() as scratch:
        query = FindRun(given, [RECIPE_FILE, TEST_FILE, OUT_OF_FOLD_FILE], scratch)
        run = ask(query, f"The run {given}", _RUN_REMEDY)
        _check_has_model(run)
        folder = Path(run.folder)
        if run.tags.get(KIND_TAG) == "fit" and not (folder / RECIPE_FILE).exists():
            raise InputError(
                f"The run {given} is an estimator's fit, from a release that stored no recipe for "
                "those. Fit the estimator again."
            )
        try:
            recipe = json.loads((folder / RECIPE_FILE).read_text("utf-8"))
            check_format(recipe["format"], f"The run {run.run_id}")
            tables = {
                name: pd.read_parquet(folder / name)
                for name in (TEST_FILE, OUT_OF_FOLD_FILE)
                if (folder / name).exists()
            }
        except OSError as error:
            raise InputError(
                f"The run {given} cannot be loaded: {one_line(error)}. {_RUN_REMEDY}"
            ) from None
    if recipe["format"] == 1:
        recipe["folds"] = _folds_of_format_1(run.run_id)
    if recipe["format"] <= 3:
        recipe = upgraded(recipe)
    return LoggedRun(
        run.run_id,
        run.name,
        recipe,
        run.metrics,
        tables.get(TEST_FILE),
        tables.get(OUT_OF_FOLD_FILE),
        run.tags,
        run.artifact_uri,
    )


def fetch_report(run: LoggedRun) -> bytes | None:
    """A run that was made without pictures has none."""
    with tempfile.TemporaryDirectory() as scratch:
        found = ask(FindRun(run.run_id, [_REPORT], scratch), f"The run {run.run_id}", _RUN_REMEDY)
        file = Path(found.folder, _REPORT)
        return file.read_bytes() if file.exists() else None


def fetch_child_runs(run: LoggedRun) -> list[LoggedRun]:
    """Fetch the finished runs of a comparison's families."""
    ids = ask(FindChildRuns(run.run_id), f"The run {run.run_id}", _RUN_REMEDY)
    return [fetch_run(run_id) for run_id in ids]


def present_path(path: str | None, run: LoggedRun) -> str | None:
    """Give a file that the run read, where it is now if it has moved with the store."""
    artifacts = local_path(run.artifact_uri)
    file = sqlite_file(tracking_uri())
    if not path or os.path.exists(path) or not file or not artifacts:
        return path
    old_folder = folder_of_store(artifacts)
    if not old_folder:
        return path
    if path.startswith("sqlite:///"):
        return f"sqlite:///{present_path(path.removeprefix('sqlite:///'), run)}"
    if is_database_url(path):
        return path
    moved = file.parent / os.path.relpath(path, old_folder)
    return os.path.normpath(moved) if moved.exists() else path


def _description(file: Path, uri: str) -> dict[str, Any]:
    if not file.exists():
        return {}
    try:
        return dict(yaml.safe_load(file.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError):
        raise InputError(f"The model {uri} is damaged in {file.name}. Copy it again.") from None


def _check_has_model(run: FoundRun) -> None:
    if run.tags.get(KIND_TAG) == "trial":
        raise InputError(
            f"The run {run.run_id} is a trial, which has no model. Rerun its study, "
            f"{run.tags['mlflow.parentRunId']}, or give its parameters to `train`."
        )
    if MODEL_TAG not in run.tags:
        raise InputError(
            f"The run {run.run_id} is not a finished trialbook run with a model of its own. "
            f"{_RUN_REMEDY}"
        )


def _folds_of_format_1(run_id: str) -> dict[str, Any] | None:
    """That format logged the folds' losses as a curve, and not how many folds a pass had."""
    losses = ask(MetricHistory(run_id, "fold_log_loss"), f"The run {run_id}", _RUN_REMEDY)
    if not losses:
        return None
    passes = min(-(-len(losses) // _FOLDS_OF_FORMAT_1), 3)
    return {"held_share": 1 / max(len(losses) / passes - 1, 1), "scores": {"log_loss": losses}}

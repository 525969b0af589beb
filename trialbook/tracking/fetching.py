"""Models and runs, back out of MLflow."""

import json
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
import pandas as pd
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from trialbook.errors import InputError, one_line, without_passwords
from trialbook.io.cells import listed
from trialbook.tracking.experiments import all_experiments
from trialbook.tracking.location import (
    ARTIFACTS,
    beside_store,
    folder_of_store,
    local_path,
    sqlite_file,
)
from trialbook.tracking.messages import KIND_TAG, MODEL_TAG
from trialbook.tracking.store import open_client
from trialbook.tracking.tracker import impatient_mlflow
from trialbook.versions import check_format

if TYPE_CHECKING:
    from trialbook.evaluation.difference import LoggedRun
    from trialbook.models.model import Model

_RUN_REMEDY = "Give a run id that trialbook printed, from the folder or the store that it used."


@dataclass(frozen=True, eq=False)
class FetchedModel:
    model: "Model"
    model_id: str | None
    run_id: str | None
    metadata: dict[str, Any]  # of its MLmodel file


def fetch_model(uri: str) -> FetchedModel:
    from trialbook.tracking.serving import open_model

    remedy = "Give the model URI that a run printed, from the folder or the store that it used."
    in_store = uri.startswith(("models:", "runs:"))
    shown_uri = without_passwords(uri)
    with asking(f"The model {uri}", remedy, in_store), tempfile.TemporaryDirectory() as scratch:
        location = _model_location(open_client(), uri) if in_store else uri
        root = _local(location) or Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch))
        if not (root / "data" / "model" / "model.json").exists():
            if in_store and (path := local_path(location)) and not path.exists():
                raise InputError(
                    f"The files of {shown_uri} are no longer at {path}. If the store has moved, "
                    f"move its {ARTIFACTS} folder beside the database too."
                )
            raise InputError(f"{shown_uri} is not a trialbook model. {remedy}")
        described = (
            mlflow.models.Model.load(root) if (root / "MLmodel").exists() else mlflow.models.Model()
        )
        return FetchedModel(
            open_model(root / "data" / "model", shown_uri),
            described.model_id,
            described.run_id,
            described.metadata or {},
        )


def _model_location(client: mlflow.MlflowClient, uri: str) -> str:
    """Where a logged model's files were recorded; the URI itself if it names no such model."""
    if match := re.fullmatch(r"runs:/(\w+)/model/?", uri):
        uri = client.get_run(match[1]).data.tags.get(MODEL_TAG, uri)
    elif match := re.fullmatch(r"models:/([^/@]+)@([^/]+)", uri):
        uri = str(client.get_model_version_by_alias(match[1], match[2]).source)
    elif match := re.fullmatch(r"models:/([^/@]+)/(\d+)", uri):
        uri = str(client.get_model_version(match[1], match[2]).source)
    elif match := re.fullmatch(r"models:/([^/@]+)/latest", uri):
        versions = client.get_registered_model(match[1]).latest_versions
        uri = max(versions, key=lambda each: int(each.version)).source if versions else uri
    logged = re.fullmatch(r"models:/(m-\w+)", uri)
    return client.get_logged_model(logged[1]).artifact_location if logged else uri


def _local(location: str) -> Path | None:
    """The files on this machine: beside the store if they are there, as after a move."""
    return next(
        (each for each in (beside_store(location), local_path(location)) if each and each.exists()),
        None,
    )


def find_run(client: mlflow.MlflowClient, given: str) -> Run:
    """By its id, the first characters of that, or its name."""
    if re.fullmatch(r"[0-9a-f]{32}", given):
        return client.get_run(given)
    search = partial(
        client.search_runs,
        [each.experiment_id for each in all_experiments(client)],
        max_results=100,
    )
    found = []
    if re.fullmatch(r"[0-9a-f]{3,31}", given):
        found += [
            run
            for run in search(f"attributes.run_id LIKE '{given}%'")
            if run.data.tags.get(KIND_TAG) != "trial"
        ]
    pattern = re.sub(r"['\"\\%]", "_", given)
    named = [
        run for run in search(f"attributes.run_name LIKE '{pattern}'") if run.info.run_name == given
    ]
    if len(found := named or found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{given!r} could be any of the runs "
            f"{listed([run.info.run_id[:8] for run in found], 8)}, the latest first. Give an id."
        )
    raise InputError(
        f"There is no run {given!r}. `trialbook runs` lists their names and ids. {_RUN_REMEDY}"
    )


@contextmanager
def stored_run(given: str) -> Iterator[tuple[Run, dict[str, Any], Path]]:
    """A finished run, its recipe, and a folder with its stored predictions."""
    from trialbook.evaluation.prediction_tables import OUT_OF_FOLD_FILE, TEST_FILE
    from trialbook.evaluation.recipe import RECIPE_FILE

    with asking(f"The run {given}", _RUN_REMEDY, True), tempfile.TemporaryDirectory() as scratch:
        run = find_run(client := open_client(), given)
        tags = run.data.tags
        run_id = run.info.run_id
        if tags.get(KIND_TAG) == "trial":
            raise InputError(
                f"The run {run_id} is a trial, which has no model. Rerun its study, "
                f"{tags['mlflow.parentRunId']}, or give its parameters to `train`."
            )
        if MODEL_TAG not in tags:
            raise InputError(
                f"The run {run_id} is not a finished trialbook run with a model of its own. "
                f"{_RUN_REMEDY}"
            )
        if not (folder := _local(run.info.artifact_uri)):
            folder = Path(scratch)
            present = {each.path for each in client.list_artifacts(run_id)}
            for name in present & {RECIPE_FILE, TEST_FILE, OUT_OF_FOLD_FILE}:
                client.download_artifacts(run_id, name, scratch)
        recipe = json.loads((folder / RECIPE_FILE).read_text("utf-8"))
        check_format(recipe["format"], f"The run {run_id}")
        yield run, recipe, folder


def present_path(path: str | None, run: Run) -> str | None:
    """A file that the run read, where it is now if it has moved with the store."""
    artifacts = local_path(run.info.artifact_uri)
    file = sqlite_file(mlflow.get_tracking_uri())
    if (
        not path
        or os.path.exists(path)
        or not (file and artifacts and (old := folder_of_store(artifacts)))
    ):
        return path
    moved = file.parent / os.path.relpath(path, old)
    return os.path.normpath(moved) if moved.exists() else path


def fetch_logged_run(given: str) -> "LoggedRun":
    from trialbook.evaluation.difference import LoggedRun
    from trialbook.evaluation.prediction_tables import OUT_OF_FOLD_FILE, TEST_FILE

    with stored_run(given) as (run, recipe, folder):
        test, folds = (
            pd.read_parquet(file) if file.exists() else None
            for file in (folder / TEST_FILE, folder / OUT_OF_FOLD_FILE)
        )
        if recipe["format"] == 1 and (
            history := open_client().get_metric_history(run.info.run_id, "fold_log_loss")
        ):
            scores = {
                each.step: each.value for each in sorted(history, key=lambda each: each.timestamp)
            }
            # It did not record the number of folds, but made one, two or three passes of them.
            passes = next(n for n in (1, 2, 3) if n == 3 or len(scores) <= 5 * n)
            recipe["folds"] = {
                "held_share": 1 / max(len(scores) / passes - 1, 1),
                "scores": {"log_loss": [scores[at] for at in sorted(scores)]},
            }
    return LoggedRun(run.info.run_id, run.info.run_name, recipe, run.data.metrics, test, folds)


def scores_at_test(fetched: FetchedModel) -> tuple[dict[str, float], str | None]:
    """A model's test scores, and its id if this store has it."""
    scores = fetched.metadata.get("test_metrics", {})
    model_id = None
    with suppress(InputError), asking("The model's run", "", True):
        client = open_client()
        model_id = fetched.model_id and client.get_logged_model(fetched.model_id).model_id
        scores = scores or client.get_run(str(fetched.run_id)).data.metrics  # format 1
    return scores, model_id


@contextmanager
def asking(what: str, remedy: str, needs_store: bool) -> Iterator[None]:
    what = without_passwords(what)
    file = sqlite_file(mlflow.get_tracking_uri())
    if needs_store and file and not file.exists():
        raise InputError(f"{what} cannot be found: there is no store at {file}. {remedy}")
    try:
        with impatient_mlflow():
            logging.getLogger("mlflow").setLevel(logging.CRITICAL)
            yield
    except (MlflowException, OSError, SQLAlchemyError) as error:
        reason = one_line(error)[:300].rstrip(".")
        raise InputError(f"{what} cannot be loaded: {reason}. {remedy}") from None

"""Models and recipes, back out of MLflow."""

import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from trialbook.errors import InputError, one_line, without_passwords
from trialbook.models.model import Model
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import RECIPE_FILE
from trialbook.tracking.serving import open_model
from trialbook.tracking.tracker import impatient_mlflow
from trialbook.versions import check_format


def fetch_model(uri: str) -> Model:
    remedy = "Give the model URI that a run printed, from the folder or the store that it used."
    with (
        _asking(f"The model {uri}", remedy, uri.startswith(("models:", "runs:"))),
        tempfile.TemporaryDirectory() as scratch,
    ):
        folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch), "data", "model")
        if not (folder / "model.json").exists():
            raise InputError(f"{without_passwords(uri)} is not a trialbook model. {remedy}")
        try:
            return open_model(folder)
        except InputError:
            raise
        except (ValueError, KeyError, EOFError) as error:
            raise InputError(
                f"The model {without_passwords(uri)} is damaged ({one_line(error)[:200]}). Copy "
                "it again, or make it again with `trialbook rerun`."
            ) from None
        except ImportError as error:
            raise InputError(
                f"The model {without_passwords(uri)} needs {error.name}. Install what its "
                "requirements.txt lists."
            ) from None


def fetch_recipe(run_id: str) -> tuple[dict[str, Any], dict[str, float], str]:
    """A run's recipe, its metrics and its model's URI."""
    remedy = "Give a run id that trialbook printed, from the folder or the store that it used."
    with _asking(f"The run {run_id}", remedy, True):
        run = mlflow.MlflowClient().get_run(run_id)
        if run.data.tags.get("trialbook.kind") == "trial":
            raise InputError(
                f"The run {run_id} is a trial, which has no model. Rerun its study, "
                f"{run.data.tags['mlflow.parentRunId']}, or give its parameters to `train`."
            )
        if "trialbook.model_uri" not in run.data.tags:
            raise InputError(f"The run {run_id} is not a finished trialbook run. {remedy}")
        recipe = json.loads(mlflow.artifacts.load_text(f"{run.info.artifact_uri}/{RECIPE_FILE}"))
    check_format(recipe["format"], f"The run {run_id}")
    return recipe, run.data.metrics, run.data.tags["trialbook.model_uri"]


@contextmanager
def _asking(what: str, remedy: str, needs_store: bool) -> Iterator[None]:
    what, file = without_passwords(what), sqlite_file(mlflow.get_tracking_uri())
    if needs_store and file and not file.exists():
        raise InputError(f"{what} cannot be found: there is no store at {file}. {remedy}")
    try:
        with impatient_mlflow():
            logging.getLogger("mlflow").setLevel(logging.CRITICAL)
            yield
    except (MlflowException, OSError, SQLAlchemyError) as error:
        reason = one_line(error)[:300].rstrip(".")
        raise InputError(f"{what} cannot be loaded: {reason}. {remedy}") from None

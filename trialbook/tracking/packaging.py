"""A saved model → an MLflow model that serves with nothing but its own requirements."""

import os
import platform
import re
import shutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import LoggedModelOutput, RunInfo
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

import trialbook
from trialbook.runtime.background import finishing_if_orphaned
from trialbook.tracking import trialbook_model
from trialbook.tracking.batch import as_strings
from trialbook.tracking.location import local_path
from trialbook.tracking.messages import SavedModel

_MLFLOW_TYPES = {
    "number": "double",
    "integer": "long",
    "boolean": "boolean",
    "string": "string",
    "datetime": "datetime",
}


def log_model(client: mlflow.MlflowClient, run: RunInfo, model: SavedModel) -> str:
    """Log a model whole or not at all, and give its id."""
    params = as_strings(model.params)
    with finishing_if_orphaned(), tempfile.TemporaryDirectory() as scratch:
        model_id = client.create_logged_model(
            run.experiment_id,
            model.name,
            run.run_id,
            params=params,
            model_type=params.get("family"),
        ).model_id
        try:
            folder = _packaged(model, Path(scratch), run.run_id, model_id)
            client.log_model_artifacts(model_id, str(folder))
            client.finalize_logged_model(model_id, "READY")
        except Exception:
            with suppress(Exception):
                client.delete_logged_model(model_id)
            raise
        client.log_outputs(run.run_id, [LoggedModelOutput(model_id, 0)])
        copy_into_run(client, run, model_id, folder)
    return model_id


def copy_into_run(
    client: mlflow.MlflowClient, run: RunInfo, model_id: str, folder: Path | None = None
) -> None:
    """Put a logged model's files where `runs:/RUN_ID/model` looks for a model of another name.

    On this machine they are hard links, which take no room. `folder` saves a download.
    """
    source = local_path(client.get_logged_model(model_id).artifact_location)
    artifacts = local_path(run.artifact_uri)
    if source and artifacts:
        shutil.rmtree(artifacts / "model", ignore_errors=True)  # of a resumed study's last winner
        shutil.copytree(source, artifacts / "model", copy_function=_link_or_copy)
        return
    with tempfile.TemporaryDirectory() as scratch:
        files = folder or mlflow.artifacts.download_artifacts(
            f"models:/{model_id}", dst_path=scratch
        )
        client.log_artifacts(run.run_id, str(files), "model")


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another disk, or a file system without links
        shutil.copy2(source, destination)


def discard_unfinished_models(client: mlflow.MlflowClient, run: RunInfo) -> None:
    """Delete the models without files that a killed run has left."""
    query = f"source_run_id = '{run.run_id}'"
    for model in client.search_logged_models([run.experiment_id], query):
        if model.status != "READY":
            client.delete_logged_model(model.model_id)


def _packaged(model: SavedModel, scratch: Path, run_id: str, model_id: str) -> Path:
    code = scratch / "trialbook.zip"
    code.write_bytes(_source())
    folder = scratch / "model"
    mlflow.pyfunc.save_model(
        folder,
        loader_module="trialbook_model",
        data_path=model.folder,
        code_paths=[trialbook_model.__file__, str(code)],
        pip_requirements=model.requirements,
        metadata=model.metadata,
        mlflow_model=Model(run_id=run_id, signature=_signature(model), model_id=model_id),
    )
    for file in Path(model.folder).parent.glob("*.json"):  # the schema and the example
        shutil.copy(file, folder)
    if model.python != platform.python_version():
        _name_python(folder, model.python)
    return folder


def _signature(model: SavedModel) -> ModelSignature:
    """It has no inputs: MLflow would refuse whole numbers for a column of floats, an empty column
    and more. The model checks its input itself, and `schema.json` lists the columns."""
    outputs: list[Any] = [
        ColSpec(_MLFLOW_TYPES[kind], name) for name, kind in model.outputs.items()
    ]
    texts = dict.fromkeys(name for name in ["top", *model.request_params] if name != "explain")
    params = [ParamSpec("explain", "long", 0), *(ParamSpec(name, "string", "") for name in texts)]
    return ModelSignature(outputs=Schema([*outputs]), params=ParamSchema(params))


def _name_python(folder: Path, version: str) -> None:
    """MLflow names the Python that it runs on, and the model needs the one that fitted it."""
    own = re.escape(platform.python_version())
    for name in ("MLmodel", "conda.yaml", "python_env.yaml"):
        text = (folder / name).read_text("utf-8")
        text = re.sub(rf"\b(python(?:_version)?(?:: |=)){own}\b", rf"\g<1>{version}", text)
        (folder / name).write_text(text, "utf-8")


@cache
def _source() -> bytes:
    root = Path(trialbook.__file__).parent
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for file in sorted(root.rglob("*")):
            if file.suffix in (".py", ".html", ".css", ".js"):
                archive.write(file, file.relative_to(root.parent))
    return packed.getvalue()

"""A saved model → an MLflow model that serves with nothing but its own requirements."""

import shutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ParamSchema, ParamSpec

import trialbook
from trialbook.tracking import trialbook_model
from trialbook.tracking.batch import as_strings
from trialbook.tracking.messages import Register, SavedModel


def log_model(client: mlflow.MlflowClient, experiment: str, run_id: str, model: SavedModel) -> str:
    """Gives the logged model's id. Its name is `model`, which `runs:/RUN_ID/model` looks for.

    Its signature has no inputs: MLflow would refuse whole numbers for a column of floats, an
    empty column and more. The model checks its input itself, and `schema.json` lists the columns.
    """
    params = as_strings(model.params)
    logged = client.create_logged_model(
        experiment, "model", run_id, params=params, model_type=params.get("family")
    )
    signature = ModelSignature(
        params=ParamSchema([ParamSpec("explain", "long", 0), ParamSpec("top", "string", "")])
    )
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, "trialbook.zip")
        folder = Path(scratch, "model")
        code.write_bytes(_source())
        mlflow.pyfunc.save_model(
            folder,
            loader_module="trialbook_model",
            data_path=model.folder,
            code_paths=[trialbook_model.__file__, str(code)],
            pip_requirements=model.requirements,
            metadata=model.metadata,
            mlflow_model=Model(run_id=run_id, signature=signature, model_id=logged.model_id),
        )
        for file in Path(model.folder).parent.glob("*.json"):  # the schema and the example
            shutil.copy(file, folder)
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    return logged.model_id


def register(client: mlflow.MlflowClient, run_id: str, message: Register) -> str:
    (name, _, alias) = message.name.partition("@")
    model_uri = message.model_uri
    description = message.description[:5000]
    with suppress(MlflowException):  # it exists; any other trouble shows in the next call
        client.create_registered_model(
            name,
            description=(
                "Made by trialbook. Each version's description has its verdict, and how to load it."
            ),
        )
    earlier = client.search_model_versions(f"run_id = '{run_id}'")
    same = [each for each in earlier if each.name == name and each.source == model_uri]
    model_id = model_uri.removeprefix("models:/")
    version = (
        same[0]
        if same
        else client.create_model_version(
            name, model_uri, run_id, description=description, model_id=model_id
        )
    )
    if alias:
        client.set_registered_model_alias(name, alias, version.version)
    return f"models:/{name}/{version.version}"


@cache
def _source() -> bytes:
    root = Path(trialbook.__file__).parent
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for file in sorted(root.rglob("*")):
            if file.suffix in (".py", ".html", ".css"):
                archive.write(file, file.relative_to(root.parent))
    return packed.getvalue()

"""Which experiment a run goes to, also in a store whose folder has been moved or copied."""

import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment

from trialbook.errors import InputError, Notice
from trialbook.tracking.location import (
    ARTIFACTS,
    beside_store,
    folder_of_store,
    local_path,
    sqlite_file,
)
from trialbook.tracking.messages import KIND_TAG

_DEFAULT_ID = "0"


def all_experiments(client: MlflowClient) -> list[Experiment]:
    return list(pages(client.search_experiments))


def pages(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(page_token=token))
        if not (token := page.token):
            return


def experiment_of_environment(client: MlflowClient) -> str:
    """The name of the one that `mlflow.set_experiment` or MLflow's variables choose."""
    if name := not os.environ.get("MLFLOW_EXPERIMENT_ID") and os.environ.get(
        "MLFLOW_EXPERIMENT_NAME"
    ):
        return name
    return client.get_experiment(os.environ.get("MLFLOW_EXPERIMENT_ID") or _DEFAULT_ID).name


def usable_experiment(client: MlflowClient, name: str) -> tuple[str, list[Notice]]:
    """The id of the experiment of this name, made if need be; or of its successor, if its
    artifacts would go to the folder that the store came from."""
    found = client.get_experiment_by_name(name)
    if not found:
        file = sqlite_file(client.tracking_uri)
        stem = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[:40]
        location = (
            str(file.parent / ARTIFACTS / f"{stem}-{uuid.uuid4().hex[:6]}".lstrip("-"))
            if file
            else None
        )
        return client.create_experiment(name, location), []
    if found.lifecycle_stage != "active":
        raise InputError(
            f"The experiment {found.name!r} is deleted. Restore it with `mlflow experiments "
            f"restore -x {found.experiment_id}`, or give another --experiment."
        )
    if not (old := moved_from(client, found)):
        return found.experiment_id, []
    successor = usable_experiment(client, f"{name} (moved)")[0]
    message = (
        f"This store was moved or copied from {old}, where MLflow would still write the files of "
        f"the experiment {name!r}. So this run is in {client.get_experiment(successor).name!r}. "
        "trialbook finds the earlier runs' files; for MLflow's UI to, see docs/runs.md."
    )
    return successor, [Notice("store_moved", None, message)]


def moved_from(client: MlflowClient, experiment: Experiment) -> Path | None:
    """The store's earlier folder, if the experiment's artifacts are recorded there while those of
    some run from there lie beside the store."""
    if not beside_store(experiment.artifact_location):
        return None

    def folder(each: Experiment) -> Path | None:
        return (path := local_path(each.artifact_location)) and folder_of_store(path)

    neighbours = [
        each.experiment_id for each in all_experiments(client) if folder(each) == folder(experiment)
    ]
    runs = client.search_runs(neighbours, f"tags.`{KIND_TAG}` != 'trial'", max_results=20)
    places = (beside_store(run.info.artifact_uri) for run in runs)
    return folder(experiment) if any(place and place.exists() for place in places) else None

"""Which experiment a run goes to, also in a store whose folder has been moved or copied."""

import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from trialbook.errors import InputError, Notice
from trialbook.tracking.location import (
    ARTIFACTS,
    artifact_location,
    beside_store,
    folder_of_store,
    local_path,
    sqlite_file,
)
from trialbook.tracking.messages import KIND_TAG

_DEFAULT_ID = "0"

_KIND_OF_EXPERIMENT = "mlflow.experimentKind"
_RUNS_LOOKED_FOR = 20  # beside the store, as a sign that it has moved


def all_experiments(client: MlflowClient) -> list[Experiment]:
    return list(pages(client.search_experiments))


def pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search(page_token=None)
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def experiment_of_environment(client: MlflowClient) -> str:
    """Name the experiment that `mlflow.set_experiment` or MLflow's variables choose."""
    experiment_id = os.environ.get("MLFLOW_EXPERIMENT_ID")
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if name and not experiment_id:
        return name
    return client.get_experiment(experiment_id or _DEFAULT_ID).name


def usable_experiment(client: MlflowClient, name: str) -> tuple[str, list[Notice]]:
    """Give the id of the experiment of this name, made if need be; or of its successor, if its
    artifacts would go to the folder that the store came from."""
    found = client.get_experiment_by_name(name)
    if not found:
        return client.create_experiment(name, _new_location(client, name)), []
    if found.lifecycle_stage != "active":
        raise InputError(
            f"The experiment {found.name!r} is deleted. Restore it with `mlflow experiments "
            f"restore -x {found.experiment_id}`, or give another --experiment."
        )
    old_folder = moved_from(client, found)
    if not old_folder:
        check_location(found)
        return found.experiment_id, []
    successor = usable_experiment(client, f"{name} (moved)")[0]
    message = (
        f"This store was moved or copied from {old_folder}, where MLflow would still write the "
        f"files of the experiment {name!r}. So this run is in "
        f"{client.get_experiment(successor).name!r}. trialbook finds the earlier runs' files; for "
        "MLflow's UI to, see docs/runs.md."
    )
    return successor, [Notice("store_moved", None, message)]


def open_for_training(client: MlflowClient, experiment_id: str) -> None:
    """Mark an experiment as one for model training, unless its kind is set.

    A UI that has a switch of modes ignores this, and follows `run_link` or the switch.
    """
    if _KIND_OF_EXPERIMENT not in client.get_experiment(experiment_id).tags:
        with suppress(MlflowException):  # a server may let a user add runs, and nothing more
            client.set_experiment_tag(
                experiment_id, _KIND_OF_EXPERIMENT, "custom_model_development"
            )


def moved_from(client: MlflowClient, experiment: Experiment) -> Path | None:
    """Give the store's earlier folder, if the experiment's artifacts are recorded there while
    those of some run from there lie beside the store."""
    if not beside_store(experiment.artifact_location):
        return None
    folder = _recorded_folder(experiment)
    neighbours = [
        other.experiment_id
        for other in all_experiments(client)
        if _recorded_folder(other) == folder
    ]
    query = f"tags.`{KIND_TAG}` != 'trial'"
    for run in client.search_runs(neighbours, query, max_results=_RUNS_LOOKED_FOR):
        place = beside_store(run.info.artifact_uri)
        if place and place.exists():
            return folder
    return None


def check_location(experiment: Experiment) -> None:
    """Refuse an experiment whose files MLflow would write beside its folder, not in it."""
    location = experiment.artifact_location
    if location.startswith("/") and local_path(location) != Path(location):
        raise InputError(
            f"MLflow takes the % in {location} for an escape, and would write this run's files to "
            f"{local_path(location)}. Work in a folder without % in its path."
        )


def _recorded_folder(experiment: Experiment) -> Path | None:
    path = local_path(experiment.artifact_location)
    return folder_of_store(path) if path else None


def _new_location(client: MlflowClient, name: str) -> str | None:
    """A local store's artifacts go beside it, where MLflow would take the working folder."""
    file = sqlite_file(client.tracking_uri)
    if not file:
        return None
    stem = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[:40]
    folder = f"{stem}-{uuid.uuid4().hex[:6]}".lstrip("-")
    return artifact_location(file.parent / ARTIFACTS / folder)

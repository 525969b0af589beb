"""All reading from MLflow: each `Query` is answered in plain values."""

import logging
import re
from functools import partial, singledispatch
from typing import Any

import mlflow
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from trialbook.errors import InputError, one_line
from trialbook.tracking import registry
from trialbook.tracking.experiments import all_experiments
from trialbook.tracking.listing import list_runs
from trialbook.tracking.location import ARTIFACTS, local_folder, local_path
from trialbook.tracking.messages import (
    KIND_TAG,
    MODEL_TAG,
    PARENT_TAG,
    FindChildRuns,
    FindHolder,
    FindModel,
    FindModelRecord,
    FindRun,
    FoundModel,
    FoundRun,
    ListRuns,
    MetricHistory,
    ModelRecord,
    Query,
    StoreError,
    Version,
)
from trialbook.tracking.store import open_client

_MOST_NAMED = 8  # of the runs that a name could mean


def answer(query: Query) -> Any:
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    try:
        return _answer(query)
    except (MlflowException, OSError, SQLAlchemyError) as error:
        raise StoreError(one_line(error)[:300].rstrip("."), False) from None


@singledispatch
def _answer(query: Query) -> Any:
    raise TypeError(query)


@_answer.register
def _find_model(query: FindModel) -> FoundModel:
    uri = query.uri
    location = uri
    version = None
    if uri.startswith(("models:", "runs:")):
        client = open_client()
        version = registry.version_named(client, uri)
        location = _model_location(client, uri, version)
    folder = local_folder(location)
    if folder:
        return FoundModel(str(folder), location, version)
    if location != uri and local_path(location):
        raise InputError(
            f"The files of {uri} are no longer at {local_path(location)}. If "
            f"the store has moved, move its {ARTIFACTS} folder beside the database too."
        )
    downloaded = mlflow.artifacts.download_artifacts(
        version.uri if version else uri, dst_path=query.scratch
    )
    return FoundModel(downloaded, location, version)


def _model_location(client: mlflow.MlflowClient, uri: str, version: Version | None) -> str:
    """Say where a model's files were recorded, or give the URI back if it names no such model."""
    if version:  # which outlives its logged model
        uri = client.get_model_version_download_uri(*version)
    of_run = re.fullmatch(r"runs:/(\w+)/model/?", uri)
    if of_run:
        uri = client.get_run(of_run[1]).data.tags.get(MODEL_TAG, uri)
    logged = re.fullmatch(r"models:/(m-\w+)", uri)
    return client.get_logged_model(logged[1]).artifact_location if logged else uri


@_answer.register
def _find_model_record(query: FindModelRecord) -> ModelRecord:
    client = open_client()
    versions = registry.versions_of(client, f"models:/{query.model_id}", query.run_id)
    try:
        return ModelRecord(client.get_logged_model(str(query.model_id)).model_id, versions)
    except MlflowException:
        return ModelRecord(None, versions)


@_answer.register
def _find_holder(query: FindHolder) -> Version | None:
    return registry.holder_of(open_client(), query.name, query.alias)


@_answer.register
def _find_run(query: FindRun) -> FoundRun:
    client = open_client()
    run = _run_named(client, query.given)
    info = run.info
    folder = local_folder(info.artifact_uri)
    if not folder and query.files:
        present = {artifact.path for artifact in client.list_artifacts(info.run_id)}
        for name in present.intersection(query.files):
            client.download_artifacts(info.run_id, name, query.scratch)
    return FoundRun(
        info.run_id,
        info.run_name,
        dict(run.data.tags),
        dict(run.data.metrics),
        info.artifact_uri,
        str(folder or query.scratch),
    )


def _run_named(client: mlflow.MlflowClient, given: str) -> Run:
    """Find a run by its id, the first characters of that, or its name."""
    if re.fullmatch(r"[0-9a-f]{32}", given):
        return client.get_run(given)
    experiments = [experiment.experiment_id for experiment in all_experiments(client)]
    search = partial(client.search_runs, experiments, max_results=100)
    pattern = re.sub(r"['\"\\%]", "_", given)
    similar = search(f"attributes.run_name LIKE '{pattern}'")
    found = [run for run in similar if run.info.run_name == given]
    if not found and re.fullmatch(r"[0-9a-f]{3,31}", given):
        starting = search(f"attributes.run_id LIKE '{given}%'")
        found = [run for run in starting if run.data.tags.get(KIND_TAG) != "trial"]
    if not found:
        raise InputError(
            f"There is no run {given!r}. `trialbook runs` lists the names and ids of this store's."
        )
    if len(found) > 1:
        ids = ", ".join(repr(run.info.run_id[:8]) for run in found[:_MOST_NAMED])
        raise InputError(f"{given!r} could be any of the runs {ids}, the latest first. Give an id.")
    return found[0]


@_answer.register
def _find_child_runs(query: FindChildRuns) -> list[str]:
    client = open_client()
    experiment = client.get_run(query.run_id).info.experiment_id
    children = client.search_runs(
        [experiment],
        f"tags.`{PARENT_TAG}` = '{query.run_id}' and attributes.status = 'FINISHED'",
        order_by=["attributes.start_time ASC"],
    )
    return [run.info.run_id for run in children if MODEL_TAG in run.data.tags]


@_answer.register
def _metric_history(query: MetricHistory) -> list[float]:
    history = open_client().get_metric_history(query.run_id, query.metric)
    in_time = sorted(history, key=lambda point: point.timestamp)
    latest = {point.step: point.value for point in in_time}
    return [latest[step] for step in sorted(latest)]


@_answer.register
def _list_runs(query: ListRuns) -> list[dict[str, Any]]:
    return list_runs(open_client(), query)

"""All writing to MLflow. Any call may be made again after a failure, and leaves one result."""

import json
import logging
import time
from dataclasses import dataclass, field, replace
from typing import Any

import psutil
from mlflow.entities import Dataset, DatasetInput, InputTag, Run, RunInfo
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags
from mlflow.tracking.fluent import _get_experiment_id
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME

from trialbook.errors import InputError, root_reason
from trialbook.tracking.batch import as_batch, as_text
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import (
    DESCRIPTION_TAG,
    KEY_TAG,
    OpenRun,
    RunData,
    SavedModel,
    TrialRun,
)
from trialbook.tracking.packaging import log_model, register
from trialbook.tracking.store import open_client
from trialbook.tracking.tracker import StoreError
from trialbook.tracking.trial_runs import SqliteTrialRuns, TrialRuns

_MODEL_TAG, _FINGERPRINT_TAG = "trialbook.model_uri", "trialbook.fingerprint"

_RECORDERS: dict[str, "Recorder"] = {}
_LAUNCHED_RUNS_TAKEN: set[str] = set()


def dispatch(name: str, method: str, args: tuple[Any, ...], again: bool) -> Any:
    """Call a method of the recorder of this name. `again` says that the last call failed."""
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    recorder = _RECORDERS.setdefault(name, Recorder())
    recorder.again = again
    try:
        value = getattr(recorder, method)(*args)
    except InputError:
        raise
    except Exception as error:
        refused = isinstance(error, MlflowException) and error.get_http_status_code() in (401, 403)
        raise StoreError(root_reason(error), not refused) from None
    if method == "close":
        del _RECORDERS[name]
    return value


def keep_killed(run_id: str, launcher: int) -> None:
    """Once we have ended, `mlflow run` marks its run as failed, whatever we marked it as."""
    client, deadline, waiting = open_client(), time.monotonic() + 10, True
    while waiting:
        waiting = psutil.pid_exists(launcher) and time.monotonic() < deadline
        if client.get_run(run_id).info.status == "FAILED":
            client.set_terminated(run_id, "KILLED")
            return
        time.sleep(0.05)


@dataclass
class _ActiveRun:
    info: RunInfo
    params: dict[str, str] = field(default_factory=dict)  # those that it already has
    trials: TrialRuns | None = None
    closed: bool = False

    @property
    def id(self) -> str:
        return self.info.run_id

    @property
    def experiment(self) -> str:
        return self.info.experiment_id


class Recorder:
    def __init__(self) -> None:
        self.again = False
        self._runs: dict[str, _ActiveRun] = {}

    def connect(self, experiment: str | None, launched: str | None, nesting: str | None) -> None:
        """`launched` is the run that `mlflow run` made for us; `nesting`, the user's open run."""
        self._client = open_client()
        self._launched = None if launched in _LAUNCHED_RUNS_TAKEN else launched
        self._nesting, self._experiment_name = nesting, experiment
        self._tags = resolve_tags()
        self._client.search_experiments(max_results=1)

    def open_run(self, opening: OpenRun) -> str:
        parent = self._runs[opening.parent] if opening.parent else None
        tags = opening.content.tags | {KEY_TAG: opening.key, MLFLOW_RUN_NAME: opening.name}
        run = self._find(opening.key, parent) if opening.resumed or self.again else None
        if run:
            self._client.update_run(run.info.run_id, status="RUNNING")
            if self._launched and not parent and self._launched != run.info.run_id:
                note = f"This call resumed the study in run {run.info.run_id}."
                self._client.set_tag(self._launched, DESCRIPTION_TAG, note)
                self._client.set_terminated(self._launched)  # no resume would find it to end it
                _LAUNCHED_RUNS_TAKEN.add(self._launched)
        elif self._launched and not parent:
            run = self._client.get_run(self._launched)
            if self._experiment_name and self._experiment() != run.info.experiment_id:
                raise InputError(
                    "Under `mlflow run`, choose the experiment with `mlflow run --experiment-name`."
                )
            _LAUNCHED_RUNS_TAKEN.add(self._launched)
        else:
            above = parent.id if parent else self._nesting
            known = self._tags | tags | ({MLFLOW_PARENT_RUN_ID: above} if above else {})
            experiment = parent.experiment if parent else self._experiment()
            run = self._client.create_run(experiment, tags=as_text(known), run_name=opening.name)
        opened = _ActiveRun(run.info, dict(run.data.params))
        self._runs[opening.key] = opened
        self._write(opened, RunData(opening.content.params, tags=tags))
        self._client.log_inputs(opened.id, [_dataset(**opening.dataset)])
        return opened.id

    def log_trials(self, key: str, trials: list[TrialRun], maybe_logged: bool) -> None:
        study = self._runs[key]
        if not study.trials:
            kind = SqliteTrialRuns if sqlite_file(self._client.tracking_uri) else TrialRuns
            study.trials = kind(self._client, study.info, self._tags)
        study.trials.log(trials, maybe_logged or self.again)

    def log_result(self, key: str, content: RunData, model: SavedModel) -> tuple[str, list[str]]:
        """Gives the model's URI, and the parameters that the run holds with an older value."""
        run = self._runs[key]
        logged = self._client.get_run(run.id).data
        run.params |= logged.params
        tags, params = logged.tags, as_text(content.params)
        stale = [name for name in params if run.params.get(name, params[name]) != params[name]]
        if tags.get(_FINGERPRINT_TAG) == model.fingerprint:
            return tags[_MODEL_TAG], stale
        uri = log_model(self._client, run.experiment, run.id, model)
        self._write(run, content)
        self._write(run, RunData(tags={_MODEL_TAG: uri, _FINGERPRINT_TAG: model.fingerprint}))
        return uri, stale if _MODEL_TAG in tags else []

    def register(self, key: str, model_uri: str, name: str) -> str:
        return register(self._client, self._runs[key].id, model_uri, name)

    def close_run(self, key: str, folder: str | None, description: str, status: str) -> None:
        run = self._runs[key]
        if folder:
            self._client.log_artifacts(run.id, folder)
        self._client.set_tag(run.id, DESCRIPTION_TAG, description[:5000])
        self._end(run, status)

    def close(self, status: str | None) -> None:
        for run in self._runs.values():
            if status and not run.closed:
                self._end(run, status)

    def _experiment(self) -> str:
        if self._experiment_name is None:
            if self._nesting:
                return self._client.get_run(self._nesting).info.experiment_id
            return _get_experiment_id() or "0"
        found = self._client.get_experiment_by_name(self._experiment_name)
        if found and found.lifecycle_stage != "active":
            raise InputError(
                f"The experiment {found.name!r} is deleted. Restore it with `mlflow experiments "
                f"restore -x {found.experiment_id}`, or give another --experiment."
            )
        return (
            found.experiment_id if found else self._client.create_experiment(self._experiment_name)
        )

    def _find(self, key: str, parent: _ActiveRun | None) -> Run | None:
        experiments = [parent.experiment] if parent else []
        experiments = experiments or [e.experiment_id for e in self._client.search_experiments()]
        query = f"tags.`{KEY_TAG}` = '{key}'"
        if parent:
            query += f" and tags.`{MLFLOW_PARENT_RUN_ID}` = '{parent.id}'"
        return next(iter(self._client.search_runs(experiments, query, max_results=1)), None)

    def _end(self, run: _ActiveRun, status: str) -> None:
        self._client.set_terminated(run.id, status)
        if run.trials:
            run.trials.close()
            run.trials = None
        run.closed = True

    def _write(self, run: _ActiveRun, content: RunData) -> None:
        """MLflow refuses a second value for a parameter, even `1.0` after `1`: the first stays."""
        params = {k: v for k, v in as_text(content.params).items() if k not in run.params}
        batch = as_batch(replace(content, params=params), int(time.time() * 1000))
        self._client.log_batch(run.id, *batch, synchronous=True)
        run.params |= params


def _dataset(name: str, digest: str, path: str | None, profile: dict[str, Any]) -> DatasetInput:
    kind = "local" if path else "code"
    source: dict[str, Any] = {"uri": path} if path else {"tags": {}}
    dataset = Dataset(name[:500], digest, kind, json.dumps(source), profile=json.dumps(profile))
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])

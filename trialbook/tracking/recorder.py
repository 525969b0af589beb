"""All writing to MLflow. Any call may be made again after a failure, and leaves one result."""

import json
import logging
import math
import re
import time
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags
from mlflow.tracking.fluent import _get_experiment_id
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME

from trialbook.problems import InputError, one_line
from trialbook.tracking.content import (
    DESCRIPTION_TAG,
    KEY_TAG,
    Content,
    Opening,
    Packing,
    TrialRun,
)
from trialbook.tracking.packaging import log_model, register
from trialbook.tracking.store import open_client
from trialbook.tracking.tracker import StoreError

_CURVE_POINTS = 1000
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
    except (MlflowException, OSError, sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        refused = isinstance(error, MlflowException) and error.get_http_status_code() in (401, 403)
        cause = getattr(error.__cause__ or error, "orig", error)
        raise StoreError(getattr(cause, "strerror", None) or one_line(cause), not refused) from None
    if method == "close":
        del _RECORDERS[name]
    return value


@dataclass
class _OpenRun:
    id: str
    experiment: str
    params: dict[str, str] = field(default_factory=dict)  # those that it already has
    closed: bool = False


class Recorder:
    def __init__(self) -> None:
        self.again = False
        self._runs: dict[str, _OpenRun] = {}

    def connect(self, experiment: str | None, launched: str | None, nesting: str | None) -> None:
        """`launched` is the run that `mlflow run` made for us; `nesting`, the user's open run."""
        self._client = open_client()
        self._launched = None if launched in _LAUNCHED_RUNS_TAKEN else launched
        self._nesting, self._experiment_name = nesting, experiment
        self._tags = resolve_tags()
        self._client.search_experiments(max_results=1)

    def open_run(self, opening: Opening) -> str:
        parent = self._runs[opening.parent] if opening.parent else None
        tags = opening.content.tags | {KEY_TAG: opening.key, MLFLOW_RUN_NAME: opening.name}
        run = self._find(opening.key, parent) if opening.resumed or self.again else None
        if run:
            self._client.update_run(run.info.run_id, status="RUNNING")
            if self._launched and not parent and self._launched != run.info.run_id:
                note = f"This call resumed the study in run {run.info.run_id}."
                self._client.set_tag(self._launched, DESCRIPTION_TAG, note)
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
            run = self._client.create_run(experiment, tags=_as_text(known), run_name=opening.name)
        opened = _OpenRun(run.info.run_id, run.info.experiment_id, dict(run.data.params))
        self._runs[opening.key] = opened
        self._write(opened, Content(opening.content.params, tags=tags))
        self._client.log_inputs(opened.id, [_dataset(**opening.dataset)])
        return opened.id

    def log_trials(self, key: str, trials: list[TrialRun], maybe_logged: bool) -> None:
        study = self._runs[key]
        existing = self._trial_runs(study) if maybe_logged or self.again else {}
        for trial in trials:
            started = int(trial.started * 1000) or None
            run, *copies = existing.get(trial.number) or [None]
            for copy in filter(None, copies):
                self._client.delete_run(copy.info.run_id)
            if run and run.info.status in ("FINISHED", "FAILED"):
                continue
            if run is None:
                tags = _as_text(trial.content.tags | {MLFLOW_PARENT_RUN_ID: study.id})
                run = self._client.create_run(study.experiment, started, tags, trial.name)
            content = Content(trial.content.params, trial.content.metrics, trial.content.curves)
            self._write(_OpenRun(run.info.run_id, study.experiment), content, run.info.start_time)
            ended = run.info.start_time + int(trial.seconds * 1000)
            status = "FAILED" if trial.failed else "FINISHED"
            self._client.set_terminated(run.info.run_id, status, ended)

    def log_result(self, key: str, content: Content, model: Packing) -> tuple[str, list[str]]:
        """Gives the model's URI, and the parameters that the run holds with an older value."""
        run = self._runs[key]
        logged = self._client.get_run(run.id).data
        run.params |= logged.params
        tags, params = logged.tags, _as_text(content.params)
        stale = [name for name in params if run.params.get(name, params[name]) != params[name]]
        if tags.get(_FINGERPRINT_TAG) == model.fingerprint:
            return tags[_MODEL_TAG], stale
        uri = log_model(self._client, run.experiment, run.id, model)
        self._write(run, content)
        self._write(run, Content(tags={_MODEL_TAG: uri, _FINGERPRINT_TAG: model.fingerprint}))
        return uri, stale if _MODEL_TAG in tags else []

    def register(self, key: str, model_uri: str, name: str) -> str:
        return register(self._client, self._runs[key].id, model_uri, name)

    def close_run(self, key: str, folder: str | None, description: str, status: str) -> None:
        run = self._runs[key]
        if folder:
            self._client.log_artifacts(run.id, folder)
        self._client.set_tag(run.id, DESCRIPTION_TAG, description[:5000])
        self._client.set_terminated(run.id, status)
        run.closed = True

    def close(self, status: str | None) -> None:
        for run in self._runs.values():
            if status and not run.closed:
                self._client.set_terminated(run.id, status)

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

    def _find(self, key: str, parent: _OpenRun | None) -> Run | None:
        experiments = [parent.experiment] if parent else []
        experiments = experiments or [e.experiment_id for e in self._client.search_experiments()]
        query = f"tags.`{KEY_TAG}` = '{key}'"
        if parent:
            query += f" and tags.`{MLFLOW_PARENT_RUN_ID}` = '{parent.id}'"
        return next(iter(self._client.search_runs(experiments, query, max_results=1)), None)

    def _trial_runs(self, study: _OpenRun) -> dict[int, list[Run | None]]:
        """A trial's finished run comes before any unfinished copy."""
        query, token, runs = f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{study.id}'", None, []
        while True:
            page = self._client.search_runs(
                [study.experiment], query, ViewType.ACTIVE_ONLY, page_token=token
            )
            runs += [run for run in page if "trial.number" in run.data.tags]
            if not (token := page.token):
                break
        found: dict[int, list[Run | None]] = {}
        for run in sorted(runs, key=lambda run: run.info.status == "RUNNING"):
            found.setdefault(int(run.data.tags["trial.number"]), []).append(run)
        return found

    def _write(self, run: _OpenRun, content: Content, when: int | None = None) -> None:
        """MLflow refuses a second value for a parameter, even `1.0` after `1`: the first stays."""
        when = when or int(time.time() * 1000)
        params = {k: v for k, v in _as_text(content.params).items() if k not in run.params}
        points = [(name, 0, value) for name, value in content.metrics.items()]
        for name, curve in content.curves.items():
            steps = list(curve)
            stride = math.ceil(len(steps) / _CURVE_POINTS) or 1
            points += [(name, step, curve[step]) for step in steps[::-1][::stride][::-1]]
        self._client.log_batch(
            run.id,
            [Metric(_key(k), v, when, step) for k, step, v in points if math.isfinite(v)],
            [Param(name, value) for name, value in params.items()],
            [RunTag(name, value) for name, value in _as_text(content.tags).items()],
            synchronous=True,
        )
        run.params |= params


def _key(name: str) -> str:
    """One key outside MLflow's alphabet would lose its whole batch."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name, flags=re.ASCII)[:250]


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    return {_key(name): str(value)[:5000] for name, value in values.items()}


def _dataset(name: str, digest: str, path: str | None, profile: dict[str, Any]) -> DatasetInput:
    kind = "local" if path else "code"
    source: dict[str, Any] = {"uri": path} if path else {"tags": {}}
    dataset = Dataset(name[:500], digest, kind, json.dumps(source), profile=json.dumps(profile))
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])

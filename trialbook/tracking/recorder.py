"""All writing to MLflow. Any message may be sent again after a failure, and leaves one result."""

import hashlib
import json
import logging
import os
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import singledispatchmethod
from typing import Any

import psutil
from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModelInput, Run, RunInfo
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME

from trialbook.errors import InputError, Notice, root_reason
from trialbook.runtime.background import WHEN_ORPHANED
from trialbook.tracking import registry
from trialbook.tracking.batch import LONGEST_TEXT, as_batch, as_strings
from trialbook.tracking.experiments import (
    all_experiments,
    check_location,
    experiment_of_environment,
    moved_from,
    open_for_training,
    usable_experiment,
)
from trialbook.tracking.messages import (
    DESCRIPTION_TAG,
    KEY_TAG,
    KIND_TAG,
    MODEL_TAG,
    TEST_ROWS_TAG,
    Close,
    CloseRun,
    Connect,
    Logged,
    LogResult,
    LogTrials,
    Message,
    MoveAlias,
    Opened,
    OpenRun,
    Register,
    ReviewVersions,
    RunData,
    StoreError,
    Version,
)
from trialbook.tracking.packaging import copy_into_run, discard_unfinished_models, log_model
from trialbook.tracking.permissions import if_permitted, needing_permission
from trialbook.tracking.store import open_client
from trialbook.tracking.trial_runs import TrialRuns

_FINGERPRINT_TAG = "trialbook.fingerprint"
_PROCESS_TAG = "trialbook.process"
_MANY_RUNS = 10  # on the same test rows
_MOST_SEARCHED = 100
_LAUNCHER_SECONDS = 10  # for which `mlflow run` is awaited after Ctrl-C
_STUDY_KINDS = ("study", "compare")  # whose killed runs are left for their resume to end
_WORTH_WAITING = (408, 429)  # of the statuses below 500

_RECORDERS: dict[str, "Recorder"] = {}
_LAUNCHED_RUNS_TAKEN: set[str] = set()


def dispatch(name: str, message: Message, again: bool) -> Any:
    """Hand a message to the recorder of this name. `again` says that its last try failed."""
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    recorder = _RECORDERS.setdefault(name, Recorder())
    recorder.again = again
    try:
        value = recorder.handle(message)
    except InputError:
        raise
    except Exception as error:
        status = error.get_http_status_code() if isinstance(error, MlflowException) else 500
        raise StoreError(root_reason(error), status >= 500 or status in _WORTH_WAITING) from None
    if isinstance(message, Close):
        del _RECORDERS[name]
    return value


def keep_killed(run_id: str, launcher: int) -> None:
    """Once we have ended, `mlflow run` marks its run as failed, whatever we marked it as."""
    client = open_client()
    deadline = time.monotonic() + _LAUNCHER_SECONDS
    waiting = True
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
    dataset: Dataset | None = None
    model_id: str | None = None  # that it made, or evaluates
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

    @singledispatchmethod
    def handle(self, message: Message) -> Any:
        raise TypeError(message)

    @handle.register
    def _connect(self, message: Connect) -> None:
        self._client = open_client()
        self._launched = None if message.launched in _LAUNCHED_RUNS_TAKEN else message.launched
        self._nesting = message.nesting
        self._experiment_name = message.experiment
        self._tags = resolve_tags()
        self._experiments = all_experiments(self._client)

    @handle.register
    def _open_run(self, opening: OpenRun) -> Opened:
        parent = self._runs[opening.parent] if opening.parent else None
        warnings: list[Notice] = []
        tags = opening.content.tags | {KEY_TAG: opening.key, MLFLOW_RUN_NAME: opening.name}
        if not parent:
            self._end_abandoned_runs()
            if tags[KIND_TAG] not in _STUDY_KINDS:
                tags[_PROCESS_TAG] = _process(os.getpid())
                WHEN_ORPHANED[opening.key] = lambda: self._close(Close("KILLED"))
        run = self._find(opening.key, parent) if opening.resumed or self.again else None
        if run:
            self._resume(run.info.run_id, is_top=not parent)
            if not tags.get("trialbook.named"):  # it keeps the name that it was given
                del tags[MLFLOW_RUN_NAME]
        elif self._launched and not parent:
            run = self._launched_run(self._launched)
        else:
            run, warnings = self._create_run(opening.name, tags, parent)
        dataset = _dataset(**opening.dataset)
        if not parent:
            open_for_training(self._client, run.info.experiment_id)
        opened = _ActiveRun(run.info, dict(run.data.params), dataset)
        self._runs[opening.key] = opened
        self._write(opened, RunData(opening.content.params, tags=tags))
        purpose = "evaluation" if tags[KIND_TAG] in ("evaluate", "promote") else "training"
        context = [InputTag("mlflow.data.context", purpose)]
        self._client.log_inputs(opened.id, [DatasetInput(dataset, context)])
        if opening.evaluates:
            with if_permitted():  # or else the scores are not shown on a colleague's model
                self._client.log_inputs(opened.id, models=[LoggedModelInput(opening.evaluates)])
                opened.model_id = opening.evaluates
        return Opened(opened.id, opened.experiment, warnings + self._reuse(tags.get(TEST_ROWS_TAG)))

    @handle.register
    def _log_trials(self, message: LogTrials) -> None:
        study = self._runs[message.key]
        study.trials = study.trials or TrialRuns(self._client, study.info, self._tags)
        study.trials.log(message.trials, message.maybe_logged or self.again)

    @handle.register
    def _log_result(self, message: LogResult) -> Logged:
        run = self._runs[message.key]
        model = message.model
        if message.model_of:
            return self._share_model(run, self._runs[message.model_of], message.data)
        if not model:
            self._write(run, message.data)
            return Logged("", [])
        logged = self._client.get_run(run.id).data
        run.params |= logged.params
        tags = logged.tags
        params = as_strings(message.data.params)
        stale = [name for name in params if run.params.get(name, params[name]) != params[name]]
        if tags.get(_FINGERPRINT_TAG) == model.fingerprint:
            return Logged(tags[MODEL_TAG], stale)
        run.model_id = log_model(self._client, run.info, model)
        uri = f"models:/{run.model_id}"
        self._write(run, message.data)
        self._write(run, RunData(tags={MODEL_TAG: uri, _FINGERPRINT_TAG: model.fingerprint}))
        return Logged(uri, stale if MODEL_TAG in tags else [])

    @handle.register
    def _register(self, message: Register) -> Version:
        return registry.register(self._client, message)

    @handle.register
    def _move_alias(self, message: MoveAlias) -> bool:
        return registry.move_alias(self._client, message)

    @handle.register
    def _review_versions(self, message: ReviewVersions) -> None:
        registry.review_versions(self._client, message)

    @handle.register
    def _close_run(self, message: CloseRun) -> None:
        run = self._runs[message.key]
        if message.folder:
            self._client.log_artifacts(run.id, message.folder)
        description = {DESCRIPTION_TAG: message.description[:LONGEST_TEXT]}
        self._write(run, RunData(tags=message.tags | description))
        if run.model_id and message.model_description:
            self._client.set_logged_model_tags(
                run.model_id, {DESCRIPTION_TAG: message.model_description[:LONGEST_TEXT]}
            )
        self._end(run, message.status)
        WHEN_ORPHANED.pop(message.key, None)

    @handle.register
    def _close(self, message: Close) -> None:
        for key, run in self._runs.items():
            WHEN_ORPHANED.pop(key, None)
            if message.status and not run.closed:
                self._end(run, message.status)

    def _create_run(
        self, name: str, tags: dict[str, Any], parent: _ActiveRun | None
    ) -> tuple[Run, list[Notice]]:
        tags = self._tags | tags
        warnings: list[Notice] = []
        if parent:
            tags[MLFLOW_PARENT_RUN_ID] = parent.id
            experiment = parent.experiment
        else:
            experiment, warnings = self._experiment()
            if self._nesting:
                tags[MLFLOW_PARENT_RUN_ID] = self._nesting
        remedy = "Ask its owner for the EDIT permission, or name your own with --experiment"
        with needing_permission(f"add a run to the experiment with id {experiment}", remedy):
            run = self._client.create_run(experiment, tags=as_strings(tags), run_name=name)
        return run, warnings

    def _resume(self, run_id: str, is_top: bool) -> None:
        self._client.update_run(run_id, status="RUNNING")
        if is_top and self._launched and self._launched != run_id:
            note = f"This call resumed the study in run {run_id}."
            self._client.set_tag(self._launched, DESCRIPTION_TAG, note)
            self._client.set_terminated(self._launched)  # no resume would find it to end it
            _LAUNCHED_RUNS_TAKEN.add(self._launched)

    def _share_model(self, run: _ActiveRun, owner: _ActiveRun, data: RunData) -> Logged:
        """A comparison's winner is one logged model, which its family's run names too."""
        uri = self._client.get_run(owner.id).data.tags[MODEL_TAG]
        if self._client.get_run(run.id).data.tags.get(MODEL_TAG) != uri:
            copy_into_run(self._client, run.info, uri.removeprefix("models:/"))
            self._write(run, replace(data, tags=data.tags | {MODEL_TAG: uri, _FINGERPRINT_TAG: ""}))
        return Logged(uri, [])

    def _launched_run(self, run_id: str) -> Run:
        run = self._client.get_run(run_id)
        experiment = self._client.get_experiment(run.info.experiment_id)
        if self._experiment_name not in (None, experiment.name):
            raise InputError(
                "Under `mlflow run`, choose the experiment with `mlflow run --experiment-name`."
            )
        old = moved_from(self._client, experiment)
        if old:
            raise InputError(
                f"This store was moved or copied from {old}, where MLflow would still write the "
                f"files of the experiment {experiment.name!r}. Give `mlflow run` a new "
                "--experiment-name, or mend the store's paths as docs/runs.md says."
            )
        check_location(experiment)
        _LAUNCHED_RUNS_TAKEN.add(run_id)
        return run

    def _experiment(self) -> tuple[str, list[Notice]]:
        if self._experiment_name is None and self._nesting:
            return self._client.get_run(self._nesting).info.experiment_id, []
        return usable_experiment(
            self._client, self._experiment_name or experiment_of_environment(self._client)
        )

    def _search(self, query: str, most: int) -> list[Run]:
        ids = [experiment.experiment_id for experiment in self._experiments]
        return self._client.search_runs(ids, query, max_results=most)

    def _find(self, key: str, parent: _ActiveRun | None) -> Run | None:
        """A run whose files would go to the folder that the store came from is left behind."""
        query = f"tags.`{KEY_TAG}` = '{key}'"
        if parent:
            query += f" and tags.`{MLFLOW_PARENT_RUN_ID}` = '{parent.id}'"
            runs = self._client.search_runs([parent.experiment], query, max_results=1)
            return runs[0] if runs else None
        self._experiments = all_experiments(self._client)
        for run in self._search(query, _MOST_SEARCHED):
            if not moved_from(self._client, self._client.get_experiment(run.info.experiment_id)):
                return run
        return None

    def _end_abandoned_runs(self) -> None:
        """End the runs whose process, on this machine, was killed."""
        query = f"attributes.status = 'RUNNING' and tags.`{_PROCESS_TAG}` LIKE '{_machine()} %'"
        for run in self._search(query, _MOST_SEARCHED):
            process = run.data.tags[_PROCESS_TAG]
            if process != _process(int(process.split()[1])):
                with if_permitted():  # a colleague may work on this machine too
                    discard_unfinished_models(self._client, run.info)
                with if_permitted():
                    self._client.set_terminated(run.info.run_id, "KILLED")

    def _reuse(self, test_rows: str | None) -> list[Notice]:
        if not test_rows:
            return []
        query = f"tags.`{TEST_ROWS_TAG}` = '{test_rows}' and attributes.status = 'FINISHED'"
        if len(self._search(query, _MANY_RUNS - 1)) < _MANY_RUNS - 1:
            return []
        message = (
            f"At least {_MANY_RUNS} runs have now been scored on these same test rows. Picking "
            "among them by test score spends those rows, and flatters the winner. Choose by the "
            "cv_ scores or with `trialbook diff`, and confirm on new rows."
        )
        return [Notice("test_rows_reused", None, message)]

    def _end(self, run: _ActiveRun, status: str) -> None:
        self._client.set_terminated(run.id, status)
        if run.trials:
            run.trials.close()
            run.trials = None
        run.closed = True

    def _write(self, run: _ActiveRun, content: RunData) -> None:
        """MLflow refuses a second value for a parameter, even `1.0` after `1`: the first stays."""
        given = as_strings(content.params)
        params = {name: value for name, value in given.items() if name not in run.params}
        link = {}
        if run.model_id and run.dataset:
            link = {
                "model_id": run.model_id,
                "dataset_name": run.dataset.name,
                "dataset_digest": run.dataset.digest,
            }
        batch = as_batch(replace(content, params=params), int(time.time() * 1000), **link)
        self._client.log_batch(run.id, *batch, synchronous=True)
        run.params |= params


def _machine() -> str:
    """Containers on one host have process numbers of their own."""
    namespace = os.stat("/proc/self/ns/pid").st_ino if os.path.exists("/proc/self/ns/pid") else 0
    return hashlib.sha256(f"{socket.gethostname()} {namespace}".encode()).hexdigest()[:12]


def _process(pid: int) -> str | None:
    """What tells a living process from any other that has had its number."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{_machine()} {pid} {process.create_time() - psutil.boot_time():.1f}"
    return None


def _dataset(name: str, digest: str, path: str | None, profile: dict[str, Any]) -> Dataset:
    source: dict[str, Any] = {"uri": path} if path else {"tags": {}}
    return Dataset(
        name[:500],
        digest,
        "local" if path else "code",
        json.dumps(source),
        profile=json.dumps(profile),
    )

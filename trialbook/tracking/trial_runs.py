"""One finished run for each trial of a study, however often and by whomever it is logged."""

import sqlite3
import uuid
from dataclasses import replace
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run, RunInfo
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME, MLFLOW_USER

from trialbook.tracking.batch import as_batch, as_text
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import TrialRun

_NUMBER_TAG = "trial.number"
_ENDED = ("FINISHED", "FAILED")


class TrialRuns:
    """Through MLflow's client, which takes three calls a run and may be cut off between them."""

    def __init__(self, client: MlflowClient, study: RunInfo, tags: dict[str, str]) -> None:
        self._client, self._study = client, study
        self._tags = tags | {MLFLOW_PARENT_RUN_ID: study.run_id}
        self._in_doubt = False

    def log(self, trials: list[TrialRun], maybe_logged: bool) -> None:
        self._in_doubt |= maybe_logged
        existing = self._one_for_each() if maybe_logged else {}
        for trial in trials:
            if not (run := existing.get(trial.number)):
                self._create(trial)
            elif run.info.status not in _ENDED:
                self._complete(run, trial)

    def close(self) -> None:
        """A server may carry out a request after its sender has died or given up on it."""
        if self._in_doubt:
            self._one_for_each()

    def _create(self, trial: TrialRun) -> None:
        tags, experiment = as_text(self._tags | trial.content.tags), self._study.experiment_id
        self._complete(self._client.create_run(experiment, trial.start, tags, trial.name), trial)

    def _complete(self, run: Run, trial: TrialRun) -> None:
        batch = as_batch(replace(trial.content, tags={}), trial.start)
        self._client.log_batch(run.info.run_id, *batch, synchronous=True)
        self._client.set_terminated(run.info.run_id, trial.status, trial.end)

    def _one_for_each(self) -> dict[int, Run]:
        """The study's trial runs by number. Of two for one trial, the less finished is deleted."""
        query = f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{self._study.run_id}'"
        token, runs = None, dict[str, Run]()
        while True:
            page = self._client.search_runs([self._study.experiment_id], query, page_token=token)
            # By id: pages overlap if another process adds runs meanwhile.
            runs |= {run.info.run_id: run for run in page if _NUMBER_TAG in run.data.tags}
            if not (token := page.token):
                break
        kept: dict[int, Run] = {}
        for run_id in sorted(runs, key=lambda each: (runs[each].info.status not in _ENDED, each)):
            run = runs[run_id]
            if kept.setdefault(int(run.data.tags[_NUMBER_TAG]), run) is not run:
                self._client.set_terminated(run_id, "KILLED")
                self._client.delete_run(run_id)
        return kept


class SqliteTrialRuns(TrialRuns):
    """Straight into the tables of a store on this machine, for a fraction of the client's work.

    A run is one transaction, so it is whole or absent. Its id follows from its study and its
    number, so it cannot be doubled. A test holds these rows equal to the client's.
    """

    def __init__(self, client: MlflowClient, study: RunInfo, tags: dict[str, str]) -> None:
        super().__init__(client, study, tags)
        self._database = sqlite3.connect(str(sqlite_file(client.tracking_uri)), timeout=20)

    def close(self) -> None:
        self._database.close()

    def _create(self, trial: TrialRun) -> None:
        run_id = uuid.uuid5(uuid.UUID(self._study.run_id), str(trial.number)).hex
        with self._database:
            for table, rows in self._rows(run_id, trial).items():
                if rows:
                    columns, marks = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
                    self._database.executemany(
                        f"INSERT OR REPLACE INTO {table} (run_uuid, {columns}) VALUES (?, {marks})",
                        [(run_id, *row.values()) for row in rows],
                    )

    def _rows(self, run_id: str, trial: TrialRun) -> dict[str, list[dict[str, Any]]]:
        tags = self._tags | trial.content.tags | {MLFLOW_RUN_NAME: trial.name}
        batch = as_batch(replace(trial.content, tags=tags), trial.start)
        run = {
            "name": trial.name,
            "experiment_id": int(self._study.experiment_id),
            "user_id": tags.get(MLFLOW_USER, "unknown"),
            "status": trial.status,
            "start_time": trial.start,
            "end_time": trial.end,
            "artifact_uri": self._study.artifact_uri.replace(self._study.run_id, run_id),
            "lifecycle_stage": "active",
            "source_type": "UNKNOWN",
        } | dict.fromkeys(("source_name", "entry_point_name", "source_version"), "")
        metrics = [
            {"key": m.key, "value": m.value, "timestamp": m.timestamp, "step": m.step, "is_nan": 0}
            for m in batch.metrics
        ]
        return {
            "runs": [run],
            "params": [{"key": each.key, "value": each.value} for each in batch.params],
            "tags": [{"key": each.key, "value": each.value} for each in batch.tags],
            "metrics": metrics,
            "latest_metrics": list({row["key"]: row for row in metrics}.values()),
        }

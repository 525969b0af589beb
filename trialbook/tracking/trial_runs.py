"""One finished run for each trial of a study, however often and by whomever it is logged."""

from dataclasses import replace
from functools import partial

from mlflow import MlflowClient
from mlflow.entities import Run, RunInfo, ViewType
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from trialbook.tracking.batch import as_batch, as_strings
from trialbook.tracking.experiments import pages
from trialbook.tracking.messages import TrialRun

_NUMBER_TAG = "trial.number"
_ENDED = ("FINISHED", "FAILED")


class TrialRuns:
    """MLflow's client takes three calls a run and may be cut off between them."""

    def __init__(self, client: MlflowClient, study: RunInfo, tags: dict[str, str]) -> None:
        self._client = client
        self._study = study
        self._tags = tags | {MLFLOW_PARENT_RUN_ID: study.run_id}
        self._in_doubt = False

    def log(self, trials: list[TrialRun], maybe_logged: bool) -> None:
        self._in_doubt |= maybe_logged
        existing = self._one_for_each() if maybe_logged else {}
        for trial in trials:
            run = existing.get(trial.number)
            if not run:
                self._create(trial)
            elif run.info.status not in _ENDED:
                self._complete(run, trial)

    def close(self) -> None:
        """A server may carry out a request after its sender has died or given up on it."""
        if self._in_doubt:
            self._one_for_each()

    def _create(self, trial: TrialRun) -> None:
        tags = as_strings(self._tags | trial.content.tags)
        experiment = self._study.experiment_id
        self._complete(self._client.create_run(experiment, trial.start, tags, trial.name), trial)

    def _complete(self, run: Run, trial: TrialRun) -> None:
        batch = as_batch(replace(trial.content, tags={}), trial.start)
        self._client.log_batch(run.info.run_id, *batch, synchronous=True)
        self._client.set_terminated(run.info.run_id, trial.status, trial.end)

    def _one_for_each(self) -> dict[int, Run]:
        """The study's trial runs by number. Of two for one trial, the less finished is deleted.

        A finished run that the user has deleted still counts, so that it does not come back.
        """
        query = f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{self._study.run_id}'"
        found = pages(
            partial(self._client.search_runs, [self._study.experiment_id], query, ViewType.ALL)
        )
        # By id: pages overlap if another process adds runs meanwhile.
        runs = {
            run.info.run_id: run
            for run in found
            if _NUMBER_TAG in run.data.tags and (_is_active(run) or run.info.status in _ENDED)
        }
        kept: dict[int, Run] = {}
        for run in sorted(runs.values(), key=_most_finished_first):
            first = kept.setdefault(int(run.data.tags[_NUMBER_TAG]), run)
            if run is not first and _is_active(run):
                self._client.set_terminated(run.info.run_id, "KILLED")
                self._client.delete_run(run.info.run_id)
        return kept


def _is_active(run: Run) -> bool:
    return run.info.lifecycle_stage == "active"


def _most_finished_first(run: Run) -> tuple[bool, bool, str]:
    return run.info.status not in _ENDED, not _is_active(run), run.info.run_id

"""A study's two records, read with Optuna's and MLflow's own tools, and held against each other."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import mlflow
import optuna
from mlflow.entities import Run
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from benchmarks.durability.services import with_driver
from trialbook.tracking.location import sqlite_file

_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}

Key = tuple[str, int]  # a trial's Optuna study, and its number


@dataclass
class Audit:
    name: str
    storage: Path | str  # a journal, or a PostgreSQL URL
    tracking_uri: str
    _seen: dict[Key, FrozenTrial] = field(default_factory=dict)  # finished, as first seen

    @classmethod
    def of_folder(cls, folder: Path, name: str) -> Self:
        """For a study with the default storage and store."""
        journal = folder / "optuna-studies" / f"{name}.journal"
        return cls(name, journal, f"sqlite:///{folder / 'mlflow.db'}")

    def trials(self) -> dict[Key, FrozenTrial]:
        if isinstance(self.storage, Path) and not self.storage.exists():
            return {}
        found: dict[Key, FrozenTrial] = {}
        for name in optuna.get_all_study_names(self.optuna):
            if name.partition("/")[0] == self.name:
                trials = self.optuna.get_all_trials(self.optuna.get_study_id_from_name(name), False)
                found |= {(name, trial.number): trial for trial in trials}
        return found

    def finished(self) -> int:
        """How many trials have finished. From now on, each must stay as it is."""
        finished = {key: each for key, each in self.trials().items() if each.state.is_finished()}
        self._seen = finished | self._seen
        return len(finished)

    def runs(self, kind: str | None = None) -> list[Run]:
        """With no `kind`, the runs of every kind, also of other studies."""
        if self._file and not self._count("experiments"):
            return []
        query = f"tags.`trialbook.kind` = '{kind}'" if kind else ""
        return list(self.mlflow.search_runs(["0"], query, max_results=50_000))

    def logged(self) -> int:
        """How many trial runs a local store has, quickly enough to be asked again and again."""
        return self._count("tags WHERE key = 'trial.number'")

    def faults(self, total: int) -> Counter[str]:
        """How many trials and runs are `lost`, `doubled` or `stuck`, of `total` trials in all."""
        trials, runs, finished = self.trials(), self.runs(), self.finished()
        studies = {
            run.info.run_id: run
            for run in runs
            if run.data.tags.get("trialbook.study") == self.name
            and run.data.tags["trialbook.kind"] == "study"
        }
        logged = defaultdict(list)
        for run in runs:
            if parent := studies.get(run.data.tags.get("mlflow.parentRunId")):
                compared = "mlflow.parentRunId" in parent.data.tags
                study = f"{self.name}/{run.data.params.get('family')}" if compared else self.name
                logged[study, int(run.data.tags["trial.number"])].append(run)
        found: Counter[str] = Counter()
        found["lost"] += max(total - finished, 0)
        for key, trial in self._seen.items():
            agreed = any(_agree(trial, run) for run in logged[key])
            found["lost"] += not (agreed and trials.get(key) == trial)
        found["doubled"] += max(len(trials) - total, 0)
        found["doubled"] += max(len(studies) - len({study for study, _ in trials}), 0)
        found["doubled"] += sum(max(len(logged[key]) - (key in trials), 0) for key in logged)
        found["stuck"] += len(trials) - finished
        found["stuck"] += sum(run.info.status == "RUNNING" for run in runs)
        return +found

    def _count(self, rows: str) -> int:
        if not (self._file and self._file.exists()):
            return 0
        with closing(sqlite3.connect(self._file, timeout=60)) as connection:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    @property
    def _file(self) -> Path | None:
        return sqlite_file(self.tracking_uri)

    @cached_property
    def optuna(self) -> BaseStorage:
        if isinstance(self.storage, Path):
            return JournalStorage(JournalFileBackend(str(self.storage)))
        return RDBStorage(with_driver(self.storage), engine_kwargs={"pool_size": 1})

    @cached_property
    def mlflow(self) -> mlflow.MlflowClient:
        return mlflow.MlflowClient(self.tracking_uri)


def _agree(trial: FrozenTrial, run: Run) -> bool:
    data, complete = run.data, trial.state == TrialState.COMPLETE
    return (
        run.info.status == ("FAILED" if trial.state == TrialState.FAIL else "FINISHED")
        and data.tags["trial.state"] == _STATES[trial.state]
        and all(data.params.get(name) == str(value) for name, value in trial.params.items())
        and data.metrics.get("cv_log_loss") == (trial.value if complete else None)
    )

"""The durable record of a search or a comparison, shared by all processes that work on it.

Each process holds a lock named after itself, and writes that name on the trials that it takes.
Whoever can take that lock knows that the process is dead, and takes over its duties: its
unfinished trials go back in the queue, and its finished ones are checked against MLflow.
"""

import uuid
from dataclasses import asdict
from typing import Any

import optuna
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from trialbook.errors import InputError
from trialbook.evaluation.recipe import without_nan
from trialbook.tasks.metric import Metric
from trialbook.tuning.definition import Definition, migrated, refuse_differences
from trialbook.tuning.locks import Locks
from trialbook.tuning.records import OUT_OF_TIME, TrialRecord
from trialbook.versions import FORMAT, check_format

_STUDY = "trialbook"
_OWNER = "trialbook.owner"
_RECORD = "trialbook.record"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class StudyStore:
    def __init__(
        self,
        storage: BaseStorage,
        locks: Locks,
        name: str,
        studies: dict[str, str],
        metric: Metric,
        definition: Definition,
        named: bool,
        **kept: Any,
    ) -> None:
        """`studies` gives each family's Optuna study name. A new study also stores `kept`."""
        self.locks = locks
        self._storage = storage
        self._owner = uuid.uuid4().hex
        self._adopted = set[str]()
        self._records: dict[str, list[TrialRecord | None]] = {family: [] for family in studies}
        self._unfinished: dict[str, set[int]] = {family: set() for family in studies}
        locks.acquire(self._owner)
        with locks.holding("trials"):
            stored = stored_attributes(storage, name)
            self.resumed = stored is not None
            stored = stored or {
                "format": FORMAT,
                "key": uuid.uuid4().hex,
                "named": named,
                "definition": definition,
                **kept,
            }
            check_format(stored["format"], f"The study {name!r}")
            refuse_differences(name, migrated(stored["definition"], stored["format"]), definition)
            self.key = stored["key"]
            self.named = stored["named"]
            self.studies = {
                family: optuna.create_study(
                    storage=storage,
                    study_name=study_name,
                    direction="minimize" if metric.sign > 0 else "maximize",
                    load_if_exists=True,
                )
                for family, study_name in studies.items()
            }
            for study in self.studies.values():
                if _STUDY not in study.user_attrs:
                    study.set_user_attr(_STUDY, stored)

    def trials(self, family: str, *states: TrialState) -> list[FrozenTrial]:
        return self.studies[family].get_trials(deepcopy=False, states=states or None)

    def records(self, family: str) -> list[TrialRecord]:
        """Give the finished trials of all processes, by number."""
        known = self._records[family]
        trials = self.trials(family)
        for trial in trials[len(known) :]:
            known.append(None)
            self._unfinished[family].add(trial.number)
        for number in list(self._unfinished[family]):
            if trials[number].state.is_finished():
                known[number] = _record(trials[number])
                self._unfinished[family].remove(number)
        return [record for record in known if record]

    def has_room(self, family: str, total: int | None) -> bool:
        if total is None or len(self.trials(family)) < total:
            return True
        return bool(self.trials(family, TrialState.WAITING))

    def claim(self, family: str, total: int | None) -> optuna.Trial | None:
        """Take a queued trial, or else a new one while there are fewer than `total`."""
        with self.locks.holding("trials"):
            study = self.studies[family]
            waiting = self.trials(family, TrialState.WAITING)
            if waiting:
                self._storage.set_trial_user_attr(self._id(study, waiting[0].number), _OWNER, None)
            elif total is not None and len(self.trials(family)) >= total:
                return None
            trial = study.ask()
            trial.set_user_attr(_OWNER, self._owner)
            return trial

    def finish(self, trial: optuna.Trial, record: TrialRecord) -> None:
        record.number = trial.number
        record.sampled = trial.params
        value = record.score if record.state == "complete" else None
        # The lock proves that the trial is still ours: PostgreSQL drops all of a client's at once.
        with self.locks.holding("trials"):
            trial.set_user_attr(_RECORD, without_nan(asdict(record)))
            if record.state == "pruned" and record.score is not None:
                # The sampler ranks pruned trials by this. Trial.report would refuse a second try.
                trial_id = self._id(trial.study, trial.number)
                self._storage.set_trial_intermediate_value(trial_id, 0, record.score)
            trial.study.tell(trial, value, state=_STATES[record.state])

    def requeue(self, family: str, number: int) -> None:
        """The trial will run again under its own number, with the parameters that it has."""
        trial_id = self._id(self.studies[family], number)
        self._storage.set_trial_state_values(trial_id, TrialState.WAITING)

    def recover(self) -> dict[str, list[TrialRecord]]:
        """Take over from dead processes. Gives the trials that they finished, by family."""
        with self.locks.holding("trials"):
            trials = [trial for family in self.studies for trial in self.trials(family)]
            owners = {trial.user_attrs.get(_OWNER) for trial in trials}
            others = {owner for owner in owners if owner} - self._adopted - {self._owner}
            dead = {owner for owner in others if self.locks.try_acquire(owner)}
            self._adopted |= dead
            inherited: dict[str, list[TrialRecord]] = {}
            for family in self.studies:
                for trial in self.trials(family):  # read again: an owner may have only just left
                    owner = trial.user_attrs.get(_OWNER)
                    if trial.state == TrialState.RUNNING and (owner is None or owner in dead):
                        self.requeue(family, trial.number)
                    elif trial.state.is_finished() and owner in dead:
                        inherited.setdefault(family, []).append(_record(trial))
        return inherited

    def _id(self, study: optuna.Study, number: int) -> int:
        study_id = self._storage.get_study_id_from_name(study.study_name)
        return self._storage.get_trial_id_from_study_id_trial_number(study_id, number)


def stored_attributes(storage: BaseStorage, name: str) -> dict[str, Any] | None:
    for study in storage.get_all_studies():
        if study.study_name == name or study.study_name.startswith(f"{name}/"):
            if _STUDY in study.user_attrs:
                return study.user_attrs[_STUDY]
            if storage.get_n_trials(storage.get_study_id_from_name(study.study_name)):
                raise InputError(
                    f"The Optuna study {study.study_name!r} was not made by trialbook. "
                    "Choose another --study name."
                )
    return None


def _record(trial: FrozenTrial) -> TrialRecord:
    stored = trial.user_attrs.get(_RECORD)
    if stored is None or _STATES[stored["state"]] != trial.state:
        reason = "It was ended outside trialbook."
        record = TrialRecord("failed", trial.number, trial.params, trial.params, reason=reason)
        record.started = trial.datetime_complete.timestamp() if trial.datetime_complete else 0
        return record
    unrecorded_in_format_1 = {"out_of_time": stored["reason"] == OUT_OF_TIME}
    record = TrialRecord(**unrecorded_in_format_1 | stored)
    record.fold_scores = {
        name: [float("nan") if score is None else score for score in scores]
        for name, scores in record.fold_scores.items()
    }
    return record

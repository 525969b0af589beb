"""One family's study, as one process sees it: its trials, its best, and the next one's job."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import optuna
from optuna.trial import TrialState

from trialbook.data.split import Folds
from trialbook.errors import InputError, failure
from trialbook.families.custom import describe
from trialbook.families.parameters import AUTO, Params
from trialbook.rounding import significant
from trialbook.tasks.metric import Metric
from trialbook.tasks.task import Task
from trialbook.tuning.definition import refuse_differences
from trialbook.tuning.pruning import screening_bar
from trialbook.tuning.records import StudySummary, TrialRecord
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Other, Space
from trialbook.tuning.study_store import StudyStore
from trialbook.tuning.trial import TrialJob, TrialResult

_TRIALS_REPLAYED = 5
_BLENDED_TRIALS = 3  # of a family that `blends_several`


class Pruning(IntEnum):
    """How a trial may be stopped early, from the mildest way to the strictest."""

    NEVER = 0
    ON_FOLDS = 1  # if it trails the best trial after some of the folds
    SETS_THE_BAR = 2  # the same; on a large table it is also scored on a sample, for later trials
    ON_A_SAMPLE = 3  # the same, and it goes on only if it does well on that sample


@dataclass(frozen=True)
class TrialRequest:
    """What the next trial of a search is to be."""

    search: Search
    rows: int | None = None
    seconds: float = math.inf
    work: float = math.inf
    sampled: Params | None = None  # values to repeat, on more rows


@dataclass(eq=False)
class Search:
    space: Space
    study_store: StudyStore
    task: Task
    folds: Folds
    seed: int
    prunes: bool = True
    averages_folds: bool = True  # whether the mean of the folds' models can stand for a refit
    rivals: Sequence[Search] = ()  # in a comparison: all of its searches
    records: list[TrialRecord] = field(default_factory=list)
    best: TrialRecord | None = None
    results: dict[int, TrialResult] = field(default_factory=dict)  # of the `candidates` run here

    @property
    def name(self) -> str:
        return self.space.name

    @property
    def metric(self) -> Metric:
        return self.task.metric

    def refresh(self) -> None:
        self.records = self.study_store.records(self.name)
        complete = (record for record in self.records if record.state == "complete")
        self.best = min(complete, key=self.loss, default=None)

    def loss(self, record: TrialRecord) -> tuple[float, float]:
        """Give what trials are ranked by. Label metrics often tie, and the loss breaks the tie."""
        assert record.score is not None
        own_loss = sum(record.fold_scores[self.task.loss.name])
        return significant(self.metric.sign * record.score), own_loss

    def rows_of(self, record: TrialRecord) -> int:
        """Give the rows that a trial fitted in a fold."""
        return record.rows or self.folds.most_fitted

    @property
    def owes_earlier_settings(self) -> bool:
        """Whether some setting of the model that is being renewed has not been tried yet."""
        return len(self.records) - self._repeats() < len(self.space.earlier_weights)

    def has_fold_models(self, record: TrialRecord) -> bool:
        result = self.results.get(record.number)
        return bool(result and result.models)

    @property
    def blended_trials(self) -> int:
        """How many of its trials a blend may take."""
        takes_several = self.space.family.blends_several and not self.task.independent_rows
        return _BLENDED_TRIALS if takes_several else 1

    def only_fits_noise(self, trials: int) -> bool:
        """Whether the latest trials have together gained less than the folds can measure."""
        earlier = [record for record in self.records[:-trials] if record.state == "complete"]
        if not (earlier and self.best and self.best.score is not None):
            return False
        gain = min(map(self.loss, earlier))[0] - self.loss(self.best)[0]
        spread = self.metric.row_spread * self.metric.unit(self.best.score)
        return gain < spread / math.sqrt(self.space.shape.rows)

    def leaders(self, folds: Sequence[int]) -> list[int]:
        """Pick the blend's candidates, using only the scores of the given folds."""
        if not self.rivals:
            return []

        fitted_loss = self.task.loss
        if self.metric.quantile:
            fitted_loss = self.metric

        def loss_on_folds(record: TrialRecord) -> float:
            return sum(record.fold_scores[fitted_loss.name][fold] for fold in folds)

        complete = [record for record in self.records if record.state == "complete"]
        complete.sort(key=self.loss if len(folds) == len(self.folds) else loss_on_folds)
        return [record.number for record in complete[: self.blended_trials]]

    def candidates(self) -> list[int]:
        """Give the best trial, and those that a blend may take when any one fold is left out."""
        every_fold = range(len(self.folds))
        found = set(self.leaders(every_fold))
        for fold in every_fold:
            found.update(self.leaders(self.folds.others(fold)))
        if self.best:
            found.add(self.best.number)
        return sorted(found)

    def place_of(self, trial: optuna.Trial, request: TrialRequest) -> int:
        """Count the settings before a trial's. One that was repeated on more rows counts once."""
        return trial.number - self._repeats(request.rows)

    def _repeats(self, *next_rows: int | None) -> int:
        """Count the trials that repeat a setting on more rows: one for each size but the first."""
        sizes = {record.rows for record in self.records} | set(next_rows)
        return max(len(sizes) - 1, 0)

    def job(self, trial: optuna.Trial, request: TrialRequest, pruning: Pruning) -> TrialJob:
        """Choose the trial's parameters. A user's function may raise anything here."""
        if not self.prunes:
            pruning = Pruning.NEVER
        leader = None if pruning is Pruning.NEVER else self.best
        bar = None
        if leader and pruning is Pruning.ON_A_SAMPLE:
            bar = screening_bar(leader, self.records)
        return TrialJob(
            self.space.family.name,
            self._sample(trial, request),
            leader,
            request.rows,
            request.seconds,
            work=request.work,
            screening_bar=bar,
            screened=pruning >= Pruning.SETS_THE_BAR,
            keeps_models=bool(self.rivals) and self.averages_folds,
        )

    def _sample(self, trial: optuna.Trial, request: TrialRequest) -> Params:
        given = request.sampled or {}
        windows = {}
        if not given:
            place = self.place_of(trial, request)
            if place < len(self.space.first_trials):
                given = self._with_encodings(self.space.first_trials[place])
            on_all_rows = self.best.params if self.best and not self.best.rows else None
            windows = self.space.windows(place, on_all_rows)
        trial.study.sampler = TrialSampler(self.seed, trial.number, given, windows)
        return self.space.params(trial)

    def _with_encodings(self, setting: Params) -> Params:
        """Fill in the encodings that a known good setting leaves open, or names by their rank."""
        found = dict(setting)
        for name, choices in self.space.encodings.items():
            asked = setting.get(name, Other(0))
            if isinstance(asked, Other):
                best = self._best_encoding(name)
                ranked = sorted(choices, key=lambda choice: choice != best)
                found[name] = ranked[asked.place]
        return found

    def _best_encoding(self, name: str) -> Any:
        """Give this family's best so far, or else that of the best rival that has tried several."""
        if self.best:
            return self.best.sampled.get(name)
        judged = []
        for rival in self.rivals:
            tried = {record.sampled.get(name) for record in rival.records if record.score}
            if rival.best and len(tried) > 1:
                judged.append(rival.best)
        return min(judged, key=self.loss).sampled.get(name) if judged else None

    def finish(self, trial: optuna.Trial, result: TrialResult) -> None:
        self.study_store.finish(trial, result.record)
        self.refresh()
        if result.held:
            self.results[trial.number] = result
            for number in self.results.keys() - self.candidates():
                del self.results[number]

    def record(self, number: int) -> TrialRecord:
        return next(record for record in self.records if record.number == number)

    def params_of(self, record: TrialRecord) -> Params:
        """Give a finished trial's parameters, with the values that the folds chose."""
        if "estimator" in record.params:  # it is stored by name only, so it is built again
            return self.space.replay(record.sampled, record.number)
        return record.params

    def untuned_params(self) -> Params:
        """Give a setting for when no trial has finished."""
        first = self._with_encodings(next(iter(self.space.first_trials), {}))
        study = optuna.create_study(sampler=TrialSampler(self.seed, 0, first, {}))
        return self.space.params(study.ask())

    def summary(self) -> StudySummary:
        distributions: dict[str, Any] = {}
        for trial in self.study_store.trials(self.name):
            distributions |= trial.distributions
        return StudySummary(
            self.name, self.metric, self.records, distributions, self.best, self.task.loss
        )

    def refuse_other_function(self, study: str) -> None:
        """A function's space is known only by calling it, so replay some stored trials."""
        if not self.space.function:
            return
        records = {record.number: record for record in self.records}
        scored = self.study_store.trials(self.name, TrialState.COMPLETE)
        for trial in scored[:_TRIALS_REPLAYED]:
            try:
                params, distributions = self.space.changes(trial)
            except Exception as error:
                raise InputError(
                    f"The study {study!r} cannot be resumed, because its space has changed "
                    f"({failure(error)}). Use the earlier one, or another --study name."
                ) from None
            stored = records[trial.number].params
            now = {
                name: value
                for name, value in describe(params).items()
                if name in stored and _is_comparable(value)
            }
            before = {name: stored[name] for name in now}
            refuse_differences(
                study,
                {"spaces": {self.name: trial.distributions}, "function": before},
                {"spaces": {self.name: distributions}, "function": now},
            )


def _is_comparable(value: Any) -> bool:
    """Not so a value that the folds choose, an object's address, or NaN."""
    return value != AUTO and " at 0x" not in str(value) and value == value

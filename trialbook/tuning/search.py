"""One family's study, as one process sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from trialbook.tuning.pruning import screening_bar
from trialbook.tuning.records import StudySummary, TrialRecord
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space
from trialbook.tuning.study_store import StudyStore, refuse_differences
from trialbook.tuning.trial import TrialJob, TrialResult

_TRIALS_REPLAYED = 5
_TRUSTED_TRIALS = 3
_BLENDED_TRIALS = 3  # of a family whose folds' models serve without a refit


@dataclass(frozen=True)
class TrialRequest:
    """What the next trial of a search is to be."""

    search: "Search"
    rows: int | None = None
    seconds: float = math.inf
    sampled: Params | None = None  # values to repeat, on more rows


@dataclass(eq=False)
class Search:
    space: Space
    study_store: StudyStore
    task: Task
    folds: Folds
    seed: int
    pruning: bool = True
    rivals: Sequence["Search"] = ()  # in a comparison: all of its searches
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
        """What trials are ranked by. Label metrics often tie, and the loss breaks the tie."""
        assert record.score is not None
        return significant(self.metric.sign * record.score), sum(
            record.fold_scores[self.task.loss.name]
        )

    def only_fits_noise(self, trials: int) -> bool:
        """Whether the latest trials have together gained less than the folds can measure."""
        earlier = [each for each in self.records[:-trials] if each.state == "complete"]
        if not (earlier and self.best and self.best.score is not None):
            return False
        gain = min(map(self.loss, earlier))[0] - self.loss(self.best)[0]
        spread = self.metric.row_spread * self.metric.unit(self.best.score)
        return gain < spread / math.sqrt(self.space.shape.rows)

    def leaders(self, folds: Sequence[int]) -> list[int]:
        """The trials that these folds' scores, and no others, put forward for a blend."""
        if not self.rivals:
            return []
        complete = [record for record in self.records if record.state == "complete"]
        if len(folds) == len(self.folds):
            complete.sort(key=self.loss)
        else:
            complete.sort(
                key=lambda each: sum(each.fold_scores[self.task.loss.name][fold] for fold in folds)
            )
        several = self.space.family.averages_folds and not self.folds.forward
        return [record.number for record in complete[: _BLENDED_TRIALS if several else 1]]

    def candidates(self) -> list[int]:
        """The best trial, and those that a blend may take, as judged for any one fold."""
        judges = [range(len(self.folds)), *map(self.folds.others, range(len(self.folds)))]
        found = {number for folds in judges for number in self.leaders(folds)}
        return sorted(found | ({self.best.number} if self.best else set()))

    def job(self, trial: optuna.Trial, order: TrialRequest) -> TrialJob:
        """Choose the trial's parameters. A user's function may raise anything here."""
        first = self.space.first_trials
        place = trial.number - max(len({r.rows for r in self.records} | {order.rows}) - 1, 0)
        given = order.sampled or (self._with_encodings(first[place]) if place < len(first) else {})
        whole = self.best.params if self.best and not self.best.rows else None
        windows = {} if order.sampled else self.space.windows(trial.number, whole)
        trial.study.sampler = TrialSampler(self.seed, trial.number, given, windows)
        params = self.space.params(trial)
        # On a small table the opening trials all finish, which gives the sampler and the plots a
        # footing. In a comparison, only those do that a blend can take as they are.
        finishes = self.space.shape.rows < 2000 and order.seconds == math.inf
        if self.rivals:
            blended = place < _BLENDED_TRIALS if finishes else self.space.shape.hurried
            finishes = blended and self.space.family.averages_folds
        opening = place < max(len(first), 1) and finishes
        leader = None if opening or not self.pruning else self.best
        # The best known settings are always tried on all rows, since a sample favours simple ones.
        trusted = order.sampled or place < min(len(first), _TRUSTED_TRIALS)
        bar = screening_bar(leader, self.records) if leader and not trusted else None
        screened = self.pruning and not (self.rivals and order.seconds < math.inf)
        return TrialJob(
            self.space.family.name,
            params,
            leader,
            order.rows,
            order.seconds,
            bar,
            screened,
            bool(self.rivals),
        )

    def _with_encodings(self, setting: Params) -> Params:
        """An encoding that the setting leaves open is this family's best so far, or else that of
        the best rival that has tried more than one."""
        found = dict(setting)
        for name, choices in self.space.encodings.items():
            tried = [
                each
                for each in self.rivals
                if each.best and len({r.sampled.get(name) for r in each.records if r.score}) > 1
            ]
            judge = (
                self
                if self.best
                else min(
                    tried,
                    key=lambda each: each.loss(each.best) if each.best else (0, 0),
                    default=None,
                )
            )
            best = judge.best.sampled.get(name) if judge and judge.best else None
            ordered = sorted(choices, key=lambda choice: choice != best)
            found[name] = ordered[setting[name].place if name in setting else 0]
        return found

    def finish(self, trial: optuna.Trial, result: TrialResult) -> None:
        self.study_store.finish(trial, result.record)
        self.refresh()
        if result.held:
            self.results[trial.number] = result
            self.results = {
                number: self.results[number]
                for number in self.candidates()
                if number in self.results
            }

    def record(self, number: int) -> TrialRecord:
        return next(record for record in self.records if record.number == number)

    def params_of(self, record: TrialRecord) -> Params:
        """A finished trial's, with the values that the folds chose. An estimator is built again."""
        return (
            self.space.replay(record.sampled, record.number)
            if "estimator" in record.params
            else record.params
        )

    def untuned_params(self) -> Params:
        """A setting for when no trial has finished."""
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
            plain = {
                f"the space's {name}": (stored.get(name), value)
                for name, value in describe(params).items()
                if name in stored
                and value != AUTO
                and " at 0x" not in str(value)
                and value == value
            }
            before = {name: old for name, (old, _) in plain.items()}
            now = {name: new for name, (_, new) in plain.items()}
            refuse_differences(
                study,
                before | {"the space": trial.distributions},
                now | {"the space": distributions},
            )

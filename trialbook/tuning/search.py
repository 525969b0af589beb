"""One family's study, as one process sees it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import optuna
from optuna.trial import TrialState

from trialbook.errors import InputError
from trialbook.families.custom import describe
from trialbook.families.parameters import AUTO, Params
from trialbook.tasks.classification.metrics import Metric
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tuning.pruning import screening_bar
from trialbook.tuning.records import StudySummary, TrialRecord
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space
from trialbook.tuning.study_store import StudyStore, refuse_differences
from trialbook.tuning.trial import TrialJob, failure

_TRIALS_REPLAYED = 5
_TRUSTED_TRIALS = 3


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
    metric: Metric
    positive: int | None
    seed: int
    records: list[TrialRecord] = field(default_factory=list)
    best: TrialRecord | None = None
    _held: dict[int, OutOfFold] = field(default_factory=dict)  # the best trial's, if run here

    @property
    def name(self) -> str:
        return self.space.family.name

    def refresh(self) -> None:
        self.records = self.study_store.records(self.name)
        complete = (record for record in self.records if record.state == "complete")
        self.best = min(complete, key=self.loss, default=None)

    def loss(self, record: TrialRecord) -> tuple[float, float]:
        """What trials are ranked by. Label metrics often tie, and log loss breaks the tie."""
        assert record.score is not None
        return round(self.metric.sign * record.score, 12), sum(record.fold_scores["log_loss"])

    def job(self, trial: optuna.Trial, order: TrialRequest) -> TrialJob:
        """Choose the trial's parameters. A user's function may raise anything here."""
        first = self.space.first_trials
        place = trial.number - max(len({r.rows for r in self.records} | {order.rows}) - 1, 0)
        given = order.sampled or (first[place] if place < len(first) else {})
        whole = self.best.params if self.best and not self.best.rows else None
        windows = {} if order.sampled else self.space.windows(trial.number, whole)
        trial.study.sampler = TrialSampler(self.seed, trial.number, given, windows)
        params = self.space.params(trial)
        # A family's opening trials all finish, which gives the sampler and the plots a footing.
        opening = place < max(len(first), 1) and self.space.shape.rows < 2000
        leader = None if opening and order.seconds == math.inf else self.best
        # The best known settings are always tried on all rows, since a sample favours simple ones.
        trusted = order.sampled or place < min(len(first), _TRUSTED_TRIALS)
        bar = screening_bar(leader, self.records) if leader and not trusted else None
        job = TrialJob(self.name, params, self.metric.name, self.positive, leader)
        return replace(
            job, rows=order.rows, seconds=order.seconds, screened=True, screening_bar=bar
        )

    def finish(self, trial: optuna.Trial, record: TrialRecord, held: OutOfFold | None) -> None:
        self.study_store.finish(trial, record)
        self.refresh()
        if held and self.best and self.best.number == record.number:
            self._held = {record.number: held}

    @property
    def best_held(self) -> OutOfFold | None:
        return self._held.get(self.best.number) if self.best else None

    def best_params(self, settled: bool) -> Params:
        """With `settled`, the values that the folds chose stand in for AUTO."""
        assert self.best
        params = self.space.replay(self.best.sampled, self.best.number)
        chosen = {name: self.best.params[name] for name in params if params[name] == AUTO}
        return params | chosen if settled else params

    def untuned_params(self) -> Params:
        """A setting for when no trial has finished."""
        first = next(iter(self.space.first_trials), {})
        study = optuna.create_study(sampler=TrialSampler(self.seed, 0, first, {}))
        return self.space.params(study.ask())

    def summary(self) -> StudySummary:
        distributions: dict[str, Any] = {}
        for trial in self.study_store.trials(self.name):
            distributions |= trial.distributions
        return StudySummary(self.name, self.metric, self.records, distributions, self.best)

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
                if value != AUTO and " at 0x" not in str(value) and value == value
            }
            before = {name: old for name, (old, _) in plain.items()}
            now = {name: new for name, (_, new) in plain.items()}
            refuse_differences(
                study,
                before | {"the space": trial.distributions},
                now | {"the space": distributions},
            )

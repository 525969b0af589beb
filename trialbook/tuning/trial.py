"""One trial: a setting cross-validated on the folds. It runs the same in any process."""

import math
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from trialbook.errors import InputError, failure
from trialbook.families.custom import describe
from trialbook.families.family import CrossValidation, FoldModel
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.families.resources import OutOfTime
from trialbook.fitting.cross_validation import extend_to, training_loss
from trialbook.fitting.job_context import JobContext
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tuning.pruning import SCREENING_FOLDS, Pruner, screening_rows, stages
from trialbook.tuning.records import OUT_OF_TIME, TrialRecord
from trialbook.tuning.runners import quieten_solvers


class TrialResult(NamedTuple):
    record: TrialRecord
    held: OutOfFold | None = None  # of a complete trial
    models: Sequence[FoldModel] = ()  # of its first pass of folds, if they were asked for


@dataclass(frozen=True)
class TrialJob:
    family: str
    params: Params
    leader: TrialRecord | None = None  # with none, the trial cannot be pruned
    rows: int | None = None  # the most to fit in a fold
    seconds: float = math.inf
    work: float = math.inf  # on each fold, as `Family.work` counts it; it limits only the steps
    screening_bar: float | None = None
    screened: bool = False  # on a large table, it is first scored on a sample of the rows
    keeps_models: bool = False

    def __call__(self, context: JobContext, stop: threading.Event) -> TrialResult:
        """Run the trial. Whatever goes wrong is in its record."""
        record = TrialRecord("failed", params=describe(self.params), rows=self.rows)
        record.started = time.time()
        started = time.monotonic()
        result = TrialResult(record)
        try:
            result = self._run(context, stop, record, started + self.seconds)
        except OutOfTime:
            record.prune(OUT_OF_TIME, None)
            record.out_of_time = True
        except Exception as error:
            record.state = "failed"
            record.score = None
            record.reason = failure(error)
        record.seconds = time.monotonic() - started
        return result

    def _run(
        self, context: JobContext, stop: threading.Event, record: TrialRecord, deadline: float
    ) -> TrialResult:
        folds = context.folds
        family = get_family(self.family, context.task.name)
        pruner = Pruner(self.leader, context.task, folds) if self.leader else None

        @contextmanager
        def validation(most_rows: int | None) -> Iterator[CrossValidation]:
            rows = min(folds.most_fitted, most_rows or folds.most_fitted)
            with context.resources(family, rows, True, deadline - time.monotonic(), stop) as given:
                steps = family.affordable_steps(context.shape, self.params, rows, self.work)
                yield family.cross_validation(self.params, replace(given, most_steps=steps))

        sample = screening_rows(folds, self.rows)
        if self.screened and sample:
            with validation(sample) as on_sample:
                self._screen(context, on_sample, sample, pruner, record)
            if record.state == "pruned":
                return TrialResult(record)
        with validation(self.rows) as on_all:
            held = self._validate(context, on_all, pruner, record)
            if held and self.keeps_models and len(on_all.folds) == len(folds):
                return TrialResult(record, held, on_all.models(folds.per_pass))
            return TrialResult(record, held)

    def _screen(
        self,
        context: JobContext,
        validation: CrossValidation,
        rows: int,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> None:
        task = context.task
        metric = task.metric
        bar = self.screening_bar
        to_beat = bar if metric is task.loss else None
        held = extend_to(SCREENING_FOLDS, validation, context, rows, to_beat)
        loss = metric.sign * mean_score(task.fold_scores(held)[metric.name])
        if math.isnan(loss):
            return
        record.screening_loss = loss
        if pruner and bar is not None and loss >= bar:
            record.params = record.params | validation.settled
            reason = f"It trailed earlier trials on a sample of {rows:,} rows a fold."
            record.prune(reason, pruner.estimate(metric.sign * (loss - bar)))

    def _validate(
        self,
        context: JobContext,
        validation: CrossValidation,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> OutOfFold | None:
        """Give the held rows' predictions, or None if the trial is pruned."""
        metric = context.task.metric

        def run_to(done: int, to_beat: float | None) -> OutOfFold:
            held = extend_to(done, validation, context, self.rows, to_beat)
            record.fold_scores = context.task.fold_scores(held)
            record.params = record.params | validation.settled
            record.training_loss = training_loss(validation, context, self.rows)
            return held

        if pruner:
            for done in stages(context.folds)[:-1]:
                run_to(done, pruner.loss_to_beat(done))
                estimate = pruner.estimate_if_lost(record.fold_scores[metric.name])
                if estimate is not None:
                    reason = f"It trailed trial {pruner.leader.number} after {done} folds."
                    record.prune(reason, estimate)
                    return None
        held = run_to(len(context.folds), None)
        score = mean_score(record.fold_scores[metric.name])
        if not math.isfinite(score):
            raise InputError(
                f"The folds hold too few different labels, so {metric.title} is undefined."
            )
        record.state = "complete"
        record.score = score
        record.predict_seconds = sum(validation.predict_seconds) / sum(map(len, held.labels))
        return held


def cross_validate(context: JobContext, family: str, params: Params) -> OutOfFold:
    with warnings.catch_warnings():
        quieten_solvers()
        return checked(TrialJob(family, params)(context, threading.Event()), family)


def checked(result: TrialResult, family: str) -> OutOfFold:
    if not result.held:
        raise InputError(f"The {family} model cannot be fitted. {result.record.reason}")
    return result.held

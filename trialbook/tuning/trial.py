"""One trial: a setting cross-validated on the folds. It runs the same in any process."""

import math
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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
    screening_bar: float | None = None
    screened: bool = False  # on a large table, it is first scored on a sample of the rows
    keeps_models: bool = False

    def __call__(self, context: JobContext, stop: threading.Event) -> TrialResult:
        """Whatever goes wrong is in the record."""
        record = TrialRecord("failed", params=describe(self.params), rows=self.rows)
        record.started = time.time()
        started = time.monotonic()
        task = context.task
        folds = context.folds
        result = TrialResult(record)
        family = get_family(self.family, task.name)
        pruner = Pruner(self.leader, task, folds) if self.leader else None

        @contextmanager
        def validation(most_rows: int | None) -> Iterator[CrossValidation]:
            rows = min(folds.most_fitted, most_rows or folds.most_fitted)
            left = self.seconds - (time.monotonic() - started)
            with context.resources(family, rows, True, left, stop) as given:
                yield family.cross_validation(self.params, given)

        try:
            if self.screened and (sample := screening_rows(folds, self.rows)):
                with validation(sample) as on_sample:
                    self._screen(context, on_sample, sample, pruner, record)
            if record.state != "pruned":
                with validation(self.rows) as on_all:
                    held = self._validate(context, on_all, pruner, record)
                    keeps = held and self.keeps_models and len(on_all.folds) == len(folds)
                    result = TrialResult(
                        record, held, on_all.models(folds.per_pass) if keeps else ()
                    )
        except OutOfTime:
            record.state = "pruned"
            record.reason = OUT_OF_TIME
            record.out_of_time = True
        except Exception as error:
            record.state = "failed"
            record.score = None
            record.reason = failure(error)
        record.seconds = time.monotonic() - started
        return result

    def _screen(
        self,
        context: JobContext,
        validation: CrossValidation,
        rows: int,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> None:
        task = context.task
        metric = context.task.metric
        bar = self.screening_bar
        held = extend_to(
            SCREENING_FOLDS, validation, context, rows, bar if metric is task.loss else None
        )
        loss = metric.sign * mean_score(task.fold_scores(held)[metric.name])
        if math.isnan(loss):
            return
        record.screening_loss = loss
        if pruner and bar is not None and loss >= bar:
            record.state = "pruned"
            record.score = pruner.estimate(metric.sign * (loss - bar))
            record.params = record.params | validation.settled
            record.reason = f"It trailed earlier trials on a sample of {rows:,} rows a fold."

    def _validate(
        self,
        context: JobContext,
        validation: CrossValidation,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> OutOfFold | None:
        task = context.task
        metric = context.task.metric
        folds = context.folds
        for done in stages(folds) if pruner else [len(folds)]:
            judge = pruner if done < len(folds) else None
            held = extend_to(
                done, validation, context, self.rows, judge.loss_to_beat(done) if judge else None
            )
            record.fold_scores = task.fold_scores(held)
            record.params = record.params | validation.settled
            record.training_loss = training_loss(validation, context, self.rows)
            if (
                judge
                and (estimate := judge.estimate_if_lost(record.fold_scores[metric.name]))
                is not None
            ):
                record.state = "pruned"
                record.score = estimate
                record.reason = f"It trailed trial {judge.leader.number} after {done} folds."
                return None
        score = mean_score(record.fold_scores[metric.name])
        if not math.isfinite(score):
            why = (
                "No fold holds two classes"
                if task.classes
                else "The folds hold too few different values"
            )
            raise InputError(f"{why}, so {metric.title} is undefined.")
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

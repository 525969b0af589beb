"""One trial: a setting cross-validated on a bench. It runs the same in any process."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from trialbook.errors import InputError, one_line
from trialbook.families.custom import describe
from trialbook.families.family import CrossValidation
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.families.resources import OutOfTime
from trialbook.fitting.fold_cache import FoldCache
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tuning.pruning import SCREENING_FOLDS, Pruner, screening_rows, stages
from trialbook.tuning.records import TrialRecord

OUT_OF_TIME = "Time ran out."


@dataclass(frozen=True)
class TrialJob:
    family: str
    params: Params
    metric: str
    positive: int | None
    leader: TrialRecord | None = None  # with none, the trial cannot be pruned
    rows: int | None = None  # the most to fit in a fold
    seconds: float = math.inf
    screening_bar: float | None = None
    screened: bool = False  # on a large table, it is first scored on a sample of the rows

    def __call__(
        self, fold_cache: FoldCache, stop: threading.Event
    ) -> tuple[TrialRecord, OutOfFold | None]:
        """The record, and a complete trial's predictions. Whatever goes wrong is in the record."""
        record = TrialRecord("failed", params=describe(self.params), rows=self.rows)
        record.started, started = time.time(), time.monotonic()
        family, held = get_family(self.family), None
        pruner = (
            Pruner(self.leader, METRICS[self.metric], fold_cache.folds) if self.leader else None
        )

        @contextmanager
        def cross_validation(most_rows: int | None) -> Iterator[CrossValidation]:
            rows = fold_cache.folds.most_fitted
            left = self.seconds - (time.monotonic() - started)
            with fold_cache.resources(
                family, min(rows, most_rows or rows), True, left, stop
            ) as given:
                yield family.cross_validation(self.params, given)

        try:
            if self.screened and (sample := screening_rows(fold_cache.folds, self.rows)):
                with cross_validation(sample) as on_sample:
                    self._screen(fold_cache, on_sample, sample, pruner, record)
            if record.state != "pruned":
                with cross_validation(self.rows) as on_all:
                    held = self._race(fold_cache, on_all, pruner, record)
        except OutOfTime:
            record.state, record.reason = "pruned", OUT_OF_TIME
        except Exception as error:
            record.reason = failure(error)
        record.seconds = time.monotonic() - started
        return record, held

    def _screen(
        self,
        fold_cache: FoldCache,
        cross_validation: CrossValidation,
        rows: int,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> None:
        metric, bar = METRICS[self.metric], self.screening_bar
        to_beat = bar if metric.name == "log_loss" else None
        held = self._extend(fold_cache, cross_validation, SCREENING_FOLDS, rows, to_beat)
        loss = metric.sign * mean_score(held.scores(metric, self.positive)[metric.name])
        if math.isnan(loss):
            return
        record.screening_loss = loss
        if pruner and bar is not None and loss >= bar:
            record.state, record.score = "pruned", pruner.estimate(metric.sign * (loss - bar))
            record.params = record.params | cross_validation.settled
            record.reason = f"It trailed earlier trials on a sample of {rows:,} rows a fold."

    def _race(
        self,
        fold_cache: FoldCache,
        cross_validation: CrossValidation,
        pruner: Pruner | None,
        record: TrialRecord,
    ) -> OutOfFold | None:
        metric = METRICS[self.metric]
        for done in stages(fold_cache.folds):
            racing = pruner if done < len(fold_cache.folds) else None
            to_beat = racing.log_loss_to_beat(done) if racing else None
            held = self._extend(fold_cache, cross_validation, done, self.rows, to_beat)
            record.fold_scores = held.scores(metric, self.positive)
            record.params = record.params | cross_validation.settled
            record.training_loss = (
                mean_score(cross_validation.training_losses)
                if cross_validation.training_losses
                else None
            )
            scores_so_far = record.fold_scores[metric.name]
            if racing and (estimate := racing.estimate_if_lost(scores_so_far)) is not None:
                record.state, record.score = "pruned", estimate
                record.reason = f"It trailed trial {racing.leader.number} after {done} folds."
                return None
        score = mean_score(record.fold_scores[metric.name])
        if np.isnan(score):
            raise InputError(f"No fold holds two classes, so {metric.title} is undefined.")
        record.state, record.score = "complete", score
        record.predict_seconds = sum(cross_validation.predict_seconds) / sum(map(len, held.labels))
        return held

    def _extend(
        self,
        fold_cache: FoldCache,
        cross_validation: CrossValidation,
        done: int,
        rows: int | None,
        to_beat: float | None,
    ) -> OutOfFold:
        """Run the attempt up to `done` folds."""
        encoding, folds = cross_validation.family.encoding(self.params), []
        for index in range(done):
            cross_validation.resources.check_time()
            folds.append(fold_cache.fold(index, encoding, rows))
        # A fold whose rows are all of one class has nothing to fit.
        fitted = [fold for fold in folds if fold.n_classes > 1]
        new = fitted[len(cross_validation.folds) :]
        narrow = iter(cross_validation.extend(new, to_beat) if fitted else [])
        probabilities = [
            fold.seen.widen(next(narrow) if fold.n_classes > 1 else np.ones((len(fold.held_y), 1)))
            for fold in folds
        ]
        if not all(np.isfinite(each).all() for each in probabilities):
            raise InputError("The model's probabilities are not all finite numbers.")
        labels = [fold_cache.table.labels[held] for _, held in fold_cache.folds.rows[:done]]
        return OutOfFold(labels, probabilities, fold_cache.folds.per_pass)


def failure(error: BaseException) -> str:
    reason = one_line(error)[:1000]
    return reason if isinstance(error, InputError) else f"{type(error).__name__}: {reason}"

"""One trial: a setting cross-validated on a bench. It runs the same in any process."""

import math
import threading
import time
from dataclasses import dataclass

import numpy as np

from trialbook.evaluation.metrics import METRICS
from trialbook.evaluation.out_of_fold import OutOfFold, mean_score
from trialbook.evaluation.studies import TrialRecord
from trialbook.models.custom import describe
from trialbook.models.family import Attempt, Family
from trialbook.models.parameters import Params
from trialbook.models.registry import get_family
from trialbook.models.resources import OutOfTime, Resources
from trialbook.problems import InputError, one_line
from trialbook.tuning.bench import Bench
from trialbook.tuning.pruning import SCREENING_ROWS, Race, stages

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

    def __call__(self, bench: Bench, stop: threading.Event) -> tuple[TrialRecord, OutOfFold | None]:
        """The record, and a complete trial's predictions. Whatever goes wrong is in the record."""
        record = TrialRecord("failed", params=describe(self.params), rows=self.rows)
        record.started, started = time.time(), time.monotonic()
        family, held = get_family(self.family), None
        rows = min(self.rows or math.inf, len(bench.folds.rows[-1][0]))
        with bench.resources(family, int(rows), True, self.seconds, stop) as resources:
            try:
                held = self._race(bench, family, resources, record, rows > 4 * SCREENING_ROWS)
            except OutOfTime:
                record.state, record.reason = "pruned", OUT_OF_TIME
            except Exception as error:
                record.reason = failure(error)
        record.seconds = time.monotonic() - started
        return record, held

    def _race(
        self, bench: Bench, family: Family, resources: Resources, record: TrialRecord, screen: bool
    ) -> OutOfFold | None:
        metric = METRICS[self.metric]
        race = Race(self.leader, metric, bench.folds) if self.leader else None
        if screen:
            attempt = family.attempt(self.params, resources)
            scores = self._extend(bench, attempt, 1, SCREENING_ROWS, None).scores(
                metric, self.positive
            )
            loss = record.screening_loss = metric.sign * scores[metric.name][0]
            if race and (estimate := race.estimate_if_screened_out(loss)) is not None:
                record.state, record.score = "pruned", estimate
                record.reason = f"It trailed trial {race.leader.number} on a sample of the rows."
                return None
        attempt = family.attempt(self.params, resources)
        for done in stages(bench.folds):
            racing = race if done < len(bench.folds) else None
            to_beat = racing.log_loss_to_beat(done) if racing else None
            held = self._extend(bench, attempt, done, self.rows, to_beat)
            record.fold_scores = held.scores(metric, self.positive)
            record.params = record.params | attempt.settled
            record.training_loss = (
                mean_score(attempt.training_losses) if attempt.training_losses else None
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
        record.predict_seconds = sum(attempt.predict_seconds) / sum(map(len, held.labels))
        return held

    def _extend(
        self, bench: Bench, attempt: Attempt, done: int, rows: int | None, to_beat: float | None
    ) -> OutOfFold:
        """Run the attempt up to `done` folds."""
        encoding, folds = attempt.family.encoding(self.params), []
        for index in range(done):
            attempt.resources.check_time()
            folds.append(bench.fold(index, encoding, rows))
        # A fold whose rows are all of one class has nothing to fit.
        fitted = [fold for fold in folds if fold.n_classes > 1]
        new = fitted[len(attempt.folds) :]
        narrow = iter(attempt.extend(new, to_beat) if fitted else [])
        probabilities = [
            fold.seen.widen(next(narrow) if fold.n_classes > 1 else np.ones((len(fold.held_y), 1)))
            for fold in folds
        ]
        if not all(np.isfinite(each).all() for each in probabilities):
            raise InputError("The model's probabilities are not all finite numbers.")
        labels = [bench.table.labels[held] for _, held in bench.folds.rows[:done]]
        return OutOfFold(labels, probabilities, bench.folds.per_pass)


def failure(error: BaseException) -> str:
    reason = one_line(error)[:1000]
    return reason if isinstance(error, InputError) else f"{type(error).__name__}: {reason}"

"""When a trial is not worth its remaining folds.

On a large table a trial is first fitted on a sample of the rows, and goes on only if it does
better there than the best trial did, and is among the two best so far.

Then it is compared with the best one on the same folds. After some of them, the gap between the two
can still change by about spread · sqrt(1/rows seen - 1/rows in all), where `spread` is how much
two similar models' losses differ on one row. A trial that trails by more is pruned.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialbook.data.split import Folds
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score
from trialbook.tasks.task import Task
from trialbook.tuning.records import TrialRecord

_SCREENED_FROM_ROWS = 10_000  # in a fold
_MOST_SCREENING_ROWS = 25_000
SCREENING_FOLDS = 2


def stages(folds: Folds) -> list[int]:
    """Say after how many folds a trial is judged."""
    return sorted({min(2, len(folds)), folds.per_pass, len(folds)})


def screening_rows(folds: Folds, most_rows: int | None) -> int | None:
    """Give the size of the sample, or None where a fit on `most_rows` is cheap enough as it is."""
    rows = folds.most_fitted
    sample = min(rows // 4, _MOST_SCREENING_ROWS)
    return sample if min(rows, most_rows or rows) >= max(_SCREENED_FROM_ROWS, 3 * sample) else None


def screening_bar(leader: TrialRecord, records: Sequence[TrialRecord]) -> float | None:
    """Give the loss on the sample that a trial must beat."""
    if leader.screening_loss is None:
        return None
    losses = [record.screening_loss for record in records if record.screening_loss is not None]
    second_best = sorted(losses)[:2][-1]
    return min(leader.screening_loss, second_best)


@dataclass(frozen=True)
class Pruner:
    leader: TrialRecord
    task: Task
    folds: Folds

    @property
    def metric(self) -> Metric:
        return self.task.metric

    def loss_to_beat(self, done: int) -> float | None:
        if self.metric is not self.task.loss:
            return None
        return mean_score(self.leader.fold_scores[self.metric.name][:done]) + self._margin(done)

    def estimate_if_lost(self, scores: list[float]) -> float | None:
        """Give the trial's likely score over all folds, if it is too far behind to go on."""
        leading = self.leader.fold_scores[self.metric.name][: len(scores)]
        gap = mean_score(np.subtract(scores, leading).tolist())
        return self.estimate(gap) if self.metric.sign * gap > self._margin(len(scores)) else None

    def estimate(self, gap: float) -> float:
        assert self.leader.score is not None
        return self.leader.score + gap

    def _margin(self, done: int) -> float:
        sizes = [len(held) for _, held in self.folds.rows]
        assert self.leader.score is not None
        spread = self.metric.row_spread * self.metric.unit(self.leader.score)
        return spread * math.sqrt(1 / sum(sizes[:done]) - 1 / sum(sizes))

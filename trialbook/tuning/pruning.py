"""When a trial is not worth its remaining folds.

A trial races the best one so far on the same folds. After some of them, the gap between the two
can still change by about spread · sqrt(1/rows seen - 1/rows in all), where `spread` is how much
two similar models' losses differ on one row. A trial that trails by more is pruned.
"""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.evaluation.metrics import Metric
from trialbook.evaluation.out_of_fold import mean_score
from trialbook.evaluation.studies import TrialRecord
from trialbook.tables.split import Folds

# On a table of more than four times as many rows, a trial is first fitted on this many.
SCREENING_ROWS = 25_000
_SCREENING_SLACK = 0.01  # of the loss: the order on a sample is only roughly the final one

_SPREAD = {"log_loss": 0.05}
_SPREAD_OF_OTHERS = 0.3


def stages(folds: Folds) -> list[int]:
    """How many folds have run at each look."""
    return sorted({min(2, len(folds)), folds.per_pass, len(folds)})


@dataclass(frozen=True)
class Race:
    leader: TrialRecord
    metric: Metric
    folds: Folds

    def log_loss_to_beat(self, done: int) -> float | None:
        if self.metric.name != "log_loss":
            return None
        return mean_score(self.leader.fold_scores["log_loss"][:done]) + self._margin(done)

    def estimate_if_lost(self, scores: list[float]) -> float | None:
        """The trial's likely score over all folds, if it is too far behind to go on."""
        leading = self.leader.fold_scores[self.metric.name][: len(scores)]
        gap = mean_score(np.subtract(scores, leading).tolist())
        return self._estimate(gap) if self.metric.sign * gap > self._margin(len(scores)) else None

    def estimate_if_screened_out(self, loss: float) -> float | None:
        if self.leader.screening_loss is None:
            return None
        gap = loss - self.leader.screening_loss
        imperfection = self.leader.screening_loss + (self.metric.sign < 0)
        lost = gap > _SCREENING_SLACK * imperfection
        return self._estimate(self.metric.sign * gap) if lost else None

    def _estimate(self, gap: float) -> float:
        assert self.leader.score is not None
        return self.leader.score + gap

    def _margin(self, done: int) -> float:
        sizes = [len(held) for _, held in self.folds.rows]
        spread = _SPREAD.get(self.metric.name, _SPREAD_OF_OTHERS)
        return spread * math.sqrt(1 / sum(sizes[:done]) - 1 / sum(sizes))

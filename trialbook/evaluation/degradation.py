"""Whether a model scores really worse on later rows than it did on its test rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from trialbook.rounding import shown
from trialbook.tasks.metric import Metric
from trialbook.tasks.task import Task


@dataclass(frozen=True)
class ScoreChange:
    metric: Metric
    then: float
    now: float
    verdict: str  # worse, holds or better

    @property
    def words(self) -> str:
        scores = (
            f"its {self.metric.title} is {shown(self.now, 3)} on these rows, and was "
            f"{shown(self.then, 3)} at its test"
        )
        remedy = "Train it again on recent rows."
        return {
            "worse": f"The model is really worse than it was: {scores}. {remedy}",
            "holds": f"The model holds up: {scores}, a difference within chance.",
            "better": f"The model does better than it did: {scores}.",
        }[self.verdict]


def compare_with_test(
    task: Task, then: Mapping[str, float], now: Mapping[str, float]
) -> ScoreChange | None:
    """Judge by the chosen metric, or else the loss, if both sets of scores have its interval."""
    for metric in (task.metric, task.loss):
        keys = [f"test_{metric.name}{end}" for end in ("", "_low", "_high")]
        if all(key in then and key in now for key in keys):
            old = [metric.sign * then[key] for key in keys]
            new = [metric.sign * now[key] for key in keys]
            verdict = "holds"
            if _exceeds(new, old):
                verdict = "worse"
            elif _exceeds(old, new):
                verdict = "better"
            return ScoreChange(metric, then[keys[0]], now[keys[0]], verdict)
    return None


def _exceeds(first: list[float], second: list[float]) -> bool:
    """Each is a loss and its interval's ends. The intervals are joined by Newcombe's method."""
    return first[0] - second[0] > math.hypot(first[0] - min(first), max(second) - second[0])

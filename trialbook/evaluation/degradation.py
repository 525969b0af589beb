"""Whether a model scores really worse on later rows than it did on its test rows."""

import math
from collections.abc import Mapping

from trialbook.rounding import shown
from trialbook.tasks.task import Task


def compare_with_test(
    task: Task, then: Mapping[str, float], now: Mapping[str, float]
) -> tuple[str, bool]:
    """A sentence, and whether it is worse. The two intervals are joined by Newcombe's method."""
    known = [
        each
        for each in (task.metric, task.loss)
        if all(
            f"test_{each.name}{end}" in scores
            for scores in (then, now)
            for end in ("", "_low", "_high")
        )
    ]
    if not known:
        return "Its test scores are not at hand, so these cannot be compared with them.", False
    metric = known[0]
    (old, *old_ends), (new, *new_ends) = (
        [metric.sign * scores[f"test_{metric.name}{end}"] for end in ("", "_low", "_high")]
        for scores in (then, now)
    )
    worse = new - old > math.hypot(new - min(new_ends), max(old_ends) - old)
    better = old - new > math.hypot(max(new_ends) - new, old - min(old_ends))
    scores = (
        f"{metric.title} is {shown(metric.sign * new, 3)} on these rows, and was "
        f"{shown(metric.sign * old, 3)} at its test"
    )
    if worse:
        return (
            f"The model is really worse than it was: its {scores}. Train it again on recent rows.",
            True,
        )
    return (
        f"The model {'does better than it did' if better else 'holds up'}: its "
        f"{scores}{'' if better else ', a difference within chance'}.",
        False,
    )

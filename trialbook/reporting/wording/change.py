"""How a model's score on later rows stands to that at its test, in words."""

from trialbook.inspection.causes import Cause
from trialbook.reporting.wording.phrases import counted, predicate
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric
from trialbook.tasks.regression.metrics import BIAS
from trialbook.verdicts.change import Change, Shift


def change_in_words(change: Change | None) -> str:
    """Give the verdict and its figures, for an analyst."""
    if not change:
        return "This cannot be compared with its test: too few rows, or no score of the same kind."
    scores = "; ".join(map(_scores, change.shifts))
    if change.verdict == "worse":
        return f"The model is really worse than it was: {scores}. Train it again on recent rows."
    if change.verdict == "better":
        return f"The model does better than it did: {scores}."
    if change.verdict == "holds":
        is_gain = change.shift.metric.is_gain
        ruled_out = "a fall by half in its gain" if is_gain else "a rise by half in its loss"
        return f"The model holds up, since {ruled_out} is ruled out: {scores}."
    return f"It is unclear whether the model has got worse: {scores}. {what_would_settle(change)}"


def what_would_settle(change: Change) -> str:
    if change.rows_needed is None:
        return "Its own test was too small to settle that: train it again, with more rows."
    return f"More later rows would settle that: at least {change.rows_needed:,} in all."


def cause_in_words(cause: Cause, metric: Metric) -> str:
    score = predicate(metric, cause.score)
    if cause.unfamiliar_rows:
        rows = counted(cause.unfamiliar_rows, "row")
        return (
            f"The larger errors go with {cause.column}: without the {rows} where that is "
            f"unlike what it learned from, the model {score}."
        )
    return (
        f"The larger errors come from {cause.column}: with that put back to its earlier level, "
        f"the model {score}."
    )


def _scores(shift: Shift) -> str:
    if shift.metric is BIAS:
        side = "high" if shift.now.value > 0 else "low"
        return f"it now predicts too {side}, by {shown(abs(shift.now.value), 3)} on average"
    return (
        f"its {shift.metric.title} is {shown(shift.now.value, 3)} on these rows, and was "
        f"{shown(shift.then.value, 3)} {shift.metric.tested_on}"
    )

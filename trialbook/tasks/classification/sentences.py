"""A classifier's results in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from trialbook.errors import Notice
from trialbook.rounding import shown
from trialbook.tasks.classification.costs import constant_costs
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tasks.classification.predictions import ClassPredictions

_OVERFITTING_GAP = 0.1


def describe_classifier(
    task: "Classification",
    test: ClassPredictions,
    metrics: dict[str, float],
    decision: ClassDecision,
    name: str,
) -> str:
    words = (
        f"On {len(test):,} test rows that it never saw, {name} gets {test.counts.trace():,} right: "
        f"{metrics['test_accuracy']:.1%}{' by weight' * (test.weights is not None)}, and the true "
        f"rate is likely between {metrics['test_accuracy_low']:.1%} and "
        f"{metrics['test_accuracy_high']:.1%}."
    )
    if metrics.get("test_roc_auc_low", 1) <= 0.5:
        words += " These rows do not show that it tells the classes apart better than chance."
    if decision.calibration and decision.calibration.sharpness != 1:
        words += " Its probabilities are calibrated, since the folds showed that this helps."
    if decision.threshold is not None and decision.positive is not None:
        why = f"the best threshold on the folds for {task.metric.title}"
        why = (
            "as --threshold asks"
            if task.threshold
            else "where that is expected to cost least"
            if task.costs
            else why
        )
        words += (
            f" It predicts {task.classes[decision.positive]!r} from a probability of "
            f"{decision.threshold:.3g}, {why}."
        )
    if task.costs:
        constant = constant_costs(task.costs, test)
        value, low, high = (shown(metrics[f"test_cost{end}"], 3) for end in ("", "_low", "_high"))
        words += (
            f" Its answers cost {value} a row ({low} to {high}), where always answering "
            f"{task.classes[constant.argmin()]!r} costs {shown(constant.min(), 3)}."
        )
    if test.sizes is not None:
        words += (
            f" Its sets hold the true class for {metrics['test_coverage']:.1%} of the rows, where "
            f"{decision.coverage:.1%} was asked, with {test.mean(test.sizes):.2f} classes on "
            "average."
        )
    return words


def answers_of_classifier(
    classes: Sequence[str], target: str, test: ClassPredictions, baseline: ClassPredictions
) -> dict[str, str]:
    counts = test.counts
    usual = classes[baseline.predicted[0]]
    does = (
        f"It looks at a row and says whether {target} is {_either(classes)}, with a probability "
        "for each."
    )
    good = (
        f"Of {len(test):,} rows that it had never seen, it gets {counts.trace():,} right "
        f"({counts.trace() / len(test):.0%}). Always guessing “{usual}” gets "
        f"{baseline.counts.trace():,} right ({baseline.counts.trace() / len(test):.0%})."
    )
    errors = counts - np.diag(counts.diagonal())
    if not errors.any():
        return {"does": does, "good": good, "wrong": "It is right on every one of those rows."}
    k = int(errors.sum(axis=1).argmax()) if test.positive is None else test.positive
    wrong = (
        f"It misses {errors[k].sum():,} of the {counts[k].sum():,} rows where {target} is "
        f"“{classes[k]}”"
    )
    if test.positive is None:
        wrong += f", most often by taking them for “{classes[errors[k].argmax()]}”."
    else:
        wrong += (
            f", and wrongly says “{classes[k]}” for {errors[1 - k].sum():,} of the other "
            f"{counts[1 - k].sum():,}."
        )
    return {"does": does, "good": good, "wrong": wrong}


def overfitted_classifier(metrics: dict[str, float]) -> list[Notice]:
    training = metrics["train_accuracy"]
    test = metrics["test_accuracy"]
    beyond_chance = training - test > 2 * (metrics["test_accuracy_high"] - test)
    if training - test < _OVERFITTING_GAP or not beyond_chance:
        return []
    message = (
        f"The model is right on {training:.1%} of its training rows but {test:.1%} of the test "
        "rows, so much of what it learned is particular to them. Expect the test figure; more "
        "rows or a more constrained model may narrow the gap."
    )
    return [Notice("overfitting", None, message)]


def _either(classes: Sequence[str]) -> str:
    *first, last = (f"“{label}”" for label in classes)
    return (
        f"{', '.join(first)} or {last}"
        if len(classes) <= 6
        else f"{first[0]}, {first[1]} or one of {len(classes) - 2:,} other classes"
    )


if TYPE_CHECKING:
    from trialbook.tasks.classification.task import Classification

"""A group's share of each answer, its errors, and its calibration."""

from collections.abc import Sequence

import numpy as np

from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.group_measure import GroupMeasure

_MOST_ANSWERS = 5  # of many classes, the commonest whose shares are given


def of_two_classes(predictions: ClassPredictions, classes: Sequence[str]) -> list[GroupMeasure]:
    assert predictions.positive is not None
    label = repr(classes[predictions.positive])
    is_said = predictions.predicted == predictions.positive
    is_true = predictions.labels == predictions.positive
    excess = predictions.outputs[:, predictions.positive] - is_true
    return [
        GroupMeasure("selection_rate", f"answered {label}", is_said, needs_labels=False),
        GroupMeasure("base_rate", f"really {label}", is_true, is_of_model=False),
        GroupMeasure("false_positive_rate", "false alarms", is_said, among=~is_true),
        GroupMeasure("false_negative_rate", f"{label} missed", ~is_said, among=is_true),
        GroupMeasure("calibration_error", "chance too high by", excess, is_chance=True),
    ]


def of_many_classes(predictions: ClassPredictions, classes: Sequence[str]) -> list[GroupMeasure]:
    said = predictions.predicted
    commonest = np.argsort(-np.bincount(said), kind="stable")[:_MOST_ANSWERS]
    answers = [
        GroupMeasure(
            f"selection_rate_{classes[k]}",
            f"answered {classes[k]!r}",
            said == k,
            needs_labels=False,
        )
        for k in sorted(commonest)
    ]
    is_right = said == predictions.labels
    excess = predictions.outputs[np.arange(len(said)), said] - is_right
    return [
        *answers,
        GroupMeasure("error_rate", "wrong", ~is_right),
        GroupMeasure("calibration_error", "too sure by", excess, is_chance=True),
    ]

"""A member's outputs become the task's, and a model's become its answers, in a graph."""

from functools import singledispatch

import numpy as np

from trialbook.exporting.description.graph import Tensor
from trialbook.exporting.description.probabilities import safe_log
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tasks.classification.seen_classes import SeenClasses
from trialbook.tasks.regression.decision import NumberDecision
from trialbook.tasks.regression.scaled_target import ScaledTarget
from trialbook.tasks.task import TargetTransform, Task

Outputs = dict[str, tuple[Tensor, list[int]]]  # by name, each with the shape of one of its rows


@singledispatch
def decoded(target: TargetTransform, outputs: Tensor) -> Tensor:
    """Give what the transform's `decode` gives."""
    raise NotImplementedError(type(target).__name__)


@decoded.register
def _classes(target: SeenClasses, outputs: Tensor) -> Tensor:
    if len(target.classes) == target.n_classes:
        return outputs
    places = np.eye(target.n_classes)[list(target.classes)]
    wide = outputs @ places + (1 - places.sum(axis=0)) * 0.5 / target.rows
    return wide / wide.reduced("Sum")


@decoded.register
def _amounts(target: ScaledTarget, outputs: Tensor) -> Tensor:
    values = outputs * target.scale + target.mean
    if target.log_shift is None:
        return values
    return (values.minimum(target.highest).exp() * target.smearing - target.log_shift).maximum(0)


def class_answers(task: Task, decision: ClassDecision, probabilities: Tensor) -> Outputs:
    count = len(task.classes)
    if decision.calibration:
        shifts = np.append(np.zeros(count - 1), decision.calibration.shift)
        probabilities = (
            safe_log(probabilities) * decision.calibration.sharpness + shifts
        ).softmax()
    if decision.threshold is not None and decision.positive is not None:
        is_found = probabilities.columns([decision.positive]) >= decision.threshold
        by_finding = np.array([1 - decision.positive, decision.positive])
        chosen = is_found.astype(np.int64).look_up(by_finding)
    elif decision.costs:
        chosen = (-(probabilities @ decision.costs)).argmax()
    else:
        chosen = probabilities.argmax()
    labels = task.own_labels(np.arange(count))
    outputs: Outputs = {
        "prediction": (chosen.reshaped().look_up(labels), []),
        "probabilities": (probabilities, [count]),
    }
    if decision.cut is not None:
        outputs["prediction_set"] = (1 - probabilities <= decision.cuts + 1e-12, [count])
    return outputs


def calibrated_number(decision: NumberDecision, outputs: Tensor) -> Tensor:
    return _floored(decision, outputs + decision.shift)


def number_answers(decision: NumberDecision, values: Tensor, error_sizes: Tensor | None) -> Outputs:
    """`values` are calibrated already."""
    columns = {"prediction": values}
    if decision.cut is not None and error_sizes is not None:
        reach = error_sizes * decision.cut
        columns["prediction_low"] = _floored(decision, values - reach)
        columns["prediction_high"] = values + reach
    return {name: (column.reshaped(), []) for name, column in columns.items()}


def _floored(decision: NumberDecision, values: Tensor) -> Tensor:
    return values if decision.floor is None else values.maximum(decision.floor)

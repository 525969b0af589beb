"""A finished model, scored on the test rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import classification_report

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.families.family import Fit
from trialbook.families.parameters import Params
from trialbook.models.model import Model
from trialbook.tasks.classification.intervals import interval
from trialbook.tasks.classification.metrics import METRICS, Predictions, log_loss

_OVERFITTING_GAP = 0.1


@dataclass(eq=False)
class EvaluatedModel:
    family: str
    params: Params  # plain values
    model: Model
    table: Table
    split: Split
    answers: Predictions  # on `split.test`, in its order
    metrics: dict[str, float]
    curves: dict[str, dict[int, float]]  # train_loss and eval_loss by step; eval is on test rows
    sub_model_losses: np.ndarray | None = None  # (steps, sub-models)
    warnings: list[Notice] = field(default_factory=list)  # about this model, not the table

    def class_report(self) -> dict[str, Any]:
        """scikit-learn's classification report, under the user's labels."""
        return classification_report(
            self.answers.labels,
            self.answers.predicted,
            labels=range(len(self.table.classes)),
            target_names=self.table.classes,
            output_dict=True,
            zero_division=0,
        )


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's probabilities, before any calibration, on training rows and on the test rows."""

    training_rows: np.ndarray
    training: np.ndarray
    test: np.ndarray

    @classmethod
    def mixed(cls, parts: Sequence["Scored"], weights: Sequence[float]) -> "Scored":
        training = np.tensordot(weights, [part.training for part in parts], 1)
        test = np.tensordot(weights, [part.test for part in parts], 1)
        return cls(parts[0].training_rows, training, test)


def evaluate(
    family: str,
    params: Params,
    model: Model,
    table: Table,
    split: Split,
    scored: Scored,
    fit: Fit | None = None,
) -> EvaluatedModel:
    def answer(rows: np.ndarray, raw: np.ndarray) -> Predictions:
        probabilities = model.decision.calibrate(raw)
        predicted = model.decision.labels(probabilities)
        return Predictions(table.labels[rows], probabilities, predicted, model.decision.positive)

    training, test = answer(scored.training_rows, scored.training), answer(split.test, scored.test)
    groups = None if split.groups is None else split.groups[split.test]
    metrics = {"train_accuracy": METRICS["accuracy"](training)}
    for name, metric in METRICS.items():
        if not np.isnan(value := metric(test)):
            low, high = interval(name, value, test, groups)
            metrics |= {f"test_{name}": value, f"test_{name}_low": low, f"test_{name}_high": high}
    metrics = {name: value for name, value in metrics.items() if math.isfinite(value)}
    # A model that is not fitted in steps has curves of one point.
    curves = {"train_loss": {0: log_loss(training)}, "eval_loss": {0: log_loss(test)}}
    evaluated = EvaluatedModel(family, params, model, table, split, test, metrics, curves)
    if fit:
        evaluated.curves |= {name: curve for name, curve in fit.curves.items() if curve}
        evaluated.sub_model_losses = fit.sub_model_losses
        evaluated.warnings += fit.warnings
    evaluated.warnings += _overfitting(metrics)
    return evaluated


def _overfitting(metrics: dict[str, float]) -> list[Notice]:
    training, test = metrics["train_accuracy"], metrics["test_accuracy"]
    beyond_chance = training - test > 2 * (metrics["test_accuracy_high"] - test)
    if training - test < _OVERFITTING_GAP or not beyond_chance:
        return []
    message = (
        f"The model is right on {training:.1%} of its training rows but {test:.1%} of the test "
        "rows, so much of what it learned is particular to them. Expect the test figure; more "
        "rows or a more constrained model may narrow the gap."
    )
    return [Notice("overfitting", None, message)]

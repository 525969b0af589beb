"""Classification, as a `Task`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialbook.data.split import Split
from trialbook.data.table import LabelType, Table, Target
from trialbook.errors import InputError, Notice
from trialbook.io.grid import Grid
from trialbook.settings import Settings
from trialbook.tasks.classification.calibration import choose_calibration, sharpened_for_mean
from trialbook.tasks.classification.checks import check_classes
from trialbook.tasks.classification.costs import cost_metric, cost_threshold, read_costs
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tasks.classification.failures import mistakes_by_class
from trialbook.tasks.classification.group_measures import of_many_classes, of_two_classes
from trialbook.tasks.classification.labels import match_labels
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.positive import choose_positive
from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.classification.probabilities import EPSILON
from trialbook.tasks.classification.seen_classes import SeenClasses
from trialbook.tasks.classification.threshold import best_threshold
from trialbook.tasks.conformal import COVERAGE, class_cuts, conformal_cut
from trialbook.tasks.failure import Failure
from trialbook.tasks.group_measure import GroupMeasure
from trialbook.tasks.intervals import wilson
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, Pooled
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Decision, TargetTransform, Task

_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda label: label == "True",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification(Task):
    name = "classification"
    fitted_as = "classification"
    loss = METRICS["log_loss"]
    headline = METRICS["accuracy"]
    everyday_metric = METRICS["accuracy"]
    stratifies = True
    estimator_type = "classifier"
    decision_type = ClassDecision
    target_type = SeenClasses

    label_type: LabelType = "str"
    threshold: float | None = None  # set by hand

    @classmethod
    def of(cls, table: Table, settings: Settings) -> Self:
        positive = choose_positive(table, settings.positive)
        if settings.threshold and positive is None:
            raise InputError(
                f"--threshold is for two classes, and {table.target!r} has {len(table.classes)}. "
                "Leave it out, or give --cost a matrix."
            )
        costs = None
        if settings.cost is not None:
            costs = read_costs(settings.cost, table.classes, positive)
        return cls(
            classes=table.classes,
            label_type=table.label_type,
            positive=positive,
            costs=costs,
            threshold=settings.threshold,
            coverage=settings.coverage,
        )

    @property
    def main_output(self) -> int | None:
        return self.positive

    def output_names(self, target: str) -> tuple[str, ...]:
        return self.classes

    def output_in_words(self, output: int) -> str:
        return f"probability of {self.classes[output]!r}"

    @property
    def ranked_by(self) -> str:
        if self.positive is None:
            return "the predicted class's probability"
        return f"the {self.output_in_words(self.positive)}"

    @property
    def margin_sign(self) -> int:
        """A family's margin is that of the second class, which may not be the positive one."""
        return -1 if self.positive == 0 else 1

    def match_target(self, grid: Grid, target: str, source: str) -> Target:
        return match_labels(grid, target, self.classes, source)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def check(self, table: Table, split: Split) -> list[Notice]:
        return check_classes(table, split)

    def fit_target(
        self, labels: np.ndarray, how: str, weights: np.ndarray | None = None
    ) -> TargetTransform:
        return SeenClasses(tuple(np.unique(labels).tolist()), len(self.classes), len(labels))

    def class_counts(self, labels: np.ndarray) -> dict[str, int]:
        counts = enumerate(np.bincount(labels).tolist())
        return {self.classes[position]: count for position, count in counts if count}

    def own_labels(self, labels: np.ndarray) -> Any:
        return self._typed_classes[labels]

    @cached_property
    def _typed_classes(self) -> np.ndarray:
        typed = [_FROM_TEXT[self.label_type](label) for label in self.classes]
        return np.array(typed, object if self.label_type == "str" else None)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        more = [self.costs and cost_metric(self.costs), self.coverage and COVERAGE, self.chosen]
        return METRICS | {metric.name: metric for metric in more if metric}

    def mixing_terms(self, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return outputs[np.arange(len(labels)), labels].clip(EPSILON)

    def mixing_loss(self, terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        return -weights @ np.log(terms), -weights / terms

    def _decision_for_fold(self, folds: OutOfFold, fold: int) -> Decision:
        """Where a threshold is tuned, each fold is judged at the one that the others chose."""
        others = folds.others(fold)
        if self._tunes_threshold and others:
            return self._with_threshold(self.plain_decision(), folds.pooled(others))
        return self.plain_decision()

    def further_scores(self, predictions: ClassPredictions) -> dict[str, float]:
        if self.positive is None:
            return {}
        scores = predictions.class_scores()
        rows_behind = {
            "precision": predictions.counts[:, self.positive].sum(),
            "recall": predictions.counts[self.positive].sum(),
        }
        found: dict[str, float] = {}
        for name, rows in rows_behind.items():
            if rows:
                value = float(scores[name][self.positive])
                low, high = wilson(value, rows)
                found |= {f"test_{name}": value, f"test_{name}_low": low, f"test_{name}_high": high}
        return found

    def group_measures(self, predictions: ClassPredictions) -> list[GroupMeasure]:
        measures = of_many_classes if self.positive is None else of_two_classes
        return measures(predictions, self.classes)

    def failures(self, predictions: ClassPredictions, target: str) -> list[Failure]:
        return mistakes_by_class(predictions, self.classes, target)

    def translated(
        self, other: Task, outputs: np.ndarray, predicted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The other may lack some of these classes."""
        places = np.array([self.classes.index(label) for label in other.classes])
        widened = np.zeros((len(outputs), len(self.classes)))
        widened[:, places] = outputs
        return widened, places[predicted]

    def read_predictions(self, frame: pd.DataFrame) -> Predictions:
        classes = pd.Index(self._typed_classes)
        labels = classes.get_indexer(frame["true"])
        predicted = classes.get_indexer(frame["prediction"])
        outputs = frame[[f"probability_{label}" for label in self.classes]].to_numpy()
        weights = frame["weight"].to_numpy() if "weight" in frame else None
        return ClassPredictions(labels, outputs, predicted, self.positive, weights=weights)

    @property
    def for_baseline(self) -> Self:
        return replace(self, threshold=None)

    def baseline_decision(self, training: Pooled) -> Decision:
        """It is the commonest class, or the cheapest, or for a score such as F1 the positive."""
        task = self.for_baseline
        if task._tunes_threshold:
            return task._with_threshold(task.plain_decision(), training)
        return task.plain_decision()

    def example_predictions(self) -> tuple[Predictions, Predictions]:
        count = len(self.classes)
        decision = ClassDecision(positive=self.positive)
        labels = np.arange(count).repeat(3)
        sure = np.eye(count) * (1 - 1e-9) + 1e-9 / count
        perfect = self.predictions(labels, sure[labels], decision)
        poor = self.predictions(labels, sure[(labels + 1) % count], decision)
        return perfect, poor

    def as_estimator(
        self, predictions: ClassPredictions, own_labels: bool
    ) -> tuple[Any, np.ndarray]:
        from trialbook.tasks.fixed_answers import FixedClassifier

        names = np.arange(len(self.classes))
        if own_labels:
            names = self._typed_classes
        elif self.positive == 0:
            names = names[::-1]
        order = np.argsort(names)
        estimator = FixedClassifier(
            names[predictions.predicted], predictions.outputs[:, order], names[order]
        )
        return estimator, names[predictions.labels]

    @property
    def _tunes_threshold(self) -> bool:
        fixed = self.threshold or self.costs
        return self.positive is not None and bool(self.metric.of_confusion) and not fixed

    def _with_threshold(self, decision: ClassDecision, pooled: Pooled) -> ClassDecision:
        assert self.positive is not None
        return replace(decision, threshold=best_threshold(*pooled, self.metric, self.positive))

    @property
    def needs_folds(self) -> bool:
        """Costs are weighed by probabilities, so those should be calibrated."""
        return self._tunes_threshold or bool(self.coverage or self.costs)

    def plain_decision(self) -> ClassDecision:
        threshold = self.threshold
        if self.costs and self.positive is not None and threshold is None:
            threshold = cost_threshold(self.costs, self.positive)
        return ClassDecision(None, self.positive, threshold, self.costs)

    def choose_decision(self, folds: OutOfFold, error_sizes: np.ndarray | None = None) -> Decision:
        decision = replace(self.plain_decision(), calibration=choose_calibration(folds))
        pooled = folds.mapped(decision.calibrate).pooled()
        if self._tunes_threshold:
            decision = self._with_threshold(decision, pooled)
        if not self.coverage:
            return decision
        doubts = 1 - self.mixing_terms(pooled.labels, pooled.outputs)
        cut = conformal_cut(doubts, pooled.weights, folds.distinct_rows, self.coverage)
        cuts = class_cuts(doubts, folds, self.coverage, cut)
        return replace(decision, coverage=self.coverage, cut=cut, class_cuts=cuts)

    def for_mean_of_models(self, decision: Any, singles: Callable[[], np.ndarray]) -> Decision:
        return replace(decision, calibration=sharpened_for_mean(decision.calibration, singles()))

    def predictions(
        self,
        labels: np.ndarray,
        outputs: np.ndarray,
        decision: ClassDecision,
        weights: np.ndarray | None = None,
        error_sizes: np.ndarray | None = None,
    ) -> ClassPredictions:
        found = ClassPredictions(
            labels, outputs, decision.labels(outputs), self.positive, weights=weights
        )
        if decision.cut is None:
            return found
        sets = decision.sets(outputs)
        return replace(found, covered=sets[np.arange(len(labels)), labels], sizes=sets.sum(axis=1))

    def output_columns(
        self, outputs: np.ndarray, decision: ClassDecision, error_sizes: np.ndarray | None = None
    ) -> dict[str, Any]:
        columns = {"prediction": self.own_labels(decision.labels(outputs))}
        columns |= {f"probability_{label}": outputs[:, k] for k, label in enumerate(self.classes)}
        if decision.cut is not None:
            sets, which = np.unique(decision.sets(outputs), axis=0, return_inverse=True)
            joined = ["|".join(np.array(self.classes)[members]) for members in sets]
            columns["prediction_set"] = np.array(joined, object)[which]
        return columns

    def bound_answers(self, outputs: np.ndarray, columns: dict[str, Any]) -> dict[str, np.ndarray]:
        return {"probability": outputs[:, self.positive]}

    def explained_output(self, outputs: np.ndarray, decision: ClassDecision) -> np.ndarray:
        if self.positive is None:
            return decision.labels(outputs)
        return np.full(len(outputs), self.positive)

    def answer_direction(self, outputs: np.ndarray, decision: ClassDecision) -> np.ndarray:
        is_explained = decision.labels(outputs) == self.explained_output(outputs, decision)
        return np.where(is_explained, 1, -1)

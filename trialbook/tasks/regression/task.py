"""Regression, as a `Task`."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialbook.data.split import Split
from trialbook.data.table import Table, Target
from trialbook.errors import InputError, Notice
from trialbook.io.grid import Grid
from trialbook.rounding import shown
from trialbook.settings import Settings
from trialbook.tasks.conformal import COVERAGE, conformal_cut
from trialbook.tasks.failure import Failure
from trialbook.tasks.group_measure import GroupMeasure
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, Pooled
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.amounts import match_amounts
from trialbook.tasks.regression.checks import check_amounts
from trialbook.tasks.regression.decision import NumberDecision
from trialbook.tasks.regression.metrics import BIAS, REGRESSION_METRICS
from trialbook.tasks.regression.quantile import SHARE_BELOW, pinball_metric, quantile_shift
from trialbook.tasks.regression.scaled_target import ScaledTarget
from trialbook.tasks.task import Decision, TargetTransform, Task

_SKEWED = 1.0  # the third moment from which a target's logarithm is worth trying
_LESS_SKEWED = 0.9  # as a share of that moment, which the logarithm's must be below
_EXTREME_SHARE = 0.02  # of the rows
_MANY_ZEROS = 0.1  # of the labels, from which the losses of counts are worth trying
_LARGE_ERROR = 0.8  # the quantile of the errors' sizes above which a row has failed
_NEARLY_ABSOLUTE = 1.2  # a power of the errors that is near 1, and has a smooth gradient


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Task):
    name = "regression"
    fitted_as = "regression"
    loss = REGRESSION_METRICS["rmse"]
    headline = REGRESSION_METRICS["r2"]
    everyday_metric = REGRESSION_METRICS["mae"]
    stratifies = False
    estimator_type = "regressor"
    decision_type = NumberDecision
    target_type = ScaledTarget

    spelling: dict[str, Any] = field(default_factory=dict)  # of the target's cells

    @classmethod
    def of(cls, table: Table, settings: Settings) -> Self:
        for option in ("positive", "cost", "threshold"):
            if settings[option] is not None:
                raise InputError(
                    f"--{option} is for classes, and {table.target!r} is predicted as a number. "
                    "Leave it out, or pass --task classification."
                )
        if settings.metric == "rmsle" and table.labels.min() < 0:
            raise InputError(
                f"--metric rmsle takes logarithms, and {table.target!r} has negative values. Use "
                "rmse or mae."
            )
        return cls(
            spelling=table.target_spelling, coverage=settings.coverage, quantile=settings.quantile
        )

    def match_target(self, grid: Grid, target: str, source: str) -> Target:
        return match_amounts(grid, target, self.spelling, source)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Sort the labels into quartiles."""
        edges = np.unique(np.quantile(labels, [0.25, 0.5, 0.75], method="lower"))
        return np.unique_inverse(edges.searchsorted(labels)).inverse_indices

    def check(self, table: Table, split: Split) -> list[Notice]:
        return check_amounts(table, split, self.strata(table.labels))

    def fit_target(
        self, labels: np.ndarray, how: str, weights: np.ndarray | None = None
    ) -> TargetTransform:
        if how == "raw":
            return ScaledTarget()
        if how == "positive":
            return ScaledTarget.positive(labels, weights)
        return ScaledTarget.fit(labels, how == "log", weights)

    def suits_logarithm(self, labels: np.ndarray) -> bool:
        """Tell whether the target is skewed, and its logarithm much less so."""
        if labels.min() < 0 or not np.ptp(labels):
            return False
        plain = np.mean(ScaledTarget.fit(labels, log=False).encode(labels) ** 3)
        logged = np.mean(ScaledTarget.fit(labels, log=True).encode(labels) ** 3)
        return bool(plain > _SKEWED and abs(logged) < _LESS_SKEWED * plain)

    def has_many_zeros(self, labels: np.ndarray) -> bool:
        return bool(labels.min() == 0 and np.mean(labels == 0) >= _MANY_ZEROS)

    def own_labels(self, labels: np.ndarray) -> Any:
        return labels

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        more = [
            self.default_metric,
            self.quantile and SHARE_BELOW,
            self.coverage and COVERAGE,
            self.chosen,
        ]
        return REGRESSION_METRICS | {metric.name: metric for metric in more if metric}

    @property
    def default_metric(self) -> Metric:
        return pinball_metric(self.quantile) if self.quantile else self.loss

    @property
    def watched_metrics(self) -> list[Metric]:
        return [*super().watched_metrics, BIAS]

    def mixing_terms(self, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        if self.metric.name == "rmsle":  # nearly linear, for members that nearly agree
            return np.log1p(outputs[:, 0].clip(0)) - np.log1p(labels)
        errors = outputs[:, 0] - labels
        if self.quantile:  # the blend will be shifted anyway
            errors += quantile_shift(Pooled(labels, outputs, None), self.quantile)
        return errors

    def mixing_loss(self, terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The errors are taken to be of unknown size, with a density like exp(-|error| ** power).
        For a quantile, the two sides count as they do in the pinball loss."""
        power: float = 2
        quantile = self.quantile or self.metric.quantile
        if quantile:
            power = _NEARLY_ABSOLUTE
            weights = weights * np.where(terms < 0, quantile, 1 - quantile)
        sizes = np.abs(terms)
        mean = weights @ sizes**power + 1e-300
        return math.log(mean) / power, weights * np.sign(terms) * sizes ** (power - 1) / mean

    def mixing_trust(self, terms: np.ndarray) -> np.ndarray:
        """The few rows on which the members differ most count no more than the next ones do.

        Else one odd house would decide the weights. Since the label has no say in how much the
        members differ, this favours neither high nor low predictions.
        """
        spread = terms.std(axis=1)
        ordinary = np.quantile(spread, 1 - _EXTREME_SHARE)
        if not ordinary:
            return np.ones(len(terms))
        return (ordinary / spread.clip(ordinary)) ** 2

    @property
    def baseline_quantile(self) -> float | None:
        if self.metric.name == "rmsle":
            return self.quantile or 0.5
        return self.quantile or self.metric.quantile

    @property
    def baseline_params(self) -> dict[str, Any]:
        if self.quantile:
            return {"strategy": "quantile"}
        return {"strategy": "median" if self.baseline_quantile else "mean"}

    def fold_predictions(self, folds: OutOfFold) -> list[Predictions]:
        """Under --quantile, each fold is judged after the shift that the other folds call for."""
        if self.quantile:
            shifted = []
            for fold, outputs in enumerate(folds.outputs):
                others = folds.pooled(folds.others(fold) or [fold])
                shifted.append(outputs + quantile_shift(others, self.quantile))
            folds = replace(folds, outputs=shifted)
        return super().fold_predictions(folds)

    def group_measures(self, predictions: Predictions) -> list[GroupMeasure]:
        errors = predictions.predicted - predictions.labels
        return [
            *super().group_measures(predictions),
            GroupMeasure("mean_label", "real mean", predictions.labels, is_of_model=False),
            GroupMeasure("mae", "mean error", np.abs(errors)),
            GroupMeasure("calibration_error", "too high by", errors),
        ]

    def failures(self, predictions: Predictions, target: str) -> list[Failure]:
        verb = "is below the truth on"
        failed = predictions.predicted < predictions.labels
        if not self.quantile:
            errors = np.abs(predictions.predicted - predictions.labels)
            large = np.quantile(errors, _LARGE_ERROR)
            verb = f"is off by more than {shown(large, 3)} on"
            failed = errors > large
        every = np.ones(len(failed), bool)
        return [Failure(verb, "rows", every, failed, np.full(len(failed), failed.mean()))]

    def read_predictions(self, frame: pd.DataFrame) -> Predictions:
        weights = frame["weight"].to_numpy() if "weight" in frame else None
        return self.predictions(
            frame["true"].to_numpy(), frame[["prediction"]].to_numpy(), NumberDecision(), weights
        )

    def example_predictions(self) -> tuple[Predictions, Predictions]:
        labels = np.linspace(1, 2, 20)
        perfect = self.predictions(labels, labels[:, None], NumberDecision())
        poor = self.predictions(labels, labels[::-1, None], NumberDecision())
        return perfect, poor

    def as_estimator(self, predictions: Predictions, own_labels: bool) -> tuple[Any, np.ndarray]:
        from trialbook.tasks.fixed_answers import FixedRegressor

        return FixedRegressor(predictions.predicted), predictions.labels

    def plain_decision(self) -> NumberDecision:
        return NumberDecision()

    def errors_to_predict(self, folds: OutOfFold) -> np.ndarray | None:
        return _error_sizes(folds.pooled()) if self.coverage else None

    def choose_decision(self, folds: OutOfFold, error_sizes: np.ndarray | None = None) -> Decision:
        decision = self.plain_decision()
        if self.needs_folds and folds.pooled().labels.min() >= 0:
            decision = replace(decision, floor=0.0)
        if self.quantile:
            decision = replace(decision, shift=quantile_shift(folds.pooled(), self.quantile))
        if not self.coverage or error_sizes is None:
            return decision
        pooled = folds.mapped(decision.calibrate).pooled()
        scores = _error_sizes(pooled) / error_sizes
        cut = conformal_cut(
            scores, pooled.weights, folds.distinct_rows, self.coverage, folds.periods
        )
        return replace(decision, coverage=self.coverage, cut=cut)

    def predictions(
        self,
        labels: np.ndarray,
        outputs: np.ndarray,
        decision: NumberDecision,
        weights: np.ndarray | None = None,
        error_sizes: np.ndarray | None = None,
    ) -> Predictions:
        found = Predictions(labels, outputs, outputs[:, 0], weights=weights)
        if decision.cut is None or error_sizes is None:
            return found
        low, high = decision.interval(found.predicted, error_sizes)
        return replace(found, covered=(low <= labels) & (labels <= high), sizes=high - low)

    def output_columns(
        self, outputs: np.ndarray, decision: NumberDecision, error_sizes: np.ndarray | None = None
    ) -> dict[str, Any]:
        values = outputs[:, 0]
        if decision.cut is None or error_sizes is None:
            return {"prediction": values}
        low, high = decision.interval(values, error_sizes)
        return {"prediction": values, "prediction_low": low, "prediction_high": high}

    def explained_output(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return np.zeros(len(outputs), int)


def _error_sizes(pooled: Pooled) -> np.ndarray:
    return np.abs(pooled.outputs[:, 0] - pooled.labels)

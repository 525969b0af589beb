"""A finished model, scored on the test rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trialbook.data.split import Split
from trialbook.data.table import Column, Table
from trialbook.errors import InputError, Notice
from trialbook.evaluation.scenarios import Scenario
from trialbook.families.custom import describe
from trialbook.families.family import Fit
from trialbook.families.parameters import Params
from trialbook.families.registry import BLEND
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.models.model import ErrorModel, Member, Model
from trialbook.models.profile import Profile
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import interval_of_rows
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Decision, Task


@dataclass(eq=False)
class EvaluatedModel:
    family: str  # or `blend`, or the name of a user's own estimator
    params: Params  # plain values
    model: Model
    dataset: Dataset
    test: Any  # the task's `Predictions` on `split.test`, in its order
    metrics: dict[str, float]
    # train_loss and eval_loss by step; eval is on the test rows
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)  # about this model, not the table
    findings: list[str] = field(default_factory=list)  # sentences that belong in its verdict
    fits: Sequence[tuple[FinalFit, float]] = ()  # each with its weight
    out_of_fold: OutOfFold | None = None
    training: Predictions | None = None  # on the rows that it was fitted on, or a sample of them
    refitted: Model | None = None  # with --refit: the same on all rows, which is the one logged
    scenarios: list[Scenario] = field(default_factory=list)  # of the run's chosen model
    label: str = ""  # that tells it from other models of its family, as `logistic C=100` does

    @property
    def title(self) -> str:
        return self.label or self.family

    @property
    def table(self) -> Table:
        return self.dataset.table

    @property
    def split(self) -> Split:
        return self.dataset.split

    @property
    def task(self) -> Task:
        return self.dataset.task

    @property
    def logged_model(self) -> Model:
        return self.refitted or self.model

    @property
    def fit(self) -> Fit | None:
        """Of a model that is one fit."""
        return self.fits[0][0].fit if len(self.fits) == 1 else None

    def baseline(self, metric: Metric) -> Predictions:
        """Give every test row the one answer that suits the training rows best, by this metric."""
        table = self.table
        task = self.task
        train = self.split.train
        target = task.fit_target(table.labels[train], "standard")
        mean = np.average(
            target.as_outputs(target.encode(table.labels[train])),
            axis=0,
            weights=table.weights_of(train),
        )
        outputs = target.decode(mean[None].astype(float)).repeat(len(self.test), axis=0)
        if metric.quantile:
            weights = table.weights_of(train)
            outputs[:] = np.quantile(
                table.labels[train], metric.quantile, weights=weights, method="inverted_cdf"
            )
        return task.predictions(self.test.labels, outputs, task.plain_decision(), self.test.weights)

    def refit(self, run: Callable[[FinalFitJob], FinalFit]) -> None:
        """Fit it once more, on training and test rows together. The scores stay as they are."""
        fits = [
            (
                run(replace(fit.job, with_test_rows=True, seconds=math.inf)),
                weight,
            )
            for fit, weight in self.fits
        ]
        rows = np.concatenate([self.split.train, self.split.test])
        old = self.model.profile
        assert old
        profile = replace(
            Profile.of(self.table, rows),
            output_means=old.output_means,
            output_spreads=old.output_spreads,
        )
        self.refitted = replace(self.model, members=_members(fits), profile=profile)


def evaluate_fits(
    dataset: Dataset,
    family: str,
    fits: Sequence[tuple[FinalFit, float]],
    decision: Decision,
    error_model: ErrorModel | None = None,
    out_of_fold: OutOfFold | None = None,
) -> EvaluatedModel:
    """Here, and nowhere earlier, the test rows' labels meet a model's answers."""
    table = dataset.table
    task = dataset.task
    first, _ = fits[0]
    weights = [weight for _, weight in fits]
    raw_training = np.tensordot(weights, [fit.training_outputs for fit, _ in fits], 1)
    raw_test = np.tensordot(weights, [fit.test_outputs for fit, _ in fits], 1)
    if not (np.isfinite(raw_test).all() and np.isfinite(raw_training).all()):
        raise InputError(
            f"The {family} model's answers are not all finite numbers. Try other parameters."
        )
    rows = first.training_rows
    members = _members(fits)
    profile = replace(
        dataset.profile,
        output_means=raw_training.mean(axis=0).tolist(),
        output_spreads=_spreads_of_labels(task, table.labels[rows]),
    )
    columns = _columns_read(table, members, error_model)
    model = Model(
        members, columns, task, table.target, table.header, decision, error_model, profile
    )
    training = task.predictions(
        table.labels[rows], decision.calibrate(raw_training), decision, table.weights_of(rows)
    )

    evaluated = score_model(model, dataset, family, raw_test)
    evaluated.fits = fits
    evaluated.out_of_fold = out_of_fold
    evaluated.training = training
    evaluated.params = _weights_by_family(fits) if family == BLEND else describe(first.job.params)
    on_training_rows = task.headline(training)
    if math.isfinite(on_training_rows):
        evaluated.metrics[f"train_{task.headline.name}"] = on_training_rows
    evaluated.metrics["fit_seconds"] = sum(fit.seconds for fit, _ in fits)
    evaluated.metrics |= decision.metrics
    # A model that is not fitted in steps has curves of one point.
    evaluated.curves = {
        "train_loss": {0: task.loss(training)},
        "eval_loss": {0: task.loss(evaluated.test)},
    }
    if family != BLEND and evaluated.fit:
        evaluated.curves |= {name: curve for name, curve in evaluated.fit.curves.items() if curve}
        evaluated.warnings += evaluated.fit.warnings
    return evaluated


def score_model(
    model: Model, dataset: Dataset, family: str, raw_outputs: np.ndarray
) -> EvaluatedModel:
    """`raw_outputs` are the model's on the test rows."""
    table = dataset.table
    split = dataset.split
    task = dataset.task
    outputs = model.decision.calibrate(raw_outputs)
    sizes = model.error_sizes(table.rows.take(split.test), outputs) if model.error_model else None
    test = task.predictions(
        table.labels[split.test], outputs, model.decision, table.weights_of(split.test), sizes
    )
    metrics = scores_with_intervals(task, test, *split.related(split.test))
    return EvaluatedModel(family, {}, model, dataset, test, metrics)


def scores_with_intervals(
    task: Task, predictions: Predictions, groups: np.ndarray | None, times: np.ndarray | None = None
) -> dict[str, float]:
    """Give the scores under the `test_` keys, without those that are undefined or infinite."""
    metrics: dict[str, float] = {}
    for name, metric in task.metrics.items():
        if metric is COVERAGE and predictions.covered is None:
            continue
        value = metric(predictions)
        if math.isfinite(value):
            low, high = interval_of_rows(metric, predictions, groups, times)
            metrics |= {f"test_{name}": value, f"test_{name}_low": low, f"test_{name}_high": high}
    if predictions.sizes is not None:
        metrics["test_set_size"] = predictions.mean(predictions.sizes)
    return {name: value for name, value in metrics.items() if math.isfinite(value)}


def _members(fits: Sequence[tuple[FinalFit, float]]) -> tuple[Member, ...]:
    return tuple(
        replace(member, weight=member.weight * weight)
        for fit, weight in fits
        for member in fit.members
    )


def _columns_read(
    table: Table, members: Sequence[Member], error_model: ErrorModel | None
) -> tuple[Column, ...]:
    """The baseline reads no column, and is given the features."""
    read = {name for member in members for name in member.preparation.columns}
    if error_model:
        read.update(error_model.preparation.columns)
    return tuple(column for column in table.columns if column.name in read) or table.features


def _spreads_of_labels(task: Task, labels: np.ndarray) -> list[float]:
    target = task.fit_target(labels, "raw")
    perfect_outputs = target.decode(target.as_outputs(target.encode(labels)).astype(float))
    return perfect_outputs.std(axis=0).tolist()


def _weights_by_family(fits: Sequence[tuple[FinalFit, float]]) -> Params:
    totals: dict[str, float] = {}
    for fit, weight in fits:
        family = fit.job.params.get("estimator", fit.job.family)
        if not isinstance(family, str):
            family = type(family).__name__
        totals[f"weight_{family}"] = totals.get(f"weight_{family}", 0) + weight
    return totals

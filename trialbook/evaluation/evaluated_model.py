"""A finished model, scored on the test rows if there are any."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from trialbook.data.split import Split
from trialbook.data.table import Column, Table
from trialbook.errors import InputError, Notice
from trialbook.evaluation.scenario import Scenario
from trialbook.families.custom import describe
from trialbook.families.family import Fit
from trialbook.families.parameters import Params
from trialbook.families.registry import BLEND
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFit
from trialbook.models.model import ErrorModel, Member, Model
from trialbook.models.profile import Profile
from trialbook.problems.interface import Problem
from trialbook.rounding import short
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import interval_of_rows
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, Pooled
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Decision, Task
from trialbook.verdicts.change import Sample, samples_of
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.rows import Related
from trialbook.verdicts.skill import Skill, gains_on_both, lead_on_rows

Curve = dict[int, float]  # by step

_LONGEST_LABEL = 150  # characters
_SAME_LOSS = 1e-3  # libraries compute it with less precision


@dataclass(eq=False)
class EvaluatedModel:
    family: str  # or `blend`, or the name of a user's own estimator
    params: Params  # plain values
    model: Model
    dataset: Dataset
    test: Any  # the task's `Predictions` on `split.test`, in its order; None with no test rows
    metrics: dict[str, float]
    # train_loss and eval_loss by step; eval is on the test rows
    curves: dict[str, Curve] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)  # about this model, not the table
    findings: list[str] = field(default_factory=list)  # sentences that belong in its verdict
    fits: Sequence[tuple[FinalFit, float]] = ()  # each with its weight
    out_of_fold: OutOfFold | None = None
    training: Predictions | None = None  # on the rows that it was fitted on, or a sample of them
    refitted: Model | None = None  # the same on all rows, which is then the one logged
    scenarios: list[Scenario] = field(default_factory=list)  # of the run's chosen model
    label: str = ""  # that tells it from other models of its family, as `logistic C=100` does
    skilled_on_folds: bool = False  # a comparison's folds showed that it beats the baseline
    is_chosen: bool = False  # it is the model that its command hands over
    # The parameters that its search was given, or None if a function made the space.
    search_params: Params | None = field(default_factory=dict)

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
    def problem(self) -> Problem:
        return self.dataset.problem

    @property
    def logged_model(self) -> Model:
        return self.refitted or self.model

    @property
    def fit(self) -> Fit | None:
        """Of a model that is one fit."""
        return self.fits[0][0].fit if len(self.fits) == 1 else None

    @property
    def related(self) -> Related:
        """The groups and times of the test rows."""
        return Related(*self.split.related(self.split.test))

    @cached_property
    def baseline(self) -> Predictions:
        """What the dataset's baseline answers on the test rows."""
        if self.dataset.has_constant_baseline:
            return self._constant(self.task.baseline_quantile)
        fit = self.dataset.baseline_fit
        rows = fit.training_rows
        training = Pooled(self.table.labels[rows], fit.training_outputs, None)
        decision = self.task.baseline_decision(training)
        outputs = decision.calibrate(fit.test_outputs)
        return self.task.predictions(self.test.labels, outputs, decision, self.test.weights)

    @cached_property
    def skill(self) -> Skill:
        if not self.dataset.is_tested:
            return Skill.of([], self.skilled_on_folds)
        return Skill.of(self._leads(), self.skilled_on_folds or self._gains_on_all_rows())

    @cached_property
    def is_plainly_better(self) -> bool:
        """Whether the test rows show its lead over the baseline by the metric that readers see."""
        if not self.dataset.is_tested:
            return False
        metric = self.task.plain_metric
        rival = self._rival(metric, self.task.baseline_quantile)
        lead = lead_on_rows(metric, rival, self.test, self.related)
        return self.skill.is_shown and lead is not None and lead.b_is_better()

    def samples(self) -> dict[str, Sample]:
        """Give what later rows are compared with: the test rows, or with none, the folds'."""
        if self.dataset.is_tested:
            return samples_of(self.task, self.test, self.related)
        return samples_of(self.task, *self._held()) if self.out_of_fold else {}

    def _held(self) -> tuple[Predictions, Related]:
        """Give each training row's answer from the fold that held it, in the first pass."""
        assert self.out_of_fold
        folds = self.dataset.folds
        rows = np.concatenate([held for _, held in folds.rows[: folds.per_pass]])
        labels, outputs, weights = self.out_of_fold.pooled(range(folds.per_pass))
        decision = self.model.decision
        held = self.task.predictions(labels, decision.calibrate(outputs), decision, weights)
        return held, Related(*self.split.related(rows))

    def _gains_on_all_rows(self) -> bool:
        metric = self.task.skill_metrics[0]
        if not (metric.is_gain and self.out_of_fold):
            return False
        folds = self.dataset.folds
        overlap = 1 + folds.per_pass * folds.held_share
        return gains_on_both(metric, (self.test, self.related), self._held(), overlap)

    def _leads(self) -> list[Difference | None]:
        metrics = dict.fromkeys(self.task.skill_metrics)
        related = self.related
        return [
            lead_on_rows(metric, self._rival(metric, metric.quantile), self.test, related)
            for metric in metrics
        ]

    def _rival(self, metric: Metric, quantile: float | None) -> Predictions:
        """Give the better of the baseline and a constant: the mean, or else that quantile.

        The median beats the mean by MAE, and a constant may beat a problem's own baseline.
        """
        if self.dataset.has_constant_baseline and quantile in (None, self.task.baseline_quantile):
            return self.baseline
        return min([self.baseline, self._constant(quantile)], key=metric)

    def _constant(self, quantile: float | None) -> Predictions:
        """Give every test row the training rows' mean or class shares, or else that quantile."""
        task = self.task
        labels = self.table.labels[self.split.train]
        weights = self.table.weights_of(self.split.train)
        answer = np.average(task.perfect_outputs(labels), axis=0, weights=weights)[None]
        if quantile:
            answer[:] = _quantile(labels, quantile, weights)
        decision = task.baseline_decision(Pooled(labels, answer.repeat(len(labels), 0), weights))
        outputs = answer.repeat(len(self.test), 0)
        return task.predictions(self.test.labels, outputs, decision, self.test.weights)

    def refit(self, fits: Sequence[tuple[FinalFit, float]]) -> None:
        """Take the same fits on all rows as the model to be logged. The scores stay as they are."""
        profile = Profile.of(self.table, self.dataset.all_rows)
        profile = _with_outputs(profile, self.dataset, fits)
        members = _members(fits)
        # With more rows, they may read a further column.
        read = _columns_read(self.table, [*members, *self.model.members], self.model.error_model)
        self.refitted = replace(self.model, members=members, columns=read, profile=profile)


def label_of(family: str, params: Mapping[str, Any]) -> str:
    """Name a model by its family and the parameters that set it apart."""
    settings = [f"{name}={short(value)}" for name, value in params.items()]
    return " ".join([family, *settings])[:_LONGEST_LABEL]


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
    model = Model(
        members,
        _columns_read(table, members, error_model),
        task,
        table.target,
        table.header,
        decision,
        error_model,
        _with_outputs(dataset.profile, dataset, fits),
        problem=dataset.problem,
    )
    training = task.predictions(
        table.labels[rows], decision.calibrate(raw_training), decision, table.weights_of(rows)
    )

    evaluated = EvaluatedModel(family, {}, model, dataset, None, {})
    if dataset.is_tested:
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
    single = evaluated.fit if family != BLEND else None
    if single:
        evaluated.warnings += single.warnings
    if dataset.is_tested:
        evaluated.curves = _curves(evaluated, single, raw_test)
    return evaluated


def _curves(evaluated: EvaluatedModel, fit: Fit | None, raw_test: np.ndarray) -> dict[str, Curve]:
    """A model that is not one fit in steps has curves of one point."""
    task = evaluated.task
    test = evaluated.test
    assert evaluated.training
    curves = {"train_loss": {0: task.loss(evaluated.training)}, "eval_loss": {0: task.loss(test)}}
    if fit:
        curves |= _named_curves(fit.curves, task.loss_of(test.labels, raw_test, test.weights))
    return curves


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


def _named_curves(curves: dict[str, Curve], test_loss: float) -> dict[str, Curve]:
    """Curves that do not end at the task's loss are of another, such as that of a logarithm.

    One key has one meaning, so those become `train_objective` and `eval_objective`.
    """
    watched = curves.get("eval_loss")
    if not watched:
        return {}
    if math.isclose(watched[max(watched)], test_loss, rel_tol=_SAME_LOSS):
        return curves
    return {name.replace("_loss", "_objective"): curve for name, curve in curves.items()}


def _quantile(labels: np.ndarray, share: float, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(np.quantile(labels, share))
    return float(np.quantile(labels, share, weights=weights, method="inverted_cdf"))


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


def _with_outputs(
    profile: Profile, dataset: Dataset, fits: Sequence[tuple[FinalFit, float]]
) -> Profile:
    """Add the model's mean outputs on its own rows, and the spread of their labels."""
    means = sum(weight * fit.training_outputs.mean(axis=0) for fit, weight in fits)
    labels = dataset.table.labels[fits[0][0].training_rows]
    spreads = dataset.task.perfect_outputs(labels).std(axis=0).tolist()
    return replace(profile, output_means=np.asarray(means).tolist(), output_spreads=spreads)


def _weights_by_family(fits: Sequence[tuple[FinalFit, float]]) -> Params:
    totals: dict[str, float] = {}
    for fit, weight in fits:
        family = fit.job.params.get("estimator", fit.job.family)
        if not isinstance(family, str):
            family = type(family).__name__
        totals[f"weight_{family}"] = totals.get(f"weight_{family}", 0) + weight
    return totals

"""The methods that search nothing: one setting, and the fits of an earlier model."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import evaluate_fits, label_of
from trialbook.families.custom import estimator_label
from trialbook.families.family import Family
from trialbook.families.parameters import AUTO, COUNT_LOSSES, TARGET_TRANSFORM, Params
from trialbook.families.registry import CUSTOM, family_named, get_family
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.fold_means import for_mean_of_folds
from trialbook.io.cells import listed
from trialbook.models.model import ErrorModel
from trialbook.pipeline.plan import Method, Outcome, Work
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Decision
from trialbook.tuning.final_fits import usually_refitted
from trialbook.tuning.runners import Runner, ThreadRunner
from trialbook.tuning.trial import TrialJob, checked

_DECIDING_ROWS = 20_000  # of a fold, on which the target's logarithm is tried


@dataclass(frozen=True, eq=False)
class OneSetting(Method):
    model: Any  # a family's name, or a user's own estimator
    given: Params
    is_renewal: bool = False  # of a model in use, and no experiment

    def refits(self, dataset: Dataset) -> bool:
        return usually_refitted(dataset, self.is_renewal)

    def needs_folds(self, dataset: Dataset) -> bool:
        return dataset.task.needs_folds or self._tries_logarithm(dataset)

    def choose(self, work: Work) -> Outcome:
        dataset = work.dataset
        family, given = self._family_and_given(dataset)
        params = family.complete(given)
        family.check_device(dataset.settings.device)
        work.context.check(family, params)

        runner = work.resources.enter_context(closing(ThreadRunner(work.context)))
        if self._tries_logarithm(dataset):
            params = _with_best_transform(runner, family.name, params, dataset.task.metric)
        held = None
        decision = dataset.task.plain_decision()
        errors = None
        if dataset.task.needs_folds:
            trial = runner.run(TrialJob(family.name, params))
            held = checked(trial, family.name)
            decision, errors = choose_decision(held, work.context)
            # The decision suits the model as the folds settled it, such as with their sharpness.
            params |= {key: trial.record.params[key] for key in params if params[key] == AUTO}
        fit = runner.run(FinalFitJob(family.name, params))
        evaluated = evaluate_fits(dataset, family.name, [(fit, 1.0)], decision, errors, held)
        evaluated.label = _label(family, given)
        return Outcome(work.scored(evaluated), runner.run)

    def _family_and_given(self, dataset: Dataset) -> tuple[Family, Params]:
        if isinstance(self.model, str):
            family = family_named(self.model, dataset.task.name)
            return family, family.parse(self.given)
        family = get_family(CUSTOM, dataset.task.name)
        return family, family.parse(self.given | {"estimator": self.model})

    def _tries_logarithm(self, dataset: Dataset) -> bool:
        family, given = self._family_and_given(dataset)
        is_open = "target_transform" in family.options and "target_transform" not in given
        if not is_open or family.complete(given).get("loss") in COUNT_LOSSES:
            return False
        return dataset.task.suits_logarithm(dataset.table.labels[dataset.split.train])


@dataclass(frozen=True, eq=False)
class Repetition(Method):
    """All that a run chose, from which its model can be fitted again."""

    family: str
    jobs: Sequence[tuple[FinalFitJob, float]]  # each with its weight
    decision: Decision | None  # with none, one is chosen afresh on the folds
    classes: int | None  # how many the decision was made for, if it depends on that
    error_model: ErrorModel | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)  # of the columns that this one reads
    was_refitted: bool = False

    def refits(self, dataset: Dataset) -> bool:
        return self.was_refitted

    def needs_folds(self, dataset: Dataset) -> bool:
        return self.decision is None or any(job.on_folds for job, _ in self.jobs)

    def choose(self, work: Work) -> Outcome:
        self._check(work.dataset.table)
        runner = work.resources.enter_context(closing(ThreadRunner(work.context)))
        jobs, weights = zip(*self.jobs, strict=True)
        fitted = work.final_fits.side_by_side(runner.run, jobs)
        fits = list(zip(fitted, weights, strict=True))
        decision = self.decision
        errors = self.error_model
        held = None
        if decision is None:
            held = self._held_predictions(runner)
            decision, errors = choose_decision(held, work.context)
            decision = for_mean_of_folds(decision, fits, work.context)
        evaluated = evaluate_fits(work.dataset, self.family, fits, decision, errors, held)
        evaluated.label = str(evaluated.params.get("estimator", ""))
        return Outcome(work.scored(evaluated), runner.run)

    def _check(self, table: Table) -> None:
        if self.classes not in (None, len(table.classes)):
            raise InputError(
                f"This model was chosen for {self.classes} classes, and {table.target!r} now has "
                f"{len(table.classes)}. Choose one afresh."
            )
        kinds = {column.name: column.kind for column in table.columns}
        changed = [name for name, kind in self.kinds.items() if kinds.get(name) != kind]
        if changed:
            raise InputError(
                f"This model's ranges come from {listed(changed)}, which the table no longer has "
                "in the same form. Give the original table, or choose a model afresh."
            )

    def _held_predictions(self, runner: Runner) -> OutOfFold:
        members = [
            checked(runner.run(TrialJob(job.family, job.params, rows=job.rows)), job.family)
            for job, _ in self.jobs
        ]
        weights = [weight for _, weight in self.jobs]
        by_fold = zip(*(member.outputs for member in members), strict=True)
        return replace(members[0], outputs=[np.tensordot(weights, fold, 1) for fold in by_fold])


def _label(family: Family, given: Params) -> str:
    if family.name == CUSTOM:
        return estimator_label(given["estimator"])
    defaults = family.complete({})
    changed = {name: value for name, value in given.items() if value != defaults.get(name)}
    return label_of(family.name, changed)


def _with_best_transform(runner: Runner, family: str, params: Params, metric: Metric) -> Params:
    """Let the folds decide between the target and its logarithm."""

    def loss(setting: Params) -> float:
        score = runner.run(TrialJob(family, setting, rows=_DECIDING_ROWS)).record.score
        return math.inf if score is None else metric.sign * score

    return min((params | {"target_transform": word} for word in TARGET_TRANSFORM.words), key=loss)

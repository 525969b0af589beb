"""The final fit of one setting on the training rows, with its outputs."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.data.split import Fold, subsample
from trialbook.errors import InputError, failure
from trialbook.families.family import Fit, FoldModel
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.fitting.job_context import SCORED_TRAINING_ROWS, JobContext
from trialbook.models.model import Member, mixed_outputs
from trialbook.runtime.progress import Progress


@dataclass(frozen=True, eq=False)
class FinalFit:
    """One model, or the mean of the folds' models. Outputs are before any calibration."""

    members: tuple[Member, ...]  # whose weights sum to 1
    job: "FinalFitJob"  # with the values that the fit settled
    training_rows: np.ndarray  # those that were scored
    training_outputs: np.ndarray
    test_outputs: np.ndarray
    seconds: float
    fit: Fit | None = None  # of a single model


@dataclass(frozen=True)
class FinalFitJob:
    family: str
    params: Params
    rows: int | None = None  # the most to fit, where time is short
    seconds: float = math.inf
    on_folds: bool = False  # the mean of a model on each fold of the first pass
    with_test_rows: bool = False  # for --refit
    curves: bool = True  # whether a single model's loss curves are recorded

    def __call__(self, context: JobContext, stop: threading.Event) -> FinalFit:
        if not self.on_folds:
            context.clear()
        models = []
        seconds = 0.0
        for rows in self._parts(context):
            model, fit, taken = self._fit(context, rows, stop)
            models.append(model)
            seconds += taken
        if self.on_folds:
            return self.of_models(models, context, seconds)
        settled = replace(self, params=self.params | fit.settled)
        return replace(settled.of_models(models, context, seconds), fit=fit)

    def of_models(
        self, models: Sequence[FoldModel], context: JobContext, seconds: float
    ) -> FinalFit:
        """Give the result of this job from models that have been fitted already."""
        members = tuple(Member(self.family, *model, weight=1 / len(models)) for model in models)
        names = models[0].preparation.columns
        training = subsample(context.split.train, SCORED_TRAINING_ROWS)
        test = context.split.test[:1] if self.with_test_rows else context.split.test
        training_outputs = mixed_outputs(members, context.table.rows.take(training, names))
        test_outputs = mixed_outputs(members, context.table.rows.take(test, names))
        return FinalFit(members, self, training, training_outputs, test_outputs, seconds)

    def _parts(self, context: JobContext) -> Iterator[Fold]:
        """Give each model's rows, and those on which a loss curve is recorded."""
        split = context.split
        parts = [split.train]
        if self.on_folds:
            parts = [fitted for fitted, _ in context.folds.rows[: context.folds.per_pass]]
        for fitted in parts:
            if self.with_test_rows:
                fitted = np.concatenate([fitted, split.test])
            yield subsample(fitted, self.rows), split.test if self._watches else fitted[:1]

    @property
    def _watches(self) -> bool:
        return self.curves and not (self.on_folds or self.with_test_rows)

    def _fit(
        self, context: JobContext, rows: Fold, stop: threading.Event
    ) -> tuple[FoldModel, Fit, float]:
        family = get_family(self.family, context.task.name)
        with (
            context.resources(family, len(rows[0]), False, self.seconds, stop) as resources,
            Progress(f"Fitting {self.family}", is_minor=True) as progress,
        ):
            data = context.prepare(rows, family.encoding(self.params))
            resources = replace(resources, progress=progress.at)
            started = time.monotonic()
            try:
                fit = family.fit(data, self.params, resources, self._watches)
            except (ValueError, TypeError, MemoryError) as error:
                raise InputError(
                    f"The {self.family} model cannot be fitted. {failure(error)}"
                ) from error
            seconds = time.monotonic() - started
            target = data.fitted_target(fit.predictor.outputs)
        if target.loss_unit is not None:
            for curve in fit.curves.values():
                for step in curve:
                    curve[step] *= target.loss_unit
        return FoldModel(data.preparation, fit.predictor, target), fit, seconds

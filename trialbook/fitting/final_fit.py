"""The final fit of one setting on the training rows, with its outputs."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trialbook.data.split import Fold, subsample
from trialbook.errors import InputError, failure
from trialbook.families.family import Family, Fit, FoldModel
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources
from trialbook.fitting.job_context import SCORED_TRAINING_ROWS, JobContext
from trialbook.models.model import Member, mixed_outputs
from trialbook.runtime.progress import Progress


@dataclass(frozen=True, eq=False)
class FinalFit:
    """One model, or the mean of the folds' models. Outputs are before any calibration."""

    members: tuple[Member, ...]  # whose weights sum to 1
    job: FinalFitJob  # with the values that the fit settled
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
    curves: bool = True  # whether a single model's loss curves are recorded
    on_all_rows: bool = False  # with the test rows too, and so with no score
    tuned: Params | None = None  # its trial's setting, where `params` are a refinement of that

    def __call__(self, context: JobContext, stop: threading.Event) -> FinalFit:
        if not self.on_folds:
            context.clear()
        family = get_family(self.family, context.task.name)
        parts = self._parts(context)
        rows = len(parts[0][0])
        started = time.monotonic()
        with (
            context.resources(family, rows, self.on_folds, self.seconds, stop) as resources,
            Progress(f"Fitting {self.family}", is_minor=True) as progress,
        ):
            # The folds' models are fitted side by side, as they were in their trial.
            of_one = replace(resources, executors=(), progress=progress.at)
            fit_one = partial(self._fit, family, of_one, self._watches(context))
            prepared = (context.prepare(part, family.encoding(self.params)) for part in parts)
            models, fits = zip(*resources.map(fit_one, prepared), strict=True)
        seconds = time.monotonic() - started
        if self.on_folds:
            return self.of_models(models, context, seconds)
        (fit,) = fits
        settled = replace(self, params=self.params | fit.settled)
        return replace(settled.of_models(models, context, seconds), fit=fit)

    def of_models(
        self, models: Sequence[FoldModel], context: JobContext, seconds: float
    ) -> FinalFit:
        """Give the result of this job from models that have been fitted already."""
        members = tuple(Member(self.family, *model, weight=1 / len(models)) for model in models)
        names = models[0].preparation.columns
        training = subsample(self._fitted_rows(context), SCORED_TRAINING_ROWS)
        training_outputs = mixed_outputs(members, context.table.rows.take(training, names))
        test_outputs = training_outputs[:0]
        if not self.on_all_rows and len(context.split.test):
            test_rows = context.table.rows.take(context.split.test, names)
            test_outputs = mixed_outputs(members, test_rows)
        return FinalFit(members, self, training, training_outputs, test_outputs, seconds)

    def _fitted_rows(self, context: JobContext) -> np.ndarray:
        return context.all_rows if self.on_all_rows else context.split.train

    def _parts(self, context: JobContext) -> list[Fold]:
        """Give each model's rows, and those on which a loss curve is recorded."""
        rows = self._fitted_rows(context)
        parts = [rows]
        if self.on_folds:
            further = rows[~np.isin(rows, context.split.train)]
            folds = context.folds.rows[: context.folds.per_pass]
            parts = [np.concatenate([fitted, further]) for fitted, _ in folds]
        watched = context.split.test if self._watches(context) else parts[0][:1]
        return [(subsample(fitted, self.rows), watched) for fitted in parts]

    def _watches(self, context: JobContext) -> bool:
        return self.curves and not self.on_folds and len(context.split.test) > 0

    def _fit(
        self, family: Family, resources: Resources, watches: bool, data: FoldData
    ) -> tuple[FoldModel, Fit]:
        try:
            fit = family.fit(data, self.params, resources, watches)
        except (ValueError, TypeError, MemoryError) as error:
            raise InputError(
                f"The {self.family} model cannot be fitted. {failure(error)}"
            ) from error
        target = data.fitted_target(fit.predictor.outputs)
        if target.loss_unit is not None:
            for curve in fit.curves.values():
                for step in curve:
                    curve[step] *= target.loss_unit
        return FoldModel(data.preparation, fit.predictor, target), fit

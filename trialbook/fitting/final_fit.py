"""The final fit of one setting on the training rows, with its outputs."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.data.split import subsample
from trialbook.errors import InputError, failure
from trialbook.families.family import Fit, FoldModel
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.fitting.fold_cache import FoldCache
from trialbook.models.model import Member, mixed_outputs
from trialbook.runtime.progress import Progress

_TRAINING_ROWS_SCORED = 25_000
_SCORED_IN_A_HURRY = 2000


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

    def __call__(self, fold_cache: FoldCache, stop: threading.Event) -> FinalFit:
        split = fold_cache.split
        folds = fold_cache.folds
        family = get_family(self.family, fold_cache.task.name)
        if self.on_folds:
            parts = [(fitted, held[:1]) for fitted, held in folds.rows[: folds.per_pass]]
        else:
            fold_cache.clear()
            parts = [(split.train, split.test)]
        if self.with_test_rows:
            parts = [(np.concatenate([fitted, split.test]), held[:1]) for fitted, held in parts]
        models = []
        seconds = 0.0
        for fitted, held in parts:
            rows = subsample(fitted, self.rows)
            with (
                fold_cache.resources(family, len(rows), False, self.seconds, stop) as resources,
                Progress(f"Fitting {self.family}") as progress,
            ):
                data = fold_cache.prepare((rows, held), family.encoding(self.params))
                started = time.monotonic()
                try:
                    fit = family.fit(
                        data,
                        self.params,
                        replace(resources, progress=progress.at),
                        self.curves and not self.on_folds,
                    )
                except (ValueError, TypeError, MemoryError) as error:
                    raise InputError(
                        f"The {self.family} model cannot be fitted. {failure(error)}"
                    ) from error
                seconds += time.monotonic() - started
                models.append(
                    FoldModel(
                        data.preparation, fit.predictor, data.fitted_target(fit.predictor.outputs)
                    )
                )
        if self.on_folds:
            return self.of_models(models, fold_cache, seconds)
        if (unit := data.target.loss_unit) is not None:
            fit.curves = {
                name: {step: unit * loss for step, loss in curve.items()}
                for name, curve in fit.curves.items()
            }
        test = (
            None
            if self.with_test_rows
            else models[0].target.decode(fit.predictor.outputs(data.held_x))
        )
        settled = replace(self, params=self.params | fit.settled)
        return replace(settled.of_models(models, fold_cache, seconds, test), fit=fit)

    def of_models(
        self,
        models: Sequence[FoldModel],
        fold_cache: FoldCache,
        seconds: float,
        test: np.ndarray | None = None,
    ) -> FinalFit:
        """The result of this job, from models that have been fitted already."""
        members = tuple(Member(self.family, *model, weight=1 / len(models)) for model in models)
        split = fold_cache.split
        names = models[0].preparation.columns
        sample = subsample(
            split.train, _SCORED_IN_A_HURRY if fold_cache.hurried else _TRAINING_ROWS_SCORED
        )
        training = mixed_outputs(members, fold_cache.table.rows.take(sample, names))
        if test is None:
            test = mixed_outputs(
                members,
                fold_cache.table.rows.take(split.test[: 1 if self.with_test_rows else None], names),
            )
        return FinalFit(members, self, sample, training, test, seconds)

"""Families that are fitted a step at a time: boosted trees by rounds, and the net by epochs.

In cross-validation the folds grow together, and stop at one number of steps for all. Where time
runs short they stop sooner, so that the trial still has a score.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from trialbook.families.family import CrossValidation, Family, Fit, FoldModel, Predictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import AUTO, LOSS, TARGET_TRANSFORM, Params
from trialbook.families.resources import Resources

MAX_STEPS = 3000

# Progress is steps × a family's `pace`, which for boosting is eta. Each of these is such a product.
_BETWEEN_EVALUATIONS = 0.4
_PATIENCE = 1.6  # after the best loss so far
_BEFORE_JUDGING = 3.0  # whether the loss has levelled off
_LONG = 30.0  # where classes can be separated the loss falls for ever, so from here more is asked

_MOST_STRIDE = 50  # steps between two evaluations
_GROWING_SHARE = 0.7  # of a trial's time; the rest is for predicting and keeping its models
_LEVEL = 0.002  # of the loss: a smaller fall over a third of the steps is not worth going on for
_CURVE_POINTS = 200


class Learner(ABC):
    """A model in the making, on one set of prepared rows."""

    steps = 0

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def held_loss(self) -> float: ...

    @abstractmethod
    def training_loss(self) -> float: ...

    @abstractmethod
    def predictor(self, steps: int) -> Predictor:
        """Give the model as it was after so many steps, at which its held loss was asked for."""

    def held_outputs(self, data: FoldData, steps: int) -> np.ndarray:
        return self.predictor(steps).outputs(data.held_x)


class StepwiseFamily(Family):
    steps_name = "rounds"
    averages_folds = True
    blends_several = True
    losses = LOSS  # for a numeric target

    @abstractmethod
    def learner(
        self, data: FoldData, params: Params, resources: Resources, watch: bool
    ) -> Learner: ...

    @abstractmethod
    def pace(self, params: Params, rows: int) -> float: ...

    def for_regression(self) -> Self:
        """Give the same without class weights, and with a choice of the target's form and loss."""
        regressor = type(self)()
        regressor.parameters = dict(self.parameters)
        del regressor.parameters["class_weight"]
        regressor.options = {
            **self.options,
            "target_transform": TARGET_TRANSFORM,
            "loss": self.losses,
        }
        return regressor

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        return {self.steps_name: AUTO}

    def affordable_steps(self, shape: Shape, params: Params, rows: int, work: float) -> float:
        rows = self.rows_fitted(shape, rows)
        longest = self.work(shape, params | {self.steps_name: MAX_STEPS}, rows)
        return MAX_STEPS * work / longest

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        steps = params[self.steps_name]
        if steps == AUTO:  # no trial finished, so none chose it
            steps = self.parameters[self.steps_name].default
        learner = self.learner(data, params | {self.steps_name: steps}, resources, watch)
        watched = {"train_loss": learner.training_loss, "eval_loss": learner.held_loss}
        curves: dict[str, dict[int, float]] = {name: {} for name in watched if watch}
        every = steps // _CURVE_POINTS + 1
        for step in resources.steps(steps):
            learner.step()
            if (steps - 1 - step) % every == 0:
                for name, curve in curves.items():
                    curve[step] = watched[name]()
        return Fit(
            learner.predictor(learner.steps), curves, settled={self.steps_name: learner.steps}
        )

    def cross_validation(self, params: Params, resources: Resources) -> CrossValidation:
        kind = StepwiseCrossValidation if params[self.steps_name] == AUTO else CrossValidation
        return kind(self, params, resources)


@dataclass
class _Run:
    data: FoldData
    learner: Learner
    losses: list[float] = field(default_factory=list)  # on the held rows, at each evaluation


class StepwiseCrossValidation(CrossValidation):
    family: StepwiseFamily

    def __init__(self, family: Family, params: Params, resources: Resources) -> None:
        super().__init__(family, params, resources)
        self._runs: list[_Run] = []
        self._seconds_an_evaluation = 0.0

    def extend(
        self, folds: Sequence[FoldData], to_beat: float | None, share: float = 1
    ) -> list[np.ndarray]:
        self.folds += folds
        first = self.folds[0]
        self._pace = max(self.family.pace(self.params, first.training_rows), 1e-4)
        self._stride = min(max(round(_BETWEEN_EVALUATIONS / self._pace), 1), _MOST_STRIDE)
        self._runs += self.resources.map(self._begin, folds)
        seconds = _GROWING_SHARE * share * (self.resources.deadline - time.monotonic())
        unit = first.target.loss_unit
        own_loss_to_beat = to_beat / unit if to_beat and unit else None
        self._steps = self._best_steps(time.monotonic() + seconds, own_loss_to_beat)
        self.settled = {self.family.steps_name: self._steps}
        started = time.monotonic()
        held = self.resources.map(self._held_outputs, self._runs)
        self.predict_seconds = [(time.monotonic() - started) / len(held)] * len(held)
        return held

    def _best_steps(self, deadline: float, to_beat: float | None) -> int:
        """Grow the folds until their mean loss stops falling, and say where it was lowest."""
        patience = round(_PATIENCE / _BETWEEN_EVALUATIONS)
        evaluations = max(len(self._runs[0].losses), patience + 1)
        most_evaluations = int(min(MAX_STEPS, self.resources.most_steps)) // self._stride
        while True:
            curve = self._grow_to(evaluations, deadline)
            best = int(np.nan_to_num(curve, nan=np.inf).argmin()) + 1
            enough = min(best + max(patience, best // 5), most_evaluations)
            is_out_of_time = len(curve) < evaluations
            if is_out_of_time or evaluations >= enough or self._is_spent(curve, to_beat):
                return best * self._stride
            evaluations = min(evaluations + patience, enough)

    def models(self, count: int) -> list[FoldModel]:
        def model(run: _Run) -> FoldModel:
            predictor = run.learner.predictor(self._steps)
            return FoldModel(
                run.data.preparation, predictor, run.data.fitted_target(predictor.outputs)
            )

        return self.resources.map(model, self._runs[:count])

    def _held_outputs(self, run: _Run) -> np.ndarray:
        target = run.data.fitted_target(lambda x: run.learner.predictor(self._steps).outputs(x))
        return target.decode(run.learner.held_outputs(run.data, self._steps))

    def _begin(self, fold: FoldData) -> _Run:
        self.resources.check_time()
        return _Run(fold, self.family.learner(fold, self.params, self.resources, watch=False))

    def _grow_to(self, evaluations: int, deadline: float) -> np.ndarray:
        """Give the folds' mean held loss at each evaluation, as far as the deadline allows."""

        def grow(run: _Run, target: int) -> None:
            while len(run.losses) < target:
                for _ in range(self._stride):
                    self.resources.check_time()
                    run.learner.step()
                run.losses.append(run.learner.held_loss())

        done = min(len(run.losses) for run in self._runs)
        while done < evaluations:
            started = time.monotonic()
            affordable = (deadline - started) / self._seconds_an_evaluation if done else 1
            if affordable < 1:
                break
            target = int(min(evaluations, done + max(affordable / 2, 1)))
            self.resources.map(partial(grow, target=target), self._runs)
            self._seconds_an_evaluation = (time.monotonic() - started) / (target - done) + 1e-9
            done = target
        return np.mean([run.losses[:done] for run in self._runs], axis=0)

    def _is_spent(self, curve: np.ndarray, to_beat: float | None) -> bool:
        """Whether the loss has levelled off, or would miss `to_beat` even if it fell by twice as
        much again as over the last third of the steps, as one shaped like 1 / steps does."""
        progress = len(curve) * self._stride * self._pace
        if progress < _BEFORE_JUDGING:
            return False
        best = curve.min()
        fall = curve[: len(curve) * 2 // 3].min() - best
        level = _LEVEL * max(progress / _LONG, 1) ** 2
        return fall < level * best or (to_beat is not None and best - 2 * fall > to_beat)

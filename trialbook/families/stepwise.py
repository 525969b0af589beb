"""Cross-validated boosting: the folds grow in step, and stop at one round count for all."""

import time
from collections.abc import Sequence

import numpy as np

from trialbook.families.family import CrossValidation, Family
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.families.xgboost_booster import Boosting

MAX_ROUNDS = 3000

# Progress goes with eta × rounds, so each of these is such a product.
_BETWEEN_LOOKS = 0.4
_PATIENCE = 1.6
_BEFORE_JUDGING = 3.0
_LONG = 30.0  # where classes can be separated the loss falls for ever, so from here more is asked

_LEVEL = 0.002  # of the loss: a smaller fall over a third of the rounds is not worth going on for


class StepwiseCrossValidation(CrossValidation):
    def __init__(self, family: Family, params: Params, resources: Resources) -> None:
        super().__init__(family, params, resources)
        self._eta = max(params["eta"], 1e-4)
        self._stride = min(max(round(_BETWEEN_LOOKS / self._eta), 1), 50)
        self._patience = round(_PATIENCE / _BETWEEN_LOOKS)  # in looks
        self._runs: list[tuple[Boosting, list[float]]] = []

    def extend(self, folds: Sequence[FoldData], to_beat: float | None) -> list[np.ndarray]:
        self.folds += folds
        self._runs += self.resources.map(self._begin, folds)
        looks = max(len(self._runs[0][1]), self._patience + 1)
        while True:
            curve = self._grow_to(looks)
            best = int(curve.argmin()) + 1
            enough = min(best + max(self._patience, best // 5), MAX_ROUNDS // self._stride)
            if looks >= enough or self._is_spent(curve, to_beat):
                break
            looks = min(looks + self._patience, enough)
        rounds = best * self._stride
        self.settled = {"rounds": rounds}
        started = time.monotonic()
        held = self.resources.map(lambda run: run[0].held_probabilities(rounds), self._runs)
        self.predict_seconds = [(time.monotonic() - started) / len(held)] * len(held)
        return held

    def _begin(self, fold: FoldData) -> tuple[Boosting, list[float]]:
        self.resources.check_time()
        return Boosting(fold, self.params, self.resources), []

    def _grow_to(self, looks: int) -> np.ndarray:
        """The folds' mean held loss at each look."""

        def grow(run: tuple[Boosting, list[float]]) -> list[float]:
            boosting, losses = run
            while len(losses) < looks:
                for _ in range(self._stride):
                    self.resources.check_time()
                    boosting.grow()
                losses.append(boosting.loss(boosting.held))
            return losses

        return np.mean(self.resources.map(grow, self._runs), axis=0)

    def _is_spent(self, curve: np.ndarray, to_beat: float | None) -> bool:
        """Whether the loss has levelled off, or would miss `to_beat` even if it fell by twice as
        much again as over the last third of the rounds, as one shaped like 1 / rounds does."""
        progress = len(curve) * self._stride * self._eta
        if progress < _BEFORE_JUDGING:
            return False
        best = curve.min()
        fall = curve[: len(curve) * 2 // 3].min() - best
        level = _LEVEL * max(progress / _LONG, 1) ** 2
        return fall < level * best or (to_beat is not None and best - 2 * fall > to_beat)

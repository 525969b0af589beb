"""A net in the making, trained by AdamW in single precision. `network.py` has its mathematics.

The learning rate stays the same, and the model is a running average of the weights. That settles
as a falling rate would, and yet the first epochs of a long fit are a shorter fit, so the folds can
choose their number as they do boosting's rounds.
"""

import math

import numpy as np
from scipy import sparse

from trialbook.errors import InputError
from trialbook.families.adamw import AdamW
from trialbook.families.family import Predictor
from trialbook.families.fold_data import FoldData
from trialbook.families.network import NetworkPredictor, backpropagate, first_weights, layers_of
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner
from trialbook.features.encoder import Matrix
from trialbook.tasks.classification.probabilities import safe_log
from trialbook.tasks.regression.quantile import pinball

_MASK_ROWS = 4096  # dropout masks are slices of one random block
_DENSE_CELLS = 40_000_000
_KEPT_BYTES = 30_000_000  # of earlier averages, for each fold
_FEWEST_KEPT = 8
_WATCHED_ROWS = 5000
_UPDATES_BETWEEN_CLOCKS = 200


def batch_size(params: Params, rows: int) -> int:
    """An update's own cost is that of some hundred rows, so batches are as large as will do."""
    largest = 512 if rows < 100_000 else 1024
    usual = int(np.clip(2 ** round(math.log2(max(rows, 1) / 5)), 32, largest))
    return params.get("batch_size") or usual


class NetworkLearner(Learner):
    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self._params = params
        self._resources = resources
        self._random = np.random.default_rng(resources.seed)
        self._activation = params.get("activation", "relu")
        self._quantile = (data.quantile or 0.5) if data.loss(params) == "quantile" else None
        self._take_rows(data)
        self._batch = batch_size(params, data.training_rows)
        self._sizes = [data.x.shape[1], *[params["width"]] * params["depth"], data.n_outputs]
        weights = first_weights(self._sizes, self._random)
        self._optimiser = AdamW(weights, params["lr"], params["weight_decay"])
        self._averages: dict[int, np.ndarray] = {}  # by epochs
        draws = self._random.random((_MASK_ROWS + self._batch, params["width"]), np.float32)
        self._masks = (draws >= params["dropout"]) / np.float32(1 - params["dropout"])

    def step(self) -> None:
        """Run one epoch."""
        optimiser = self._optimiser
        layers = layers_of(optimiser.weights, self._sizes)
        gradients = layers_of(optimiser.gradient, self._sizes)
        order = self._random.permutation(len(self._targets))
        for rows in np.array_split(order, math.ceil(len(order) / self._batch)):
            shares = self._weights[rows, None] / len(rows)
            masks = self._draw_masks(len(rows))
            backpropagate(
                layers,
                gradients,
                self._x[rows],
                self._targets[rows],
                shares,
                masks,
                self._quantile,
                self._activation,
            )
            optimiser.update()
            if optimiser.updates % _UPDATES_BETWEEN_CLOCKS == 0 and self._resources.expired:
                break
        self.steps += 1

    def held_loss(self) -> float:
        average = self._optimiser.average
        self._averages[self.steps] = average.copy()
        count = len(self._averages)
        if count * average.nbytes > _KEPT_BYTES and count > _FEWEST_KEPT:
            every_other = list(self._averages)[::-2]
            self._averages = {steps: self._averages[steps] for steps in reversed(every_other)}
        return self._loss(self._held_x, self._held_targets, self._held_weights)

    def training_loss(self) -> float:
        rows = slice(_WATCHED_ROWS)
        return self._loss(self._x[rows], self._targets[rows], self._weights[rows] + 1e-12)

    def predictor(self, steps: int) -> Predictor:
        """Of a very large net only some averages are kept, and the nearest stands in."""
        kept = self._averages | {self.steps: self._optimiser.average}
        weights = kept[min(kept, key=lambda at: abs(at - steps))]
        if not np.isfinite(weights).all():
            raise InputError(f"The net diverged with lr={self._params['lr']:g}. Lower lr.")
        return NetworkPredictor(self._sizes, weights.copy(), self._activation)

    def _take_rows(self, data: FoldData) -> None:
        held_x, held_y, held_weights = data.watched()
        if "float32" not in data.shared:
            data.shared["float32"] = (_single(data.x), _single(held_x[:_WATCHED_ROWS]))
        self._x, self._held_x = data.shared["float32"]
        self._targets = data.target.as_outputs(data.y).astype(np.float32)
        self._held_targets = data.target.as_outputs(held_y[:_WATCHED_ROWS])
        weights = data.row_weights(self._params)
        self._weights = np.ones(len(data.y), np.float32)
        if weights is not None:
            self._weights = weights.astype(np.float32)
        self._held_weights = None
        if held_weights is not None:
            self._held_weights = held_weights[:_WATCHED_ROWS] + 1e-12

    def _draw_masks(self, rows: int) -> list[np.ndarray]:
        if not self._params["dropout"]:
            return []
        starts = self._random.integers(_MASK_ROWS, size=self._params["depth"])
        return [self._masks[start : start + rows] for start in np.ravel(starts)]

    def _loss(self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None) -> float:
        net = NetworkPredictor(self._sizes, self._optimiser.average, self._activation)
        outputs = net.outputs_in(x, np.float32)
        if self._quantile:
            return float(
                np.average(pinball(targets, outputs, self._quantile)[:, 0], weights=weights)
            )
        if outputs.shape[1] == 1:
            return math.sqrt(np.average((outputs - targets)[:, 0] ** 2, weights=weights))
        return float(np.average(-safe_log((outputs * targets).sum(axis=1)), weights=weights))


def _single(x: Matrix) -> Matrix:
    x = x.astype(np.float32)
    return x.toarray() if sparse.issparse(x) and x.shape[0] * x.shape[1] <= _DENSE_CELLS else x

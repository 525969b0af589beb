"""A small neural net, trained by AdamW in single precision. `network.py` has its mathematics.

The learning rate stays the same, and the model is a running average of the weights that leans to
the latest steps. That settles as a falling rate would, and yet the first epochs of a long fit are
a shorter fit, so the folds can choose their number as they do boosting's rounds.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from trialbook.errors import InputError
from trialbook.families.family import Predictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import LINEAR_OPTIONS
from trialbook.families.network import NetworkPredictor, backpropagate, first_weights, layers_of
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    Parameter,
    Params,
    Range,
    count,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner, StepwiseFamily
from trialbook.features.encoder import Encoding, Matrix
from trialbook.tasks.classification.probabilities import safe_log
from trialbook.tasks.regression.quantile import pinball

_AVERAGED = 6  # the average spans about the last 1 / this of the steps
_MASK_ROWS = 4096  # dropout masks are slices of one random block
_DENSE_CELLS = 40_000_000
_KEPT_BYTES = 30_000_000  # of earlier averages, for each fold
_WATCHED_ROWS = 5000


def _batch_size(rows: int) -> int:
    """An update's own cost is that of some hundred rows, so batches are as large as will do."""
    largest = 512 if rows < 100_000 else 1024
    return int(np.clip(2 ** round(math.log2(max(rows, 1) / 5)), 32, largest))


class NetworkLearner(Learner):
    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self._params = params
        self._resources = resources
        self._quantile = (data.quantile or 0.5) if data.loss(params) == "quantile" else None
        self._random = random = np.random.default_rng(resources.seed)
        if "float32" not in data.shared:
            data.shared["float32"] = _single(data.x), _single(data.watched()[0])
        self._x, held_x = data.shared["float32"]
        self._targets = data.target.as_outputs(data.y).astype(np.float32)
        weights = data.row_weights(params)
        (_, held_y, held_weights) = data.watched()
        self._weights = (np.ones(len(data.y)) if weights is None else weights).astype(np.float32)[
            :, None
        ]
        self._watched = (
            held_x[:_WATCHED_ROWS],
            data.target.as_outputs(held_y[:_WATCHED_ROWS]),
            None if held_weights is None else held_weights[:_WATCHED_ROWS] + 1e-12,
        )
        self._batch = params.get("batch_size") or _batch_size(data.training_rows)
        self._sizes = [data.x.shape[1], *[params["width"]] * params["depth"], data.n_outputs]
        self._flat = first_weights(self._sizes, random)
        self._gradient, self._mean, self._square = np.zeros((3, len(self._flat)), np.float32)
        self._average = self._flat.copy()
        self._updates = 0
        self._kept = dict[int, np.ndarray]()
        kept = (
            random.random((_MASK_ROWS + self._batch, params["width"]), np.float32)
            >= params["dropout"]
        )
        self._masks = kept / np.float32(1 - params["dropout"]) if params["dropout"] else None

    def step(self) -> None:
        """One epoch."""
        layers, gradients = (layers_of(each, self._sizes) for each in (self._flat, self._gradient))
        order = self._random.permutation(len(self._targets))
        for rows in np.array_split(order, math.ceil(len(order) / self._batch)):
            masks = []
            if self._masks is not None:
                masks = [
                    self._masks[at : at + len(rows)]
                    for at in self._random.integers(_MASK_ROWS, size=len(layers) - 1)
                ]
            backpropagate(
                layers,
                gradients,
                self._x[rows],
                self._targets[rows],
                self._weights[rows] / len(rows),
                masks,
                self._quantile,
            )
            self._update()
            if self._updates % 200 == 0 and self._resources.expired:
                break
        self.steps += 1

    def _update(self) -> None:
        self._updates = t = self._updates + 1
        lr = self._params["lr"] * min(t / 10, 1)
        gradient = self._gradient
        gradient += 1e-12  # a dead unit's moments would shrink to denormal numbers, which are slow
        self._mean *= 0.9
        self._mean += gradient
        self._square *= 0.99
        self._square += np.square(gradient, out=gradient)
        step = np.sqrt(self._square, out=gradient)
        step += 1e-7
        np.divide(self._mean, step, out=step)
        step *= lr * math.sqrt(1 - 0.99**t) / (1 - 0.9**t)
        self._flat *= 1 - lr * self._params["weight_decay"]
        self._flat -= step
        np.subtract(self._flat, self._average, out=step)
        step *= _AVERAGED / (t + _AVERAGED - 1)
        self._average += step

    def held_loss(self) -> float:
        self._kept[self.steps] = self._average.copy()
        if len(self._kept) * self._average.nbytes > _KEPT_BYTES and len(self._kept) > 8:
            self._kept = dict(list(self._kept.items())[::-2][::-1])
        return self._loss(*self._watched)

    def training_loss(self) -> float:
        rows = slice(_WATCHED_ROWS)
        return self._loss(self._x[rows], self._targets[rows], self._weights[rows, 0] + 1e-12)

    def predictor(self, steps: int) -> Predictor:
        """Of a very large net only some averages are kept, and the nearest stands in."""
        kept = self._kept | {self.steps: self._average}
        weights = kept[min(kept, key=lambda at: abs(at - steps))]
        if not np.isfinite(weights).all():
            raise InputError(f"The net diverged with lr={self._params['lr']:g}. Lower lr.")
        return NetworkPredictor(self._sizes, weights.copy())

    def _loss(self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None) -> float:
        outputs = NetworkPredictor(self._sizes, self._average).outputs_in(x, np.float32)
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


class NeuralNet(StepwiseFamily):
    name = "mlp"
    parameters = {
        "width": count(128, high=4096),
        "depth": count(2, high=10),
        "lr": positive(0.01),
        "dropout": Parameter(0.1, float, high=0.9),
        "weight_decay": Parameter(0.1, float, high=100),
        "epochs": count(20),
        "class_weight": CLASS_WEIGHT,
    }
    options = {"batch_size": count(None, high=65_536), **LINEAR_OPTIONS}
    predictor = NetworkPredictor
    complexity = 8
    large_fits_use_threads = False
    holds_the_gil = True
    steps_name = "epochs"
    encoding_of_rows = Encoding(numbers="robust", categories="target", text="compact")

    def encodings(self, shape: Shape) -> dict[str, Range]:
        ranges = super().encodings(shape)
        numbers = shape.columns - shape.categories
        numbers_as = ranges["number_encoding"].choices[:: -1 if shape.classes == 1 else 1]
        return ranges | {
            "number_encoding": Range(choices=numbers_as, usual=0 < numbers <= 100),
            "category_encoding": replace(
                ranges["category_encoding"], choices=ranges["category_encoding"].choices[:-1]
            ),
        }

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "lr": Range(0.003, 0.05, log=True, open_ended=True),
            "dropout": Range(0.0, 0.4),
            "weight_decay": Range(0.003, 1.0, log=True),
            "width": Range(32, 256, log=True, open_ended=True),
            "depth": Range(1, 3),
            "epochs": Range(5, 300, log=True, usual=False, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        """From benchmarks/first_trials.py, but that many classes get a wider net to start with,
        and more columns than rows a small, slow one: any other overfits in its first updates."""
        many = shape.classes >= 10
        columns = {
            "lr": (0.02, 0.026, 0.0039, 0.0082),
            "dropout": (0.1, 0.003, 0.063, 0.31),
            "weight_decay": (0.03 if many else 0.1, 0.022, 0.009, 0.51),
            "width": (256 if many else 128, 78, 127, 209),
            "depth": (2, 3, 1, 1),
        }
        if shape.columns > shape.rows:
            columns |= {"lr": (0.003,) * 4, "width": (32,) * 4}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        updates = math.ceil(rows / (params.get("batch_size") or _batch_size(shape.rows)))
        epochs = params["epochs"]
        if epochs == AUTO:
            epochs = 25 * shape.classes**0.3
        inputs = self.prepared_width(shape, params) + 5 * shape.categories
        if params.get("number_encoding") == "piecewise":
            inputs += min(16 * (shape.columns - shape.categories), 1000)
        weights = params["width"] * (inputs + params["width"] * (params["depth"] - 1) + 60)
        return 0.003 + epochs * (updates * (1e-4 + 4e-9 * weights) + 1e-10 * rows * weights)

    def pace(self, params: Params, rows: int) -> float:
        """The folds look at the loss every 8 to 40 updates: sooner where few rows overfit fast."""
        updates = math.ceil(0.8 * rows / (params.get("batch_size") or _batch_size(rows)))
        return 0.4 * min(updates / min(max(rows / 20, 8), 40), 1)

    def learner(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Learner:
        return NetworkLearner(data, params, resources)


BY_TASK = {"classification": NeuralNet(), "regression": NeuralNet().for_regression()}

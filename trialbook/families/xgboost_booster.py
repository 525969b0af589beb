"""A fitted XGBoost booster, and a booster in the making.

XGBoost is given a bare matrix: categories arrive as our own codes and columns have no names.
Its re-coder mispredicts non-ASCII categories, and it refuses `<`, `[` and `]` in a name.
"""

from typing import Any

import numpy as np
import xgboost as xgb

from trialbook.families.family import Predictor, State
from trialbook.families.fold_data import FoldData, balanced_weights
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.features.preparation import Matrix

_OURS = ("rounds", "class_weight")


class BoosterPredictor(Predictor):
    def __init__(self, booster: xgb.Booster | bytes) -> None:
        self.booster = (
            booster
            if isinstance(booster, xgb.Booster)
            else xgb.Booster(model_file=bytearray(booster))
        )

    def matrix(self, x: Matrix) -> xgb.DMatrix:
        return xgb.DMatrix(x, feature_types=self.booster.feature_types, enable_categorical=True)

    def probabilities(self, x: Matrix) -> np.ndarray:
        return _as_probabilities(self.booster.predict(self.matrix(x)))

    def state(self) -> State:
        return {"booster": bytes(self.booster.save_raw("ubj"))}


class Boosting:
    """A booster on one set of prepared rows, grown a round at a time."""

    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self.data = data
        self.training, self.held = _matrices(data, params, resources.threads)
        settings = booster_settings(params, data.n_classes, resources)
        self.booster = xgb.Booster(settings, [self.training, self.held])
        self.rounds = 0

    def grow(self) -> None:
        self.booster.update(self.training, self.rounds)
        self.rounds += 1

    def loss(self, rows: xgb.DMatrix) -> float:
        return float(self.booster.eval_set([(rows, "rows")]).rpartition(":")[2])

    def held_probabilities(self, rounds: int) -> np.ndarray:
        first = (0, 0 if rounds == self.rounds else rounds)
        return _as_probabilities(self.booster.predict(self.held, iteration_range=first))


def booster_settings(params: Params, n_classes: int, resources: Resources) -> dict[str, Any]:
    task: dict[str, Any] = {"objective": "binary:logistic"}
    if n_classes > 2:
        task = {"objective": "multi:softprob", "num_class": n_classes}
    # gblinear's default updater races between threads, and gives another model each time.
    threads = 1 if params.get("booster") == "gblinear" else resources.threads
    running = {"seed": resources.seed, "nthread": threads, "device": resources.device}
    given = {name: value for name, value in params.items() if name not in _OURS}
    return task | running | {"seed_per_iteration": True} | given


def _matrices(data: FoldData, params: Params, threads: int) -> tuple[xgb.DMatrix, xgb.DMatrix]:
    """The fitted and the held rows as XGBoost wants them, built once and shared by trials."""
    method, linear = params.get("tree_method", "hist"), params.get("booster") == "gblinear"
    bins = params.get("max_bin", 256) if method in ("hist", "auto") and not linear else None
    key = (bins, method == "exact", params["class_weight"])
    if data.shared.get("matrix key") != key:
        common: dict[str, Any] = {"nthread": threads}
        if not linear and method != "exact":  # `exact` reads a category's code as a number
            kinds = ["q"] * len(data.preparation.numbers) + ["c"] * len(data.preparation.levels)
            common |= {"feature_types": kinds, "enable_categorical": True}
        weight = balanced_weights(data.y) if params["class_weight"] == "balanced" else None
        training = (
            xgb.QuantileDMatrix(data.x, data.y, weight=weight, max_bin=bins, **common)
            if bins
            else xgb.DMatrix(data.x, data.y, weight=weight, **common)
        )
        known = data.held_y >= 0
        counted = None if known.all() else known * 1.0
        held = xgb.DMatrix(data.held_x, data.held_y.clip(0), weight=counted, **common)
        data.shared |= {"matrix key": key, "matrices": (training, held)}
    return data.shared["matrices"]


def _as_probabilities(predicted: np.ndarray) -> np.ndarray:
    predicted = predicted.astype(float)
    if predicted.ndim == 1:
        return np.column_stack([1 - predicted, predicted])
    return predicted / predicted.sum(axis=1, keepdims=True)

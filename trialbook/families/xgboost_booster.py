"""A fitted XGBoost booster, and a booster in the making.

XGBoost is given a bare matrix: categories arrive as our own codes and columns have no names.
Its re-coder mispredicts non-ASCII categories, and it refuses `<`, `[` and `]` in a name.
"""

import json
import math
import weakref
from functools import cached_property
from typing import Any

import numpy as np
import xgboost as xgb
from scipy import sparse

from trialbook.families.boosting import OUR_PARAMETERS, BoostedPredictor, as_outputs
from trialbook.families.family import Predictor, State, grouped
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import LinearPredictor
from trialbook.families.parameters import TWEEDIE_POWER, Params
from trialbook.families.per_column import PER_COLUMN, for_matrix
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner
from trialbook.features.encoder import Matrix

_OURS = (*OUR_PARAMETERS, *PER_COLUMN)


class BoosterPredictor(BoostedPredictor):
    def __init__(self, booster: xgb.Booster | bytes, n_outputs: int = 0) -> None:
        """Format 1 did not store `n_outputs`, and had only classes."""
        if isinstance(booster, bytes) and not booster:  # XGBoost would abort the process
            raise ValueError("the booster's file is empty")
        if not isinstance(booster, xgb.Booster):
            booster = xgb.Booster(model_file=bytearray(booster))
        self.booster = booster
        # Let go of it before Python unloads XGBoost at exit. Freeing it later prints a traceback.
        weakref.finalize(self, vars(self).pop, "booster")
        learner = json.loads(self.booster.save_config())["learner"]
        self.n_outputs = n_outputs or max(int(learner["learner_model_param"]["num_class"]), 2)
        self.has_trees = learner["gradient_booster"]["name"] != "gblinear"
        self.log_link = learner["objective"]["name"] in ("count:poisson", "reg:tweedie")
        self._types = self.booster.feature_types

    @property
    def native(self) -> xgb.Booster:
        return self.booster

    def matrix(self, x: Matrix) -> xgb.DMatrix:
        return xgb.DMatrix(x, feature_types=self._types, enable_categorical=True)

    def outputs(self, x: Matrix) -> np.ndarray:
        if self.has_trees and len(x):
            return as_outputs(
                self.booster.inplace_predict(x, validate_features=False), self.n_outputs
            )
        return as_outputs(self.booster.predict(self.matrix(x)), self.n_outputs)

    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        return grouped(
            self.booster.predict(self.matrix(x), pred_contribs=True, strict_shape=True), groups
        )

    @cached_property
    def leaves(self) -> float:
        return sum(self.booster.get_score().values()) if self.has_trees else math.inf  # type: ignore[arg-type]

    def as_linear(self, features: int) -> LinearPredictor | None:
        """Read off its margins for each unit row and for a row of zeros."""
        if self.has_trees:
            return None
        probes = self.matrix(sparse.eye(features + 1, features, format="csr"))
        margins = self.booster.predict(probes, output_margin=True, strict_shape=True)
        strategy = "softmax" if self.n_outputs > 1 else "identity"
        return LinearPredictor(
            strategy, self.n_outputs, (margins[:-1] - margins[-1]).T, margins[-1]
        )

    def first_tree(self) -> dict[str, Any] | None:
        return json.loads(self.booster[:1].get_dump(dump_format="json")[0])

    def gains(self, features: int) -> tuple[np.ndarray, np.ndarray | None]:
        def by_feature(kind: str) -> np.ndarray:
            scores = self.booster.get_score(importance_type=kind)
            return np.array([scores.get(f"f{at}", 0.0) for at in range(features)])

        return by_feature("total_gain"), by_feature("weight")

    def state(self) -> State:
        return {"booster": bytes(self.booster.save_raw("ubj")), "n_outputs": self.n_outputs}


class XGBoostLearner(Learner):
    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self._n_outputs = data.n_outputs
        self._training, self._held = _matrices(data, params, resources.threads)
        self._booster = xgb.Booster(
            booster_settings(params, data, resources), [self._training, self._held]
        )

    def step(self) -> None:
        self._booster.update(self._training, self.steps)
        self.steps += 1

    def held_loss(self) -> float:
        return self._loss(self._held)

    def training_loss(self) -> float:
        return self._loss(self._training)

    def predictor(self, steps: int) -> Predictor:
        booster = self._booster.copy() if steps == self.steps else self._booster[:steps]
        booster.set_param({"device": "cpu", "nthread": 0})
        return BoosterPredictor(booster, self._n_outputs)

    def held_outputs(self, data: FoldData, steps: int) -> np.ndarray:
        first = (0, 0 if steps == self.steps else steps)
        return as_outputs(self._booster.predict(self._held, iteration_range=first), self._n_outputs)

    def _loss(self, rows: xgb.DMatrix) -> float:
        return float(self._booster.eval_set([(rows, "rows")]).rpartition(":")[2])


def booster_settings(params: Params, data: FoldData, resources: Resources) -> dict[str, Any]:
    # gblinear's default updater races between threads, and gives another model each time.
    threads = 1 if params.get("booster") == "gblinear" else resources.threads
    running = {"seed": resources.seed, "nthread": threads, "device": resources.device}
    given = {name: value for name, value in params.items() if name not in _OURS}
    for name, form in (("monotone_constraints", tuple), ("interaction_constraints", json.dumps)):
        if name in params:
            given[name] = form(for_matrix(name, params[name], data))
    if data.directions is not None:
        given["monotone_constraints"] = tuple(data.directions.tolist())
    return _objective(data, params) | running | {"seed_per_iteration": True} | given


def _objective(data: FoldData, params: Params) -> dict[str, Any]:
    if data.n_outputs > 2:
        return {"objective": "multi:softprob", "num_class": data.n_outputs}
    if data.n_outputs == 2:
        return {"objective": "binary:logistic"}
    losses: dict[str, dict[str, Any]] = {
        "squared": {"objective": "reg:squarederror"},
        "quantile": {"objective": "reg:quantileerror", "quantile_alpha": data.quantile or 0.5},
        "poisson": {"objective": "count:poisson", "eval_metric": "rmse"},
        "tweedie": {
            "objective": "reg:tweedie",
            "eval_metric": "rmse",
            "tweedie_variance_power": TWEEDIE_POWER,
        },
    }
    return losses[data.loss(params)]


def _matrices(data: FoldData, params: Params, threads: int) -> tuple[xgb.DMatrix, xgb.DMatrix]:
    """Give the fitted and the held rows as XGBoost wants them, built once and shared by trials."""
    method = params.get("tree_method", "hist")
    has_trees = params.get("booster") != "gblinear"
    bins = params.get("max_bin", 256) if has_trees and method in ("hist", "auto") else None
    key = (bins, method == "exact", params.get("class_weight"), params.get("feature_weights"))
    if data.shared.get("matrix key") == key:
        return data.shared["matrices"]

    common: dict[str, Any] = {"nthread": threads}
    if has_trees and method != "exact":  # `exact` reads a category's code as a number
        kinds = ["c" if feature.is_category else "q" for feature in data.preparation.features]
        common |= {"feature_types": kinds, "enable_categorical": True}
    own: dict[str, Any] = {"weight": data.row_weights(params)}
    if "feature_weights" in params:
        own["feature_weights"] = for_matrix("feature_weights", params["feature_weights"], data)
    training: xgb.DMatrix
    if bins:
        training = xgb.QuantileDMatrix(data.x, data.y, max_bin=bins, **own, **common)
    else:
        training = xgb.DMatrix(data.x, data.y, **own, **common)

    # A held row of a class that the fit never saw is predicted, but weighs nothing in the loss.
    known = data.target.can_score(data.held_y)
    weights = data.held_weights
    if not known.all():
        weights = known * (1.0 if weights is None else weights)
    held = xgb.DMatrix(data.held_x, data.held_y * known, weight=weights, **common)
    data.shared |= {"matrix key": key, "matrices": (training, held)}
    return training, held

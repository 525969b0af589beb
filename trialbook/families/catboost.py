"""CatBoost's symmetric trees, with its own ordered target statistics for categories.

CatBoost cannot be asked for one more round, so it is fitted some way ahead, and again further
when that is used up. With its seed fixed, the first rounds are the same each time.
"""

import math
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd

from trialbook.families.boosting import LOWEST_ETA, BoostedPredictor, BoostedTrees
from trialbook.families.family import Predictor, Shape, State, grouped
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    COUNT_LOSSES,
    TWEEDIE_POWER,
    Parameter,
    Params,
    Range,
    count,
)
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner
from trialbook.features.encoder import Matrix

_FIRST_PROGRESS = 12  # eta × rounds of the first fit
_FURTHER = 3  # times as many rounds, in each fit after that


def _pool(x: Matrix, categories: list[int], y: Any = None, weights: Any = None) -> catboost.Pool:
    codes = {at: np.nan_to_num(x[:, at], nan=-1).astype(np.int32) for at in categories}
    frame = x
    if categories:
        frame = pd.DataFrame({at: codes.get(at, x[:, at]) for at in range(x.shape[1])})
    return catboost.Pool(frame, y, cat_features=categories or None, weight=weights, thread_count=1)


class CatBoostPredictor(BoostedPredictor):
    def __init__(self, booster: bytes, n_outputs: int, log_link: bool = False) -> None:
        self.booster = booster  # in CatBoost's own format
        self.n_outputs = n_outputs
        self.log_link = log_link

    @cached_property
    def native(self) -> catboost.CatBoost:
        return catboost.CatBoost().load_model(blob=self.booster)

    def outputs(self, x: Matrix) -> np.ndarray:
        margins = self.native.predict(
            _pool(x, self.native.get_cat_feature_indices()), "RawFormulaVal"
        )
        return self.link(margins.reshape(len(x), -1))

    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        values = self.native.get_feature_importance(
            _pool(x, self.native.get_cat_feature_indices()), "ShapValues"
        )
        return grouped(values.reshape(len(x), -1, x.shape[1] + 1), groups)

    @property
    def leaves(self) -> float:
        return float(self.native.get_tree_leaf_counts().sum())

    def gains(self, features: int) -> tuple[np.ndarray, np.ndarray | None]:
        return np.nan_to_num(
            self.native.get_feature_importance(type="PredictionValuesChange")
        ), None

    def state(self) -> State:
        return {"booster": self.booster, "n_outputs": self.n_outputs, "log_link": self.log_link}

    def __getstate__(self) -> State:
        return self.state()


@dataclass
class _UntilExpired:
    resources: Resources

    def after_iteration(self, info: Any) -> bool:
        return not self.resources.expired


class CatBoostLearner(Learner):
    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self._n_outputs = data.n_outputs
        self._resources = resources
        categories = data.category_positions
        x, y, weights = data.watched()
        self._pools = (
            _pool(data.x, categories, data.y, data.row_weights(params)),
            _pool(x, categories, y, weights),
        )
        self._settings: dict[str, Any] = {
            "loss_function": _loss_function(data, params),
            "learning_rate": params["eta"],
            "depth": params["max_depth"],
            **{
                name: params[name]
                for name in ("l2_leaf_reg", "random_strength", "rsm", "border_count")
                if name in params
            },
            # These defaults would depend on the number of rounds, or on the held rows.
            "leaf_estimation_iterations": 1,
            "boosting_type": "Plain",
            "max_ctr_complexity": params.get("max_ctr_complexity", 2),
            "counter_calc_method": "SkipTest",
            "use_best_model": False,
            "random_seed": resources.seed,
            "thread_count": resources.threads,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if data.directions is not None:
            self._settings["monotone_constraints"] = data.directions.tolist()
        self._log_link = data.loss(params) in COUNT_LOSSES

        self._ahead = params["rounds"]
        if self._ahead == AUTO:
            self._ahead = math.ceil(_FIRST_PROGRESS / params["eta"])
        self._losses: dict[str, list[float]] = {"learn": []}

    def step(self) -> None:
        if self.steps == len(self._losses["learn"]):
            self._model = catboost.CatBoost(self._settings | {"iterations": self._ahead})
            self._model.fit(
                self._pools[0],
                eval_set=self._pools[1],
                callbacks=[_UntilExpired(self._resources)],
                log_cout=sys.stdout,
                log_cerr=sys.stderr,
            )
            self._losses = {
                rows: next(iter(curves.values()))
                for rows, curves in self._model.get_evals_result().items()
            }
            self._ahead *= _FURTHER
        self.steps = min(self.steps + 1, len(self._losses["learn"]))

    def held_loss(self) -> float:
        return self._losses["validation"][self.steps - 1]

    def training_loss(self) -> float:
        return self._losses["learn"][self.steps - 1]

    def predictor(self, steps: int) -> Predictor:
        model = self._model.copy()
        model.shrink(min(steps, model.tree_count_))
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(f"{folder}/model")
            return CatBoostPredictor(
                Path(folder, "model").read_bytes(), self._n_outputs, self._log_link
            )


def _loss_function(data: FoldData, params: Params) -> str:
    if data.n_outputs > 1:
        return "Logloss" if data.n_outputs == 2 else "MultiClass"
    losses = {
        "squared": "RMSE",
        "quantile": f"Quantile:alpha={data.quantile or 0.5}",
        "poisson": "Poisson",
        "tweedie": f"Tweedie:variance_power={TWEEDIE_POWER}",
    }
    return losses[data.loss(params)]


class CatBoost(BoostedTrees):
    name = "catboost"
    parameters = {
        "eta": Parameter(0.1, float, high=1, above_low=True),
        "max_depth": count(6, high=16),
        "rounds": count(300),
        "class_weight": CLASS_WEIGHT,
    }
    options = {
        "l2_leaf_reg": Parameter(3.0, float),
        "random_strength": Parameter(1.0, float),
        "rsm": Parameter(1.0, float, high=1, above_low=True),
        "border_count": count(254, high=65_535),
        "max_ctr_complexity": count(2, high=8),
    }
    aliases = {**BoostedTrees.aliases, "iterations": "rounds", "depth": "max_depth"}
    predictor = CatBoostPredictor
    complexity = 7
    requires = ("catboost",)
    threads_within_fit = True  # its log is global, so two fits cannot run at once

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "eta": Range(LOWEST_ETA, 0.5, log=True, open_ended=True),
            "max_depth": Range(3, 8, open_ended=True),
            "l2_leaf_reg": Range(0.3, 30.0, log=True),
            "random_strength": Range(0.1, 3.0, log=True),
            "rounds": Range(50, 1000, log=True, usual=False, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        return {"rounds": AUTO} | ({"border_count": 64} if shape.rows < 5000 else {})

    def first_trials(self, shape: Shape) -> list[Params]:
        return [
            {"eta": 0.2, "max_depth": 6, "l2_leaf_reg": 3.0, "random_strength": 1.0},
            {"eta": 0.2, "max_depth": 4, "l2_leaf_reg": 1.0, "random_strength": 1.0},
        ]

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        """It is fitted ahead of the rounds that are kept, and counts categories as it goes."""
        return 3 * super().work(shape, params, rows)

    def learner(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Learner:
        return CatBoostLearner(data, params, resources)


BY_TASK = {"classification": CatBoost(), "regression": CatBoost().for_regression()}

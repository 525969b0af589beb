"""Gradient-boosted trees through LightGBM's native API. They grow leaf by leaf."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import lightgbm as lgb
import numpy as np

from trialbook.families.boosting import (
    OUR_PARAMETERS,
    BoostedPredictor,
    BoostedTrees,
    as_outputs,
    share_of_columns,
)
from trialbook.families.family import Predictor, Shape, State, grouped
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import (
    AUTO,
    CATEGORY_ENCODING,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    COUNT_LOSSES,
    GENERATED_COLUMNS,
    TWEEDIE_POWER,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
    settings_from,
)
from trialbook.families.per_column import PER_COLUMN, for_matrix, parse_per_column
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner
from trialbook.features.encoder import Matrix

_OURS = (*OUR_PARAMETERS, "max_bin")
_MOST_LEAF_STEP = 2.0  # see `_objective`
_FEW_ROWS = 5000  # below this, or from `_WIDE` columns, fewer bins cost nothing but save time
_WIDE = 50
_MOST_GENERATED_ROWS = 100_000  # generated columns take half a kilobyte a row, in every fold
_KEPT_CELLS = 3_000_000
_THREADED_ROWS = 500  # fewer are predicted on one thread


class LightGBMPredictor(BoostedPredictor):
    def __init__(self, booster: bytes, n_outputs: int, log_link: bool = False) -> None:
        self.booster = booster  # in LightGBM's text format
        self.n_outputs = n_outputs
        self.log_link = log_link

    def state(self) -> State:
        return {"booster": self.booster, "n_outputs": self.n_outputs, "log_link": self.log_link}

    @cached_property
    def native(self) -> lgb.Booster:
        return lgb.Booster(model_str=self.booster.decode())

    def outputs(self, x: Matrix) -> np.ndarray:
        return as_outputs(np.asarray(self.native.predict(x, **_threads_for(x))), self.n_outputs)

    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        values = np.asarray(self.native.predict(x, pred_contrib=True))
        return grouped(values.reshape(len(x), -1, x.shape[1] + 1), groups)

    @property
    def leaves(self) -> float:
        return float(self.native.feature_importance().sum())

    def gains(self, features: int) -> tuple[np.ndarray, np.ndarray | None]:
        return self.native.feature_importance("gain"), self.native.feature_importance()


def _threads_for(x: Matrix) -> dict[str, Any]:
    return {"num_threads": 1} if len(x) < _THREADED_ROWS else {}


class LightGBMLearner(Learner):
    def __init__(self, data: FoldData, params: Params, resources: Resources) -> None:
        self._n_outputs = data.n_outputs
        self._log_link = data.loss(params) in COUNT_LOSSES
        self._threads = resources.threads
        settings = {
            **_objective(data, params),
            "seed": resources.seed,
            "num_threads": resources.threads,
            "deterministic": True,
            "force_col_wise": True,
            "subsample_freq": 1,
            **{name: value for name, value in params.items() if name not in _OURS},
            **{name: for_matrix(name, params[name], data) for name in PER_COLUMN if name in params},
        }
        if data.directions is not None:
            settings["monotone_constraints"] = data.directions.tolist()
        training, held = _datasets(data, params, resources)
        self._booster = lgb.Booster(settings | (training.params or {}), training)
        self._booster.add_valid(held, "held")
        # By steps. A round that finds no split adds no tree, so the steps do not count the trees.
        self._rounds_with_trees = [0]
        self._held_outputs: dict[int, np.ndarray] = {}

    def step(self) -> None:
        self._booster.update()
        self._rounds_with_trees.append(self._booster.current_iteration())
        self.steps += 1

    def held_loss(self) -> float:
        def keep(predicted: np.ndarray, _: lgb.Dataset) -> tuple[str, float, bool]:
            if predicted.size * len(self._held_outputs) < _KEPT_CELLS:
                self._held_outputs[self.steps] = predicted.copy()
            return "kept", 0, False

        return self._booster.eval_valid(keep)[0][2]

    def training_loss(self) -> float:
        return self._booster.eval_train()[0][2]

    def predictor(self, steps: int) -> Predictor:
        booster = self._booster.model_to_string(self._rounds_with_trees[steps])
        return LightGBMPredictor(booster.encode(), self._n_outputs, self._log_link)

    def held_outputs(self, data: FoldData, steps: int) -> np.ndarray:
        predicted: Any = self._held_outputs.get(steps)
        if predicted is None or len(predicted) != len(data.held_y):
            rounds = self._rounds_with_trees[steps]
            predicted = self._booster.predict(data.held_x, 0, rounds, num_threads=self._threads)
        return as_outputs(np.asarray(predicted), self._n_outputs)


def _objective(data: FoldData, params: Params) -> dict[str, Any]:
    """Among many classes each is rare, so a leaf's Newton step is huge, and boosting diverges
    unless the steps are limited."""
    if data.n_outputs > 2:
        return {
            "objective": "multiclass",
            "metric": "multiclass",
            "num_class": data.n_outputs,
            "max_delta_step": _MOST_LEAF_STEP,
        }
    if data.n_outputs == 2:
        return {"objective": "binary", "metric": "binary"}
    losses: dict[str, dict[str, Any]] = {
        "squared": {"objective": "regression", "metric": "rmse"},
        "quantile": {"objective": "quantile", "metric": "quantile", "alpha": data.quantile or 0.5},
        "poisson": {"objective": "poisson", "metric": "rmse"},
        "tweedie": {
            "objective": "tweedie",
            "metric": "rmse",
            "tweedie_variance_power": TWEEDIE_POWER,
        },
    }
    return losses[data.loss(params)]


def _datasets(
    data: FoldData, params: Params, resources: Resources
) -> tuple[lgb.Dataset, lgb.Dataset]:
    """Give the fitted and the held rows in bins, built once and shared by trials."""
    key = ("lightgbm", params.get("max_bin", 255), params.get("class_weight"))
    if key not in data.shared:
        binning = {
            "max_bin": key[1],
            "feature_pre_filter": False,
            "verbosity": -1,
            "data_random_seed": 0,
        }

        common: dict[str, Any] = {
            "params": binning | {"num_threads": resources.threads},
            "categorical_feature": data.category_positions,
        }
        training = lgb.Dataset(
            data.x, data.y, weight=data.row_weights(params), **common
        ).construct()
        x, y, weights = data.watched()
        data.shared[key] = training, lgb.Dataset(x, y, training, weights, **common).construct()
    return data.shared[key]


class LightGBM(BoostedTrees):
    name = "lightgbm"
    parameters = {
        "eta": positive(0.1),
        "num_leaves": Parameter(31, int, low=2, high=131_072),
        "rounds": count(100),
        "class_weight": CLASS_WEIGHT,
    }
    options = {
        "min_child_samples": count(20),
        "max_depth": Parameter(-1, int, low=-1),
        "colsample_bytree": Parameter(1.0, float, high=1, above_low=True),
        "subsample": Parameter(1.0, float, high=1, above_low=True),
        "extra_trees": choice("false", "true"),
        "max_bin": Parameter(255, int, low=2, high=65_535),
        "max_cat_to_onehot": count(4),
        "min_data_per_group": count(100),
        **{
            name: Parameter(0.0, float)
            for name in (
                "reg_lambda",
                "reg_alpha",
                "min_child_weight",
                "min_split_gain",
                "cat_smooth",
                "cat_l2",
            )
        },
        "category_encoding": CATEGORY_ENCODING,
        "generated_columns": GENERATED_COLUMNS,
    }
    aliases = {
        **BoostedTrees.aliases,
        "min_data_in_leaf": "min_child_samples",
        "feature_fraction": "colsample_bytree",
        "bagging_fraction": "subsample",
        "lambda_l1": "reg_alpha",
        "lambda_l2": "reg_lambda",
    }
    predictor = LightGBMPredictor
    complexity = 6
    requires = ("lightgbm",)

    def parse(self, given: Mapping[str, Any]) -> Params:
        by_column = {
            name: parse_per_column(name, given[name]) for name in PER_COLUMN[:2] if name in given
        }
        return super().parse({k: v for k, v in given.items() if k not in by_column}) | by_column

    def check(self, params: Params, data: FoldData) -> None:
        super().check(params, data)
        for name in params.keys() & set(PER_COLUMN):
            for_matrix(name, params[name], data)

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "eta": Range(0.02, 0.5, log=True, open_ended=True),
            "num_leaves": Range(3, 127, log=True, open_ended=True),
            "min_child_samples": Range(2, 100, log=True),
            "colsample_bytree": Range(0.2, 1.0),
            "subsample": Range(0.6, 1.0),
            "reg_lambda": Range(0.01, 20.0, log=True),
            "extra_trees": Range(choices=("false", "true")),
            "generated_columns": Range(
                choices=GENERATED_COLUMNS.words,
                usual=_suits_arithmetic(shape) and not fixed.keys() & set(PER_COLUMN),
            ),
            "rounds": Range(20, 1000, log=True, usual=False, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        defaults: Params = {"rounds": AUTO}
        is_wide = shape.columns >= _WIDE or fixed.get("generated_columns") == "arithmetic"
        if shape.rows < _FEW_ROWS or is_wide:
            defaults["max_bin"] = 63
        if shape.categories:
            defaults["min_data_per_group"] = 20
        return defaults

    def first_trials(self, shape: Shape) -> list[Params]:
        middling, generated, large_and_random, tiny, smooth, small_and_random = settings_from(
            (
                "eta",
                "num_leaves",
                "min_child_samples",
                "colsample_bytree",
                "subsample",
                "reg_lambda",
                "extra_trees",
                "generated_columns",
            ),
            (0.1, 40, 15, share_of_columns(0.6, shape), 0.9, 1.0, "false", "none"),
            (0.1, 40, 15, 0.25, 0.9, 1.0, "false", "arithmetic"),
            (0.088, 111, 8, 0.85, 0.93, 0.017, "true", "none"),
            (0.1, 6, 5, 0.2, 0.7, 1.0, "false", "arithmetic"),
            (0.11, 53, 62, 0.92, 0.6, 2.7, "false", "none"),
            (0.15, 8, 5, 0.3, 1.0, 1.0, "true", "arithmetic"),
        )
        settings = [middling]
        if _suits_arithmetic(shape):
            if shape.is_short:  # where small trees cost less, and add more to a blend
                settings.append(small_and_random)
            settings.append(generated)
        else:
            tiny |= {"colsample_bytree": 0.77, "generated_columns": "none"}
        settings += [large_and_random, tiny, smooth]
        # LightGBM sets memory aside for every leaf, so the rows limit those.
        for setting in settings:
            setting["num_leaves"] = min(setting["num_leaves"], max(shape.rows // 8, 4))
        return settings

    def learner(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Learner:
        return LightGBMLearner(data, params, resources)


def _suits_arithmetic(shape: Shape) -> bool:
    return shape.columns - shape.categories >= 2 and shape.rows <= _MOST_GENERATED_ROWS


BY_TASK = {"classification": LightGBM(), "regression": LightGBM().for_regression()}

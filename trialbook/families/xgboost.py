"""Gradient-boosted trees through XGBoost's native API."""

import json
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost as xgb

from trialbook.errors import InputError, choices_for
from trialbook.families.boosting import LOWEST_ETA, OUR_PARAMETERS, BoostedTrees, share_of_columns
from trialbook.families.family import Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import (
    AUTO,
    CATEGORY_ENCODING,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    GENERATED_COLUMNS,
    Parameter,
    Params,
    Range,
    count,
    from_text,
    positive,
    settings_from,
)
from trialbook.families.per_column import PER_COLUMN, for_matrix, parse_per_column
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner
from trialbook.families.xgboost_booster import BoosterPredictor, XGBoostLearner, booster_settings
from trialbook.features.encoder import Encoding

_NOT_FOR_USERS = {
    "objective": "it follows from the target, and for a number from `loss`",
    "num_class": "it follows from the target",
    "eval_metric": (
        "the curves show the loss that is fitted, and --metric sets what a search optimises"
    ),
    "device": "use --device",
    "seed": "use --seed",
    "random_state": "use --seed",
}


# As max_cat_to_onehot: a split takes one level against the rest, however many levels there are.
# XGBoost's default, 4, splits larger categories into two sets, which learns and overfits faster.
_ONE_LEVEL_A_SPLIT = 1_000_000
_FEW_ROWS = 5000
_FEW_ROWS_IF_WIDE = 20_000
_WIDE = 50


class XGBoost(BoostedTrees):
    name = "xgboost"
    parameters = {
        "eta": positive(0.3),
        "max_depth": Parameter(6, int, high=1000),
        "rounds": count(100),
        "class_weight": CLASS_WEIGHT,
    }
    options = {"category_encoding": CATEGORY_ENCODING, "generated_columns": GENERATED_COLUMNS}
    aliases = {
        **BoostedTrees.aliases,
        "reg_lambda": "lambda",
        "reg_alpha": "alpha",
        "min_split_loss": "gamma",
    }
    predictor = BoosterPredictor
    complexity = 5
    runs_on_gpu = True
    requires = ("xgboost",)

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Whatever is not ours is XGBoost's, and `check` lets it judge that."""
        parsed: Params = {}
        for name, value in self.renamed(given).items():
            if name in _NOT_FOR_USERS:
                raise InputError(f"{name} cannot be set as a parameter: {_NOT_FOR_USERS[name]}.")
            if name in (*self.parameters, *OUR_PARAMETERS):
                parsed |= super().parse({name: value})
            elif name in PER_COLUMN:
                parsed[name] = parse_per_column(name, value)
            else:
                parsed[name] = from_text(value)
        of_trees = parsed.keys() & {"max_depth", "generated_columns", *PER_COLUMN}
        if parsed.get("booster") == "gblinear" and of_trees:
            raise InputError(
                f"xgboost has no parameter {min(of_trees)!r} for the gblinear booster, which has "
                "no trees. Leave it out."
            )
        return parsed

    def complete(self, given: Params) -> Params:
        params = super().complete(given)
        if params.get("booster") == "gblinear":
            del params["max_depth"]
        return params

    def check(self, params: Params, data: FoldData) -> None:
        """XGBoost is the judge of its own parameters: boost one round on a few rows."""
        super().check(params, data)
        if "scale_pos_weight" in params and data.n_outputs != 2:
            remedy = "Use class_weight=balanced" if data.classes else "Use --weight"
            raise InputError(f"scale_pos_weight is for a target of two classes. {remedy}.")
        if "feature_weights" in params:
            for_matrix("feature_weights", params["feature_weights"], data)
        settings = booster_settings(params, data, Resources())
        rows = xgb.DMatrix(np.eye(2, data.x.shape[1]), [0, 1], nthread=1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                booster = xgb.train(settings | {"validate_parameters": 1, "verbosity": 1}, rows, 1)
            except (xgb.core.XGBoostError, ValueError) as error:
                reason = re.sub(r"^\[.*?\] \S+:\d+: ", "", str(error).split("Stack trace")[0])
                reason = " ".join(reason.split())
                raise InputError(f"XGBoost refuses a parameter's value: {reason}") from None
        for warning in caught:
            unused = re.search(r'Parameters: \{ "([^"]+)"', str(warning.message))
            if unused:
                known = [*self.parameters, *_keys(json.loads(booster.save_config()))]
                raise InputError(
                    f"xgboost has no parameter {unused[1]!r} for the "
                    f"{params.get('booster', 'gbtree')} booster. {choices_for(unused[1], known)}"
                )

    def check_device(self, device: str) -> None:
        """XGBoost itself only warns, and goes on with the CPU."""
        if device == "cpu":
            return
        if not xgb.build_info()["USE_CUDA"]:
            raise InputError(
                f"--device {device} needs XGBoost's GPU build, but the CPU-only one is installed. "
                "Run `pip uninstall -y xgboost-cpu xgboost` and then `pip install xgboost`, or "
                "leave out --device."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                booster = xgb.train({"device": device}, xgb.DMatrix(np.eye(2), [0, 1]), 1)
                used = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
            except xgb.core.XGBoostError:
                used = "cpu"
        if used != (device if ":" in device else f"{device}:0"):
            raise InputError(
                f"--device {device}: XGBoost finds no such usable GPU. Check `nvidia-smi` and "
                "CUDA_VISIBLE_DEVICES, or leave out --device."
            )

    def encoding(self, params: Params) -> Encoding:
        kind = "scaled" if params.get("booster") == "gblinear" else "native"
        return replace(super().encoding(params), kind=kind)  # type: ignore[arg-type]

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        rounds_are_chosen = _only_adds_trees(fixed)
        space = {
            "eta": Range(LOWEST_ETA, 0.7, log=True, open_ended=True),
            "lambda": Range(0.01, 10.0, log=True),
            "alpha": Range(1e-4, 5.0, log=True, usual=False),
            "rounds": Range(20, 300, log=True, usual=not rounds_are_chosen, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }
        if fixed.get("booster") == "gblinear":
            return space | {"lambda": Range(1e-6, 1.0, log=True)}
        return space | {
            "max_depth": Range(1, 10, open_ended=True),
            "min_child_weight": Range(0.01, 10.0, log=True),
            "subsample": Range(0.6, 1.0),
            "colsample_bylevel": Range(0.3, 1.0),
            "colsample_bytree": Range(0.4, 1.0),
            "max_cat_to_onehot": Range(choices=(_ONE_LEVEL_A_SPLIT, 4), usual=shape.categories > 0),
            "gamma": Range(1e-3, 5.0, log=True, usual=False),
        }

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        if not _only_adds_trees(fixed):
            return {}
        defaults: Params = {"rounds": AUTO}
        if fixed.get("tree_method") != "exact":
            if shape.categories:
                defaults["max_cat_to_onehot"] = _ONE_LEVEL_A_SPLIT
            # With few rows, a round's time and memory go on every bin of every column.
            if shape.rows < (_FEW_ROWS_IF_WIDE if shape.columns >= _WIDE else _FEW_ROWS):
                defaults["max_bin"] = 64
        return defaults

    def first_trials(self, shape: Shape) -> list[Params]:
        """Middling, deep and shallow trees; then plain ones that see every column; then those with
        hardly a penalty, which suits classes that can be separated."""
        return settings_from(
            (
                "eta",
                "max_depth",
                "min_child_weight",
                "subsample",
                "colsample_bytree",
                "colsample_bylevel",
                "lambda",
                "max_cat_to_onehot",
            ),
            (0.25, 5, 0.1, 1.0, share_of_columns(0.55, shape), 1.0, 1.0, _ONE_LEVEL_A_SPLIT),
            (0.2, 9, 0.5, 0.8, 1.0, 0.35, 1.0, _ONE_LEVEL_A_SPLIT),
            (0.4, 2, 1.0, 0.9, 1.0, 0.7, 1.0, 4),
            (0.2, 4, 1.0, 0.8, 1.0, 1.0, 1.0, _ONE_LEVEL_A_SPLIT),
            (0.25, 4, 0.05, 0.9, 1.0, 0.8, 0.1, _ONE_LEVEL_A_SPLIT),
        )

    def learner(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Learner:
        return XGBoostLearner(data, params, resources)


def _only_adds_trees(params: Params) -> bool:
    """Only then are a booster's first rounds the model that fewer rounds would have made."""
    drops = params.get("rate_drop") or params.get("one_drop")
    return params.get("booster", "gbtree") == "gbtree" and not drops


def _keys(config: Any) -> list[str]:
    """List the names of the settings in a booster's configuration."""
    if isinstance(config, list):
        return [key for part in config for key in _keys(part)]
    if not isinstance(config, dict):
        return []
    return [key for name, value in config.items() for key in _keys(value) or [name]]


BY_TASK = {"classification": XGBoost(), "regression": XGBoost().for_regression()}

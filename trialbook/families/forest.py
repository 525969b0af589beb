"""scikit-learn's extra trees and random forests."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from trialbook.families.family import Family, Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import (
    AUTO,
    CATEGORY_ENCODING,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    GENERATED_COLUMNS,
    TARGET_TRANSFORM,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.families.trees import ForestPredictor, tree_grower, tree_seeds
from trialbook.features.encoder import Encoding

_KINDS = ("extra_trees", "random_forest")
_THREADED_CELLS = 10_000  # a smaller tree is mostly Python's work, which threads cannot share
_BATCH_CELLS = 2_000_000  # a thread grows about this much between looks at the clock
_TREES_IN_A_COMPARISON = 50
_ROWS_PER_TREE = 30_000  # in a search, so that a tree costs no more on a long table


class Forest(Family):
    name = "forest"
    parameters = {
        "kind": choice(*_KINDS),
        "n_estimators": count(100),
        "max_features": Parameter("sqrt", float, ("sqrt", "log2"), high=1, above_low=True),
        "min_samples_leaf": count(1),
        "max_depth": count("none", "none"),
        "criterion": choice("gini", "entropy"),
        "class_weight": CLASS_WEIGHT,
        "sharpness": positive(1.0),
    }
    options = {
        "max_samples": count(None),
        "category_encoding": CATEGORY_ENCODING,
        "generated_columns": GENERATED_COLUMNS,
    }
    predictor = ForestPredictor
    complexity = 4
    threads_within_fit = True
    can_be_bound = True
    encoding_of_rows = Encoding("native")
    trees = {"extra_trees": ExtraTreeClassifier, "random_forest": DecisionTreeClassifier}

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        smallest = self._smallest_leaf(shape)
        return {
            "kind": Range(choices=_KINDS),
            "max_features": Range(min(0.1, shape.columns**-0.5), self._most_features(shape)),
            "min_samples_leaf": Range(smallest, 16 * smallest, log=True),
            "criterion": Range(choices=("gini", "entropy"), usual=False),
            "max_depth": Range(2, 32, log=True, usual=False, open_ended=True),
            "n_estimators": Range(50, 1000, log=True, usual=False),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        defaults: Params = {}
        if shape.rows > _ROWS_PER_TREE:
            defaults["max_samples"] = _ROWS_PER_TREE
        if shape.in_comparison:
            defaults["n_estimators"] = _TREES_IN_A_COMPARISON
        if "sharpness" in self.parameters:
            defaults["sharpness"] = AUTO
        return defaults

    def first_trials(self, shape: Shape) -> list[Params]:
        leaf = self._smallest_leaf(shape)
        root = shape.columns**-0.5
        more = min(1.5 * root, self._most_features(shape))
        return [
            {"kind": "extra_trees", "max_features": more, "min_samples_leaf": leaf},
            {"kind": "random_forest", "max_features": root, "min_samples_leaf": 4 * leaf},
        ]

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        width = self.prepared_width(shape, params)
        share = params["max_features"]
        tried = width**0.5 if isinstance(share, str) else share * width
        preparing = 5e-8 * rows * width  # which is most of the work, where trees take a sample
        rows = min(rows, params.get("max_samples") or rows)
        sorting = 3 if params["kind"] == "random_forest" else 1
        tree = 4e-4 + 7e-9 * rows * math.log2(rows + 1) * (sorting * tried + 6)
        return preparing + params["n_estimators"] * tree

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        trees = self._grow(data, params, resources)
        sharpness = params.get("sharpness", AUTO)
        if sharpness == AUTO:
            sharpness = 1.0
        settled: Params = {"n_estimators": len(trees)}
        if "sharpness" in params:
            settled["sharpness"] = sharpness
        return Fit(ForestPredictor.of(trees, data.n_outputs, sharpness), settled=settled)

    def _grow(self, data: FoldData, params: Params, resources: Resources) -> list[Any]:
        """Grow the trees a batch at a time, until all are there or time is up."""
        names = ("criterion", "max_features", "min_samples_leaf", "max_depth")
        settings = {name: params[name] for name in names if params.get(name, "none") != "none"}
        template = self.trees[params["kind"]](**settings, monotonic_cst=data.directions)
        most_rows = params.get("max_samples")
        bootstrap = params["kind"] == "random_forest"
        weights = data.row_weights(params)
        grow = tree_grower(template, data.x, self._targets(data), weights, bootstrap, most_rows)
        seeds = tree_seeds(resources.seed, params["n_estimators"])
        cells = min(most_rows or math.inf, len(data.y)) * data.x.shape[1]
        batch = max(int(_BATCH_CELLS // cells), 1) * resources.threads
        trees: list[Any] = []
        with ThreadPoolExecutor(resources.threads) as pool:
            mapper = pool.map if resources.threads > 1 and cells >= _THREADED_CELLS else map
            for step in resources.steps(math.ceil(len(seeds) / batch)):
                trees += mapper(grow, seeds[step * batch : (step + 1) * batch])
        return trees

    def _targets(self, data: FoldData) -> np.ndarray:
        return data.y

    @staticmethod
    def _smallest_leaf(shape: Shape) -> int:
        return 1 + (shape.rows > _ROWS_PER_TREE)

    @staticmethod
    def _most_features(shape: Shape) -> float:
        return min(4 * shape.columns**-0.5, 1.0)


class ForestRegressor(Forest):
    parameters = {
        **{name: Forest.parameters[name] for name in ("kind", "n_estimators")},
        "max_features": replace(Forest.parameters["max_features"], default=1.0),
        **{name: Forest.parameters[name] for name in ("min_samples_leaf", "max_depth")},
    }
    options = Forest.options | {"target_transform": TARGET_TRANSFORM}
    trees = {"extra_trees": ExtraTreeRegressor, "random_forest": DecisionTreeRegressor}

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        ranges = super().space(shape, fixed)
        return {name: ranges[name] for name in ranges if name in self.parameters}

    def first_trials(self, shape: Shape) -> list[Params]:
        leaf = self._smallest_leaf(shape)
        most = self._most_features(shape)
        return [
            {"kind": "extra_trees", "max_features": 0.7 * most, "min_samples_leaf": 2 * leaf},
            {"kind": "random_forest", "max_features": 0.35 * most, "min_samples_leaf": 2 * leaf},
        ]

    def _targets(self, data: FoldData) -> np.ndarray:
        """Round them so that their sums are exact: else the target's unit would decide between
        splits that are equally good."""
        return np.round(data.y * 2**14) / 2**14


BY_TASK = {"classification": Forest(), "regression": ForestRegressor()}

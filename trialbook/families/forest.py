"""scikit-learn's extra trees and random forests, saved as plain arrays."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from trialbook.families.family import Family, Fit, ScorePredictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.families.trees import tree_grower, tree_seeds
from trialbook.features.preparation import Encoding, Matrix

_KINDS = ("extra_trees", "random_forest")
_PATHS_AT_ONCE = 200_000  # rows × trees
_BATCH_CELLS = 2_000_000  # a thread grows about this much between looks at the clock
_LEAVES_PER_TREE = 20_000  # a search keeps trees about this small, to bound time and memory


@dataclass
class ForestPredictor(ScorePredictor):
    """The nodes of all trees, end to end. A leaf's class shares are a row of a CSR matrix."""

    roots: np.ndarray
    feature: np.ndarray  # negative at a leaf
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2): left, right
    missing_goes_left: np.ndarray
    shares: sparse.csr_matrix  # (nodes, classes)
    sharpness: float = 1.0
    _trees: list[Any] = field(default_factory=list)  # scikit-learn's own find leaves faster

    @classmethod
    def of(cls, trees: list[Any], sharpness: float) -> "ForestPredictor":
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            np.column_stack([tree.children_left, tree.children_right]) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        feature = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        shares = np.vstack([tree.value[tree.feature < 0, 0] for tree in trees])
        leaves, classes = np.nonzero(shares)
        places = (np.flatnonzero(feature < 0)[leaves], classes)
        return cls(
            roots,
            feature,
            np.concatenate([tree.threshold for tree in trees]),
            np.vstack(children).astype(np.int32),
            np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool),
            sparse.csr_matrix((shares[leaves, classes], places), (len(feature), shares.shape[1])),
            sharpness,
            trees,
        )

    def votes(self, x: Matrix) -> np.ndarray:
        """The mean of the trees' class shares, which is scikit-learn's `predict_proba`."""
        n_trees, parts = len(self.roots), []
        step = max(_PATHS_AT_ONCE * (10 if self._trees else 1) // n_trees, 1)
        for start in range(0, len(x), step):
            leaves = self._leaves(x[start : start + step]).ravel()
            starts = np.arange(0, len(leaves) + 1, n_trees)
            shape = (len(starts) - 1, len(self.feature))
            reached = sparse.csr_matrix((np.ones(len(leaves)), leaves, starts), shape)
            parts.append((reached @ self.shares).toarray() / n_trees)
        return np.vstack(parts)

    def scores(self, x: Matrix) -> np.ndarray:
        return np.log(self.votes(x) + 0.5 / len(self.roots))  # half a vote: nothing is impossible

    def probabilities(self, x: Matrix) -> np.ndarray:
        return self.votes(x) if self.sharpness == 1 else super().probabilities(x)

    def _leaves(self, x: np.ndarray) -> np.ndarray:
        """(rows, trees)."""
        if self._trees:
            return np.column_stack([tree.apply(x) for tree in self._trees]) + self.roots
        nodes = np.tile(self.roots, len(x))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.feature[nodes[moving]] >= 0]):
            at = nodes[moving]
            values = x[moving // len(self.roots), self.feature[at]]
            left = np.where(
                np.isnan(values), self.missing_goes_left[at], values <= self.threshold[at]
            )
            nodes[moving] = self.children[at, 1 - left]
        return nodes.reshape(len(x), -1)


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
    predictor = ForestPredictor
    complexity = 4
    threads_within_fit = True

    def encoding(self, params: Params) -> Encoding:
        return Encoding("native")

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
        return {"sharpness": AUTO}

    def first_trials(self, shape: Shape) -> list[Params]:
        leaf, root = self._smallest_leaf(shape), shape.columns**-0.5
        more = min(1.5 * root, self._most_features(shape))
        return [
            {"kind": "extra_trees", "max_features": more, "min_samples_leaf": leaf},
            {"kind": "random_forest", "max_features": root, "min_samples_leaf": 4 * leaf},
        ]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        grow, seeds = tree_grower(data, params), tree_seeds(resources.seed, params["n_estimators"])
        batch, trees = max(_BATCH_CELLS // data.x.size, 1) * resources.threads, list[Any]()
        with ThreadPoolExecutor(resources.threads) as pool:
            for step in resources.steps(math.ceil(len(seeds) / batch)):
                some = seeds[step * batch : (step + 1) * batch]
                trees += pool.map(grow, some) if resources.threads > 1 else map(grow, some)
        sharpness = 1.0 if params["sharpness"] == AUTO else params["sharpness"]
        settled = {"n_estimators": len(trees), "sharpness": sharpness}
        return Fit(ForestPredictor.of(trees, sharpness), settled=settled)

    @staticmethod
    def _smallest_leaf(shape: Shape) -> int:
        return max(shape.rows // _LEAVES_PER_TREE, 1)

    @staticmethod
    def _most_features(shape: Shape) -> float:
        return min(4 * shape.columns**-0.5, 1.0)


FAMILY = Forest()

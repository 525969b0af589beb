"""The trees of scikit-learn's forests, straight from its compiled builder.

Its forest classes clone and validate an estimator for every tree, which on a small table takes
ten times as long as growing it. The builder is private, so pyproject.toml allows one minor version
of scikit-learn, and a test holds these trees equal to those of the public classes.
"""

import math
import threading
from collections.abc import Callable

import numpy as np
from sklearn.tree._classes import CRITERIA_CLF, DENSE_SPLITTERS
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

from trialbook.families.fold_data import FoldData, balanced_weights
from trialbook.families.parameters import Params

_LARGEST = np.iinfo(np.int32).max


def tree_seeds(seed: int, count: int) -> list[int]:
    return np.random.RandomState(seed).randint(_LARGEST, size=count).tolist()


def tree_grower(data: FoldData, params: Params) -> Callable[[int], Tree]:
    """A function from a seed to a tree, which several threads may call at once."""
    rows, columns = data.x.shape
    y, classes = data.y[:, None].astype(float), np.array([data.n_classes], np.intp)
    gaps = np.isnan(data.x.sum(axis=0, dtype=float))
    weight = balanced_weights(data.y) if params["class_weight"] == "balanced" else None
    extra, leaf = params["kind"] == "extra_trees", params["min_samples_leaf"]
    depth = _LARGEST if params["max_depth"] == "none" else params["max_depth"]
    rule = {"sqrt": math.sqrt, "log2": math.log2}.get(params["max_features"])
    features = max(int(rule(columns) if rule else params["max_features"] * columns), 1)

    threads = threading.local()

    def seeded(seed: int) -> np.random.RandomState:
        """Making a generator takes longer than growing a small tree; seeding one does not."""
        if not hasattr(threads, "random"):
            threads.random = np.random.RandomState()
        threads.random.seed(seed)
        return threads.random

    def bootstrap(seed: int) -> np.ndarray:
        chances = None if weight is None else weight / weight.sum()
        drawn = seeded(seed).choice(rows, rows, p=chances)
        return np.bincount(drawn, minlength=rows).astype(float)

    def grow(seed: int) -> Tree:
        counts = weight if extra else bootstrap(seed)
        criterion = CRITERIA_CLF[params["criterion"]](1, classes)
        splitter = DENSE_SPLITTERS["random" if extra else "best"](
            criterion, features, leaf, 0.0, seeded(seed), None
        )
        tree = Tree(columns, classes, 1)
        builder = DepthFirstTreeBuilder(splitter, 2 * leaf, leaf, 0.0, depth, 0.0)
        builder.build(tree, data.x, y, counts, gaps if gaps.any() else None)
        return tree

    return grow
